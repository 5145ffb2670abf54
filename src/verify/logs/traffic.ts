// What the ledger says that Remit sent, as a few numbers for each thing sent.

import { InputError } from '../../base/errors.js';
import { parseAddress } from '../../policy/scope/address.js';
import type { Protocol } from '../../policy/scope/ports.js';
import type { Stage } from '../../policy/scope/request.js';
import type { DecisionEvent, LedgerRecord } from '../../records/events.js';

/** The most that is held of a ledger, and of the tester's lines. */
export const MAX_ENTRIES = 10_000_000;
/** How long a request may have taken, where the ledger does not show that it was answered. */
export const PATIENCE_MS = 300_000;
const LOOKUP_MS = 30_000;

/** Whole numbers below 2³², in four bytes each. */
export class Column {
  #values = new Uint32Array(1024);
  length = 0;

  push(value: number): void {
    if (this.length === this.#values.length) {
      const grown = new Uint32Array(this.length * 2);
      grown.set(this.#values);
      this.#values = grown;
    }
    this.#values[this.length++] = value;
  }

  get(at: number): number {
    return this.#values[at] as number;
  }

  set(at: number, value: number): void {
    this.#values[at] = value;
  }
}

/** What many entries have in common. */
export interface Sent {
  readonly stage: Stage;
  readonly host: string;
  /** The host, and the other names that a request went by. */
  readonly names: readonly string[];
  readonly address: string | undefined;
  readonly protocol: Protocol | undefined;
  readonly method: string | undefined;
  readonly tool: string | undefined;
  /** It went to a target, and not to a supporting host. */
  readonly target: boolean;
  /** It began a connection or a flow. */
  readonly dials: boolean;
}

/** One spelling for each address: an IPv4-mapped one is its IPv4 address. */
export function plainAddress(text: string): { text: string; hex: string } | null {
  const bare = text.replace(/^\[|\]$|%.*/g, '');
  const address = parseAddress(bare);
  const mapped = address && /^0{20}ffff(..)(..)(..)(..)$/.exec(address.hex);
  if (!mapped) return address;
  const octets = mapped.slice(1).map((pair) => Number.parseInt(pair, 16));
  return parseAddress(octets.join('.'));
}

export const plainHost = (host: string): string =>
  plainAddress(host)?.text ?? host.toLowerCase().replace(/\.$/, '');

const UNKNOWN = 2 ** 32 - 1;

/** An entry is an allowed decision that Remit carried, and is known by its position here. */
export class Traffic {
  readonly kinds: Sent[] = [];
  readonly #kindIds = new Map<string, number>();
  readonly #index = new Column();
  readonly #kind = new Column();
  readonly #port = new Column();
  readonly #second = new Column();
  readonly #millisecond = new Column();
  readonly #lasted = new Column();
  /** For each run that is going, its entries that stay open until a record ends them. */
  readonly #open = new Map<number | undefined, Set<number>>();
  readonly #passthroughRuns = new Set<number | undefined>();
  /** The time of the ledger's latest record. */
  to = Number.NEGATIVE_INFINITY;
  closed = false;

  get size(): number {
    return this.#index.length;
  }

  /** The targets that were sent anything. */
  get hosts(): string[] {
    const reached = this.kinds.filter(({ target, stage }) => target && stage !== 'lookup');
    return [...new Set(reached.map(({ host }) => host))].sort();
  }

  /** Takes records in order, once the replay has accepted them. */
  follow(record: LedgerRecord): void {
    const time = Date.parse(record.time);
    this.to = Math.max(this.to, time);
    if (record.type === 'decision') this.#add(record, time);
    else if (record.type === 'close') this.closed = true;
    else if (record.type === 'stream_end') this.#end(this.#find(record.of), time);
    else if (record.type === 'run' && record.passthrough) this.#passthroughRuns.add(record.index);
    else if (record.type === 'run_end') {
      for (const entry of this.#open.get(record.run) ?? []) {
        // A connection that carried a byte has a `stream_end`. A flow may have sent empty datagrams.
        const until = this.sent(entry).protocol ? time : this.start(entry);
        if (this.#lasted.get(entry) === UNKNOWN) this.#end(entry, until);
      }
      this.#open.delete(record.run);
    } else if (record.type === 'capture' && record.kind === 'http') {
      // A server may still be at work on an unanswered request, and logs a WebSocket when it closes.
      const over = record.status !== undefined && record.status !== 101;
      if (over) this.#end(this.#find(record.of), time);
      else this.#end(this.#find(record.of), time + (record.status ? 86_400_000 : PATIENCE_MS));
    }
  }

  /** The index of its record. */
  index(entry: number): number {
    return this.#index.get(entry);
  }

  kindOf(entry: number): number {
    return this.#kind.get(entry);
  }

  sent(entry: number): Sent {
    return this.kinds[this.#kind.get(entry)] as Sent;
  }

  port(entry: number): number {
    return this.#port.get(entry);
  }

  start(entry: number): number {
    return this.#second.get(entry) * 1000 + this.#millisecond.get(entry);
  }

  /** The latest that it can have ended. For a connection, only its beginning is known. */
  end(entry: number): number {
    const lasted = this.#lasted.get(entry);
    return lasted === UNKNOWN ? this.to : this.start(entry) + lasted;
  }

  #add(record: LedgerRecord<DecisionEvent>, time: number): void {
    const { reason, stage, host, address, protocol, method, role, also, door, run, tool } = record;
    if (reason !== 'ok' || stage === 'ask' || host === null) return;
    if (this.size === MAX_ENTRIES) {
      throw new InputError(
        `The ledger has more than ${MAX_ENTRIES.toLocaleString('en')} connections and requests, which is the most that can be compared. Verify it without logs.`,
      );
    }
    // With --passthrough the proxy dials at that stage. Otherwise a `connect` came first.
    const direct = stage === 'passthrough' && door === 'proxy' && this.#passthroughRuns.has(run);
    const dials = stage === 'connect' || direct || protocol !== undefined;
    const key = [stage, host, address, protocol, method, role, dials, also, tool].join(' ');
    let kind = this.#kindIds.get(key);
    if (kind === undefined) {
      const others = also?.map((name) => name.replace(/:\d+$/, '')) ?? [];
      kind = this.kinds.length;
      this.#kindIds.set(key, kind);
      this.kinds.push({
        stage,
        host: plainHost(host),
        names: [host, ...others].map(plainHost),
        address: plainAddress(address ?? host)?.text,
        protocol,
        method,
        tool,
        target: role === 'target',
        dials,
      });
    }
    const known = { request: PATIENCE_MS, connect: 0, lookup: LOOKUP_MS }[stage as string];
    if (known === undefined) this.#open.set(run, (this.#open.get(run) ?? new Set()).add(this.size));
    this.#index.push(record.index);
    this.#kind.push(kind);
    this.#port.push(record.port ?? 0);
    this.#second.push(Math.floor(time / 1000));
    this.#millisecond.push(time % 1000);
    this.#lasted.push(known ?? UNKNOWN);
  }

  #end(entry: number, time: number): void {
    if (entry < 0) return;
    this.#lasted.set(entry, Math.min(Math.max(time - this.start(entry), 0), UNKNOWN - 1));
  }

  #find(index: number): number {
    if (!Number.isInteger(index)) return -1;
    const at = firstWhere(this.size, (entry) => this.#index.get(entry) >= index);
    return at < this.size && this.#index.get(at) === index ? at : -1;
  }
}

/** The first position below `length` from which `holds` is true, or `length`. */
export function firstWhere(length: number, holds: (at: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
