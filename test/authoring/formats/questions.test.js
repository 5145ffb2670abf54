// Only what an import understands puts a host in scope. The wordings are model-labelled.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { importScope } from '../../../dist/authoring/import/import.js';
import { blocksUse } from '../../../dist/policy/roe/lint.js';
import { ask, policyOf } from '../../support/policy.js';
import { scratch } from '../../support/run.js';
import { testWithShared } from '../../support/shared.js';

const folder = scratch();
const [APP, PAY] = ['app.acme.example', 'pay.acme.example'];

async function imported(name, text, answers) {
  writeFileSync(join(folder, name), text);
  const { roe, questions, notices } = await importScope([join(folder, name)], { answers });
  const { in_scope_targets, out_of_scope_targets, needs_review = [] } = roe;
  const policy = policyOf({ in_scope_targets, out_of_scope_targets });
  return {
    allows: (...targets) => targets.filter((target) => ask(policy, target).allowed),
    asked: questions.map(({ key }) => key),
    blocked: needs_review.some(blocksUse),
    reviews: needs_review.length,
    notices,
  };
}

testWithShared('each shared case', 'cases/imports.jsonl', async (lines) => {
  for (const { file, text, allowed, refused } of lines.trim().split('\n').map(JSON.parse)) {
    const { allows } = await imported(file, text);
    expect({ text, allowed: allows(...allowed, ...refused) }).toEqual({ text, allowed });
  }
});

/** Ways to put words on PAY, in a file whose wildcard would otherwise let it in. */
const PLACES = [
  ...['W:', '## W', '# W', '**W**', '[W]', 'W', 'W\n-----', '// W', '- W', '== W =='].map(
    (heading) => ['scope.txt', `In scope:\n*.acme.example\n\n${heading}\n${PAY}\n`],
  ),
  ...['W:', '# W', '## W', 'W'].map((heading) => [
    'scope.txt',
    `${heading}\n${PAY}\n\nIn scope:\n*.acme.example\n`,
  ]),
  ...[
    'H (W)',
    'H [W]',
    'H - W',
    'H # W',
    'H W',
    'W H',
    'W: H',
    'W:H',
    'H:W',
    'H, W',
    'H\tW',
    'H\n  W',
    '# W H',
  ]
    .map((line) => line.replace('H', PAY))
    .map((line) => ['scope.txt', `*.acme.example\n${line}\n`]),
  ...[
    'H\n^ W',
    'H\n  # W',
    'H\nW\n',
    'Host: H\nStatus: W\n',
    'H\n\n# W: H',
    'H (a)\n\n(a) W',
    '\nW\nIn scope:\nH',
    'Out of scope:\nx.test\n\nW\nIn scope:\nH',
    'W:\n  out_of_scope:\n    - x.test\n  in_scope:\n    - H',
    '\nIn scope (W):\nH',
  ].map((lines) => [
    'scope.txt',
    `In scope:\n*.acme.example\nIn scope:\n${APP}\n${lines.replace(/\bH\b/g, PAY)}\n`,
  ]),
  ['scope.csv', `Type,Host\nweb,*.acme.example\n"W",x.test\n,${PAY}\n`],
  ['scope.csv', `In scope,"W"\nHost,Host\n*.acme.example,${PAY}\n`],
  ['scope.json', `{"in_scope":["*.acme.example",{"host":"${PAY}","type":"W"}]}`],
  ['scope.md', `## In scope\n- *.acme.example\n\n## W\n### In scope\n- ${PAY}\n`],
  [
    'scope.md',
    `## In scope\n| Host | Owner |\n|-|-|\n| *.acme.example | IT |\n\n## W\n| Host | Owner |\n|-|-|\n| ${PAY} | IT |\n`,
  ],
  ['scope.csv', `Host,Notes\n*.acme.example,\n${PAY},"W"\n`],
  ['scope.csv', `Host,Type\n*.acme.example,web\n${PAY},"W"\n`],
  ['scope.csv', `Host,In scope\n*.acme.example,yes\n${PAY},"W"\n`],
  ['scope.csv', `Host,Owner\n*.acme.example,IT\n"W",\n${PAY},IT\n`],
  ['scope.csv', `Host,"W"\n*.acme.example,${PAY}\n`],
  ['scope.csv', `Host,Notes\n*.acme.example,\n${APP},"W ${PAY}"\n`],
  ['scope.json', `{"in_scope":["*.acme.example",{"host":"${PAY}","notes":"W"}]}`],
  ['scope.json', `{"in_scope":["*.acme.example",{"host":"${PAY}","W":true}]}`],
];
/** Here no wildcard is left in force, since the words bear on every row. */
const EVERYWHERE = [
  ['scope.csv', `Host,"W"\n${APP},x\n${PAY},\n`],
  ['scope.csv', `Host,"W"\n${APP},no\n${PAY},yes\n`],
  ['scope.csv', `"W",Owner\n${PAY},IT\n`],
  ['scope.csv', `"W"\nHost,Owner\n${PAY},IT\n`],
  ['scope.txt', `W:\n${PAY}\n`],
  ['scope.txt', `W\n${PAY}\n`],
  ['scope.txt', `# W\n${PAY}\n`],
  ['scope.txt', `${PAY}\n\nW\n`],
];

