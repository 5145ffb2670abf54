import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PROJECT } from '../support/run.js';
import { CASES } from './cases.js';

test("the manual's table lists the suite's cases, and no others", () => {
  const rows = new Map();
  for (const { tool, template, does } of CASES) {
    const head = `| \`${tool}\` | ${template} |`;
    rows.set(head, [...(rows.get(head) ?? []), does]);
  }
  const page = readFileSync(join(PROJECT, 'docs/parity.md'), 'utf8');
  expect(page.match(/^\| `.* \| (internal|web) \|.*/gm)).toEqual(
    [...rows].map(([head, cases]) => `${head} ${cases.join('<br>')} |`),
  );
  expect(page).toContain(`runs ${new Set(CASES.map(({ tool }) => tool)).size} tools`);
});
