// What a gate's role and the database's owner can do without an engagement's keys.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { fetchVia, refusalIn } from '../../doors/proxy/client.js';
import { ask, forge, forged, ledgerOf } from '../../support/intruder.js';
import { getThrough } from '../../support/load.js';
import { founded, seenFrom, teamDatabase } from '../../support/members.js';
import { PASSWORD } from '../../support/postgres.js';
import { must, REMIT, scratch } from '../../support/run.js';
import { startTarget } from '../../support/target.js';

const RESUME = { type: 'resume', why: 'forged' };
const SUPPORT = { type: 'support', host: '127.0.0.2', why: 'forged' };
let database;
let owner;
let teams = 0;
beforeAll(async () => {
  database = await teamDatabase({ track_activity_query_size: 65_536 });
  owner = database.url();
});
afterAll(() => database?.stop());

const team = (url = database.gateUrl) =>
  founded(url, { engagement_id: `TEAM-${++teams}`, in_scope_targets: ['127.0.0.1'] });

async function proxyOn(member) {
  const proxy = await member.proxy();
  onTestFinished(proxy.end);
  return proxy;
}

const alertsOf = async (member) =>
  (await member.log('--type', 'alert'))
    .filter(({ kind }) => kind === 'integrity')
    .map(({ message }) => message);

test('the gate role alone can write nothing, even with a proof that it has overheard', async () => {
  const site = await startTarget();
  const alpha = await team();
  const proxy = await proxyOn(alpha);
  expect(await fetchVia(proxy, site.place)).toContain('200 OK');
  const applied = "SELECT query FROM pg_stat_activity WHERE query LIKE '%remit.' || 'apply(%'";
  let [proof, last] = [undefined, 1];
  await expect
    .poll(async () => {
      // A new host's meter has to be read under the lock. A guess's proof cannot be overheard.
      await getThrough(proxy, `http://127.0.0.${++last}:9/`);
      const [, argument = ''] =
        /decode\('([^']+)'/.exec((await ask(database.gateUrl, applied))[0]?.query) ?? [];
      proof = /"proof":"(\w+)"/.exec(Buffer.from(argument, 'base64').toString())?.[1];
      return proof;
    })
    .toHaveLength(64);
  await alpha.must('stop', '--reason', 'the client called');

  const ledger = await ledgerOf(owner, alpha);
  for (const change of [
    forged(ledger, RESUME),
    { meters: [['fence', '']] },
    { destroy: { items: [], classes: ['restricted'] } },
    { classes: [[2, 'restricted']] },
    { checkpoint: { size: 999, note: 'forged' } },
    { rejectFrom: ledger.size },
  ]) {
    for (const shown of [undefined, proof]) {
      const attempt = { rows: [], ...change, proof: shown };
      await expect(
        ask(database.gateUrl, 'SELECT remit.apply($1, $2)', ledger.id, attempt),
      ).rejects.toThrow("only a holder of the engagement's keys");
      await expect(
        ask(database.gateUrl, 'SELECT remit.apply_if($1, $2, $3)', ledger.id, attempt, shown),
      ).rejects.toThrow("only a holder of the engagement's keys");
    }
    await expect(
      ask(database.gateUrl, 'SELECT remit.write($1, $2)', ledger.id, { rows: [], ...change }),
    ).rejects.toThrow('permission denied');
  }
  expect(await ask(database.gateUrl, 'SELECT * FROM remit.write_keys')).toEqual([]);
  expect(refusalIn(await fetchVia(proxy, site.place))).toBe('stopped');
  expect(site.requests).toHaveLength(1);
});

test("a role reaches only the engagements whose keys it has shown, and can't take their IDs", async () => {
  await database.sql(`CREATE ROLE "Red team" LOGIN PASSWORD '${PASSWORD}'`);
  await must([...REMIT, 'store', 'grant', 'Red team', '--store', owner]);
  const red = database.url('postgres', 'Red%20team');
  const [theirs, ours] = [await team(), await team(red)];
  const [other, own] = [await ledgerOf(owner, theirs), await ledgerOf(owner, ours)];
  const reached = async () => {
    const tables = ['records', 'checkpoints', 'meters', 'items', 'rejected', 'members'];
    const all = tables.map((table) => `UNION SELECT ledger FROM remit.${table}`).join(' ');
    return (await ask(red, `SELECT id FROM remit.ledgers ${all} ORDER BY 1`)).map(({ id }) => id);
  };
  await expect(ask(red, `SELECT remit.take_turn($1, '{"from":0}')`, other.id)).rejects.toThrow(
    'no such ledger',
  );
  await expect(ask(red, "SELECT remit.enter($1, 'guess', true)", other.name)).rejects.toThrow(
    'another write key',
  );
  expect(await reached()).toEqual([own.id]);
  await expect(founded(red, theirs.roe)).rejects.toThrow('already has a ledger');

  const invited = seenFrom(theirs, 'beta');
  await invited.must('join', theirs.invite, invited.folder, '--store', red);
  expect(await reached()).toEqual([other.id, own.id]);
});

