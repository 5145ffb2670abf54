import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findEngagement } from '../../dist/base/engagement.js';
import { propose } from '../../dist/control/approvals/approvals.js';
import { CISO, Engagement } from '../support/engagement.js';
import { append, decision } from '../support/fill-ledger.js';
import { getThrough } from '../support/load.js';
import { startTarget } from '../support/target.js';
import { startConsole } from './console.js';

async function open(fields) {
  const engagement = await Engagement.authorized(fields);
  const server = await startConsole(engagement);
  onTestFinished(server.end);
  return { engagement, server };
}

async function send({ port }, method, path, headers = {}, body = undefined) {
  const sent = request({ host: '127.0.0.1', port, method, path, headers }).end(body);
  const [response] = await once(sent, 'response');
  response.resume();
  return response;
}

test('only the token, from its own page and by its own name, can stop', async () => {
  const { engagement, server } = await open();
  const other = await startConsole(engagement);
  await other.end();
  const authorization = `Bearer ${server.token}`;
  const stop = async (headers, path = '/api/stop') =>
    (await send(server, 'POST', path, headers, '{}')).statusCode;

  expect(await stop({})).toBe(401);
  expect(await stop({ authorization: `Bearer ${other.token}` })).toBe(401);
  expect(await stop({ cookie: `token=${server.token}` })).toBe(401);
  expect(await stop({}, `/api/stop?token=${server.token}`)).toBe(401);
  expect((await send(server, 'GET', '/api/state')).statusCode).toBe(401);
  for (const host of [`elsewhere.test:${server.port}`, '127.0.0.1', `127.0.0.1:${other.port}`]) {
    expect(await stop({ authorization, host }), host).toBe(403);
    expect((await send(server, 'GET', '/', { host })).statusCode).toBe(403);
  }
  for (const origin of ['null', 'http://elsewhere.test', `http://127.0.0.1:${other.port}`])
    expect(await stop({ authorization, origin }), origin).toBe(403);
  expect(await engagement.log('--type', 'stop')).toEqual([]);

  expect(await stop({ authorization, origin: `http://127.0.0.1:${server.port}` })).toBe(200);
  expect(await engagement.log('--type', 'stop')).toHaveLength(1);
});

