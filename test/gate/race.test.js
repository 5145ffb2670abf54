// A race test's requests, as they are seen together at the target.
import { expect, onTestFinished, test } from 'vitest';
import { Engagement } from '../support/engagement.js';
import { getThrough } from '../support/load.js';
import { startTarget } from '../support/target.js';

/** Sends `count` requests at once to a site that holds each for half a second. */
async function race(rate, count, ...flags) {
  const load = { now: 0, most: 0 };
  const target = await startTarget((_, response) => {
    load.most = Math.max(load.most, ++load.now);
    setTimeout(() => {
      load.now--;
      response.end();
    }, 500);
  });
  const engagement = await Engagement.authorized({
    in_scope_targets: ['127.0.0.1'],
    rules_of_engagement: { rate },
  });
  const proxy = await engagement.proxy(...flags);
  onTestFinished(proxy.end);
  await Promise.all(Array.from({ length: count }, () => getThrough(proxy, target.url)));
  const times = target.requests.map(({ time }) => time);
  expect(times).toHaveLength(count);
  return { most: load.most, times, said: (await proxy.end()).stderr };
}

test('a race has as many at once as the ROE signs, and the next waits until the rate has paid for it', async () => {
  const { most, times, said } = await race({ race: 20 }, 40, '--action', 'race');
  expect(most).toBe(20);
  expect(times[20] - times[0]).toBeGreaterThan(1800);
  expect(said).not.toMatch(/may have been missed/);
});

test('other runs keep to the concurrency', async () => {
  expect((await race({ race: 20 }, 8)).most).toBe(4);
});

test('with no ceiling signed, a race keeps to the concurrency and is said to be incomplete', async () => {
  const { most, said } = await race({}, 8, '--action', 'race');
  expect(most).toBe(4);
  expect(said).toMatch(/a race may have been missed/);
});
