// The readers of a client's logs. Every sample here is written for this test.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { inputFile } from '../../dist/cli/verifier/files.js';
import { looksLikeLog, readLog } from '../../dist/verify/logs/read.js';
import { scratch } from '../support/run.js';

async function whole(file) {
  const [lines, unread] = [[], []];
  for await (const page of readLog(file).pages) {
    lines.push(...page.lines);
    unread.push(...page.unread.map(({ number }) => number));
  }
  return { lines, unread };
}

function read(content, size = 65_536) {
  const bytes = Buffer.from(content);
  async function* chunks() {
    for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
  }
  return whole({ name: 'a.log', chunks: chunks() });
}

const NOON = Date.UTC(2027, 5, 2, 12);
const AT = '[02/Jun/2027:12:00:00 +0000]';
const GET = `${AT} "GET /cart?id=1 HTTP/1.1" 200 5`;
const COMBINED = `192.0.2.7 - - ${GET} "-" "curl/8"`;
const REQUEST = {
  number: 1,
  time: NOON,
  kind: 'request',
  client: '192.0.2.7',
  method: 'GET',
  path: '/cart',
  status: 200,
};
const NO_REQUEST = { method: undefined, path: undefined, status: 400 };
const at = (time) => COMBINED.replace(AT, `[${time}]`);

describe('common and combined', () => {
  test.each([
    ['common', `192.0.2.7 - - ${GET}`, {}],
    ['combined', COMBINED, {}],
    ['a virtual host', `App.Test.:8443 ${COMBINED}`, { host: 'app.test', port: 8443 }],
    [
      'a host that is an address',
      `[2001:db8::1]:80 ${COMBINED}`,
      { host: '2001:db8::1', port: 80 },
    ],
    ['the catch-all host', `_ ${COMBINED}`, {}],
    ['a Host header that looks like a comment', `#x ${COMBINED}`, {}],
    ["syslog's prefix", `Jun  2 12:00:00 web nginx[7]: ${COMBINED}`, {}],
    ['IPv6 with a zone', `fe80::7%eth0 - - ${GET}`, { client: 'fe80::7' }],
    ["the client's port", `192.0.2.7:51234 - - ${GET}`, {}],
    ['a zone east', at('02/Jun/2027:17:30:00 +0530'), {}],
    ['a zone west, the day before', at('01/Jun/2027:23:00:00 -1300'), {}],
    ['ISO 8601', at('2027-06-02T14:00:00.250+02:00'), { time: NOON + 250 }],
    ['an empty request', `192.0.2.7 - - ${AT} "" 400 0 "-" "-"`, NO_REQUEST],
    ['TLS on a plain port', `192.0.2.7 - - ${AT} "\\x16\\x03 \\x01" 400 0 "-" "-"`, NO_REQUEST],
    ['a probe for RTSP', `192.0.2.7 - - ${AT} "OPTIONS / RTSP/1.0" 400 0`, NO_REQUEST],
    ['a probe for mail', `192.0.2.7 - - ${AT} "EHLO a.test" 400 0`, NO_REQUEST],
    ['another protocol that was served', COMBINED.replace('HTTP/', 'X/'), {}],
    ['a refusal of HTTP/0.9', `192.0.2.7 - - ${AT} "GET /cart" 400 0`, { status: 400 }],
    ['a whole URL', COMBINED.replace('/cart', 'http://other.test/cart'), {}],
    ['quotes left raw', COMBINED.replace('id=1', 'id="1"'), {}],
    ['the time taken', `${COMBINED} rt=1.250 uct="0.001"`, { ms: 1250 }],
    ['no X-Forwarded-For', `${COMBINED} "-"`, {}],
    [
      'X-Forwarded-For at the end',
      `${COMBINED} "junk, 198.51.100.1, 2001:db8::2"`,
      { forwarded: ['198.51.100.1', '2001:db8::2'] },
    ],
    [
      'X-Forwarded-For at the start',
      `app.test 198.51.100.1, ${COMBINED}`,
      { host: 'app.test', forwarded: ['198.51.100.1'] },
    ],
  ])('reads %s', async (_, line, fields) => {
    expect(await read(line)).toEqual({ lines: [{ ...REQUEST, ...fields }], unread: [] });
  });

  test.each([
    ['user name', `192.0.2.7 - x 198.51.100.1 - - [01/Jan/2020:00:00:00 +0000] ${GET}`],
    ['empty user name', `192.0.2.7 - "" ${GET}`],
    ['query', COMBINED.replace('id=1', String.raw`\" 404 0 \"-\" \"-\" \"198.51.100.1`)],
    ['referer', `192.0.2.7 - - ${GET} "198.51.100.1" "198.51.100.1"`],
    ['user agent', COMBINED.replace('curl/8', String.raw`x\" \"198.51.100.1\" rt=900 \\`)],
    ['X-Forwarded-For', `${COMBINED} "x rt=900 y"`],
  ])("a sender's %s changes no other field", async (_, line) => {
    expect((await read(line)).lines).toEqual([REQUEST]);
  });

  test('X-Forwarded-For at the start cannot hide the sender', async () => {
    const [{ client, forwarded = [] }] = (await read(`198.51.100.1 - x, ${COMBINED}`)).lines;
    expect([client, ...forwarded]).toContain('192.0.2.7');
  });

  test('each line that cannot be read is given with its number', async () => {
    const lines = [
      COMBINED,
      '',
      '2027/06/02 12:00:00 [error] 7#7: client: 192.0.2.7',
      at('31/Jun/2027:12:00:00 +0000'),
      at('02/Jun/2027:12:00:00'),
      `client.test - - ${GET}`,
      COMBINED.replace('curl', 'x'.repeat(300_000)),
      COMBINED,
      COMBINED.slice(0, 55),
    ];
    expect(await read(lines.join('\n'))).toEqual({
      lines: [REQUEST, { ...REQUEST, number: 8 }],
      unread: [3, 4, 5, 6, 7, 9],
    });
  });
});