test('every answer has the content security policy, and none sets a cookie', async () => {
  const { server } = await open();
  const authorization = `Bearer ${server.token}`;
  const paths = ['/', '/main.js', '/main.css', '/icon.svg', '/api/state', '/absent'];
  for (const [path, sent] of [...paths.map((each) => [each, { authorization }]), ['/api/state']]) {
    const { headers } = await send(server, 'GET', path, sent);
    const policy = headers['content-security-policy'];
    expect(policy, path).toMatch(/^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
    expect(policy).not.toMatch(/unsafe|\*|https?:|data:/);
    expect(Object.keys(headers).filter((name) => /cookie|access-control/.test(name))).toEqual([]);
  }
});

test('its port is no target and no proxy, and its token is in no file', async () => {
  const { engagement, server } = await open({ type: 'lab', in_scope_targets: ['127.0.0.1'] });
  const [target, proxy] = [await startTarget(), await engagement.proxy()];
  onTestFinished(proxy.end);
  const page = `http://127.0.0.1:${server.port}/`;
  expect((await getThrough(proxy, target.url)).status).toBe(200);
  expect((await getThrough(proxy, page)).refusal).toBe('out_of_scope');
  expect((await engagement.json('status')).proxy_ports).toEqual([proxy.port]);

  const files = readdirSync(engagement.folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  expect(files.length).toBeGreaterThan(3);
  expect(files.filter((file) => readFileSync(file).includes(server.token))).toEqual([]);

  expect((await server.end()).status).toBe(0);
  expect((await engagement.json('check', page)).allowed).toBe(true);
});

test('with a broken ROE it starts, stops and names the contact, and does not resume', async () => {
  const engagement = await Engagement.authorized();
  engagement.write('roe.yaml', 'in_scope_targets: [');
  const server = await startConsole(engagement);
  onTestFinished(server.end);
  const { index } = await server.ask('stop', { reason: 'outage' });
  expect((await server.ask('state')).status).toMatchObject({
    state: 'unauthorized',
    stopped: { reason: 'outage' },
    emergency_contact: { phone: '+1 555 0100' },
  });
  expect((await server.ask('resume', { lifts: index })).error).toMatch(/^Not resumed.*roe\.yaml/);
  expect(await engagement.log('--type', 'resume')).toEqual([]);
});

test('a resume lifts only the stop or pause that was shown', async () => {
  const { engagement, server } = await open();
  const { record } = await server.ask('pause', {});
  await engagement.must('stop');
  expect((await server.ask('resume', { lifts: record })).http).toBe(400);
  expect((await engagement.json('status')).state).toBe('stopped');
});

test('bad input is refused with its cause', async () => {
  const { engagement, server } = await open();
  expect((await server.ask('search', { from: -1 })).error).toMatch(/^from:/);
  expect((await server.ask('lift', { host: 'app.lab.test' })).error).toMatch(/is not halted/);
  expect((await server.ask('check', { target: 'a'.repeat(70_000) })).http).toBe(413);
  const taken = await engagement.remit('console', '--port', String(server.port));
  expect([taken.status, taken.stderr]).toEqual([2, expect.stringMatching(/it is in use/)]);
  const unstarted = await new Engagement().remit('console');
  expect([unstarted.status, unstarted.stderr]).toEqual([2, expect.stringMatching(/authorize/)]);
});

test('a long ledger is counted from its tail, and searched in steps that miss nothing', async () => {
  const engagement = await Engagement.authorized();
  await append(engagement, 60_000, (at) => decision(at % 1500 === 0 ? { host: 'rare.test' } : {}));
  const server = await startConsole(engagement);
  onTestFinished(server.end);
  const { hosts, countedFrom, series } = await server.ask('state');
  expect(countedFrom).not.toBeNull();
  // The last record of the 50,000 is the console's own.
  expect(hosts.reduce((sum, { allowed }) => sum + allowed, 0)).toBe(49_999);
  expect(series[1].bars.reduce((sum, { allowed }) => sum + allowed, 0)).toBe(49_999);

  const steps = [await server.ask('search', { text: 'RARE ffuf' })];
  while (steps.at(-1).next !== null)
    steps.push(await server.ask('search', { text: 'RARE ffuf', from: steps.at(-1).next }));
  expect(steps).toHaveLength(3);
  expect(steps.flatMap(({ found }) => found.map(({ record }) => record)).reverse()).toEqual(
    await engagement.log('--target', 'rare.test'),
  );
});

test('a sandboxed tool reaches a target on loopback, and not the console', async () => {
  const { engagement, server } = await open({ type: 'lab', in_scope_targets: ['127.0.0.1'] });
  const target = await startTarget();
  const { stdout } = await engagement.sh(`curl -s ${target.url} http://127.0.0.1:${server.port}/`);
  expect(target.requests).toHaveLength(1);
  expect(stdout).not.toMatch(/doctype/);
  expect(await engagement.log('--refused')).toContainEqual(
    expect.objectContaining({ port: server.port, reason: 'out_of_scope' }),
  );
});

test('an approver whom the ROE names approves with --key, and only what was shown', async () => {
  const { engagement, server } = await open({ approvers: [CISO] });
  const wish = { actor: 'agent', targets: ['app.lab.test'], command: ['curl'] };
  const { id, digest } = await propose(findEngagement(engagement.folder), wish);
  const answer = { proposals: [{ id, digest }], verdict: 'approved', reason: 'agreed' };
  expect((await server.ask('answer', answer)).error).toMatch(/--key/);
  const keyed = await startConsole(engagement, '--key', engagement.key.path);
  onTestFinished(keyed.end);
  expect(
    (await keyed.ask('answer', { ...answer, proposals: [{ id, digest: 'another' }] })).http,
  ).toBe(400);
  expect((await keyed.ask('answer', answer)).answered).toMatchObject([
    { state: 'approved', answer: { who: CISO } },
  ]);
});

test('a status is found though a step of the search ends between a capture and its request', async () => {
  const { engagement, server } = await open();
  let of;
  await append(engagement, 26_000, (at, { next }) => {
    of ??= next;
    return at === 2000
      ? { type: 'capture', kind: 'http', of, status: 418, digest: '' }
      : decision();
  });
  const first = await server.ask('search', { status: '4xx' });
  const { next: from, captures } = first;
  const second = await server.ask('search', { status: '4xx', from, captures });
  expect([first.found, second.found]).toMatchObject([[], [{ status: 418, record: { index: of } }]]);
  expect((await server.ask('search', { status: 'ok' })).error).toMatch(/404 or 4xx/);
});
