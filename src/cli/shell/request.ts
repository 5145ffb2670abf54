// What a call of the sandbox's `remit` asks for, and how far it is trusted. A command that is not
// listed here does not run from a shell at all: so none that changes the ROE, a key or the store.
import { homedir } from 'node:os';
import { isAbsolute, join, relative } from 'node:path';
import { type Command, CommanderError } from 'commander';
import { InputError } from '../../base/errors.js';
import { isWithin } from '../../doors/sandbox/paths.js';
import { HOME } from '../../doors/sandbox/system-files.js';
import { allCommands, NAMES_A_FILE, pathOf, takesFile } from '../usage/command.js';
import { opensEditor } from './editing.js';

/**
 * - `harmless`: any tool may run it.
 * - `halts`: it only holds traffic back, so it never waits for a question. Its output is the person's.
 * - `shows`: it changes nothing, so it is harmless while its output goes only to the person.
 * - `asks`: the person confirms it.
 */
export type Trust = 'harmless' | 'halts' | 'shows' | 'asks';

const LISTS: Record<Trust, string> = {
  harmless: 'check, filter, ca, schema, completion',
  halts: 'stop, pause',
  shows: `status, log, skips, graph, approvals, mounts, export, evidence list, finding list, finding show,
    disclosure, cleanup list, identity list, verify`,
  asks: `exec, approve, reject, resume, support add, skips add, evidence show, evidence add,
    evidence classify, evidence redact, evidence export, finding add, finding edit, finding import,
    finding export, disclosure set, disclosure extend, cleanup add, cleanup done, report, checkpoint,
    bundle, prove`,
};

/** With one of these, any command asks. */
const ASKING_FLAGS = ['--notified', '--forget'];
const WRITES = /^--(?:.*-)?out$/;

/** A word of the command line. One that names a file in the sandbox says what is done with it. */
export interface Word {
  /** Such as `--out=`. */
  readonly flag: string;
  readonly text: string;
  readonly file?: 'read' | 'write' | undefined;
}

export interface Request {
  /** Such as `finding add`. */
  readonly name: string;
  readonly trust: Trust;
  /** Made anew from what was parsed, so that what is run is what was judged. */
  readonly words: readonly Word[];
  readonly flags: Readonly<Record<string, unknown>>;
  readonly operands: readonly string[];
  /** The long names of the flags that were given. */
  readonly given: readonly string[];
  /** It may ask the person more, so it is given the real terminal. */
  readonly converses: boolean;
  readonly readsInput: boolean;
}

/** Help was asked for, or the words were wrong. */
export interface Unparsed {
  readonly text: string;
  readonly status: number;
}

/** A private key is never in the sandbox, so its name is one on this machine. */
function keyPath(named: string): string {
  if (isWithin(named, HOME)) return join(homedir(), relative(HOME, named));
  if (isAbsolute(named)) return named;
  throw new InputError(
    '--key is read outside this shell. Give its whole path, or start it with ~/.',
  );
}

function flagWords(command: Command): Word[] {
  return command.options.flatMap((option): Word[] => {
    const [key, long = ''] = [option.attributeName(), option.long];
    // With --yes, the person would not see what the command shows before it acts.
    if (command.getOptionValueSource(key) !== 'cli' || long === '--yes') return [];
    if (long === '--engagement' || long === '--store')
      throw new InputError(
        `This shell is for one engagement. Leave out ${long}, or leave the shell.`,
      );
    if (!option.required) return [{ flag: long, text: '' }];
    return [command.getOptionValue(key) as string | string[]].flat().map((text) => {
      if (long === '--key') return { flag: `${long}=`, text: keyPath(text) };
      const file = WRITES.test(long) ? 'write' : 'read';
      return { flag: `${long}=`, text, file: takesFile(option) ? file : undefined };
    });
  });
}

function operandWords({ registeredArguments, processedArgs }: Command): Word[] {
  return registeredArguments.flatMap((argument, at) =>
    [(processedArgs[at] ?? []) as string | string[]].flat().map((text): Word => {
      const isFile = NAMES_A_FILE.test(argument.name()) && text !== '-';
      return { flag: '', text, file: isFile ? 'read' : undefined };
    }),
  );
}

const wordsUpTo = (command: Command): Word[] => [
  ...(command.parent ? [...wordsUpTo(command.parent), { flag: command.name(), text: '' }] : []),
  ...flagWords(command),
];

function requestFor(command: Command): Request {
  const name = pathOf(command).replace(/^remit /, '');
  const [listed] =
    Object.entries(LISTS).find(([, list]) => list.split(/,\s+/).includes(name)) ?? [];
  if (name === 'shell') throw new InputError('This is "remit shell" already.');
  if (!listed)
    throw new InputError(
      `"remit ${name}" does not run in this shell. Leave it first, with "exit".`,
    );
  const [named, operands] = [wordsUpTo(command), operandWords(command)];
  const given = named.flatMap(({ flag }) => /^--[\w-]+/.exec(flag) ?? []);
  const dashes = operands.some(({ text }) => /^-./.test(text)) ? [{ flag: '--', text: '' }] : [];
  const words: Word[] = [...named, ...dashes, ...operands];
  const asks = words.some(({ file }) => file) || ASKING_FLAGS.some((flag) => given.includes(flag));
  return {
    name,
    trust: asks ? 'asks' : (listed as Trust),
    words,
    flags: command.opts(),
    operands: operands.map(({ text }) => text),
    given,
    converses:
      command.options.some(({ long }) => long === '--yes') ||
      opensEditor(name, command.opts(), operands.find(({ file }) => file)?.text),
    readsInput:
      operands.some(({ text }) => text === '-') ||
      (['check', 'filter'].includes(name) && operands.length === 0),
  };
}

/** Reads `words` as `program` would, and runs nothing. From then on `program` serves only for this. */
export function parseRequest(program: Command, words: readonly string[]): Request | Unparsed {
  let [found, text] = [program, ''];
  const write = (more: string): void => {
    text += more;
  };
  for (const command of allCommands(program)) {
    command.configureOutput({ writeOut: write, writeErr: write });
    if (command.options.some(({ long }) => long === '--store') && command.parent)
      command.action(() => {
        found = command;
      });
  }
  try {
    program.parse(words, { from: 'user' });
  } catch (error) {
    if (error instanceof CommanderError) return { text, status: error.exitCode && 2 };
    throw error;
  }
  return requestFor(found);
}
