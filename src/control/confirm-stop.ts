// Confirms a stop or a pause: every door that was running must answer for itself, or have ended.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Engagement } from '../base/engagement.js';
import { machineName } from '../base/machine.js';
import { Woken } from '../base/suspension.js';
import { withReader } from '../ledger/open.js';
import type { LedgerReader } from '../ledger/reader.js';
import { recordAlert } from './alerts.js';
import {
  LAPSE_MS,
  RUNNING_METER,
  type Running,
  type RunningDoor,
  runningDoorsOf,
} from './running-doors.js';

const POLL_MS = 40;
const ACKNOWLEDGE_MS = 5000;
/** For a door that has acknowledged a stop to close its connections and end its tools. */
const FINISH_MS = 30_000;

export interface Hold {
  readonly engagement: Engagement;
  readonly type: 'stop' | 'pause';
  /** Of its record. */
  readonly index: number;
  /** The doors that were running as that was written. */
  readonly runningDoors: readonly RunningDoor[];
}

export interface Unconfirmed extends Running {
  /** Both are null for a door that has not acknowledged. */
  readonly connections: number | null;
  readonly tools: number | null;
}

export interface Confirmation {
  readonly time: string;
  readonly unconfirmed: readonly Unconfirmed[];
  /** What the doors that answered still have open. */
  readonly connections: number;
  readonly tools: number;
}

/** These doors as they now stand, without those that have ended. Silence is not an end. */
async function stillThere(
  ledger: LedgerReader,
  doors: readonly RunningDoor[],
): Promise<RunningDoor[]> {
  const now = ledger.clock;
  const runningDoors = runningDoorsOf(await ledger.meter(RUNNING_METER), now);
  return doors.flatMap((door) => {
    const lapsed = door.run.machine !== machineName() && now - door.renewed >= LAPSE_MS;
    return runningDoors.find(({ id }) => id === door.id) ?? (lapsed ? door : []);
  });
}

/** Resolves when these doors have all ended, or at `until` by the store's clock. */
export function awaitEnd(
  engagement: Engagement,
  runningDoors: readonly RunningDoor[],
  until: number,
  overtaken: (ledger: LedgerReader) => Promise<boolean>,
): Promise<void> {
  return withReader(engagement, async (ledger) => {
    await ledger.syncClock();
    for (
      let doors = runningDoors;
      doors.length > 0 && ledger.clock < until;
      await sleep(5 * POLL_MS)
    ) {
      if (await overtaken(ledger)) return;
      doors = await stillThere(ledger, doors);
    }
  });
}

function outcomeOf(
  { type, index }: Hold,
  doors: readonly RunningDoor[],
  now: number,
): Confirmation {
  const answered = doors.map(({ run, answer }): Unconfirmed => {
    const { connections = null, tools = null } = answer && answer.heard >= index ? answer : {};
    return { ...run, connections, tools };
  });
  const total = (key: 'connections' | 'tools'): number =>
    answered.reduce((sum, door) => sum + (door[key] ?? 0), 0);
  return {
    time: new Date(now).toISOString(),
    unconfirmed: answered.filter(
      ({ connections, tools }) => tools === null || (type === 'stop' && (connections || tools)),
    ),
    connections: total('connections'),
    tools: total('tools'),
  };
}

/** A suspended door is woken to answer, since only it can close its connections and end its tools. */
async function awaitAnswers(hold: Hold, ledger: LedgerReader, woken: Woken): Promise<Confirmation> {
  const began = performance.now();
  await ledger.syncClock();
  for (let doors = hold.runningDoors; ; await sleep(POLL_MS)) {
    const waited = performance.now() - began;
    doors = await stillThere(ledger, doors);
    const outcome = outcomeOf(hold, doors, ledger.clock);
    // A door that is resumed before it has answered has nothing left to confirm.
    const resumed = await ledger.nextOfType('resume', hold.index);
    if (resumed) return { ...outcome, unconfirmed: [] };
    const silent = outcome.unconfirmed.some(({ tools }) => tools === null);
    if (outcome.unconfirmed.length === 0 || waited >= (silent ? ACKNOWLEDGE_MS : FINISH_MS))
      return outcome;
    for (const { machine, pid } of outcome.unconfirmed)
      if (machine === machineName()) woken.wake(pid);
  }
}

export const stateOf = ({ connections, tools }: Unconfirmed): string =>
  tools === null
    ? 'has not answered'
    : `still has open: connections ${connections}, tools ${tools}`;

async function raiseUnstopped(hold: Hold, doors: readonly Unconfirmed[]): Promise<void> {
  const named = doors
    .slice(0, 10)
    .map((each) => `${each.door} (process ${each.pid} on ${each.machine}) ${stateOf(each)}`);
  const others = doors.length > named.length ? `; and ${doors.length - named.length} more` : '';
  await recordAlert(hold.engagement, {
    kind: 'unstopped',
    message: `The ${hold.type} is not confirmed: ${named.join('; ')}${others}.`,
    about: hold.index,
    subject: String(hold.index),
  });
}

/** Waits for the doors' answers, and raises `unstopped` about any that is lacking. */
export async function confirm(hold: Hold): Promise<Confirmation> {
  const woken = new Woken();
  const outcome = await withReader(hold.engagement, (ledger) =>
    awaitAnswers(hold, ledger, woken),
  ).finally(() => woken.suspendAgain());
  if (outcome.unconfirmed.length > 0) await raiseUnstopped(hold, outcome.unconfirmed);
  return outcome;
}

/** The same, for the stop at `index`, of the doors that are running now. */
export async function confirmStop(engagement: Engagement, index: number): Promise<void> {
  const runningDoors = await withReader(engagement, async (ledger) => {
    await ledger.syncClock();
    return runningDoorsOf(await ledger.meter(RUNNING_METER), ledger.clock);
  });
  if (runningDoors.length > 0) await confirm({ engagement, type: 'stop', index, runningDoors });
}
