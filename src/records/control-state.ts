import type { Facts } from '../policy/scope/decide.js';
import { type Correction, madeBy } from './clock.js';
import type { AuthorizationEvent, ControlEvent, DistressEvent, LedgerRecord } from './events.js';
import { type Retention, retentionOf } from './retention.js';

type Of<Type> = LedgerRecord<ControlEvent & { type: Type }>;

/** Where an engagement stands: a projection of its control records. */
export interface ControlState {
  readonly lists: readonly Of<'authorizers'>[];
  /** ROE digests, emails and key fingerprints, each with the reason given. */
  readonly revoked: ReadonlyMap<string, string>;
  readonly authorized: readonly LedgerRecord<AuthorizationEvent>[];
  readonly stop: Of<'stop'> | null;
  /** A gentle stop that no stop or resume has yet followed. */
  readonly stopping: Of<'stopping'> | null;
  /** Every stop and gentle stop since the last resume. Stopping again replaces none of them. */
  readonly stops: readonly Of<'stop' | 'stopping'>[];
  readonly retention: Retention;
  readonly stopsNotified: readonly Of<'stop_notified'>[];
  readonly pause: Of<'pause'> | null;
  /** When that pause began. Pausing again does not move it. */
  readonly pausedSince: number | null;
  /** When testing was last resumed, or the ROE in force was first authorized, if that is later. */
  readonly resumed: number | undefined;
  /** Each host or folder that is slowed or halted, by `distressKey`. A halt that was lifted shows as `slowed`. */
  readonly distressed: ReadonlyMap<string, LedgerRecord<DistressEvent>>;
  readonly corrections: readonly Correction[];
  readonly closed: Of<'close'> | null;
  readonly capsReached: readonly Of<'cap_reached'>[];
  /** By excluded name: where it was at the last authorization, and where it has been found since. */
  readonly excludedAddresses: ReadonlyMap<string, readonly string[]>;
  readonly supporting: readonly Of<'support'>[];
  /** The test accounts that have not been removed, by name. */
  readonly identities: ReadonlyMap<string, Of<'identity'>>;
  /** Each port that a process opened or closed, on any machine. `listenersOn` reads these. */
  readonly listening: readonly Of<'listen' | 'unlisten'>[];
}

export const distressKey = ({ host, folder }: Pick<DistressEvent, 'host' | 'folder'>): string =>
  folder === undefined ? host : `${host} ${folder}`;

export function controlStateOf(control: readonly LedgerRecord<ControlEvent>[]): ControlState {
  const all = <Type extends ControlEvent['type']>(...types: Type[]): Of<Type>[] =>
    control.filter((record): record is Of<Type> => (types as string[]).includes(record.type));
  const latest = all('stop', 'resume').at(-1);
  const resume = all('resume').at(-1);
  const pauses = all('pause').filter(({ index }) => index > (resume?.index ?? -1));
  const ending = all('stopping', 'stop', 'resume').at(-1);
  const authorized = all('authorization');
  const inForce = authorized.find(({ roe }) => roe === authorized.at(-1)?.roe);
  const released = resume && resume.index > (inForce?.index ?? -1) ? resume : inForce;
  const distressed = new Map<string, LedgerRecord<DistressEvent>>();
  for (const record of all('distress', 'lift')) {
    const key = distressKey(record);
    const before = distressed.get(key);
    if (record.type === 'distress') {
      if (record.state === 'recovered') distressed.delete(key);
      else distressed.set(key, { ...record, signal: record.signal ?? before?.signal });
    } else if (before?.state === 'halted') distressed.set(key, { ...before, state: 'slowed' });
    else
      for (const [each, { host }] of distressed) if (host === record.host) distressed.delete(each);
  }
  const corrections = all('clock_correction');
  const excludedAddresses = new Map(Object.entries(authorized.at(-1)?.excluded_addresses ?? {}));
  for (const { index, name, addresses } of all('exclusion_moved')) {
    if (index > (authorized.at(-1)?.index ?? -1))
      excludedAddresses.set(name, [...(excludedAddresses.get(name) ?? []), ...addresses]);
  }
  const identities = new Map<string, Of<'identity'>>();
  for (const record of all('identity', 'identity_removed')) {
    if (record.type === 'identity') identities.set(record.name, record);
    else identities.delete(record.name);
  }
  const revocations = all('revocation');
  return {
    authorized,
    lists: all('authorizers'),
    revoked: new Map(revocations.flatMap(({ revoked, why }) => revoked.map((name) => [name, why]))),
    stop: latest?.type === 'stop' ? (latest as Of<'stop'>) : null,
    stopping: ending?.type === 'stopping' && latest?.type !== 'stop' ? ending : null,
    stops: all('stop', 'stopping').filter(({ index }) => index > (resume?.index ?? -1)),
    retention: retentionOf(control),
    stopsNotified: all('stop_notified'),
    pause: pauses.at(-1) ?? null,
    pausedSince: pauses[0] ? Date.parse(madeBy(pauses[0], corrections)) : null,
    resumed: released && Date.parse(madeBy(released, corrections)),
    distressed,
    corrections,
    closed: all('close')[0] ?? null,
    capsReached: all('cap_reached'),
    excludedAddresses,
    supporting: all('support'),
    identities,
    listening: all('listen', 'unlisten'),
  };
}

/** The last call that was recorded for this stop, or for another that is in force together with it. */
export function callFor({ stops, stopsNotified }: ControlState, index: number): string | null {
  const together = [index, ...stops.map((each) => each.index)];
  return stopsNotified.findLast(({ stop }) => together.includes(stop))?.call ?? null;
}

export interface Listeners {
  /** The ports on which a process of this engagement listens, and its ID. */
  readonly listeners: ReadonlyMap<number, number>;
  /** The ports that a proxy was the last to open. */
  readonly proxyPorts: ReadonlySet<number>;
}

export function listenersOn({ listening }: ControlState, machineName: string): Listeners {
  const listeners = new Map<number, number>();
  const proxyPorts = new Set<number>();
  for (const { type, port, pid, service, machine } of listening) {
    if (machine !== machineName) continue;
    if (type === 'listen') proxyPorts[service ? 'delete' : 'add'](port);
    if (type === 'listen') listeners.set(port, pid);
    else if (listeners.get(port) === pid) listeners.delete(port);
  }
  return { listeners, proxyPorts };
}

/**
 * A gentle stop's reason, unless the run whose record has this index is within its grace. So for
 * run 0, it is given only once the grace is over for all.
 */
export function graceStop(
  stopping: ControlState['stopping'],
  now: number,
  run: number | undefined,
): string | undefined {
  if (!stopping) return undefined;
  const { why, until, index } = stopping;
  if (!(now < Date.parse(until))) return why;
  return run !== undefined && run < index
    ? undefined
    : `what is running has until ${until}: ${why}`;
}

/** What `decide` must know of the control state, under an ROE with this cap on bytes. */
export function controlFacts(
  controlState: ControlState,
  byteCap: number,
): Omit<Facts, 'now' | 'approval'> {
  const halted = [...controlState.distressed.values()].filter(({ state }) => state === 'halted');
  return {
    stopped: controlState.stop ? controlState.stops[0]?.why : undefined,
    resumed: controlState.resumed,
    halted: new Map(halted.map(({ host, signal = '' }) => [host, signal])),
    exhausted: controlState.capsReached.some(
      ({ cap, limit }) => cap === 'bytes' && limit >= byteCap,
    ),
  };
}
