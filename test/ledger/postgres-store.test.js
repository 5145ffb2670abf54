import { generateKeyPairSync } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { openPostgres } from '../../src/ledger/location.js';
import { PostgresStore } from '../../src/ledger/postgres/postgres-store.js';
import { CheckpointSigner } from '../../src/records/checkpoint.js';
import { Engagement } from '../support/engagement.js';
import { PASSWORD, startPostgres } from '../support/postgres.js';
import { REMIT, run, scratch } from '../support/run.js';
import { startTarget } from '../support/target.js';
import { storeContract } from './store-contract.js';

let postgres;

beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.stop());

storeContract(() => {
  const signer = new CheckpointSigner(generateKeyPairSync('ed25519').privateKey);
  return async () => {
    const store = await openPostgres(postgres.url(), signer.origin, { signer, create: true });
    onTestFinished(() => store.close());
    return store;
  };
});

test('an engagement runs on it, and the password is never written or printed', async () => {
  const target = await startTarget();
  const engagement = new Engagement({ in_scope_targets: ['127.0.0.1'] });
  engagement.sign();
  const store = ['--store', postgres.url()];
  const remit = (env, ...args) =>
    run([...engagement.command, ...args], { cwd: engagement.work, env });
  const said = [
    await engagement.must('authorize', ...store, ...engagement.dns),
    await remit(
      { PGPASSWORD: PASSWORD },
      'exec',
      ...engagement.dns,
      '--',
      'curl',
      '-s',
      target.url,
    ),
    await remit({ REMIT_STORE: postgres.url() }, 'verify'),
    await remit({}, 'check', target.url),
    await remit({}, 'check', '--store', postgres.url('missing'), target.url),
    await remit({}, 'check', '--store', postgres.url().replace('horse', 'horse/'), target.url),
  ];
  expect(
    said.map(({ status }) => status),
    JSON.stringify(said),
  ).toEqual([0, 0, 0, 1, 1, 2]);
  expect(target.requests).toHaveLength(1);
  const files = readdirSync(engagement.folder, { recursive: true, withFileTypes: true }).filter(
    (each) => each.isFile(),
  );
  expect(files.map(({ name }) => name)).not.toContain('ledger.db');
  const texts = [
    ...said.map(({ output }) => output),
    ...files.map((each) => readFileSync(`${each.parentPath}/${each.name}`, 'latin1')),
  ];
  expect(texts.filter((text) => /correct-horse|battery/.test(text))).toEqual([]);
});

test('the password may be in ~/.pgpass, and a missing one is named', async () => {
  const env = { HOME: scratch() };
  const init = () =>
    run([...REMIT, 'store', 'init', postgres.url().replace(`:${PASSWORD}`, '')], { env });
  expect((await init()).stderr).toContain('asks for a password');
  const line = `127.0.0.1:${postgres.port}:postgres:owner:${PASSWORD}\n`;
  writeFileSync(join(env.HOME, '.pgpass'), line, { mode: 0o600 });
  expect(await init()).toMatchObject({ status: 0, stderr: '' });
});

test('naming a store does not start a second ledger', async () => {
  const engagement = await Engagement.authorized();
  const { status, output } = await engagement.remit(
    'authorize',
    '--store',
    postgres.url(),
    ...engagement.dns,
  );
  expect([status, output]).toEqual([2, expect.stringContaining('remit store move')]);
});

test('a schema of a later version is refused', async () => {
  await postgres.sql('CREATE DATABASE later');
  await (await PostgresStore.open(postgres.url('later'), 'one', true, Buffer.from('key'))).close();
  await postgres.sql('UPDATE remit.version SET version = 99', postgres.url('later'));
  await expect(PostgresStore.open(postgres.url('later'), 'one', false)).rejects.toThrow(
    'newer Remit',
  );
});
