import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer as createHttpsServer } from 'node:https';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { engagementAt } from '../../src/base/engagement.js';
import { Reader } from '../../src/doors/proxy/reader.js';
import { Gate } from '../../src/gate/gate.js';
import { jumpHostOf } from '../../src/gate/network/jump-host.js';
import { Resolver } from '../../src/gate/network/resolver.js';
import { openEngagement } from '../../src/index.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { Engagement, NO_DNS, UNLIMITED } from '../support/engagement.js';
import { freePort } from '../support/free-port.js';
import { begin, closeGate, networkOf } from '../support/gate.js';
import { JUMP_ADDRESS, LOGIN, startJumpHost } from '../support/jump-hosts.js';
import { sleep } from '../support/load.js';
import { must, run } from '../support/run.js';
import { startTarget } from '../support/target.js';

let engagement;
let hosts;
beforeAll(async () => {
  engagement = await Engagement.authorized({
    ...UNLIMITED,
    in_scope_targets: ['127.0.0.0/27', '::1', { host: 'app.lab.test', resolves_to: ['127.0.0.1'] }],
    rules_of_engagement: { ...UNLIMITED.rules_of_engagement, require_approval: ['exploit'] },
  });
  hosts = engagement.write('hosts', '127.0.0.1 app.lab.test\n');
});

/** Answers with the address that the connection came from. */
const startMirror = (host) =>
  startTarget(({ url, socket }, response) => {
    if (url === '/stream') response.write('begun\n');
    else if (url !== '/hold') response.end(socket.remoteAddress);
  }, host);

async function library(via) {
  const options = { actor: 'person', resolver: NO_DNS[1], hosts, via };
  const remit = await openEngagement(engagement.folder, options);
  onTestFinished(remit.close);
  return remit;
}

async function dial(via, place, timeoutMs) {
  const caller = { door: 'library', via: jumpHostOf(via) };
  const gate = await Gate.open(engagementAt(engagement.folder), caller);
  await begin(gate);
  const network = await networkOf(gate, new Resolver({ resolver: NO_DNS[1], hosts }));
  onTestFinished(() => network.close().then(() => closeGate(gate)));
  return network.connect({ target: parseTarget(place), stage: 'connect' }, { timeoutMs });
}