const IIS = `#Software: Microsoft Internet Information Services 10.0
#Fields: date time s-ip cs-method cs-uri-stem s-port c-ip cs(User-Agent) cs(Referer) sc-status time-taken
2027-06-02 12:00:00 10.0.0.5 GET /cart 443 192.0.2.7 "a b" 200 31
#Fields: date time c-ip cs-host cs-method cs-uri-stem sc-status X-Forwarded-For
2027-06-02 12:00:00 192.0.2.7 App.test:8080 GET /cart 200 198.51.100.1,+198.51.100.2:4000
2027-06-02 12:00:00 192.0.2.7 GET /cart 200 -
`;

describe('W3C extended', () => {
  test('IIS, whose fields change in the middle', async () => {
    const forwarded = ['198.51.100.1', '198.51.100.2'];
    expect(await read(IIS)).toEqual({
      lines: [
        { ...REQUEST, number: 3, address: '10.0.0.5', port: 443, ms: 31 },
        { ...REQUEST, number: 5, host: 'app.test', port: 8080, forwarded },
      ],
      unread: [6],
    });
  });

  test('CloudFront, as a table and as JSON, with the host that was asked for', async () => {
    const row = {
      date: '2027-06-02',
      time: '12:00:00',
      'x-edge-location': 'AMS1',
      'c-ip': '192.0.2.7',
      'cs-method': 'GET',
      'cs(Host)': 'd1.cloudfront.test',
      'cs-uri-stem': '/cart',
      'sc-status': '200',
      'x-host-header': 'app.test',
      'time-taken': '2',
      'x-forwarded-for': '198.51.100.1,%20198.51.100.2',
    };
    const table = `#Fields: ${Object.keys(row).join(' ')}\n${Object.values(row).join('\t')}`;
    const forwarded = ['198.51.100.1', '198.51.100.2'];
    const line = { ...REQUEST, host: 'app.test', ms: 2000, forwarded };
    expect((await read(table)).lines).toEqual([{ ...line, number: 2 }]);
    expect((await read(JSON.stringify(row))).lines).toEqual([line]);
  });

  test('quoted values may hold spaces', async () => {
    const log = `#Fields: date time cs(User-Agent) c-ip cs-method cs-uri sc-status
"2027-06-02" "12:00:00" "a ""b"" c" "192.0.2.7" "GET" "/cart?id=1" "200"`;
    expect((await read(log)).lines).toEqual([{ ...REQUEST, number: 2 }]);
  });
});

