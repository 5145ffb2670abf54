import { beforeAll, describe, expect, test } from 'vitest';
import { selfSigned } from '../../support/certificate.js';
import { dial, get, refusalIn, tunnel } from './client.js';
import { engage, onLoopback, proxyOf, website } from './site.js';

const ROE = {
  in_scope_targets: ['127.0.0.1', onLoopback('app.lab.test')],
  out_of_scope_targets: ['pay.lab.test', 'old.lab.test/admin', '127.0.0.1/private', '192.0.2.9'],
  rules_of_engagement: { max_autonomy: 'L3' },
};

let engagement, proxy, site, secureSite;
beforeAll(async () => {
  engagement = await engage(ROE);
  proxy = await proxyOf(engagement);
  [site, secureSite] = [await website(), await website({ secure: selfSigned() })];
});

const CLOSE = 'Connection: close';
const WAYS = {
  'a plain request': (via, to, host, path) =>
    dial(via)
      .send(get(`http://${to}:${site.port}${path}`, host, CLOSE))
      .read(),
  'a tunnel': async (via, to, host, path) =>
    (await tunnel(via, `${to}:${site.port}`)).send(get(path, host, CLOSE)).read(),
  'TLS with that server name': async (via, to, host, path) => {
    const servername = /^[a-z.]+$/.test(host) ? host : undefined;
    const options = { servername, rejectUnauthorized: false, ALPNProtocols: ['http/1.1'] };
    const client = await (await tunnel(via, `${to}:${secureSite.port}`)).secure(options);
    return client.send(get(path, host, CLOSE)).read();
  },
};

describe.each(Object.entries(WAYS))('in %s to an address in scope', (_, send) => {
  const arrived = () => site.received + secureSite.received;

  test('a person may send any Host that is not excluded', async () => {
    for (const to of ['127.0.0.1', 'app.lab.test']) {
      for (const host of ['intranet', 'old.lab.test', 'x.other.test:8443', '192.0.2.10']) {
        site.received = secureSite.received = '';
        expect(await send(proxy, to, host, '/page')).toContain('saw /page;');
        expect(arrived()).toContain(`Host: ${host}\r\n`);
      }
    }
  });

  test.each([
    ['pay.lab.test', '/'],
    ['PAY.lab.test.:1', '/'],
    ['192.0.2.9', '/'],
    ['old.lab.test', '/admin'],
    ['old.lab.test', '/x/..%2fadmin'],
    ['intranet', '/private'],
  ])('Host %s with %s is excluded, and nothing arrives', async (host, path) => {
    site.received = secureSite.received = '';
    expect(refusalIn(await send(proxy, '127.0.0.1', host, path))).toBe('out_of_scope');
    expect(arrived()).toBe('');
  });
});

test('an agent may not, nor a person where only the name is in scope', async () => {
  site.received = secureSite.received = '';
  const others = [await proxyOf(engagement, '--agent'), await proxyOf(await engage())];
  for (const via of others) {
    for (const send of Object.values(WAYS))
      expect(refusalIn(await send(via, 'app.lab.test', 'intranet', '/'))).toBe('out_of_scope');
  }
  expect(site.received + secureSite.received).toBe('');
});

test('each such request is recorded, and so budgeted, under where it went, and verifies', async () => {
  const rows = await engagement.log();
  const sent = rows.filter(({ stage, reason }) => stage === 'request' && reason === 'ok');
  expect(sent).toHaveLength(24);
  expect(new Set(sent.map(({ host }) => host))).toEqual(new Set(['127.0.0.1', 'app.lab.test']));
  await engagement.must('verify');
});
