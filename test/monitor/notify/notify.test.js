import { readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { channelsOf, saveChannel } from '../../../dist/ledger/outbox/channels.js';
import { beginsBurst } from '../../../dist/ledger/outbox/notifier.js';
import { Outbox } from '../../../dist/ledger/outbox/outbox.js';
import { drain } from '../../../dist/monitor/notify/delivery.js';
import { fieldsOf } from '../../../dist/monitor/notify/message.js';
import { freePort } from '../../support/free-port.js';
import { getThrough, hammer, until } from '../../support/load.js';
import { scratch } from '../../support/run.js';
import { startTarget } from '../../support/target.js';
import { engagementWith, receiver, SECRET, stopAt } from './channels.js';

const emptied = (engagement) =>
  until(() =>
    channelsOf(engagement.path('.remit')).every(
      ({ folder }) => !new Outbox(folder).waiting().length,
    ),
  );
const eventsOf = ({ messages }) => messages.map(({ event }) => event);

test('a pause, stop and resume are each sent once, and the URL stays secret', async () => {
  const [plain, slack, other] = [await receiver(), await receiver(), await receiver()];
  const engagement = await engagementWith();
  const said = [
    await engagement.start(['notify', 'add', '-'], { input: `${plain.url}\r\n` }).done,
    await engagement.must('notify', 'add', plain.url),
    await engagement.must('notify', 'add', slack.url, '--format', 'slack', '--on', 'stops,caps'),
    await engagement.must('notify', 'add', other.url, '--on', 'distress'),
  ];
  const proxy = await engagement.proxy();
  await engagement.must('pause');
  await engagement.must('stop', '--reason', '<!channel> & https://app.lab.test/reset?t=1');
  await engagement.must('resume', ...engagement.dns);
  await proxy.end();
  await emptied(engagement);
  expect(eventsOf(plain)).toEqual(['pause', 'stop', 'resume']);
  const [{ index, time }] = await engagement.log('--type', 'stop');
  const why = '<!channel> & https://app.lab.test/…';
  expect(plain.messages[1]).toMatchObject({ engagement: 'ACME-TEST', record: index, time, why });
  expect(slack.messages[1]).toMatchObject({ mrkdwn: false, unfurl_links: false });
  expect(slack.messages[1].blocks[0].text.text).toContain('&lt;!channel&gt; &amp; https');
  expect(JSON.stringify(slack.messages)).not.toMatch(/[<>]/);
  expect(other.messages).toEqual([]);

  for (const bad of [
    [`ftp://x${SECRET}`],
    [plain.url, '--on', SECRET],
    [plain.url, '--format', 'x'],
  ]) {
    said.push(await engagement.remit('notify', 'add', ...bad));
    expect(said.at(-1).status).toBe(2);
  }
  said.push(await engagement.must('notify', 'test'), await engagement.must('notify', 'list'));
  said.push(
    await engagement.must('notify', 'remove', other.url),
    await engagement.must('log', '--json'),
  );
  expect(eventsOf(other)).toEqual(['test']);
  expect(said.map(({ output }) => output).join()).not.toMatch(/s3cret/);
  const [{ folder }, ...rest] = channelsOf(engagement.path('.remit'));
  expect(rest).toHaveLength(1);
  expect(statSync(`${folder}/channel.json`).mode & 0o777).toBe(0o600);
});

test('stop ends while the webhook has yet to answer, and the retry outlives it', async () => {
  let held;
  const hook = await receiver((response, count) => {
    if (count === 1) held = response;
    else response.end();
  });
  const engagement = await engagementWith();
  await engagement.must('notify', 'add', hook.url);
  await engagement.must('stop');
  (await until(() => held)).writeHead(503).end();
  await emptied(engagement);
  expect(eventsOf(hook)).toEqual(['stop', 'stop']);
  expect(await engagement.json('notify', 'list')).toMatchObject([{ sent: 1, failed: 0 }]);
});

test('a redirect is not followed, and the failure is listed', async () => {
  const elsewhere = await startTarget();
  const hook = await receiver((response) =>
    response.writeHead(307, { location: elsewhere.url }).end(),
  );
  const engagement = await engagementWith();
  await engagement.must('notify', 'add', hook.url);
  await engagement.must('stop');
  await emptied(engagement);
  expect((await engagement.must('notify', 'list')).stdout).toMatch(
    /1 failed\n +FAILED .* stop .*307/,
  );
  expect((await engagement.remit('notify', 'test')).status).toBe(1);
  expect(elsewhere.connections).toBe(0);
  await fetch(hook.url, { method: 'POST', body: '{}' });
  expect(elsewhere.connections).toBe(1);
});

test('refusals from several processes make one burst, and filter makes none', async () => {
  const hook = await receiver();
  const engagement = await engagementWith();
  await engagement.must('notify', 'add', hook.url);
  const hosts = (count) =>
    Array.from({ length: count }, (_, at) => `https://h${at}.other.test/p?q`);
  await engagement.start(['filter'], { input: hosts(50).join('\n') }).done;
  await engagement.remit('check', ...hosts(19));
  await emptied(engagement);
  expect(hook.messages).toEqual([]);
  await Promise.all([1, 2, 3].map(() => engagement.remit('check', ...hosts(12))));
  await emptied(engagement);
  expect(hook.messages).toMatchObject([{ event: 'refusal_burst', host: 'h0.other.test' }]);
});

test('a running gate tells of distress and of a cap, to a webhook added after it began', async () => {
  const hook = await receiver();
  const site = await startTarget((request, response) =>
    response.writeHead(request.url === '/well' ? 200 : 429).end(),
  );
  const engagement = await engagementWith({
    in_scope_targets: ['127.0.0.1'],
    rules_of_engagement: { rate: { per_host: '20/s' }, caps: { requests: 70 } },
  });
  const proxy = await engagement.proxy();
  onTestFinished(proxy.end);
  await engagement.must('notify', 'add', hook.url, '--on', 'distress,caps');
  for (let count = 0; count < 10; count++) await getThrough(proxy, `${site.url}/well`);
  await hammer(proxy, (count) => `${site.url}/${count}`, { threads: 1 });
  await proxy.end();
  await emptied(engagement);
  const records = (await engagement.log()).filter(({ type }) =>
    /^(distress|cap_reached)$/.test(type),
  );
  expect(hook.messages.map(({ record }) => record)).toEqual(records.map(({ index }) => index));
  expect(new Set(eventsOf(hook))).toEqual(new Set(['distress', 'cap_reached']));
});

test('a proposal and its answer are told, without the command', async () => {
  const [hook, site] = [await receiver(), await startTarget()];
  const engagement = await engagementWith({ in_scope_targets: ['127.0.0.1'] });
  await engagement.must('notify', 'add', hook.url, '--on', 'approvals');
  await engagement.sh(`curl ${site.url}/sesame?open`, '--action', 'dos');
  const [{ index: proposal }] = await engagement.log('--type', 'proposal');
  await engagement.must('reject', String(proposal), '--reason', 'not today');
  await emptied(engagement);
  expect(hook.messages).toMatchObject([
    { event: 'proposal', proposal, action: 'dos' },
    { event: 'rejection', proposal, why: 'not today' },
  ]);
  expect(hook.messages[0].next_step).toContain(
    `"remit approve ${proposal} --reason …" or "remit reject ${proposal} --reason …"`,
  );
  expect(JSON.stringify(hook.messages)).not.toContain('sesame');
});

test('a burst is told again only after it has calmed', () => {
  const refusals = { times: [], told: false };
  const told = (from, count, gap) =>
    Array.from({ length: count }, (_, at) => beginsBurst(refusals, from + at * gap)).filter(
      Boolean,
    );
  expect(told(0, 100, 4000)).toHaveLength(0);
  expect(told(1e6, 5000, 100)).toHaveLength(1);
  expect(told(2e6, 20, 100)).toHaveLength(1);
});

test("retries end, the next notice goes on, and a dead sender's lock is taken over", async () => {
  const hook = await receiver((response, count) => response.writeHead(count > 3 ? 200 : 500).end());
  const folder = scratch();
  saveChannel(folder, { url: hook.url, format: 'json', on: ['stops'] });
  const outbox = new Outbox(channelsOf(folder)[0].folder);
  for (const index of [10, 9]) outbox.put(stopAt(index));
  await drain(outbox, [1, 2]);
  expect(hook.messages.map(({ record }) => record)).toEqual([9, 9, 9, 10]);
  const last_failure = { record: 9, error: 'HTTP 500, after 3 tries' };
  expect(outbox.outcomes).toMatchObject({ sent: 1, failed: 1, last_failure });
  expect([outbox.lock(), outbox.lock()]).toEqual([true, false]);
  utimesSync(`${outbox.folder}/sender.lock`, 0, 0);
  expect(outbox.lock()).toBe(true);
});

test('notices outlast an outage of the webhook, in order, for a day', async () => {
  const hook = await receiver((response, count) => response.writeHead(count > 9 ? 200 : 503).end());
  const folder = scratch();
  saveChannel(folder, { url: hook.url, format: 'json', on: ['stops'] });
  const outbox = new Outbox(channelsOf(folder)[0].folder);
  for (const [index, hoursAgo] of [25, 1, 0].entries()) {
    const { subject, ...notice } = stopAt(index);
    const time = new Date(Date.now() - hoursAgo * 3_600_000).toISOString();
    outbox.put({ ...notice, subject: { ...subject, time } });
  }
  await drain(outbox, [1, 2]);
  expect(hook.messages.map(({ record }) => record)).toEqual([0, ...Array(9).fill(1), 2]);
  expect(outbox.outcomes).toMatchObject({ sent: 2, failed: 1, down: null });
});

test.each([
  ['http', []],
  ['smtp', ['--to', 'a@lab.test', '--from', 'b@lab.test']],
])(
  'a notice waits for an %s channel that is out of reach, and the list says so',
  async (scheme, flags) => {
    const engagement = await engagementWith();
    await engagement.must('notify', 'add', `${scheme}://127.0.0.1:${await freePort()}`, ...flags);
    await engagement.must('stop');
    await expect
      .poll(async () => (await engagement.must('notify', 'list')).stdout, { timeout: 20_000 })
      .toMatch(/1 waiting, 0 failed\n +DOWN: (ECONNREFUSED|no connection)/);
  },
);

test('damaged settings do not hinder a stop, and are listed', async () => {
  const engagement = await engagementWith();
  const { id } = await engagement.json('notify', 'add', (await receiver()).url);
  const path = engagement.path(`.remit/channels/${id}/channel.json`);
  writeFileSync(path, readFileSync(path, 'utf8').slice(0, -5));
  await engagement.must('stop');
  expect((await engagement.must('notify', 'list')).stdout).toContain('cannot be read');
});

test.each([
  ['see https://a.test now', 'see https://a.test now'],
  ['https://u:pw@a.test:8443/x/y', 'https://a.test:8443/…'],
  ['https://a.test?k=v a.test/x /admin/x', 'https://a.test?… a.test/… /…'],
  ['is it down? ticket #12', 'is it down? ticket #12'],
])('a reason of %s is sent as %s', (why, sent) => {
  expect(fieldsOf(stopAt(1, why)).why).toBe(sent);
});