async function expectKeptOut(words) {
  for (const [places, allowed] of [
    [PLACES, ['b.acme.example']],
    [EVERYWHERE, []],
  ]) {
    for (const [name, form] of places) {
      const text = form.replaceAll('W', () => words);
      const { allows } = await imported(name, text);
      expect.soft({ text, allowed: allows('b.acme.example', PAY) }).toEqual({ text, allowed });
    }
  }
}

test.each([
  'Hands off',
  'No-go',
  'Phase two',
  'Beyond scope',
  'Not part of this engagement',
  'Protected systems',
  'Owned by a partner',
  'Block these hosts',
  'Exempt from the pentest',
  'Others must not be tested',
  'Vom Pentest ausgenommen',
  'Targets reserved for later',
  'Nicht testen',
  'Ne pas tester',
  'Fuera de alcance',
  'Poza zakresem',
  'Не тестировать',
  '対象外',
  'خارج النطاق',
  '🛑',
])('%s keeps its host out, wherever it stands', expectKeptOut);

test('random words keep their host out, wherever they stand', async () => {
  const letters = fc.constantFrom(...'zqxjkéßжя対象ñ');
  const word = fc.string({ unit: letters, minLength: 3, maxLength: 9 });
  const known = fc.constantFrom('Web', 'hosts', 'scope', 'the', 'Acme', 'production', '2');
  const words = fc
    .tuple(fc.array(known, { maxLength: 2 }), word, fc.array(known, { maxLength: 2 }))
    .map((parts) => parts.flat().join(' '))
    .filter((text) => !/^2/.test(text));
  await fc.assert(fc.asyncProperty(words, expectKeptOut), { seed: 15, numRuns: 20 });
}, 120_000);

test.each([
  ['scope.txt', `${APP}\n`],
  ['scope.txt', `${APP} (192.0.2.10)\n`],
  ['scope.txt', `${APP} # production\n`],
  ['scope.txt', `# Please keep this list up to date\n${APP}\n`],
  ['scope.txt', `; Only these hosts may be tested\n${APP}\n`],
  ['scope.txt', `# Cibles du test. Tout le reste est hors périmètre\n${APP}\n`],
  ['scope.txt', `Main shop: ${APP}\n`],
  ['scope.txt', `Acme penetration test\n\n${APP}\n`],
  ['scope.txt', `Targets:\nWeb applications:\n${APP}\n`],
  ['scope.txt', `# Globex targets. Do not test anything else\n${APP}\n`],
  ['scope.txt', `# Out-of-scope hosts are listed in the contract\n${APP}\n`],
  ['scope.txt', `# Exported: 2026-06-01\n# Source: CMDB\n${APP}\n\nOut of scope:\n${PAY}\n`],
  ['scope.txt', `# hosts from the client\n# one host per line\n${APP}\n# end of file\n`],
  ['scope.txt', `${APP}\n\nAnything else is out of scope.\n`],
  ['scope.csv', `Host,Port\n${APP},443.0\n`],
  ['scope.txt', `${APP}\n# old.acme.example\n`],
  [
    'scope.md',
    `# Globex statement of work\n\nCall us first.\n\n## In scope\n### Staging\n- ${APP}\n`,
  ],
  ['scope.csv', `Host,Owner,Environment\n${APP},Finance,Blue cluster\n`],
  ['scope.csv', `#,Name,URL,Description,Type\n1,Orion,https://${APP},HR self-service portal,Web\n`],
  ['scope.csv', `Globex report,\n,\nHost,Notes\n${APP},\n`],
  [
    'shop.context',
    `<configuration><context><inscope>true</inscope><incregexes>https://${APP}/.*</incregexes></context></configuration>`,
  ],
  ['scope.csv', `Host,Access\n${APP},Allow\n${PAY},Deny\n`],
])('%s with %j needs no review', async (name, text) => {
  const { allows, reviews } = await imported(name, text);
  expect([allows(`https://${APP}/`, PAY), reviews]).toEqual([[`https://${APP}/`], 0]);
});

