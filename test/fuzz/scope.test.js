import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { strToU8, zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { draftText, importScope } from '../../src/authoring/import/import.js';
import { readResults } from '../../src/casework/results/read.js';
import { readDraft } from '../../src/index.js';
import { compileScope } from '../../src/policy/scope/scope.js';
import { parseAuthority, parseTarget } from '../../src/policy/scope/target.js';
import { ask, policyOf } from '../support/policy.js';
import { scratch } from '../support/run.js';
import { bytesOf, clearError, fuzz, PATIENCE } from './fuzz.js';
import { PIECES, SPELLINGS, WIDE_SCOPE } from './spellings.js';

const policy = policyOf(WIDE_SCOPE);

test('a target is judged, and its host reads back as itself', PATIENCE, () => {
  const outcomes = ['ok', 'out_of_scope', 'malformed_target'];
  return fuzz({ seeds: SPELLINGS, words: PIECES, rounds: 10_000, outcomes }, (text) => {
    parseAuthority(text, 80);
    const { allowed, reason } = ask(policy, text);
    const { kind, host } = parseTarget(text);
    if (allowed && kind !== 'network') assert.equal(parseAuthority(host, null).host, host);
    return reason;
  });
});

test('a pattern is a rule or a stated problem, and an exclusion never widens', PATIENCE, () => {
  const seeds = `*.lab.test app-*.lab.test 198.51.100.0/24 198.51.100.1-198.51.100.9 3fff::/64 *
    app.lab.test:80-90 https://app.lab.test/v2/*/x AS64496 bücher.lab.test/a%2fb`.split(/\s+/);
  const outcomes = ['rule', 'problem'];
  return fuzz({ seeds, words: PIECES, rounds: 1500, outcomes }, (text, _, { pick }) => {
    const problems = [];
    const scope = compileScope({ in_scope_targets: [text] }, problems);
    assert(scope.included.rules.length + problems.length > 0, 'it was dropped in silence');
    const out_of_scope_targets = [...WIDE_SCOPE.out_of_scope_targets, text];
    const narrowed = { ...policy, scope: compileScope({ ...WIDE_SCOPE, out_of_scope_targets }) };
    const target = pick(SPELLINGS);
    ask({ ...policy, scope }, target);
    assert(!ask(narrowed, target).allowed || ask(policy, target).allowed);
    return problems.length > 0 ? 'problem' : 'rule';
  });
});

const WORDS = [
  ...PIECES.filter((piece) => piece <= '\xff'),
  ...'" \' { } ( ) | < > </a> &#0; &x; .* (a+)+ {9999} \\d null [] {} 1e999 -1 true'.split(' '),
  ...['"__proto__"', 'constructor', '\xef\xbb\xbf', '\xff\xfe', 'Out of scope\n', '"x":null,'],
];
const folder = scratch();
function saved(name, bytes) {
  writeFileSync(join(folder, name), bytes);
  return join(folder, name);
}
const imports = (name, bytes) =>
  importScope([saved(name, bytes)]).then(({ roe }) => {
    readDraft(draftText(roe));
    return 'read';
  }, clearError);

const rule = (host) => ({
  enabled: true,
  protocol: 'any',
  host,
  port: '^(80|443)$',
  file: '^/a.*',
});
const SCOPES = Object.entries({
  'list.txt':
    'In scope:\n- *.lab.test # all\n198.51.100.0/24\nOut of scope\n!b.lab.test:22\nNo DoS\n',
  'table.csv': 'Asset,Type,In scope,Ports\n"a.lab.test",URL,yes,"80,443"\nb.lab.test,URL,no,\n',
  'table.md': '| Host | Scope |\n|---|---|\n| `a.lab.test` | in |\n| b.lab.test | out |\n',
  'burp.json': JSON.stringify({
    target: {
      scope: {
        advanced_mode: true,
        include: [rule('^(.*\\.)?lab\\.test$'), { enabled: true, prefix: 'https://a.test/x' }],
        exclude: [rule('^b[0-9]{1,2}\\.lab\\.test$')],
      },
    },
  }),
  'zap.context':
    '<?xml version="1.0"?><configuration><context><inscope>true</inscope><incregexes>https?://(a|b)\\.lab\\.test(:443)?/.*</incregexes><excregexes>\\Qhttps://a.lab.test/out\\E.*</excregexes></context></configuration>',
  'platform.json':
    '{"name":"Acme","offers_bounties":true,"targets":{"in_scope":[{"asset_identifier":"*.lab.test","asset_type":"URL"}],"out_of_scope":[{"target":"b.lab.test","type":"website"}]}}',
  'short.json': '{"in_scope":["*.lab.test","198.51.100.0/24"],"out_of_scope":["b.lab.test"]}',
});
const READ_OR_NOT = { words: WORDS, outcomes: ['read', 'error'] };

test('a scope file becomes a draft or a clear error', PATIENCE, () =>
  fuzz({ ...READ_OR_NOT, seeds: SCOPES.map(([, text]) => text), rounds: 250 }, (text, from) =>
    imports(SCOPES[from][0], bytesOf(text)),
  ),
);

const MAIN = 'http://schemas.openxmlformats.org/spreadsheetml/2006/main';
const OFFICE = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';
const WORKBOOK = {
  'xl/workbook.xml': `<workbook xmlns="${MAIN}" xmlns:r="${OFFICE}"><sheets><sheet name="Scope" sheetId="1" r:id="a"/></sheets></workbook>`,
  '_rels/.rels': `<Relationships><Relationship Id="a" Type="${OFFICE}/officeDocument" Target="xl/workbook.xml"/></Relationships>`,
  'xl/_rels/workbook.xml.rels': `<Relationships><Relationship Id="a" Type="${OFFICE}/worksheet" Target="worksheets/sheet1.xml"/><Relationship Id="b" Type="${OFFICE}/sharedStrings" Target="sharedStrings.xml"/></Relationships>`,
  'xl/sharedStrings.xml': '<sst><si><t>Host</t></si><si><r><t>a.lab.test</t></r></si></sst>',
  'xl/worksheets/sheet1.xml':
    '<worksheet><sheetData><row r="1"><c r="A1" t="s"><v>0</v></c></row><row r="2"><c r="A2" t="s"><v>1</v></c><c r="B2"><v>443</v></c></row></sheetData><mergeCells><mergeCell ref="B2:B3"/></mergeCells></worksheet>',
};

test('so does a workbook, damaged in a part or as a whole', PATIENCE, () => {
  const zipped = (parts) => {
    const files = Object.entries(parts).map(([name, text]) => [name, strToU8(text)]);
    return Buffer.from(zipSync(Object.fromEntries(files), { mtime: '2020-01-01' }));
  };
  const names = Object.keys(WORKBOOK);
  const seeds = [...Object.values(WORKBOOK), zipped(WORKBOOK).toString('latin1')];
  return fuzz({ ...READ_OR_NOT, seeds, rounds: 100 }, (text, from) =>
    imports('a.xlsx', names[from] ? zipped({ ...WORKBOOK, [names[from]]: text }) : bytesOf(text)),
  );
});

test("a scanner's results are read or are a clear error", PATIENCE, () => {
  const seeds = [
    '<?xml version="1.0"?><nmaprun scanner="nmap" start="1"><host><address addr="198.51.100.10" addrtype="ipv4"/><ports><port protocol="tcp" portid="80"><state state="open"/><service name="http"/><script id="a" output="b"/></port></ports></host></nmaprun>',
    '{"template-id":"a","info":{"name":"A","severity":"low","reference":["b"],"classification":{"cwe-id":["cwe-1"]}},"host":"a.lab.test","matched-at":"https://a.lab.test/x"}\n',
    '{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"a","rules":[{"id":"r"}]}},"results":[{"ruleId":"r","level":"error","message":{"text":"m"},"locations":[{"physicalLocation":{"artifactLocation":{"uri":"https://a.lab.test/"}}}]}]}]}',
  ];
  return fuzz({ ...READ_OR_NOT, seeds, rounds: 1000 }, (text) => {
    try {
      return readResults(saved('results', bytesOf(text))) && 'read';
    } catch (error) {
      return clearError(error);
    }
  });
});

test.each([
  ['http://straße.lab.test/', 'out_of_scope'],
  ['http://stra%C3%9Fe.lab.test/', 'out_of_scope'],
  ['http://maß.lab.test/', 'ok'],
  ['http://xn--strae-oqa.lab.test/', 'ok'],
  ['http://σασ.lab.test/', 'ok'],
  ['http://secure.lab.test:0/', 'out_of_scope'],
  ['app.lab.test/x', 'ok'],
  ['secure.lab.test/x', 'out_of_scope'],
  ['https://secure.lab.test/x', 'ok'],
  ['ftp.lab.test/x', 'out_of_scope'],
])('%s, by where clients take it, is %s', (text, reason) => {
  const out_of_scope_targets = ['secure.lab.test:80', 'ftp.lab.test:21', 'strasse.lab.test'];
  expect(ask(policyOf({ ...WIDE_SCOPE, out_of_scope_targets }), text).reason).toBe(reason);
});
