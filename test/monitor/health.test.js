// The distress controller, against simulated hosts and a clock that the test turns.
import { describe, expect, test } from 'vitest';
import {
  confirmation,
  freshHealth,
  lift,
  observe,
  settle,
} from '../../dist/monitor/distress/health.js';

const SEEDS = Array.from({ length: 40 }, (_, at) => at + 1);

function generator(seed) {
  let state = Math.imul(seed, 0x9e3779b9) | 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}

/** A log-normal time to answer, around 40 ms. */
const usualMs = (random) =>
  40 * Math.exp(0.7 * Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random()));
const well = (random) => ({ kind: 'answered', status: 200, ms: usualMs(random) });

const FAULTS = {
  errors: () => ({ kind: 'answered', status: 502, ms: 5 }),
  resets: () => ({ kind: 'reset', ms: 1 }),
  timeouts: () => ({ kind: 'silent', ms: 5000 }),
  latency: (random) => ({ kind: 'answered', status: 200, ms: 1000 + usualMs(random) }),
  throttling: () => ({ kind: 'answered', status: 429, ms: 5 }),
};

/** A tool sends `requests` as fast as it is allowed. Path 0 is the one that was healthy earlier. */
function simulate(seed, host, { requests, rate = 50, path = (at) => at, from } = {}) {
  const random = generator(seed);
  const { health, verdicts } = from ?? { health: freshHealth(), verdicts: [] };
  let now = from?.now ?? 0;
  for (let at = 1; at <= requests && health.level !== 'halted'; at++) {
    now += 1000 / (health.level === 'healthy' ? rate : health.rate);
    const sample = { ...host(random, now, path(at)), path: path(at) };
    let change = observe(health, sample, now, rate);
    if (change?.next === 'confirm') {
      const tries = Array.from({ length: 5 }, () => host(random, now, 0));
      change = settle(health, confirmation(health, tries), now, rate);
    }
    if (change) verdicts.push({ ...change, rate: health.rate, now });
  }
  return { health, verdicts, now, steps: verdicts.map(({ next }) => next) };
}

describe.each(Object.keys(FAULTS))('a host that gives %s', (signal) => {
  test.each([1, 0.7])('on %d of its requests is slowed to half, and then halted', (share) => {
    for (const seed of SEEDS) {
      const host = (random, now) =>
        now > 10_000 && random() < share ? FAULTS[signal](random) : well(random);
      const { verdicts } = simulate(seed, host, { requests: 5000 });
      const [slowed, halted] = [verdicts[0], verdicts.at(-1)];
      expect([slowed.next, slowed.signal, halted.next]).toEqual(['slowed', signal, 'halted']);
      expect(slowed.rate).toBeCloseTo(25, 0);
      expect(slowed.now).toBeGreaterThan(10_000);
      expect(slowed.now).toBeLessThan(13_000);
      expect(halted.now - slowed.now).toBeGreaterThanOrEqual(5000);
    }
  });

  test('only on the one path under test is left alone', () => {
    for (const seed of SEEDS) {
      const host = (random, _, path) => (path === 7 ? FAULTS[signal](random) : well(random));
      const { steps } = simulate(seed, host, { requests: 3000, path: (at) => (at < 99 ? at : 7) });
      expect(steps).toEqual([]);
    }
  });

  test('on every path under test, and not on the healthy one, is never halted', () => {
    for (const seed of SEEDS) {
      const host = (random, _, path) => (path > 200 ? FAULTS[signal](random) : well(random));
      expect(simulate(seed, host, { requests: 5000 }).steps).not.toContain('halted');
    }
  });
});

test.each([0.02, 0.1, 0.3])('a host that always fails on %d is not halted in 10,000', (share) => {
  const kinds = Object.values(FAULTS);
  for (const seed of SEEDS) {
    const host = (random) =>
      random() < share ? kinds[Math.floor(random() * kinds.length)](random) : well(random);
    for (const rate of [10, 500])
      expect(simulate(seed, host, { requests: 10_000, rate }).steps).not.toContain('halted');
  }
});

test('a slow decline is not learnt as the new normal', () => {
  for (const seed of SEEDS) {
    const host = (random, now) => ({ ...well(random), ms: usualMs(random) + now / 200 });
    expect(simulate(seed, host, { requests: 20_000 }).steps.at(-1)).toBe('halted');
  }
});

test('after a short spike, the rate comes back in steps of half a minute', () => {
  const host = (random, now) => (now > 5000 && now < 8000 ? FAULTS.errors() : well(random));
  const { steps, verdicts } = simulate(1, host, { requests: 8000 });
  expect(steps).toEqual(['slowed', 'recovering', 'recovering', 'recovering', 'recovered']);
  for (let at = 1; at < verdicts.length; at++)
    expect(verdicts[at].now - verdicts[at - 1].now).toBeGreaterThanOrEqual(30_000);
});

test('a halt stays until it is lifted, and the host then starts at the lowered rate', () => {
  const down = simulate(1, (random, now) => (now > 5000 ? FAULTS.resets() : well(random)), {
    requests: 2000,
  });
  const sound = { kind: 'answered', status: 200, ms: 40, path: 1 };
  for (let at = 0; at < 5000; at++)
    expect(observe(down.health, sound, down.now + at * 1000, 50)).toBeNull();
  expect(down.health.level).toBe('halted');
  lift(down.health, down.now);
  expect([down.health.level, Math.round(down.health.rate)]).toEqual(['slowed', 25]);
  expect(simulate(1, well, { requests: 8000, from: down }).steps.at(-1)).toBe('recovered');
});

test('a tool that runs below the allowed rate is slowed to half of its own', () => {
  const health = freshHealth();
  let change = null;
  for (let at = 1; !change; at++) {
    const sample = { kind: 'answered', status: at > 100 ? 500 : 200, ms: 9, path: at };
    change = observe(health, sample, at * 100, 1000);
  }
  expect([change.next, health.rate]).toEqual(['slowed', 5]);
});