test.each([
  ['scope.txt', `# Acme pentest. Hands off\n${PAY}\n`],
  ['scope.txt', `Acme Pentest - Fragile Hosts\n${PAY}\n`],
  ['scope.txt', `${PAY}\n\nNotes:\nThe payment host is frozen\n`],
  ['scope.txt', `${PAY}?\n`],
  ['scope.csv', `Host,In scope\n${PAY},In scope*\n`],
  ['scope.csv', `Host,Notes\n${PAY},production?\n`],
  ['scope.txt', `In scope ❌\n${PAY}\n`],
  ['scope.txt', `targets:\n  - host: ${PAY}\n    excluded: true\n`],
  ['scope.txt', `Host: ${PAY}\nIn scope: no\n`],
  ['scope.txt', `${PAY}\n(out of scope)\n`],
  ['scope.csv', `Host,⛔ Host\n${APP},${PAY}\n`],
  ['scope.csv', `Host,Description\n${PAY},"Production server, leave alone"\n`],
  ['scope.csv', `Host,Description\n${PAY},Site interdit\n`],
  ['scope.json', `{"in_scope":["*.acme.example"],"tabu":["${PAY}"]}`],
])('%s with %j holds the host out', async (name, text) => {
  const { allows, blocked } = await imported(name, text);
  expect([allows(PAY), blocked]).toEqual([[], true]);
});

test.each(['// exported', '```json'])('JSON below %s is not taken for a list', async (line) => {
  const text = `${line}\n{\n"in_scope": ["${APP}"],\n"valid_until": "2027-03-14"\n}\n`;
  await expect(imported('scope.json', text)).rejects.toThrow('above its JSON');
});

test('a word that ends a list of exclusions is still one of them', async () => {
  const text = `Out of scope:\n${PAY}\nfileserver\n\nIn scope:\n${APP}\n`;
  writeFileSync(join(folder, 'scope.txt'), text);
  const { roe } = await importScope([join(folder, 'scope.txt')]);
  expect(roe.out_of_scope_targets).toEqual([{ host: PAY }, { host: 'fileserver' }]);
});

test('a dash excludes beside a plus', async () => {
  const { allows } = await imported('scope.txt', `+ ${APP}\n- ${PAY}\n`);
  expect(allows(APP, PAY)).toEqual([APP]);
});

describe('an answer', () => {
  const LIST = `In scope:\n*.acme.example\n\nPhase two:\n${PAY}\nb.test\n`;
  const TARGETS = [APP, PAY, 'b.test'];

  test('is asked for once for a heading, which blocks signing until then', async () => {
    const { asked, blocked, allows } = await imported('scope.txt', LIST);
    expect([asked, blocked, allows(...TARGETS)]).toEqual([['Phase two'], true, [APP]]);
  });

  test.each([
    ['in', [APP, PAY, 'b.test']],
    ['out', [APP]],
    ['leave', [APP, PAY]],
  ])('of %s allows %j', async (answer, allowed) => {
    const { allows, reviews } = await imported('scope.txt', LIST, { 'PHASE  two:': answer });
    expect([allows(...TARGETS), reviews]).toEqual([allowed, 0]);
  });

  test('is for a value in a column, or for all of them', async () => {
    const table = `Host;Statut\n${APP};Inclus\n${PAY};Exclu\n`;
    expect((await imported('s.csv', table)).asked).toEqual(['Statut: Inclus', 'Statut: Exclu']);
    const answered = await imported('s.csv', table, { Statut: 'in', 'Statut: Exclu': 'out' });
    expect([answered.allows(APP, PAY), answered.blocked]).toEqual([[APP], false]);
  });

  test('can say that a column holds ports', async () => {
    const { allows } = await imported('s.csv', 'Host,Puertos\n192.0.2.1,443\n', {
      Puertos: 'ports',
    });
    expect(allows('192.0.2.1:443', '192.0.2.1:22')).toEqual(['192.0.2.1:443']);
  });

  test('for a wildcard leaves a host in its remark to be asked about', async () => {
    const list = `*.acme.example # ohne ${PAY}\n`;
    const { asked, allows } = await imported('scope.txt', list, { [`ohne ${PAY}`]: 'in' });
    expect([asked, allows(APP, PAY)]).toEqual([[PAY], [APP]]);
  });

  test('that nothing asked for settles nothing, and is reported', async () => {
    const { blocked, notices } = await imported('scope.txt', LIST, { 'Phase 2': 'in' });
    expect([blocked, notices]).toEqual([true, [expect.stringContaining('"Phase 2"')]]);
  });
});

test('a remark that ends a list is asked about for the hosts above it', async () => {
  const { allows, asked } = await imported('scope.txt', `${PAY}\n\nThe above must not be tested\n`);
  expect([allows(PAY), asked]).toEqual([[], ['The above must not be tested']]);
});
