// Which meters a batch reads and writes, and when slots are renewed.
import { expect, test } from 'vitest';
import { metersFor } from '../../src/gate/budget/budget.js';
import { HeldSlots } from '../../src/gate/budget/held-slots.js';
import { BudgetQueue } from '../../src/gate/budget/queue.js';
import { RateLimiter } from '../../src/gate/budget/rate-limiter.js';
import { compileTerms } from '../../src/policy/roe/terms.js';
import { controlStateOf } from '../../src/records/control-state.js';
import { roeWith, UNLIMITED } from '../support/engagement.js';
import { append, get, heldClock, openGate, recorded, spyOn, turnAt } from '../support/gate.js';

const APP = get('https://app.lab.test/');

test('with no limit, no cap and no supporting host, one meter is read and none is written', () => {
  const snapshot = { terms: compileTerms(roeWith(UNLIMITED)), controlState: controlStateOf([]) };
  const [meter, ...more] = metersFor([APP], snapshot);
  const tx = turnAt();
  const limiter = new RateLimiter(tx, new HeldSlots(), []);
  limiter.spend([{ meter, perSecond: Infinity, burst: 1, slots: Infinity }], 0);
  limiter.save();
  expect([meter, more, tx.meters.size]).toEqual(['requests app.lab.test', [], 0]);
});

test('slots are renewed once a second, and no longer once they are all released', () => {
  const clock = heldClock();
  const heldSlots = new HeldSlots();
  heldSlots.take(['kept', 'freed']);
  heldSlots.release(['freed']);
  expect(heldSlots.toSave().meters).toEqual(['freed']);
  clock.now += 1000;
  expect(heldSlots.toSave().meters).toEqual(['kept']);
});

test('a transaction that renews no slot does not put off their lapse', () => {
  const clock = heldClock();
  const heldSlots = new HeldSlots();
  heldSlots.take(['m']);
  const saving = heldSlots.toSave();
  const lapsingAfter = (ms) =>
    Array.from({ length: ms / 100 }, () => {
      clock.now += 100;
      return heldSlots.lapsing();
    }).at(-1);
  expect(lapsingAfter(5000)).toBe(false);
  heldSlots.saved(saving);
  expect(lapsingAfter(600)).toBe(true);
});

test('a pause holds a lookup however many wait', async () => {
  const { gate, at } = await openGate(UNLIMITED);
  await append(at, { type: 'pause', why: 'lunch' });
  const { add } = BudgetQueue.prototype;
  spyOn(BudgetQueue.prototype, 'add').mockImplementation(function (...args) {
    add.apply(this, args);
    this.size = 10_000;
  });
  for (const stage of ['request', 'lookup', 'request']) gate.admit({ ...APP, stage });
  await gate.admit({ ...get('https://out.test/'), action: 'x'.repeat(255) });
  expect(await recorded(at, 'decision')).toMatchObject([
    { stage: 'request', reason: 'over_budget' },
    { reason: 'out_of_scope', action: 'x'.repeat(255) },
  ]);
});