describe('Zeek', () => {
  const row = {
    ts: NOON / 1000 + 0.5,
    'id.orig_h': '192.0.2.7',
    'id.orig_p': 40_000,
    'id.resp_h': '10.0.0.5',
    'id.resp_p': 443,
    proto: 'tcp',
    conn_state: 'SF',
  };
  const line = {
    kind: 'connection',
    time: NOON + 500,
    client: '192.0.2.7',
    clientPort: 40_000,
    address: '10.0.0.5',
    port: 443,
  };
  const table = (row) =>
    `#separator \\x09\n#fields\t${Object.keys(row).join('\t')}\n${Object.values(row).join('\t')}\n#close\t2027`;

  test.each([
    [{}, {}],
    [{ ts: NOON + 500 }, {}],
    [{ ts: '2027-06-02T12:00:00.500000Z' }, {}],
    [{ conn_state: 'S0' }, { unanswered: true }],
    [{ conn_state: 'OTH' }, { midstream: true }],
    [{ history: 'DadAFf' }, { midstream: true }],
    [{ conn_state: 'OTH', history: 'SAD' }, {}],
    [{ proto: 'udp', conn_state: 'S0' }, { protocol: 'udp' }],
    [{ proto: 'icmp' }, { protocol: 'icmp', port: undefined }],
  ])('reads %j as a table and as JSON', async (change, fields) => {
    const changed = { ...row, ...change };
    expect(await read(`${table(changed)}\n${JSON.stringify(changed)}`)).toEqual({
      lines: [3, 5].map((number) => ({ ...line, ...fields, number })),
      unread: [],
    });
  });

  test('its other logs are not taken for connections', async () => {
    const { conn_state: _, ...dns } = row;
    await expect(read(table(dns))).rejects.toThrow(/conn_state.*conn\.log/);
  });
});

describe('files', () => {
  test.each([
    ['CRLF and a byte-order mark', `\uFEFF${IIS.replaceAll('\n', '\r\n')}`],
    ['CR', IIS.replaceAll('\n', '\r')],
    ['UTF-16', Buffer.from(`\uFEFF${IIS}`, 'utf16le')],
    ['NULs around it', `${'\0'.repeat(300)}${IIS}${'\0'.repeat(300)}`],
  ])('%s changes nothing, wherever the chunks end', async (_, content) => {
    for (const size of [3, 4, 5, 4096]) expect(await read(content, size)).toEqual(await read(IIS));
  });

  test('every member of a gzip file is read, and one that is cut short is refused', async () => {
    const path = join(scratch(), 'logs');
    const bytes = Buffer.concat([gzipSync(`${COMBINED}\n`), gzipSync(IIS), gzipSync(COMBINED)]);
    writeFileSync(path, bytes);
    expect((await whole(inputFile(path))).lines.map(({ number }) => number)).toEqual([1, 4, 6, 8]);
    writeFileSync(path, bytes.subarray(0, -20));
    await expect(whole(inputFile(path))).rejects.toThrow(/cut short/);
  });

  test('a log with no entries is empty', async () => {
    for (const text of ['', '#Fields: date time c-ip\n'])
      expect(await read(text)).toEqual({ lines: [], unread: [] });
  });

  test('an unknown format is refused early, with the names of the known ones', async () => {
    async function* endless() {
      for (;;) yield Buffer.from('{"ip":"192.0.2.7"}\n'.repeat(100));
    }
    await expect(whole({ name: 'a.log', chunks: endless() })).rejects.toThrow(
      /^a\.log is in no log format.*combined.*W3C.*conn\.log/,
    );
  });

  test('a log is told from other files by its start', () => {
    const texts = [
      COMBINED,
      IIS.slice(0, 90),
      '{"type":"genesis"}',
      '# keys\na@b.test ssh-ed25519',
    ];
    expect(texts.map((text) => looksLikeLog(Buffer.from(text)))).toEqual([
      true,
      true,
      false,
      false,
    ]);
  });
});
