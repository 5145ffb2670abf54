import { counted } from '../../../base/text.js';
import { SEVERITIES, type Severity } from '../../evidence/finding.js';
import { incompleteRuns } from '../incomplete.js';
import type { Account, Report } from '../model/report.js';
import {
  type Block,
  blocks,
  bullets,
  grid,
  heading,
  type Section,
  section,
  text,
} from './blocks.js';
import { day, inWords, is, modelName, STATUS, was } from './words.js';

const n = (count: number): string => count.toLocaleString('en');

function outcome({ findings, severities, engagement }: Report): Block {
  if (findings.length === 0) {
    return text(
      'No findings were recorded. That does not show that there are no weaknesses: the section on coverage says what was and was not tested.',
    );
  }
  const levels = SEVERITIES.filter((level) => severities[level] > 0);
  const word = (level: Severity): string => (level === 'info' ? 'informational' : level);
  const rated =
    levels.length === 1
      ? `, rated ${levels.map(word).join()}`
      : `: ${inWords(levels.map((level) => `${n(severities[level])} ${word(level)}`))}`;
  const fixed = findings.filter(({ status }) => status === 'fixed').length;
  const first = findings.find(({ status }) => status === 'open' || status === 'confirmed');
  return text(
    `${engagement ? 'The test produced' : 'This report discloses'} ${counted(findings.length, 'finding')}${rated}.`,
    fixed && `${n(fixed)} ${fixed === 1 ? 'has' : 'have'} been fixed.`,
    engagement &&
      first &&
      first.severity !== 'info' &&
      `The first to address is ${first.id}, “${first.title}”, on ${first.host}.`,
  );
}

function conduct(account: Account): Block[] {
  const { traffic, coverage, counts, authorizations, observations } = account;
  const { first, last, requests, connections, flows, blocked, advisory } = traffic;
  const attested = authorizations.some(({ assurance }) => assurance === 'attested');
  const signers = inWords([...new Set(authorizations.map(({ signer }) => signer))]);
  const when =
    first &&
    last &&
    (day(first) === day(last) ? `On ${day(first)}` : `From ${day(first)} to ${day(last)}`);
  const hosts = `${coverage.uncounted_records > 0 ? 'at least ' : ''}${counted(coverage.totals.tested, 'host')}`;
  const sent = [counted(requests, 'web request'), counted(connections, 'connection')];
  if (flows > 0) sent.push(counted(flows, 'UDP or ICMP flow'));
  const untouched = coverage.untouched.length;
  const questions = advisory.allowed + advisory.refused;
  const left = account.cleanup.filter(({ state }) => state !== 'removed').length;
  const incomplete = incompleteRuns(account.incomplete);
  const stops = counts.stop ?? 0;
  return blocks(
    heading('How the test was run'),
    text(
      attested
        ? 'The rules of engagement rest, in whole or in part, on the tester’s word that the client agreed to them.'
        : `Testing was governed by rules of engagement signed by ${signers}.`,
      when && 'Remit, a gateway for the testers’ tools, applied them.',
      when
        ? `${when}, ${inWords(sent)} were checked against those rules and let through, reaching ${hosts}.`
        : 'No traffic passed through Remit.',
      blocked &&
        `${counted(blocked, 'other attempt')} ${was(blocked)} blocked before anything was sent.`,
      account.models.length &&
        `Remit’s own agent took ${counted(counts.step ?? 0, 'step')}, with ${inWords(account.models.map(modelName))}.`,
      questions &&
        `Remit also gave ${counted(questions, 'advisory answer')} about targets, and did not carry or see any traffic that followed.`,
    ),
    heading('Worth knowing'),
    bullets(
      untouched > 0
        ? `${n(untouched)} of the ${n(coverage.entries)} entries in the scope received no traffic, so this report says nothing about ${untouched === 1 ? 'its' : 'their'} security.`
        : 'Every entry in the scope received traffic.',
      incomplete && `The results of ${incomplete} may be incomplete: see the section on coverage.`,
      stops > 0 && `Testing was halted by ${counted(stops, 'emergency stop')}.`,
      counts.clock_correction &&
        'The tester set the clock back, saying that it had been ahead. The times in this report, and that testing stayed within the window, rest on that: see the section on stops.',
      counts.distress && 'Traffic was slowed or halted where a host showed signs of strain.',
      observations.length &&
        `${counted(observations.length, 'observation')} about hosts outside the scope ${is(observations.length)} listed apart, and not counted.`,
      left &&
        `${counted(left, 'item')} left on your systems ${is(left)} still to be removed: see the cleanup register.`,
    ),
  );
}

export function summary(report: Report): Section {
  const { findings, severities, engagement } = report;
  const rows = findings.map(({ id, severity, title, host, status }) => [
    { ref: id },
    { severity },
    title,
    { code: host },
    STATUS[status],
  ]);
  return section(
    engagement ? 'Executive summary' : 'Summary',
    outcome(report),
    { kind: 'severities', counts: severities },
    grid(['ID', 'Severity', 'Finding', 'Host', 'Status'], rows),
    engagement && conduct(engagement),
  );
}
