// A real service that degrades, behind a real proxy door. @timed
import { expect, onTestFinished, test } from 'vitest';
import { curl } from '../doors/proxy/client.js';
import { Engagement } from '../support/engagement.js';
import { getThrough, hammer } from '../support/load.js';
import { startTarget } from '../support/target.js';

async function lab(handle, rate = { per_host: '40/s', concurrency: 30 }, more = {}) {
  const target = await startTarget(handle);
  const engagement = await Engagement.authorized({
    type: 'lab',
    in_scope_targets: ['127.0.0.1'],
    rules_of_engagement: { rate },
    ...more,
  });
  const proxy = await engagement.proxy();
  onTestFinished(proxy.end);
  return { target, engagement, proxy, records: () => engagement.log('--type', 'distress') };
}

const FAULTS = {
  errors: (_, response) => response.writeHead(500).end(),
  resets: (request) => request.socket.resetAndDestroy(),
  timeouts: () => {},
  latency: (_, response) => setTimeout(() => response.end(), 600),
  throttling: (_, response) => response.writeHead(429).end(),
};

test.each(Object.keys(FAULTS))(
  '%s: the rate halves, and then the host is halted',
  async (signal) => {
    let served = 0;
    const { target, engagement, proxy, records } = await lab((request, response) =>
      ++served > 60 ? FAULTS[signal](request, response) : response.end(),
    );
    const last = await hammer(proxy, (at) => `${target.url}/${at}`, { threads: 28, timeout: 2000 });
    expect(last.refusal).toBe('distress');
    const [slowed, halted, ...more] = await records();
    expect([slowed.state, slowed.signal, halted.state, more]).toEqual([
      'slowed',
      signal,
      'halted',
      [],
    ]);
    expect(slowed.rate).toBeLessThanOrEqual(20);

    const [from, to] = [slowed, halted].map(
      ({ time }) => Date.parse(time) - performance.timeOrigin,
    );
    const between = target.requests.filter(({ time }) => time > from + 500 && time < to);
    expect(between.length).toBeGreaterThan(5);
    expect(between.length).toBeLessThanOrEqual((slowed.rate * (to - from)) / 1000 + 1);
    const tools = target.requests.map(({ url }) => url).filter((url) => url !== '/');
    expect(new Set(tools).size).toBe(tools.length);
    expect(target.requests.length).toBeGreaterThan(tools.length);

    const arrived = target.requests.length;
    expect((await getThrough(proxy, `${target.url}/later`)).refusal).toBe('distress');
    expect(await engagement.json('check', target.url)).toMatchObject({ reason: 'distress' });
    expect(target.requests.length).toBe(arrived);
    expect(proxy.seen.stderr).toMatch(
      /127\.0\.0\.1 is HALTED .* "remit resume --host 127\.0\.0\.1"/,
    );

    if (signal !== 'errors') return;
    expect((await engagement.must('resume', ...engagement.dns)).stderr).toContain('HALTED');
    expect((await getThrough(proxy, `${target.url}/later`)).refusal).toBe('distress');
    expect((await engagement.remit('resume', '--host', 'other.test')).stderr).toContain(
      'These are: 127.0.0.1',
    );
    await engagement.must('resume', '--host', '127.0.0.1', '--reason', 'the owner agrees');
    expect((await getThrough(proxy, `${target.url}/later`)).status).toBe(500);
  },
);

test('a healthy but noisy host is not halted in 10,000 requests', async () => {
  let served = 0;
  const { target, proxy, records } = await lab(
    (request, response) => {
      const luck = (++served * 37) % 100;
      if (luck < 6) FAULTS.errors(request, response);
      else if (luck < 7) FAULTS.resets(request);
      else if (luck < 8) FAULTS.throttling(request, response);
      else setTimeout(() => response.end(), luck < 10 ? 300 : luck % 10);
    },
    { per_host: '1500/s', concurrency: 30, connects: '1000/s' },
  );
  await hammer(proxy, (at) => at < 10_000 && `${target.url}/${at}`, { threads: 30 });
  expect(target.requests.length).toBeGreaterThanOrEqual(10_000);
  expect((await records()).map(({ state }) => state)).not.toContain('halted');
});

test('errors provoked on one path, and closed ports, are not distress', async () => {
  const { target, proxy, records } = await lab((request, response) =>
    response.writeHead(request.url.startsWith('/item') ? 500 : 200).end(),
  );
  await getThrough(proxy, `${target.url}/`);
  await hammer(proxy, (at) => at < 160 && `${target.url}/item?id=${at}`);
  const closed = await startTarget();
  await closed.close();
  expect((await hammer(proxy, (at) => at < 400 && closed.url)).status).toBe(502);
  expect(target.requests.filter(({ url }) => url === '/').length).toBeGreaterThan(1);
  expect(await records()).toEqual([]);
});

test("Remit checks on a host with a bare request of its own, and never with the tester's", async () => {
  const { target, engagement, proxy } = await lab(
    ({ url }, response) => response.writeHead(url === '/broken' ? 500 : 200).end(),
    undefined,
    { evidence_rules: { capture: false } },
  );
  await curl(proxy.url, '-b', 'session=s3cret', `${target.url}/admin/delete?id=7`);
  await hammer(proxy, (at) => at < 45 && `${target.url}/page${at}`);
  const others = () => target.requests.filter(({ url }) => !/^\/(page|broken)/.test(url));
  await hammer(proxy, () => others().length < 5 && `${target.url}/broken`);
  await proxy.end();
  expect(others().map(({ url, headers }) => [url, headers.cookie])).toEqual([
    ['/admin/delete?id=7', 'session=s3cret'],
    ...Array(4).fill(['/', undefined]),
  ]);
  const own = await engagement.log('--door', 'health');
  expect(own.filter(({ method }) => method === 'GET')).toHaveLength(4);
  expect(own.filter(({ tool, run }) => tool ?? run)).toEqual([]);
  expect((await engagement.must('log', '--door', 'health')).stdout).toContain('by Remit');
  expect(await engagement.log('--type', 'known_good')).toEqual([]);
});

test('Retry-After holds the whole host back', async () => {
  let served = 0;
  const { target, proxy } = await lab((_, response) =>
    response.writeHead(++served <= 3 ? 429 : 200, { 'Retry-After': '2' }).end(),
  );
  for (let at = 0; at < 4; at++) await getThrough(proxy, `${target.url}/${at}`);
  expect(target.requests[3].time - target.requests[2].time).toBeGreaterThan(1900);
});
