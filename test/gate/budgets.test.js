// Budgets, as counted at the target. @timed
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Engagement } from '../support/engagement.js';
import { busiest, getThrough, hammer, sleep, until } from '../support/load.js';
import { must } from '../support/run.js';
import { startTarget } from '../support/target.js';

const engagementWith = (rules, in_scope_targets = ['127.0.0.0/29']) =>
  Engagement.authorized({ in_scope_targets, rules_of_engagement: rules });

async function proxyOf(engagement) {
  const proxy = await engagement.proxy();
  onTestFinished(proxy.end);
  return proxy;
}

/** Answers after a delay, and keeps the most requests that it had at once. */
function slowSite(delayOf, load = { now: 0, most: 0 }) {
  const handle = (request, response) => {
    load.most = Math.max(load.most, ++load.now);
    setTimeout(() => {
      load.now--;
      response.writeHead(/7$/.test(request.url) ? 200 : 404).end();
    }, delayOf(request));
  };
  return { load, handle };
}

function ffuf({ work }, url, name, count, ...more) {
  const words = join(work, name);
  writeFileSync(words, Array.from({ length: count }, (_, at) => `${name}${at}\n`).join(''));
  return ['ffuf', '-s', '-t', '40', '-mc', '200', '-w', words, '-u', `${url}/FUZZ`, ...more];
}

const timesAt = (...targets) =>
  targets.flatMap(({ requests }) => requests.map(({ time }) => time)).sort((a, b) => a - b);
const found = (results) => results.flatMap(({ stdout }) => stdout.match(/\b[a-d]\d+/g)).sort();

test('four ffuf at 40 threads share one rate and one concurrency, and miss nothing', async () => {
  const { load, handle } = slowSite(({ url }) => (/3$/.test(url) ? 120 : 15));
  const target = await startTarget(handle);
  const engagement = await engagementWith({ rate: { per_host: '50/s', concurrency: 4 } });
  const tools = ['a', 'b', 'c', 'd'].map((name) => ffuf(engagement, target.url, name, 150));

  const free = await Promise.all(
    tools.map((tool) => must(tool, { env: { HOME: engagement.work } })),
  );
  expect(load.most).toBeGreaterThan(8);
  expect(busiest(timesAt(target), 5000)).toBeGreaterThan(275);

  load.most = 0;
  target.requests.length = 0;
  const held = await Promise.all(
    tools.map((tool) => engagement.must('exec', ...engagement.dns, '--', ...tool)),
  );
  expect(found(held)).toEqual(found(free));
  expect(found(free)).toHaveLength(60);
  expect(target.requests).toHaveLength(600);
  expect(load.most).toBeLessThanOrEqual(4);
  expect(busiest(timesAt(target), 5000)).toBeLessThanOrEqual(275);
  expect(busiest(timesAt(target), 5000)).toBeGreaterThanOrEqual(225);
});

test('exec says that a tool which timed out waiting lost requests', async () => {
  const target = await startTarget();
  const engagement = await engagementWith({ rate: { per_host: '5/s' } });
  const run = (...tool) => engagement.remit('exec', ...engagement.dns, '--quiet', '--', ...tool);
  const hasty = await run(...ffuf(engagement, target.url, 'a', 40, '-timeout', '2'));
  expect(hasty.stderr).toMatch(/INCOMPLETE .* The tool gave up .*\nremit: Lost: GET http:/);
  const paced = await run(...ffuf(engagement, target.url, 'b', 10, '-t', '4'));
  expect([paced.status, paced.stderr.trim()]).toEqual([0, '']);
});

test('an ROE with no rate has 10 a second and 4 at once', async () => {
  const { load, handle } = slowSite(({ url }) => (url.startsWith('/slow') ? 900 : 0));
  const target = await startTarget(handle);
  const proxy = await proxyOf(await engagementWith({}));
  await hammer(proxy, (at) => at < 8 && `${target.url}/slow${at}`);
  expect(load.most).toBe(4);
  await hammer(proxy, (at) => at < 30 && `${target.url}/${at}`);
  expect(target.requests).toHaveLength(38);
  expect(busiest(timesAt(target), 2000)).toBeLessThanOrEqual(23);
});

test('hosts share the totals, across processes', async () => {
  const { load, handle } = slowSite(({ url }) => (url.startsWith('/slow') ? 500 : 0));
  const targets = await Promise.all([1, 2, 3].map((at) => startTarget(handle, `127.0.0.${at}`)));
  const engagement = await engagementWith({
    rate: { per_host: '100/s', total: '30/s', total_concurrency: 5 },
  });
  const proxies = await Promise.all(targets.map(() => proxyOf(engagement)));
  const all = (name, count) =>
    Promise.all(
      targets.map(({ url }, at) => hammer(proxies[at], (n) => n < count && `${url}/${name}${n}`)),
    );
  await all('quick', 30);
  expect(busiest(timesAt(...targets), 2000)).toBeLessThanOrEqual(66);
  await all('slow', 5);
  expect(load.most).toBe(5);
  expect(targets.map(({ requests }) => requests.length)).toEqual([35, 35, 35]);
});

