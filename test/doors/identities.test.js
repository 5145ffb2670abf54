// Test accounts, through every door, against a shop that has logins and echoes what it is sent.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import http2 from 'node:http2';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { findEngagement } from '../../dist/base/engagement.js';
import { answerProposal } from '../../dist/control/approvals/approvals.js';
import { openEngagement } from '../../dist/index.js';
import { withLedger } from '../../dist/ledger/open.js';
import { startApi } from '../support/api.js';
import { selfSigned } from '../support/certificate.js';
import { endings } from '../support/endings.js';
import { NO_DNS } from '../support/engagement.js';
import { overStdio } from '../support/mcp.js';
import { foundIn } from '../support/remains.js';
import { run } from '../support/run.js';
import { curl } from './proxy/client.js';
import { engage, proxyOf, website } from './proxy/site.js';

const PASSWORDS = { alice: 'c0rrect "horse" & staple+1', bob: 'Tr0ub4dor-and-three' };
const KEY = 'k3y-0f-the-service-account';
const FORM = { 'content-type': 'application/x-www-form-urlencoded' };

/** By session cookie or token. */
const sessions = new Map();
const seen = [];
function issue(user) {
  const id = randomBytes(16).toString('hex');
  sessions.set(id, user);
  return id;
}

async function shop(request, response) {
  const { url, headers } = request;
  const body = await text(request);
  seen.push({ url, headers, body });
  const sid = /sid=(\w+)/.exec(headers.cookie)?.[1];
  const user =
    sessions.get(sid ?? headers.authorization?.slice(7)) ?? (headers['x-key'] === KEY && 'robot');
  const say = (status, words, more) => response.writeHead(status, more).end(words);
  if (url === '/login' || url === '/token') {
    const given =
      url === '/token' ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body));
    if (PASSWORDS[given.user] !== given.password) return say(401, 'wrong password');
    const id = issue(given.user);
    if (url === '/login')
      return say(302, '', {
        location: '/me',
        'set-cookie': [`sid=${id}; HttpOnly; Path=/`, 'lang=en'],
      });
    const json = JSON.stringify({ data: { access_token: id, refresh_token: issue(given.user) } });
    return say(200, gzipSync(json), {
      'content-type': 'application/json',
      'content-encoding': 'gzip',
    });
  }
  if (url === '/logout') return say(200, 'bye', { 'set-cookie': 'sid=; Max-Age=0; Path=/' });
  if (url === '/echo') return say(200, JSON.stringify({ headers, body }));
  if (url === '/leak') return say(200, `${PASSWORDS.alice} ${[...sessions.keys()].at(-1)}`);
  if (url === '/page')
    return say(200, '{"token": "the-next-page-of-results"}', {
      'content-type': 'application/json',
    });
  if (url.startsWith('/to/')) return say(302, '', { location: url.slice(4) });
  if (!user) return say(401, 'log in first');
  return say(200, url === '/me' ? `you are ${user}` : 'order 1 of alice: a teapot');
}

let engagement, remit, hosts, app, api, secure;
const rules = (max_autonomy) => ({
  type: 'lab',
  rules_of_engagement: { max_autonomy, rate: { per_host: '500/s' } },
});
const identity = (at, args, options) => run([...at.command, 'identity', ...args], options);
async function add(at, name, user = name) {
  const args = ['add', name, '--host', 'app.lab.test', '--username', user, '--json'];
  const { stdout } = await identity(at, args, { input: `${PASSWORDS[user]}\n` });
  return JSON.parse(stdout).password;
}
const said = async (response) => (await response).text();
const login = (as, user, password, via = remit) =>
  via.fetch(`${app}/login`, {
    as,
    method: 'POST',
    headers: FORM,
    body: `user=${user}&password=${password}`,
  });
const secretsIn = (shown) =>
  [
    ...Object.values(PASSWORDS),
    encodeURIComponent(PASSWORDS.alice),
    KEY,
    ...sessions.keys(),
  ].filter((secret) => shown.includes(secret));
const placeholders = {};

beforeAll(async () => {
  const { port } = await website({ handler: shop });
  const server = http2.createSecureServer({ ...selfSigned(), allowHTTP1: true }, shop);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  endings.push(() => server.close());
  [app, api] = ['app', 'api'].map((name) => `http://${name}.lab.test:${port}`);
  secure = `https://app.lab.test:${server.address().port}`;
  engagement = await engage(rules('L3'));
  hosts = engagement.write('names', '127.0.0.1 app.lab.test api.lab.test\n');
  remit = await openEngagement(engagement.folder, { resolver: NO_DNS[1], hosts });
  for (const name of ['alice', 'bob']) {
    placeholders[name] = await add(engagement, name);
    await said(login(name, name, placeholders[name]));
  }
});
afterAll(() => remit.close());

