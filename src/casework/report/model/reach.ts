// What was and was not touched: `Coverage` over a bounded number of hosts, and the scope's entries.

import { parseAddress } from '../../../policy/scope/address.js';
import { hasPort, portKey, spellPorts, splitProtocol } from '../../../policy/scope/ports.js';
import type { Rule } from '../../../policy/scope/rule.js';
import type { RuleIndex } from '../../../policy/scope/rule-index.js';
import type { DecisionEvent, LedgerRecord } from '../../../records/events.js';
import { SKIP_REASONS } from '../../../records/skip-events.js';
import { Coverage, type HostStatus, type Totals } from '../coverage.js';
import { type Listed, list, listed } from './bounded.js';

export interface Reach {
  readonly totals: Totals;
  /** Records about hosts past the limits. Where this is above 0, the totals are lower bounds. */
  readonly uncounted_records: number;
  readonly tested: Listed<HostStatus>;
  readonly pending: Listed<HostStatus>;
  /** Without hosts that were refused and never were targets, such as those a browser calls. */
  readonly skipped: Listed<HostStatus>;
  /** How many entries the scope has, and those to which nothing was sent. */
  readonly entries: number;
  readonly untouched: readonly string[];
}

/** How many hosts are followed, by how they first appear. No kind can crowd out another. */
const ROOM = { traffic: 70_000, allowed: 10_000, refused: 10_000, skip: 10_000 };
const MAX_REMEMBERED = 10_000;

const withoutPort = (name: string): string => name.replace(/:\d+$/, '');

export class ReachFold {
  readonly #coverage = new Coverage();
  readonly #followed = new Set<string>();
  readonly #room = { ...ROOM };
  readonly #included: RuleIndex;
  readonly #untouched: Set<Rule>;
  readonly #credited = new Set<string>();
  #uncounted = 0;

  constructor(included: RuleIndex) {
    this.#included = included;
    this.#untouched = new Set(included.rules);
  }

  add(record: LedgerRecord): void {
    if (record.type === 'decision') this.#decided(record);
    else if (record.type === 'support' || record.type === 'incomplete') this.#coverage.add(record);
    else if (record.type === 'skip' || record.type === 'reached') {
      const kind = record.type === 'skip' ? 'skip' : 'traffic';
      if (this.#follows(record.host, kind)) this.#coverage.add(record);
      else this.#uncounted++;
    }
  }

  result(): Reach {
    const lists = {
      tested: listed<HostStatus>(),
      pending: listed<HostStatus>(),
      skipped: listed<HostStatus>(),
    };
    for (const status of this.#coverage.statuses())
      if (this.#isTarget(status)) list(lists[status.state], status);
    return {
      totals: this.#coverage.totals(),
      uncounted_records: this.#uncounted,
      ...lists,
      entries: this.#included.rules.length,
      untouched: [...this.#untouched].map(entryText),
    };
  }

  #isTarget({ host, reason }: HostStatus): boolean {
    const refused = reason !== null && !SKIP_REASONS.some((each) => each === reason);
    return !refused || (reason !== 'out_of_scope' && this.#entriesFor(host).length > 0);
  }

  #entriesFor(name: string): readonly Rule[] {
    const hex = parseAddress(name.replace(/^\[|\]$/g, ''))?.hex;
    return this.#included.find({ kind: hex ? 'address' : 'name', value: hex ?? name });
  }

  #follows(host: string, kind: keyof typeof ROOM): boolean {
    if (this.#followed.has(host)) return true;
    if (this.#room[kind] === 0) return false;
    this.#room[kind]--;
    this.#followed.add(host);
    return true;
  }

  #decided(record: LedgerRecord<DecisionEvent>): void {
    if (record.stage === 'callback') return;
    const { host, reason, stage, advisory, role } = record;
    const sent = reason === 'ok' && !advisory && stage !== 'lookup';
    if (sent && role === 'target' && this.#untouched.size > 0) this.#credit(record);
    const carried = stage === 'request' || stage === 'stream';
    const kind = reason !== 'ok' ? 'refused' : carried ? 'traffic' : 'allowed';
    if (host !== null && !this.#follows(host, kind)) {
      this.#uncounted++;
      return;
    }
    const also = record.also?.filter((name) => this.#follows(withoutPort(name), kind));
    if (also?.length !== record.also?.length) this.#uncounted++;
    this.#coverage.add(also ? { ...record, also } : record);
  }

  /** Entries may overlap, so each one that covers the host and port was touched. */
  #credit(record: DecisionEvent): void {
    const [{ host, address, rule, stage }, port] = [record, portKey(record)];
    const key = `${host} ${address} ${port} ${stage} ${rule}`;
    if (this.#credited.has(key)) return;
    if (this.#credited.size >= MAX_REMEMBERED) this.#credited.clear();
    this.#credited.add(key);
    for (const name of [host, address]) {
      if (!name) continue;
      for (const each of this.#entriesFor(name)) {
        const onPort = each.ports && port !== null && hasPort(each.ports, port);
        // The ledger does not keep whole paths, so a path's entry needs a request of its own.
        const onPath = !each.path || (stage === 'request' && each.text === rule);
        if ((onPort ?? true) && onPath) this.#untouched.delete(each);
      }
    }
  }
}

function entryText({ text, ports }: Rule): string {
  if (!ports || splitProtocol(text) || /:\d+$|\/\D|\/$/.test(text)) return text;
  return `${text} (port ${spellPorts(ports).join(', ')})`;
}
