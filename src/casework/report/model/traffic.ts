// What was allowed and refused, through which doors, by which tools, and when.

import type { Reason } from '../../../policy/scope/decide.js';
import type { DecisionEvent, LedgerRecord } from '../../../records/events.js';
import { type Listed, Rows } from './bounded.js';
import { type Timeline, TimelineFold } from './timeline.js';

/** Of traffic that Remit carried or blocked. Lookups that it allowed are in none of these. */
export interface Carried {
  requests: number;
  connections: number;
  /** Of UDP other than QUIC, and of pings. */
  flows: number;
  blocked: number;
}

export interface Use extends Carried {
  readonly door: string;
  /** Remit answered a question, and did not carry the traffic. */
  readonly advisory: boolean;
  readonly tool: string | null;
  readonly actor: string;
  allowed: number;
  refused: number;
}

export interface RefusalRow {
  readonly host: string | null;
  readonly reason: Reason;
  readonly rule: string | null;
  readonly advisory: boolean;
  /** The first such record, and what was said then. */
  readonly record: number;
  readonly time: string;
  readonly message: string | null;
  count: number;
}

export interface Traffic extends Readonly<Carried> {
  readonly first: string | null;
  readonly last: string | null;
  readonly advisory: { readonly allowed: number; readonly refused: number };
  readonly uses: Listed<Use>;
  readonly timeline: Timeline;
}

export interface Refusals {
  readonly reasons: Readonly<Record<string, { blocked: number; advisory: number }>>;
  /** Apart, so that a long list through `filter` cannot crowd out what was blocked. */
  readonly blocked: Listed<RefusalRow>;
  readonly advisory: Listed<RefusalRow>;
}

const NONE: Carried = { requests: 0, connections: 0, flows: 0, blocked: 0 };

const COUNTED_AS: Partial<Record<DecisionEvent['stage'], keyof Carried>> = {
  request: 'requests',
  connect: 'connections',
  passthrough: 'connections',
  callback: 'connections',
  datagram: 'flows',
};

export class TrafficFold {
  readonly #totals = {
    first: null as string | null,
    last: null as string | null,
    ...NONE,
    advisory: { allowed: 0, refused: 0 },
  };
  readonly #uses = new Rows<Use>();
  readonly #timeline = new TimelineFold();
  readonly #reasons: Record<string, { blocked: number; advisory: number }> = {};
  readonly #refusals = { blocked: new Rows<RefusalRow>(), advisory: new Rows<RefusalRow>() };
  #lastMs = 0;

  add(record: LedgerRecord): void {
    if (record.type !== 'decision') return;
    const { door, tool = null, actor, stage, time } = record;
    const advisory = record.advisory ?? false;
    const verdict = record.reason === 'ok' ? 'allowed' : 'refused';
    const make = (): Use => ({ door, advisory, tool, actor, allowed: 0, refused: 0, ...NONE });
    const use = this.#uses.at(`${door} ${advisory} ${actor} ${tool}`, make);
    if (use) use[verdict]++;
    if (verdict === 'refused') this.#refused(record, advisory);
    const totals = this.#totals;
    if (advisory) {
      totals.advisory[verdict]++;
      return;
    }
    if (time !== totals.last) this.#lastMs = Date.parse(time);
    totals.first ??= time;
    totals.last = time;
    this.#timeline.add(this.#lastMs, verdict === 'allowed');
    const column = verdict === 'refused' ? 'blocked' : COUNTED_AS[stage];
    if (!column) return;
    totals[column]++;
    if (use) use[column]++;
  }

  traffic(): Traffic {
    return { ...this.#totals, uses: this.#uses.result(), timeline: this.#timeline.result() };
  }

  refusals(): Refusals {
    const { blocked, advisory } = this.#refusals;
    return { reasons: this.#reasons, blocked: blocked.result(), advisory: advisory.result() };
  }

  #refused(decision: LedgerRecord<DecisionEvent>, advisory: boolean): void {
    const { host, reason, rule, index: record, time, message = null } = decision;
    const kind = advisory ? 'advisory' : 'blocked';
    this.#reasons[reason] ??= { blocked: 0, advisory: 0 };
    this.#reasons[reason][kind]++;
    const make = (): RefusalRow => ({
      host,
      reason,
      rule,
      advisory,
      record,
      time,
      message,
      count: 0,
    });
    const row = this.#refusals[kind].at(`${host} ${reason} ${rule}`, make);
    if (row) row.count++;
  }
}
