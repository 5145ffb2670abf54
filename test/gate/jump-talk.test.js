// What is said to a jump host, byte for byte, and what is made of each thing that it can say back.
import { once } from 'node:events';
import { Duplex } from 'node:stream';
import { setImmediate as tx } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { InputError } from '../../src/base/errors.js';
import { JumpHost, jumpHostOf, routed } from '../../src/gate/network/jump-host.js';
import { askFor, hello } from '../../src/gate/network/jump-talk.js';
import { parseAddress } from '../../src/policy/scope/address.js';

const hostOf = (text) => new JumpHost(text, '--via');
const [SOCKS, HTTP] = ['socks5://jump.test:1080', 'http://jump.test:3128'];
const withLogin = (url) => url.replace('//', '//me:pw@');
const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');

/** Each message gets the next reply, whole or a byte at a time. After the last, it hangs up. */
async function talk(url, replies, { to = '192.0.2.1', dribble = false } = {}) {
  const said = [];
  const socket = new Duplex({
    read() {},
    async write(bytes, _, done) {
      const reply = replies[said.push(bytes) - 1];
      done();
      const whole = Buffer.from(reply ?? '');
      for (const piece of dribble ? [...whole].map((byte) => Buffer.of(byte)) : [whole]) {
        await tx();
        this.push(piece);
      }
      if (said.length === replies.length) this.push(null);
    },
  });
  const told = await askFor(socket, hostOf(url), parseAddress(to), 8443);
  const listeners = ['readable', 'end', 'close'].flatMap((event) => socket.listeners(event));
  const rest = told.open && Buffer.concat(await socket.toArray()).toString();
  return { told, said, rest, listeners };
}

test.each([['01 00000000 0000'], [`04 ${'00'.repeat(16)} 0000`], ['03 02 6162 0000']])(
  'SOCKS5 opens with the bound address %s, and what follows is kept',
  async (bound) => {
    for (const dribble of [false, true]) {
      const replies = [hex('0500'), hex(`050000 ${bound} 6869`)];
      expect(await talk(SOCKS, replies, { dribble })).toEqual({
        told: { open: true },
        said: [hex('050100'), hex('05010001 c0000201 20fb')],
        rest: 'hi',
        listeners: [],
      });
    }
  },
);

test('SOCKS5 is given the login only if it asks, and an IPv6 address as such', async () => {
  const [open, to] = [hex('05000001 00000000 0000'), '2001:db8::1'];
  const request = hex(`05010004 20010db8${'00'.repeat(11)}01 20fb`);
  const { said, told } = await talk(withLogin(SOCKS), [hex('0502'), hex('0100'), open], { to });
  expect([told, said]).toEqual([
    { open: true },
    [hex('05020002'), hex('01 026d65 027077'), request],
  ]);
  expect((await talk(withLogin(SOCKS), [hex('0500'), open], { to })).said[1]).toEqual(request);
});

const meaningOf = ({ told }) => told.code ?? told.fault;

test.each([
  ['does not speak SOCKS5', SOCKS, '4854'],
  ['does not speak SOCKS5', SOCKS, '0500', '0400'],
  ['does not speak SOCKS5', SOCKS, '0500', '05000009 00000000 0000'],
  ['wants a login', SOCKS, '0502'],
  ['wants a login', SOCKS, '05ff'],
  ['did not accept the login', withLogin(SOCKS), '05ff'],
  ['did not accept the login', withLogin(SOCKS), '0502', '0101'],
  ['SOCKS error 1', SOCKS, '0500', '0501'],
  ['does not allow', SOCKS, '0500', '0502'],
  ['has no route', SOCKS, '0500', '0503'],
  ['EHOSTUNREACH', SOCKS, '0500', '0504'],
  ['ECONNREFUSED', SOCKS, '0500', '0505'],
  ['ETIMEDOUT', SOCKS, '0500', '0506'],
  ['hung up', SOCKS, '05'],
  ['hung up', SOCKS, '0500', '05000001 00000000 00'],
])('SOCKS5: %s (%#)', async (meaning, url, ...replies) => {
  for (const dribble of [false, true])
    expect(meaningOf(await talk(url, replies.map(hex), { dribble }))).toContain(meaning);
});

test.each([
  'HTTP/1.1 200 OK\r\n\r\n',
  'HTTP/1.0 299\n\n',
  'HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 199 X\r\n\r\nHTTP/1.1 200 OK\r\nA: b\r\n\r\n',
])('CONNECT opens on %j, and what follows is kept', async (head) => {
  for (const dribble of [false, true]) {
    const { said, rest } = await talk(HTTP, [`${head}hi`], { dribble });
    expect([said.join(), rest]).toEqual([
      'CONNECT 192.0.2.1:8443 HTTP/1.1\r\nHost: 192.0.2.1:8443\r\n\r\n',
      'hi',
    ]);
  }
});

test('CONNECT carries the login, and brackets an IPv6 address', async () => {
  const { said, told } = await talk(withLogin(HTTP), ['HTTP/1.1 407 X\r\n\r\n'], { to: '::1' });
  expect([said.join(), told.fault]).toEqual([
    'CONNECT [::1]:8443 HTTP/1.1\r\nHost: [::1]:8443\r\nProxy-Authorization: Basic bWU6cHc=\r\n\r\n',
    'did not accept the login',
  ]);
});

