import { beforeAll, describe, expect, test } from 'vitest';
import { Engagement } from '../support/engagement.js';
import { jsonLines } from '../support/run.js';

const SCOPE = {
  in_scope_targets: [
    '*.lab.test',
    'https://api.shop.test/v2/',
    'api.shop.test/docs',
    'http://old.shop.test',
    'https://admin.shop.test:8443/*',
    { host: 'db.shop.test', ports: [5432, '6000-6001'] },
  ],
  out_of_scope_targets: ['billing.lab.test', 'db.shop.test:6001'],
};
let engagement;
beforeAll(async () => {
  engagement = await Engagement.authorized(SCOPE);
});

const filter = async (input, flags = [], own = engagement) => {
  const result = await own.start(['filter', ...flags], { input }).done;
  return { ...result, lines: result.stdout.split('\n').filter(Boolean) };
};

test('passes what is allowed as it was written, in order', async () => {
  const good = ['B.lab.test', 'https://a.lab.test/x?y=1 [200] [nginx]', 'B.lab.test'];
  expect(await filter(`# hosts\n${good.join('\r\n')}`)).toMatchObject({ status: 0, lines: good });
  const bad = ['billing.lab.test', 'a.lab.test evil.test', 'https://a.lab.test/ evil.test', '{'];
  expect(await filter(bad.join('\n'))).toMatchObject({
    status: 1,
    lines: [],
    stderr: expect.stringContaining('4 dropped (1 out_of_scope, 3 malformed_target)'),
  });
});

test('narrows a bare host to its allowed URLs and ports', async () => {
  const input = 'api.shop.test\nold.shop.test\nadmin.shop.test\ndb.shop.test\napi.shop.test:80';
  expect((await filter(input)).lines).toEqual([
    'https://api.shop.test/v2/',
    'https://api.shop.test/docs',
    'http://old.shop.test',
    'https://admin.shop.test:8443/',
    'db.shop.test:5432',
    'db.shop.test:6000',
    'http://api.shop.test/v2/',
    'http://api.shop.test/docs',
  ]);
  expect((await filter('https://api.shop.test/v1\napi.shop.test:22')).lines).toEqual([]);
});

test('reads the JSON lines of common tools', async () => {
  const good = [
    { host: 'a.lab.test', input: 'lab.test', source: 'crtsh' },
    { url: 'https://a.lab.test', host: '192.0.2.1', port: '443' },
    { host: 'db.shop.test', ip: '192.0.2.1', port: 5432 },
    { request: { endpoint: 'https://a.lab.test/app.js' } },
  ];
  const bad = [
    { host: 'db.shop.test', port: 22 },
    { url: 'https://a.lab.test', host: 'billing.lab.test' },
    { input: 'a.lab.test' },
  ];
  const input = [...bad, ...good, { host: 'old.shop.test', n: 1 }].map(JSON.stringify).join('\n');
  expect(jsonLines((await filter(input)).stdout)).toEqual([
    ...good,
    { host: 'http://old.shop.test', n: 1 },
  ]);
  expect((await filter(input, ['--field', 'input'])).lines).toEqual(['{"input":"a.lab.test"}']);
});

test('records each dropped line once, however often and wherever it comes again', async () => {
  const own = await Engagement.authorized(SCOPE);
  const input = 'x.test\nbilling.lab.test\nx.test\nhttps://y.test/t0ken?k=s3cret\napi.shop.test\n';
  await Promise.all([filter(input, [], own), filter(input, [], own)]);
  const refused = await own.log('--refused');
  expect(refused.map(({ host, reason, rule, door }) => [host, reason, rule, door])).toEqual([
    ['x.test', 'out_of_scope', null, 'filter'],
    ['billing.lab.test', 'out_of_scope', 'billing.lab.test', 'filter'],
    ['y.test', 'out_of_scope', null, 'filter'],
  ]);
  expect(JSON.stringify(refused)).not.toMatch(/t0ken|s3cret/);
});

test('streams, and passes nothing after a stop', async () => {
  const own = await Engagement.authorized(SCOPE);
  const running = own.start(['filter'], { keepOpen: true });
  running.child.stdin.write('a.lab.test\n');
  await running.says(/a\.lab\.test/);
  await own.must('stop');
  running.child.stdin.end('b.lab.test\n');
  expect(await running.done).toMatchObject({ status: 1, stdout: 'a.lab.test\n' });
  expect((await filter('a.lab.test', [], own)).output).toMatch(/^remit: Nothing.*remit resume/);
});

test('asks any scope file with --roe', async () => {
  const list = engagement.write('list.txt', '*.other.test\n!no.other.test\n');
  const input = Buffer.from('\uFEFFyes.other.test\r\nno.other.test\r\n', 'utf16le');
  expect((await filter(input, ['--roe', list])).lines).toEqual(['yes.other.test']);
});

