import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { zipSync } from 'fflate';
import { beforeAll, describe, expect, test } from 'vitest';
import { readShortJson } from '../../../dist/authoring/import/short-json.js';
import { readTable } from '../../../dist/authoring/import/table.js';
import { readXlsx } from '../../../dist/authoring/import/xlsx.js';
import { must, PROJECT, scratch } from '../../support/run.js';

const file = (name, text) => ({ name, bytes: Buffer.from(text) });
const csv = (text, name = 'scope.csv') => readTable(file(name, text));
/** `+` is in, `-` is out, `?` is to be asked about, and `!` is to be mended in the file. */
const brief = ({ entries }) =>
  entries
    .filter(({ mentioned }) => !mentioned)
    .map(({ side, doubt, unknown, text, ports }) => {
      const sign = side === 'out' ? '-' : unknown?.length ? '?' : '+';
      return [sign, doubt && '!', text, ports && `[${ports}]`].join('');
    })
    .join(' ');

describe('CSV', () => {
  test.each([
    [
      'Host,In scope?\na.test,Yes\nb.test,No\nc.test,TBC\nd.test,',
      '+a.test -b.test ?c.test ?d.test',
    ],
    ['Host,Excluded\na.test,\nb.test,x\nc.test,no', '+a.test -b.test +c.test'],
    ['Target,Scope\na.test,In\nb.test,Out of scope\nMobile app,out', '+a.test -b.test -Mobile app'],
    ['In scope,Out of scope\na.test,b.test\nc.test,', '+a.test -b.test +c.test'],
    ['In scope,Out of scope\na.test,', '+a.test'],
    ['Host,Excluded hosts\n*.a.test,b.a.test', '+*.a.test -b.a.test'],
    ['Host,Notes\nIn scope,\na.test,\nOut of scope,\nHost,Notes\nb.test,', '+a.test -b.test'],
    ['Host,Notes\na.test,\nOut of scope,as agreed\nb.test,', '+a.test -b.test'],
    [
      'Host,Notes\na.test,\nOut of scope (see acme.test/terms),\nb.test,',
      '+a.test -Out of scope (see acme.test/terms) -b.test',
    ],
    ['Host,Notes\na.test,\nOut of scope,b.test\n,c.test', '+a.test -Out of scope -!c.test'],
    ['Host,Notes\na.test,\n# Out of scope\nb.test,', '+a.test -b.test'],
    ['Host,Notes\n#a.test,\n!b.test,', '-b.test'],
    ['Out of scope\nHost,Notes\nb.test,', '-b.test'],
    ['Scope for acme.test\nHost,Notes\nb.test,', '+b.test'],
    ['Host,Status\na.test,Live\nb.test,Out of scope\nc.test,Pending', '?a.test ?b.test ?c.test'],
    ['Host,Notes\na.test,please do not test', '?a.test'],
    ['#,Asset,Hostname,IP Address\n1,Shop,a.test,192.0.2.1', '+a.test +192.0.2.1'],
    ['Host,URL\na.test,https://a.test/app', '+!a.test +https://a.test/app'],
    ['Host,Source IP,Owner\na.test,192.0.2.9,jo@acme.test', '+a.test ?192.0.2.9'],
    ['Network,Mask\n192.0.2.0,28', '+192.0.2.0/28'],
    ['Start IP,End IP\n192.0.2.1,192.0.2.9', '+192.0.2.1-192.0.2.9'],
    ['Host,Path\na.test,/v2', '+a.test/v2'],
    ['Host,Ports\na.test,"80,443"\nb.test,80,443', '+a.test[80,443] ?!b.test[80]'],
    ['IP;Notes\n1.92168E+11;web', '+!1.92168E+11'],
    ['Ziel;Bemerkung\na.test;Laden', '?a.test'],
    ['Erlaubt;Verboten\na.test;b.test', '?a.test ?b.test'],
    ['Allowed,Blocked\na.test,b.test', '+a.test -b.test'],
    ['Anything not listed is out of scope\nHost,Notes\na.test,', '+a.test'],
    ['Host,Notes\nDo not test on Fridays,\na.test,', '?a.test'],
    ['Ziel;In scope\na.test;ja\nb.test;nein', '?a.test -b.test'],
    ['a.test,in\nb.test,out', '+a.test -b.test'],
    ['a.test,yes\nb.test,no', '?a.test ?b.test'],
    ['a.test,443,shop\nb.test,22,bastion', '+a.test[443] +b.test[22]'],
    ['Host\na.test', '+a.test'],
    ['| Host | In scope |\n|---|---|\n| a.test | yes |\n| b.test | no |', '+a.test -b.test'],
  ])('%j', (text, expected) => expect(brief(csv(text))).toBe(expected));

  const SAVED = 'Host,Ports,In scope,Notes\na.test,443,yes,"web, api"\nb.test,,no,x\n';
  test.each([
    ['a byte-order mark', `\uFEFF${SAVED}`],
    ['UTF-16', Buffer.from(`\uFEFF${SAVED}`, 'utf16le')],
    ['CRLF', SAVED.replaceAll('\n', '\r\n')],
    ['semicolons', SAVED.replace(/,(?! )/g, ';')],
    ['sep=', `sep=;\n${SAVED.replace(/,(?! )/g, ';')}`],
    ['tabs', SAVED.replace(/,(?! )/g, '\t')],
    ['letter case', SAVED.replace(/Host|In scope|yes/g, (word) => word.toUpperCase())],
    ['a Markdown fence', `\`\`\`csv\n${SAVED}\`\`\`\n`],
    ['blank rows', SAVED.replaceAll('\n', '\n,,,\n\n')],
    ['a title', `Acme scope,,,\nPrepared by,Jo,,\n\n${SAVED}`],
    ['curly quotes', SAVED.replace('"', '“').replace('"', '”')],
    [
      'invisible characters',
      SAVED.replace('In scope', 'In\u00a0sco\u00adpe').replace('no,', 'no\u200b,'),
    ],
  ])('reads the same with %s', (_, text) => {
    for (const name of ['scope.csv', 'scope.txt']) {
      expect(brief(csv(text, name))).toBe('+a.test[443] -b.test');
      expect(csv(text, name).entries[0].notes).toBe('web, api');
    }
  });

  test("HackerOne's export goes by submission, not by bounty or notes", () => {
    const source = csv(
      'identifier,asset_type,instruction,eligible_for_bounty,eligible_for_submission,max_severity\n' +
        '*.a.test,WILDCARD,"DoS is\nout of scope",false,true,none\nb.test,URL,,false,false,none\n',
    );
    expect(source.format).toBe('hackerone-csv');
    expect(brief(source)).toBe('+*.a.test -b.test');
    expect(source.entries[1]).toMatchObject({ where: 'scope.csv:4', type: 'URL' });
  });

  test("a file's name can make it a list of exclusions", () => {
    expect(brief(csv('Host,Notes\na.test,', 'out-of-scope.csv'))).toBe('-a.test');
  });

  test.each([
    'a.test\nb.test',
    'a.test, b.test\nc.test, d.test',
    'Domains, IPs\na.test\n192.0.2.1',
    'In scope\na.test\t# shop, live\nOut of scope\nb.test',
    '# host, notes\na.test, shop',
    '192.0.2.1,3,5',
  ])('leaves the plain list %j alone', (text) => expect(csv(text, 'scope.txt')).toBeNull());

  test.each([
    ['Host,Notes\na.test,"open\nb.test,x\n', /scope.csv:2 opens a quote/],
    ['Host,Notes\na.test,"open\nb.test,"x"\n', /scope.csv:2 opens a quote/],
    [`Host,Notes\n${'a.test,'.repeat(300)}`, /256 columns/],
    [`Host,Notes\n${'a,\n'.repeat(200_001)}`, /200,000 rows/],
  ])('refuses faulty file %#', (text, message) => expect(() => csv(text)).toThrow(message));
});

