// The stop, and the call that follows it. It needs no ROE, and imports little so as to start fast.

import type { Engagement } from '../base/engagement.js';
import { codeOf, InputError } from '../base/errors.js';
import { adoptAuthority } from '../ledger/authority/adoption.js';
import type { Ledger, Transaction } from '../ledger/ledger.js';
import { withLedger } from '../ledger/open.js';
import { type ControlState, controlStateOf, graceStop } from '../records/control-state.js';
import { stopSays } from './messages.js';
import { RUNNING_METER, type RunningDoor, runningDoorsIn } from './running-doors.js';
import { readStopFile, removeStopFile, writeStopFile } from './stop-file.js';

/** How many times over a stop waits as long for the write lock as any other record does. */
const ATTEMPTS = 12;
/** How long it waits for the store before it writes the stop file as well. */
const PATIENCE_MS = 2000;
/** In SQLite, and in PostgreSQL. */
const LOCK_IS_BUSY = /^(?:SQLITE_BUSY|55P03)/;

export interface Stopped {
  readonly engagement: Engagement;
  /** The latest stop, which a resume may have lifted since. */
  readonly stop: NonNullable<ControlState['stop']>;
  readonly controlState: ControlState;
  /** What was running as the stop was recorded. Null where this call made no stop. */
  readonly runningDoors: readonly RunningDoor[] | null;
}

const latestStop = (ledger: Ledger): ControlState['stop'] =>
  controlStateOf(ledger.control.filter(({ type }) => type === 'stop')).stop;

function appendStop(tx: Transaction, why: string): RunningDoor[] {
  tx.append({ type: 'stop', why });
  return runningDoorsIn(tx);
}

type Work = (tx: Transaction, ledger: Ledger, byFile: boolean) => Stopped['runningDoors'];

/** With `why` it is a stop, and falls back on the stop file where the store is slow or broken. */
async function record(
  engagement: Engagement,
  why: string | undefined,
  work: Work,
  onWait?: (message: string) => void,
): Promise<Stopped> {
  let byFile = false;
  const fallBack = (): boolean => {
    byFile ||= why !== undefined && writeStopFile(engagement, why);
    return byFile;
  };
  const timer = setTimeout(() => {
    if (why !== undefined)
      onWait?.(fallBack() ? stopSays.waiting(engagement) : stopSays.waitingUnstopped);
  }, PATIENCE_MS);
  const say = (folder: string, error: unknown): string =>
    fallBack() ? stopSays.byFile(engagement, error) : stopSays.unrecorded(folder, error);
  const write = async (ledger: Ledger): Promise<Stopped> => {
    for (let attempt = 1; ; attempt++) {
      try {
        const options = { meters: [RUNNING_METER] };
        const runningDoors = await ledger.write((tx) => work(tx, ledger, byFile), options);
        clearTimeout(timer);
        if (byFile) removeStopFile(engagement);
        // An amendment may name another emergency contact. The stop stands either way.
        await adoptAuthority(engagement, ledger).catch(() => {});
        const stop = latestStop(ledger) as Stopped['stop'];
        return { engagement, stop, controlState: controlStateOf(ledger.control), runningDoors };
      } catch (error) {
        if (!LOCK_IS_BUSY.test(codeOf(error)) || attempt === ATTEMPTS) throw error;
      }
    }
  };
  const opening = { urgent: true, say: why === undefined ? undefined : say };
  return withLedger(engagement, write, opening).finally(() => clearTimeout(timer));
}

/**
 * Stops every gate of the engagement. `onWait` is told if the store is slow. `wanted` is asked under
 * the lock, and may say no only where a stop is in force.
 */
export function recordStop(
  engagement: Engagement,
  why: string,
  onWait?: (message: string) => void,
  wanted?: (controlState: ControlState) => boolean,
): Promise<Stopped> {
  const work: Work = (tx, { control }, byFile) => {
    // A gate may have recorded the stop file first.
    const needed = byFile
      ? !controlStateOf(control).stop
      : (wanted?.(controlStateOf(control)) ?? true);
    return needed ? appendStop(tx, why) : runningDoorsIn(tx);
  };
  return record(engagement, why, work, onWait);
}

/** Records who was told of the latest stop. With `why`, first stops an engagement that is running. */
export function recordNotified(
  engagement: Engagement,
  call: string,
  why?: string,
): Promise<Stopped> {
  return record(engagement, why, (tx, ledger) => {
    const controlState = controlStateOf(ledger.control);
    const reason = why ?? readStopFile(engagement) ?? graceStop(controlState.stopping, tx.now, 0);
    const stopsNow = reason !== undefined && controlState.stop === null;
    const stop = stopsNow ? tx.next : latestStop(ledger)?.index;
    if (stop === undefined) {
      throw new InputError(
        `${engagement.folder} has never been stopped, so nothing was recorded. To stop it too, add --reason.`,
      );
    }
    const runningDoors = stopsNow ? appendStop(tx, reason) : null;
    tx.append({ type: 'stop_notified', stop, call });
    return runningDoors;
  });
}
