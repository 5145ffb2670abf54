import fc from 'fast-check';
import { expect, test } from 'vitest';
import { interpret } from '../../../src/authoring/import/spelling.js';
import { isDiagnosticText, parsePattern } from '../../../src/policy/scope/pattern.js';

/** The fate, then each entry that applies, with its ports after `@`. */
function reading(side, entry) {
  const fields = typeof entry === 'string' ? { text: entry } : entry;
  const { fate, entries, meanwhile, blocks } = interpret({ side, where: 'list:1', ...fields });
  const word = { converted: 'is', needs_review: blocks ? 'blocks' : 'review' }[fate] ?? fate;
  const hosts = (entries ?? meanwhile ?? []).map(({ host, ports }) =>
    ports ? `${host}@${ports}` : host,
  );
  return [word, ...hosts].join(' ');
}

const INCLUSIONS = [
  [' “App.X.example”, ', 'is app.x.example'],
  ['sh\u00adop.x.example\u200b', 'is shop.x.example'],
  ['*. x.example', 'is *.x.example'],
  ['\\*.x.example', 'is *.x.example'],
  ['.x.example', 'is *.x.example'],
  ['http(s)://*.x.example/*', 'is https://*.x.example/*'],
  ['[x.example](https://x.example)', 'is https://x.example'],
  ['sos-*.x.example', 'is sos-*.x.example'],
  ['*dev.x.example', 'is *dev.x.example'],
  ['a.example,b.example; c.example and d.example', 'is a.example b.example c.example d.example'],
  ['https://x.example/a,b', 'is https://x.example/a,b'],
  ['(a|b).x.example', 'is a.x.example b.x.example'],
  ['web[08-10].x.example', 'is web08.x.example web09.x.example web10.x.example'],
  ['x.example (production)', 'is x.example'],
  ['Back end: api.x.example', 'is api.x.example'],
  ['x.example and its subdomains', 'is x.example *.x.example'],
  ['All subdomains of x.example', 'is *.x.example'],
  ['x.example (port 8443 only)', 'is x.example@8443'],
  ['x.example:80,8000-8100', 'is x.example@80,8000-8100'],
  ['https://x.example/App/#/home', 'is https://x.example/App/'],
  ['https://x.example/users/{id}/keys', 'is https://x.example/users/*/keys'],
  ['192.0.2.5 – 192.0.2.9', 'is 192.0.2.5-192.0.2.9'],
  ['192.0.2.0 255.255.255.240', 'is 192.0.2.0/28'],
  ['192.0.2.1,5-7', 'is 192.0.2.1 192.0.2.5-192.0.2.7'],
  ['192.0.2.1,192.0.2.5', 'is 192.0.2.1 192.0.2.5'],
  ['10.0.1-2.1-254', 'is 10.0.1.1-10.0.1.254 10.0.2.1-10.0.2.254'],
  ['10.2,3.*.-', 'is 10.2.0.0/15'],
  ['192.0.2.0/28 and 2001:DB8::/48', 'is 192.0.2.0/28 2001:db8::/48'],
  ['AWS:123456789012', 'is aws:123456789012'],
  ['dc01', 'is dc01'],
  ['github.com', 'is github.com'],
  [{ text: 'x.example', ports: 'tcp/80; HTTPS (8443), ssh' }, 'is x.example@80,8443,22'],
  [{ text: 'x.example', ports: 'All' }, 'is x.example'],
  [{ text: 'x.example', ports: 'All TCP' }, 'is x.example@tcp'],
  [{ text: 'x.example', ports: '1-65535' }, 'is x.example@tcp'],
  [{ text: 'x.example', ports: '443, 161/UDP, ICMP' }, 'is x.example@443,udp/161,icmp'],
  [{ text: 'x.example', ports: 'TCP 22; UDP 500 - 501' }, 'is x.example@22,udp/500-501'],
  [{ text: 'x.example', ports: '53 (TCP/UDP)' }, 'is x.example@53,udp/53'],
  ['x.example (53/udp)', 'is x.example@udp/53'],
  ['192.0.2.5:161/udp', 'is 192.0.2.5@161/udp'],
  ['x.example:icmp', 'is x.example@icmp'],
  [{ text: 'x.example:443', ports: '80, 443' }, 'is x.example:443'],
  [{ text: 'https://x.example', name: '*.x.example' }, 'is https://x.example *.x.example'],
  [{ text: 'https://x.example', name: 'y.example' }, 'is https://x.example'],
  [{ text: 'https://x.example', name: '*.y.example' }, 'review https://x.example'],
  [{ text: '^x', meaning: [{ host: 'x.example' }], doubt: 'Inexact.' }, 'review x.example'],
  ...[
    '*x.example',
    'www.x.*',
    '*.x.*/Mobile*',
    '192.0.2.5/28',
    '192.0.2.9-192.0.2.5',
    '192.0.2.010',
    '192.0.2.x',
    '10.*.*.1',
    'x.example/24',
    '<your-name>.x.example',
    'test-###.x.example',
    'x.example@evil.example',
    'https://x.example/?tenant=1',
    'https://x.example/{your-account}',
    '*.x.example (except pay.x.example)',
    'x.example (login page only)',
    'x.example (443)',
    'x.example (UDP 53, 161)',
    'Not in scope: x.example',
    'open redirect at *.x.example',
    '*.x.example AND 192.0.2.0/24',
    'x.example, github.com/x',
    'https://docs.google.com/spreadsheets/d/1',
    '████',
    'Website',
    '',
    `${'a'.repeat(9000)}.example`,
    { text: 'x.example', ports: 'U:53,161' },
    { text: 'x.example', ports: 'sctp/2905' },
    { text: 'x.example:22', ports: '443' },
    { text: 'x.example', doubt: 'Struck through.' },
    { text: '*.x.example', type: 'SOURCE_CODE' },
  ].map((entry) => [entry, 'review']),
  ...[
    { text: 'https://github.com/x/y', type: 'URL' },
    'https://GitHub.com:443/x/*',
    'git@git.x.example:x/y.git',
    'https://play.google.com/store/apps/details?id=com.x',
    'https://apps.apple.com/app/id1',
    'https://marketplace.atlassian.com/apps/1?hosting=cloud',
    'Our SDK (https://www.npmjs.com/package/x)',
    'com.x.android',
    'com.x.shop',
    { text: 'https://x.example/download', type: 'DOWNLOADABLE_EXECUTABLES' },
  ].map((entry) => [entry, 'asset']),
];

