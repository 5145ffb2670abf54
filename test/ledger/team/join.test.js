import { cpSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { inviteText, readInvite } from '../../../dist/cli/team/invite-file.js';
import { Ledger } from '../../../dist/ledger/ledger.js';
import { seal } from '../../../dist/ledger/seal.js';
import { parseAuthorizers } from '../../../dist/policy/signatures/authorizers.js';
import { CISO, Engagement, fromNow, sshKey } from '../../support/engagement.js';
import { founded, joined, seenFrom, teamDatabase } from '../../support/members.js';
import { PASSWORD } from '../../support/postgres.js';
import { must, PROJECT, REMIT, run, scratch } from '../../support/run.js';

let database;
let alpha;
beforeAll(async () => {
  database = await teamDatabase();
  alpha = await founded(database.gateUrl);
}, 120_000);
afterAll(() => database?.stop());

const ledgerOf = (member) =>
  `(SELECT id FROM remit.ledgers WHERE name = '${JSON.parse(member.read('.remit/store.json')).ledger}')`;
const value = async (sql) => (await database.sql(sql)).stdout.trim();

async function expectRefusal(message, ...flags) {
  const other = seenFrom(alpha, 'other');
  const result = await other.remit('join', alpha.invite, other.folder, ...flags);
  expect(result.stderr).toMatch(message);
  expect(result.status).toBe(1);
  expect(existsSync(other.folder)).toBe(false);
}

test('a second machine joins with the gate role, and both write one ledger', async () => {
  expect(statSync(alpha.invite).mode & 0o777).toBe(0o600);
  const beta = seenFrom(alpha, 'beta');
  const { stdout } = await beta.must('join', alpha.invite, beta.folder);
  const listed = await must(['ssh-keygen', '-lf', `${alpha.key.path}.pub`]);
  expect(stdout).toContain(listed.stdout.split(' ')[1]);
  expect(beta.read('roe.yaml')).toBe(alpha.read('roe.yaml'));
  await beta.must('check', 'app.lab.test');
  expect((await alpha.log()).at(-1)).toMatchObject({ operator: 'tester@beta', machine: 'beta' });
  const status = await beta.must('status');
  expect(status.stdout).toContain(`postgres://gate@127.0.0.1:${database.port}/postgres, from beta`);
  expect((await beta.remit('join', alpha.invite, beta.folder)).stderr).toMatch(/ledger already/);

  const files = [alpha, beta].flatMap(({ folder }) =>
    readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
  );
  for (const path of [alpha.invite, ...files].filter((each) => statSync(each).isFile()))
    expect(readFileSync(path, 'utf8'), path).not.toContain(PASSWORD);
});

test('an encrypted invite needs its passphrase', async () => {
  const [file, other] = [join(scratch(), 'invite'), seenFrom(alpha, 'other')];
  const input = 'a long passphrase\n';
  await alpha.start(['store', 'invite', '--out', file, '--passphrase'], { input }).done;
  expect(readFileSync(file, 'utf8')).not.toContain(alpha.read('.remit/keys/vault'));
  const args = ['join', file, '--signers', `${alpha.key.path}.pub`];
  expect((await other.start(args, { input: 'another\n' }).done).stderr).toMatch(/is wrong/);
  expect((await other.start(args, { input }).done).stdout).toMatch(/^Joined ACME-TEST/);
});

test('an invite is encrypted unasked, and opens only with the passphrase that was printed', async () => {
  expect(alpha.passphrase).toMatch(/^(\w{5}-){4}\w{5}$/);
  expect(readFileSync(alpha.invite, 'utf8')).toMatch(/^-----BEGIN PGP MESSAGE/);
  const other = seenFrom(alpha, 'other');
  const { stderr } = await other.start(['join', alpha.invite, other.folder]).done;
  expect(stderr).toMatch(/Passphrase: none was given/);
  expect(existsSync(other.folder)).toBe(false);
});

/** Joins with this machine's clock moved by some hours. */
function joinAfter(hours, invite) {
  const [node, main] = REMIT;
  const env = { PGPASSWORD: PASSWORD, CLOCK_SHIFT_FILE: join(scratch(), 'shift') };
  writeFileSync(env.CLOCK_SHIFT_FILE, String(hours * 3_600_000));
  const shifted = [node, '--import', join(PROJECT, 'test/support/shifted-clock.js'), main];
  const input = `${alpha.passphrase}\n`;
  return run([...shifted, 'join', invite, join(scratch(), 'joined')], { env, input });
}

test('an invite expires after three days, by this clock or that of the database', async () => {
  const expired = { status: 1, stderr: expect.stringMatching(/invite expired at/) };
  expect(await joinAfter(71, alpha.invite)).toMatchObject({ status: 0 });
  expect(await joinAfter(73, alpha.invite)).toMatchObject(expired);
  const stale = join(scratch(), 'invite');
  const content = await readInvite(alpha.invite, async () => alpha.passphrase);
  writeFileSync(stale, await inviteText({ ...content, expires: fromNow(-60) }, alpha.passphrase));
  expect(await joinAfter(-1, stale)).toMatchObject(expired);
});

test('join refuses a signer that --signers does not give', () =>
  expectRefusal(/--signers does not give/, '--signers', `${sshKey(CISO).path}.pub`));

test('join refuses a database whose ROE or records were tampered with', async () => {
  const mine = `ledger = ${ledgerOf(alpha)}`;
  const index = Number(await value(`SELECT min(idx) FROM remit.items WHERE ${mine}`));
  const plant = (text) => {
    const vault = Buffer.from(alpha.read('.remit/keys/vault'), 'hex');
    const { seed, sealed } = seal(vault, index, Buffer.from(JSON.stringify({ text, keys: [] })));
    return database.sql(`UPDATE remit.items SET seed = '\\x${seed.toString('hex')}',
      sealed = '\\x${sealed.toString('hex')}' WHERE ${mine} AND idx = ${index}`);
  };
  await plant(alpha.read('roe.yaml').replace('app.lab.test', 'other.lab.test'));
  await expectRefusal(/text of its ROE was changed/);
  await plant(alpha.read('roe.yaml'));

  const rewrite = (from, to) =>
    database.sql(`UPDATE remit.records SET leaf = replace(leaf, '${from}', '${to}') WHERE ${mine}`);
  await rewrite(CISO, 'other@acme.test');
  await expectRefusal(/ledger does not verify/);
  await rewrite('other@acme.test', CISO);
  await joined(alpha, 'other');
});

test('a copied folder is sent to join, and starts no second ledger', async () => {
  const copy = seenFrom(alpha, 'copy');
  cpSync(alpha.folder, copy.folder, { recursive: true, filter: (at) => !at.endsWith('.remit') });
  const count = 'SELECT count(*) FROM remit.ledgers';
  const before = await value(count);
  const refused = await copy.remit('authorize', '--store', database.gateUrl, ...copy.dns);
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringMatching(/remit join/) });
  expect(await value(count)).toBe(before);
  await copy.must('join', alpha.invite, copy.folder);
});

