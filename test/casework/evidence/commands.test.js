import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import Ajv from 'ajv';
import addFormats from 'ajv-formats';
import Database from 'better-sqlite3';
import { beforeAll, expect, test } from 'vitest';
import { findEngagement } from '../../../dist/base/engagement.js';
import { curlOf } from '../../../dist/casework/evidence/curl.js';
import { Vault } from '../../../dist/casework/evidence/vault.js';
import { withLedger } from '../../../dist/ledger/open.js';
import { wholeBody } from '../../../dist/records/content.js';
import { Engagement } from '../../support/engagement.js';
import { overStdio } from '../../support/mcp.js';
import { must } from '../../support/run.js';
import { startTarget } from '../../support/target.js';

const require = createRequire(import.meta.url);
const message = (lines, body) => ({
  head: `${lines.join('\r\n')}\r\n\r\n`,
  body: wholeBody(Buffer.from(body)),
});
const LOGIN = {
  kind: 'http',
  url: 'https://app.lab.test/login/{a}?key=plantedA&n=1',
  started: '2026-06-02T10:00:00.000Z',
  ms: 12,
  request: message(
    ['POST /login/{a}?key=plantedA&n=1 HTTP/1.1', 'X-Own: plantedB', 'Cookie: id=plantedC'],
    '{"password":"plantedD"}',
  ),
  response: message(
    ['HTTP/1.1 200 OK', 'Content-Encoding: gzip', 'Set-Cookie: id=plantedE; Secure'],
    gzipSync('{"token":"plantedF"} Jane Roe sent plantedC \x1b]0;title\x07'),
  ),
};

let engagement;
let id;
let silent;
const inLedger = (work) => withLedger(findEngagement(engagement.folder), work);
const reveals = () => inLedger((ledger) => ledger.recordsOfType('reveal'));
const evidence = (...args) => engagement.remit('evidence', ...args.map(String));
const json = async (...args) => JSON.parse((await evidence(...args, '--json')).stdout);

beforeAll(async () => {
  engagement = await Engagement.authorized();
  await inLedger(async (ledger) => {
    const vault = await Vault.open(ledger);
    const about = { class: 'restricted', host: 'app.lab.test' };
    id = await vault.add(LOGIN, about);
    silent = await vault.add({ ...LOGIN, response: null }, about);
  });
});

test('a damaged item is marked, and the lists and the search go on past it', async () => {
  const other = await Engagement.authorized();
  const [sound, spoilt] = await withLedger(findEngagement(other.folder), async (ledger) => {
    const add = async () => (await Vault.open(ledger)).add(LOGIN, { class: 'restricted' });
    return [await add(), await add()];
  });
  const damage = `UPDATE items SET sealed = substr(sealed, 2) WHERE idx = ${spoilt}`;
  new Database(other.path('.remit/ledger.db')).exec(damage).close();

  const { stdout, stderr, status } = await other.remit('evidence', 'list');
  expect(stdout).toMatch(new RegExp(`^${spoilt} .*\\(damaged\\)\\n${sound} .*POST https`, 'm'));
  expect([stderr, status]).toEqual([expect.stringContaining(`record ${spoilt} is damaged`), 1]);
  expect(JSON.parse((await other.remit('evidence', 'list', '--json')).stdout).items).toMatchObject([
    { id: spoilt, damaged: true, destroyed: false, locked: false },
    { id: sound, damaged: false },
  ]);
  expect((await other.remit('evidence', 'show', String(spoilt))).status).toBe(2);

  const { call } = await overStdio(other);
  const found = async (input) => (await call('read_evidence', input)).items.map(({ id }) => id);
  expect([await found({}), await found({ search: 'login' })]).toEqual([[spoilt, sound], [sound]]);
});

test('list masks and pages', async () => {
  const first = await json('list', '--limit', 1, '--target', 'lab.test');
  const summary = 'POST https://app.lab.test/login/{a}?key=[REDACTED]&n=1';
  expect(first).toMatchObject({ items: [{ id: silent, summary }], next: silent });
  expect(await json('list', '--before', first.next)).toMatchObject({ items: [{ id }], next: null });
});