test("the owner's records are not believed or signed, people are told, and work goes on", async () => {
  const site = await startTarget();
  const alpha = await team();
  const proxy = await proxyOn(alpha);
  await alpha.must('stop', '--reason', 'first');
  await alpha.must('resume', '--reason', 'agreed', ...alpha.dns);
  const [genuine] = await alpha.log('--type', 'resume');
  await alpha.must('stop', '--reason', 'second');

  for (const [at, event] of [RESUME, genuine].entries()) {
    await forge(owner, alpha, event);
    expect(refusalIn(await fetchVia(proxy, site.place))).toBe('stopped');
    expect(await alertsOf(alpha)).toHaveLength(at + 1);
  }
  expect(site.requests).toEqual([]);
  await alpha.must('resume', '--reason', 'the password is changed', ...alpha.dns);
  expect(await fetchVia(proxy, site.place)).toContain('200 OK');
  await proxy.end();

  await forge(owner, alpha, { type: 'dismissal', through: 999, why: 'forged' });
  await forge(owner, alpha, SUPPORT);
  expect((await alpha.must('log')).stdout).toContain('(support, dismissal)');
  expect(await alpha.json('status')).toMatchObject({ state: 'stopped', supporting_hosts: [] });
  expect((await alpha.remit('status')).stdout).toMatch(/Alert .*without the engagement's keys/);
  const bundle = join(scratch(), 'bundle.jsonl.gz');
  await alpha.must('bundle', '--out', bundle);
  expect((await alpha.must('verify', bundle, '--signers', `${alpha.key.path}.pub`)).stdout).toMatch(
    /keys added .* \(resume\)/,
  );
  expect(JSON.stringify(await alpha.log())).not.toContain('forged');
  const { id } = await ledgerOf(owner, alpha);
  expect(await ask(owner, 'SELECT FROM remit.rejected WHERE ledger = $1', id)).toHaveLength(4);
});

test('nor are they if the voucher is removed too, or the head alone is changed', async () => {
  const alpha = await team();
  await alpha.must('stop', '--reason', 'the client called');
  const { id } = await ledgerOf(owner, alpha);
  await forge(owner, alpha, RESUME);
  await ask(owner, 'DELETE FROM remit.meters WHERE ledger = $1', id);
  rmSync(alpha.path('.remit/store.json-seen'));
  expect((await alpha.json('status')).stopped.reason).toBe('the client called');
  await ask(owner, 'UPDATE remit.ledgers SET frontier = sha256(frontier) WHERE id = $1', id);
  await alpha.must('checkpoint');
  expect(await alertsOf(alpha)).toEqual([
    expect.stringContaining('(resume)'),
    expect.stringContaining('head'),
  ]);
  expect((await alpha.json('verify')).faults).toEqual([]);
});

test('a stop that is hidden or rewritten closes the gates, and verify names it', async () => {
  const alpha = await team();
  await alpha.must('stop', '--reason', 'the client called');
  const [{ index }] = await alpha.log('--type', 'stop');
  const { id } = await ledgerOf(owner, alpha);
  const set = (change) =>
    ask(owner, `UPDATE remit.records SET ${change} WHERE ledger = $1 AND idx = $2`, id, index);
  for (const [change, undo] of [
    ['control = false', 'control = true'],
    [`leaf = replace(leaf, '"stop"', '"resume"')`, `leaf = replace(leaf, '"resume"', '"stop"')`],
  ]) {
    await set(change);
    const { status, output } = await alpha.remit('check', '127.0.0.1');
    expect([status, output]).toEqual([1, expect.stringContaining('changed or removed')]);
    expect((await alpha.json('verify')).faults).toMatchObject([{ kind: 'changed', first: index }]);
    await set(undo);
  }
  expect((await alpha.json('status')).state).toBe('stopped');
});

test('a rollback to before a stop is caught by a machine that saw the stop', async () => {
  const alpha = await team();
  const { id } = await ledgerOf(owner, alpha);
  const tables = ['ledgers', 'records', 'checkpoints', 'meters'];
  const each = (statement) =>
    database.sql(
      tables
        .map((name) => statement(name, `WHERE ${name === 'ledgers' ? 'id' : 'ledger'} = ${id}`))
        .join(';'),
    );
  await each((name, own) => `CREATE TABLE old_${name} AS SELECT * FROM remit.${name} ${own}`);
  await alpha.must('stop', '--reason', 'the client called');
  await each(
    (name, own) => `DELETE FROM remit.${name} ${own};
      INSERT INTO remit.${name} OVERRIDING SYSTEM VALUE SELECT * FROM old_${name}`,
  );
  expect((await alpha.json('status')).stopped.reason).toContain('rolled back');
  await alpha.must('resume', '--reason', 'the client agreed', ...alpha.dns);
  await alpha.must('check', '127.0.0.1');
  expect(await alertsOf(alpha)).toHaveLength(1);
});
