import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import { InputError } from '../base/errors.js';
import { MIN_PASSPHRASE } from '../ledger/transfer/encryption.js';

/** One answer to each prompt: typed unseen at a terminal, or else a line each of standard input. */
export async function readPassphrases(prompts: readonly string[]): Promise<string[]> {
  const terminal = process.stdin.isTTY === true;
  const output = new Writable({ write: (_text, _encoding, done) => done() });
  const input = createInterface({ input: process.stdin, output, terminal, historySize: 0 });
  const lines = input[Symbol.asyncIterator]();
  const answers: string[] = [];
  try {
    for (const prompt of prompts) {
      if (terminal) process.stderr.write(`${prompt}: `);
      const { value } = await lines.next();
      if (terminal) process.stderr.write('\n');
      if (!value) {
        throw new InputError(
          `${prompt}: none was given. Type it at a terminal, or give it as a line of standard input.`,
        );
      }
      answers.push(value);
    }
    return answers;
  } finally {
    input.close();
  }
}

export async function askForNewPassphrase(
  locked: boolean,
): Promise<[next: string, current?: string]> {
  const again = process.stdin.isTTY ? ['New passphrase again'] : [];
  const prompts = [...(locked ? ['Current passphrase'] : []), 'New passphrase', ...again];
  const answers = await readPassphrases(prompts);
  const current = locked ? answers.shift() : undefined;
  const [next = '', repeated = next] = answers;
  if (next !== repeated) throw new InputError('The two differ. Nothing was changed.');
  if (next.length < MIN_PASSPHRASE)
    throw new InputError(`A passphrase has at least ${MIN_PASSPHRASE} characters.`);
  return [next, current];
}