test('the HAR is masked, and valid under the published schema', async () => {
  const { stdout } = await evidence('export', id, silent);
  const ajv = addFormats(new Ajv({ strict: false, unicodeRegExp: false }));
  ajv.addMetaSchema(require('ajv/dist/refs/json-schema-draft-06.json'));
  const valid = ajv.addSchema(Object.values(require('har-schema'))).getSchema('har.json');
  const har = JSON.parse(stdout);
  expect(valid(har), JSON.stringify(valid.errors)).toBe(true);
  expect(har.log.entries.map(({ response }) => response.status)).toEqual([200, 0]);
  expect(stdout).not.toContain('planted');
  delete har.log.entries[0].request.url;
  expect(valid(har)).toBe(false);
  const curl = await evidence('export', id, '--format', 'curl');
  expect(curl.stdout).toMatch(/--header 'Cookie: id=\[REDACTED-[\da-f]{6}\]'/);
  expect(curl.stdout).not.toContain('planted');
});

test('a curl command sends the same request, whatever is in it', async () => {
  const bodies = [];
  const target = await startTarget(async (request, response) => {
    bodies.push(await text(request));
    response.end();
  });
  const odd = `it's "$(echo x)" \`echo y\` \\ !`;
  const sent = [`@file ${odd}`, `${odd}\r\n\x1b[2J é\u202e1`];
  for (const body of sent) {
    const request = message(['PUT / HTTP/1.1', `User-Agent: ${odd}`, 'X-Empty:'], body);
    const command = curlOf({ url: `${target.url}/a/../[1-2]`, request });
    expect(command).not.toMatch(/[\x1b\r\u202e]/);
    await must(['bash', '-c', command]);
  }
  expect(bodies).toEqual(sent);
  const headers = { 'user-agent': odd, 'x-empty': '' };
  expect(target.requests[0]).toMatchObject({ url: '/a/../[1-2]', headers });
});

test('only show reveals, and that is recorded', async () => {
  expect((await evidence('show', id, '--masked')).output).not.toContain('planted');
  expect(await reveals()).toEqual([]);
  const { stdout } = await evidence('show', id);
  for (const letter of 'ABCDEF') expect(stdout).toContain(`planted${letter}`);
  expect(stdout).not.toContain('\x1b');
  expect(await reveals()).toMatchObject([{ item: id }]);
});

test('an item with secrets stays restricted, and its copy need not', async () => {
  const refused = await evidence('classify', id, 'redacted');
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining('cookie') });
  const copy = await json('redact', id, '--mask', 'Jane Roe');
  expect((await evidence('classify', copy.id, 'public')).status).toBe(0);
  const shown = await json('show', copy.id);
  expect(shown).toMatchObject({ class: 'public', redacts: id, holds: [] });
  expect(shown.text.replace(/-[\da-f]{6}\]/g, '-label]')).toContain(
    '{"token":"[REDACTED-label]"} [REDACTED-label] sent [REDACTED-label]',
  );
});

test('a file is tied to no record, kept exactly, and destroyed only on a yes', async () => {
  const bytes = Buffer.from([0x89, 0x50, 0, 1, 0x1b, 0xff]);
  const file = engagement.write('shot.png', bytes);
  await engagement.must('check', 'app.lab.test');
  expect((await evidence('add', file, '--class', 'public')).stderr).toContain('not text');
  expect((await json('add', file, '--target', 'other.test')).scope_ref).toBeNull();
  const added = await json('add', file, '--target', 'APP.lab.test');
  expect(added).toMatchObject({ host: 'app.lab.test', of: null, scope_ref: null });
  expect((await evidence('destroy', added.id)).stderr).toContain('--yes');
  await evidence('show', added.id, '--out', engagement.path('back.png'));
  expect(readFileSync(engagement.path('back.png'))).toEqual(bytes);
  expect(await json('destroy', added.id, '--yes')).toEqual({ destroyed: [added.id] });
  expect((await evidence('show', added.id)).stderr).toContain('is destroyed');
});
