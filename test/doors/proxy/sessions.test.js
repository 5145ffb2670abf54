// What a target gives a test account: it stays hidden, and cannot change what the gate has judged.
import { describe, expect, test } from 'vitest';
import { addIdentity } from '../../../src/control/identities.js';
import { passwordPlaceholder } from '../../../src/gate/secrets/identity.js';
import { withLedger } from '../../../src/ledger/open.js';
import { curl, dial, fetchVia, get } from './client.js';
import { ask, http2Site, sessionVia } from './http2-site.js';
import { labWith, proxyAt } from './in-process.js';
import { listener, website } from './site.js';

const PASSWORD = 'Tr0ub4dor-and-three';
const TOKEN = '5f1c9b7e2d5f1c9b7e2d0aa4';
const PLACEHOLDER = /REMIT_SECRET_\w+/;

async function proxyAsAlice(credentials = { username: 'alice', password: PASSWORD, headers: [] }) {
  const { at } = await labWith();
  const alice = { name: 'alice', hosts: ['127.0.0.1'] };
  await withLedger(at, (ledger) => addIdentity(ledger, alice, credentials));
  return proxyAt(at, { identity: 'alice' });
}

test('a cookie with an escaped line break cannot add a request that was not judged', async () => {
  const value = encodeURIComponent('x\r\n\r\nGET /unjudged HTTP/1.1\r\nHost: a\r\nX: y');
  const site = await website({
    handler: (_, response) => response.writeHead(200, { 'set-cookie': `last=${value}` }).end(),
  });
  const [proxy, host] = [await proxyAsAlice(), `127.0.0.1:${site.port}`];
  const [cookie] = PLACEHOLDER.exec(await fetchVia(proxy, host));
  await fetchVia(proxy, host, '/', `X-Own: ${cookie}`, `X-Note: ${cookie}_decoded`);
  expect(site.received).toContain(`X-Own: ${value}\r\n`);
  expect(site.received).not.toContain('\nGET /unjudged');
});

test('no protocol that Remit cannot read follows a request that had secrets', async () => {
  const head = 'HTTP/1.1 101 Go\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n';
  const frame = `\x81${String.fromCharCode(PASSWORD.length)}${PASSWORD}`;
  const site = await listener((socket) =>
    socket.once('data', () => socket.end(head + frame, 'latin1')),
  );
  const [proxy, host] = [await proxyAsAlice(), `127.0.0.1:${site.port}`];
  const url = `http://${host}/?p=${passwordPlaceholder('alice')}`;
  const upgrade = (to) => dial(proxy).send(get(url, host, `Upgrade: ${to}`));
  expect(await upgrade('websocket').read()).toMatch(/^HTTP\/1.1 101.*REMIT_SECRET_/s);
  const answer = await upgrade('websocket, other').read();
  expect(answer).not.toContain(PASSWORD);
  expect(answer).toMatch(/^HTTP\/1.1 502 .*could not take secrets out/s);
});

test('the password inside a Basic header is hidden too', async () => {
  const site = await website({
    handler: ({ headers }, response) => response.end(atob(headers.authorization.slice(6))),
  });
  const proxy = await proxyAsAlice({
    headers: [['Authorization', `Basic ${btoa(`alice:${PASSWORD}`)}`]],
  });
  expect(await fetchVia(proxy, `127.0.0.1:${site.port}`)).toMatch(/\nalice:REMIT_SECRET_\w+$/);
});

test('a cookie that overlaps the start of a password does not uncover the rest', async () => {
  const before = 'chosen-by-the-agent';
  const site = await website({
    handler: async (_, response) => {
      response.writeHead(200, { 'set-cookie': `last=${before}${PASSWORD[0]}` });
      for (const each of `${before}${PASSWORD}.`)
        await new Promise((sent) => response.write(each, sent));
      response.end();
    },
  });
  const { stdout } = await curl((await proxyAsAlice()).url, `http://127.0.0.1:${site.port}/`);
  expect(stdout).toMatch(/^REMIT_SECRET_alice_last_\w{8}REMIT_SECRET_alice_password_\w{6}\.$/);
});

describe.each(['HTTP/1', 'HTTP/2'])('in %s', (version) => {
  test("a login's token is hidden, though its JSON is called HTML and has no length", async () => {
    const [fields, json] = [{ 'content-type': 'text/html' }, JSON.stringify({ token: TOKEN })];
    const site = await (version === 'HTTP/1'
      ? website({ handler: (_, response) => response.writeHead(200, fields).end(json) })
      : http2Site((stream) => {
          stream.respond(fields);
          stream.resume().end(json);
        }));
    const url = `${version === 'HTTP/1' ? 'http' : 'https'}://127.0.0.1:${site.port}/`;
    const form = `password=${passwordPlaceholder('alice')}`;
    const { stdout } = await curl((await proxyAsAlice()).url, '-k', '-d', form, url);
    expect(JSON.parse(stdout).token).toMatch(PLACEHOLDER);
  });

  test('a head full of near misses is withheld, and the gate goes on', async () => {
    const fields = { 'set-cookie': `sid=${'a'.repeat(3000)}b`, location: 'a'.repeat(9000) };
    const fieldsFor = (path) => (path === '/odd' ? fields : {});
    const proxy = await proxyAsAlice();
    if (version === 'HTTP/1') {
      const site = await website({
        handler: ({ url }, response) => response.writeHead(302, fieldsFor(url)).end(),
      });
      const host = `127.0.0.1:${site.port}`;
      expect(await fetchVia(proxy, host, '/odd')).toMatch(/^HTTP\/1.1 502/);
      expect(await fetchVia(proxy, host)).toMatch(/^HTTP\/1.1 302/);
      return;
    }
    const site = await http2Site((stream, headers) => {
      stream.respond(fieldsFor(headers[':path']));
      stream.end('ok');
    });
    const session = await sessionVia(proxy, `127.0.0.1:${site.port}`);
    expect((await ask(session, '/odd')).headers.location).toBe('REMIT_WITHHELD');
    expect(await ask(session, '/')).toMatchObject({ text: 'ok' });
  });
});
