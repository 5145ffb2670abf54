// What a real webhook and a real mail server received, against ledgers that their key holder changed.
import { once } from 'node:events';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { SMTPServer } from 'smtp-server';
import { expect, onTestFinished, test } from 'vitest';
import { withLedger } from '../../dist/ledger/open.js';
import { channelsOf, removeChannel, saveChannel } from '../../dist/ledger/outbox/channels.js';
import { dueAt, PACE, sentMeter } from '../../dist/ledger/outbox/checkpoints.js';
import { Outbox } from '../../dist/ledger/outbox/outbox.js';
import { CheckpointTimer } from '../../dist/monitor/notify/checkpoints.js';
import { engagementWith, receiver, SECRET } from '../monitor/notify/channels.js';
import { Engagement, NO_DNS } from '../support/engagement.js';
import { getThrough, until } from '../support/load.js';
import { REMIT, run, scratch } from '../support/run.js';
import { startTarget } from '../support/target.js';
import { at, bundleOf, forge, saved } from './proof.js';

const MINUTE = 60_000;

/** Writes what arrives into a folder, byte for byte. */
function inbox(ending) {
  const folder = scratch();
  const count = () => readdirSync(folder).length;
  const keep = async (stream) => {
    const bytes = await buffer(stream);
    writeFileSync(join(folder, `${count()}.${ending}`), bytes);
  };
  return { folder, count, keep };
}

async function client() {
  const [mail, hook] = [inbox('eml'), inbox('json')];
  const server = new SMTPServer({
    authOptional: true,
    disableReverseLookup: true,
    closeTimeout: 100,
    logger: false,
    onData: (stream, _, done) => mail.keep(stream).then(() => done()),
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const { url } = await startTarget((request, response) =>
    hook.keep(request).then(() => response.end()),
  );
  return { mail, hook, smtp: `smtp://127.0.0.1:${server.server.address().port}`, url };
}

const setLastSent = (engagement, time) =>
  withLedger(at(engagement), (ledger) =>
    ledger.write((tx) => {
      for (const { settings } of channelsOf(engagement.path('.remit')))
        tx.setMeter(sentMeter(ledger, settings), String(time));
    }),
  );

test('the client is sent checkpoints unasked, and a rewritten or shortened ledger fails against them', {
  timeout: 240_000,
}, async () => {
  const { mail, hook, smtp, url } = await client();
  const target = await startTarget();
  const engagement = new Engagement({
    in_scope_targets: ['127.0.0.1'],
    checkpoints_to: ['SOC@acme.test', new URL(url).host],
  });
  onTestFinished(() => channelsOf(engagement.path('.remit')).forEach(removeChannel));
  engagement.sign();
  const early = await engagement.remit('authorize', ...NO_DNS);
  expect(early.status).toBe(1);
  expect(early.stdout).toMatch(/no channel.*--to soc@acme\.test --on checkpoints/s);
  const on = ['--on', 'checkpoints'];
  await engagement.must('notify', 'add', url + SECRET, ...on);
  await engagement.must(
    'notify',
    'add',
    smtp,
    '--to',
    'soc@acme.test',
    '--from',
    'r@firm.test',
    ...on,
  );
  await engagement.must('authorize', ...NO_DNS);
  const received = (count) => until(() => mail.count() === count && hook.count() === count);
  await received(1);

  await setLastSent(engagement, Date.now() - PACE.every);
  const proxies = await Promise.all([engagement.proxy(), engagement.proxy()]);
  for (const proxy of [...proxies, ...proxies]) await getThrough(proxy, target.url);
  await received(2);
  await Promise.all(proxies.map((proxy) => proxy.end()));
  const before = await bundleOf(engagement);
  const verify = (text, folder, ...flags) =>
    run([
      ...REMIT,
      'verify',
      saved(text),
      '--signers',
      `${engagement.key.path}.pub`,
      '--checkpoint',
      folder,
      ...flags,
    ]);

  // With no checkpoint of the close, what came during the traffic is enough.
  const first = before.records.findIndex(({ type }) => type === 'decision');
  const cut = forge(engagement, { ...before, records: before.records.slice(0, first) });
  expect((await verify(cut, mail.folder)).stdout).toMatch(/gone: .*1\.eml covers/);

  expect((await engagement.must('close', '--yes')).stdout).toContain(
    'last checkpoint was delivered',
  );
  expect([mail.count(), hook.count()]).toEqual([3, 3]);
  expect(channelsOf(engagement.path('.remit'))).toEqual([]);

  const bundle = await bundleOf(engagement);
  expect(bundle.text).not.toContain('s3cret');
  const last = bundle.records.findLastIndex(({ type }) => type === 'decision');
  const forged = (records) => forge(engagement, { ...bundle, records });
  const rewritten = forged(
    bundle.records.with(last, { ...bundle.records[last], operator: 'other' }),
  );
  const shortened = forged(bundle.records.slice(0, last));
  for (const text of [rewritten, shortened])
    expect((await verify(text, join(mail.folder, '0.eml'))).status).toBe(0);
  for (const { folder } of [mail, hook]) {
    const honest = JSON.parse((await verify(bundle.text, folder, '--json')).stdout);
    expect(honest).toMatchObject({
      ok: true,
      witnessed: bundle.records.length,
      held: { agree: 3 },
    });
    expect(honest.statement.join('\n')).toContain('The longest stretch of traffic');
    expect(await verify(rewritten, folder)).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('was rewritten'),
    });
    expect(await verify(shortened, folder)).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/gone: .*2\.\w+ covers/),
    });
  }
});

