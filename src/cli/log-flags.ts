// The flags of `remit log` that choose a time, and those that cannot go together.

import { InputError } from '../base/errors.js';
import type { LogFilter } from '../casework/report/log.js';
import { quote } from '../policy/scope/messages.js';
import { type Common, timeFlag } from './options.js';

type Valued = 'target' | 'reason' | 'tool' | 'door' | 'type' | 'since' | 'until' | 'tail';
export type Flags = Common &
  Partial<Record<Valued | 'around' | 'within', string>> &
  Partial<Record<'allowed' | 'refused' | 'follow' | 'csv', boolean>>;

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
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

function span(text: string): number | undefined {
  const [, count, unit] = /^(\d{1,7})([smhd])$/.exec(text) ?? [];
  return unit ? Number(count) * (UNIT_MS[unit] as number) : undefined;
}

export function moment(flag: string, text: string, edge: 'start' | 'end'): number {
  const ago = span(text);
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
  const margin = span(within);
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
