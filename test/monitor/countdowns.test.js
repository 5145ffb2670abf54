// The moments at which the clock alone raises an alert.
import { expect, test } from 'vitest';
import { countdownsAt, raiseCountdowns } from '../../src/monitor/countdowns.js';
import { compileTerms } from '../../src/policy/roe/terms.js';
import { fromNow, roeWith } from '../support/engagement.js';
import { begin, closeGate, gateAt, inForce, recorded, turnAt } from '../support/gate.js';

const MINUTE = 60_000;
const END = Date.parse('2030-01-02T00:00:00Z');
const iso = (time) => new Date(time).toISOString();
const before = (minutes) => END - minutes * MINUTE;

function snapshot(rules_of_engagement = {}, controlState = {}) {
  const time_window = { start: iso(before(1440)), end: iso(END) };
  const terms = compileTerms(roeWith({ time_window, rules_of_engagement }));
  return { terms, authorization: { terms }, controlState };
}
const told = (to, ...args) => countdownsAt(...args).find((each) => each.to === to)?.message;

test.each([
  [before(60) - 1, undefined],
  [before(60), '60 minutes'],
  [before(1), '1 minute'],
  [before(1) + 1, 'under a minute'],
  [END, 'under a minute'],
  [END + 1, undefined],
])('at %d the window closes in %s', (now, left) => {
  expect(countdownsAt(snapshot(), now).map(({ message }) => message)).toEqual(
    left
      ? [`The window closes in ${left}, at ${iso(END)}. Open connections will be cut then.`]
      : [],
  );
});

test('nothing is counted down after a stop, or with no ROE', () => {
  expect(countdownsAt(snapshot({}, { stop: {} }), before(5))).toEqual([]);
  expect(countdownsAt({ authorization: null, controlState: {} }, before(5))).toEqual([]);
});

test('a blackout is announced in the 15 minutes before it, if it begins within the window', () => {
  const from = (start) =>
    snapshot({ blackouts: [{ start: iso(start), end: iso(start + MINUTE) }] });
  const start = before(600);
  const left = (now) => /begins in (\d+)/.exec(told('blackout', from(start), now))?.[1];
  const moments = [start - 15 * MINUTE - 1, start - 15 * MINUTE, start - MINUTE, start, start + 1];
  expect(moments.map(left)).toEqual([undefined, '15', '1', undefined, undefined]);
  expect(told('blackout', from(start), start)).toBeUndefined();
  expect(told('blackout', from(END + MINUTE), before(5))).toBeUndefined();
});

test('a pause is warned of from three quarters of its limit', () => {
  const since = before(600);
  const paused = snapshot({ max_pause_minutes: 40 }, { pausedSince: since });
  expect(told('pause', paused, since + 30 * MINUTE - 1)).toBeUndefined();
  expect(told('pause', paused, since + 30 * MINUTE)).toContain(
    `lasted 30 minutes, and reaches its limit of 40 minutes in 10 minutes, at ${iso(since + 40 * MINUTE)}`,
  );
  expect(told('pause', paused, since + 40 * MINUTE)).toContain('open connections were cut');
});

test('each step is raised once, however long it lasts', () => {
  const [tx, paused] = [turnAt(), snapshot({ max_pause_minutes: 20 }, { pausedSince: before(70) })];
  const raised = [];
  for (let left = 70; left >= 0; left--) {
    tx.now = before(left);
    raiseCountdowns(tx, paused);
    raised.push(...tx.records.splice(0).map(({ kind }) => `${left} ${kind}`));
  }
  expect(raised).toEqual([
    ...['60 window', '55 long_pause', '51 long_pause', '50 long_pause'],
    ...['30 window', '5 window'],
  ]);
});

test('a run that begins near the end is told at once, and the next is not told again', async () => {
  const { at } = await inForce({ time_window: { start: fromNow(-60), end: fromNow(1500) } });
  for (const gate of [await gateAt(at), await gateAt(at)]) {
    await begin(gate);
    await closeGate(gate);
  }
  expect(await recorded(at, 'alert')).toMatchObject([{ kind: 'window' }]);
});
