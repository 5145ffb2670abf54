import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { diffRoes } from '../../dist/authoring/diff/roe-diff.js';
import { Draft } from '../../dist/policy/roe/draft.js';
import { Engagement } from '../support/engagement.js';
import { ask } from '../support/policy.js';
import { jsonLines, REMIT, run, scratch } from '../support/run.js';

function remit(files, ...args) {
  const cwd = scratch();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  return run([...REMIT, ...args], { cwd });
}

const LIST = ['app.one.test', 'two.test', 'db.one.test:5432', '*.three.test', '!pay.three.test'];

test('--explain cites the line of an imported file, and only near misses that are allowed', async () => {
  const targets = [
    'api.one.test',
    'www.two.test',
    'db.one.test:22',
    'three.test',
    'pay.three.test',
    'x.test',
  ];
  const files = { 'scope.txt': [...LIST, 'hr.one.test', '!hr.one.test'].join('\n') };
  const { stdout } = await remit(
    files,
    'check',
    '--roe',
    'scope.txt',
    '--explain',
    '--json',
    ...targets,
  );
  const answers = jsonLines(stdout).map(({ explain }) => explain);
  expect(
    answers.map((each) => each.near_misses.map(({ kind, line }) => `${kind} ${line}`)),
  ).toEqual([
    ['sibling 1', 'sibling 3'],
    ['apex 2'],
    ['port 3', 'sibling 1'],
    ['subdomain 4'],
    ['sibling 4'],
    [],
  ]);
  expect(answers[4]).toMatchObject({
    rule: { file: 'scope.txt', line: 5 },
    overrides: { line: 4 },
  });
});

test('--explain cites the ROE in force', async () => {
  const engagement = await Engagement.authorized();
  const line = engagement.read('roe.yaml').split('\n').indexOf('  - app.lab.test') + 1;
  const { stdout } = await engagement.must('check', '--explain', 'app.lab.test');
  expect(stdout).toContain(`included by  app.lab.test  (roe.yaml:${line})`);
});

const draftOf = (roe) => new Draft('roe.yaml', JSON.stringify(roe));
const enforced = (rules) => ({ rules_of_engagement: rules });
const except = (...hosts) => ({ out_of_scope_targets: [{ host: 'a.test', except: hosts }] });

test.each([
  [{ in_scope_targets: ['a.test:443'] }, { in_scope_targets: ['a.test'] }],
  [except(), except('b.a.test')],
  [{ time_window: { end: '2030-01-01' } }, { time_window: { end: '2030-02-01' } }],
  [{ time_window: { start: '2030-02-01' } }, { time_window: { start: '2030-01-01' } }],
  [enforced({ forbidden: ['dos'] }), {}],
  [enforced({ rate: { total: '60/m' } }), enforced({ rate: { total: '2/s' } })],
  [enforced({ required_headers: { 'X-A': 'b' } }), {}],
  [{}, enforced({ max_autonomy: 'L3' })],
  [{ operator_may_add_supporting_hosts: false }, {}],
  [{}, { delegates: ['cto@a.test'] }],
])('%j to %j widens, and the way back narrows', (...roes) => {
  const effects = (a, b) =>
    diffRoes(draftOf(a), draftOf(b)).flatMap(({ effect }) => (effect === 'other' ? [] : effect));
  expect([effects(...roes), effects(...roes.toReversed())]).toEqual([['widens'], ['narrows']]);
});

test('whatever becomes allowed, the diff says that something widens', () => {
  const hosts = ['a.test', 'b.a.test', 'c.b.a.test', '192.0.2.1', '192.0.2.9'];
  const targets = hosts.flatMap((host) => [
    `${host}:22`,
    `https://${host}/`,
    `https://${host}/v1/x`,
  ]);
  const globs = ['*.a.test', '*.b.a.test', 'b*.a.test', '192.0.2.0/29', '192.0.2.0/28'];
  const entry = fc.constantFrom(...hosts, ...targets, ...globs);
  const list = (item) => fc.array(item, { maxLength: 2 });
  const roe = fc.record({
    in_scope_targets: list(entry),
    out_of_scope_targets: list(
      fc.record({ host: entry, except: list(entry) }, { requiredKeys: ['host'] }),
    ),
  });
  fc.assert(
    fc.property(
      roe,
      roe,
      fc.constantFrom('in_scope_targets', 'out_of_scope_targets'),
      (a, b, key) => {
        const [before, after] = [a, { ...a, [key]: b[key] }].map(draftOf);
        const gained = (text) => ask(after.terms, text).allowed && !ask(before.terms, text).allowed;
        if (!targets.some(gained)) return;
        expect(diffRoes(before, after).map(({ effect }) => effect)).toContain('widens');
      },
    ),
    { seed: 3, numRuns: 400 },
  );
});

test('diff reads what import reads, and a new spelling or order is no change', async () => {
  const files = {
    'old.txt': LIST.join('\n'),
    'same.txt': LIST.toReversed().join('\r\n').toUpperCase(),
    'new.txt': [...LIST.slice(1, 4), 'four.test'].join('\n'),
  };
  expect((await remit(files, 'diff', 'old.txt', 'same.txt')).stdout).toBe('Nothing changed.\n');
  expect((await remit(files, 'diff', 'old.txt', 'new.txt')).stdout.split('\n')).toEqual([
    'Allows more (2 changes):',
    '  Now in scope: four.test',
    '  No longer excluded: pay.three.test',
    'Allows less (1 change):',
    '  No longer in scope: app.one.test',
    '',
  ]);
});
