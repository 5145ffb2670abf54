// Records what DNS says of each name, and tells people when that is a third party or turns bad.
import { crc32 } from 'node:zlib';
import type { RecordType } from 'dns-packet';
import { alertMeter, raiseAlert } from '../control/alerts.js';
import { addressIn, type Resolution } from '../gate/network/resolver.js';
import type { GateState } from '../gate/state.js';
import type { PolicySnapshot } from '../ledger/authority/policy-loader.js';
import type { Transaction } from '../ledger/ledger.js';
import { isV6 } from '../policy/scope/address.js';
import { registrableDomain } from '../policy/scope/domain.js';
import type { Target } from '../policy/scope/target.js';

const MAX_ADDRESSES = 32;
const MAX_REMEMBERED = 10_000;

/** What all gates know of one name's answers in one family. */
interface Past {
  readonly allowed?: boolean;
  /** A checksum of each address of the last answer, with its aliases. */
  readonly seen?: readonly number[];
}

const meterOf = (type: RecordType, host: string): string => `dns ${type} ${host}`;
const pastIn = (tx: Transaction, meter: string): Past =>
  JSON.parse(tx.meter(meter) ?? '{}') as Past;

export class Answers {
  readonly #state: GateState;
  readonly #noted = new WeakMap<Resolution, Promise<void>>();
  /** The meters that this gate last told of an answer with no address. */
  readonly #empty = new Set<string>();

  constructor(state: GateState) {
    this.#state = state;
  }

  /** Resolves when the answer, and any pause that it calls for, is on record. */
  note(name: Target, type: RecordType, resolution: Resolution): Promise<void> {
    const noted = this.#noted.get(resolution) ?? this.#record(name, type, resolution);
    this.#noted.set(resolution, noted);
    return noted;
  }

  /** That a family had no address is what tells a later rebind from a name that always had both. */
  async #noteEmpty(meter: string): Promise<void> {
    if (this.#empty.has(meter)) return;
    if (this.#empty.size >= MAX_REMEMBERED) this.#empty.clear();
    this.#empty.add(meter);
    await this.#state.transact([meter], (tx) =>
      tx.setMeter(meter, JSON.stringify({ ...pastIn(tx, meter), seen: [] })),
    );
  }

  async #record(name: Target, type: RecordType, resolution: Resolution): Promise<void> {
    const { status, records, aliases, validated } = resolution;
    const addresses = records.flatMap((record) => addressIn(record) ?? []).slice(0, MAX_ADDRESSES);
    if (validated === undefined) return;
    const { host } = name;
    if (!addresses[0]) {
      const asked = status === 'NOERROR' && (type === 'A' || type === 'AAAA');
      return asked ? this.#noteEmpty(meterOf(type, host)) : undefined;
    }
    const [own, other] = isV6(addresses[0]) ? (['AAAA', 'A'] as const) : (['A', 'AAAA'] as const);
    const [pastMeter, otherMeter] = [meterOf(own, host), meterOf(other, host)];
    this.#empty.delete(pastMeter);
    const target = { ...name, port: null, path: null };
    const judged = addresses.map((address) => ({
      text: address.text,
      sum: crc32(`${address.hex} ${aliases}`),
      decision: this.#state.review({ target, stage: 'lookup', answer: { address, aliases } }),
    }));
    const refused = judged.filter(({ decision }) => decision.reason === 'out_of_scope');
    const allowed = judged.some(({ decision }) => decision.allowed);
    const thirdParty =
      aliases.some((alias) => registrableDomain(alias) !== registrableDomain(host)) &&
      judged.some(({ decision }) => decision.allowed && decision.role === 'target');
    const toldMeter = `alias ${host}`;

    const work = (tx: Transaction, snapshot: PolicySnapshot): void => {
      const about = tx.append({
        type: 'resolution',
        host,
        addresses: judged.map(({ text }) => text),
        refused: refused.length > 0 ? refused.map(({ text }) => text) : undefined,
        ttl: Math.min(...records.map((record) => ('ttl' in record && record.ttl) || 0)),
        dnssec: validated,
      });
      const [past, beside] = [pastIn(tx, pastMeter), pastIn(tx, otherMeter)];
      const now: Past = {
        allowed: allowed || past.allowed === true,
        seen: judged.map(({ sum }) => sum),
      };
      tx.setMeter(pastMeter, JSON.stringify(now));
      // A family's first answer is no change, unless the other family's addresses have gone.
      const moved = beside.allowed && (past.seen !== undefined || beside.seen?.length === 0);
      const turned =
        (past.allowed || moved) && refused.find(({ sum }) => !past.seen?.includes(sum));
      if (turned) {
        const message = `${host} had an allowed answer, and now has one that is refused (${turned.text})`;
        raiseAlert(tx, snapshot, { kind: 'dns', host, about, message });
      }
      // With `alias_domains`, the client has named whom a target may be an alias into.
      const agreed = 'scope' in snapshot.terms && snapshot.terms.scope.aliasDomains;
      if (!thirdParty || agreed || tx.meter(toldMeter)) return;
      const message = `${host} is an alias into another domain. Check that its owner allows the test`;
      if (raiseAlert(tx, snapshot, { kind: 'third_party', host, about, message }) !== null)
        tx.setMeter(toldMeter, String(about));
    };
    const meters = [pastMeter, otherMeter, toldMeter, alertMeter('dns'), alertMeter('third_party')];
    await this.#state.transact(meters, work);
  }
}
