// Keeps the manual's links whole, and every command in it.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { buildProgram } from '../src/cli/program.js';
import { PROJECT } from './support/run.js';

const DOCS = readdirSync(join(PROJECT, 'docs')).filter((name) => name.endsWith('.md'));
const PAGES = [
  'README.md',
  'ARCHITECTURE.md',
  'SECURITY.md',
  ...DOCS.map((name) => `docs/${name}`),
];

const proseOf = (page) => readFileSync(join(PROJECT, page), 'utf8').replace(/^```.*?^```/gms, '');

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

test("the README's table has every page and every command", () => {
  const [, table] = proseOf('README.md').split('## Manual');
  expect(DOCS.filter((name) => !table.includes(`(docs/${name})`))).toEqual([]);
  const commands = buildProgram().program.commands.map((command) => command.name());
  expect(commands.filter((name) => !table.includes(`\`${name}\``))).toEqual([]);
});
