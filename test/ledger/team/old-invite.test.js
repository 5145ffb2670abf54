// A team's engagement of an earlier release must open whole. Change the code, never the fixture.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startPostgres } from '../../support/postgres.js';
import { must, PROJECT, REMIT, scratch } from '../../support/run.js';

const fixture = (name) => join(PROJECT, 'test/fixtures/team-0.1', name);

let database;
beforeAll(async () => {
  database = await startPostgres({ settings: { fsync: 'off' } });
  await database.sql(`CREATE ROLE gate; ${gunzipSync(readFileSync(fixture('database.sql.gz')))}`);
  await must([...REMIT, 'store', 'init', database.url()]);
});
afterAll(() => database?.stop());

test.each(['invite', 'invite.pgp'])('the %s of release 0.1 still joins', async (name) => {
  const folder = join(scratch(), 'joined');
  const options = { env: { REMIT_STORE: database.url() }, input: 'throw-away\n' };
  await must([...REMIT, 'join', fixture(name), folder, '--signers', fixture('signers')], options);
  expect(readFileSync(join(folder, 'allowed-authorizers'), 'utf8')).toContain('new@acme.test');
  const { stdout } = await must([...REMIT, '-C', folder, 'status', '--json'], options);
  expect(JSON.parse(stdout)).toMatchObject({ engagement_id: 'ACME-TEAM', state: 'ok' });
});

test('its bundle verifies, though a newcomer signed a change of its list', async () => {
  const bundle = [fixture('bundle.jsonl.gz'), '--signers', fixture('signers')];
  const { stdout } = await must([...REMIT, 'verify', ...bundle, '--json'], { cwd: scratch() });
  expect(JSON.parse(stdout)).toMatchObject({ ok: true, records: 5 });
});
