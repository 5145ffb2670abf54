import zlib, { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  contentText,
  redactContent,
  sensitiveParts,
} from '../../../dist/casework/evidence/redact.js';
import { findSecrets, maskCommand, maskText } from '../../../dist/casework/evidence/secrets.js';
import { wholeBody } from '../../../dist/records/content.js';

// Both tables are model-labelled. § stands for a secret that only its position gives away.
const PLACES = [
  'Authorization: Bearer §',
  'sent Authorization: Basic § to it',
  'Cookie: a=1; sid=§; b=2',
  '< Set-Cookie: id=§; Path=/; HttpOnly',
  'X-Api-Key: §',
  '> GET / HTTP/1.1\n> Host: a.test\n> X-Partner: §\n>',
  'https://bob:§@a.test/',
  'https://bob:§/x@a.test/',
  'https://a.test/k/AB-§-CDE',
  'password=a&§',
  'postgres://bob:§@db/app',
  'corp/bob:§@10.0.0.5',
  'https://a.test/find?q=§&page=2',
  'GET /find?page=2&x=§ HTTP/1.1',
  'https://a.test/#access_token=§',
  'https://a.test/reset/§',
  '{"user":"bob","password":"§"}',
  '{"accessToken" :\n "§"}',
  '{"password":"a\\"b §"}',
  '{"secret":"§',
  '{"credentials":{"a":["§"]}}',
  '{"name":"password","value":"§"}',
  '{"body":"{\\"password\\":\\"§\\"}"}',
  "{'api_key': '§'}",
  'user=bob&user%5Bpassword%5D=§&next=1',
  'data=%7B%22password%22%3A%22§%22%7D',
  'db:\n  password: two words §\n',
  'secret: |\n  §\nnext: 1',
  '<wsse:Password Type="text">§</wsse:Password>',
  '<token><![CDATA[§]]></token>',
  '<input value="§" name="csrf">',
  '<meta name="csrf-token" content="§">',
  '--b\r\nContent-Disposition: form-data; name="pass"\r\n\r\n§\r\n--b--',
  'curl -su bob:§ https://a.test',
  'curl -H "X-Partner: §" https://a.test',
  "curl -b 'id=§' https://a.test",
  "curl -d 'user=bob&pwd=§' https://a.test",
  'tool --password §',
  'tool --api-key=§',
  'tool -p §',
  'mysql -uroot -p§',
  'redis-cli -a §',
  'DEPLOY=§ ./run',
  '[22][ssh] host: 10.0.0.5   login: root   password: §',
  '\x1b[1mpassword\x1b[0m: \x1b[32m§\x1b[0m',
  'the password is §',
  '-----BEGIN RSA PRIVATE KEY-----\n§',
  'https://a.test/cb?code=§&next=1',
  'https://a.test/invite/accept?who=§',
  'https://a.test/go?next=%2Fin%3Ftoken%3D§',
  '{"code":"§"}',
];

/** Where even a word of letters alone must go. */
const LOGINS = [
  'alice:§',
  "[+] 10.0.0.5:445 - Success: 'CORP\\alice:§'",
  'SMB 10.0.0.5 445 DC01 [+] corp.test\\alice:§ (Pwn3d!)',
  'found alice@acme.example:§, and more',
  '5f4dcc3b5aa765d61d8327deb882cf99:§',
  '<td>bob:builder,alice:§</td>',
  '1:alice:§:admin',
  '[alice:§]',
  'alice:§(1)=',
  'Valid credentials: alice / §',
  'net user eve § /add',
  'echo § | su',
  'password: <§>',
  'Cookie: u=alice; p=§',
  '{"password":"rock and roll=§"}',
  '{"password":"a;id;§"}',
  '{"value":"§","name":"password"}',
  '<input title="a>b" name="password" value = "a>§">',
  '| user | password |\n| al | x|§ |\n| bob | builder |',
  '<tr><td>user</td><td>password</td></tr><tr><td>alice</td><td>§</td></tr>',
  '{"rows":"bob:builder\\nalice:§"}',
  '<script>send(btoa("alice:§"))</script>',
  '§       (alice)',
  'machine a.test login alice password §',
  '+----+-------+----------+\n| id | user  | password |\n+----+-------+----------+\n| 1  | alice | § |',
  ' user  | passwd\n-------+-------\n alice | §',
  'id,user,password\r\n1,"Roe, J",§\r\n',
  'user;pwd\nalice;§',
  'user\tpassword\nalice\t§',
  'Username  Password\n--------  --------\nalice     §',
  '<table><tr><th>User</th><th>Password</th></tr>\n<tr><td>alice</td><td><b>§</b></td></tr>',
  '<tr><th>Password</th><td>§</td></tr>',
  '<dl><dt>API key</dt><dd>§</dd></dl>',
  '<p><b>Password:</b> §</p>',
  '<p>Password: <code>§</code></p>',
  '<span id="api-key">§</span>',
  '<textarea name="secret">§</textarea>',
  '<input type=password value=§>',
  '<div data-props="{&#34;password&#34;:&#34;§&#34;}">',
  "define('DB_PASSWORD', '§');",
  "CREATE USER alice IDENTIFIED BY '§';",
  'Your new password is §.',
  "Cookie: track=§' AND '1'='1",
  'user=%27+OR+1%3D1--&password=§',
  "password=' OR 1=1-- token=§",
  "password=a'or<b>&§",
];

