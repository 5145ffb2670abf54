import type { Engagement } from '../authority/engagement.js';
import { rememberHostsFile } from '../doors/sandbox/workspace.js';
import type { Wish } from '../gate/approvals/approvals.js';
import { Gate } from '../gate/gate.js';
import { jumpHostOf, routed } from '../gate/network/jump-host.js';
import { Network } from '../gate/network/network.js';
import { Resolver } from '../gate/network/resolver.js';
import type { Door } from '../ledger/events.js';
import { Kept } from '../report/kept.js';
import { Pace } from '../report/pace.js';
import { Tally } from '../report/tally.js';
import type { Objection } from '../scope/decide.js';
import { toolIn } from '../scope/tool-in.js';
import { announce } from './announce.js';
import { announceProposals, clear } from './clearance.js';
import { callerOf, type GateFlags } from './options.js';
import { EXIT, tell } from './output.js';

export interface OpenDoor {
  readonly network: Network;
  /** Ends the run, and gives its summary. Nothing is said before the tool's `lastWords` are out. */
  close(status: number, lastWords?: Promise<void>): Promise<string[]>;
  /** Once it is closed, names the evidence that it left. */
  readonly kept: Kept;
}

/** What is said of a run, should it need approval. */
export interface Plan
  extends Pick<Wish, 'targets' | 'command' | 'evidence' | 'setting' | 'lifetime' | 'cover'> {
  readonly wait?: boolean | undefined;
  readonly upFront?: boolean | undefined;
}

/** Records the start of the run, with whatever approval it needs. Gives what stands in its way. */
async function begin(gate: Gate, flags: GateFlags, plan: Plan): Promise<Objection | null> {
  const { wait = false, upFront, targets, ...about } = routed(plan, gate.via);
  const wish = { ...about, targets, ...callerOf(flags) };
  const { proposal, byHost, objection } = await clear(gate, wish, wait, upFront);
  const refusal =
    (await gate.begin(flags.passthrough ?? false, plan.command, objection)) ??
    (proposal === undefined ? null : await gate.claim(proposal, wish));
  if (!refusal && byHost) gate.askByHost(about);
  return refusal;
}

/** Starts a run that carries traffic. Where the gate is closed, says why and gives null. */
export async function openDoor(
  engagement: Engagement,
  door: Door,
  flags: GateFlags,
  plan: Plan = { targets: [] },
): Promise<OpenDoor | null> {
  const resolver = new Resolver(flags);
  const via = jumpHostOf(flags.via);
  const gate = await Gate.open(engagement, { door, via, ...callerOf(flags) });
  if (plan.command && flags.tool) {
    // Only the ROE can say which of a shell's words is a forbidden tool, and a gate has one caller.
    const conduct = gate.warrant.authorization?.terms.conduct;
    const actor = flags.agent ? 'agent' : 'person';
    const tool = toolIn([flags.tool, ...plan.command.slice(1)], conduct, actor);
    if (tool !== flags.tool) {
      await gate.close();
      return openDoor(engagement, door, { ...flags, tool }, plan);
    }
  }
  const closure = await begin(gate, flags, plan).catch(async (error: unknown) => {
    await gate.close(EXIT.execFailed);
    throw error;
  });
  if (closure) {
    await gate.close(EXIT.execFailed);
    tell(`Nothing was started [${closure[0]}]. ${closure[1]}`);
    return null;
  }
  if (flags.passthrough && gate.warrant.authorization?.terms.requiredHeaders.length) {
    tell('With --passthrough, Remit cannot add the required headers. Have the tool send them.');
  }
  rememberHostsFile(engagement, flags.hosts);
  const network = new Network(gate, resolver);
  const tally = new Tally(network);
  const pace = new Pace();
  gate.on('wait', (wait) => pace.note(wait));
  announce(gate);
  announceProposals(gate);
  return {
    network,
    kept: new Kept(gate),
    async close(status, lastWords) {
      await network.close();
      await gate.close(status);
      await lastWords;
      tell(...pace.lines(flags.tool));
      return tally.lines();
    },
  };
}
