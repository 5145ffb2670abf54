import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import http2 from 'node:http2';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { STREAM_WINDOW } from '../../../src/doors/proxy/limits.js';
import { Engagement, UNLIMITED } from '../../support/engagement.js';
import { curl } from './client.js';
import { ask, http2Site, outcomeOf, sessionVia } from './http2-site.js';
import { engage, proxyOf } from './site.js';

const { NGHTTP2_CANCEL, NGHTTP2_ENHANCE_YOUR_CALM, NGHTTP2_INTERNAL_ERROR } = http2.constants;
const soon = (check) => vi.waitFor(check, { timeout: 15_000 });
const rules = (more) => ({
  type: 'lab',
  rules_of_engagement: { ...UNLIMITED.rules_of_engagement, ...more },
});

let engagement, proxy;
beforeAll(async () => {
  engagement = await engage(rules({ required_headers: { 'X-Pentest': 'ACME' } }));
  proxy = await proxyOf(engagement);
});

async function connected(handle, { via = proxy, name = 'app', ...options } = {}) {
  const site = await http2Site(handle, options);
  return { site, session: await sessionVia(via, `${name}.lab.test:${site.port}`) };
}

describe('each stream is judged', () => {
  test('curl gets HTTP/2, and a refusal leaves its connection alive', async () => {
    const site = await http2Site();
    const urls = ['/a/../b%2f?q=%', '/admin', '/c'].map(
      (path) => `https://api.lab.test:${site.port}${path}`,
    );
    const flags = [
      '--http2',
      '--path-as-is',
      '--cacert',
      proxy.ca,
      '-w',
      '[%{http_version} %{http_code}]',
    ];
    const { stdout } = await curl(
      proxy.url,
      ...flags,
      '-H',
      'x-pentest: mine',
      '-H',
      'z: 1',
      '-H',
      'b: 2',
      ...urls,
    );
    expect(stdout).toMatch(
      /^saw \/a\/\.\.\/b%2f\?q=%;\[2 200\]Refused by Remit: out_of_scope.*\[2 403\]saw \/c;\[2 200\]$/s,
    );
    expect([site.sessions.length, site.streams.length]).toEqual([1, 2]);
    expect(site.streams[0].raw.slice(-6)).toEqual(['z', '1', 'b', '2', 'x-pentest', 'ACME']);
    expect(site.streams[0].headers['x-pentest']).toBe('ACME');
  });

  test('by path, authority, host and method, on one connection', async () => {
    const { site, session } = await connected(undefined, { name: 'api' });
    const at = (name) => `${name}.lab.test:${site.port}`;
    const cases = [
      [{ ':path': '/admin/users' }, 'out_of_scope'],
      [{ ':path': '/x/../admin' }, 'out_of_scope'],
      [{ ':path': '/admin', ':authority': at('app') }, 'out_of_scope'],
      [{ ':authority': at('billing') }, 'out_of_scope'],
      [{ ':authority': at('other') }, 'out_of_scope'],
      [{ ':authority': at('api'), host: at('billing') }, 'out_of_scope'],
      [{ host: at('billing') }, 'out_of_scope'],
      [{ ':authority': at('readonly'), ':method': 'DELETE' }, expect.any(String)],
      [{ ':scheme': 'ftp' }, 'malformed_target'],
      [{ ':method': 'CONNECT', ':authority': at('api') }, 'malformed_target'],
    ];
    const sendAll = (over) =>
      Promise.all(cases.map(([headers]) => outcomeOf(over.request(headers, { endStream: true }))));
    const [answers, allowed] = await Promise.all([sendAll(session), ask(session, '/open')]);
    expect(answers.map(({ status, headers }) => [status, headers['remit-refusal']])).toEqual(
      cases.map(([, reason]) => [403, reason]),
    );
    expect([allowed.text, site.paths()]).toEqual(['saw /open;', ['/open']]);

    const direct = http2.connect(`https://127.0.0.1:${site.port}`, { rejectUnauthorized: false });
    await sendAll(direct);
    direct.close();
    expect(site.streams).toHaveLength(1 + cases.length);
  });

  test('by server name, with an answer in HTTP/2', async () => {
    const site = await http2Site();
    const session = await sessionVia(proxy, `app.lab.test:${site.port}`, {
      servername: 'billing.lab.test',
    });
    expect((await ask(session, '/')).headers['remit-refusal']).toBe('out_of_scope');
    expect(site.sessions).toEqual([]);
  });

  test('in the sandbox', async () => {
    const site = await http2Site();
    const own = await Engagement.authorized({
      in_scope_targets: ['127.0.0.1'],
      out_of_scope_targets: ['127.0.0.1/admin'],
    });
    const url = `https://127.0.0.1:${site.port}`;
    const flags = '-s --http2 -o /dev/null -o /dev/null -w "[%{http_version} %{http_code}]"';
    const { stdout } = await own.sh(`curl ${flags} ${url}/admin ${url}/open`);
    expect([stdout, site.paths()]).toEqual(['[2 403][2 200]', ['/open']]);
  });

  test('a head past the limit is refused, and the next is served', async () => {
    const site = await http2Site();
    const options = { maxSendHeaderBlockLength: 1e6 };
    const session = await sessionVia(proxy, `app.lab.test:${site.port}`, options);
    const { headers } = await ask(session, '/', { a: 'a'.repeat(40_000), b: 'a'.repeat(40_000) });
    expect(headers['remit-refusal']).toBe('malformed_target');
    await ask(session, '/next');
    expect(site.paths()).toEqual(['/next']);
  });
});

