// What a run may do, put together in one place for every door: its tool, its action, and the
// approval that it needs before it starts or host by host as it goes.

import { suspendBetweenTransactions } from '../base/suspension.js';
import { checkProposalInput, type ProposalInput } from '../control/approvals/proposal.js';
import { wantsReason } from '../policy/roe/run-reason.js';
import { actionsOf, isHarsh } from '../policy/scope/actions.js';
import { barred, type RefusalCause } from '../policy/scope/decide.js';
import { isGated, isRoutine } from '../policy/scope/gating.js';
import { refusals } from '../policy/scope/refusals.js';
import { parseTarget } from '../policy/scope/target.js';
import { toolIn } from '../policy/scope/tool-in.js';
import { toolName } from '../policy/scope/tool-name.js';
import type { Caller } from './caller.js';
import type { Gate } from './gate.js';
import { gateSays } from './messages.js';
import { routed } from './network/jump-host.js';
import type { Refusal } from './permit.js';
import type { RunContext } from './run-context.js';
import type { GateState } from './state.js';

/** What is said of a run, should it need approval. With `request`, it is for that one request. */
export interface RunPlan extends Omit<ProposalInput, 'actor' | 'tool' | 'action' | 'reason'> {
  readonly passthrough?: boolean | undefined;
  /** It is one step of an agent, which can be taken again once a person has approved it. */
  readonly upFront?: boolean | undefined;
  /** A host that lacks approval while it runs is proposed. */
  readonly byHost?: boolean | undefined;
  /** A person is at hand, so what needs approval waits for the answer. */
  readonly wait?: boolean | undefined;
}

export interface RunRefusal {
  readonly cause: RefusalCause;
  /** The index of a refused target's record. */
  readonly record?: number | null | undefined;
  readonly proposal?: number | undefined;
}

export interface Requirement {
  readonly input: ProposalInput;
  readonly refusal?: RunRefusal | undefined;
  /** Whether a person must approve `input` before the run starts. */
  readonly approval?: boolean;
  /** It may start, and needs approval only if it turns to a target. */
  readonly onContact?: boolean;
}

/** A door's way to put a run to a person. Gives the proposal, and why the run may not yet start. */
export type Ask = (input: ProposalInput) => Promise<[proposal: number, RefusalCause | null]>;

export async function requirementOf(
  gate: Gate,
  { passthrough, upFront, byHost: _, wait: __, ...about }: RunPlan,
  caller = gate.state.caller,
): Promise<Requirement> {
  const { authorization } = gate.state.snapshot;
  const conduct = authorization?.terms.conduct;
  const { door, actor = 'person', action, reason, via } = caller;
  const { command, targets } = about;
  // Only the ROE can say which of a shell's words is a forbidden tool.
  const tool = command
    ? toolIn([caller.tool ?? command[0] ?? '', ...command.slice(1)], conduct, actor)
    : caller.tool;
  const input = routed({ ...about, actor, tool, action, reason }, via);
  checkProposalInput(input);
  const refused = (cause: RefusalCause): Requirement => ({ input, refusal: { cause } });

  const { closure } = gate.state;
  if (closure) return refused(closure);
  if (!authorization || !conduct) return { input };
  const unexplained = wantsReason(authorization.roe, { door, actor, why: reason });
  if (unexplained) return refused(['forbidden', unexplained]);
  if (passthrough && actor === 'agent') return refused(['forbidden', refusals.agentUnopened]);
  if (!command) return { input, approval: input.request !== undefined };

  const gated = isGated(conduct, input, targets);
  const approval = gated && isAskedFirst(gate.state, input, upFront);
  const cause = barred(conduct, input);
  if (cause && (upFront || approval)) return refused(cause);
  // Each host's proposal will be for the files as they are before the run starts.
  if (gated && actor === 'agent') input.cover?.(upFront ? 'held' : 'programs');
  const outside = approval ? await outOfScope(gate, targets) : null;
  if (!outside) return { input, approval, onContact: gated && !approval };
  return {
    input,
    refusal: { cause: [outside.reason, outside.message], record: outside.index },
  };
}

/** Whether a command that would need approval is put to a person before it starts. */
function isAskedFirst(state: GateState, input: ProposalInput, isStep = false): boolean {
  const { actor, tool, action, targets } = input;
  const needsNone = (text: string): boolean => {
    const target = parseTarget(text);
    const stage = target.kind !== 'malformed' && target.port === null ? 'lookup' : 'connect';
    return state.judge({ target, stage, actor, tool, action }).allowed;
  };
  const { snapshot, now, grants } = state;
  const conduct = snapshot.authorization?.terms.conduct;
  const standing = (grants?.standing(snapshot, now).inForce(now) ?? [])
    .map(({ proposal }) => proposal)
    .filter((proposal) => proposal.actor === actor && conduct && isRoutine(conduct, input));
  // A range or a wildcard is not one target, so it is known by its text.
  const named = new Set(standing.flatMap((proposal) => proposal.targets));
  if (targets.length > 0) return !targets.every((text) => named.has(text) || needsNone(text));
  if (actor === 'person') return standing.length === 0;
  // An exploit is not started twice. Any other step is asked about only if it has been proposed.
  return (
    isStep &&
    (actionsOf(action, tool).some(isHarsh) || grants?.leftOpen(input, snapshot, now) !== undefined)
  );
}