describe('XLSX', () => {
  const folder = scratch();
  const read = (name) => readXlsx({ name, bytes: readFileSync(join(folder, name)) });
  beforeAll(() => must(['/usr/bin/python3', join(PROJECT, 'test/support/workbooks.py'), folder]));

  test("a client's workbook", async () => {
    const source = await read('client.xlsx');
    expect(brief(source).replaceAll('.acme.example', '').split(' ')).toEqual([
      ...['+a[443]', '+b[443]', '?struck', '?hidden', '+!192168100200', '+!grouped[22443]'],
      ...['+!dated[2026-01-10]', '+!broken[#VALUE!]', '-no', '-pay', '?old', '?198.51.100.7'],
    ]);
    expect(source.entries[0].where).toBe('client.xlsx[Scope]:4');
    expect(source.notices.join('\n')).toMatch(/\[Cover\] names no host/);
  });

  test('links, formulas, part of a cell struck through, and styled empty cells', async () => {
    const source = await read('rich.xlsx');
    expect(brief(source).replaceAll('.acme.example', '')).toBe('+https://a/?a&b ?b, c +d');
    expect(source.entries[0].where).toBe('rich.xlsx[Sheet1]:4');
  });

  test("a cell's comment, a row's colour and a sheet's name are asked about", async () => {
    const { entries } = await read('marked.xlsx');
    expect(entries.map(({ unknown }) => unknown.map(({ text }) => text).join())).toEqual([
      '',
      'Legal said no',
      'coloured FF0000',
      'coloured 808080',
      'Phase two',
      'Phase two',
    ]);
  });

  test('refuses what is past a limit, damaged or of another kind', async () => {
    await expect(read('tall.xlsx')).rejects.toThrow(/200,000 rows/);
    await expect(read('wide.xlsx')).rejects.toThrow(/256 columns/);
    const large = zipSync({ 'xl/workbook.xml': new Uint8Array(65 << 20) }, { level: 1 });
    await expect(readXlsx(file('a.xlsx', large))).rejects.toThrow(/64 MiB unpacked/);
    const cut = readFileSync(join(folder, 'client.xlsx')).subarray(0, 2000);
    await expect(readXlsx(file('a.xlsx', cut))).rejects.toThrow(/damaged workbook/);
    const other = zipSync({ 'content.xml': new Uint8Array(1) });
    await expect(readXlsx(file('a.ods', other))).rejects.toThrow(/not an Excel workbook/);
  }, 60_000);
});

