// An engagement made by an earlier release must open whole. Change the code, never the fixture.
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { beforeAll, describe, expect, test } from 'vitest';
import { jsonLines, must, PROJECT, REMIT, scratch } from './support/run.js';

const fixture = (name) => join(PROJECT, 'test/fixtures/release-0.1', name);
const SOUND = { ok: true, records: 126, root: 'ibKEW/fRba4VV3g+Q0rG/OI3dLy4JB0S+MXniZCt70M=' };
const REPLAY = { admitted: 16, advised: 1, refused: 5, failed: 0, approvals: 2 };
const TYPES = `agent_end alert approval approval_used approver authorization authorizers capture
  cleanup decision delivery destruction evidence finding genesis hold hold_lifted known_good listen
  node pause phase proposal reached rejection resume reveal run run_end skip step step_end stop
  stop_notified stopping support unlisten`;

async function unpacked() {
  const folder = scratch();
  await must(['tar', '-xzf', fixture('engagement.tar.gz'), '--no-same-owner', '-C', folder]);
  return join(folder, 'acme');
}

/** The command, on `folder`, with the clock at `time`. */
function remitAt(folder, time) {
  const env = { CLOCK_SHIFT_FILE: join(scratch(), 'shift') };
  writeFileSync(env.CLOCK_SHIFT_FILE, String(Date.parse(time) - Date.now()));
  const [node, main] = REMIT;
  const command = [node, '--import', join(PROJECT, 'test/support/shifted-clock.js'), main];
  const text = async (...args) =>
    (
      await must([...command, '-C', folder, ...args], {
        env,
        cwd: scratch(),
        input: 'throw-away\n',
      })
    ).stdout;
  return { text, json: async (...args) => JSON.parse(await text(...args, '--json')) };
}

async function expectContents({ text, json }) {
  expect((await json('finding', 'list')).findings).toMatchObject([
    { id: 'F-2', title: 'Admin page is open', cvss: { score: 7.5 }, proofs: [{ evidence: 76 }] },
    { id: 'F-1', title: 'A backup is readable', proofs: [{ evidence: 45 }] },
  ]);
  const { items } = await json('evidence', 'list');
  expect(items.map((item) => `${item.id} ${item.class} ${item.summary}`)).toEqual([
    '113 restricted curl -sm2 http://other.test/',
    '104 restricted curl -s http://app.acme.test:8080/orders',
    '103 restricted GET http://app.acme.test:8080/orders',
    '81 redacted note.txt',
    '77 restricted null',
    '76 public note.txt',
    '61 restricted GET http://app.acme.test:8080/missing',
    '45 restricted GET http://app.acme.test:8080/backup',
    '30 restricted curl -s http://app.acme.test:8080/admin',
    '29 restricted GET http://app.acme.test:8080/admin',
    '13 restricted GET http://app.acme.test:8080/login?next=home',
    '10 restricted GET http://app.acme.test:8080/',
  ]);
  expect(await text('evidence', 'show', '13')).toContain('page /login?next=home');
}

// The clock is set, so the result is the same in any year.
describe.each(['2025-02-01', '2525-02-01'])('release 0.1, opened on %s', (time) => {
  let remit;
  beforeAll(async () => {
    remit = remitAt(await unpacked(), time);
  });

  test('its ROE is in force, and its ledger replays', async () => {
    expect(await remit.json('status')).toMatchObject({
      engagement_id: 'ACME-FIXTURE',
      state: 'ok',
      in_scope: 2,
      records: SOUND.records,
    });
    const log = jsonLines(await remit.text('log', '--json'));
    expect([...new Set(log.map(({ type }) => type))].sort()).toEqual(TYPES.split(/\s+/));
    expect(await remit.text('log')).toContain('client called');
    expect(await remit.text('notify', 'list')).toMatch(/^d36d66 .*alerts/m);
    expect(await remit.json('verify')).toMatchObject({ ...SOUND, replay: REPLAY });
  });

  test('its evidence, findings, graph and report can be read, and it takes new records', async () => {
    await expectContents(remit);
    expect((await remit.json('graph')).nodes).toMatchObject([
      { hypothesis: 'A backup is readable', state: 'succeeded', finding: 'F-1' },
      { hypothesis: 'An old page is still served', state: 'failed' },
    ]);
    const out = join(scratch(), 'report.html');
    await remit.text('report', '--out', out);
    for (const words of ['Admin page is open', 'An old page is still served', 'test account'])
      expect(readFileSync(out, 'utf8')).toContain(words);
    expect(await remit.json('check', 'api.acme.test')).toMatchObject({ allowed: true });
    expect((await remit.json('verify')).records).toBeGreaterThan(SOUND.records);
  });
});