/** Records the start of a run, spends its approval, and starts the gate's watch. */
export async function beginRun(
  gate: Gate,
  plan: RunPlan,
  ask: Ask,
  context: RunContext = gate.state,
): Promise<RunRefusal | null> {
  const { state } = gate;
  const { input, refusal, approval, onContact } = await requirementOf(gate, plan, context.caller);
  context.caller = { ...context.caller, tool: input.tool };
  const [proposal, unanswered] = approval ? await ask(input) : [];
  const run = await recordRun(
    state,
    context.caller,
    plan,
    state.closure ?? refusal?.cause ?? unanswered,
  );
  const cause = state.closure ?? refusal?.cause ?? unanswered;
  if (cause) return { ...refusal, cause, proposal };
  // Another transaction may have opened the gate again since that record failed.
  if (run === null) return { cause: ['unrecordable', gateSays.closing], proposal };

  context.run = run;
  // A program that only imported Remit keeps its own signals, and must be able to end.
  const ownProcess = state.caller.door !== 'library';
  gate.watch(ownProcess);
  if (ownProcess) suspendBetweenTransactions();
  const unspent =
    proposal === undefined ? null : await spendApproval(state, proposal, input, context);
  if (unspent) return { cause: unspent, proposal };
  // An amendment can make a run need approval that began without.
  const own = onContact || (plan.byHost === true && (!approval || input.actor === 'agent'));
  if (own || input.command) askByHost(state, context, plan, own);
  return null;
}

/**
 * Records the start of a line that was typed in a shell, as a run of `tool`. The line is never
 * refused as a whole: its programs are judged as they connect. Gives why it has no run of its own.
 */
export async function beginTypedRun(
  { state }: Gate,
  plan: RunPlan,
  context: RunContext,
  tool: string,
): Promise<string | null> {
  const { caller } = context;
  const roe = state.snapshot.authorization?.roe;
  const unexplained = roe && wantsReason(roe, { ...caller, actor: 'person', why: caller.reason });
  const run = unexplained ? null : await recordRun(state, { ...caller, tool }, plan, null);
  if (run === null) return unexplained || state.fault;
  context.run = run;
  askByHost(state, context, plan, true);
  return null;
}

function askByHost(state: GateState, context: RunContext, plan: RunPlan, own: boolean): void {
  const { command, evidence, setting, lifetime, cover } = routed(plan, context.caller.via);
  const { wait, upFront: isStep } = plan;
  const run = isStep ? undefined : context.run;
  // An approval for all that a run sends leaves out its data, since an agent edits that.
  const files = cover && (() => cover(isStep ? 'held' : 'programs'));
  const about = { command, evidence, setting, lifetime, cover: files };
  context.grants?.askByHost(context.run, {
    ...about,
    run,
    own,
    wait,
    atOnce: isStep || context !== state,
  });
}

/**
 * Spends the approval of proposal `id`, which must propose exactly `input`. What it covers is then
 * allowed at this gate until it closes. Gives what stands in the way.
 */
export async function spendApproval(
  state: GateState,
  id: number,
  input: ProposalInput,
  { grants, run }: RunContext = state,
): Promise<RefusalCause | null> {
  let cause: RefusalCause | null = null;
  let undo = (): void => {};
  const committed =
    grants &&
    (await state.transact([], (tx, snapshot) => {
      undo = () => grants.undo(tx);
      cause = grants.claim(tx, snapshot, id, input, run);
    }));
  if (committed) return cause;
  undo();
  return state.closure ?? ['unrecordable', gateSays.closing];
}

function recordRun(
  state: GateState,
  { door, actor = 'person', tool, reason, via }: Caller,
  { command, passthrough = false }: RunPlan,
  cause: RefusalCause | null | undefined,
): Promise<number | null> {
  return state.record((digest) => ({
    type: 'run',
    door,
    actor,
    tool: tool && toolName(tool),
    command_digest: command && digest(JSON.stringify(command)),
    passthrough,
    why: reason,
    via: via?.name,
    refused: cause?.[0],
  }));
}

/** No approval could help with a target that is out of scope, so nobody is asked for one. */
export async function outOfScope(gate: Gate, targets: readonly string[]): Promise<Refusal | null> {
  for (const target of targets.map(parseTarget)) {
    // A wildcard or a range of addresses is not one target. Its hosts are judged on the wire.
    if (target.kind === 'malformed' || target.host.includes('*')) continue;
    if (target.kind === 'name' && /^[\d.]+-[\d.]+$/.test(target.host)) continue;
    const request = { target, stage: 'lookup' } as const;
    const refusal = await gate.refusalOf(request, (reason) => reason === 'out_of_scope');
    if (refusal) return refusal;
  }
  return null;
}
