// `remit exec` in a shell: one command, in the shell's own sandbox, with an action, targets and a
// reason of its own. What is approved for it holds for its processes alone.
import { resolve } from 'node:path';
import { InputError } from '../../base/errors.js';
import { awaitAnswer, lapseOf, propose } from '../../control/approvals/approvals.js';
import { requireIdentity } from '../../control/identities.js';
import { isWithin } from '../../doors/sandbox/paths.js';
import { HOME } from '../../doors/sandbox/system-files.js';
import { type Ask, beginRun, requirementOf } from '../../gate/run.js';
import { namedPaths } from '../../policy/scope/named-paths.js';
import { causeToRefuse } from '../ask-approval.js';
import type { Flags } from '../commands/exec.js';
import { listenPorts } from '../listen-flag.js';
import { callerOf } from '../options.js';
import { EXIT, tell } from '../output.js';
import { type Call, notConfirmed, questionOf } from './question.js';
import type { Session } from './session.js';

const FLAGS = [
  '--action',
  '--as',
  '--reason',
  '--target',
  '--evidence',
  '--expires-in',
  '--listen',
  '--wait',
  '--quiet',
];
/** The folders that only the sandbox has. */
const OWN_FOLDERS = [HOME, '/tmp', '/var/tmp', '/dev/shm'];
/** For a command whose `remit` was killed. */
const KILLED = 137;

/** An approval covers the files that a command runs, and Remit reads those from outside. */
function uncoverable(command: readonly string[], folder: string, work: string): string | undefined {
  return [...namedPaths(command)]
    .filter(({ text, use }) => use === 'script' || (use === 'program' && text.includes('/')))
    .map(({ text }) => resolve(folder, text))
    .find((path) => !isWithin(path, work) && OWN_FOLDERS.some((each) => isWithin(path, each)));
}

export async function runDeclared(session: Session, call: Call): Promise<number> {
  const { engagement, gate, commands, person, work } = session;
  const { request, caller, pid, from, folder } = call;
  const stray = request.given.find((flag) => !FLAGS.includes(flag));
  if (stray)
    throw new InputError(
      `${stray} cannot change in a running shell. Leave it, and give ${stray} to "remit shell".`,
    );
  const flags = request.flags as Flags;
  const {
    action = from.caller.action,
    reason = from.caller.reason,
    identity = from.caller.identity,
  } = callerOf(flags);
  requireIdentity(identity, gate.state.snapshot.controlState.identities);
  const ports = await listenPorts(flags.listen ?? []);
  const plan = session.planFor(flags, request.operands, folder);
  const command = commands.create(request.operands, {
    action,
    reason,
    identity,
    tool: session.toolOf(request.operands[0] ?? '', folder),
  });
  const { approval } = await requirementOf(gate, plan, command.caller);
  const unseen = approval && uncoverable(request.operands, folder, work);
  if (unseen)
    throw new InputError(
      `An approval cannot cover ${unseen}, which only this shell has. Move it to ${work}.`,
    );
  // A milder action is as much the person's to declare as a harsher one.
  const declares = flags.action !== undefined || flags.reason !== undefined || ports.length > 0;
  if (declares && !approval && !(await person.confirm(questionOf(call))))
    throw notConfirmed(request);

  const ask: Ask = async (input) => {
    let proposal = await propose(engagement, input);
    const { id, state } = proposal;
    const lapse = state === 'pending' && (await lapseOf(engagement, input));
    if (lapse) tell(lapse);
    const waits = state === 'pending' && (await session.approve(id, from, caller.gone));
    if (waits) proposal = await awaitAnswer(engagement, id, { signal: caller.gone });
    return [id, causeToRefuse(proposal, waits && !caller.gone.aborted)];
  };
  const refusal = await beginRun(gate, plan, ask, command);
  if (refusal) {
    if (command.run !== undefined)
      await gate.state.record({ type: 'run_end', run: command.run, status: EXIT.execFailed });
    throw new InputError(`Nothing was started [${refusal.cause[0]}]. ${refusal.cause[1]}`);
  }
  await session.begin(command, pid);
  let status: number = EXIT.execFailed;
  try {
    const unlisten = ports.length > 0 ? await session.sandbox?.listen(ports) : undefined;
    status = (await caller.run(request.operands)) ?? KILLED;
    await unlisten?.();
  } finally {
    await session.end(command, status, flags.quiet);
  }
  return status;
}