const EXCLUSIONS = [
  ['x.example (supplier)', 'is x.example'],
  ['192.0.2.5/28', 'is 192.0.2.0/28'],
  ['https://x.example/a?b=1', 'is https://x.example/a'],
  ['*x.example/pay', 'is *x.example/pay *.x.example/pay'],
  ['mail*x.example', 'is mail*x.example mail*.x.example'],
  ['www.x.*', 'is www.x.* www.x.*.*'],
  ['x.example.com | .net', 'is x.example.com x.example.net'],
  [{ text: 'pay.x.example', type: 'android' }, 'is pay.x.example'],
  [{ text: 'https://x.example', name: '*.y.example' }, 'is https://x.example *.y.example'],
  [{ text: 'https://x.example/blog', name: 'x.example' }, 'is https://x.example/blog'],
  [{ text: 'x.example', ports: '22' }, 'is x.example@22'],
  [{ text: 'x.example', ports: 'management' }, 'blocks x.example'],
  [{ text: 'x.example:22', ports: '443' }, 'blocks x.example:22 x.example@443'],
  ['Anything on a.example (e.g. b.example).', 'blocks a.example b.example'],
  ['a.example (and b.example)', 'blocks a.example b.example'],
  ['a.example/b.example', 'blocks a.example b.example'],
  ['*.a.example/*.b.example', 'is *.a.example *.b.example'],
  ['192.0.2.4{0,1}', 'is 192.0.2.40 192.0.2.41'],
  ['<name>.x.example', 'blocks *.x.example'],
  ['www.x.<country>', 'blocks www.x.* www.x.*.*'],
  ['^.*\\.x\\.example$', 'blocks *.x.example'],
  ['pay.x. example', 'blocks pay.x.example'],
  ['192.0.2.x', 'blocks 192.0.2.0/24'],
  ['192.0.2.010', 'blocks 192.0.2.10'],
  ['192.0.2.9-192.0.2.5', 'blocks 192.0.2.5-192.0.2.9'],
  ['10.*.*.1', 'blocks 10.0.0.1-10.255.255.1'],
  ['/logout', 'blocks */logout'],
  ['fileserver', 'blocks fileserver'],
  ['the dc01 server', 'blocks dc01'],
  ['████', 'blocks'],
  ['Phishing', 'rule'],
  ['Outdated libraries (e.g. Node.js 8.1), or a missing security.txt', 'rule'],
  [{ text: 'com.x.app', type: 'GOOGLE_PLAY_APP_ID' }, 'asset'],
];

const titled = (rows) => rows.map((row) => [JSON.stringify(row[0]).slice(0, 70), ...row]);

test.each(titled(INCLUSIONS))('the inclusion %s', (_, entry, expected) => {
  expect(reading('in', entry)).toBe(expected);
});

test.each(titled(EXCLUSIONS))('the exclusion %s', (_, entry, expected) => {
  expect(reading('out', entry)).toBe(expected);
});

test('a remark is kept with its host', () => {
  const { entries } = interpret({ side: 'out', where: 'list:1', text: 'x.example (supplier)' });
  expect(entries).toEqual([{ host: 'x.example', reason: 'supplier' }]);
});

test('any text gives entries that the ROE can read, and an excluded name is never only a rule', () => {
  const piece = fc.constantFrom(
    ...[
      'x.example',
      '192.0.2.1',
      'https://',
      '2001:db8::',
      'and',
      '80',
      'a',
      ...' *.,|/:-()[]{}<>@#?\\',
    ],
  );
  const texts = fc.array(piece, { maxLength: 8 }).map((pieces) => pieces.join(''));
  const property = fc.property(texts, fc.constantFrom('in', 'out'), (text, side) => {
    const { fate, entries, meanwhile } = interpret({ side, where: 'list:1', text });
    for (const { host, ports } of entries ?? meanwhile ?? []) {
      expect(isDiagnosticText(parsePattern(host, side, ports))).toBe(false);
    }
    if (side === 'out' && /x\.example|192\.0\.2\.1/.test(text)) expect(fate).not.toBe('rule');
  });
  fc.assert(property, { seed: 3, numRuns: 5000 });
});
