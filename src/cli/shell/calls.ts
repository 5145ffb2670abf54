// Answers the sandbox's `remit`. Whoever calls may be a tool, so all that is not harmless is first
// shown on the real terminal, and confirmed there.
import type { Command as Program } from 'commander';
import { InputError } from '../../base/errors.js';
import { printable } from '../../base/text.js';
import type { Caller } from '../../doors/shell/caller.js';
import { innerId } from '../../doors/shell/processes.js';
import { EXIT, reportBug } from '../output.js';
import { type Copy, carryOut, copyIn, copyOut, type Write } from './carry-out.js';
import { runDeclared } from './declared.js';
import { type Call, notConfirmed, questionOf } from './question.js';
import { parseRequest, type Request } from './request.js';
import type { Session } from './session.js';

export async function answerCall(
  session: Session,
  program: Program,
  caller: Caller,
): Promise<void> {
  let status: number = EXIT.usage;
  try {
    const pid = innerId(caller.pid);
    const from = session.commands.ownerOf(pid);
    const { words, folder } = await caller.call();
    const request = parseRequest(program, words);
    if ('text' in request) {
      await caller.write(request.status ? 2 : 1, Buffer.from(request.text));
      status = request.status;
    } else {
      const call = { request, caller, pid, from, folder };
      if (request.name === 'exec') status = EXIT.execFailed;
      status = await (request.name === 'exec' ? runDeclared : runOutside)(session, call);
    }
  } catch (error) {
    if (!(error instanceof InputError)) reportBug(error);
    else await caller.write(2, Buffer.from(`remit: ${printable(error.message)}\n`));
  }
  await caller.exit(status);
}

const describe = ({ word, original }: Copy): string =>
  word.file === 'read' ? `It reads ${original}.` : `It writes ${original}, which tools can read.`;

/** The request as it is run, with what only the shell knows. */
function completed(session: Session, { request, from }: Call): Request {
  const { name, trust, given, words, flags } = request;
  if (trust === 'halts' && !from.isCallOf(name)) {
    // The record is in the person's name, so it says that they may not have been the caller.
    const text = `${flags.reason ?? 'no reason given'} (from a script or tool in "remit shell")`;
    return { ...request, words: [...words, { flag: '--reason=', text }] };
  }
  // It looks names up, and must do so as the shell does.
  const lookups = name === 'resume' ? session.lookupFlags : [];
  const added = lookups.filter(({ flag }) => !given.includes(flag.slice(0, -1)));
  return { ...request, words: [...words, ...added] };
}

function runOutside(session: Session, call: Call): Promise<number> {
  const { engagement, commands, person, screen } = session;
  const { caller, pid, folder } = call;
  const request = completed(session, call);
  const { name, trust, converses } = request;
  // Output that is bound for the terminal goes straight there, and never into the sandbox.
  const shown = (fd: number): boolean =>
    converses || trust === 'halts' || commands.processes?.holdsTerminal(pid, fd) === true;
  const [toScreen, errorsToScreen] = [shown(1), shown(2)];
  const asks = trust === 'asks' || (trust === 'shows' && !toScreen);
  const to = (fd: 1 | 2, onScreen: boolean): Write =>
    onScreen ? (bytes) => screen.write(bytes, converses) : (bytes) => caller.write(fd, bytes);
  const streams = [to(1, toScreen), to(2, errorsToScreen || (trust === 'shows' && !asks))] as const;

  return session.folders.withScratch(async (scratch) => {
    const copies = await copyIn(request, caller, folder, scratch);
    let running: Promise<number> | undefined;
    const start = (): Promise<number> =>
      (running ??= carryOut(engagement, request, caller, copies, streams));
    const details = [
      ...copies.map(describe),
      ...(toScreen ? [] : ['Its output goes into the sandbox, where tools can read it.']),
    ];
    if (asks && !(await person.confirm(questionOf(call, details), converses ? start : undefined)))
      throw notConfirmed(request);
    if (name === 'stop') session.stopper?.spare(pid, start());
    const status = await start();
    await copyOut(copies, caller);
    return status;
  });
}
