// What waits inside Remit, for a connection or for a pause to end, is judged again before it is written.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import tls from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { Engagement, UNLIMITED } from '../../support/engagement.js';
import { listening } from '../../support/gate.js';
import { sleep, until } from '../../support/load.js';
import { scratch } from '../../support/run.js';
import { startTarget } from '../../support/target.js';
import { dial, fetchVia, get, opened, refusalIn, tunnel } from './client.js';
import { certificate, http2Site, outcomeOf, sessionVia } from './http2-site.js';

async function proxyOf(engagement, ...flags) {
  const proxy = await engagement.proxy(...flags);
  onTestFinished(proxy.end);
  return { ...proxy, authority: engagement.read(proxy.ca.slice(engagement.folder.length)) };
}

const allowedRequests = async (engagement) =>
  (await engagement.log('--allowed')).filter(({ stage }) => stage === 'request').length;

test.each([
  ['/kept', undefined, ['/first', '/kept']],
  ['/admin', 'out_of_scope', ['/first']],
])('a request for %s that waits for a new connection', async (path, refusal, wanted) => {
  let closeIdle;
  const target = await startTarget(({ socket }, response) => {
    closeIdle = () => socket.end();
    response.end('reached\n');
  });
  const engagement = await Engagement.authorized({
    in_scope_targets: [target.place],
    rules_of_engagement: { rate: { per_host: '30/min', connects: '5/min', burst: 1 } },
  });
  const client = dial(await proxyOf(engagement));
  await client.send(get(`${target.url}/first`, target.place)).read(/reached/);
  client.send(get(`${target.url}${path}`, target.place));
  await sleep(500);
  closeIdle();
  await until(async () => (await allowedRequests(engagement)) === 2);
  await engagement.amend({ out_of_scope_targets: [`${target.url}/admin`] });
  expect(target.connections).toBe(1);

  expect(refusalIn(await client.read(/reached|Remit-Refusal.*\r\n/))).toBe(refusal);
  expect(target.requests.map(({ url }) => url)).toEqual(wanted);
});

