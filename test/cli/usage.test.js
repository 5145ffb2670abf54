import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { buildProgram } from '../../src/cli/program.js';
import { allCommands, pathOf } from '../../src/cli/usage/command.js';
import { EXAMPLES } from '../../src/cli/usage/examples.js';
import { STAGES } from '../../src/cli/usage/overview.js';

const nameOf = (command) => pathOf(command).replace(/^remit /, '');
const { program } = buildProgram();
const runnable = allCommands(program).filter((command) => command._actionHandler);

/** The words that a shell would give `remit`, with no redirection. */
const wordsOf = (example) =>
  execFileSync('bash', ['-c', `remit() { printf '%s\\0' "$@"; }; ${example.split(/ [<>] /)[0]}`])
    .toString()
    .split('\0')
    .slice(0, -1);

test('each command shows examples, which its own parser accepts', () => {
  expect(Object.keys(EXAMPLES).sort()).toEqual(runnable.map(nameOf).sort());
  for (const [name, examples] of Object.entries(EXAMPLES)) {
    for (const example of examples) {
      const { program: fresh } = buildProgram();
      const ran = [];
      for (const each of allCommands(fresh).filter((command) => command._actionHandler))
        each.action(() => ran.push(each));
      fresh.parse(wordsOf(example), { from: 'user' });
      expect(ran.map(nameOf), example).toEqual([name]);
      expect(ran[0].helpInformation()).toContain(`\n  ${example}\n`);
    }
  }
  for (const group of program.commands)
    expect(group.helpInformation()).toContain(`Examples:\n  remit ${group.name()}`);
});

test('the overview names each command once, within 80 columns and 50 lines', () => {
  const listed = Object.values(STAGES).flatMap((rows) =>
    rows.flatMap(([names]) => names.split(', ')),
  );
  expect(listed.sort()).toEqual(program.commands.map(nameOf).sort());
  const lines = program.helpInformation().split('\n');
  expect(lines.filter((line) => line.length > 80)).toEqual([]);
  expect(lines.length).toBeLessThanOrEqual(50);
});

const WITHOUT_JSON = {
  'prints a format that another program reads': ['ca', 'checkpoint', 'completion', 'setup'],
  'prints JSON already, or as one of its formats': ['schema', 'hook', 'export', 'evidence export'],
  "the output is the tool's": ['agent', 'exec', 'shell'],
  'prints the bytes to sign, or only says that it signed': ['sign', 'authorizers sign'],
  'only says that it is done': [
    'identity remove',
    'notify remove',
    'store init',
    'store grant',
    'store invite',
  ],
  'tells a story to a person': ['demo'],
};

test('each command that prints data takes --json', () => {
  const without = runnable.filter(({ options }) => !options.some(({ long }) => long === '--json'));
  expect(without.map(nameOf).sort()).toEqual(Object.values(WITHOUT_JSON).flat().sort());
});

test('shared flags are declared alike, and have no second spelling', () => {
  const declared = new Set(runnable.flatMap(({ options }) => options.map(({ flags }) => flags)));
  const shared = /--(?:json|out|output|yes|force|port|why)\b/;
  expect([...declared].filter((flags) => shared.test(flags)).sort()).toEqual([
    '--json',
    '--out <file>',
    '--port <n>',
    '--yes',
  ]);
});
