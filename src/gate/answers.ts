// Records what DNS says of each name, and tells people when that is a third party or turns bad.
import { crc32 } from 'node:zlib';
import type { Turn } from '../ledger/ledger.js';
import { registrableDomain } from '../scope/domain.js';
import type { Target } from '../scope/target.js';
import { alertMeter, raiseAlert } from './alerts.js';
import type { Gate } from './gate.js';
import type { Warrant } from './mandate.js';
import { addressIn, type Resolution } from './resolver.js';

const MAX_ADDRESSES = 32;

/** What all gates know of one name's answers in one family. */
interface Past {
  readonly allowed?: boolean;
  /** A checksum of each address of the last answer, with its aliases. */
  readonly seen?: readonly number[];
}

export class Answers {
  readonly #gate: Gate;
  readonly #noted = new WeakMap<Resolution, Promise<void>>();

  constructor(gate: Gate) {
    this.#gate = gate;
  }

  /** Resolves when the answer, and any pause that it calls for, is on record. */
  note(name: Target, resolution: Resolution): Promise<void> {
    const noted = this.#noted.get(resolution) ?? this.#record(name, resolution);
    this.#noted.set(resolution, noted);
    return noted;
  }

  async #record(name: Target, { records, aliases, validated }: Resolution): Promise<void> {
    const addresses = records.flatMap((record) => addressIn(record) ?? []).slice(0, MAX_ADDRESSES);
    if (validated === undefined || !addresses[0]) return;
    const { host } = name;
    const target = { ...name, port: null, path: null };
    const judged = addresses.map((address) => ({
      text: address.text,
      sum: crc32(`${address.hex} ${aliases}`),
      decision: this.#gate.review({ target, stage: 'lookup', answer: { address, aliases } }),
    }));
    const refused = judged.filter(({ decision }) => decision.reason === 'out_of_scope');
    const allowed = judged.some(({ decision }) => decision.allowed);
    const thirdParty =
      aliases.some((alias) => registrableDomain(alias) !== registrableDomain(host)) &&
      judged.some(({ decision }) => decision.allowed && decision.role === 'target');
    const [pastMeter, toldMeter] = [`dns ${addresses[0].hex.length} ${host}`, `alias ${host}`];

    const work = (turn: Turn, warrant: Warrant): void => {
      const about = turn.append({
        type: 'resolution',
        host,
        addresses: judged.map(({ text }) => text),
        refused: refused.length > 0 ? refused.map(({ text }) => text) : undefined,
        ttl: Math.min(...records.map((record) => ('ttl' in record && record.ttl) || 0)),
        dnssec: validated,
      });
      const past = JSON.parse(turn.meter(pastMeter) ?? '{}') as Past;
      const now: Past = {
        allowed: allowed || past.allowed === true,
        seen: judged.map(({ sum }) => sum),
      };
      turn.setMeter(pastMeter, JSON.stringify(now));
      const turned = past.allowed && refused.find(({ sum }) => !past.seen?.includes(sum));
      if (turned) {
        const message = `${host} had an allowed answer, and now has one that is refused (${turned.text})`;
        raiseAlert(turn, warrant, { kind: 'dns', host, about, message });
      }
      // With `alias_domains`, the client has named whom a target may be an alias into.
      const agreed = 'scope' in warrant.terms && warrant.terms.scope.aliasDomains;
      if (!thirdParty || agreed || turn.meter(toldMeter)) return;
      const message = `${host} is an alias into another domain. Check that its owner allows the test`;
      if (raiseAlert(turn, warrant, { kind: 'third_party', host, about, message }) !== null)
        turn.setMeter(toldMeter, String(about));
    };
    const meters = [pastMeter, toldMeter, alertMeter('dns'), alertMeter('third_party')];
    await this.#gate.transact(meters, work, { durable: thirdParty || refused.length > 0 });
  }
}
