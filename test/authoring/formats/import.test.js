import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { draftText, importScope, readAnyDraft } from '../../../dist/authoring/import/import.js';
import { decide, parseTarget } from '../../../dist/index.js';
import { Draft } from '../../../dist/policy/roe/draft.js';
import { jsonLines, REMIT, run, scratch } from '../../support/run.js';

function saved(content, name = 'scope.txt') {
  const path = join(scratch(), name);
  writeFileSync(path, content);
  return path;
}

const hosts = (list) => list.map(({ host }) => host);

async function sidesOf(content) {
  const { roe } = await importScope([saved(content)]);
  return [hosts(roe.in_scope_targets), hosts(roe.out_of_scope_targets)];
}

async function allowedOf(content, targets) {
  const { terms } = await readAnyDraft(saved(content));
  return targets.filter(
    (text) => decide(terms, { target: parseTarget(text), actor: 'person' }, { now: 0 }).allowed,
  );
}

describe('a plain list', () => {
  test.each([
    'a.test\n!b.test',
    'a.test # web\n-b.test\n# c.test\n// d.test\n; e.test',
    'a.test\n- b.test',
    'a.test\n–b.test',
    '- a.test\n- !b.test',
    'In scope:\na.test\n\nOut of scope:\nb.test',
    'OUT-OF-SCOPE\nb.test\nIN-SCOPE TARGETS\na.test',
    '## In Scope\n- `a.test`\n---\n## Out of Scope\n### Web\n* **b.test**',
    '**In scope:**\n1. a.test\n**Not in scope:**\n• b.test',
    '[in_scope]\na.test\n[out_of_scope]\nb.test',
    'In scope: a.test\nOut of scope: b.test',
    'a.test\nThe following hosts must not be tested, and are out of scope:\nb.test',
    '# Lines starting with ! are out of scope\na.test\n!b.test',
    'a.test\n# Exclusions\n# these were in scope last year\nb.test',
    'a.test\n## Out of scope for acme.test\n- b.test',
    'a.test\nExcluded from acme.test:\nb.test',
    'a.test\n## Out of scope (anything that is not listed, too)\n- b.test',
    'a.test\nOut of scope\n- b.test',
  ])('%j includes a.test and excludes b.test', async (text) => {
    expect(await sidesOf(text)).toEqual([['a.test'], ['b.test']]);
  });

  const LIST = 'In scope\n*.a.test\nOut of scope\nb.a.test\n';
  test.each([
    ['a byte-order mark', `\ufeff${LIST}`],
    ['UTF-16LE', Buffer.from(`\ufeff${LIST}`, 'utf16le')],
    ['UTF-16BE', Buffer.from(`\ufeff${LIST}`, 'utf16le').swap16()],
    ['CRLF and blank rows', LIST.replaceAll('\n', '\r\n\r\n')],
    ['capitals', LIST.toUpperCase()],
    ['a title', `Acme penetration test\n\n${LIST}`],
    ['curly quotes', LIST.replace(/^\S+test$/gm, '“$&”')],
    ['invisible characters', LIST.replaceAll(' ', '\u00a0').replaceAll('t', 't\u200b\u00ad')],
  ])('means the same with %s', async (_, content) => {
    expect(await allowedOf(content, ['a.test', 'c.a.test', 'b.a.test'])).toEqual(['c.a.test']);
  });

  test('an inclusion that its own line takes back allows nothing', async () => {
    const text = 'a.test # out of scope\n~~b.test~~\nc.test';
    expect(await allowedOf(text, ['a.test', 'b.test', 'c.test'])).toEqual(['c.test']);
  });

  test('a duplicate has its fate, and is listed once', async () => {
    const { roe, fates } = await importScope([saved('a.test\nA.TEST\na.test.')]);
    expect(hosts(roe.in_scope_targets)).toEqual(['a.test']);
    expect(fates.map(({ fate }) => fate)).toEqual(['converted', 'converted', 'converted']);
  });

  test('all of an exclusion file is excluded', async () => {
    const exclude = saved('In scope\nb.a.test\n- c.a.test', 'no.txt');
    const { roe } = await importScope([saved('*.a.test')], { exclude });
    expect(hosts(roe.out_of_scope_targets)).toEqual(['b.a.test', 'c.a.test']);
  });
});

