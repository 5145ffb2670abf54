// A stop with a grace period. Its record holds the deadline, so it needs no process to complete it.
import type { Engagement } from '../base/engagement.js';
import { InputError } from '../base/errors.js';
import { withLedger } from '../ledger/open.js';
import type { LedgerReader } from '../ledger/reader.js';
import { controlStateOf } from '../records/control-state.js';
import { awaitEnd } from './confirm-stop.js';
import { RUNNING_METER, runningDoorsIn } from './running-doors.js';
import { recordStop, type Stopped } from './stop.js';

/** Lets what is running go on for `graceMs`, or until it has ended, and then stops. */
export async function stopGently(
  engagement: Engagement,
  why: string,
  graceMs: number,
  say: (message: string) => void,
): Promise<Stopped> {
  const stopping = await withLedger(
    engagement,
    (ledger) =>
      ledger.write(
        (tx) => {
          const { stop, stopping } = controlStateOf(ledger.control);
          const runningDoors = runningDoorsIn(tx);
          if (stop || runningDoors.length === 0) return null;
          const earlier = stopping ? Date.parse(stopping.until) : Number.POSITIVE_INFINITY;
          const until = new Date(Math.min(tx.now + graceMs, earlier)).toISOString();
          return { index: tx.append({ type: 'stopping', why, until }), until, runningDoors };
        },
        { meters: [RUNNING_METER] },
      ),
    { urgent: true },
    // The ordinary stop has its own ways round a store that fails.
  ).catch(() => null);
  if (!stopping) return recordStop(engagement, why, say);

  const { index, until, runningDoors } = stopping;
  say(
    `Stopping ${engagement.folder}. Nothing new starts, and what runs has until ${until}, even if this command is ended. "remit stop" stops it now.`,
  );
  const overtaken = async (ledger: LedgerReader): Promise<boolean> => {
    for (const type of ['stop', 'resume'] as const)
      if (await ledger.nextOfType(type, index)) return true;
    return false;
  };
  await awaitEnd(engagement, runningDoors, Date.parse(until), overtaken).catch(() => {});
  const stopped = await recordStop(engagement, why, say, ({ stop, stopping }) => {
    if (stop || stopping) return stop === null;
    throw new InputError(`NOT STOPPED: ${engagement.folder} was resumed during the grace period.`);
  });
  // Those that have ended were running too. They left the list, and have not fallen silent.
  const [still, renewed] = [stopped.runningDoors ?? [], Date.parse(stopped.stop.time)];
  const ended = runningDoors.filter(({ id }) => !still.some((door) => door.id === id));
  return { ...stopped, runningDoors: [...ended.map((door) => ({ ...door, renewed })), ...still] };
}
