// Work that a healthy host must be spared distress for, behind a real proxy door. @timed
import { expect, onTestFinished, test } from 'vitest';
import { Engagement } from '../support/engagement.js';
import { getThrough, hammer, until } from '../support/load.js';
import { startTarget } from '../support/target.js';

async function lab(handle, rate = { per_host: '50/s' }) {
  const target = await startTarget(handle);
  const engagement = await Engagement.authorized({
    in_scope_targets: ['127.0.0.1'],
    rules_of_engagement: { rate },
  });
  const proxy = await engagement.proxy();
  onTestFinished(proxy.end);
  const verdicts = async () =>
    (await engagement.log('--type', 'distress')).map(({ state, folder }) =>
      folder ? `folder ${state}` : state,
    );
  return { target, engagement, proxy, verdicts };
}

const fuzzByPost = ({ target, proxy }, count) =>
  hammer(proxy, (at) => at < count && `${target.url}/${at < 60 ? 'good' : 'bad'}${at}`, {
    method: 'POST',
  });

test.each([
  [200, []],
  [500, ['slowed']],
])('errors that POSTs provoke halt no host whose root gives %d', async (root, expected) => {
  const site = await lab(({ url }, response) =>
    response.writeHead(url === '/' ? root : url.startsWith('/good') ? 200 : 500).end(),
  );
  expect((await fuzzByPost(site, 300)).status).toBe(500);
  expect(await site.verdicts()).toEqual(expected);
});

test('a host that POSTs bring down is slowed, slowed again after a lift, and halted', async () => {
  let down = false;
  const site = await lab(({ url }, response) => {
    down ||= url.startsWith('/bad');
    response.writeHead(down ? 500 : 200).end();
  });
  await hammer(
    site.proxy,
    (at) =>
      !site.proxy.seen.stderr.includes('slowed') &&
      `${site.target.url}/${at < 60 ? 'good' : 'bad'}${at}`,
    { method: 'POST' },
  );
  const { stdout } = await site.engagement.must('resume', '--host', '127.0.0.1');
  expect(stdout).toContain('Lifted the slowing of 127.0.0.1');
  expect((await fuzzByPost(site, 2000)).refusal).toBe('distress');
  expect(await site.verdicts()).toEqual(['slowed', 'slowed', 'halted']);
});

test('a slow folder is slowed by itself, and a person can lift that', async () => {
  const { target, engagement, proxy, verdicts } = await lab(({ url }, response) =>
    setTimeout(() => response.end(), url.startsWith('/reports/') ? 400 : 0),
  );
  await hammer(proxy, (at) => at < 60 && `${target.url}/page${at}`);
  await hammer(proxy, (at) => at < 40 && `${target.url}/reports/${at}`);
  expect(await verdicts()).toEqual(['folder slowed']);
  expect(proxy.seen.stderr).toMatch(/one folder of 127\.0\.0\.1 .* "remit resume --host/);

  // What waits for the folder keeps nothing else waiting.
  const from = target.requests.length;
  const reports = hammer(proxy, (at) => at < 16 && `${target.url}/reports/x${at}`, { threads: 16 });
  await hammer(proxy, (at) => at < 20 && `${target.url}/later${at}`, { threads: 1 });
  expect(target.requests.length - from).toBeLessThan(36);
  await engagement.must('resume', '--host', '127.0.0.1');
  await reports;
  expect((await engagement.json('status')).distressed).toEqual([]);
});

test('four long polls leave room for other requests, unless the ROE signs a concurrency', async () => {
  const handle = ({ url }, response) => url.startsWith('/poll') || response.end();
  const [free, signed] = [await lab(handle), await lab(handle, { concurrency: 4 })];
  for (const { proxy, target } of [signed, free]) {
    for (const at of [1, 2, 3, 4]) void getThrough(proxy, `${target.url}/poll${at}`);
    await until(() => target.requests.length === 4);
  }
  const page = ({ proxy, target }) => getThrough(proxy, `${target.url}/page`, { timeout: 15_000 });
  void page(signed);
  expect((await page(free)).status).toBe(200);
  await until(() => /127\.0\.0\.1 has left .* unanswered/.test(signed.proxy.seen.stderr));
  expect(signed.target.requests).toHaveLength(4);
});
