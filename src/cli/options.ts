// Flags that mean the same in every command.
import { InputError } from '../base/errors.js';
import { quote } from '../policy/scope/messages.js';
import { parseMoment } from '../policy/scope/window.js';

export interface Common {
  /** `-C DIR`. */
  readonly engagement?: string;
  readonly json?: boolean;
  readonly out?: string;
  readonly yes?: boolean;
}

export interface CallerFlags {
  readonly agent?: boolean;
  readonly action?: string;
  readonly as?: string;
  readonly tool?: string;
  readonly reason?: string;
}

export interface GateFlags extends CallerFlags {
  readonly resolver?: string;
  readonly hosts?: string;
  readonly via?: string;
  readonly passthrough?: boolean;
  readonly clientCert?: string[];
}

export const callerOf = ({ agent, action, as, tool, reason }: CallerFlags) =>
  ({
    actor: agent ? 'agent' : 'person',
    action,
    identity: as?.toLowerCase(),
    tool,
    reason: reason?.trim() || undefined,
  }) as const;

export function timeFlag(flag: string, text: string, edge: 'start' | 'end' = 'start'): number {
  const { time } = parseMoment(text, edge);
  if (time !== null) return time;
  throw new InputError(
    `${flag} ${quote(text)} is not a time with a zone. Write it as 2026-06-02T10:00:00Z.`,
  );
}

export function numberFlag(flag: string, text: string, max: number): number {
  if (/^\d+$/.test(text) && Number(text) <= max) return Number(text);
  throw new InputError(`${flag} ${quote(text)} is not a whole number from 0 to ${max}.`);
}

export function oneOf(
  flag: string,
  text: string | undefined,
  known: readonly string[],
): string | undefined {
  if (text === undefined || known.includes(text)) return text;
  throw new InputError(`${flag} ${quote(text)} is not one of: ${known.join(', ')}.`);
}
