// Rates, slots, leases and queues, on a clock that the test turns.
import { expect, test } from 'vitest';
import { HeldSlots } from '../../src/gate/budget/held-slots.js';
import { BudgetQueue } from '../../src/gate/budget/queue.js';
import { holdBack, RateLimiter } from '../../src/gate/budget/rate-limiter.js';
import { Lease } from '../../src/gate/lease.js';
import { heldClock, turnAt } from '../support/gate.js';

const charge = (more) => ({ meter: 'm', perSecond: Infinity, burst: 1, slots: Infinity, ...more });
const TEN = charge({ perSecond: 10 });

/** One transaction of the gate with these holdings. Gives the wait. */
function spend(tx, heldSlots, charges, waited = 0) {
  const limiter = new RateLimiter(tx, heldSlots, heldSlots.toSave().meters);
  const wait = limiter.spend(charges, waited);
  limiter.save();
  if (wait === 0)
    heldSlots.take(charges.filter(({ slots }) => slots < Infinity).map(({ meter }) => meter));
  return wait;
}

test.each([1, 3])('a burst of %i goes at once, then one each interval, after any rest', (burst) => {
  const [tx, gate, charges] = [turnAt(), new HeldSlots(), [{ ...TEN, burst }]];
  for (const rest of [0, 60_000]) {
    tx.now += rest;
    for (let at = 0; at < burst; at++) expect(spend(tx, gate, charges)).toBe(0);
    expect(spend(tx, gate, charges)).toBe(100);
    tx.now += 99;
    expect(spend(tx, gate, charges)).toBe(1);
    tx.now += 1;
    expect([spend(tx, gate, charges), spend(tx, gate, charges)]).toEqual([0, 100]);
  }
});

test('a late timer earns at most 50 ms, and a clock set back costs at most one interval', () => {
  const [tx, gate] = [turnAt(), new HeldSlots()];
  expect([spend(tx, gate, [TEN], 9000), spend(tx, gate, [TEN])]).toEqual([0, 50]);
  tx.now -= 500_000;
  expect(spend(tx, gate, [TEN])).toBe(100);
});

test('a request that one budget holds back takes nothing from another', () => {
  const [tx, gate, other] = [turnAt(), new HeldSlots(), { ...TEN, meter: 'other' }];
  spend(tx, gate, [TEN]);
  expect([spend(tx, gate, [other, TEN]), spend(tx, gate, [other])]).toEqual([100, 0]);
});

test('Retry-After holds every gate back, for at most 30 s, and forgets no spending', () => {
  const [tx, gate] = [turnAt(), new HeldSlots()];
  holdBack(tx, 'm', 3_600_000);
  expect([spend(tx, gate, [TEN]), spend(tx, new HeldSlots(), [TEN])]).toEqual([30_000, 30_000]);
  tx.now += 30_000;
  expect(spend(tx, gate, [TEN])).toBe(0);
  holdBack(tx, 'm', 10);
  expect(spend(tx, gate, [TEN])).toBe(100);
});

test('slots are counted within one transaction, and across gates', () => {
  const [tx, a, b, slots] = [turnAt(), new HeldSlots(), new HeldSlots(), [charge({ slots: 3 })]];
  const limiter = new RateLimiter(turnAt(), a, []);
  expect([1, 2, 3, 4].map(() => limiter.spend(slots, 0))).toEqual([0, 0, 0, 100]);
  expect([a, a, b, b, a].map((gate) => spend(tx, gate, slots))).toEqual([0, 0, 0, 4, 4]);
  a.release(['m']);
  spend(tx, a, []);
  expect([b, b].map((gate) => spend(tx, gate, slots))).toEqual([0, 4]);
  b.releaseAll();
  spend(tx, b, []);
  expect([a, a, a].map((gate) => spend(tx, gate, slots))).toEqual([0, 0, 100]);
});

test("a dead gate's slots come back after 6 s, and a living gate's do not", () => {
  const clock = heldClock();
  const [tx, a, b, slots] = [turnAt(), new HeldSlots(), new HeldSlots(), [charge({ slots: 1 })]];
  spend(tx, a, slots);
  clock.now += 999;
  expect(a.unsaved).toBe(false);
  clock.now += 1;
  expect([a.unsaved, b.unsaved]).toEqual([true, false]);
  tx.now += 1000;
  spend(tx, a, []);
  expect(a.unsaved).toBe(false);
  tx.now += 5999;
  expect(spend(tx, b, slots)).toBe(4);
  tx.now += 1;
  expect(spend(tx, b, slots)).toBe(0);
  b.release(['m']);
  expect(b.unsaved).toBe(true);
  spend(tx, b, []);
  expect([b.unsaved, tx.meter('m')]).toEqual([false, '']);
});

