import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { must, scratch } from '../support/run.js';

/** A copy of the build that has run `remit schema` once, and so has kept its compiled code. */
async function installed() {
  const root = scratch();
  cpSync('dist/cli', join(root, 'dist/cli'), {
    recursive: true,
    filter: (path) => !path.includes('.cache'),
  });
  for (const name of ['package.json', 'node_modules']) symlinkSync(resolve(name), join(root, name));
  const inBuild = (name) => join(root, 'dist/cli', name);
  const remit = async (...args) =>
    (await must([process.execPath, inBuild('main.cjs'), ...args])).stdout;
  const schema = await remit('schema');
  const [cache] = readdirSync(inBuild('.')).filter((name) => name.endsWith('.cache'));
  return { remit, schema, cache: inBuild(cache), source: inBuild('remit.cjs') };
}

test('kept code is not run in place of a build that has changed and is as long as before', async () => {
  const { remit, source } = await installed();
  const text = readFileSync(source, 'latin1');
  writeFileSync(source, text.replaceAll('print this help', 'PRINT THIS HELP'), 'latin1');
  expect(await remit('schema', '--help')).toContain('PRINT THIS HELP');
});

test('kept code that has been damaged is not run, and is replaced', async () => {
  const { remit, schema, cache } = await installed();
  const kept = readFileSync(cache, 'latin1');
  expect(kept).toContain('print this help');
  writeFileSync(cache, kept.replaceAll('print this help', 'PRINT THIS HELP'), 'latin1');
  expect(await remit('schema', '--help')).toContain('print this help');
  expect(await remit('schema')).toBe(schema);
  expect(readFileSync(cache, 'latin1')).not.toContain('PRINT THIS HELP');
});
