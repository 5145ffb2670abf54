// Keeps the manual's links whole, its commands real and its generated pages up to date.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { buildProgram } from '../dist/cli/program.js';
import { REFERENCE } from '../scripts/write-reference.js';
import { PROJECT } from './support/run.js';

const DOCS = readdirSync(join(PROJECT, 'docs')).filter((name) => name.endsWith('.md'));
const PAGES = [
  'README.md',
  'ARCHITECTURE.md',
  'CHANGELOG.md',
  'SECURITY.md',
  ...DOCS.map((name) => `docs/${name}`),
];

const read = (page) => readFileSync(join(PROJECT, page), 'utf8');
const proseOf = (page) => read(page).replace(/^```.*?^```/gms, '');

/** As GitHub makes them. */
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link leads to a file, and to just one of its headings', () => {
  const broken = PAGES.flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)/g)].flatMap(
      ([link, file, anchor]) => {
        const to = file ? join(dirname(page), file) : page;
        const sound =
          existsSync(join(PROJECT, to)) &&
          (!anchor || anchorsOf(to).filter((each) => each === anchor).length === 1);
        return sound ? [] : `${page}: ${link}`;
      },
    ),
  );
  expect(broken).toEqual([]);
});

test("the README's tables have every page", () => {
  const [, tables] = proseOf('README.md').split('## Manual');
  expect(DOCS.filter((name) => !tables.includes(`(docs/${name})`))).toEqual([]);
});

test.each(Object.keys(REFERENCE))('%s is up to date', (page) => {
  expect(read(page), 'Build, and run "node scripts/write-reference.js".').toBe(REFERENCE[page]());
});

test('every example names a real command, with flags that it takes', () => {
  const { program } = buildProgram();
  const below = (command, name) => command?.commands.find((each) => each.name() === name);
  const examples = ['README.md', ...DOCS.map((name) => `docs/${name}`)].flatMap((page) => [
    ...read(page).matchAll(/(?:^|`|&& )remit (?:-C \S+ )?([a-z].*?)(?= -- | #|`|$)/gm),
  ]);
  const wrong = examples.filter(([, line]) => {
    const words = line.split(' ');
    const group = below(program, words[0]);
    const command = below(group, words[1]) ?? group;
    const flags = words.filter((word) => word.startsWith('--'));
    return !command || flags.some((flag) => !command.options.some(({ long }) => long === flag));
  });
  expect(examples.length).toBeGreaterThan(100);
  expect(wrong.map(([example]) => example)).toEqual([]);
});
