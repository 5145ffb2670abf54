// One transaction's dealings with the meters that all gates share.
import type { Transaction } from '../../ledger/ledger.js';
import { type Charge, LATENESS_MS } from '../../policy/roe/charges.js';
import { type HeldSlots, LEASE_MS } from './held-slots.js';

/** Waiters who came this close together are equals at a slot, so a gate may use its own again. */
const TIE_MS = 50;
/** How long past its turn a gate keeps its place in line. */
const PLACE_MS = 200;
/** How often to look again for what another gate has to give up. */
const POLL_MS = 4;
/** How long the requests of one race may take to arrive. */
const RACE_MS = 1000;
export const MAX_RETRY_AFTER_MS = 30_000;

/** By gate: a value, and the time at which it lapses. */
type Claims = Record<string, [value: number, until: number]>;

/** How many more may join the race that is under way, and until when. */
type Race = [left: number, until: number];

interface Meter {
  /** When the next event is due (the generic cell rate algorithm). */
  due?: number;
  /** What the host asked for with Retry-After, or when a race has been paid for. */
  notBefore?: number;
  race?: Race;
  /** Slots held. */
  held?: Claims;
  /** Since when each gate's first waiter has been first. Gates take turns in that order. */
  line?: Claims;
}

const isOpen = ([left, until]: Race, now: number): boolean => left > 0 && until > now;

const read = (tx: Transaction, key: string): Meter => JSON.parse(tx.meter(key) || '{}') as Meter;

/** Holds a host's requests back for as long as it asked, within a limit. */
export function holdBack(tx: Transaction, key: string, milliseconds: number): void {
  const meter = read(tx, key);
  const asked = tx.now + Math.min(milliseconds, MAX_RETRY_AFTER_MS);
  tx.setMeter(key, JSON.stringify({ ...meter, notBefore: Math.max(asked, meter.notBefore ?? 0) }));
}

interface OpenMeter {
  due: number;
  notBefore: number;
  race: Race;
  readonly held: Claims;
  readonly line: Claims;
  readonly heldByOthers: number;
  /** The other gates' places in `line`. */
  readonly places: readonly number[];
  own: number;
}

export class RateLimiter {
  readonly #tx: Transaction;
  readonly #heldSlots: HeldSlots;
  readonly #meters = new Map<string, OpenMeter>();

  /** The meters in `touched` get this gate's holdings, whether or not anything is spent. */
  constructor(tx: Transaction, heldSlots: HeldSlots, touched: readonly string[]) {
    this.#tx = tx;
    this.#heldSlots = heldSlots;
    for (const key of touched) this.#open(key);
  }

  /**
   * Takes from every budget and gives 0, or takes from none and gives the milliseconds to wait.
   * `waited` is how long the request has been in its queue, and `led` how long at the front.
   */
  spend(charges: readonly Charge[], waited: number, led = waited): number {
    const { now } = this.#tx;
    const since = Math.floor(now - led);
    for (const charge of charges) {
      const meter = this.#open(charge.meter);
      const wait = this.#waitAt(meter, charge, since);
      if (wait <= 0) continue;
      const [earlier = since] = meter.line[this.#heldSlots.id] ?? [];
      // A gate looks again within a second, however long the wait.
      const until = now + Math.min(wait, 1000) + PLACE_MS;
      meter.line[this.#heldSlots.id] = [Math.min(since, earlier), Math.ceil(until)];
      return wait;
    }
    for (const { meter: key, perSecond, slots, together } of charges) {
      const meter = this.#open(key);
      if (Number.isFinite(slots)) meter.own++;
      if (Number.isFinite(perSecond)) {
        const wantedSince = Math.min(now - waited, ...meter.places);
        meter.due = Math.max(meter.due, wantedSince, now - LATENESS_MS) + 1000 / perSecond;
      }
      if (!together) continue;
      const [left, until] = isOpen(meter.race, now) ? meter.race : [together, now + RACE_MS];
      meter.race = [Math.min(left, together) - 1, until];
      meter.notBefore = Math.max(meter.notBefore, meter.due);
    }
    return 0;
  }

  save(): void {
    const { now, latest } = this.#tx;
    const unlessEmpty = (claims: Claims): Claims | undefined =>
      Object.keys(claims).length > 0 ? claims : undefined;
    for (const [key, { due, notBefore, race, held, line, own }] of this.#meters) {
      if (own > 0) held[this.#heldSlots.id] = [own, now + LEASE_MS];
      const value = JSON.stringify({
        // The clock can step back as far as the last record, so only what is before that is past.
        due: due > latest - LATENESS_MS ? due : undefined,
        notBefore: notBefore > latest ? notBefore : undefined,
        race: isOpen(race, now) ? race : undefined,
        held: unlessEmpty(held),
        line: unlessEmpty(line),
      });
      // A meter that has come to rest is deleted.
      const text = value === '{}' ? '' : value;
      if (text !== (this.#tx.meter(key) ?? '')) this.#tx.setMeter(key, text);
    }
  }

  #waitAt(meter: OpenMeter, { perSecond, burst, slots, together }: Charge, since: number): number {
    const { now } = this.#tx;
    if (together && isOpen(meter.race, now))
      return meter.own + meter.heldByOthers < Math.max(slots, together) ? 0 : POLL_MS;
    const interval = 1000 / perSecond;
    // Further ahead than a whole burst or a race means that the clock was set back, or the rate raised.
    meter.due = Math.min(meter.due, Math.max(now + burst * interval, meter.notBefore));
    const ahead = meter.places.filter((place) => place < since).length;
    const theirTurnsMs = ahead * interval;
    // Each gate sleeps until its own turn, so that a long line does not crowd the ledger's lock.
    const wait = Math.max(meter.due - (burst - 1) * interval, meter.notBefore) + theirTurnsMs - now;
    if (wait > 0) return wait;
    // It passes gates that are late only where the credit for lateness keeps their turns for them.
    if (theirTurnsMs > LATENESS_MS) return Math.max(POLL_MS, theirTurnsMs - interval);
    const wellAhead = meter.places.filter((place) => place < since - TIE_MS).length;
    if (meter.own + meter.heldByOthers + wellAhead < slots) return 0;
    // This gate hears at once of its own releases.
    if (meter.heldByOthers + wellAhead === 0) return PLACE_MS / 2;
    return Math.max(theirTurnsMs, POLL_MS * Math.ceil((ahead + 1) / slots));
  }

  #open(key: string): OpenMeter {
    const known = this.#meters.get(key);
    if (known) return known;
    const { now } = this.#tx;
    const others = (claims: Claims = {}): Claims =>
      Object.fromEntries(
        Object.entries(claims).filter(
          ([id, [, until]]) => id !== this.#heldSlots.id && until > now,
        ),
      );
    const stored = read(this.#tx, key);
    const [held, line] = [others(stored.held), others(stored.line)];
    const meter = {
      due: stored.due ?? 0,
      notBefore: stored.notBefore ?? 0,
      race: stored.race ?? ([0, 0] satisfies Race),
      held,
      line,
      heldByOthers: Object.values(held).reduce((sum, [count]) => sum + count, 0),
      places: Object.values(line).map(([since]) => since),
      own: this.#heldSlots.count(key),
    };
    this.#meters.set(key, meter);
    return meter;
  }
}