describe('what is carried', () => {
  test('bodies and trailers both ways, with remit- fields renamed and the exchange captured', async () => {
    let uploaded;
    const { session } = await connected((stream) => {
      stream.additionalHeaders({ ':status': 103, 'remit-error': 'hint' });
      const headers = { 'remit-refusal': 'forged', 'set-cookie': ['a=1', 'b=2'] };
      stream.respond(headers, { waitForTrailers: true, sendDate: false });
      stream.on('trailers', ({ sum }) => {
        uploaded = sum;
      });
      stream.on('wantTrailers', () => stream.sendTrailers({ 'remit-record': '1' })).pipe(stream);
    });
    const body = randomBytes(5_000_000);
    const stream = session.request(
      { ':method': 'PUT', ':path': '/echo' },
      { waitForTrailers: true },
    );
    stream.on('wantTrailers', () => stream.sendTrailers({ sum: 'abc' })).end(body);
    const [[hints], { headers, trailers, bytes }] = await Promise.all([
      once(stream, 'headers'),
      outcomeOf(stream),
    ]);
    expect([bytes.equals(body), uploaded]).toEqual([true, 'abc']);
    expect([hints, headers, trailers].map((fields) => Object.entries(fields))).toEqual([
      [
        [':status', 103],
        ['x-target-remit-error', 'hint'],
      ],
      [
        [':status', 200],
        ['x-target-remit-refusal', 'forged'],
        ['set-cookie', ['a=1', 'b=2']],
      ],
      [['x-target-remit-record', '1']],
    ]);
    await soon(async () =>
      expect((await engagement.must('evidence', 'list')).stdout).toMatch(
        /PUT https:\/\/app\.lab\.test:\d+\/echo/,
      ),
    );
  });

  test('answers with no body, and answers that come before the request ends', async () => {
    const { session } = await connected((stream, { ':path': path }) => {
      stream.respond({ ':status': Number(path.slice(1)) });
      if (!stream.writableEnded) stream.end('early');
    });
    expect(await ask(session, '/200', { ':method': 'HEAD' })).toMatchObject({
      status: 200,
      code: 0,
    });
    for (const status of [204, 304])
      expect(await ask(session, `/${status}`)).toMatchObject({ status, text: '', code: 0 });
    const upload = session.request({ ':method': 'POST', ':path': '/413' }).end(Buffer.alloc(3e6));
    expect(await outcomeOf(upload)).toMatchObject({ status: 413, text: 'early', code: 0 });
  });

  test('1,500 uploads on one connection, within the streams that the target allows', async () => {
    const { session } = await connected(undefined, { settings: { maxConcurrentStreams: 20 } });
    await soon(() => expect(session.remoteSettings.maxConcurrentStreams).toBe(20));
    const post = (at) =>
      outcomeOf(session.request({ ':method': 'POST', ':path': `/${at}` }).end('x'));
    const answers = await Promise.all(Array.from({ length: 1500 }, (_, at) => post(at)));
    expect(answers.filter(({ text }, at) => text !== `saw /${at};`)).toEqual([]);
  });

  test('a reader that pauses holds back its own stream alone', async () => {
    let written = 0;
    const { session } = await connected((stream, { ':path': path }) => {
      stream.respond();
      if (path === '/small') return stream.end('small');
      const more = () => {
        do written += 65_536;
        while (stream.write(Buffer.alloc(65_536)));
      };
      stream.on('drain', more);
      more();
    });
    await once(
      session.request({ ':path': '/endless' }).on('error', () => {}),
      'response',
    );
    await sleep(500);
    expect((await ask(session, '/small')).text).toBe('small');
    expect(written).toBeLessThan(2_000_000);
  });

  test('a slow reader gets all of a response whose connection has since closed', async () => {
    const body = randomBytes(400_000);
    const { site, session } = await connected((stream) => {
      stream.respond();
      stream.end(body).session.close();
    });
    const stream = session.request();
    await Promise.all([
      once(stream, 'response'),
      soon(() => expect(site.sockets[0].destroyed).toBe(true)),
    ]);
    const { bytes, code } = await outcomeOf(stream);
    expect([bytes.equals(body), code]).toEqual([true, 0]);
  });

  test('a response that ends in a reset with no error arrives in full', async () => {
    // With its window exactly used up, this server resets in place of its last, empty frame.
    const site = await http2Site((stream) => {
      stream.respond();
      stream.write(Buffer.alloc(STREAM_WINDOW), () => stream.end());
    });
    const flags = ['--cacert', proxy.ca, '-o', '/dev/null', '-w', '%{size_download}'];
    const { output } = await curl(proxy.url, ...flags, `https://app.lab.test:${site.port}/`);
    expect(output).toBe(String(STREAM_WINDOW));
  });

  test('an upload that the target drops unread does not hang', async () => {
    const { session } = await connected((stream) => sleep(300).then(() => stream.destroy()));
    const upload = session.request({ ':method': 'POST' }).end(Buffer.alloc(3e6));
    expect((await outcomeOf(upload)).code).toBe(NGHTTP2_INTERNAL_ERROR);
  });

  test('resets pass both ways, and a cut body never ends cleanly', async () => {
    const { site, session } = await connected((stream, { ':path': path }) => {
      if (path === '/calm') return stream.close(NGHTTP2_ENHANCE_YOUR_CALM);
      stream.respond();
      stream.write('part');
    });
    expect((await ask(session, '/calm')).code).toBe(NGHTTP2_ENHANCE_YOUR_CALM);
    const cancelled = session.request();
    await once(cancelled, 'data');
    cancelled.close(NGHTTP2_CANCEL);
    expect(await site.streams[1].closed).toBe(NGHTTP2_CANCEL);

    const lost = session.request();
    const outcome = outcomeOf(lost);
    await once(lost, 'data');
    site.sockets[0].resetAndDestroy();
    expect(await outcome).toMatchObject({ text: 'part', code: NGHTTP2_INTERNAL_ERROR });
    await soon(() => expect(session.destroyed).toBe(true));
  });

  test.each([0, NGHTTP2_ENHANCE_YOUR_CALM])('GOAWAY %i passes on', async (code) => {
    const { site, session } = await connected();
    await ask(session, '/');
    site.sessions[0].goaway(code);
    expect((await once(session, 'goaway'))[0]).toBe(code);
  });

  test('push and extended CONNECT are not offered, and the link closes with the tool', async () => {
    const settings = { enableConnectProtocol: true };
    const { site, session } = await connected(undefined, { settings });
    await ask(session, '/');
    expect(site.sessions[0].remoteSettings.enablePush).toBe(false);
    expect(session.remoteSettings.enableConnectProtocol).toBe(false);
    session.destroy();
    await soon(() => expect(site.sockets[0].destroyed).toBe(true));
  });
});

