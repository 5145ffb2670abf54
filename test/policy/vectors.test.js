import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Engagement } from '../support/engagement.js';
import { ask, policyOf } from '../support/policy.js';
import { jsonLines, REMIT, run, scratch } from '../support/run.js';
import { testWithShared } from '../support/shared.js';
import { casesOf, GROUPS, SIGNABLE, scopeOf } from '../support/vectors.js';

const answers = ({ stdout }) => jsonLines(stdout).map(({ target, reason }) => [target, reason]);

function checkDraft(scope, cases) {
  const file = join(scratch(), 'draft.yaml');
  writeFileSync(file, JSON.stringify(scope));
  return run([
    ...REMIT,
    'check',
    '--roe',
    file,
    '--json',
    '--',
    ...cases.map(([target]) => target),
  ]);
}

test.each(GROUPS)('decide: $in', (group) => {
  const policy = policyOf(scopeOf(group));
  const cases = casesOf(group);
  expect(cases.map(([target]) => [target, ask(policy, target).reason])).toEqual(cases);
});

test.each(GROUPS.filter((group) => group.draft))('check --roe: $in', async (group) => {
  const result = await checkDraft(scopeOf(group), casesOf(group));
  expect(answers(result)).toEqual(casesOf(group));
  expect(result.stderr).toMatch(/draft\.yaml:1:\d+ warning: /);
});

test('check, with the ROE signed', async () => {
  const engagement = await Engagement.authorized(scopeOf(...SIGNABLE));
  const cases = SIGNABLE.flatMap(casesOf);
  const input = cases.map(([target]) => target).join('\n');
  expect(answers(await engagement.start(['check', '--json'], { input }).done)).toEqual(cases);
});

testWithShared(
  'the shared scope cases, through decide and check',
  'cases/scope.jsonl',
  async (text) => {
    const groups = new Map();
    for (const each of jsonLines(text)) {
      const scope = JSON.stringify(scopeOf(each));
      groups.set(scope, [...(groups.get(scope) ?? []), [each.target, each.reason]]);
      expect(ask(policyOf(scopeOf(each)), each.target).reason, JSON.stringify(each)).toBe(
        each.reason,
      );
    }
    for (const [scope, cases] of groups)
      expect(answers(await checkDraft(JSON.parse(scope), cases))).toEqual(cases);
  },
);
