// What the ledger, the status, the terminal and the report say of alerts and their delivery.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { engagementAt } from '../../../dist/base/engagement.js';
import { readAlerts } from '../../../dist/casework/report/alerts.js';
import { tellOfAlerts } from '../../../dist/cli/tell-of-alerts.js';
import { Gate } from '../../../dist/gate/gate.js';
import { withLedger, withReader, withStore } from '../../../dist/ledger/open.js';
import { channelsOf, saveChannel } from '../../../dist/ledger/outbox/channels.js';
import { Outbox } from '../../../dist/ledger/outbox/outbox.js';
import { moveStore } from '../../../dist/ledger/transfer/move.js';
import { newMove, setFence } from '../../../dist/ledger/transfer/places.js';
import { Monitor } from '../../../dist/monitor/monitor.js';
import { recordReceipts } from '../../../dist/monitor/notify/receipts.js';
import { append } from '../../support/fill-ledger.js';
import { until } from '../../support/load.js';
import { PASSWORD, startPostgres } from '../../support/postgres.js';
import { engagementWith, raise, receiver } from './channels.js';

const BREAK_IN = { kind: 'compromise', host: 'a.test', message: 'a.test shows a web shell' };
const LOOP = { kind: 'redirects', host: 'a.test', message: 'a.test redirects in a loop' };

const deliveries = ({ folder }) =>
  withReader(engagementAt(folder), (ledger) => ledger.recordsOfType('delivery'));
const recorded = (engagement, count) =>
  until(async () => {
    const all = await deliveries(engagement);
    return all.length >= count && all;
  });

function listen(engagement, { url }, min_severity = 'low') {
  const settings = { url, format: 'json', on: ['alerts'], min_severity };
  return saveChannel(engagement.path('.remit'), settings);
}

/** An engagement with one alert whose notice is on its way, until `answer` is called. */
async function inFlight() {
  let held;
  const hook = await receiver((response) => {
    held = response;
  });
  const engagement = await engagementWith();
  listen(engagement, hook);
  await raise(engagement, BREAK_IN);
  await until(() => held);
  const outbox = new Outbox(channelsOf(engagement.path('.remit'))[0].folder);
  const answer = async () => {
    held.end();
    await until(() => !readdirSync(outbox.folder).includes('sender.lock'));
  };
  return { engagement, at: engagementAt(engagement.folder), outbox, answer };
}

test('an alert is in the status and the report, with when and how people were told', async () => {
  const [hook, broken] = [await receiver(), await receiver((sent) => sent.writeHead(404).end())];
  const engagement = await engagementWith();
  const ids = [listen(engagement, hook), listen(engagement, broken, 'high')];
  await raise(engagement, LOOP, BREAK_IN);
  const all = await recorded(engagement, 3);
  const [loop, breakIn] = hook.messages;
  expect(breakIn).toMatchObject({ event: 'alert', kind: 'compromise', severity: 'critical' });
  expect(ids.map((id) => all.filter(({ channel }) => channel === id))).toMatchObject([
    [loop, breakIn].map(({ record }) => ({ about: record, by: 'webhook', error: null })),
    [{ about: breakIn.record, error: 'HTTP 404' }],
  ]);
  expect((await engagement.must('status')).stdout).toMatch(
    /^Alert .*\(critical\) a.test shows a web shell\. Stop, change.*\nAlert .*\(low\)/m,
  );
  const out = engagement.path('report.md');
  await engagement.must('report', '--format', 'markdown', '--out', out);
  const report = readFileSync(out, 'utf8');
  expect(report).toMatch(/raised 2 alerts.*critical.*web shell.*low.*Failed: HTTP 404/s);
  expect(report + JSON.stringify(all)).not.toMatch(/s3cret|127\.0\.0\.1:/);
  await engagement.must('verify');
  expect([hook.messages.length, (await deliveries(engagement)).length]).toEqual([2, 3]);
});

test('a delivery that ends during a move is recorded afterwards, in PostgreSQL too', async () => {
  const postgres = await startPostgres({ settings: { fsync: 'off' } });
  onTestFinished(() => postgres.stop());
  vi.stubEnv('PGPASSWORD', PASSWORD);
  onTestFinished(() => vi.unstubAllEnvs());
  const { engagement, at, outbox, answer } = await inFlight();
  const fence = { state: 'leaving', other: postgres.url(), ...newMove(at) };
  await withStore(at, (store) => setFence(store, fence, () => {}));
  await answer();
  expect([outbox.unrecorded().length, await deliveries(engagement)]).toEqual([1, []]);
  await moveStore(at, postgres.url());
  outbox.wake();
  expect(await recorded(engagement, 1)).toMatchObject([{ error: null }]);
}, 120_000);

test('a delivery is not recorded in a closed engagement', async () => {
  const { engagement, at, outbox, answer } = await inFlight();
  await withLedger(at, (ledger) => ledger.record({ type: 'close', report: '0' }));
  await answer();
  expect([outbox.outcomes.sent, outbox.unrecorded()]).toEqual([1, []]);
  expect(await deliveries(engagement)).toEqual([]);
});

test('a receipt is dropped where a restore has put another record in its place', async () => {
  const engagement = await engagementWith();
  listen(engagement, await receiver());
  const outbox = new Outbox(channelsOf(engagement.path('.remit'))[0].folder);
  const [{ index, time }] = await engagement.log('--type', 'authorization');
  outbox.settle({}, { index, time }, { error: null });
  outbox.settle({}, { index: 0, time: '2020-01-01T00:00:00.000Z' }, { error: null });
  outbox.settle({}, { index: 99, time }, { error: null });
  writeFileSync(`${outbox.folder}/7.receipt`, '{"eve');
  await recordReceipts(outbox);
  expect(await deliveries(engagement)).toMatchObject([{ about: index }]);
  expect(outbox.unrecorded()).toEqual([]);
});

test('a door prints the alerts that it raises, and no flood of slight ones hides a grave one', async () => {
  const engagement = await engagementWith({
    rules_of_engagement: { on_alert: { compromise: 'stop' } },
  });
  const at = engagementAt(engagement.folder);
  const monitor = new Monitor(await Gate.open(at, { door: 'library' }));
  const printed = [];
  const spy = vi.spyOn(process.stderr, 'write').mockImplementation((line) => printed.push(line));
  tellOfAlerts(monitor, ['redirects', 'compromise']);
  for (const alert of [LOOP, BREAK_IN]) await monitor.alerts.raise(alert);
  await monitor.close();
  spy.mockRestore();
  expect(printed).toEqual([
    expect.stringMatching(/^remit: ALERT \(critical, compromise\) .* Testing was stopped\. Stop/),
  ]);
  const slight = { type: 'alert', ...LOOP, severity: 'low', about: null, response: 'tell' };
  await append(engagement, 2500, () => slight);
  const { open, latest } = await withReader(at, readAlerts);
  expect([open, latest.length, latest[0].kind]).toEqual([2502, 26, 'compromise']);
});