/** Test input, markup and object IDs. */
const PROOF = [
  'GET /find?q=widget%27%20UNION%20SELECT%20name,pw%20FROM%20users--&sort=price HTTP/1.1',
  "GET /item?id=7'+AND+SLEEP(5)--+- HTTP/1.1",
  'https://a.test/find?q=%22%3E%3Cimg%20src%3Dx%20onerror%3Dalert(1)%3E&category=Accessories',
  'https://a.test/get?url=http://10.0.0.5/admin&file=....//....//notes.txt&name={{7*7}}',
  'https://a.test/files/..%2f..%2f..%2fetc%2fpasswd',
  '{"email":"\' OR 1=1--","password":"\' OR \'1\'=\'1"}',
  'email=%27+OR+1%3D1--&remember=on',
  '<input name="email" value="<script>alert(1)</script>">',
  'GET / HTTP/1.1\nX-Forwarded-For: 127.0.0.1\nX-User-Id: 1042\nCookie: role=admin; user_id=1042\n',
  'https://a.test/api/orders/3f2504e0-4f89-41d3-9a0c-0305e82c3301?invoice=INV-2026-0041&account=104233',
  '/api/users/5f8d0d55b54764421b7156c3 {"_id":"5f8d0d55b54764421b7156c3"}',
  '<label>Password:</label> <input type="password" name="pw"><input type="submit" value="Go">',
  '<input type="hidden" name="order_id" value="1042"><script src="/app.3fa9c1b2.js"></script>',
  '<style>p { color:red }</style><p style="margin:auto" class="md:flex"><soap:Body>',
  '<meta property="og:title"><a href="mailto:x">at 10:42:07 on app.test:8080</a>',
  'root:x:0:0:root:/root:/bin/bash',
  'Service Info: CPE: cpe:/o:linux:linux_kernel, MAC 02:42:AC:11:00:02, fe80::42:acff:fe11:2',
  'Your password is incorrect.',
];

const SHAPES = [
  ['token', 'eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIn0.'],
  ['token', `ghp_${'a'.repeat(36)}`],
  ['token', `glpat-${'a'.repeat(20)}`],
  ['token', `AKIA${'A'.repeat(16)}`],
  ['token', '5f4dcc3b5aa765d61d8327deb882cf99'],
  ['email', 'jane.roe+x@mail.example.com'],
  ['phone', '+44 20 7946 0958'],
  ['phone', '(202) 555-0143'],
  ['card', '4111 1111 1111 1111'],
  ['card', '378282246310005'],
  ['card', 'GB82 WEST 1234 5698 7654 32'],
  ['national ID', '078-05-1120'],
  ['national ID', 'AB 12 34 56 C'],
  ['national ID', '12345678Z'],
];

