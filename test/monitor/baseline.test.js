// What the distress controller learns of a host, and how that moves its limits.
import { expect, test } from 'vitest';
import {
  confirmation,
  freshHealth,
  heedsRetryAfter,
  observe,
  settle,
} from '../../src/monitor/distress/health.js';

const WELL = { kind: 'answered', status: 200, ms: 100 };
const ANSWERS = {
  '.': WELL,
  d: { ...WELL, ms: 200 },
  e: { ...WELL, status: 500 },
  s: { ...WELL, ms: 999 },
  g: { kind: 'silent', ms: 50 },
  t: { kind: 'silent', ms: 999 },
};
const [CALM, DOWN] = ['.'.repeat(20), 'e'.repeat(20)];
const ending = (faults) => faults.padStart(20, '.');
const starting = (faults) => faults.padEnd(20, '.');

/** `see` takes one answer for each letter, `step` ms apart, and gives the last verdict. */
function hostAfter(...windows) {
  const host = { health: freshHealth(), now: 1_000_000 };
  host.see = (letters, { step = 100, paths = 99 } = {}) =>
    [...letters]
      .map((letter, at) => {
        host.now += step;
        return observe(host.health, { ...ANSWERS[letter], path: at % paths }, host.now, 8)?.next;
      })
      .at(-1) ?? null;
  for (const letters of windows) host.see(letters);
  return host;
}

test('a request that is given up early says nothing, and one given up late is a fault', () => {
  const host = hostAfter(CALM);
  expect([host.see('g'.repeat(9)), host.health.window]).toEqual([null, null]);
  expect([host.see('t'.repeat(19)), host.health.window.faultyPaths.length]).toEqual([null, 4]);
  expect(host.see('t')).toBe('slowed');
});

test('a window needs a whole second for its 20 answers, and three answers for its 5 s', () => {
  const [quick, slow] = [hostAfter(CALM), hostAfter(CALM)];
  expect([quick.see(DOWN, { step: 50 }), quick.see('e', { step: 50 })]).toEqual([null, 'slowed']);
  expect([slow.see('ee', { step: 5000 }), slow.see('e')]).toEqual([null, 'confirm']);
});

test.each([
  [ending('ee'), 20, 2],
  [ending('eee'), 17, 0],
  [starting('e'.repeat(16)), 20, 10],
  [DOWN, 1, 0],
])('the first window %s is a baseline of %i with %i errors', (letters, all, errors) => {
  expect(hostAfter(letters).health.baseline).toMatchObject({ all, errors });
});

test('calm windows add to the baseline, which fades past 2,000 answers', () => {
  const host = hostAfter(ending('ee'), ending('e'));
  expect(host.health.baseline).toMatchObject({ all: 40, errors: 3 });
  Object.assign(host.health.baseline, { all: 4000, errors: 100 });
  host.see(ending('e'));
  expect(host.health.baseline).toMatchObject({ all: 2020, errors: 51 });
});

test('the usual time starts from five answers, and moves a fifth of the way to that of sound ones', () => {
  const host = hostAfter(starting('.....d'));
  expect(host.health.usualMs).toBeCloseTo(100);
  host.see('eeee'.padEnd(20, 'd'));
  expect(host.health.usualMs).toBeCloseTo(100 * 2 ** 0.2);
});

test('a noisy host is allowed three standard deviations, and none for a new kind of fault', () => {
  const noisy = (faults) => hostAfter(starting('e'.repeat(6))).see(ending(faults));
  // 0.3 + 3 * sqrt(0.3 * 0.7 / 20) is 0.607.
  expect([noisy('e'.repeat(12)), noisy('e'.repeat(13)), noisy('s'.repeat(6))]).toEqual([
    null,
    'slowed',
    'slowed',
  ]);
});

test('a host that usually fails one time in five takes one more failed try to convict', () => {
  const { health } = hostAfter(starting('eeee'));
  const of = (letters, host = health) =>
    confirmation(
      host,
      [...letters].map((letter) => ANSWERS[letter]),
    );
  expect(['ee', 'eee', 'ssss', 'sssss'].map((letters) => of(letters))).toEqual([
    null,
    'failed',
    null,
    'failed',
  ]);
  expect(of('sss.', hostAfter(CALM).health)).toBe(null);
});

test('trouble persists from its third window, once it has lasted 5 s', () => {
  const [late, prompt] = [hostAfter(CALM, DOWN), hostAfter(CALM, DOWN)];
  late.now += 40_000;
  expect([late.see(DOWN), late.see(DOWN), late.health.rate]).toEqual([null, 'confirm', 4]);
  expect([prompt.see(DOWN), prompt.see(DOWN, { step: 150 })]).toEqual([null, 'confirm']);
});

test('a host under doubt is slowed as soon as its faults spread', () => {
  const host = hostAfter(CALM);
  for (const _ of [1, 2, 3]) host.see(DOWN, { paths: 1 });
  expect([host.see(DOWN), heedsRetryAfter(host.health)]).toEqual(['slowed', true]);
});

test('new trouble halves the rate again only after 30 s, and the way back is to the first rate', () => {
  const host = hostAfter(CALM, DOWN, CALM);
  expect([host.see(DOWN), host.see(CALM), host.health.rate]).toEqual([null, null, 4]);
  host.now += 30_000;
  expect([host.see(DOWN, { step: 250 }), host.health.rate, host.health.formerRate]).toEqual([
    'slowed',
    2,
    8,
  ]);
  host.health.rate = 6.4;
  host.now += 30_000;
  expect(host.see(CALM)).toBe('recovered');
});

test('a host that never answered well is halted only by a failed try, and only once', () => {
  const host = hostAfter(DOWN, DOWN, DOWN, DOWN);
  const { doubt } = host.health;
  const outcome = (tried) =>
    settle(Object.assign(host.health, { doubt }), tried, host.now, 8)?.next;
  expect(['unchecked', 'failed', 'failed'].map(outcome)).toEqual([undefined, 'halted', undefined]);
});
