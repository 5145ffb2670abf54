#!/usr/bin/env node
// Starts the command from its one-file build (scripts/build-command.js). Compiling is most of a
// short command's time, so V8's code for each command is kept beside that file where it can be.
// This is CommonJS, since starting Node's loader of ES modules takes a tenth of that time.
import type * as Built from './program.js' with { 'resolution-mode': 'import' };

const { readFileSync, renameSync, writeFileSync } = process.getBuiltinModule('node:fs');
const { join } = process.getBuiltinModule('node:path');
const { pathToFileURL } = process.getBuiltinModule('node:url');
const { Script } = process.getBuiltinModule('node:vm');

const words = process.argv.slice(2);
while (/^(?:-C|--engagement|--store)$/.test(words[0] ?? '')) words.splice(0, 2);
const command = /^[a-z]+$/.exec(words[0] ?? '')?.[0];
const filename = join(
  __dirname,
  command === 'check' || command === 'hook' ? 'quick.cjs' : 'remit.cjs',
);
const cache = `${filename}.${command}.${process.version}.cache`;

function kept(): Buffer | undefined {
  try {
    return readFileSync(cache);
  } catch {
    return undefined;
  }
}

const cachedData = kept();
const script = new Script(readFileSync(filename, 'latin1'), {
  filename,
  ...(cachedData && { cachedData }),
});

function keep(ran: string | null): void {
  if (ran !== command || (cachedData && !script.cachedDataRejected)) return;
  try {
    writeFileSync(`${cache}.${process.pid}`, script.createCachedData(), { flush: true });
    renameSync(`${cache}.${process.pid}`, cache);
  } catch {
    // Where Remit's folder is read-only, it starts a little slower.
  }
}

const built: typeof Built = script.runInThisContext()(require, pathToFileURL(__filename).href);
void built.start(built.buildProgram(), keep);
