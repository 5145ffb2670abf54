// What a verification found, in sentences for the client, with what it does not prove.

import { counted, duration } from '../base/text.js';
import { portSuffix } from '../policy/scope/ports.js';
import { describeCorrection } from '../records/clock.js';
import type { LedgerRecord } from '../records/events.js';
import type { RoeSummary } from './authority-chain.js';
import { logStatement } from './logs/wording.js';
import { peakLines } from './peaks.js';
import type { Replayed, SetBack } from './replay.js';
import type { VerifyResult } from './verify.js';

export interface Wording {
  readonly statement: string[];
  readonly not_proved: string[];
}

const NOUNS = { ledger: 'The ledger', bundle: 'The bundle', record: 'The proof' };
const MAX_HOSTS = 50;
const MAX_FILES = 5;

export function wordingOf(result: VerifyResult): Wording {
  const { subject, ok, replay, faults, records, root, record, logs } = result;
  if ((!ok && !logs) || !replay) {
    const more = (replay?.failed ?? 0) - faults.length;
    const lines = [
      ...faults.map(({ message }) => message),
      ...(more > 0 ? [`… and ${more} more.`] : []),
    ];
    const statement = [`${NOUNS[subject]} does not verify.`, ...lines.map((line) => `  ${line}`)];
    if (replay && replay.admitted > 0)
      statement.push(share(replay), ...(replay.too_fast > 0 ? peakLines(replay.peaks, false) : []));
    return { statement, not_proved: [] };
  }
  const statement = [
    ...(logs && !ok
      ? [
          `Your logs show traffic that is not in the ledger: ${counted(logs.unexplained, 'line')}.`,
          '',
        ]
      : []),
    record
      ? `The proof verifies: record ${record.index} is one of ${counted(records, 'record')}, root ${root}`
      : `${NOUNS[subject]} verifies: ${counted(records, 'record')}, root ${root}`,
    ...replay.roes.map((roe) => authority(roe, result.own_keys)),
    ...operatorsOwn(replay),
    ...replay.clock_corrections.flatMap(setBack),
    ...replay.integrity_alerts.map(
      ({ index, message }) => `Record ${index} is an alert: ${message}`,
    ),
    ...coverage(result),
    ...(record ? [] : peakLines(replay.peaks, true)),
    record ? describe(record) : conclusion(replay),
    ...(logs ? ['', ...logStatement(logs)] : []),
  ];
  return { statement, not_proved: limits(result, replay) };
}

/** Rounded down, so that only all of them make 100%. */
function share({ within, admitted }: Replayed): string {
  const percent = Math.floor((within * 1000) / admitted) / 10;
  const [part, all] = [within, admitted].map((count) => count.toLocaleString('en'));
  return `Within the ROE: ${percent}% of the lookups, connections and requests that Remit let through (${part} of ${all}).`;
}

function authority(roe: RoeSummary, ownKeys: boolean): string {
  const name = `ROE ${roe.digest.slice(0, 12)} of ${roe.engagement_id}, in force from ${roe.time},`;
  if (roe.attests) {
    return `${name} is not signed by the client. It is the word of the operator, ${roe.signer}, that it says what ${roe.attests.file} says. That document's SHA-256 is ${roe.attests.sha256}.`;
  }
  const source = ownKeys ? 'a key that you supplied' : "a key on the engagement's own list";
  return `${name} was signed by ${roe.signer} with ${source} (${roe.key}).`;
}

function operatorsOwn({
  added_hosts: hosts,
  approvals,
  operator_approvals: own,
}: Replayed): string[] {
  const lines: string[] = [];
  if (hosts.length > 0) {
    lines.push(
      `The operator added ${counted(hosts.length, 'supporting host')} that no ROE lists, for ordinary web use:`,
      ...hosts
        .slice(0, MAX_HOSTS)
        .map(({ host, index, why }) => `  ${host} (record ${index}): ${why}`),
    );
    if (hosts.length > MAX_HOSTS) lines.push('  … --json lists the rest.');
  }
  if (approvals > 0) {
    const whose =
      own > 0
        ? `${own} by the operator's own key, as the ROE names no approver`
        : 'by approvers whom the ROE names';
    lines.push(`Requests rested on ${counted(approvals, 'signed approval')}, ${whose}.`);
  }
  return lines;
}

function setBack(correction: SetBack): string[] {
  const { index, operator, why, time, reopened, admitted_after: after } = correction;
  return [
    `The clock was corrected by ${operator} (record ${index}): ${describeCorrection(correction)}. The reason given: ${why}`,
    `  It is the operator's word that the clock had been ahead. If so, earlier records dated after ${time} were made before it.`,
    ...(reopened
      ? [
          `  This REOPENED THE WINDOW, which had ended by the earlier date. If that date was true, what Remit let through afterwards (${after.toLocaleString('en')} in all) was outside the window. Compare the ledger with your own logs.`,
        ]
      : []),
  ];
}