describe('the short JSON', () => {
  const json = (data) =>
    readShortJson(file('s.json', typeof data === 'string' ? data : JSON.stringify(data, null, 1)));

  test('gives entries with their lines, and forbidden actions under either key', () => {
    const source = json({
      in_scope: ['a.test', { host: 'b.test', ports: [443] }, { host: 'c.test', path: '/x' }],
      out_of_scope: 'd.test',
      rules_of_engagement: { forbidden: ['dos'], forbiddenActions: ['exfil'] },
    });
    expect(brief(source)).toBe('+a.test +b.test[443] ?c.test -d.test');
    expect(source.entries.map(({ where }) => where.slice(7))).toEqual(['3', '4', '10', '15']);
    expect(source.fields).toEqual({ rules_of_engagement: { forbidden: ['dos', 'exfil'] } });
  });

  test('a date with no time ends with that day, and says so', () => {
    const { fields, notices } = json({ in_scope: [], valid_until: '2026-06-14' });
    expect(fields.time_window).toEqual({ end: '2026-06-14T23:59:59.999Z' });
    expect(notices.join()).toMatch(/the end of that day in UTC/);
  });

  test.each([
    [{ in_scope: [], valid_until: '06/07/2026' }, /valid_until "06\/07\/2026"/],
    [{ in_scope: [], valid_until: '2026-06-14T12:00:00' }, /valid_until .*zone/],
    [{ in_scope: [], out_of_scop: [] }, /unknown key "out_of_scop"/],
    [{ in_scope: [], exclusions: [] }, /unknown key "exclusions"/],
    ['{"out_of_scope":["a.test"],\n"out_of_scope":[]}', /s.json:2 repeats the key/],
    ['{"in_scope":["a.test",]}', /not valid JSON/],
    [`{"in_scope":${'['.repeat(100_000)}`, /limit of 32 levels/],
  ])('refuses faulty file %#', (data, message) => expect(() => json(data)).toThrow(message));

  test('leaves other JSON alone', () => {
    expect(json({ targets: { in_scope: [] } })).toBeNull();
    expect(json({ in_scope_targets: [] })).toBeNull();
  });
});
