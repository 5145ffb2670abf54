// The distress controller at each of the limits that docs/limits.md states.
import { expect, test } from 'vitest';
import {
  confirmation,
  faultIn,
  freshHealth,
  heedsRetryAfter,
  lift,
  observe,
  settle,
} from '../../src/monitor/distress/health.js';

const WELL = { kind: 'answered', status: 200, ms: 100 };
const [ERROR, SLOW, THROTTLED] = [{ status: 500 }, { ms: 999 }, { status: 429 }].map((more) => ({
  ...WELL,
  ...more,
}));

/** A host that has answered well once. `window` is 20 answers, 100 ms apart, the faults last. */
function knownHost() {
  const host = { health: freshHealth(), now: 1_000_000 };
  host.window = (faults, { fault = ERROR, paths = 20, well = WELL } = {}) => {
    let change = null;
    for (let at = 0; at < 20; at++) {
      host.now += 100;
      change = observe(
        host.health,
        { ...(at < 20 - faults ? well : fault), path: at % paths },
        host.now,
        8,
      );
    }
    return change?.next ?? null;
  };
  host.settle = (outcome) => settle(host.health, outcome, host.now, 8)?.next ?? null;
  host.window(0);
  return host;
}

test.each(
  [
    [{ status: 499 }, null],
    [{ status: 500, retryAfterMs: 1 }, 'errors'],
    [{ status: 503 }, 'errors'],
    [{ status: 503, retryAfterMs: 1 }, 'throttling'],
    [{ ms: 400 }, null],
    [{ ms: 401 }, 'latency'],
    [{ kind: 'silent', ms: 401 }, 'timeouts'],
    [{ kind: 'reset' }, 'resets'],
    [{ ms: 210 }, null, 10],
    [{ ms: 211 }, 'latency', 10],
    [{ ms: 10_000 }, null, 0],
    [{ ms: 10_001 }, 'latency', 0],
  ].map(([more, signal, usualMs = 100]) => [more, usualMs, signal]),
)('%j, where %i ms is usual, is %s', (more, usualMs, signal) => {
  expect(faultIn({ ...WELL, ...more }, { ...freshHealth(), usualMs })).toBe(signal);
});

test('more than a quarter of faults halves the rate, after a check if on few paths', () => {
  expect([knownHost().window(5), knownHost().window(6, { paths: 3 })]).toEqual([null, 'confirm']);
  const host = knownHost();
  expect([host.window(6, { paths: 4 }), host.health.rate]).toEqual(['slowed', 4]);
});

test('a slow tool is judged after 3 answers and 5 s, unless it was idle for two minutes', () => {
  const after = (...times) => {
    const { health, now } = knownHost();
    return times.map((ms, path) => observe(health, { ...ERROR, path }, now + ms, 8)?.next).at(-1);
  };
  expect([after(0, 1, 4999), after(0, 9000), after(0, 1, 120_002)]).toEqual(
    Array(3).fill(undefined),
  );
  expect([after(0, 1, 5000), after(0, 1, 120_001)]).toEqual(['confirm', 'confirm']);
});

test.each([
  ['failed', 1, 'halted'],
  ['unchecked', 20, 'halted'],
  ['unchecked', 1, null],
  ['passed', 20, null],
])('trouble that persists, with a check that is %s, on %i paths: %s', (outcome, paths, next) => {
  const host = knownHost();
  const steps = [host.window(20), ...[1, 2, 3, 4].map(() => host.window(20, { paths }))];
  expect(steps).toEqual(['slowed', null, null, 'confirm', null]);
  expect(host.settle(outcome)).toBe(next);
});

test('a halted host stays so, however well it answers, and is lifted at its lowered rate', () => {
  const host = knownHost();
  while (host.window(20) !== 'confirm' && host.now < 2_000_000);
  host.settle('failed');
  host.now += 600_000;
  expect([host.window(0), host.window(20), host.settle('passed'), host.health.level]).toEqual([
    null,
    null,
    null,
    'halted',
  ]);
  lift(host.health, host.now);
  expect([host.window(0), host.health.level, host.health.rate]).toEqual([null, 'slowed', 4]);
});

