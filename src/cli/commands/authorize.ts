import { relative } from 'node:path';
import { type Authorized, authorize as putInForce } from '../../authoring/authorize/authorize.js';
import { findEngagement } from '../../base/engagement.js';
import { counted, perSecond, table } from '../../base/text.js';
import { correctClock } from '../../control/clock-correction.js';
import { awaitsResume, liftHalt, readControlState } from '../../control/controls.js';
import { describeDistress } from '../../control/wording.js';
import { Gate } from '../../gate/gate.js';
import { Resolver } from '../../gate/network/resolver.js';
import { describeCorrection } from '../../records/clock.js';
import type { Common, GateFlags } from '../options.js';
import { diagnosticLines, EXIT, print, printJson, tell } from '../output.js';

type Flags = Common & GateFlags;

export async function authorize(flags: Flags, file?: string): Promise<number> {
  const resolver = new Resolver(flags);
  return showAuthorized(
    await putInForce(findEngagement(flags.engagement), { resolver, file }),
    flags,
    'Authorized',
  );
}

export async function resume(flags: Flags & { reason: string; host?: string }): Promise<number> {
  const engagement = findEngagement(flags.engagement);
  if (flags.host !== undefined) {
    const { host, rate } = await liftHalt(engagement, flags.host, flags.reason);
    if (flags.json) printJson({ host, rate });
    else if (rate === null)
      print(
        `Lifted the slowing of ${host}. For half an hour, it is slowed again only if its health check fails or pages that it served do.`,
      );
    else
      print(
        `Lifted the halt on ${host}. It starts again at ${perSecond(rate)}, and recovers slowly. The same command lifts that too.`,
      );
    return EXIT.yes;
  }
  const resolver = new Resolver(flags);
  const correction = await correctClock(engagement, flags.reason);
  if (correction) {
    (flags.json ? tell : print)(
      `Corrected the clock (record ${correction.index}): ${describeCorrection(correction)}.`,
      'The window and the dates of evidence now go by that time. The report and "remit verify" tell the client so.',
    );
  }
  const why = (await awaitsResume(engagement)) || correction ? flags.reason : undefined;
  const { distressed } = await readControlState(engagement);
  for (const each of distressed.values())
    if (each.state === 'halted') tell(`${describeDistress(each)}.`);
  const outcome = await putInForce(engagement, { resolver, resume: why });
  const gate = await Gate.open(engagement, { door: 'check' });
  const shut = outcome.record.authorized ? gate.state.closure : null;
  await gate.close();
  const idle = `Nothing was stopped. ${shut ? 'Checked' : 'Authorized'}`;
  const status = showAuthorized(outcome, flags, why === undefined ? idle : 'Resumed');
  if (shut) (flags.json ? tell : print)(`The gate stays shut (${shut[0]}). ${shut[1]}`);
  return status;
}

export function showAuthorized(
  { record, path, stopped }: Authorized,
  { json }: Flags,
  done: string,
): number {
  const status = record.authorized ? EXIT.yes : EXIT.no;
  if (json) {
    printJson(record);
    return status;
  }
  const saved = [relative('.', path), path].sort((a, b) => a.length - b.length)[0] as string;
  print(...diagnosticLines([...record.errors, ...record.warnings]));
  if (!record.authorized) {
    print(
      `Not authorized: ${counted(record.errors.length, 'error')}. This check is recorded in ${saved}.`,
    );
    return status;
  }
  const document = record.attests ? `, as a transcription of ${record.attests.file}` : '';
  const rows = [
    ['Assurance', `${record.assurance} by ${record.signer}${document}`],
    ['Window', `${record.time_window?.start} to ${record.time_window?.end}`],
    [
      'Scope',
      `${counted(record.in_scope_targets.length, 'inclusion')}, ${counted(record.out_of_scope_targets.length, 'exclusion')}`,
    ],
    ...record.rules_not_enforced.map((rule) => ['Not enforced', rule]),
    ['ROE', record.roe_digest as string],
    ['Record', saved],
  ];
  print(`${done} ${record.engagement_id}.`, ...table(rows).map((line) => `  ${line}`));
  if (stopped) print('The engagement is still stopped. "remit resume" lifts that.');
  return status;
}
