// All that is not needed to write the stop record is loaded after it has been written.
import { engagementsToStop } from '../../base/engagement.js';
import { InputError, messageOf } from '../../base/errors.js';
import { printableJson } from '../../base/text.js';
import type { Hold } from '../../control/confirm-stop.js';
import { recordNotified, recordStop } from '../../control/stop.js';
import { type Common, numberFlag } from '../options.js';
import { EXIT, print, tell } from '../output.js';

const MAX_GRACE_SECONDS = 3600;

interface Flags extends Common {
  readonly reason?: string;
  readonly notified?: string;
  readonly grace?: string;
}

/** Does `work` for each, whatever becomes of the others. Says what went wrong. */
async function inTurn<In, Out>(
  all: readonly In[],
  work: (each: In) => Promise<Out>,
): Promise<Out[]> {
  const done: Out[] = [];
  for (const each of all) {
    try {
      done.push(await work(each));
    } catch (error) {
      tell(messageOf(error));
    }
  }
  return done;
}

/** The same, but all at once, so that a store that is slow holds up no other engagement. */
const forEach = async <In, Out>(all: readonly In[], work: (each: In) => Promise<Out>) =>
  (await Promise.all(all.map((each) => inTurn([each], work)))).flat();

/** Waits for the doors' answers and prints them, in JSON as part of `about`. */
async function showConfirmed(hold: Hold | null, about: object, json?: boolean): Promise<boolean> {
  const [{ confirm }, { confirmationLines }] = await Promise.all([
    import('../../control/confirm-stop.js'),
    import('../../casework/report/stop.js'),
  ]);
  const outcome =
    hold &&
    (await confirm(hold).catch((error: unknown) => {
      tell(`NOT CONFIRMED. ${messageOf(error)}`);
      return null;
    }));
  if (json) print(printableJson({ ...about, confirmation: outcome }));
  else if (hold && outcome) print(...confirmationLines(hold, outcome));
  return !hold || outcome?.unconfirmed.length === 0;
}

const statusOf = (confirmed: readonly boolean[], engagements: number): number =>
  confirmed.length < engagements ? EXIT.usage : confirmed.includes(false) ? EXIT.no : EXIT.yes;

export async function stop(flags: Flags): Promise<number> {
  const { reason, notified, grace, json } = flags;
  const call = notified?.trim();
  if (call === '' && reason === undefined) {
    throw new InputError('--notified is empty. Say who was told, and how: "duty desk, by phone".');
  }
  if (grace !== undefined && call)
    throw new InputError('--grace does not go with --notified. Record the call after the stop.');
  const seconds = grace === undefined ? 0 : numberFlag('--grace', grace, MAX_GRACE_SECONDS);
  const why = reason ?? 'no reason given';
  const engagements = engagementsToStop(flags.engagement);
  const stops = await forEach(engagements, async (engagement) => {
    if (call) return recordNotified(engagement, call, reason);
    if (seconds === 0) return recordStop(engagement, why, tell);
    const { stopGently } = await import('../../control/gentle-stop.js');
    return stopGently(engagement, why, seconds * 1000, tell);
  });
  const { holdOf, reportStop, stopLines } = await import('../../casework/report/stop.js');
  const confirmed = await inTurn(stops, async (stopped) => {
    const report = await reportStop(stopped);
    if (!json) print(...stopLines(report));
    return showConfirmed(holdOf(stopped), report, json);
  });
  return statusOf(confirmed, engagements.length);
}

export async function pause(flags: Common & { reason: string }): Promise<number> {
  const { recordPause } = await import('../../control/controls.js');
  const engagements = engagementsToStop(flags.engagement);
  const holds = await forEach(engagements, (engagement) => recordPause(engagement, flags.reason));
  const confirmed = await inTurn(holds, (hold) => {
    const [{ folder }, { index }] = [hold.engagement, hold];
    if (!flags.json)
      print(`Paused ${folder} (record ${index}). New traffic waits until "remit resume".`);
    return showConfirmed(hold, { folder, index }, flags.json);
  });
  return statusOf(confirmed, engagements.length);
}