test('the rate comes back by a quarter for each calm 30 s, and halves again on new trouble', () => {
  const host = knownHost();
  const after = (ms, faults = 0) => {
    host.now += ms - 2000;
    return [host.window(faults), host.health.rate];
  };
  host.window(20);
  expect([after(28_000), after(2000), after(30_000, 20)]).toEqual([
    [null, 4],
    ['recovering', 5],
    ['slowed', 2.5],
  ]);
  const steps = Array.from({ length: 7 }, () => after(30_000)[0]);
  expect(steps).toEqual([...Array(5).fill('recovering'), 'recovered', null]);
});

test('a spike is excused for 15 s, only for its own signal and while on few paths', () => {
  const excused = (ms, options) => {
    const host = knownHost();
    host.window(20, { paths: 1 });
    host.settle('passed');
    host.now += ms - 2000;
    return host.window(20, { paths: 1, ...options });
  };
  expect([excused(14_999), excused(15_000)]).toEqual([null, 'confirm']);
  expect([excused(2000, { fault: SLOW }), excused(2000, { paths: 20 })]).toEqual([
    'confirm',
    'slowed',
  ]);
});

test('a slow decline cannot teach more than twice the first time to answer', () => {
  const host = knownHost();
  for (let at = 0; at < 30; at++) host.window(0, { well: { ...WELL, ms: 350 } });
  expect(host.health.usualMs).toBeCloseTo(200);
});

test('two broken or four slow second tries confirm a spike', () => {
  const of = (...answers) => confirmation(knownHost().health, answers);
  expect([of(ERROR), of(ERROR, ERROR), of(SLOW, SLOW, SLOW), of(SLOW, SLOW, SLOW, SLOW)]).toEqual([
    null,
    'failed',
    null,
    'failed',
  ]);
  expect([of(WELL, WELL, WELL), of(WELL, WELL, WELL, WELL)]).toEqual([null, 'passed']);
});

test('Retry-After is heeded after three in a row, unless it was shown to be about one path', () => {
  const heeded = (count, outcome) => {
    const host = knownHost();
    host.window(count, { fault: THROTTLED, paths: 1 });
    if (outcome) host.settle(outcome);
    return heedsRetryAfter(host.health);
  };
  expect([heeded(2), heeded(3), heeded(20, 'passed'), heeded(20, 'failed')]).toEqual([
    false,
    true,
    false,
    true,
  ]);
});

test('faults of several kinds add up to a spike, and two faults never make one', () => {
  const mixed = knownHost();
  const verdicts = Array.from({ length: 20 }, (_, path) =>
    observe(
      mixed.health,
      { ...([ERROR, SLOW][path % 5] ?? WELL), path },
      mixed.now + path * 100,
      8,
    ),
  );
  expect(verdicts.at(-1).next).toBe('slowed');
  const { health, now } = knownHost();
  const few = [ERROR, ERROR, WELL].map((each, path) =>
    observe(health, { ...each, path }, now + path * 2500, 8),
  );
  expect(few).toEqual([null, null, null]);
});

test('a host that fails without a break from its first window is not taken to be always so', () => {
  const first = (faulty) => {
    const health = freshHealth();
    const each = (_, path) =>
      observe(health, { ...(faulty(path) ? ERROR : WELL), path }, path * 100, 50);
    return [Array.from({ length: 20 }, each).at(-1)?.next, health.rate];
  };
  // Half of the 10 a second that the tool ran at, and not of the 50 that it might have.
  expect(first((at) => at >= 12)).toEqual(['slowed', 5]);
  expect(first((at) => at % 5 < 2)).toEqual([undefined, 0]);
});

test('an unanswered check is asked for again after a minute', () => {
  const host = knownHost();
  const after = (ms) => {
    host.now += ms - 2000;
    return host.window(20, { paths: 1 });
  };
  expect([after(2000), after(58_000), after(2000)]).toEqual(['confirm', null, 'confirm']);
  expect([host.settle('failed'), host.settle('failed')]).toEqual(['slowed', null]);
});
