// A team database that Remit 0.1 wrote must open whole. Change the code, never the fixture.
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ask, forge, forged, ledgerOf } from '../../support/intruder.js';
import { seenFrom } from '../../support/members.js';
import { PASSWORD, startPostgres } from '../../support/postgres.js';
import { must, PROJECT, REMIT, scratch } from '../../support/run.js';

const fixture = (name) => join(PROJECT, 'test/fixtures/release-0.1-postgres', name);
const SOUND = { ok: true, records: 20, root: 'BXjgr5/7vsLiyQtkm/00WuAlnCAHvokWXv7/b24ZPyo=' };
let postgres;
beforeAll(async () => {
  postgres = await startPostgres({ settings: { fsync: 'off' } });
  await postgres.sql(`CREATE ROLE gate LOGIN PASSWORD '${PASSWORD}'`);
});
afterAll(() => postgres?.stop());

async function restored(name) {
  await postgres.sql(`CREATE DATABASE ${name}`);
  const [owner, gate, folder] = [postgres.url(name), postgres.url(name, 'gate'), scratch()];
  await must([postgres.psql, '-Xq', '-v', 'ON_ERROR_STOP=1', '-f', fixture('dump.sql'), owner]);
  await must(['tar', '-xzf', fixture('engagements.tar.gz'), '--no-same-owner', '-C', folder]);
  const [acme, other] = ['acme', 'other'].map((each) => {
    const member = seenFrom({ work: scratch() }, 'alpha', join(folder, each));
    const pointer = JSON.parse(member.read('.remit/store.json'));
    member.write('.remit/store.json', JSON.stringify({ ...pointer, url: gate }));
    return member;
  });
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
