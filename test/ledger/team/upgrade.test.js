// A team database that an earlier release wrote must open whole. Change the code, never the fixture.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { NO_DNS } from '../../support/engagement.js';
import { ask, forge, forged, ledgerOf } from '../../support/intruder.js';
import { seenFrom } from '../../support/members.js';
import { PASSWORD, startPostgres } from '../../support/postgres.js';
import { must, PROJECT, REMIT, scratch } from '../../support/run.js';
import { startTarget } from '../../support/target.js';

const fixture = (name) => join(PROJECT, 'test/fixtures/release-0.1-postgres', name);
const SOUND = { ok: true, records: 20, root: 'BXjgr5/7vsLiyQtkm/00WuAlnCAHvokWXv7/b24ZPyo=' };
let postgres;
beforeAll(async () => {
  postgres = await startPostgres({ settings: { fsync: 'off' } });
  await postgres.sql(`CREATE ROLE gate LOGIN PASSWORD '${PASSWORD}'`);
});
afterAll(() => postgres?.stop());

function memberIn(folder, url) {
  const member = seenFrom({ work: scratch(), dns: NO_DNS }, 'alpha', folder);
  const pointer = JSON.parse(member.read('.remit/store.json'));
  member.write('.remit/store.json', JSON.stringify({ ...pointer, url }));
  return member;
}

async function restored(name) {
  await postgres.sql(`CREATE DATABASE ${name}`);
  const [owner, gate, folder] = [postgres.url(name), postgres.url(name, 'gate'), scratch()];
  await must([postgres.psql, '-Xq', '-v', 'ON_ERROR_STOP=1', '-f', fixture('dump.sql'), owner]);
  await must(['tar', '-xzf', fixture('engagements.tar.gz'), '--no-same-owner', '-C', folder]);
  const [acme, other] = ['acme', 'other'].map((each) => memberIn(join(folder, each), gate));
  return { owner, gate, acme, other, upgrade: () => must([...REMIT, 'store', 'init', owner]) };
}

test('it opens whole once its owner has upgraded it, with its resume in force', async () => {
  const { gate, acme, other, upgrade } = await restored('whole');
  expect((await acme.remit('status')).output).toContain('"remit store init"');
  await upgrade();
  expect(await ask(gate, 'SELECT FROM remit.records')).toEqual([]);
  expect(await acme.json('status')).toMatchObject({
    state: 'ok',
    records: SOUND.records,
    supporting_hosts: [{ host: 'login.idp.test' }],
  });
  expect(await ask(gate, 'SELECT FROM remit.records')).toHaveLength(SOUND.records);
  expect(await acme.json('verify')).toMatchObject(SOUND);
  expect((await acme.must('evidence', 'show', '19')).stdout).toContain('page /third');
  expect((await other.json('status')).state).toBe('stopped');

  await acme.must('check', '127.0.0.1');
  await acme.must('store', 'move', 'sqlite');
  await acme.must('store', 'move', gate);
  expect((await acme.json('status')).state).toBe('ok');
  expect((await acme.json('verify')).faults).toEqual([]);
});

test('what was forged before the upgrade, and has no checkpoint, is not believed', async () => {
  const { owner, gate, acme, other, upgrade } = await restored('forged');
  const ledger = await ledgerOf(gate, other);
  const resume = forged(ledger, { type: 'resume', why: 'forged' });
  await ask(gate, 'SELECT remit.apply($1, $2)', ledger.id, resume);
  await forge(owner, acme, { type: 'support', host: 'forged.test', why: 'forged' });
  await upgrade();
  expect((await other.json('status')).stopped.reason).toBe('the client called');
  expect((await acme.json('status')).supporting_hosts).toHaveLength(1);
  expect((await acme.log()).slice(SOUND.records - 1).map(({ type }) => type)).toEqual([
    'capture',
    'alert',
    'stop',
  ]);
});

test('a database of format 2 opens whole, with its evidence and its test account', async () => {
  const file = (name) => join(PROJECT, 'test/fixtures/format-2-postgres', name);
  await postgres.sql('CREATE DATABASE second');
  const [owner, folder] = [postgres.url('second'), scratch()];
  const input = gunzipSync(readFileSync(file('database.sql.gz')));
  await must([postgres.psql, '-Xq', '-v', 'ON_ERROR_STOP=1', owner], { input });
  await must(['tar', '-xzf', file('folder.tar.gz'), '--no-same-owner', '-C', folder]);
  await must([...REMIT, 'store', 'init', owner]);
  const acme = memberIn(folder, postgres.url('second', 'gate'));

  expect(await acme.json('verify')).toMatchObject({
    ok: true,
    records: 22,
    root: '5E+uVE2+HUkryGPxGwkW+0w/GLqnNQ/X9jVnmTTTVt8=',
  });
  expect((await acme.json('status')).state).toBe('ok');
  expect(await acme.log('--refused')).toMatchObject([{ host: '127.0.0.2' }]);
  const { items } = await acme.json('evidence', 'list');
  const shown = await Promise.all(items.map(({ id }) => acme.must('evidence', 'show', `${id}`)));
  const pages = shown.map(({ stdout }) => /^page \/(\w+)/m.exec(stdout)[1]);
  expect(pages.sort()).toEqual(['first', 'second', 'third']);

  const target = await startTarget();
  await acme.must('exec', ...NO_DNS, '--as', 'alice', '--', 'curl', '-s', target.url);
  expect(target.requests).toMatchObject([
    { headers: { authorization: 'Bearer throw-away-token' } },
  ]);
});
