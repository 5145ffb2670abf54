// All that commands print goes through here, so that text from elsewhere stays text.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { causeOf, codeOf, InputError } from '../base/errors.js';
import { printable, printableJson } from '../base/text.js';
import { type Diagnostic, placeOf } from '../policy/roe/diagnostic.js';

export const EXIT = { yes: 0, no: 1, usage: 2, execFailed: 125 } as const;

const block = (lines: readonly string[]): string =>
  lines.map((line) => `${printable(line)}\n`).join('');

export function print(...lines: string[]): void {
  process.stdout.write(block(lines));
}

/** For output of any length: waits while the reader is behind. */
export async function printMany(lines: readonly string[]): Promise<void> {
  if (lines.length > 0 && !process.stdout.write(block(lines))) await once(process.stdout, 'drain');
}

export function printJson(value: unknown): void {
  process.stdout.write(`${printableJson(value, 2)}\n`);
}

let rawTerminal = false;

/** While a tool has the terminal, a newline does not return to the start of the line. */
export function setRawTerminal(raw: boolean): void {
  rawTerminal = raw && process.stderr.isTTY;
}

let toLineStart = (): void => {};

/** In a shell, Remit may have to speak while the cursor is in the middle of a prompt. */
export function beforeTelling(move: () => void): void {
  toLineStart = move;
}

let held: string[] | undefined;

/** Keeps back what is told until `asking` ends, so that nothing can push a question off the screen. */
export async function withoutTelling<Result>(asking: () => Promise<Result>): Promise<Result> {
  const lines: string[] = [];
  const release = (): void => {
    held = undefined;
    process.off('exit', release);
    for (const line of lines) tell(line);
  };
  held = lines;
  process.on('exit', release);
  return asking().finally(release);
}

export const inOwnWords = (...lines: string[]): string =>
  block(lines.map((line) => `remit: ${line}`));

/** Remit's own words, on standard error, where a tool's output or data may be on standard output. */
export function tell(...lines: string[]): void {
  if (held) return void held.push(...lines);
  const text = inOwnWords(...lines);
  if (text) toLineStart();
  process.stderr.write(rawTerminal ? text.replaceAll('\n', '\r\n') : text);
}

const MAX_REMARKS = 200;

export function diagnosticLines(
  diagnostics: readonly Diagnostic[],
  as?: Diagnostic['severity'] | 'note',
): string[] {
  const lines = diagnostics
    .slice(0, MAX_REMARKS)
    .flatMap((diagnostic) => [
      `${placeOf(diagnostic)} ${as ?? diagnostic.severity}: ${diagnostic.message}`,
      `  ${diagnostic.fix}`,
    ]);
  const more = diagnostics.length - MAX_REMARKS;
  return more > 0 ? [...lines, `… and ${more} more. "remit lint --json" lists them all.`] : lines;
}

export function printDiagnostics(
  diagnostics: readonly Diagnostic[],
  as?: Diagnostic['severity'],
): void {
  process.stderr.write(block(diagnosticLines(diagnostics, as)));
}

/** Writes exact bytes to `--out`, or else to standard output. With `keep`, never over a file. */
export function emit(text: string, out: string | undefined, keep = false): void {
  if (out === undefined) {
    process.stdout.write(text);
    return;
  }
  try {
    writeFileSync(out, text, { flag: keep ? 'wx' : 'w' });
  } catch (error) {
    throw new InputError(`Cannot write ${out}: ${causeOf(error)}. Choose another name with --out.`);
  }
}

/** Null for Ctrl-C or Ctrl-D. */
async function readAnswer(question: string): Promise<string | null> {
  const { createInterface } = await import('node:readline/promises');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  try {
    return (await terminal.question(`${printable(question)} `)).trim();
  } catch (error) {
    if (codeOf(error) === 'ABORT_ERR') return null;
    throw error;
  } finally {
    terminal.close();
  }
}

export async function askLine(question: string): Promise<string> {
  const answer = await readAnswer(question);
  if (answer !== null) return answer;
  process.stderr.write('\n');
  throw new InputError('Ended with a question unanswered. Nothing was signed.');
}

/** Asks a person at a terminal. A script has said what it means by running the command. */
export async function confirm(question: string, yes: boolean | undefined): Promise<boolean> {
  if (yes || !process.stdin.isTTY) return true;
  return /^y(?:es)?$/i.test((await readAnswer(`${question} [y/N]`)) ?? '');
}

/** For what destroys evidence: with no terminal, only `--yes` is a yes. */
export function confirmDestruction(question: string, yes: boolean | undefined): Promise<boolean> {
  if (yes || process.stdin.isTTY) return confirm(question, yes);
  throw new InputError('Nothing was changed: there is no terminal to ask at. To go on, add --yes.');
}

export const reportBug = (error: unknown): void =>
  tell('this is a fault in Remit:', ...String((error as Error | null)?.stack ?? error).split('\n'));
