// From a tool's traffic to the close: where planted secrets can be read, and where they cannot.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { Ledger } from '../../../src/ledger/ledger.js';
import { Engagement } from '../../support/engagement.js';
import { foundIn, tracesOf } from '../../support/remains.js';
import { scratch } from '../../support/run.js';
import { startTarget } from '../../support/target.js';
import { readWord } from '../report/word.js';

const PLANTED = {
  url: 'uQ7vLk2PzR9xWb4N',
  header: 'hT5mYc8JdF3sKa6E',
  cookie: 'cB2nXe7GwV4qZr9U',
  json: 'jM6pDs3HyL8tCf5A',
  gzip: 'gW9kRa4NuS7bJx2Q',
  command: 'mE3zVh6TqK5dPy8C',
  output: 'oZ8fLw5BrX2cGn7S',
};
const SECRETS = Object.values(PLANTED);
const within = (text) => SECRETS.filter((secret) => text.includes(secret));

test('planted secrets are shown only on the record, and are gone after the close', async () => {
  const target = await startTarget((_, response) => {
    response.writeHead(200, { 'content-type': 'application/json', 'content-encoding': 'gzip' });
    response.end(gzipSync(JSON.stringify({ role: 'admin', api_key: PLANTED.gzip })));
  }, '127.0.0.2');
  const engagement = await Engagement.authorized({ in_scope_targets: ['127.0.0.2'] });
  const { folder, dns } = engagement;
  const remit = async (...args) => (await engagement.must(...args)).output;
  const curl = await remit(
    ...['exec', ...dns, '--', 'curl', '-s', '--compressed', '-o', '/dev/null'],
    ...['-H', `Authorization: Bearer ${PLANTED.header}`, '-b', `session=${PLANTED.cookie}`],
    ...['--json', JSON.stringify({ password: PLANTED.json })],
    `${target.url}/account?token=${PLANTED.url}`,
  );
  expect([within(curl), target.requests.length]).toEqual([[], 1]);
  writeFileSync(join(engagement.work, 'tool.sh'), `echo "password: ${PLANTED.output}"`);
  await remit('exec', ...dns, '--', 'sh', 'tool.sh', '--password', PLANTED.command);

  const ids = (await engagement.log('--type', 'capture')).map(({ index }) => index);
  const [http] = (await engagement.log('--type', 'capture')).filter(({ kind }) => kind === 'http');
  await remit(
    ...['finding', 'add', '--title', 'Key in the account page', '--severity', 'high'],
    ...['--target', '127.0.0.2', '--evidence', String(http.index)],
  );
  await remit('cleanup', 'add', '127.0.0.2', `user eve, password=${PLANTED.json}`);

  const out = scratch();
  for (const format of ['html', 'markdown', 'json', 'sarif', 'csv'])
    await remit('report', '--format', format, '--out', join(out, `report.${format}`));
  await remit('report', '--out', join(out, 'report.docx'));
  const word = readWord(readFileSync(join(out, 'report.docx')));
  expect([word.text.includes('POST /account?token='), within(word.text + word.xml)]).toEqual([
    true,
    [],
  ]);
  await remit('bundle', '--out', join(out, 'bundle'));
  const bundle = readFileSync(join(out, 'bundle'));
  const unpacked = String(bundle[0] === 0x1f ? gunzipSync(bundle) : bundle);
  expect(unpacked).toContain('127.0.0.2');
  const log = await remit('log');
  expect(log).toContain('/account?token=');
  const shown = [log, await remit('log', '--json'), await remit('evidence', 'list'), unpacked];
  expect([within(shown.join()), foundIn(out, SECRETS), foundIn(folder, SECRETS)]).toEqual([
    [],
    [],
    [],
  ]);

  expect(await engagement.log('--type', 'reveal')).toEqual([]);
  let revealed = '';
  for (const id of ids) revealed += await remit('evidence', 'show', String(id));
  expect(within(revealed)).toEqual(SECRETS);
  expect((await engagement.log('--type', 'reveal')).map(({ item }) => item)).toEqual(ids);

  // This connection stays open, so that no last process tidies the write-ahead log away.
  const ledger = await Ledger.open(engagement.path('.remit'));
  onTestFinished(() => ledger.close());
  const traces = await tracesOf(ledger.store, ids);
  const unasked = await engagement.remit('close');
  expect(unasked).toMatchObject({ status: 2, stdout: expect.stringMatching(/C-1 +open/) });
  expect(foundIn(folder, traces)).toEqual(traces);

  const tool = engagement.start(['exec', ...dns, '--', 'sh', '-c', 'echo begun; sleep 300']);
  onTestFinished(() => tool.child.kill());
  await tool.says(/begun/);
  const closed = JSON.parse((await engagement.must('close', '--yes', '--json')).stdout);
  expect(closed.copied).toEqual([http.index]);
  expect(await tool.done).toMatchObject({ status: 125, stderr: expect.stringContaining('closed') });
  expect(foundIn(folder, [...SECRETS, ...traces])).toEqual([]);
  expect((await ledger.census()).has('restricted')).toBe(false);
  expect(existsSync(engagement.path('.remit/keys/ca.pem'))).toBe(false);

  const [copy] = await engagement.log('--type', 'evidence');
  const proof = await remit('evidence', 'show', String(copy.index));
  expect(proof).toContain('"role":"admin"');
  expect(within(proof)).toEqual([]);
  await remit(
    'verify',
    '--checkpoint',
    engagement.path('evidence/destruction-certificate.checkpoint'),
  );
  expect(await engagement.json('check', target.url)).toMatchObject({ reason: 'closed' });
  for (const command of ['authorize', 'resume']) {
    const refused = await engagement.remit(command, ...dns);
    expect(refused).toMatchObject({
      status: 1,
      output: expect.stringContaining('closed for good'),
    });
  }
}, 180_000);
