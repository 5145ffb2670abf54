import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PROJECT } from '../support/run.js';
import { CASES } from './cases.js';

const PAGE = readFileSync(join(PROJECT, 'docs/parity.md'), 'utf8');
const row = (tool, ...cells) => `| \`${tool}\` | ${cells.join(' | ')} |`;
const rowsUnder = (heading) =>
  PAGE.split(/^## /m)
    .find((section) => section.startsWith(heading))
    .replace(/ +/g, ' ')
    .match(/^\| `.*/gm);

const SAME = CASES.filter(({ instead }) => !instead);

test('the manual lists the cases that give the same result, and no others', () => {
  expect(rowsUnder('The same')).toEqual(
    SAME.map(({ tool, does, template }) => row(tool, does, template)),
  );
});

test('the manual lists the cases that cannot, and no others', () => {
  expect(rowsUnder('Not the same')).toEqual(
    CASES.filter(({ instead }) => instead).map(({ tool, does, instead, incomplete }) =>
      row(tool, does, instead, incomplete ? `\`${incomplete}\`` : 'no'),
    ),
  );
});

test('the manual counts the tools and the cases', () => {
  const tools = new Set(CASES.map(({ tool }) => tool));
  expect(PAGE).toContain(`${tools.size} tools in ${CASES.length} cases`);
});