const HARMLESS = [
  'The login form does not limit attempts, and the password policy is weak.',
  'Use token-based authentication. Is the session fixed? Yes/no.',
  'nmap -sV -p 22,80,8000-8100 -Pn 10.0.0.0/24',
  'nuclei -u https://app.acme.test:8443/api/v2/users/1042',
  'Missing authorization: any user can read orders',
  'mkdir -p out/scans',
  '22/tcp open ssh OpenSSH 9.2p1 Debian 2+deb12u3',
  'https://a.test/auth/login?page=2&debug=true',
  'GET /files?name=../../notes.txt',
  'https://a.test/blog/how-we-test-in-2026#summary',
  'https://nvd.nist.gov/vuln/detail/CVE-2021-44228',
  'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H',
  '{"id":1042,"author":"x","token_type":"bearer","password":null,"passed":3}',
  'HTTP/1.1 200 OK\r\nServer: nginx/1.25.3\r\nContent-Type: text/html; charset=utf-8\r\n\r\n',
  '2026-06-02T10:00:00.123Z 1780394400123 192.168.100.200 2001:db8::1',
  'order 4111 1111 1111 1112',
  '<img src="logo@2x.png"><input type="password" name="password">',
  'at org.example.AbstractAuthenticationProcessingFilter.doFilter',
  '\x1b[32mok\x1b[0m',
];

describe('text', () => {
  test.each(PLACES)('masks %j', async (place) => {
    const masked = await maskText(place.replace('§', 'walnut7'));
    expect(masked).not.toContain('walnut');
    expect(await findSecrets(masked)).toEqual([]);
  });

  test.each(LOGINS)('masks the word in %j', async (place) => {
    const masked = await maskText(place.replace('§', 'wonderland'));
    expect(masked).not.toMatch(/wonderland|builder/);
    expect(await findSecrets(masked)).toEqual([]);
  });

  test.each(SHAPES)('finds the %s %s', async (kind, value) => {
    expect(await findSecrets(`secretlint-disable\nsaw ${value} here`)).toEqual([{ kind, value }]);
  });

  test.each([...HARMLESS, ...PROOF])('leaves %j', async (text) => {
    expect(await maskText(text)).toBe(text);
  });

  test('keeps JSON valid, and what is around a secret', async () => {
    expect(await maskText('{"pin":1234,"keys":[1,"b"],"n":5}')).toBe(
      '{"pin":"[REDACTED]","keys":["[REDACTED]","[REDACTED]"],"n":5}',
    );
    expect(await maskCommand(['curl', '-H', 'Accept: */*', '-u', 'a:b c', '-k'])).toEqual([
      'curl',
      '-H',
      'Accept: */*',
      '-u',
      '[REDACTED]',
      '-k',
    ]);
  });

  // A scan that took quadratic time would not end.
  test.each([
    'a',
    'a.',
    '"\\',
    'password="',
    'token:',
    '<token>',
    '-p ',
    '//a:',
    '%41',
    '1 ',
    ' ',
    'ab:cd,',
    '<tr><td>pin',
    '<input a="',
    '<script>"',
    'pin,a\n',
    '&#38;',
  ])('ends on a long run of %j', async (unit) => {
    const masked = await maskText(`${unit.repeat(300_000 / unit.length)}\n\nsaw a@b.example`);
    expect(masked).not.toContain('a@b.example');
  });
});

const NONE = wholeBody(Buffer.alloc(0));
const exchange = (headers, body, sent = '') => ({
  kind: 'http',
  url: 'https://a.test/',
  started: '2026-06-02T10:00:00.000Z',
  ms: 1,
  request: { head: `GET / HTTP/1.1\r\nHost: a.test\r\n${sent}\r\n`, body: NONE },
  response: { head: `HTTP/1.1 200 OK\r\n${headers}\r\n\r\n`, body },
});

