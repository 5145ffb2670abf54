import { chmodSync, existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { InputError } from '../../base/errors.js';
import { replaceFile } from '../../base/replace-file.js';
import { decodeText, readBytes } from '../../base/text-file.js';
import { real } from '../../doors/sandbox/paths.js';
import { noSandbox } from '../../doors/sandbox/platform.js';
import { type Common, type GateFlags, oneOf } from '../options.js';
import { EXIT, print, tell } from '../output.js';
import { existingEngagement, ownCommand } from '../own-command.js';
import { clients } from '../setup/clients.js';
import { Unmergeable } from '../setup/json-file.js';
import type { Part } from '../setup/part.js';

interface Flags extends Common, GateFlags {
  readonly write?: boolean;
  readonly only?: string;
}

function partsFor(client: string, { only, out }: Flags): Part[] {
  const known = clients();
  oneOf('The client', client, Object.keys(known));
  const all = known[client] ?? [];
  oneOf('--only', only, [...new Set(all.map(({ name }) => name))]);
  const parts = all.filter(({ name }) => name === (only ?? name));
  if (out === undefined) return parts;
  if (new Set(parts.map(({ name }) => name)).size > 1)
    throw new InputError(`${client} has two files. With --out, add --only mcp or --only hook.`);
  return parts.slice(0, 1).map((part) => ({ ...part, file: resolve(out) }));
}

/** The file's new text, or null where it needs no change. */
function merged({ file, merge }: Part, words: readonly string[]): string | null {
  const bytes = existsSync(file) ? readBytes(file) : Buffer.alloc(0);
  const before = decodeText(bytes, file);
  try {
    const after = merge(before, words, file);
    if (after === before) return null;
    return bytes.includes('\r\n') ? after.replaceAll('\n', '\r\n') : after;
  } catch (error) {
    if (!(error instanceof Unmergeable)) throw error;
    throw new InputError(
      `${file} cannot be merged: ${error.message}. Nothing was written. Fix it, or leave out --write and --out, and paste the entry in.`,
    );
  }
}

/** All at once, through a link, and with the mode that it had. A program is made runnable. */
function replace(file: string, text: string, isProgram = false): void {
  const path = real(file) ?? file;
  mkdirSync(dirname(path), { recursive: true });
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, text, { flag: 'wx', mode: isProgram ? 0o700 : 0o600 });
  if (!isProgram && existsSync(path)) chmodSync(draft, statSync(path).mode);
  replaceFile(draft, path);
}

export function setup(flags: Flags, client: string): number {
  const parts = partsFor(client, flags);
  const engagement = existingEngagement(flags);
  const wordsFor = ({ name }: Part): string[] => ownCommand(name, engagement, flags);
  const variable = parts.flatMap(wordsFor).find((word) => word.includes('${'));
  if (variable)
    throw new InputError(`Clients would read part of ${variable} as a variable. Rename it.`);
  if (noSandbox() && parts.some(({ name }) => name === 'hook'))
    tell(
      'With no sandbox on this system, the hook blocks every shell command. --only mcp leaves it out.',
    );
  const scripts = parts.flatMap((part) =>
    part.script ? [part.script(wordsFor(part), part.file, engagement.folder)] : [],
  );
  if (!flags.write && flags.out === undefined) {
    for (const part of parts) {
      tell(`For ${part.file} (--write merges it in):`);
      print(...part.merge('', wordsFor(part), part.file).trimEnd().split('\n'));
    }
    for (const [path, text] of scripts) {
      tell(`For ${path}, which must be executable:`);
      print(...text.trimEnd().split('\n'));
    }
    return EXIT.yes;
  }
  // Every file is read before any is written.
  const changes = parts.map((part) => [part.file, merged(part, wordsFor(part))] as const);
  for (const [path, text] of scripts) replace(path, text, true);
  for (const [file, text] of changes) {
    if (text !== null) replace(file, text);
    print(text === null ? `${file} is up to date.` : `Wrote ${file}. Restart the client.`);
  }
  return EXIT.yes;
}
