import { resolve } from 'node:path';
import type { Command } from 'commander';
import { findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { Caller } from '../../doors/shell/caller.js';
import { startupOf } from '../../doors/shell/startup.js';
import { requireEngagement } from '../../ledger/open.js';
import { answerCall } from '../shell/calls.js';
import { Session } from '../shell/session.js';
import { exec, type Flags } from './exec.js';

/** `program` is the command line's own grammar, by which calls from the sandbox are read. */
export function shell(program: Command, flags: Flags, named?: string): Promise<number> {
  const startup = startupOf(named);
  requireEngagement(findEngagement(flags.engagement));
  if (!process.stdin.isTTY || !process.stdout.isTTY || !process.stderr.isTTY)
    throw new InputError(
      'A shell needs a terminal for its input and output. For a script, use "remit exec -- bash FILE".',
    );
  const settings = Object.entries(startup.variables).map(([name, value]) => `${name}=${value}`);
  const own = { ...flags, ...(flags.hosts && { hosts: resolve(flags.hosts) }) };
  const env = [...settings, ...(flags.env ?? [])];
  return exec({ ...own, env, shell: true }, startup.command, (door, keeper, work) => {
    const session = new Session({ startup, flags: { ...own, work }, door, keeper });
    session.folders.server.on('connection', (socket) => {
      void answerCall(session, program, new Caller(socket));
    });
    return session;
  });
}