test('a burst goes at once, and connections have a budget of their own', async () => {
  const target = await startTarget();
  const proxy = await proxyOf(await engagementWith({ rate: { per_host: '1/min', burst: 5 } }));
  const tries = Array.from({ length: 8 }, () => getThrough(proxy, target.url, { timeout: 2500 }));
  await Promise.all(tries);
  expect([target.requests.length, target.connections]).toEqual([5, 8]);
});

test('a tool that closes its side after asking still gets its turn', async () => {
  const target = await startTarget();
  const proxy = await proxyOf(await engagementWith({ rate: { per_host: '2/s' } }));
  await getThrough(proxy, target.url);
  const socket = connect(proxy.port, '127.0.0.1');
  socket.end(`GET ${target.url}/ HTTP/1.1\r\nHost: ${target.place}\r\n\r\n`);
  expect((await socket.toArray()).join('')).toContain('reached');
});

test('the slots of a killed process come back', async () => {
  const target = await startTarget();
  const engagement = await engagementWith({ rate: { concurrency: 1 } });
  const [one, two] = [await engagement.proxy(), await proxyOf(engagement)];
  void getThrough(one, `${target.url}/stream`);
  await until(() => target.requests.length === 1);
  const next = getThrough(two, target.url);
  await sleep(700);
  expect(target.requests).toHaveLength(1);
  one.child.kill('SIGKILL');
  expect((await next).status).toBe(200);
});

test('a cap on requests is exact across processes, and an amendment can raise it', async () => {
  const target = await startTarget();
  const rate = { per_host: '500/s' };
  const engagement = await engagementWith({ rate, caps: { requests: 25 } });
  const proxies = [await proxyOf(engagement), await proxyOf(engagement)];
  const ends = await Promise.all(proxies.map((proxy) => hammer(proxy, () => target.url)));
  expect(ends.map(({ refusal }) => refusal)).toEqual(['over_budget', 'over_budget']);
  expect(target.requests).toHaveLength(25);
  expect((await engagement.json('check', target.url)).reason).toBe('over_budget');
  expect(await engagement.log('--type', 'cap_reached')).toMatchObject([
    { cap: 'requests', limit: 25 },
  ]);
  await engagement.amend({ rules_of_engagement: { rate, caps: { requests: 30 } } });
  await hammer(proxies[0], () => target.url);
  expect(target.requests).toHaveLength(30);
});

test('a cap on bytes cuts a download that would never end', async () => {
  let written = 0;
  const target = await startTarget((_, response) => {
    const timer = setInterval(() => {
      written += 10_000;
      response.write(Buffer.alloc(10_000));
    }, 10);
    response.on('close', () => clearInterval(timer));
  });
  const proxy = await proxyOf(await engagementWith({ caps: { bytes: '0.5 MB' } }));
  expect((await getThrough(proxy, target.url)).whole).not.toBe(true);
  expect(written).toBeGreaterThanOrEqual(490_000);
  expect((await getThrough(proxy, target.url)).refusal).toBe('over_budget');
  expect(target.connections).toBe(1);
});

test('a pause holds new traffic, leaves a tool and its open stream alive, and loses nothing', async () => {
  const target = await startTarget();
  const engagement = await engagementWith({});
  const proxy = await proxyOf(engagement);
  void getThrough(proxy, `${target.url}/stream`);
  await until(() => target.requests.length === 1);
  await engagement.must('pause', '--reason', 'the client asked');
  const held = getThrough(proxy, `${target.url}/held`);
  const tool = engagement.start(['exec', ...engagement.dns, '--', 'curl', '-s', target.url]);
  await tool.says(/Paused: "the client asked"/);
  expect(await engagement.json('check', target.url)).toMatchObject({ reason: 'stopped' });
  await sleep(1000);
  expect([target.connections, target.open]).toEqual([1, 1]);
  await engagement.must('resume', ...engagement.dns);
  expect((await held).status).toBe(200);
  expect(await tool.done).toMatchObject({ status: 0, stdout: 'reached\n' });
  expect(tool.seen.stderr).not.toContain('Warning');
});

test.each([
  [{ rate: { per_host: 'unlimited' } }, 'only an ROE of type "lab"'],
  [{ rate: { concurrency: '4/s' } }, 'is not a number of requests at once'],
  [{ caps: { bytes: 'lots' } }, 'is not a size'],
])('lint refuses %j', async (rules_of_engagement, message) => {
  const { status, stdout } = await new Engagement({ rules_of_engagement }).remit('lint');
  expect([status, stdout]).toEqual([1, expect.stringContaining(message)]);
});