describe('an inclusion that an exclusion covers', () => {
  const TARGETS = ['x.test', 'app.x.test', 'a.app.x.test', 'b.x.test', '192.0.2.1'];
  test.each([
    ['app.x.test\n!*.x.test', ['app.x.test']],
    ['app.x.test\n!x.test\n!*.x.test', ['app.x.test']],
    ['*.x.test\n!x.test\n!b.x.test', ['app.x.test', 'a.app.x.test']],
    ['app.x.test\n!app.x.test\n!x.test', []],
    ['https://app.x.test/\n!APP.x.test', []],
    ['*.x.test\n!*.x.test\n!x.test', []],
    ['app.x.test\n!a*.x.test', []],
    ['192.0.2.1\n!192.0.2.0/24', []],
  ])('%j allows %j, is flagged, and leaves no lint error', async (text, allowed) => {
    expect(await allowedOf(text, TARGETS)).toEqual(allowed);
    const { roe, fates } = await importScope([saved(text)]);
    expect(fates[0]).toMatchObject({ fate: 'needs_review', blocks: false });
    const severities = new Draft('', draftText(roe)).faults().map(({ severity }) => severity);
    expect(severities).toEqual(['warning']);
  });
});

test('the YAML holds any text exactly, and nothing that a terminal acts on', () => {
  const text = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.string(),
    fc.constantFrom('null', 'a: b'),
  );
  fc.assert(
    fc.property(text, (value) => {
      const yaml = draftText({ rules: [value], 'x-a': [{ b: value, ports: [value] }] });
      expect(yaml).not.toMatch(/(?!\n)[\p{Cc}\p{Cf}]/u);
      const { data } = new Draft('', yaml).file;
      expect([data.rules, data['x-a']]).toEqual([[value], [{ b: value, ports: [value] }]]);
    }),
    { seed: 3, numRuns: 300 },
  );
});

test.each([
  ['a.test\n'.repeat(200_001), /limit of 200,000 entries/],
  [`a.test\n${'a'.repeat(10_001)}`, /scope.txt:2 is longer than the limit/],
  [Buffer.alloc(16 * 2 ** 20 + 1, 'a'), /limit of 16 MiB/],
  ['{"allow": ["a.test"]}', /JSON/],
  ['%PDF-1.7\na.test', /no format that Remit imports/],
  ['in_scope_targets:\n  - a.test', /an ROE already/],
])('input %# is refused with its cause', async (content, message) => {
  await expect(importScope([saved(content)])).rejects.toThrow(message);
});

test('a misspelt ROE is not taken for a list', async () => {
  const draft = await readAnyDraft(saved('in_scope_targets:\n- a.test\nout_of_scop:\n- b.test'));
  expect(draft.unreadable[0].message).toMatch(/out_of_scop/);
});

describe('the command', () => {
  const remit = (...args) => run([...REMIT, ...args]);

  test('prints JSON that holds each fate, and that is an ROE', async () => {
    const list = saved('*.a.test\n!b.a.test\n!Physical attacks on offices');
    const { stdout, stderr } = await remit('import', '--json', list);
    const { fates } = JSON.parse(stdout)['x-import'];
    expect(fates.map(({ source, fate }) => `${source} ${fate}`)).toEqual([
      'scope.txt:1 converted',
      'scope.txt:2 converted',
      'scope.txt:3 rule',
    ]);
    expect(stderr).toMatch(/Read 3 entries/);
    for (const roe of [list, saved(stdout, 'roe.json')]) {
      const asked = await remit('check', '--json', '--roe', roe, 'c.a.test', 'b.a.test');
      expect(jsonLines(asked.stdout).map(({ allowed }) => allowed)).toEqual([true, false]);
    }
  });

  test('never writes over a file', async () => {
    const list = saved('a.test');
    expect((await remit('import', list, '--out', list)).status).toBe(2);
    expect(readFileSync(list, 'utf8')).toBe('a.test');
  });

  test('an unread exclusion excludes its hosts, and stops sign and authorize', async () => {
    const list = '*.a.test\n!whatever is hosted next to pay.a.test unless we say so';
    expect(await allowedOf(list, ['pay.a.test', 'b.a.test'])).toEqual(['b.a.test']);
    const { roe } = await importScope([saved(list)]);
    const whole = {
      ...roe,
      engagement_id: 'T',
      type: 'lab',
      authorizer: { name: 'A', email: 'a@a.test' },
      time_window: { start: '2020-01-01T00:00:00Z', end: '2099-01-01T00:00:00Z' },
    };
    const path = saved(draftText(whole), 'roe.yaml');
    const inFolder = (...args) => remit('-C', join(path, '..'), ...args);
    for (const args of [['sign', '--payload'], ['authorize']]) {
      const { status, output } = await inFolder(...args);
      expect(status).not.toBe(0);
      expect(output).toMatch(/may be an exclusion that could not be read/);
    }
    writeFileSync(path, draftText({ ...whole, needs_review: undefined }));
    expect((await inFolder('sign', '--payload')).status).toBe(0);
  });
});

