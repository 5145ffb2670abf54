// Mutation-tests scope/ and gate/. docs/benchmarks.md has the method.
import { createHash } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { inCells } from './cell.js';
import { cover, Hunt } from './hunt.js';
import { bundle, filesIn, instrument, read } from './prepare.js';

const USAGE = `Usage: node scripts/mutate/main.js FOLDER [--only PATTERN] [--tests PATTERN] [--budget MS] [--list]
FOLDER keeps the results. A second run goes on with the mutants that are left, and with tests that
they have not met. Use a new folder after a change to scope/ or gate/.`;
const IN_PROCESS = /\/src\/(scope|gate)\/|support\/(gate|policy|api)\.js|\/src\/index\.js/;
const OUTCOMES = ['killed', 'timeout', 'survived', 'unreached'];

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    only: { type: 'string', default: '' },
    tests: { type: 'string', default: '' },
    budget: { type: 'string', default: '1000' },
    cells: { type: 'string', default: '3' },
    list: { type: 'boolean' },
  },
});
if (positionals.length !== 1) {
  console.error(USAGE);
  process.exit(2);
}
const work = resolve(positionals[0]);
const saved = (name) => existsSync(join(work, name)) && readFileSync(join(work, name), 'utf8');
const save = (name, value) => writeFileSync(join(work, name), JSON.stringify(value));

if (!saved('mutants.json')) save('mutants.json', await instrument(work));
const { mutants, texts } = JSON.parse(saved('mutants.json'));
const chosen = mutants.filter(({ file }) => new RegExp(flags.only).test(file));
const lines = (saved('results.jsonl') || '').split('\n').filter(Boolean);
const results = new Map();
const note = (result) => {
  const passed = [...(results.get(result.id)?.passed ?? []), ...result.passed];
  results.set(result.id, { ...result, passed });
};
for (const line of lines) note(JSON.parse(line));
const caught = ({ id }) => ['killed', 'timeout'].includes(results.get(id)?.outcome);

/** Coverage is measured again for the test files that have changed. */
async function coverage() {
  const known = JSON.parse(saved('coverage.json') || '{}');
  const digest = (file) => createHash('sha256').update(read(file)).digest('hex');
  const usable = (file) => IN_PROCESS.test(read(file)) && !read(file).includes('vi.mock(');
  const files = filesIn('test').filter(
    (file) => file.endsWith('.test.js') && new RegExp(flags.tests).test(file) && usable(file),
  );
  const changed = files.filter((file) => known[file]?.digest !== digest(file));
  await bundle(work, changed, texts);
  await inCells(work, 2, changed, async (cell, file) => {
    known[file] = { digest: digest(file), ...(await cover(cell, file)) };
    save('coverage.json', known);
    console.error(
      `${file}: ${known[file].tests.length} of ${known[file].declared} tests take part`,
    );
  });
  return Object.fromEntries(files.map((file) => [file, known[file]]));
}

async function run() {
  const hunt = new Hunt(mutants, await coverage(), Number(flags.budget));
  const left = chosen.filter((mutant) => !caught(mutant));
  await inCells(work, Number(flags.cells), left, async (cell, mutant) => {
    const before = results.get(mutant.id);
    const passed = new Set(before?.passed);
    const verdict = await hunt.judge(cell, mutant, passed);
    if (before && verdict.outcome === 'unreached') return;
    const more = verdict.by ? [] : [...passed].slice(before?.passed.length);
    const result = { id: mutant.id, ...verdict, passed: more };
    note(result);
    appendFileSync(join(work, 'results.jsonl'), `${JSON.stringify(result)}\n`);
  });
}

function list() {
  const short = (text) => text.replace(/\s+/g, ' ').slice(0, 100);
  for (const { id, file, line, original, replacement } of chosen.filter((one) => !caught(one))) {
    const outcome = results.get(id)?.outcome ?? 'not run';
    console.log(`${file}:${line} ${outcome}: ${short(original)}  =>  ${short(replacement)}`);
  }
}

function totals(folder) {
  const own = chosen.filter(({ file }) => file.startsWith(`src/${folder}/`));
  const count = (outcome) => own.filter(({ id }) => results.get(id)?.outcome === outcome).length;
  const counts = OUTCOMES.map((outcome) => `${count(outcome)} ${outcome}`);
  return `${folder}/: ${own.length} mutants, ${counts.join(', ')}`;
}

if (flags.list) list();
else await run();
console.log(['scope', 'gate'].map(totals).join('\n'));
