// A request that follows a GOAWAY must not make node:http2 use memory that it has freed.
import { once } from 'node:events';
import tls from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { Engagement, UNLIMITED } from '../../support/engagement.js';
import { tunnel } from './client.js';
import { http2Site } from './http2-site.js';

const [HEADERS, SETTINGS, GOAWAY] = [1, 4, 7];
const frame = (type, flags, id, body = Buffer.alloc(0)) =>
  Buffer.concat([Buffer.from([0, 0, body.length, type, flags, 0, 0, 0, id]), body]);

test('requests sent after a GOAWAY reach nothing, and the proxy lives on', async () => {
  const site = await http2Site();
  // glibc then overwrites what is freed, so that a later use of it is seldom survived.
  const within = ['env', 'MALLOC_PERTURB_=165', 'GLIBC_TUNABLES=glibc.malloc.tcache_count=0'];
  const fields = { ...UNLIMITED, in_scope_targets: ['127.0.0.1'] };
  const proxy = await (await Engagement.authorized(fields, { within })).proxy();
  onTestFinished(proxy.end);
  const host = `127.0.0.1:${site.port}`;
  const get = Buffer.concat([Buffer.from([0x82, 0x87, 0x84, 1, host.length]), Buffer.from(host)]);
  const frames = Buffer.concat([
    Buffer.from('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n'),
    frame(SETTINGS, 0, 0),
    frame(HEADERS, 5, 1, get),
    frame(GOAWAY, 0, 0, Buffer.alloc(8)),
    frame(HEADERS, 5, 3, get),
  ]);
  const rounds = 30;
  for (let round = 0; round < rounds; round++) {
    const socket = (await tunnel(proxy, host)).socket.removeAllListeners('data');
    const secure = tls.connect({ socket, rejectUnauthorized: false, ALPNProtocols: ['h2'] });
    secure.resume().write(frames);
    await once(secure, 'close');
  }
  expect([site.streams.length, (await proxy.end()).status]).toEqual([rounds, 0]);
});
