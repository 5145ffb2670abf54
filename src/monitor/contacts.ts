// Records, once for each target in the engagement, that it answered, or is dead or parked.

import type { Dial } from '../gate/events.js';
import { answersArp } from '../gate/network/arp-table.js';
import type { Permit } from '../gate/permit.js';
import type { GateState } from '../gate/state.js';
import type { ReachedEvent, SkipEvent } from '../records/skip-events.js';

/** Names that a parked domain is made an alias of, or of a name below. */
const PARKING = [
  'above.com',
  'bodis.com',
  'parkingcrew.net',
  'parkingpage.namecheap.com',
  'parklogic.com',
  'sedoparking.com',
];
/** Any other error is this machine's, and says nothing about the host. */
const NO_ROUTE = ['EHOSTUNREACH', 'ENETUNREACH', 'EHOSTDOWN'];
/** A dial that is given up sooner than this had no fair chance. */
const FAIR_WAIT_MS = 1000;
const MAX_REMEMBERED = 100_000;

export class Contacts {
  readonly #state: GateState;
  readonly #known = new Set<string>();
  /** When each dial that is under way began. */
  readonly #dialling = new Map<Permit, number>();
  readonly #unsaved: [meter: string, event: SkipEvent | ReachedEvent][] = [];
  /** Settles once all so far is on record. */
  saved: Promise<unknown> = Promise.resolve();

  constructor(state: GateState) {
    this.#state = state;
  }

  async follow({ permit, failure, othersLeft }: Dial): Promise<void> {
    if (permit.role !== 'target') return;
    const { host } = permit.request.target;
    // Through a jump host, a wait may be for the jump host.
    if (!this.#state.caller.via) this.#dialling.set(permit, performance.now());
    const failed = await failure;
    this.#dialling.delete(permit);
    if (failed?.inconclusive) return;
    if (!failed || failed.failed === 'closed') this.#once({ type: 'reached', host });
    else if (!othersLeft && (failed.failed === 'silent' || NO_ROUTE.includes(failed.code ?? '')))
      this.#unanswered(permit, failed.message);
  }

  /** A host on this machine's own link that drops every probe still shows that it is there. */
  #unanswered({ request: { target, answer } }: Permit, note: string): void {
    const address = target.address ?? answer?.address;
    if (this.#state.caller.via || !address || !answersArp(address.text))
      this.#dead(target.host, note);
  }

  answered({ request }: Permit): void {
    this.#once({ type: 'reached', host: request.target.host });
  }

  #dead(host: string, note: string): void {
    this.#once({ type: 'skip', host, reason: 'dead', by: 'remit', note });
  }

  located(host: string, aliases: readonly string[], unresolved?: string): void {
    for (const alias of aliases) {
      const service = PARKING.find((name) => alias === name || alias.endsWith(`.${name}`));
      if (!service) continue;
      const note = `${host} is an alias into ${service}, a parking service.`;
      this.#once({ type: 'skip', host, reason: 'parked', by: 'remit', note });
    }
    if (unresolved) this.#dead(host, unresolved);
  }

  /** Most tools give up on a silent host, and end, long before the dial would. */
  giveUpDials(): void {
    for (const [permit, began] of this.#dialling) {
      const { host, port } = permit.request.target;
      if (performance.now() - began >= FAIR_WAIT_MS)
        this.#unanswered(permit, `${host}:${port} had not answered when the run ended.`);
    }
  }

  #once(event: SkipEvent | ReachedEvent): void {
    const meter = `${event.type === 'skip' ? event.reason : event.type} ${event.host}`;
    if (this.#known.has(meter)) return;
    if (this.#known.size >= MAX_REMEMBERED) this.#known.clear();
    this.#known.add(meter);
    if (this.#unsaved.push([meter, event]) > 1) return;
    this.saved = this.saved.then(() => new Promise(setImmediate)).then(() => this.#save());
  }

  async #save(): Promise<void> {
    const batch = this.#unsaved.splice(0);
    const meters = batch.flatMap(([meter, { host }]) => [meter, `reached ${host}`]);
    const saved = await this.#state.transact(meters, (tx) => {
      for (const [meter, event] of batch) {
        if (tx.meter(meter)) continue;
        // One silent port does not make a host dead.
        const dead = event.type === 'skip' && event.reason === 'dead';
        if (dead && tx.meter(`reached ${event.host}`)) continue;
        tx.setMeter(meter, String(tx.append(event)));
      }
    });
    if (!saved) for (const [meter] of batch) this.#known.delete(meter);
  }
}