describe('limits and controls', () => {
  async function ownProxy(fields) {
    const own = await engage(fields);
    return { own, via: await proxyOf(own) };
  }

  test('concurrency holds across the streams of one connection', async () => {
    const rate = { ...UNLIMITED.rules_of_engagement.rate, concurrency: 3 };
    const { via } = await ownProxy(rules({ rate }));
    const peak = async (through) => {
      let [open, most] = [0, 0];
      const handle = async (stream) => {
        most = Math.max(most, ++open);
        await sleep(150);
        open--;
        stream.respond({}, { endStream: true });
      };
      const { session } = await connected(handle, { via: through });
      const answers = await Promise.all(Array.from({ length: 12 }, () => ask(session, '/')));
      expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([200]));
      return most;
    };
    expect([await peak(via), await peak(proxy)]).toEqual([3, 12]);
  });

  test('an amendment cuts the streams that it excludes, and a stop cuts the rest', async () => {
    const { own, via } = await ownProxy();
    const echo = (stream) => {
      stream.respond();
      stream.pipe(stream);
    };
    const { site, session } = await connected(echo, { via });
    const [cut, kept] = ['/cut', '/kept'].map((path) =>
      session.request({ ':method': 'POST', ':path': path }),
    );
    const outcomes = [cut, kept].map(outcomeOf);
    await Promise.all([cut, kept].map((stream) => once(stream, 'response')));

    await own.amend({ out_of_scope_targets: ['app.lab.test/cut'] });
    expect([(await outcomes[0]).code, await site.streams[0].closed]).toEqual([
      NGHTTP2_CANCEL,
      NGHTTP2_CANCEL,
    ]);
    kept.write('still here');
    expect(String(await once(kept, 'data'))).toBe('still here');

    await own.must('stop');
    expect((await outcomes[1]).code).not.toBe(0);
    await soon(() => expect(site.sockets[0].destroyed).toBe(true));
    const cuts = await own.log('--type', 'cut');
    expect(cuts.map(({ reason }) => reason)).toEqual(['out_of_scope', 'stopped']);
  });

  test('distress checks on the root in HTTP/2, and heeds its answer', async () => {
    const { own, via } = await ownProxy(rules({ rate: { per_host: '40/s' } }));
    let failing = (path) => path === '/broken';
    const handle = (stream, { ':path': path }) =>
      stream.respond({ ':status': failing(path) ? 500 : 200 }, { endStream: true });
    const { site, session } = await connected(handle, { via });
    for (let at = 0; at < 40; at++) await ask(session, `/good${at}`);
    const again = () => site.paths().filter((path) => path === '/').length;
    while (again() === 0) await ask(session, '/broken');
    await sleep(500);
    expect(await own.log('--type', 'distress')).toEqual([]);

    failing = () => true;
    for (let at = 0; !via.seen.stderr.match(/slow|HALTED/i); at++) await ask(session, `/${at}`);
    expect((await own.log('--type', 'distress'))[0]).toMatchObject({ signal: 'errors' });
  });
});
