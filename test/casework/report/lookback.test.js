// What the stop and "Was that you?" find when the traffic lies far back in the ledger.
import { expect, onTestFinished, test } from 'vitest';
import { Engagement } from '../../support/engagement.js';
import { append, decision } from '../../support/fill-ledger.js';

const run = { type: 'run', door: 'proxy', actor: 'person', passthrough: false };
const write = async (engagement, event) => {
  await append(engagement, 1, () => event);
  return (await engagement.log('--tail', '1'))[0].index;
};
const inHours = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString();
const answer = async (engagement, hours) => {
  const asked = ['--around', inHours(hours), '--target', 'app.lab.test'];
  return /^\w+/.exec((await engagement.must('log', ...asked)).stdout)[0];
};

test('a stop lists a host whose traffic is followed by many other records', async () => {
  const engagement = await Engagement.authorized();
  await append(engagement, 12_000, (at) => decision(at > 0 && { reason: 'out_of_scope' }));
  const { hosts, hosts_since, time } = await engagement.json('stop');
  expect(hosts).toMatchObject([{ host: 'app.lab.test', tools: ['ffuf'] }]);
  expect(Date.parse(time) - Date.parse(hosts_since)).toBe(15 * 60_000);
});

test("a run that has ended since does not hide another's open connection", async () => {
  const engagement = await Engagement.authorized();
  const [long, short] = [await write(engagement, run), await write(engagement, run)];
  await write(engagement, decision({ run: long, stage: 'stream' }));
  await write(engagement, decision({ run: short }));
  await write(engagement, { type: 'run_end', run: short, status: 0 });
  expect([await answer(engagement, 1), await answer(engagement, 30)]).toEqual(['Possibly', 'No']);
  await write(engagement, { type: 'run_end', run: long, status: 0 });
  expect(await answer(engagement, 1)).toBe('No');
});

test('a connection may be open for as long as its run goes on', async () => {
  const engagement = await Engagement.authorized();
  const proxy = await engagement.proxy();
  onTestFinished(proxy.end);
  const [{ index }] = await engagement.log('--type', 'run');
  await write(engagement, decision({ run: index, stage: 'stream' }));
  await expect.poll(() => answer(engagement, 30), { timeout: 20_000 }).toBe('Possibly');
  await proxy.end();
  expect(await answer(engagement, 30)).toBe('No');
});
