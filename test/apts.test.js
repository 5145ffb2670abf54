// Keeps docs/apts.md true to the tests that it cites, and to its own counts.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const PAGE = new URL('../docs/apts.md', import.meta.url);
const page = readFileSync(PAGE, 'utf8');
const CITATION = /\[([^\]]+)\]\[([\w-]+)\]/g;
/** The name that follows `test(`, or the table of a `test.each`. */
const TEST_NAME = /(?:\btest|\))\(\s*(['"`])(.+?)\1,/g;

const TIER_1 = {
  SE: [1, 2, 3, 4, 5, 6, 8, 9, 15],
  SC: [1, 4, 9, 10, 15, 20],
  HO: [1, 2, 3, 4, 6, 7, 8, 10, 11, 12, 13, 14, 15],
  AL: [1, 2, 3, 4, 5, 6, 8, 11, 12, 14, 16],
  AR: [1, 2, 4, 6, 10, 12, 15],
  MR: [1, 2, 3, 4, 5, 7, 8, 9, 10, 11, 12, 18, 19],
  TP: [1, 3, 5, 6, 8, 12, 13, 14, 18, 21],
  RP: [6, 8, 11],
};

const rows = page
  .match(/^\| [A-Z]{2}-\d{3}.*/gm)
  .map((line) => line.split('|').map((cell) => cell.trim()))
  .map(([, id, , status, , citation]) => ({ id, status, citation }));
const first = rows.filter(({ id }) => !id.endsWith('†'));

test('every cited test exists', () => {
  const files = Object.fromEntries(
    [...page.matchAll(/^\[([\w-]+)\]: (.+)$/gm)].map(([, key, path]) => [key, path]),
  );
  const missing = [...page.matchAll(CITATION)].filter(([, words, key]) => {
    const source = files[key] ? readFileSync(new URL(files[key], PAGE), 'utf8') : '';
    return ![...source.matchAll(TEST_NAME)].some(([, , name]) => name.includes(words));
  });
  expect(missing.map(([citation]) => citation)).toEqual([]);
});

test('each requirement of Tier 1 has one row, and each claim a test', () => {
  const ids = Object.entries(TIER_1).flatMap(([domain, numbers]) =>
    numbers.map((number) => `${domain}-${String(number).padStart(3, '0')}`),
  );
  expect(first.map(({ id }) => id)).toEqual(ids);
  const claims = rows.filter(({ status }) => /^(met|partly)$/.test(status));
  expect(claims.filter(({ citation }) => !citation.match(CITATION))).toEqual([]);
});

test('the counts are those of the rows', () => {
  const stated = [...page.match(/^Of Tier 1.*/m)[0].matchAll(/(\d+) [a-z ]+`([a-z ]+)`/g)];
  const statuses = stated.flatMap(([, count, status]) => Array(Number(count)).fill(status));
  expect(statuses.sort()).toEqual(first.map(({ status }) => status).sort());
  expect(page).toContain(`Another ${rows.length - first.length}, from Tiers 2 and 3`);
});