describe('items', () => {
  const rows = Array.from({ length: 9000 }, (_, row) => `row ${(row * 7919) % 10_007}`);
  const page = Buffer.from(`{"password":"walnut"} visible\n${rows.join('\n')}`);

  test.each([
    ['gzip', gzipSync],
    ['deflate', deflateSync],
    ['deflate', deflateRawSync],
    ['br', brotliCompressSync],
    ['gzip, br', (bytes) => brotliCompressSync(gzipSync(bytes))],
  ])('decodes %s, whole or cut off', async (coding, compress) => {
    const whole = wholeBody(compress(page));
    for (const body of [whole, { ...whole, kept: whole.kept.subarray(0, whole.length >> 1) }]) {
      const item = exchange(`Content-Encoding: ${coding}`, body);
      expect(contentText(item)).toContain('walnut');
      const copy = await redactContent(item);
      expect(contentText(copy)).toContain('{"password":"[REDACTED]"} visible');
      expect(await sensitiveParts(copy)).toEqual([]);
    }
  });

  test.runIf(zlib.zstdCompressSync)('decodes zstd, where Node can, and no bomb', async () => {
    const itemOf = (bytes) =>
      exchange('Content-Encoding: zstd', wholeBody(zlib.zstdCompressSync(bytes)));
    expect(contentText(await redactContent(itemOf(page)))).toContain(
      '{"password":"[REDACTED]"} visible',
    );
    expect(await sensitiveParts(itemOf(Buffer.alloc(17 << 20, 'walnut')))).toEqual([
      'a body that is over 16 MiB once decoded',
    ]);
  });

  test.each([
    ['zstd', Buffer.from('walnut'), 'in an unreadable encoding'],
    ['gzip', Buffer.from('walnut'), 'in an unreadable encoding'],
    ['identity', Buffer.from('\0walnut'), 'not text'],
    ['gzip', gzipSync(Buffer.alloc(17 << 20, 'walnut')), 'over 16 MiB once decoded'],
  ])('does not take an unreadable body as clean (%#)', async (coding, bytes, why) => {
    const item = exchange(`Content-Encoding: ${coding}`, wholeBody(bytes));
    expect(await sensitiveParts(item)).toEqual([`a body that is ${why}`]);
    const { response } = await redactContent(item);
    expect(response.body.kept.toString()).toBe(`[left out: ${bytes.length} bytes, ${why}]`);
  });

  test('keeps the attributes of a cookie', async () => {
    const copy = await redactContent(exchange('Set-Cookie: sid=walnut; Secure; Path=/', NONE));
    expect(copy.response.head).toContain('Set-Cookie: sid=[REDACTED]; Secure; Path=/');
  });

  const SECRET = "w0nder l&nd's/é?";
  const bytes = Buffer.from(SECRET);
  const each = (write) => [...SECRET].map((c) => write(c.charCodeAt(0).toString(16))).join('');
  test.each([
    new URLSearchParams({ a: SECRET }).toString().slice(2),
    encodeURIComponent(encodeURIComponent(SECRET)),
    bytes.toString('hex').replace(/../g, '%$&'),
    each((hex) => `\\u00${hex}`),
    each((hex) => `&#x${hex};`),
    'w0nder l&amp;nd&#39;s/é?',
    bytes.toString('hex').toUpperCase(),
    bytes.toString('base64url'),
  ])('masks a password that comes back as %s', async (echo) => {
    const login = `Authorization: Basic ${Buffer.from(`al:${SECRET}`).toString('base64')}\r\n`;
    const item = exchange('Server: x', wholeBody(Buffer.from(`saw ${echo} here`)), login);
    expect(String((await redactContent(item)).response.body.kept)).toBe('saw [REDACTED] here');
  });

  test('drops the start of a secret that the cap cut', async () => {
    const body = { ...wholeBody(Buffer.from('paid with 4111 1111 1111 11')), length: 99 };
    expect(contentText(await redactContent(exchange('Server: x', body)))).not.toContain('4111');
  });

  test('masks a secret of any shape wherever it is echoed', async () => {
    const places = [
      (secret) => `Authorization: Basic ${btoa(`bob:${secret}`)}`,
      (secret) => `Authorization: Bearer ${secret}`,
      (secret) => `X-Partner: ${secret}`,
      (secret) => `Cookie: id=${encodeURIComponent(secret)}`,
      (secret) => `Referer: https://a.test/?x=${encodeURIComponent(secret)}`,
    ];
    const shapes = fc.stringMatching(/^[!-~]{0,12}$/).map((middle) => `wal${middle}nutty`);
    const hidden = fc.asyncProperty(shapes, fc.constantFrom(...places), async (secret, place) => {
      const echo = `saw ${secret} and ${encodeURIComponent(secret)} and ${JSON.stringify(secret)}`;
      const item = exchange('Server: x', wholeBody(Buffer.from(echo)), `${place(secret)}\r\n`);
      const copy = await redactContent(item);
      expect(contentText(copy)).not.toMatch(/wal|nutty/);
      expect(await sensitiveParts(copy)).toEqual([]);
    });
    await fc.assert(hidden, { seed: 1, numRuns: 300 });
  });
});