describe('an exclusion that is not written as one', () => {
  const PAY = ['app.x.test', 'pay.x.test'];
  test.each([
    '*.x.test # except pay.x.test',
    '*.x.test # not pay.x.test',
    '*.x.test\npay.x.test - do not test',
    '*.x.test\npay.x.test # out of scope',
    '*.x.test\n~~pay.x.test~~',
    '*.x.test\n### Exceptions\npay.x.test',
    '*.x.test\nNicht im Scope:\npay.x.test',
    '*.x.test\n## Hors périmètre\npay.x.test',
    '*.x.test\n## Third-party services\npay.x.test',
    '*.x.test\nForbidden\npay.x.test',
    '*.x.test\nPlease leave these alone:\npay.x.test',
    '*.x.test\n❌ pay.x.test',
    'Host,Notes\n*.x.test,"Except:\n- hr.x.test\n- pay.x.test\n\nStart at app.x.test"',
    '{"in_scope":[{"host":"*.x.test","notes":"Out of scope:\\n1. hr.x.test\\n2. pay.x.test\\nSee app.x.test"}]}',
    'Host,Notes\n*.x.test,except pay.x.test',
    'Host,Notes\n*.x.test,\nAusgeschlossen,\npay.x.test,',
    '{"in_scope":[{"host":"*.x.test","notes":"Start at app.x.test. pay.x.test is out of scope."}]}',
    '{"in_scope":["*.x.test"],"out_of_scope":[{"target":"The till","notes":"pay.x.test"}]}',
  ])('%j keeps pay.x.test out', async (text) => {
    expect(await allowedOf(text, PAY)).toEqual(['app.x.test']);
  });

  test('a remark takes out an address or a path, and is flagged', async () => {
    const text = '192.0.2.0/24 # not 192.0.2.7\nx.test # except /admin';
    const targets = ['192.0.2.6', 'https://x.test/a', '192.0.2.7', 'https://x.test/admin/a'];
    expect(await allowedOf(text, targets)).toEqual(targets.slice(0, 2));
    expect((await importScope([saved(text)])).roe.needs_review).toHaveLength(2);
  });

  test.each(['*.x.test # such as pay.x.test', '*.x.test # not pay.x.test\npay.x.test'])(
    '%j takes nothing out',
    async (text) => expect(await allowedOf(text, PAY)).toEqual(PAY),
  );
});

test.each([
  ['https://x.test/', 'https://app.x.test/nav', true],
  ['https://*.x.test/*', 'https://app.x.test/nav', true],
  ['https://app.x.test/', 'https://app.x.test/nav', false],
  ['a*.x.test', 'https://app.x.test/nav', false],
])('under the exclusion %s, %s gets an except: %s', async (excluded, included, lifted) => {
  const text = `${included}\n!${excluded}`;
  expect(await allowedOf(text, [included])).toEqual(lifted ? [included] : []);
  expect((await importScope([saved(text)])).fates[0].fate).toBe('needs_review');
});

test('Windows-1252 is read with a notice, and a host with a guessed letter needs review', async () => {
  const csv =
    'Host;In scope;Location\na.test;yes;B\xfcro \x96 Nord\nm\xfcller.test;yes;\nb\xe4r.test;no;';
  const { roe, fates, notices } = await importScope([saved(Buffer.from(csv, 'latin1'), 's.csv')]);
  expect(notices).toEqual([expect.stringContaining('Windows-1252')]);
  expect(roe.in_scope_targets).toEqual([{ host: 'a.test', notes: 'Location: Büro – Nord' }]);
  expect(fates.map(({ blocks }) => blocks)).toEqual([undefined, false, true]);
  const mixed = Buffer.concat([Buffer.from('ü.test\n'), Buffer.from('ü.test', 'latin1')]);
  await expect(importScope([saved(mixed)])).rejects.toThrow('not UTF-8');
});

test('UTF-16 with no mark is refused with the line and the fix', async () => {
  const bytes = Buffer.from('Host;In scope\na.test;yes', 'utf16le');
  await expect(importScope([saved(bytes, 's.csv')])).rejects.toThrow(
    's.csv:1 is not UTF-8 text. Save the file as UTF-8',
  );
});