describe('the command', () => {
  test('takes a header from the environment, lists no secret, and stores none in the clear', async () => {
    const args = ['add', 'Robot', '--host', `${app}/login?next=1`, '--header', 'X-Key'];
    await identity(engagement, args, { env: { REMIT_IDENTITY_X_KEY: `X-Key: ${KEY}` } });
    expect(await said(remit.fetch(`${app}/me`, { as: 'robot' }))).toBe('you are robot');
    const { stdout } = await identity(engagement, ['list']);
    expect(stdout).toMatch(/^alice +app\.lab\.test +alice +REMIT_SECRET_alice_password_\w+ +-$/m);
    expect(stdout).toMatch(/^robot +app\.lab\.test:\d+ +- +- +X-Key$/m);
    expect(foundIn(engagement.folder, [PASSWORDS.bob, KEY, ...sessions.keys()])).toEqual([]);
  });

  test.each([
    [['nobody', '--host', 'a.test'], /cannot name an identity/],
    [['alice', '--host', 'a.test'], /exists already/],
    [['eve', '--host', 'https://eve:hunter2@a.test'], /is not a host/],
    [['eve', '--host', 'a.test', '--header', 'X-Key: hunter2'], /takes only a name/],
    [['eve', '--host', 'a.test', '--header', 'Host'], /cannot set the header/],
    [['eve', '--host', 'a.test', '--username', 'eve'], /none was given/],
  ])('refuses add %j', async (args, why) => {
    const { status, stderr } = await identity(engagement, ['add', ...args], { input: '' });
    expect([status, stderr.includes('hunter2')]).toEqual([2, false]);
    expect(stderr).toMatch(why);
  });
});

