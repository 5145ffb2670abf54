// What became of every discovered target: a fold over the ledger. Its memory grows with the number
// of hosts, and not of records. docs/evidence.md names the states.

import type { LedgerReader } from '../../ledger/reader.js';
import type { Reason } from '../../policy/scope/decide.js';
import type { DecisionEvent, LedgerRecord } from '../../records/events.js';
import type { SkipEvent, SkipReason } from '../../records/skip-events.js';

export interface HostStatus {
  readonly host: string;
  readonly state: 'tested' | 'skipped' | 'pending';
  /** Null unless it was skipped. */
  readonly reason: Reason | SkipReason | null;
  readonly note: string | null;
  /** This stands for a host's repeats. The host has an entry of its own. */
  readonly repeat?: true;
  /** What was said of the last result for this host that may be incomplete. */
  readonly incomplete?: string;
  /** The record that settled it. */
  readonly index: number;
  readonly time: string;
}

export interface Totals {
  discovered: number;
  tested: number;
  skipped: number;
  pending: number;
  readonly reasons: Record<string, number>;
  /** Questions that named no host. They are outside the sum. */
  readonly malformed: number;
}

/** What a status rests on. A weaker ground never replaces a stronger. */
const GROUND = { decision: 0, dead: 1, parked: 2, judgement: 3, traffic: 4 } as const;

interface Entry {
  status: HostStatus;
  ground: number;
  /** The ROE under which some part of it was last allowed. */
  allowedUnder?: string | null;
}

const withoutPort = (name: string): string => name.replace(/^(\[.*\]|[^:]*):\d+$/, '$1');

/** A refusal has no role, so only its message tells. */
const isSupporting = ({ role, host, message }: DecisionEvent): boolean =>
  role === 'supporting' || (message?.startsWith(`${host} is a supporting host`) ?? false);

export class Coverage {
  readonly #entries = new Map<string, Entry>();
  readonly #repeats = new Map<string, HostStatus>();
  readonly #supporting = new Set<string>();
  readonly #incomplete = new Map<string, string>();
  #malformed = 0;

  static async of(ledger: LedgerReader): Promise<Coverage> {
    const coverage = new Coverage();
    for await (const rows of ledger.scan(0)) {
      for (const { leaf } of rows) coverage.add(JSON.parse(leaf) as LedgerRecord);
    }
    return coverage;
  }

  /** Takes every record, in order. */
  add(record: LedgerRecord): void {
    if (record.type === 'decision') this.#decided(record);
    else if (record.type === 'skip') this.#skipped(record);
    else if (record.type === 'support') this.#supporting.add(withoutPort(record.host));
    else if (record.type === 'reached') this.#settle(record.host, GROUND.traffic, record, 'tested');
    else if (record.type === 'incomplete' && record.host && this.#entries.has(record.host))
      this.#incomplete.set(record.host, record.message);
  }

  isSupporting(host: string): boolean {
    const entry = this.#entries.get(host);
    const target = entry?.allowedUnder !== undefined || entry?.status.state === 'tested';
    return this.#supporting.has(host) && !target;
  }

  statusOf(host: string): HostStatus | undefined {
    const status = this.isSupporting(host) ? undefined : this.#entries.get(host)?.status;
    const incomplete = this.#incomplete.get(host);
    return status && incomplete ? { ...status, incomplete } : status;
  }

  /** Hosts in the order of their discovery, and then the repeats. */
  *statuses(): Generator<HostStatus> {
    for (const host of this.#entries.keys()) {
      const status = this.statusOf(host);
      if (status) yield status;
    }
    yield* this.#repeats.values();
  }

  totals(): Totals {
    const counts = { discovered: 0, tested: 0, skipped: 0, pending: 0 };
    const totals: Totals = { ...counts, reasons: {}, malformed: this.#malformed };
    for (const { state, reason } of this.statuses()) {
      totals.discovered++;
      totals[state]++;
      if (reason) totals.reasons[reason] = (totals.reasons[reason] ?? 0) + 1;
    }
    return totals;
  }

  #decided(record: LedgerRecord<DecisionEvent>): void {
    const { host, stage, reason, also } = record;
    // A caller was not discovered, and may be no target.
    if (stage === 'callback') return;
    if (host === null) this.#malformed++;
    // A reverse lookup asks about an address that is counted already.
    else if (stage === 'lookup' && host.endsWith('.arpa') && reason !== 'ok') return;
    else if (isSupporting(record)) this.#supporting.add(host);
    else {
      for (const name of [host, ...(also ?? []).map(withoutPort)]) {
        if (name === '?') continue;
        if (reason === 'ok') this.#allowed(name, record);
        else this.#refused(name, record);
      }
    }
  }

  #allowed(host: string, record: LedgerRecord<DecisionEvent>): void {
    // These two are admitted only on a connection that is open.
    const carried = record.stage === 'request' || record.stage === 'stream';
    const entry = carried
      ? this.#settle(host, GROUND.traffic, record, 'tested')
      : this.#settle(host, GROUND.decision, record, 'pending');
    entry.allowedUnder = record.roe;
  }

  #refused(host: string, record: LedgerRecord<DecisionEvent>): void {
    const { reason, address, aliases, stage, roe, message } = record;
    // One port, path or protocol is refused. The rest of the host is still to be tested.
    const part = stage === 'datagram' || (reason === 'out_of_scope' && !address && !aliases);
    if (part && this.#entries.get(host)?.allowedUnder === roe) return;
    this.#settle(host, GROUND.decision, record, 'skipped', reason, message);
  }

  #skipped(record: LedgerRecord<SkipEvent>): void {
    const { host, reason, by, note, index, time } = record;
    if (record.repeat) {
      const about = 'Repeats were dropped. The first line passed.';
      const status = { host, state: 'skipped', reason, note: about, index, time } as const;
      this.#repeats.set(host, { ...status, repeat: true });
      return;
    }
    const ground = by !== 'remit' || reason === 'duplicate' ? GROUND.judgement : GROUND[reason];
    this.#settle(host, ground, record, 'skipped', reason, note);
  }

  #settle(
    host: string,
    ground: number,
    { index, time }: LedgerRecord,
    state: HostStatus['state'],
    reason: HostStatus['reason'] = null,
    note: string | null = null,
  ): Entry {
    const known = this.#entries.get(host);
    if (known && (known.ground > ground || known.ground === GROUND.traffic)) return known;
    const status = { host, state, reason, note, index, time };
    const entry = Object.assign(known ?? {}, { status, ground });
    this.#entries.set(host, entry);
    return entry;
  }
}

export function totalsLines(totals: Totals): string[] {
  const n = (count: number): string => count.toLocaleString('en');
  const { discovered, tested, skipped, pending, malformed } = totals;
  const reasons = Object.entries(totals.reasons).map(([why, count]) => `${n(count)} ${why}`);
  return [
    ...(malformed > 0 ? [`Not counted, as they name no host: ${n(malformed)} malformed.`] : []),
    ...(skipped > 0 ? [`Skipped: ${reasons.join(', ')}.`] : []),
    `${n(discovered)} discovered = ${n(tested)} tested + ${n(skipped)} skipped + ${n(pending)} pending`,
  ];
}