test('an engagement that was amended in SQLite can be joined once it has moved', async () => {
  const files = await Engagement.authorized({ engagement_id: 'ACME-MOVED' });
  await files.amend({ in_scope_targets: ['new.lab.test'] });
  const first = seenFrom(files, 'alpha', files.folder);
  first.invite = join(scratch(), 'invite');
  expect((await first.remit('store', 'invite', '--out', first.invite)).stderr).toMatch(
    /store move/,
  );
  await first.must('store', 'move', database.gateUrl);
  await first.must('store', 'invite', '--out', first.invite);
  await (await joined(first, 'beta')).must('check', 'new.lab.test');
});

test('the gate role cannot change or remove a row, and a role that can is not granted', async () => {
  const changes = { records: "leaf = ''", checkpoints: "note = ''", ledgers: 'size = 0' };
  for (const [table, set] of Object.entries(changes)) {
    for (const sql of ['UPDATE $ SET #', 'DELETE FROM $', 'TRUNCATE $']) {
      const statement = sql.replace('$', `remit.${table}`).replace('#', set);
      await expect(database.sql(statement, database.gateUrl)).rejects.toThrow(/permission denied/);
      await database.sql(`BEGIN; ${statement}; ROLLBACK`);
    }
  }
  const grant = (role, url) => run([...REMIT, 'store', 'grant', role, '--store', url]);
  expect((await grant('owner', database.url())).stderr).toMatch(/can already change records/);
  expect((await grant('gate', database.gateUrl)).stderr).toMatch(/only the role that ran/);
  const missing = await grant('a"; DROP', database.url());
  expect(missing.stderr).toMatch(/there is no role/);
  expect(missing.output).not.toContain(PASSWORD);
});

test('a second engagement stays apart, and closes at authority that is not signed', async () => {
  const second = await founded(database.gateUrl, { engagement_id: 'ACME-TEST-2' });
  await second.must('stop', '--reason', 'only this one');
  expect((await alpha.json('status')).state).toBe('ok');

  process.env.PGPASSWORD = PASSWORD;
  const ledger = await Ledger.open(second.path('.remit'));
  const stranger = sshKey(CISO);
  const { digest, entries } = parseAuthorizers('', stranger.line);
  await ledger.record({ type: 'authorizers', digest, lines: [entries[0].line], signatures: [] });
  await ledger.close();
  expect(await second.json('status')).toMatchObject({
    state: 'unauthorized',
    message: expect.stringMatching(/without the signatures of two people/),
  });
  expect(second.read('allowed-authorizers')).toBe(second.key.line);
});

test('a program that Remit starts is not given the password', async () => {
  const bin = scratch();
  writeFileSync(join(bin, 'ssh-keygen'), `#!/bin/sh\nenv > ${bin}/seen\nexit 1\n`, { mode: 0o755 });
  const env = { PATH: `${bin}:${process.env.PATH}`, REMIT_STORE: database.gateUrl };
  const other = await joined(alpha, 'other');
  other.write('roe.yaml', other.read('roe.yaml').replace(/signature_block:.*/s, ''));
  await other.start(['sign', '--key', alpha.key.path], { env }).done;
  const seen = readFileSync(join(bin, 'seen'), 'utf8');
  expect(seen).toContain('REMIT_MACHINE=other');
  expect(seen).not.toContain(PASSWORD);
  const sandboxed = await alpha.sh('env', '--store', database.gateUrl);
  expect(sandboxed.stdout).toContain('PATH=');
  expect(sandboxed.output).not.toContain(PASSWORD);
});
