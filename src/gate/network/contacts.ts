// Records, once for each target in the engagement, that it answered, or is dead or parked.
import type { ReachedEvent, SkipEvent } from '../../ledger/skip-events.js';
import type { Gate } from '../gate.js';
import type { Permit } from '../permit.js';
import type { Failure } from './dialer.js';
import type { Link } from './link.js';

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
  readonly #gate: Gate;
  readonly #known = new Set<string>();
  /** When each dial that is under way began. */
  readonly #dialling = new Map<Permit, number>();
  readonly #unsaved: [meter: string, event: SkipEvent | ReachedEvent][] = [];
  #saving: Promise<unknown> = Promise.resolve();

  constructor(gate: Gate) {
    this.#gate = gate;
  }

  /** With `othersLeft`, a failure says nothing yet about the host. */
  async follow(
    permit: Permit,
    dial: Promise<Link | Failure>,
    othersLeft: boolean,
  ): Promise<Link | Failure> {
    if (permit.role !== 'target') return dial;
    const { host } = permit.request.target;
    // Through a jump host, a wait may be for the jump host.
    if (!this.#gate.via) this.#dialling.set(permit, performance.now());
    const outcome = await dial;
    this.#dialling.delete(permit);
    if ('failed' in outcome && outcome.inconclusive) return outcome;
    if (!('failed' in outcome) || outcome.failed === 'closed')
      this.#once({ type: 'reached', host });
    else if (!othersLeft && (outcome.failed === 'silent' || NO_ROUTE.includes(outcome.code ?? '')))
      this.dead(host, outcome.message);
    return outcome;
  }

  dead(host: string, note: string): void {
    this.#once({ type: 'skip', host, reason: 'dead', by: 'remit', note });
  }

  noteAliases(host: string, aliases: readonly string[]): void {
    for (const alias of aliases) {
      const service = PARKING.find((name) => alias === name || alias.endsWith(`.${name}`));
      if (!service) continue;
      const note = `${host} is an alias into ${service}, a parking service.`;
      this.#once({ type: 'skip', host, reason: 'parked', by: 'remit', note });
    }
  }

  /** Most tools give up on a silent host, and end, long before the dial would. */
  async close(): Promise<void> {
    for (const [{ request }, began] of this.#dialling) {
      const { host, port } = request.target;
      if (performance.now() - began >= FAIR_WAIT_MS)
        this.dead(host, `${host}:${port} had not answered when the run ended.`);
    }
    await this.#saving;
  }

  #once(event: SkipEvent | ReachedEvent): void {
    const meter = `${event.type === 'skip' ? event.reason : event.type} ${event.host}`;
    if (this.#known.has(meter)) return;
    if (this.#known.size >= MAX_REMEMBERED) this.#known.clear();
    this.#known.add(meter);
    if (this.#unsaved.push([meter, event]) > 1) return;
    this.#saving = this.#saving.then(() => new Promise(setImmediate)).then(() => this.#save());
  }

  async #save(): Promise<void> {
    const batch = this.#unsaved.splice(0);
    const meters = batch.flatMap(([meter, { host }]) => [meter, `reached ${host}`]);
    const saved = await this.#gate.transact(meters, (turn) => {
      for (const [meter, event] of batch) {
        if (turn.meter(meter)) continue;
        // One silent port does not make a host dead.
        const dead = event.type === 'skip' && event.reason === 'dead';
        if (dead && turn.meter(`reached ${event.host}`)) continue;
        turn.setMeter(meter, String(turn.append(event)));
      }
    });
    if (!saved) for (const [meter] of batch) this.#known.delete(meter);
  }
}
