// The flags of `remit log` that choose a time, and those that cannot go together.

import { InputError } from '../base/errors.js';
import { parseSpan } from '../base/text.js';
import type { LogFilter } from '../casework/report/log.js';
import { quote } from '../policy/scope/messages.js';
import { type Common, timeFlag } from './options.js';

type Valued = 'target' | 'reason' | 'tool' | 'door' | 'type' | 'since' | 'until' | 'tail';
export type Flags = Common &
  Partial<Record<Valued | 'around' | 'within', string>> &
  Partial<Record<'allowed' | 'refused' | 'follow' | 'csv' | 'oplog', boolean>>;

/** What would make an answer to --around leave traffic out. */
const NOT_WITH_AROUND = [
  'since',
  'until',
  'tail',
  'follow',
  'type',
  'reason',
  'allowed',
  'refused',
  'tool',
  'door',
] as const;

const NOT_WITH_OPLOG = ['csv', 'json', 'around', 'tail', 'follow', 'type'] as const;

export function moment(flag: string, text: string, edge: 'start' | 'end'): number {
  const ago = parseSpan(text);
  return ago === undefined ? timeFlag(flag, text, edge) : Date.now() - ago;
}

export function period({
  around,
  within = '5m',
  since,
  until,
}: Flags): Pick<LogFilter, 'since' | 'until'> {
  if (around === undefined) {
    return {
      since: since === undefined ? undefined : moment('--since', since, 'start'),
      until: until === undefined ? undefined : moment('--until', until, 'end'),
    };
  }
  const margin = parseSpan(within);
  if (margin === undefined)
    throw new InputError(
      `--within ${quote(within)} is not a length of time. Write it as 30s, 5m, 2h or 1d.`,
    );
  return {
    since: moment('--around', around, 'start') - margin,
    until: moment('--around', around, 'end') + margin,
  };
}

export function checkFlags(flags: Flags): void {
  if (flags.allowed && flags.refused)
    throw new InputError('Give --allowed or --refused, or neither for both.');
  if (flags.csv && flags.json) throw new InputError('Give --csv or --json, not both.');
  const other = flags.oplog && NOT_WITH_OPLOG.find((name) => flags[name] !== undefined);
  if (other) throw new InputError(`--oplog writes its own CSV of commands. Leave out --${other}.`);
  if (flags.around === undefined) {
    if (flags.within !== undefined) throw new InputError('--within needs --around TIME.');
    return;
  }
  const narrowing = NOT_WITH_AROUND.find((name) => flags[name] !== undefined);
  if (narrowing)
    throw new InputError(
      `--around answers for all traffic at that time. Leave out --${narrowing}, or use --since and --until.`,
    );
}
