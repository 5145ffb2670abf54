// A real gRPC client and server, with the proxy between them.
import { once } from 'node:events';
import { promisify } from 'node:util';
import grpc from '@grpc/grpc-js';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { certificate } from './http2-site.js';
import { engage, proxyOf } from './site.js';

const method = (name, requestStream, responseStream) => ({
  path: `/lab.Echo/${name}`,
  requestStream,
  responseStream,
  requestSerialize: (text) => Buffer.from(text),
  responseSerialize: (text) => Buffer.from(text),
  requestDeserialize: String,
  responseDeserialize: String,
});
const SERVICE = {
  say: method('Say', false, false),
  wipe: method('Wipe', false, false),
  spell: method('Spell', false, true),
  join: method('Join', true, false),
  chat: method('Chat', true, true),
};
const Client = grpc.makeGenericClientConstructor(SERVICE, 'Echo');

const server = new grpc.Server();
const calls = { wipe: 0, chat: [] };
let client, direct;

beforeAll(async () => {
  server.addService(SERVICE, {
    say: ({ request, metadata }, done) =>
      request === 'missing'
        ? done({ code: grpc.status.NOT_FOUND, details: 'no such thing' })
        : done(null, `${request} ${metadata.get('x-pentest')}`),
    wipe: (_, done) => done(null, `wiped ${++calls.wipe}`),
    spell(call) {
      for (const letter of call.request) call.write(letter);
      call.end();
    },
    join: async (call, done) => done(null, (await call.toArray()).join('')),
    chat(call) {
      calls.chat.push(call);
      call.on('data', (text) => call.write(text.toUpperCase())).on('end', () => {});
    },
  });
  const pem = Buffer.from(certificate.key);
  const keys = grpc.ServerCredentials.createSsl(null, [{ private_key: pem, cert_chain: pem }]);
  const port = await promisify(server.bindAsync.bind(server))('127.0.0.1:0', keys);
  const proxy = await proxyOf(
    await engage({
      out_of_scope_targets: ['api.lab.test/lab.Echo/Wipe'],
      rules_of_engagement: { required_headers: { 'X-Pentest': 'ACME' } },
    }),
  );
  // These are the options that the client makes of `https_proxy`.
  client = new Client(
    `127.0.0.1:${proxy.port}`,
    grpc.credentials.createSsl(Buffer.from(proxy.authority)),
    {
      'grpc.enable_http_proxy': 0,
      'grpc.http_connect_target': `dns:api.lab.test:${port}`,
      'grpc.default_authority': `api.lab.test:${port}`,
    },
  );
  const trusting = grpc.credentials.createSsl(pem, null, null, { checkServerIdentity() {} });
  direct = new Client(`127.0.0.1:${port}`, trusting, {
    'grpc.enable_http_proxy': 0,
    'grpc.ssl_target_name_override': 'lab',
  });
});

afterAll(() => {
  for (const each of [client, direct]) each?.close();
  server.forceShutdown();
});

const unary = (over, name, text) => promisify(over[name].bind(over))(text);

test("a unary call carries the required header, and the server's own status", async () => {
  expect(await unary(client, 'say', 'hello')).toBe('hello ACME');
  await expect(unary(client, 'say', 'missing')).rejects.toThrow('5 NOT_FOUND: no such thing');
});

test('calls stream from the server and from the client', async () => {
  expect(await client.spell('abc').toArray()).toEqual(['a', 'b', 'c']);
  const joined = await new Promise((resolve, reject) => {
    const call = client.join((error, text) => (error ? reject(error) : resolve(text)));
    for (const part of ['a', 'b'.repeat(300_000), 'c']) call.write(part);
    call.end();
  });
  expect(joined).toBe(`a${'b'.repeat(300_000)}c`);
});

test('an excluded method is denied while a two-way call goes on, until that is cancelled', async () => {
  const chat = client.chat().on('error', () => {});
  const reply = async (text) => {
    chat.write(text);
    return (await once(chat, 'data'))[0];
  };
  expect(await reply('one')).toBe('ONE');
  const error = await unary(client, 'wipe', 'all').catch((refusal) => refusal);
  expect(error.message).toMatch(/^7 PERMISSION_DENIED: Refused by Remit: out_of_scope\./);
  expect(error.metadata.get('remit-refusal')).toEqual(['out_of_scope']);
  expect(await reply('two')).toBe('TWO');
  expect(await unary(direct, 'wipe', 'all')).toBe('wiped 1');

  chat.cancel();
  await once(calls.chat[0], 'cancelled');
});