function coverage({ records, signed, witnessed, held }: VerifyResult): string[] {
  const lines: string[] = [];
  if (signed < records) {
    lines.push(
      `No checkpoint covers the last ${counted(records - signed, 'record')} yet: a gate is running, or was killed.`,
    );
  }
  if (witnessed === 0) return lines;
  const { agree, longest_stretch: stretch, other_files: others } = held;
  const which =
    agree > 1
      ? `the last of ${agree.toLocaleString('en')} saved checkpoints`
      : 'the saved checkpoint';
  lines.push(`The first ${counted(witnessed, 'record')} are as they were when ${which} was made.`);
  if (stretch) {
    const { seconds, from, to, covered_later: later } = stretch;
    lines.push(
      `The longest stretch of traffic with no saved checkpoint lasted ${seconds < 1 ? 'under a second' : duration(seconds * 1000)}, from ${from} to ${to}. ${later ? 'It could have been rewritten only until the next one reached you.' : 'None came after it.'}`,
    );
  }
  if (others.length > 0) {
    const more = others.length > MAX_FILES ? ', … (--json lists the rest)' : '';
    lines.push(
      `No checkpoint was found in ${counted(others.length, 'file')}: ${others.slice(0, MAX_FILES).join(', ')}${more}`,
    );
  }
  return lines;
}

function conclusion({ admitted, advised, refused, from, to, closed }: Replayed): string {
  const allowed =
    admitted === 0
      ? 'Remit carried no traffic'
      : `every lookup, connection and request that Remit let through (${admitted.toLocaleString('en')} in all) was within the ROE in force at that moment`;
  const advice =
    advised > 0 ? ` It rightly said yes to ${counted(advised, 'question')} about scope.` : '';
  const end = closed ? ' The engagement was closed.' : '';
  return `From ${from} to ${to}, ${allowed}.${advice} It recorded ${counted(refused, 'refusal')}.${end}`;
}

function describe(record: LedgerRecord): string {
  if (record.type !== 'decision')
    return `It is a record of the type "${record.type}", made at ${record.time}.`;
  const { host, path = '', method, action, time, reason, advisory } = record;
  const what = `${method ? `${method} ` : ''}${host ?? 'a malformed target'}${portSuffix(record)}${path} (${action})`;
  if (reason !== 'ok') return `At ${time}, Remit refused ${what}: ${reason}.`;
  return `At ${time}, Remit ${advisory ? 'said yes to a question about' : 'let through'} ${what}, and the ROE allows that.`;
}

function limits(
  { subject, witnessed, records, own_keys, logs }: VerifyResult,
  replay: Replayed,
): string[] {
  const { roes, unopened, closed } = replay;
  const alone = subject === 'record';
  const lines = [
    logs
      ? 'That nothing was sent around Remit from other addresses, to hosts or at times that these logs leave out, or in place of a request that has no line.'
      : 'That no traffic was sent around Remit. Compare the ledger with your own logs: --logs FILE… --from ADDRESS…',
    (logs?.unchecked ?? 0) > 0 &&
      'That the lines which cannot be checked came through Remit. One unopened connection, held open, leaves room for any number of them.',
    witnessed === 0 &&
      'That the ledger was never rewritten. The operator holds its key, so this shows only that it is consistent. To rule out a rewrite, give the checkpoints that the client kept: --checkpoint FILE-OR-FOLDER',
    witnessed > 0 &&
      witnessed < records &&
      `That the last ${counted(records - witnessed, 'record')} were never rewritten: the saved checkpoint is older.`,
    alone &&
      'That no stop, revocation or amendment came before this record, or that the rates were kept. Only the whole bundle shows that.',
    !alone && !closed && 'That nothing happened later: the engagement has not been closed.',
    roes.some(({ attests }) => attests) &&
      'That the client agreed to an attested ROE. Compare it, and the SHA-256, with your own copy of the document.',
    !own_keys &&
      roes.some(({ attests }) => !attests) &&
      "That the signer's key is the client's. Give the client's own copy: --signers FILE",
    "That times, DNS answers and declared actions are true. They come from the operator's machine.",
    `What requests held${unopened > 0 ? `, what passed in ${counted(unopened, 'unopened connection')}` : ''}, or that limits on bandwidth and concurrency, and rules written in prose, were kept.`,
  ];
  return lines.filter((line) => line !== false);
}
