// Commander's command, with Remit's help and Remit's words for a mistake on the command line.
import {
  Command,
  CommanderError,
  type ErrorOptions,
  type HelpContext,
  type Option,
} from 'commander';
import { quote } from '../../policy/scope/messages.js';
import { EXIT, inOwnWords } from '../output.js';
import { EXAMPLES } from './examples.js';
import { overview } from './overview.js';

/** The words that name a command, as in "remit finding add". */
export const pathOf = (command: Command): string =>
  command.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name();

/** A command, and all below it. */
export const allCommands = (command: Command): Command[] => [
  command,
  ...command.commands.flatMap(allCommands),
];

/** Of an operand's name, or that of a flag's value. */
export const NAMES_A_FILE = /^files?$/;

export const takesFile = ({ flags }: Option): boolean =>
  NAMES_A_FILE.test(/<(.*)>/.exec(flags)?.[1] ?? '');

/** Each file that a parsed command was given, to read or to write. */
export const filesNamed = (command: Command): string[] =>
  [
    ...command.options
      .filter(takesFile)
      .map((each) => command.getOptionValue(each.attributeName())),
    ...command.processedArgs.filter((_, at) =>
      NAMES_A_FILE.test(command.registeredArguments[at]?.name() ?? ''),
    ),
  ].flatMap((value) => value ?? []);

/** Its own examples, then the first of each subcommand. */
function examplesOf(command: Command): string[] {
  const own = EXAMPLES[pathOf(command).replace(/^remit /, '')] ?? [];
  return [...own, ...command.commands.flatMap((each) => examplesOf(each).slice(0, 1))];
}

/** A misplaced --via or --store may hold a password. */
const withoutLogin = (text: string): string => text.replace(/:\/\/.*@/gs, '://');

function inPlainWords(command: Command, message: string, code: string | undefined): string {
  if (code === 'commander.excessArguments') {
    const extra = quote(withoutLogin(command.args[command.registeredArguments.length] ?? ''));
    const names = command.commands.map((each) => each.name());
    return names.length > 0
      ? `Unknown command ${extra}. Use ${names.join(' or ')}, or none.`
      : `${extra} is one argument too many. Put quotes around text that has spaces.`;
  }
  const [, said = message, guess] =
    /^error: (.*?)(?:\n\((Did you mean .*)\))?$/s.exec(message) ?? [];
  const plain = said
    .replace(/^required option '(.*)' not specified$/, '$1 is required')
    .replace(/^option '(.*)' argument missing$/, '$1 needs its value')
    .replace(/^missing required argument '(.*)'$/, '<$1> is missing')
    .replace(
      /^unknown (command|option) '(.*)'$/s,
      (_, what, word) => `Unknown ${what} ${quote(word)}`,
    );
  const misplaced = code === 'commander.unknownOption' && command.commands.length > 0;
  return `${plain}. ${guess ?? (misplaced ? "A command's flags go after its name." : '')}`.trim();
}

export class RemitCommand extends Command {
  override createCommand(name?: string): Command {
    return new RemitCommand(name);
  }

  override helpInformation(context?: HelpContext): string {
    if (!this.parent) {
      const flags = this.createHelp().visibleOptions(this);
      return overview(
        this.description(),
        flags.map(({ flags, description }) => [flags, description]),
      );
    }
    const examples = examplesOf(this).map((line) => `  ${line}\n`);
    return `${super.helpInformation(context)}\nExamples:\n${examples.join('')}`;
  }

  override error(message: string, { code = 'commander.error' }: ErrorOptions = {}): never {
    const [example] = this.commands.length > 0 ? [] : examplesOf(this);
    const text = inOwnWords(
      inPlainWords(this, withoutLogin(message), code),
      ...(example ? [`For example: ${example}`] : []),
      `See "${pathOf(this)} --help".`,
    );
    this.configureOutput().writeErr?.(text);
    throw new CommanderError(EXIT.usage, code, message);
  }
}
