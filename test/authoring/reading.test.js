import { describe, expect, test } from 'vitest';
import { decodeText } from '../../dist/base/text-file.js';
import { Draft } from '../../dist/policy/roe/draft.js';
import { parseAuthorizers } from '../../dist/policy/signatures/authorizers.js';
import { readDraft } from '../../src/index.js';
import { sshKey } from '../support/engagement.js';

const ROE = `engagement_id: ACME-1
type: web
authorizer:
  name: Zoë
  email: "ciso@acme.test"
in_scope_targets:
  - "*.acme.test"
out_of_scope_targets:
  - host: "billing.acme.test"
time_window:
  start: 2026-06-01T00:00:00Z
  end: "2026-06-14T23:59:59Z"
emergency_contact: {name: Duty desk, phone: "+1 555 0100"}
rules_of_engagement:
  forbidden: [dos, exfil]
  forbidden_tools: ["hydra"]
  required_headers: {x-pentest: "one"}
`;

const read = (bytes) => new Draft('roe.yaml', decodeText(Buffer.from(bytes), 'roe.yaml'));
const said = (text) =>
  read(text)
    .lint()
    .map(({ line, severity, message, fix }) => `${line} ${severity}: ${message}. ${fix}`)
    .join('\n');

const SAVED = {
  'a byte-order mark': (text) => `\ufeff${text}`,
  'UTF-16LE': (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  'UTF-16BE': (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
  CRLF: (text) => text.replaceAll('\n', '\r\n'),
  CR: (text) => text.replaceAll('\n', '\r'),
  'blank lines and trailing spaces': (text) => `\n${text.replaceAll('\n', '  \n\n')}`,
  'no last line end': (text) => text.trimEnd(),
  'no-break spaces': (text) =>
    text.replace(/^ +|(?<=[:,-]) /gm, (run) => '\u00a0'.repeat(run.length)),
};
const TYPED = {
  'curly quotes': (text) => text.replace(/"(.*?)"/g, '“$1”'),
  'zero-width characters': (text) => text.replace(/(acme\.test|hydra|59Z)/g, '\u200b$1\u2060'),
  capitals: (text) =>
    text.replace(/(?:ciso@|billing\.)?acme\.test|web|dos|hydra/g, (word) => word.toUpperCase()),
};

describe('an ROE', () => {
  test.each(Object.entries(SAVED))('keeps its digest with %s', (_, save) => {
    expect(read(save(ROE)).digest).toBe(read(ROE).digest);
    expect(said(save(ROE))).toBe('');
  });

  test.each(Object.entries(TYPED))('means the same with %s', (_, type) => {
    expect(said(type(ROE))).toBe('');
    const { roe, terms } = read(type(ROE));
    expect(roe.authorizer.email).toBe('ciso@acme.test');
    expect(terms.scope.included.rules[0].hosts).toMatchObject({ name: 'acme.test', below: true });
    expect(terms.scope.excluded.rules[0].hosts.name).toBe('billing.acme.test');
    expect([...terms.conduct.forbidden, ...terms.conduct.forbiddenTools]).toEqual([
      'dos',
      'exfil',
      'hydra',
    ]);
    expect(terms.window.end).toBe(Date.UTC(2026, 5, 14, 23, 59, 59));
    expect(terms.requiredHeaders).toEqual([['x-pentest', 'one']]);
  });

  const END = '"2026-06-14T23:59:59Z"';
  test.each([
    [END, '06/07/2026', /^12 error: "06\/07\/2026" could have its day or its month first/],
    [END, '2026-06-14 17:00', /^12 error: .* has no time zone/],
    [END, '2026-06-31', /^12 error: .* is not a date/],
    [END, '2026-06-14', /^12 warning: .* end of that day in UTC, 2026-06-14T23:59:59.999Z/],
    [END, '2026-05-01T00:00Z', /^12 error: the end is before the start/],
    [
      'out_of_scope_targets',
      'Out_of_scope_target',
      /^8 error: .* Did you mean "out_of_scope_targets"/,
    ],
    ['"*.acme.test"', '*.acme.test', /^7 error: .* Put it in quotes: "\*.acme.test"/],
    ['billing.acme', '\u202ebilling.acme', /^9 error/],
    ['[dos, exfil]', 'dos exfil', /^15 error: "dos exfil" is read as one name/],
    ['["hydra"]', 'hydra sqlmap', /^16 warning: .* one command/],
    ['type: web', 'type: web\ntype: lab', /^3 error: the key "type" appears twice/],
    ['type: web', '---\ntype: web', /^2 error: a second YAML document/],
    ['  name: Zoë', '\tname: Zoë', /^4 error: .* Indent with spaces/],
    ['engagement_id', '```yaml\nengagement_id', /^1 error: .* Markdown code fence/],
  ])('with %j written as %j gets a message', (from, to, message) => {
    expect(said(ROE.replace(from, to))).toMatch(message);
  });

  test('is signed with its values as written', () => {
    expect(read(`${ROE}rules:\n  - “One,\u00a0two\u200b”\n`).payload).toContain(
      '“One,\u00a0two\u200b”',
    );
  });

  test('in Latin-1 is refused with the line', () => {
    expect(() => read(Buffer.from(ROE, 'latin1'))).toThrow(/roe.yaml:4 is not UTF-8/);
  });

  const indented = (depth) =>
    Array.from({ length: depth }, (_, at) => `${' '.repeat(at)}x-a:`).join('\n');
  const doubling = Array.from(
    { length: 40 },
    (_, at) => `x-${at + 1}: &a${at + 1} [*a${at}, *a${at}]`,
  );
  test.each([
    ['brackets', `x-a: ${'['.repeat(1e6)}`, /deeper than 32/],
    ['maps on one line', `x-a: ${'{a: '.repeat(1e6)}`, /deeper than 32/],
    ['indentation', indented(33), /deeper than 32/],
    ['entries', `x-a: [${'a,'.repeat(4e6)}]`, /limit of 200000 entries/],
    ['aliases', `x-a: &a 1\nx-b: [${'*a,'.repeat(101)}]`, /The limit is 100/],
    ['aliases that double', `x-0: &a0 [1]\n${doubling.join('\n')}`, /aliases cannot be expanded/],
    ['an alias in itself', 'x-a: &a [*a]', /aliases cannot be expanded/],
  ])('past the limit on %s is refused', (_, text, message) => {
    expect(said(text)).toMatch(message);
  });

  test('at the limit on nesting is read, and brackets in text do not count', () => {
    expect(said(`${ROE}${indented(32)}\nx-b: |\n  ${'['.repeat(50)}\n`)).toBe('');
  });
});

describe('an authorizer list', () => {
  const key = sshKey('ciso@acme.test').line.replace(' ', ' namespaces="remit-*" ');
  const LIST = `# who\n${key}legal@acme.test\ncto@acme.test ${'AB12 '.repeat(10)}\n`;
  const parse = (bytes) => parseAuthorizers('list', decodeText(Buffer.from(bytes), 'list'));

  test.each(Object.entries({ ...SAVED, ...TYPED }))('keeps its digest with %s', (_, save) => {
    const list = parse(save(LIST));
    expect(list.diagnostics).toEqual([]);
    expect(list.entries.map(({ principals }) => principals.join())).toEqual([
      'ciso@acme.test',
      'legal@acme.test',
      'cto@acme.test',
    ]);
    expect(list.digest).toBe(parse(LIST).digest);
  });

  test.each([
    ['ask the CISO', 'error', /not an email/],
    [key.slice(key.indexOf('ssh-')), 'error', /no name before it/],
    [key.slice(0, 80), 'error', /cut short/],
    [key.replace('namespaces="remit-*"', 'cert-authority'), 'warning', /cert-authority/],
    ['0123456789ABCDEF', 'warning', /key ID/],
  ])('names the line of fault %#', (line, severity, message) => {
    expect(parse(`# who\n${line}`).diagnostics).toMatchObject([
      { line: 2, severity, message: expect.stringMatching(message) },
    ]);
  });
});

test('the library reads a draft with any line ending, and a byte-order mark', () => {
  for (const end of ['\n', '\r\n', '\r']) {
    const { policy } = readDraft(
      ['\uFEFFtype: web', 'in_scope_targets:', '  - a.test', ''].join(end),
    );
    expect(policy.scope.included.rules.map(({ text }) => text)).toEqual(['a.test']);
  }
});
