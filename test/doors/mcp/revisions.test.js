// Every revision of MCP is served, over both transports.
import { describe, expect, test } from 'vitest';
import { engagementAt } from '../../support/agent.js';
import { overHttp, overStdio } from '../../support/mcp.js';
import { startTarget } from '../../support/target.js';

const SLOW = { timeout: 30_000 };
const OLDER = ['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25'];

const initialize = (protocolVersion) =>
  JSON.stringify({
    jsonrpc: '2.0',
    id: 1,
    method: 'initialize',
    params: { protocolVersion, capabilities: {}, clientInfo: { name: 'test', version: '1' } },
  });

describe.each([
  ['stdio', overStdio],
  ['HTTP', overHttp],
])('2026-07-28 over %s', (_, connect) => {
  test('a request in scope arrives, and one outside does not', async () => {
    const [target, outside] = [await startTarget(), await startTarget(undefined, '127.0.0.2')];
    const { call, client, errors } = await connect(await engagementAt('L3'), '2026-07-28');
    expect(client.getInstructions()).toContain('Call status first');
    expect(await call('http_request', { url: target.url })).toMatchObject({ status: 200 });
    expect((await call('http_request', { url: outside.url })).reason).toBe('out_of_scope');
    expect((await call('check', { targets: [], acton: 'exploit' })).error).toContain('acton');
    expect([target.requests.length, outside.connections, errors]).toEqual([1, 0, []]);
    await fetch(outside.url);
    expect(outside.connections).toBe(1);
  });

  test('a long call is heard of, and ends when it is cancelled or the client goes', async () => {
    const target = await startTarget(() => {});
    const engagement = await engagementAt('L3');
    const { call, client } = await connect(engagement, '2026-07-28');
    const hang = (options) =>
      call('http_request', { url: target.url, timeout_seconds: 600 }, options).catch(() => {});
    const cancel = new AbortController();
    const onprogress = () => target.requests.length > 0 && cancel.abort();
    await hang({ signal: cancel.signal, onprogress });
    expect([cancel.signal.aborted, target.requests.length]).toEqual([true, 1]);
    await expect.poll(() => target.open, SLOW).toBe(0);

    hang();
    await expect.poll(() => target.requests.length, SLOW).toBe(2);
    await client.close();
    await expect.poll(() => target.open, SLOW).toBe(0);
    const count = async (type) => (await engagement.log('--type', type)).length;
    await expect.poll(() => count('run_end'), SLOW).toBe(await count('run'));
  });
});

test('one HTTP server answers each older revision in its own terms', async () => {
  const { url, token } = await overHttp(await engagementAt('L3'), '2026-07-28');
  const headers = {
    authorization: `Bearer ${token}`,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  };
  for (const revision of OLDER) {
    const response = await fetch(url, { method: 'POST', headers, body: initialize(revision) });
    expect(await response.text()).toContain(`"protocolVersion":"${revision}"`);
  }
});

test.each(OLDER)('stdio answers %s, and exits when its input ends', async (revision) => {
  const server = (await engagementAt('L3')).start(['mcp'], { keepOpen: true });
  server.child.stdin.write(`${initialize(revision)}\n`);
  await server.says(new RegExp(`"protocolVersion":"${revision}"`));
  server.child.stdin.end();
  expect(await server.done).toMatchObject({ status: 0, stderr: '' });
});
