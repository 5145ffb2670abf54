// How a call of the sandbox's `remit` is put to the person.
import { InputError } from '../../base/errors.js';
import { commandLine } from '../../casework/report/proposal.js';
import type { Caller } from '../../doors/shell/caller.js';
import type { Command } from '../../doors/shell/command.js';
import type { Question } from './person.js';
import type { Request } from './request.js';

/** One call, and where it comes from. */
export interface Call {
  readonly request: Request;
  readonly caller: Caller;
  readonly pid: number;
  readonly from: Command;
  /** The caller's current folder. */
  readonly folder: string;
}

/** It names the command that asks, unless that is the call itself. */
export function questionOf(
  { request, caller, from }: Call,
  details: readonly string[] = [],
): Question {
  const words = request.words.flatMap(({ flag, text }) =>
    flag.endsWith('=') ? [flag.slice(0, -1), text] : flag + text,
  );
  const typed = from.isCallOf(request.name);
  return {
    from,
    typed,
    lines: [
      commandLine(['remit', ...words]),
      ...[...(typed ? [] : [`Asked for by: ${from.line}`]), ...details].map((each) => `  ${each}`),
    ],
    question: `Run "remit ${request.name}"?`,
    withdrawn: () => caller.gone.aborted,
  };
}

export const notConfirmed = ({ name }: Request): InputError =>
  new InputError(`"remit ${name}" was not confirmed at the terminal, so nothing was done.`);