describe('a request as an identity', () => {
  test('has its cookies, and shows none of its secrets in an answer or a capture', async () => {
    expect(await said(remit.fetch(`${app}/me`, { as: 'alice' }))).toBe('you are alice');
    expect(await said(remit.fetch(`${app}/me`))).toBe('log in first');
    const body = `password=${placeholders.alice}`;
    const echo = await said(
      remit.fetch(`${app}/echo`, { as: 'alice', method: 'POST', headers: FORM, body }),
    );
    expect(new URLSearchParams(seen.at(-1).body).get('password')).toBe(PASSWORDS.alice);
    expect(seen.at(-1).headers).not.toHaveProperty('remit-as');
    expect(JSON.parse(echo).headers.cookie).toMatch(/^sid=REMIT_SECRET_alice_sid_\w+; lang=en$/);
    const leak = await said(remit.fetch(`${api}/leak`));
    await remit.check(app);
    const captures = await withLedger(findEngagement(engagement.folder), async (ledger) => {
      const all = [];
      for await (const page of ledger.scan(0))
        for (const { index, leaf } of page)
          if (JSON.parse(leaf).type === 'capture') all.push(await ledger.attachment(index));
      return all;
    });
    expect(captures.length).toBeGreaterThan(4);
    expect(secretsIn(echo + leak + captures.join())).toEqual([]);
  });

  test("fills in no other identity's placeholder, so nobody gets a session that way", async () => {
    const before = sessions.size;
    for (const as of [undefined, 'nobody', 'bob'])
      expect(await said(login(as, 'alice', placeholders.alice))).toBe('wrong password');
    expect(sessions.size).toBe(before);
  });

  test("replaces another user's cookie, and lets a tool change one that is no secret", async () => {
    const headers = { cookie: `sid=${issue('alice')}; lang=fr; mine=1` };
    expect(await said(remit.fetch(`${app}/me`, { as: 'bob', headers }))).toBe('you are bob');
    expect(seen.at(-1).headers.cookie).toMatch(/^sid=\w+; lang=fr; mine=1$/);
  });

  test('logs out, and can replay the old cookie by its placeholder', async () => {
    const password = await add(engagement, 'leaver', 'bob');
    const { headers } = await remit.fetch(`${app}/login`, {
      as: 'leaver',
      method: 'POST',
      headers: FORM,
      body: `user=bob&password=${password}`,
      redirect: 'manual',
    });
    const [cookie, flags] = headers.getSetCookie()[0].split(/; (.*)/);
    expect([cookie.startsWith('sid=REMIT_SECRET_leaver'), flags]).toEqual([
      true,
      'HttpOnly; Path=/',
    ]);
    await said(remit.fetch(`${app}/logout`, { as: 'leaver' }));
    expect(await said(remit.fetch(`${app}/me`, { as: 'leaver' }))).toBe('log in first');
    expect(await said(remit.fetch(`${app}/me`, { as: 'leaver', headers: { cookie } }))).toBe(
      'you are bob',
    );
  });

  test('with a plain word for a password spoils no page, and still hides its echo', async () => {
    const args = ['add', 'weak', '--host', 'app.lab.test', '--username', 'weak', '--json'];
    const { stdout } = await identity(engagement, args, { input: 'first\n' });
    const body = JSON.parse(stdout).password;
    expect(await said(remit.fetch(`${app}/me`, { as: 'weak' }))).toBe('log in first');
    const echo = await said(remit.fetch(`${app}/echo`, { as: 'weak', method: 'POST', body }));
    expect([seen.at(-1).body, JSON.parse(echo).body]).toEqual(['first', body]);
  });

  test("keeps a login's token, and no other answer's", async () => {
    const password = await add(engagement, 'mobile', 'alice');
    const init = { as: 'mobile', method: 'POST', headers: { 'content-type': 'application/json' } };
    const answer = await said(
      remit.fetch(`${app}/token`, { ...init, body: JSON.stringify({ user: 'alice', password }) }),
    );
    expect(JSON.parse(answer).data.access_token).toMatch(/^REMIT_SECRET_mobile_access_token/);
    expect(secretsIn(answer)).toEqual([]);
    expect(await said(remit.fetch(`${app}/page`, { as: 'mobile' }))).toContain('the-next-page');
    expect(await said(remit.fetch(`${app}/me`, { as: 'mobile' }))).toBe('you are alice');
  });

  test('goes to no other host: not by name, by Host, or by a redirect', async () => {
    const before = seen.length;
    const refusal = (url, init) => remit.fetch(url, init).catch((error) => error.message);
    expect(await refusal(`${api}/me`, { as: 'alice' })).toMatch(/for app\.lab\.test only/);
    const headers = { host: new URL(app).host };
    expect(await refusal(`${api}/me`, { as: 'alice', headers })).toMatch(/for app\.lab\.test only/);
    expect(await refusal(`${app}/me`, { as: 'alcie' })).toMatch(/no identity "alcie".*alice, bob/);
    expect(seen.length).toBe(before);
    expect(await said(remit.fetch(`${app}/to/${api}/me`, { as: 'alice' }))).toBe('log in first');
    expect(seen.at(-1).headers).not.toHaveProperty('cookie');
  });
});

