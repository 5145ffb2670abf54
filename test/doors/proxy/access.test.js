// Who may send through a running proxy. Other users are real ones, so these need root.
import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { startProxy } from '../../../src/doors/proxy/server.js';
import { Engagement, UNLIMITED } from '../../support/engagement.js';
import { gateAt, spyOn } from '../../support/gate.js';
import { IS_ROOT } from '../../support/lab.js';
import { run } from '../../support/run.js';
import { startTarget } from '../../support/target.js';
import { labWith } from './in-process.js';

const TOKEN = 'a'.repeat(32);
const [STRANGER, SUDOER] = [61_001, 61_002];
const as = (uid, ...command) =>
  run(['setpriv', `--reuid=${uid}`, `--regid=${uid}`, '--clear-groups', ...command], { cwd: '/' });

async function running(...variables) {
  const target = await startTarget();
  const engagement = await Engagement.authorized(
    { ...UNLIMITED, in_scope_targets: ['127.0.0.1'] },
    { within: ['env', ...variables] },
  );
  const proxy = await engagement.proxy();
  onTestFinished(proxy.end);
  /** What a user gets by plain HTTP, CONNECT, SOCKS, and from an IPv6 socket as Java's are. */
  const tryAll = async (uid, login = '') => {
    const place = `${login}127.0.0.1:${proxy.port}`;
    const ways = [
      ['-x', `http://${place}`],
      ['-px', `http://${place}`],
      ['-x', `socks5h://${place}`],
      ['-x', `http://${login}[::ffff:127.0.0.1]:${proxy.port}`],
    ];
    const results = await Promise.all(
      ways.map((way) => as(uid, 'curl', '-sf', ...way, target.url)),
    );
    return results.map(({ stdout }) => stdout === 'reached\n');
  };
  return { target, engagement, proxy, tryAll };
}

test.skipIf(!IS_ROOT)('another user sends nothing, and cannot fill the ledger', async () => {
  const { target, engagement, proxy, tryAll } = await running(`SUDO_UID=${SUDOER}`);
  expect(await tryAll(STRANGER)).toEqual(Array(4).fill(false));
  expect(await tryAll(STRANGER, `remit:${TOKEN}@`)).toEqual(Array(4).fill(false));
  const told = await as(STRANGER, 'curl', '-s', '-x', proxy.url, target.url);
  expect(told.stdout).toContain('only the user who started it');

  // The kernel gives a socket that its program has closed as root's.
  proxy.child.kill('SIGSTOP');
  const request = `GET ${target.url}/ HTTP/1.1\\r\\nHost: ${target.place}\\r\\n\\r\\n`;
  const sent = await as(
    STRANGER,
    'bash',
    '-c',
    `printf '${request}' >/dev/tcp/127.0.0.1/${proxy.port}`,
  );
  proxy.child.kill('SIGCONT');
  expect([sent.status, target.connections]).toEqual([0, 0]);

  for (const uid of [0, SUDOER]) expect(await tryAll(uid)).toEqual(Array(4).fill(true));
  expect((await proxy.end()).stderr).toContain(`from user ${STRANGER}`);
  expect([target.connections, target.requests.length]).toEqual([8, 8]);
  expect(await engagement.log('--type', 'proxy_refused')).toMatchObject([
    { uid: STRANGER, count: 1 },
    { count: 9 },
  ]);
  await engagement.must('verify');
});

test.skipIf(!IS_ROOT)('the token lets another user in, and never reaches the target', async () => {
  const { target, proxy, tryAll } = await running(`REMIT_PROXY_TOKEN=${TOKEN}`);
  expect(await tryAll(STRANGER, `remit:${TOKEN}@`)).toEqual(Array(4).fill(true));
  expect(await tryAll(STRANGER, `remit:${TOKEN}b@`)).toEqual(Array(4).fill(false));
  expect(target.requests.map(({ headers }) => headers['proxy-authorization'])).toEqual(
    Array(4).fill(undefined),
  );
  expect(proxy.seen.stdout).not.toContain(TOKEN);
});

test('a proxy whose listener cannot be recorded does not start', async () => {
  const gate = await gateAt((await labWith()).at, { door: 'proxy' });
  const note = spyOn(gate.state, 'record').mockResolvedValue(null);
  await expect(startProxy({ network: { gate } }, 0, expect.fail)).rejects.toThrow(
    'Nothing was started',
  );
  const [error] = await once(connect(note.mock.calls[0][0].port, '127.0.0.1'), 'error');
  expect(error.code).toBe('ECONNREFUSED');
});
