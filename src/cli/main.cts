#!/usr/bin/env node
// Starts the command from its one-file build (scripts/build-command.js). Compiling is over a third of
// a short command's time, which an agent pays at each tool call. So V8's code for each command is kept
// beside the build, and is run only if a checksum ties it to that build: V8 checks just the length.
// This is CommonJS, since starting Node's loader of ES modules would slow every short command.
import type * as Built from './program.js' with { 'resolution-mode': 'import' };
import type * as Ahead from './stop-ahead.js' with { 'resolution-mode': 'import' };

const words = process.argv.slice(2);
while (/^(?:-C|--engagement|--store)$/.test(words[0] ?? '')) words.splice(0, 2);
const command = /^[a-z]+$/.exec(words[0] ?? '')?.[0];
if (command === 'stop') (require('./stop-ahead.cjs') as typeof Ahead).stopAhead();

const { readFileSync, renameSync, writeFileSync } = process.getBuiltinModule('node:fs');
const { join } = process.getBuiltinModule('node:path');
const { pathToFileURL } = process.getBuiltinModule('node:url');
const { Script } = process.getBuiltinModule('node:vm');
const { crc32 } = process.getBuiltinModule('node:zlib');

const SUM_BYTES = 8;
const SHORT: readonly unknown[] = ['check', 'hook', 'exec'];

const filename = join(__dirname, `${SHORT.includes(command) ? command : 'remit'}.cjs`);
const cache = `${filename}.${command}.${process.version}.cache`;

const source = readFileSync(filename);
/** It finds damage and a changed build. Whoever can write the kept code can write the build too. */
const checksumOf = (code: Buffer): Buffer =>
  Buffer.from(Uint32Array.of(crc32(source), crc32(code)).buffer);

function readCache(): Buffer | undefined {
  try {
    const kept = readFileSync(cache);
    const code = kept.subarray(SUM_BYTES);
    return checksumOf(code).equals(kept.subarray(0, SUM_BYTES)) ? code : undefined;
  } catch {
    return undefined;
  }
}

const cachedData = readCache();
const script = new Script(source.toString('latin1'), {
  filename,
  ...(cachedData && { cachedData }),
});

function writeCache(ran: string | null): void {
  if (ran !== command || (cachedData && !script.cachedDataRejected)) return;
  try {
    const code = script.createCachedData();
    writeFileSync(`${cache}.${process.pid}`, Buffer.concat([checksumOf(code), code]));
    renameSync(`${cache}.${process.pid}`, cache);
  } catch {
    // Where Remit's folder is read-only, it starts a little slower.
  }
}

const built: typeof Built = script.runInThisContext()(require, pathToFileURL(__filename).href);
void built.start(built.buildProgram(), writeCache);
