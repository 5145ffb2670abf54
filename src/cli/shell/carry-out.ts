// Runs a `remit` command outside the sandbox, for a caller inside it. It never opens a file by a
// name that the caller gave: it works on copies, which the caller sends and is sent.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createWriteStream, existsSync, mkdirSync } from 'node:fs';
import { constants } from 'node:os';
import { basename, join, resolve } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { Engagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import type { Caller } from '../../doors/shell/caller.js';
import { quote } from '../../policy/scope/messages.js';
import { FOR_SHELL } from './editing.js';
import { remitArguments } from './person.js';
import type { Request, Word } from './request.js';

const MAX_COPIED_BYTES = 1024 ** 3;

export interface Copy {
  readonly word: Word;
  /** In the sandbox. */
  readonly original: string;
  readonly path: string;
}

/** Fetches each file that is to be read, so that none can change once the person has been asked. */
export async function copyIn(
  { words }: Request,
  caller: Caller,
  folder: string,
  scratch: string,
): Promise<Copy[]> {
  const copies: Copy[] = [];
  let room = MAX_COPIED_BYTES;
  for (const word of words.filter(({ file }) => file)) {
    const original = resolve(folder, word.text);
    if (word.text === '' || word.text === '-' || original === '/')
      throw new InputError(`${quote(word.text)} is not the name of a file. Name one.`);
    const path = join(scratch, `${copies.length}`, basename(original));
    mkdirSync(join(path, '..'));
    copies.push({ word, original, path });
    if (word.file === 'write') continue;
    await pipeline(async function* () {
      for await (const bytes of caller.read(original)) {
        room -= bytes.length;
        if (room < 0)
          throw new InputError(`${quote(word.text)} is over 1 GB. Name a smaller file.`);
        yield bytes;
      }
    }, createWriteStream(path));
  }
  return copies;
}

export async function copyOut(copies: readonly Copy[], caller: Caller): Promise<void> {
  for (const { word, original, path } of copies)
    if (word.file === 'write' && existsSync(path)) await caller.handOver(original, path);
}

export type Write = (bytes: Buffer) => Promise<unknown>;

async function relay(from: Readable, to: Write, copies: readonly Copy[]): Promise<void> {
  const asBytes = (text: string): string => Buffer.from(text).toString('latin1');
  for await (const bytes of from) {
    const named = copies.reduce<string>(
      (text, { path, original }) => text.replaceAll(asBytes(path), () => asBytes(original)),
      bytes.toString('latin1'),
    );
    await to(Buffer.from(named, 'latin1'));
  }
}

/** Gives its exit status. */
export async function carryOut(
  engagement: Engagement,
  { name, words, converses, readsInput }: Request,
  caller: Caller,
  copies: readonly Copy[],
  [stdout, stderr]: readonly [Write, Write],
): Promise<number> {
  const args = words.map(
    (word) => word.flag + (copies.find((copy) => copy.word === word)?.path ?? word.text),
  );
  const child = spawn(process.execPath, remitArguments(engagement, args), {
    cwd: engagement.folder,
    env: { ...process.env, [FOR_SHELL]: '1' },
    stdio: [converses ? 'inherit' : 'pipe', 'pipe', 'pipe'],
    detached: !converses,
  });
  const closed = once(child, 'close');
  // A stop ends the caller itself, and must still finish.
  if (name !== 'stop') caller.gone.addEventListener('abort', () => child.kill());
  if (child.stdin) void pipeline(readsInput ? caller.read(0) : [], child.stdin).catch(() => {});
  await Promise.all([
    relay(child.stdout as Readable, stdout, copies),
    relay(child.stderr as Readable, stderr, copies),
  ]);
  const [status, signal] = (await closed) as [number | null, NodeJS.Signals];
  return status ?? 128 + constants.signals[signal];
}