describe('every destination on a line', () => {
  let own;
  beforeAll(async () => {
    own = await Engagement.authorized({
      in_scope_targets: ['*.lab.test', '203.0.113.0/24', 'https://api.shop.test/v2/'],
      out_of_scope_targets: [
        'billing.lab.test',
        '203.0.113.9',
        '203.0.113.5:22',
        'a.lab.test:22',
        'a.lab.test:udp/161',
        '2001:db8::9',
      ],
    });
  });
  const written = (line) => (typeof line === 'string' ? line : JSON.stringify(line));
  const sift = (lines) => filter(lines.map(written).join('\n'), [], own);
  const url = 'https://a.lab.test';
  const host = 'a.lab.test';

  test('an allowed line passes as its tool wrote it', async () => {
    const lines = [
      `${url} [200] [Home [beta], 1.2] [ASP.NET,Vue.js,IIS:10.0] [198.51.100.1] [x.cdn.test]`,
      `${url} [302] [https://b.lab.test/login]`,
      'a.lab.test [A] [198.51.100.1]',
      'a.lab.test,[crtsh,alienvault]',
      'a.lab.test,198.51.100.1,crtsh',
      `[a] [GET] ${url}/x?y[]=1,2`,
      `[form] [POST] ${url}/login [{"user":["a b"]}]`,
      `[tech-detect:nginx] [http] [info] ${url} ["10.0.0.1"]`,
      'a.lab.test (FQDN) --> a_record --> 198.51.100.1 (IPAddress)',
      'a.lab.test (FQDN) --> cname_record --> x.cdn.test (FQDN)',
      'a.lab.test (FQDN) --> mx_record --> mail.lab.test (FQDN)',
      { host, ip: '203.0.113.1', port: { Port: 161, Protocol: 0, TLS: false } },
      { ip: '203.0.113.5', ports: [{ port: 80, proto: 'tcp' }, { port: 443 }] },
      { name: host, domain: 'lab.test', addresses: [{ ip: '198.51.100.1', cidr: '0.0.0.0/0' }] },
      { url, port: '443', location: '/', cname: ['x.cdn.test'], resolvers: ['127.0.0.53:53'] },
    ].map(written);
    expect(await sift(lines)).toMatchObject({ status: 0, lines });
  });

  test('colour is taken off', async () => {
    const { lines } = await sift([`${url} [\x1b[32m200\x1b[0m]`, `[\x1b[34ma\x1b[0m] ${url}/x`]);
    expect(lines).toEqual([`${url} [200]`, `[a] ${url}/x`]);
  });

  test('a refused address, alias, port or second host drops the line', async () => {
    const lines = [
      { host, ip: '203.0.113.9' },
      { host, ip: '203.0.113.5', port: 22 },
      { host, IP: '198.51.100.1, 203.0.113.9' },
      { url, host: '203.0.113.9' },
      { url, a: ['198.51.100.1', '203.0.113.9'] },
      { url, aaaa: ['2001:db8::9'] },
      { url, host_ip: '169.254.169.254' },
      { url, cname: ['Billing.lab.test.'] },
      { url, port: 22 },
      { url, host: 'a.lab.test:22' },
      { url, hostname: 'other.test', ip: '203.0.113.1' },
      { 'matched-at': url, url: 'https://other.test' },
      { host: '203.0.113.1', ip: '198.51.100.1' },
      { name: host, addresses: [{ ip: '203.0.113.9' }] },
      { host, port: { Port: 22, Protocol: 0 } },
      { host, port: { Port: 161, Protocol: 1 } },
      { host, ports: [80, '22/tcp'] },
      { host, ports: '20-25' },
      { host, ports: { 22: 'open' } },
      { ip: '203.0.113.5', ports: [{ port: 80 }, { port: 22, proto: 'tcp' }] },
      { host: 'api.shop.test', ip: '203.0.113.9' },
      `${url} [\x1b[32m200\x1b[0m] [203.0.113.9]`,
      `${url} [200] [billing.lab.test]`,
      `${url} [200] other.test [x]`,
      'a.lab.test\x1b[0m.other.test',
      'a.lab.test,203.0.113.9,crtsh',
      'a.lab.test,other.test',
      'a.lab.test 198.51.100.1',
      'billing.lab.test,[crtsh]',
      '[a] [GET] https://billing.lab.test/',
      '[2001:db8::9] a.lab.test',
      'a.lab.test (FQDN) --> aaaa_record --> 2001:db8::9 (IPAddress)',
      'a.lab.test (FQDN) --> cname_record --> billing.lab.test (FQDN)',
      '64500 (ASN) --> announces --> 203.0.113.0/24 (Netblock)',
    ];
    expect(await sift(lines)).toMatchObject({ status: 1, lines: [] });
    expect(await own.log('--refused')).toContainEqual(
      expect.objectContaining({ host, address: '203.0.113.9', rule: '203.0.113.9' }),
    );
  });

  test('an allowed target is kept without the refused place that it points to', async () => {
    const { lines, stderr } = await sift([
      `${url} [302] [https://sso.other.test/]`,
      'a.lab.test (FQDN) --> mx_record --> billing.lab.test (FQDN)',
      { url, location: '//billing.lab.test/', final_url: 'https://b.lab.test/' },
      { request: { endpoint: url }, xhr: [{ endpoint: 'https://other.test/', method: 'GET' }] },
      'api.shop.test,[crtsh]',
    ]);
    expect(lines).toEqual(
      [
        url,
        host,
        { url, final_url: 'https://b.lab.test/' },
        { request: { endpoint: url }, xhr: [{ method: 'GET' }] },
        'https://api.shop.test/v2/',
      ].map(written),
    );
    expect(stderr).toContain('0 lines passed, 5 narrowed, 0 dropped');
    expect((await own.log('--refused')).map(({ host }) => host)).toContain('sso.other.test');
  });
});
