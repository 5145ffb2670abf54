// What can be typed after each command, read from the program's declarations.
import type { Command } from 'commander';
import { EXPORT_FORMATS } from '../../authoring/export/export.js';
import { NODE_STATES } from '../../casework/evidence/graph.js';
import { FORMATS } from '../../casework/report/write.js';
import { TYPES } from '../../policy/roe/schema.js';
import { REASONS } from '../../policy/scope/decide.js';
import { clients } from '../setup/clients.js';
import { allCommands, pathOf } from '../usage/command.js';

/** The names of files, or these words. */
export type Offer = 'files' | readonly string[];

export interface Flag {
  readonly names: readonly string[];
  readonly about: string;
  /** Null where it takes no value. */
  readonly value: Offer | null;
}

export interface Place {
  /** As in "remit finding add". */
  readonly path: string;
  readonly commands: readonly { readonly name: string; readonly about: string }[];
  readonly flags: readonly Flag[];
  readonly operand: Offer;
}

const NAMES_A_FILE = /^(?:files?|dir|path|old|new|invite|command)$/;

export function placesOf(program: Command, shells: readonly string[]): Place[] {
  const words: Record<string, readonly string[]> = {
    'remit init --type': TYPES,
    'remit export': EXPORT_FORMATS,
    'remit report --format': FORMATS,
    'remit graph --state': NODE_STATES,
    'remit log --reason': REASONS,
    'remit setup': Object.keys(clients()),
    'remit completion': shells,
  };
  const offer = (key: string, name = ''): Offer =>
    words[key] ?? (NAMES_A_FILE.test(name) ? 'files' : []);
  return allCommands(program).map((command) => {
    const path = pathOf(command);
    const options = command.createHelp().visibleOptions(command);
    return {
      path,
      commands: command.commands.map((each) => ({ name: each.name(), about: each.description() })),
      flags: options.map(({ short, long, description, required, flags }) => ({
        names: [short, long].filter((name) => name !== undefined),
        about: description,
        value: required ? offer(`${path} ${long}`, /<(.*)>/.exec(flags)?.[1]) : null,
      })),
      operand: offer(path, command.registeredArguments[0]?.name()),
    };
  });
}