test('the gate that has waited longest goes first, unless it does not come back', () => {
  const [tx, a, b] = [turnAt(), new HeldSlots(), new HeldSlots()];
  spend(tx, a, [TEN]);
  spend(tx, b, [TEN], 500);
  tx.now += 299;
  expect(spend(tx, a, [TEN])).toBe(4);
  tx.now += 1;
  expect(spend(tx, a, [TEN])).toBe(0);
  spend(tx, b, [TEN]);
  tx.now += 100;
  expect([spend(tx, a, [TEN], 50), spend(tx, b, [TEN], 100)]).toEqual([100, 0]);
});

test('each gate in line sleeps until its own turn', () => {
  const [tx, gates] = [turnAt(), [1, 2, 3, 4].map(() => new HeldSlots())];
  const waits = gates.map((gate, at) => spend(tx, gate, [TEN], at && 9 - at));
  expect(waits).toEqual([0, 100, 200, 300]);
});

test('a gate that is late is passed, and still finds its turn', () => {
  const [tx, late, next, fifty] = [
    turnAt(),
    new HeldSlots(),
    new HeldSlots(),
    charge({ perSecond: 50 }),
  ];
  expect([spend(tx, late, [fifty]), spend(tx, late, [fifty])]).toEqual([0, 20]);
  tx.now += 39;
  expect(spend(tx, next, [fifty])).toBe(1);
  tx.now += 1;
  expect([spend(tx, next, [fifty]), spend(tx, late, [fifty], 40)]).toEqual([0, 0]);
  expect(spend(tx, next, [fifty])).toBe(20);
});

test('a gate with a long queue goes behind the others once it has been served', () => {
  const clock = heldClock();
  const room = new BudgetQueue();
  const [first, second] = [{ since: clock.now }, { since: clock.now }];
  for (const each of [first, second]) room.add('lane', each);
  clock.now += 900;
  room.serve((each) => each === first);
  expect(second.firstSince).toBe(clock.now);

  const [tx, greedy, modest] = [turnAt(), new HeldSlots(), new HeldSlots()];
  spend(tx, greedy, [TEN]);
  spend(tx, modest, [TEN]);
  tx.now += 100;
  const waitAfterLeading = (ms) => new RateLimiter(tx, greedy, []).spend([TEN], 900, ms);
  expect([waitAfterLeading(0), waitAfterLeading(900)]).toEqual([100, 0]);
});

/** Asks every 100 ms, and gives how long it took to hear yes. */
function timeUntil(clock, ask, limit = 20_000) {
  for (let passed = 100; passed <= limit; passed += 100) {
    clock.now += 100;
    if (ask()) return passed;
  }
  return null;
}

test('a lease ends after its term, but not before the process has been awake for 2 s', () => {
  const clock = heldClock();
  const lease = new Lease(5000);
  expect(timeUntil(clock, () => lease.lapsed())).toBe(5100);
  lease.renew();
  lease.renew(clock.now - 4000);
  expect(timeUntil(clock, () => lease.lapsed())).toBe(5100);
  lease.renew();
  clock.now += 60_000;
  expect(timeUntil(clock, () => lease.lapsed())).toBe(2100);
});

test('a gate gives up slots that it cannot renew, before the others would take them', () => {
  const clock = heldClock();
  const gate = new HeldSlots();
  const commit = () => gate.saved(gate.toSave());
  expect(timeUntil(clock, () => gate.lapsing())).toBe(null);
  gate.toSave();
  clock.now += 100;
  commit();
  gate.take(['m']);
  clock.now += 500;
  commit();
  expect(timeUntil(clock, () => gate.lapsing())).toBe(5100);
  commit();
  expect(timeUntil(clock, () => gate.lapsing())).toBe(5600);
});

test('queues keep their order, take turns, and let the urgent go first', () => {
  const room = new BudgetQueue();
  const names = (list) => list.map(({ name }) => name).join(' ');
  for (const name of ['a1', 'a2', 'b1', 'c1']) room.add(name[0], { name });
  room.add('a', { name: 'a0', urgent: true });
  expect([names(room.fronts()), room.size]).toEqual(['a0 b1 c1', 5]);
  room.serve(({ name }) => ['a0', 'a2', 'c1'].includes(name));
  expect([names(room.fronts()), room.size, room.has('a'), room.has('c')]).toEqual([
    'b1 a1',
    3,
    true,
    false,
  ]);
  expect([names(room.empty()), room.size, room.has('a')]).toEqual(['b1 a1 a2', 0, false]);
});

test('a process that was paused is not taken to have been awake', () => {
  const clock = heldClock();
  const lease = new Lease(1000);
  clock.now += 60_000;
  expect(Array.from({ length: 99 }, () => lease.lapsed())).not.toContain(true);
});

test('a gate keeps the place of its earliest waiter', () => {
  const [tx, a, b] = [turnAt(), new HeldSlots(), new HeldSlots()];
  spend(tx, a, [TEN]);
  const limiter = new RateLimiter(tx, b, []);
  for (const waited of [500, 0]) limiter.spend([TEN], waited);
  limiter.save();
  tx.now += 100;
  expect(spend(tx, a, [TEN], 200)).toBe(100);
});