const SIGNS = [
  ['ECONNREFUSED', 'Proxy-Status: jump; error=connection_refused'],
  ['ETIMEDOUT', 'Proxy-Status: jump; error=connection_timeout'],
  ['ECONNREFUSED', 'X-Squid-Error: ERR_CONNECT_FAIL 111'],
  ['ETIMEDOUT', 'X-Squid-Error: ERR_CONNECT_FAIL 110'],
  ['EHOSTUNREACH', 'X-Squid-Error: ERR_CONNECT_FAIL 113'],
  ['ECONNREFUSED', 'X-Squid-Error:ERR_CONNECT_FAIL 61'],
  ['ETIMEDOUT', 'X-Squid-Error:ERR_CONNECT_FAIL 60'],
  ['EHOSTUNREACH', 'X-Squid-Error:ERR_CONNECT_FAIL 65'],
];

test.each([
  ...SIGNS.map(([meaning, field]) => [meaning, `HTTP/1.1 503 X\r\n${field}\r\n\r\n`]),
  ...SIGNS.map(([, field]) => ['status 503 with no cause', `HTTP/1.1 503 X\r\nX-${field}\r\n\r\n`]),
  ['status 300 with no cause', 'HTTP/1.1 300 X\r\n\r\n'],
  ['wants a login', 'HTTP/1.1 407 X\r\n\r\n'],
  ['wants a login', 'HTTP/1.1 401 X\r\n\r\n'],
  ['does not allow', 'HTTP/1.1 403 X\r\n\r\n'],
  ['does not speak HTTP', 'SSH-2.0'],
  ['does not speak HTTP', 'HTTP/2 HTTP/1.1 200 OK\r\n\r\n'],
  ['does not speak HTTP', 'HTTP/1.1 200 '.padEnd(16_384, 'x')],
  ['hung up', 'HTTP/1.1 200 '.padEnd(16_383, 'x')],
])('CONNECT: %s (%#)', async (meaning, reply) => {
  expect(meaningOf(await talk(HTTP, [reply]))).toContain(meaning);
});

test('a connection that has ended already has hung up, and a bug is not blamed on it', async () => {
  const stream = () =>
    new Duplex({ read() {}, write: (_, __, done) => done() }).on('error', () => {});
  const [closed, ended] = [stream().destroy(), stream()];
  ended.resume().push(null);
  await Promise.all([once(closed, 'close'), once(ended, 'end')]);
  for (const socket of [closed, ended])
    expect((await askFor(socket, hostOf(HTTP), parseAddress('::1'), 1)).fault).toContain('hung up');
  await expect(askFor(stream(), hostOf(HTTP), null, 1)).rejects.toThrow(TypeError);
});

test('a greeting asks for no connection', () => {
  expect([hello(hostOf(SOCKS)), String(hello(hostOf(withLogin(HTTP))))]).toEqual([
    hex('050100'),
    'OPTIONS * HTTP/1.0\r\n\r\n',
  ]);
});

test.each([
  [' SOCKS5://Jump.test:1080/ ', 'socks5 jump.test 1080 socks5://jump.test:1080 none'],
  ['http://[::1]:80', 'http ::1 80 http://[::1]:80 none'],
  ['http://me@j:1', 'http j 1 http://j:1 me:'],
  ['http://m%40e:p@ss:é%2f%zz@j:1', 'http j 1 http://j:1 m@e:p@ss:é/%zz'],
  ['http://socks5h:x@j:1', 'http j 1 http://j:1 socks5h:x'],
])('%j is %s', (text, read) => {
  const { protocol, host, port, name, login } = hostOf(text);
  const given = login ? `${login.user}:${login.password}` : 'none';
  expect([protocol, host, port, name, given].join(' ')).toBe(read);
});

test('what is not a jump host is refused, and not repeated', () => {
  const bad = [
    'j:1',
    'xhttp://j:1',
    'http://j',
    'http://j:0',
    'http://j:65536',
    'http://j:1/x',
    'http://[:1',
  ];
  for (const text of bad) expect(() => hostOf(text)).toThrow(/^--via is not a jump host/);
  expect(() => hostOf('socks5h://j:1')).toThrow('cannot be socks5h');
  expect(() => hostOf('')).toThrow(InputError);
  const [most, more] = ['x'.repeat(255), 'x'.repeat(256)];
  for (const login of [`${more}:x`, `x:${more}`]) {
    expect(() => hostOf(`socks5://${login}@j:1`)).toThrow('255 bytes');
    expect(hostOf(`http://${login}@j:1`).port).toBe(1);
  }
  expect(hostOf(`socks5://${most}:${most}@j:1`).port).toBe(1);
});

test.each([
  [undefined, '', undefined],
  [HTTP, '', HTTP],
  [undefined, SOCKS, SOCKS],
  [HTTP, withLogin(SOCKS), HTTP],
  [HTTP, withLogin(HTTP), `${HTTP} me`],
  [withLogin(HTTP), 'nonsense', `${HTTP} me`],
])('the flag %s with the variable %j gives %s', (flag, variable, expected) => {
  vi.stubEnv('REMIT_VIA', variable);
  onTestFinished(() => void vi.unstubAllEnvs());
  const via = jumpHostOf(flag);
  expect(via && `${via.name} ${via.login?.user ?? ''}`.trim()).toBe(expected);
});

test('what is approved names its route, without the login', () => {
  const via = hostOf(withLogin(HTTP));
  expect([routed({ a: 1 }), routed({ a: 1 }, via), routed({ setting: ['x'] }, via)]).toEqual([
    { a: 1 },
    { a: 1, setting: [`--via ${HTTP}`] },
    { setting: ['x', `--via ${HTTP}`] },
  ]);
});

test('the answer to a login is read whole, however it comes', async () => {
  const replies = ['0502', '0100', '0405'].map(hex);
  expect(meaningOf(await talk(withLogin(SOCKS), replies, { dribble: true }))).toContain(
    'does not speak',
  );
});