test('a ledger of release 0.1 is read from a file that cannot be written', async () => {
  const folder = await unpacked();
  chmodSync(join(folder, '.remit/ledger.db'), 0o444);
  // In a user namespace of its own, not even root may write it.
  const asUser = process.getuid?.() === 0 ? ['unshare', '-U'] : [];
  const json = async (...args) =>
    (await must([...asUser, ...REMIT, '-C', folder, ...args, '--json'])).stdout;
  expect(JSON.parse(await json('verify'))).toMatchObject(SOUND);
  expect(jsonLines(await json('log', '--refused'))).toHaveLength(REPLAY.refused);
});

test('the bundle of release 0.1 verifies with the key of its client', async () => {
  const { json } = remitAt(scratch(), '2525-02-01');
  const signers = ['--signers', fixture('signers')];
  expect(await json('verify', fixture('bundle.jsonl.gz'), ...signers)).toMatchObject({
    ...SOUND,
    own_keys: true,
    replay: REPLAY,
  });
});

test.each(['backup', 'backup.pgp'])('the %s of release 0.1 is restored', async (name) => {
  const remit = remitAt(join(scratch(), 'restored'), '2525-02-01');
  expect(await remit.json('restore', fixture(name))).toMatchObject({
    outcome: 'restored',
    root: SOUND.root,
    overdue: 0,
  });
  expect(await remit.json('verify')).toMatchObject({ ok: true, replay: REPLAY });
  await expectContents(remit);
});

test('the fixture names no real operator or machine', () => {
  const bundle = gunzipSync(readFileSync(fixture('bundle.jsonl.gz'))).toString();
  const names = bundle.matchAll(/\\?"(?:operator|machine)\\?":\\?"([^"\\]*)/g);
  expect(new Set([...names].map(([, name]) => name))).toEqual(new Set(['tester', 'fixture']));
});

describe.each([
  ['format-2', 138, '/hY4tcqMB0VE4oUe8I2sJgqd+0Kk3qgghF5HS2pTDy0=', []],
  ['format-2-packed', 149, 'aDeSey61kKDiLjreO72bqzjPCT2b9ulC3uGisOYkdlo=', [24, 25, 26, 27]],
])('%s', (release, records, root, pack) => {
  const file = (name) => join(PROJECT, 'test/fixtures', release, name);

  async function expectWhole({ text, json }) {
    expect(await json('verify')).toMatchObject({ ok: true, replay: { failed: 0, approvals: 2 } });
    expect((await json('finding', 'list')).findings.map(({ title }) => title)).toEqual([
      'Admin page is open',
      'A backup is readable',
    ]);
    const log = await text('log');
    expect(log).toContain('the clock was an hour ahead');
    expect(log).toContain('billing.acme.test is now also at 127.0.0.4');
    const { items } = await json('evidence', 'list');
    const login = items.find(({ summary }) => summary?.includes('/login'));
    expect(await text('evidence', 'show', String(login.id))).toContain('page /login?next=home');
    if (pack.length > 0) await text('evidence', 'destroy', String(pack[0]), '--yes');
    for (const id of pack.slice(1))
      expect(await text('evidence', 'show', String(id))).toContain(`page /together/${id - 23}`);
  }

  test('its bundle verifies with the key of its client', async () => {
    const { json } = remitAt(scratch(), '2525-02-01');
    const verdict = await json('verify', file('bundle.jsonl.gz'), '--signers', file('signers'));
    expect(verdict).toMatchObject({ ok: true, own_keys: true, records, root });
  });

  test('its folder opens', async () => {
    const folder = scratch();
    await must(['tar', '-xzf', file('engagement.tar.gz'), '--no-same-owner', '-C', folder]);
    await expectWhole(remitAt(join(folder, 'acme'), '2525-02-01'));
  });

  test('its backup is restored', async () => {
    const remit = remitAt(join(scratch(), 'restored'), '2525-02-01');
    expect(await remit.json('restore', file('backup.pgp'))).toMatchObject({ root });
    await expectWhole(remit);
  });
});