/** Each opens a stream that has sent `before;`. `received` is all that the target has been given. */
const STREAMS = {
  'bytes that are not HTTP': async (start) => {
    const { port, received } = await collecting((socket) => socket.write('hello\n'));
    const { proxy, place } = await start(port);
    const client = await tunnel(proxy, place);
    await client.read(/hello/);
    client.send('before;');
    return { send: (text) => client.send(text), received };
  },
  'an upload': async (start) => {
    const { port, received } = await collecting();
    const { proxy, place } = await start(port);
    const client = dial(proxy).send(`${post(`http://${place}/upload`, place)}before;`);
    return { send: (text) => client.send(text), received };
  },
  'an upload in opened TLS': async (start) => {
    const { port, received } = await collecting(undefined, true);
    const { proxy, place } = await start(port);
    const client = await opened(proxy, place, { servername: '', host: '127.0.0.1' });
    client.send(`${post('/upload', place)}before;`);
    return { send: (text) => client.send(text), received };
  },
  'TLS that is left unopened': async (start) => {
    const { port, received } = await collecting(undefined, true);
    const { proxy, place } = await start(port, '--passthrough');
    const client = await (await tunnel(proxy, place)).secure({ rejectUnauthorized: false });
    client.send('before;');
    return { send: (text) => client.send(text), received };
  },
  'an HTTP/2 upload': async (start) => {
    let text = '';
    const site = await http2Site((stream) =>
      stream.on('data', (bytes) => {
        text += bytes;
      }),
    );
    const { proxy, place } = await start(site.port);
    const session = await sessionVia(proxy, place);
    const stream = session.request({ ':method': 'POST', ':path': '/upload' });
    void outcomeOf(stream);
    stream.write('before;');
    return { send: (more) => stream.write(more), received: () => text };
  },
};

const post = (url, host) => `POST ${url} HTTP/1.1\r\nHost: ${host}\r\nContent-Length: 1000\r\n\r\n`;

async function collecting(greet = () => {}, secure = false) {
  let text = '';
  const serve = (socket) => {
    greet(socket.on('error', () => {}));
    socket.on('data', (bytes) => {
      text += bytes;
    });
  };
  const server = secure ? tls.createServer(certificate, serve) : undefined;
  const { port } = await listening(serve, server);
  return { port, received: () => text };
}

test.each(Object.keys(STREAMS))('a pause holds %s', async (kind) => {
  let engagement;
  const stream = await STREAMS[kind](async (port, ...flags) => {
    const place = `127.0.0.1:${port}`;
    engagement = await Engagement.authorized({
      ...UNLIMITED,
      in_scope_targets: [place, '127.0.0.2'],
    });
    return { proxy: await proxyOf(engagement, ...flags), place };
  });
  const sent = () => stream.received().replace(/.*(?=before;)/s, '');
  await expect.poll(sent).toBe('before;');

  await engagement.must('pause', '--reason', 'standup');
  stream.send('held;');
  await sleep(400);
  expect(sent()).toBe('before;');
  await engagement.must('resume', '--reason', 'go on');
  await expect.poll(sent).toBe('before;held;');

  await engagement.must('pause', '--reason', 'a new scope is coming');
  stream.send('never;');
  await engagement.amend({ in_scope_targets: ['127.0.0.2'] });
  await engagement.must('resume', '--reason', 'go on');
  await until(async () => (await engagement.log('--type', 'cut')).length > 0);
  expect(sent()).toBe('before;held;');
});

test('what an HTTP/2 stream sent in a pause is dropped when only its path is excluded', async () => {
  let text = '';
  const site = await http2Site((stream) =>
    stream.on('data', (bytes) => {
      text += bytes;
    }),
  );
  const place = `127.0.0.1:${site.port}`;
  const engagement = await Engagement.authorized({ ...UNLIMITED, in_scope_targets: [place] });
  const session = await sessionVia(await proxyOf(engagement), place);
  const stream = session.request({ ':method': 'POST', ':path': '/admin' });
  stream.on('error', () => {}).write('before;');
  await until(() => text);

  await engagement.must('pause', '--reason', 'a new scope is coming');
  stream.write('never;');
  await sleep(200);
  // The tool gives up, and its bytes are still in Remit's hands.
  stream.close(8);
  await engagement.amend({ out_of_scope_targets: [`https://${place}/admin`] });
  await engagement.must('resume', '--reason', 'go on');
  if (!session.destroyed) await Promise.race([once(session, 'close'), sleep(1000)]).catch(() => {});
  expect(text).toBe('before;');
});

test('a lookup that got no answer is not tried again after a stop', async () => {
  const silent = createSocket('udp4');
  await once(silent.bind(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void silent.close());
  const asked = [];
  silent.on('message', (query) => asked.push(query.includes('stopped') ? 'stopped' : 'control'));
  const engagement = await Engagement.authorized({ in_scope_targets: ['*.lab.test'] });
  const proxy = await proxyOf(engagement, '--resolver', `127.0.0.1:${silent.address().port}`);
  await fetchVia(proxy, 'control.lab.test');
  const answer = fetchVia(proxy, 'stopped.lab.test');
  await once(silent, 'message');
  engagement.write('.remit/STOP', '');
  await answer;
  expect(asked).toEqual([...Array(4).fill('control'), 'stopped', 'stopped']);
});

test('a stop drops the rest of an upload that the tool has already finished sending', async () => {
  const server = createServer({ allowHalfOpen: true, pauseOnConnect: true });
  const { port, sockets } = await listening(undefined, server);
  const place = `127.0.0.1:${port}`;
  const engagement = await Engagement.authorized({ ...UNLIMITED, in_scope_targets: [place] });
  const proxy = await proxyOf(engagement, '--passthrough');
  // More than the target's kernel takes unread, and less than Remit's holds.
  const upload = Buffer.alloc(600_000, 1);
  for (const _ of ['control', 'stopped']) {
    const { socket } = await tunnel(proxy, place);
    await new Promise((resolve) => socket.end(upload, resolve));
  }
  const read = async (socket) => {
    await new Promise((resolve) => socket.resume().on('end', resolve).on('close', resolve));
    return socket.bytesRead;
  };
  await sleep(300);
  expect(await read(sockets[0])).toBe(upload.length);
  await engagement.must('stop', '--reason', 'outage');
  expect(await read(sockets[1])).toBeLessThan(upload.length);
});

test('an excluded name that has moved inside an included range is refused at its new address', async () => {
  const target = await startTarget(undefined, '127.0.0.4');
  const hosts = join(scratch(), 'hosts');
  const engagement = new Engagement({
    in_scope_targets: ['127.0.0.0/29'],
    out_of_scope_targets: ['pay.lab.test'],
  });
  engagement.sign();
  writeFileSync(hosts, '127.0.0.3 pay.lab.test\n');
  await engagement.must('authorize', '--hosts', hosts, ...engagement.dns);
  const ask = async () => fetchVia(await proxyOf(engagement, '--hosts', hosts), target.place);
  expect(await ask()).toContain('reached');

  writeFileSync(hosts, '127.0.0.4 pay.lab.test\n');
  expect(refusalIn(await ask())).toBe('out_of_scope');
  expect(target.connections).toBe(1);
  expect(await engagement.remit('check', target.url)).toMatchObject({ status: 1 });
  expect(await engagement.remit('verify')).toMatchObject({ status: 0 });
});