test('one is due each quarter of an hour, or a minute after the last traffic, and never sooner than five', () => {
  const due = (lastTraffic) => dueAt(0, lastTraffic * MINUTE) / MINUTE;
  expect([0.1, 4, 9, 14.5, 300].map(due)).toEqual([5, 5, 10, 15, 15]);
});

test('senders on several machines share one pace, and the last traffic is not left out', async () => {
  const engagement = await engagementWith();
  const own = engagement.path('.remit');
  const settings = { url: 'http://127.0.0.1:9/', format: 'json', on: ['checkpoints'] };
  const one = new Outbox(join(own, 'channels', saveChannel(own, settings)));
  const two = new Outbox(join(own, 'channels', 'abcdef'));
  mkdirSync(two.folder);
  writeFileSync(join(two.folder, 'channel.json'), JSON.stringify(settings));
  const attend = (outbox) => new CheckpointTimer(outbox, { ...PACE, quiet: -1000 }).attend();
  expect(await attend(one)).toBe(false);
  expect(one.waiting()).toEqual([]);
  for (const outbox of [one, two]) outbox.noteTraffic();
  expect([await attend(one), await attend(two)]).toEqual([false, true]);
  expect([one, two].map((outbox) => outbox.waiting().length)).toEqual([1, 0]);
  await setLastSent(engagement, Date.now() - PACE.apart);
  expect([await attend(one), await attend(two)]).toEqual([false, false]);
  expect([one, two].map((outbox) => outbox.waiting().length)).toEqual([1, 1]);
});

test('a close whose checkpoint is not taken says so, and keeps the channel for another try', {
  timeout: 120_000,
}, async () => {
  const hook = await receiver((response, count) => response.writeHead(count > 1 ? 200 : 503).end());
  const engagement = await engagementWith();
  await engagement.must('notify', 'add', hook.url, '--on', 'checkpoints');
  expect(await engagement.remit('close', '--yes')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('HTTP 503'),
  });
  await engagement.must('close');
  expect(hook.messages.map(({ occasion }) => occasion)).toEqual(['close', 'close']);
  expect(channelsOf(engagement.path('.remit'))).toEqual([]);
});

test("an ROE cannot hold a webhook's whole URL", async () => {
  const engagement = new Engagement({ checkpoints_to: `https://hooks.lab.test${SECRET}` });
  expect(await engagement.remit('lint')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("only a webhook's host"),
  });
});