describe('every door', () => {
  const likeness = (all) => all.map(({ as, same_as, similarity }) => [as, same_as, similarity]);
  const EVERYONE = ['alice', 'bob', 'nobody'];
  const BOB_SEES_IT = [
    ['alice', null, 1],
    ['bob', 'alice', 1],
    ['nobody', null, 0],
  ];

  test('the library compares', async () => {
    expect(likeness(await remit.compare(`${app}/orders/1`, EVERYONE))).toEqual(BOB_SEES_IT);
    const [, bob] = await remit.compare(`${app}/me`, ['alice', 'bob']);
    expect([bob.same_as, bob.similarity, await bob.result.text()]).toEqual([
      null,
      0.5,
      'you are bob',
    ]);
  });

  test.each(['--http1.1', '--http2'])('the proxy, with %s over TLS', async (version) => {
    const as = `curl${version.slice(-1)}`;
    const password = await add(engagement, as, 'alice');
    const proxy = await proxyOf(engagement, '--as', as);
    const get = async (...args) =>
      (await curl(proxy.url, version, '--cacert', proxy.ca, ...args)).stdout;
    const answer = await get('-iL', '-d', `user=alice&password=${password}`, `${secure}/login`);
    expect(answer).toMatch(
      new RegExp(`HTTP/${version.slice(6)} 302.*sid=REMIT_SECRET.*you are alice$`, 's'),
    );
    expect(await get('-H', 'Remit-As: bob', `${secure}/me`)).toBe('you are bob');
    expect(seen.at(-1).headers).not.toHaveProperty('remit-as');
    expect(await get('-H', 'Remit-As: nobody', `${secure}/me`)).toBe('log in first');
    expect(await get(`${api}/me`)).toBe('log in first');
    const json = ['--json', JSON.stringify({ user: 'alice', password }), '--compressed'];
    const token = await get(...json, `${secure}/token`);
    expect(token).toContain('"refresh_token":"REMIT_SECRET_');
    expect(secretsIn(answer + token + (await get(`${secure}/echo`)))).toEqual([]);
  });

  test('the sandbox', async () => {
    const script = `curl -s ${app}/me; curl -s -H 'Remit-As: bob' ${app}/me`;
    const { stdout } = await engagement.sh(script, '--hosts', hosts, '--as', 'alice');
    expect(stdout).toBe('you are aliceyou are bob');
    const wrong = await engagement.sh('echo ran', '--as', 'alcie');
    expect([wrong.stdout, wrong.stderr]).toEqual(['', expect.stringContaining('no identity')]);
  });

  test('the API', async () => {
    const local = await engage({ ...rules('L3'), in_scope_targets: ['127.0.0.1'] });
    const args = ['add', 'robot', '--host', '127.0.0.1', '--header', 'Cookie'];
    await identity(local, args, { input: `sid=${issue('alice')}; lang=en\n` });
    const server = await startApi(local);
    endings.push(server.end);
    const url = `${app.replace('app.lab.test', '127.0.0.1')}/me`;
    expect((await server.call('/v1/identities')).json.identities).toEqual([
      { name: 'robot', hosts: ['127.0.0.1'], headers: ['Cookie'] },
    ]);
    expect((await server.call('/v1/requests', { url, as: 'robot' })).json.body).toBe(
      'you are alice',
    );
    const { answers } = (await server.call('/v1/comparisons', { url, as: ['robot', 'nobody'] }))
      .json;
    expect(answers.map(({ result, same_as }) => [result.status, same_as])).toEqual([
      [200, null],
      [401, null],
    ]);
  });

  test('MCP, to a finding whose proof says who asked', async () => {
    const { call } = await overStdio({ ...engagement, dns: [...NO_DNS, '--hosts', hosts] });
    const { identities } = await call('list_identities');
    expect(identities[0]).toMatchObject({ name: 'alice', password: placeholders.alice });
    const command = ['curl', '-s', `${app}/me`];
    expect((await call('run_command', { command, as: 'bob' })).content).toContain('you are bob');
    expect((await call('http_request', { url: `${app}/me`, as: 'bob' })).content).toContain(
      'you are bob',
    );
    const { answers } = await call('compare_requests', { url: `${app}/orders/1`, as: EVERYONE });
    expect(likeness(answers)).toEqual(BOB_SEES_IT);
    const proofs = answers.slice(0, 2).flatMap(({ evidence }) => ['--evidence', `${evidence}`]);
    await engagement.must('finding', 'add', '--title', 'Orders', '--severity', 'high', ...proofs);
    const { stdout: report } = await engagement.must('report', '--format', 'markdown');
    expect(report).toMatch(/Sent as alice\..*Sent as bob\./s);
    const { stdout: log } = await engagement.must('log');
    expect(log).toMatch(/allowed GET .*\/orders\/1 → 200 .*sent as bob/);
    expect(secretsIn(report + log + JSON.stringify(answers))).toEqual([]);
    expect((await engagement.remit('verify')).status).toBe(0);
  });
});

test('an approval is for one identity, and removal and the close destroy credentials', async () => {
  const own = await engage(rules('L2'));
  for (const name of ['alice', 'bob']) await add(own, name);
  const handle = await openEngagement(own.folder, { resolver: NO_DNS[1], hosts });
  const send = (as) => handle.fetch(`${app}/me`, { as }).catch((error) => error);
  const { proposal } = await send('alice');
  const at = findEngagement(own.folder);
  await answerProposal(at, proposal, 'approved', { why: 'agreed' });
  expect((await send('bob')).reason).toBe('needs_approval');
  expect(await said(send('alice'))).toBe('log in first');

  const added = await own.log('--type', 'identity');
  const stored = () =>
    withLedger(at, (ledger) => Promise.all(added.map(({ index }) => ledger.classOf(index))));
  await own.must('identity', 'remove', 'alice');
  expect((await send('alice')).reason).toBe('forbidden');
  expect(await stored()).toEqual([null, 'restricted']);
  await handle.close();
  await own.must('close', '--out', 'report.html', '--yes');
  expect(await stored()).toEqual([null, null]);
  expect(await own.json('identity', 'list')).toEqual([]);
});