/** A jump host that gives each answer in turn, and then ends or stays silent. */
async function scripted(scheme, answers, ends = false) {
  const heard = [];
  const server = createServer((socket) => {
    const left = [...answers];
    socket.on('error', () => {});
    socket.on('data', (bytes) => {
      heard.push(bytes);
      if (left.length > 0) socket.write(left.shift(), 'latin1');
      if (ends && left.length === 0) socket.end();
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return { url: `${scheme}://127.0.0.1:${server.address().port}`, heard };
}

const verdictsOn = async (host) =>
  (await engagement.log())
    .filter((record) => record.host === host && record.type !== 'decision')
    .map(({ type }) => type)
    .filter((type) => type !== 'capture');

test.each([
  ['microsocks', 'closed'],
  ['squid', 'closed'],
  ['tinyproxy', 'jump_host'],
])('%s carries a request, and a closed port is %s', async (program, closed) => {
  const [jump, target] = [await startJumpHost(program), await startMirror()];
  const url = target.url.replace('127.0.0.1', 'app.lab.test');
  expect(await (await (await library()).fetch(url)).text()).toBe('127.0.0.1');
  const remit = await library(jump.url);
  expect(await (await remit.fetch(url)).text()).toBe(JUMP_ADDRESS);
  expect(await dial(jump.url, `127.0.0.1:${await freePort()}`)).toMatchObject({ failed: closed });
  if (program !== 'squid') {
    const wrong = await dial(jump.url.replace('77@', '78@'), target.place);
    expect(wrong.message).toContain(`${jump.name} did not accept the login`);
    expect((await dial(jump.name, target.place)).message).toContain('wants a login');
  }
  await jump.end();
  await expect(remit.fetch(url)).rejects.toThrow(/jump host .* could not be reached/);
  expect(target.connections).toBe(2);
});

test('the jump host is given the address, and what comes with its reply is kept', async () => {
  const socks = await scripted('socks5', ['\x05\0', '\x05\0\0\x03\x02ab\0\0SSH-2.0'], true);
  const http = await scripted(
    'http',
    ['HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 200 OK\r\n\r\nSSH-2.0'],
    true,
  );
  for (const { url } of [socks, http]) {
    const link = await dial(url, 'app.lab.test:22');
    const reader = new Reader(link.socket);
    while (await reader.more());
    expect([String(reader.data), link.takeByteCount()]).toEqual(['SSH-2.0', 7]);
    await dial(url, '[::1]:22');
  }
  expect([socks.heard[1], socks.heard[3]].map((bytes) => bytes.toString('hex'))).toEqual([
    '050100017f0000010016',
    `05010004${'1'.padStart(32, '0')}0016`,
  ]);
  expect(http.heard.map(String)).toEqual(
    ['127.0.0.1:22', '[::1]:22'].map((at) => `CONNECT ${at} HTTP/1.1\r\nHost: ${at}\r\n\r\n`),
  );
});

test('only what the jump host tells is held against a target', async () => {
  for (const [scheme, answers, ends, failed] of [
    ['socks5', ['\x05\0'], false, 'silent'],
    ['http', [], false, 'silent'],
    ['http', [], true, 'jump_host'],
    ['socks5', ['\x05\0', '\x05\x02'], false, 'jump_host'],
    ['socks5', ['\x05\0', '\x05\x03'], false, 'jump_host'],
    ['socks5', ['HTTP/1.1 400 No\r\n\r\n'], false, 'jump_host'],
    ['http', ['SSH-2.0-OpenSSH\r\n'], false, 'jump_host'],
    ['http', [`HTTP/1.1 200 ${'x'.repeat(20_000)}`], false, 'jump_host'],
  ]) {
    const { url } = await scripted(scheme, answers, ends);
    const outcome = await dial(url, '127.0.0.11:80', failed === 'silent' ? 1000 : undefined);
    expect(outcome).toMatchObject({ failed, inconclusive: true });
  }
  const told = await scripted('socks5', ['\x05\0', '\x05\x06']);
  expect(await dial(told.url, '127.0.0.12:80')).toMatchObject({ failed: 'silent' });
  await expect.poll(() => verdictsOn('127.0.0.12'), { timeout: 20_000 }).toEqual(['skip']);
  expect(await verdictsOn('127.0.0.11')).toEqual([]);
});

test('requests that break with the jump host are not distress, and with the target they are', async () => {
  async function breakAll(host, culprit) {
    const [jump, held] = [await startJumpHost('microsocks'), []];
    const target = await startTarget(({ url, socket }, response) => {
      if (url === '/hold') held.push(socket);
      else response.end('ok');
    }, host);
    const remit = await library(jump.url);
    for (let n = 0; n < 25; n++) await (await remit.fetch(`${target.url}/${n}`)).text();
    const hold = (_, n) => remit.fetch(`${target.url}/hold`, { headers: { n } }).catch(() => {});
    const calls = Array.from({ length: 25 }, hold);
    await expect.poll(() => held.length, { timeout: 20_000 }).toBe(25);
    if (culprit === 'jump host') await jump.end();
    else {
      void target.close();
      for (const socket of held) socket.destroy();
    }
    await Promise.all(calls);
    // Distress is judged over a second or more, so the failures must go on for longer than that.
    for (let n = 0; n < 50; n++, await sleep(50))
      await remit.fetch(`${target.url}/${n}`).catch(() => {});
    await remit.close();
    return verdictsOn(host);
  }
  expect(await breakAll('127.0.0.13', 'jump host')).toEqual(['reached']);
  expect(await breakAll('127.0.0.14', 'target')).toContain('distress');
});

test('HTTPS, mine and the MCP server all go through it', async () => {
  const [jump, from] = [await startJumpHost('microsocks'), []];
  const keys = join(engagement.work, 'tls.pem');
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=app.lab.test'.split(' ');
  await must(['openssl', ...request, '-keyout', keys, '-out', keys]);
  const pem = readFileSync(keys);
  const server = createHttpsServer({ key: pem, cert: pem }, ({ socket }, response) => {
    from.push(socket.remoteAddress);
    response.end('ok');
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `https://app.lab.test:${server.address().port}/`;
  const flags = [...NO_DNS, '--hosts', hosts, '--via', jump.url];
  await engagement.must('mine', url, ...flags);
  expect(new Set(from.splice(0))).toEqual(new Set([JUMP_ADDRESS]));

  await engagement.amend({
    rules_of_engagement: { ...engagement.roe.rules_of_engagement, max_autonomy: 'L3' },
  });
  const mcp = engagement.start(['mcp', ...flags], { keepOpen: true });
  const clientInfo = { name: 'test', version: '1' };
  for (const [id, method, params] of [
    [1, 'initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo }],
    [2, 'tools/call', { name: 'http_request', arguments: { url } }],
  ])
    mcp.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
  await mcp.says(/"id":2/);
  mcp.child.stdin.end();
  expect(from, (await mcp.done).output).toEqual([JUMP_ADDRESS]);
});

test('an approval covers one route', async () => {
  const ask = (...via) => engagement.remit('exec', '--action', 'exploit', ...via, '--', 'true');
  const via = ['--via', `socks5://u:${LOGIN.password}@127.0.0.1:9`];
  const [, id] = /remit approve (\d+)/.exec((await ask(...via)).stderr);
  expect((await engagement.must('approvals', '--json')).stdout).toContain(
    '--via socks5://127.0.0.1:9',
  );
  await engagement.must('approve', id, '--reason', 'yes', '--yes');
  expect((await ask()).status).toBe(125);
  expect((await ask('--via', 'socks5://127.0.0.1:10')).status).toBe(125);
  expect((await ask(...via)).status).toBe(0);
});

test('bad URLs are refused without being repeated, and REMIT_VIA lends its login to no other host', () => {
  onTestFinished(() => vi.unstubAllEnvs());
  for (const text of [
    '',
    'h:1',
    'https://h:1',
    'socks5://h',
    'socks5h://h:1',
    'http://h:0',
    'http://h:70000',
    'http://u:se/cret@h:1',
    'http://u:1/secret@h:1',
  ])
    expect(() => jumpHostOf(text), text).toThrow(/^--via (?!.*cret)/);
  vi.stubEnv('REMIT_VIA', 'http://u:p%2F@ss@[::1]:80');
  expect(String(jumpHostOf('http://[::1]:80').login.password)).toBe('p/@ss');
  expect(jumpHostOf('http://[::1]:81').login).toBeNull();
});

test('in the sandbox a scan is truthful, a stop cuts, and the login is nowhere', async () => {
  const [jump, target] = [await startJumpHost('microsocks'), await startMirror('127.0.0.15')];
  const [open, closed] = [target.place.split(':')[1], await freePort()];
  const script = `env; curl -s ${target.url}; nmap -sT -Pn -n -oG - -p ${open},${closed} 127.0.0.15`;
  const { output } = await run(
    [...engagement.command, 'exec', ...NO_DNS, '--', 'bash', '-c', script],
    {
      cwd: engagement.work,
      env: { REMIT_VIA: jump.url },
    },
  );
  for (const part of [JUMP_ADDRESS, `${open}/open`, `${closed}/closed`])
    expect(output).toContain(part);

  const proxy = await engagement.proxy('--via', jump.url);
  const curl = run(['curl', '-sN', '-x', proxy.url, `${target.url}/stream`]);
  await expect.poll(() => target.requests.at(-1).url, { timeout: 20_000 }).toBe('/stream');
  await engagement.must('stop');
  expect((await curl).status).not.toBe(0);
  await expect.poll(() => target.open, { timeout: 20_000 }).toBe(0);

  const refused = await engagement.remit('setup', 'cursor', '--via', jump.url);
  const misplaced = await engagement.remit('status', `--via=${jump.url}`);
  expect([refused.status, misplaced.status]).toEqual([2, 2]);
  expect(misplaced.stderr).not.toContain(LOGIN.password);
  const log = (await engagement.must('log')).stdout;
  expect(log).toContain(`via ${jump.name}`);
  const files = readdirSync(engagement.folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'));
  for (const text of [output, (await proxy.end()).output, refused.output, log, ...files])
    expect(text.includes(LOGIN.password)).toBe(false);
  await engagement.must('verify');
});
