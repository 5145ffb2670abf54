import type { Engagement } from '../base/engagement.js';
import { lapseOf, readProposal } from '../control/approvals/approvals.js';
import { Run } from '../doors/run.js';
import { rememberHostsFile } from '../doors/sandbox/workspace.js';
import { loadClientCertificates } from '../gate/network/client-certificates.js';
import { jumpHostOf } from '../gate/network/jump-host.js';
import type { Network } from '../gate/network/network.js';
import { Resolver } from '../gate/network/resolver.js';
import type { RunPlan } from '../gate/run.js';
import type { Secret } from '../gate/secrets/secret.js';
import { incompleteLines } from '../monitor/shortfalls.js';
import { isRoutine } from '../policy/scope/gating.js';
import type { Door } from '../records/events.js';
import { announce } from './announce.js';
import { askAtTerminal, howToAnswer } from './ask-approval.js';
import { callerOf, type GateFlags } from './options.js';
import { EXIT, tell } from './output.js';
import { Kept } from './summary/kept.js';
import { Tally } from './summary/tally.js';

export interface OpenDoor {
  readonly network: Network;
  /** Records and words what may be incomplete, of all since the last call. `close` tells the rest. */
  incomplete(): Promise<string[]>;
  /** Ends the run, and gives its summary. Nothing is said before the tool's `lastWords` are out. */
  close(status: number, lastWords?: Promise<void>): Promise<string[]>;
  /** Once it is closed, names the evidence that it left. */
  readonly kept: Kept;
}

export interface Plan extends RunPlan {
  /** Waits for a person to answer, where the run needs approval. */
  readonly wait?: boolean | undefined;
  readonly secrets?: readonly Secret[] | undefined;
}

const endedWithRun = (id: number): string =>
  `Proposal ${id} was for this run, which has ended. Approve it with --for, or give the command a --target, and run it again.`;

/** Standard input is the tool's, unless it is a terminal. */
async function askPassphrase(prompt: string): Promise<string | undefined> {
  if (!process.stdin.isTTY) return undefined;
  return (await (await import('./passphrase.js')).readPassphrases([prompt]))[0];
}

/** Starts a run that carries traffic. Where the gate is closed, says why and gives null. */
export async function openDoor(
  engagement: Engagement,
  door: Door,
  flags: GateFlags,
  { wait = false, secrets, ...plan }: Plan = { targets: [] },
): Promise<OpenDoor | null> {
  const clientCertificates = await loadClientCertificates(flags.clientCert, askPassphrase);
  const run = await Run.start(engagement, {
    resolver: new Resolver(flags),
    caller: { door, via: jumpHostOf(flags.via), clientCertificates, secrets, ...callerOf(flags) },
    plan: { ...plan, passthrough: flags.passthrough, byHost: true, wait },
    ask: askAtTerminal(engagement, wait),
    failedStatus: EXIT.execFailed,
  });
  if ('cause' in run) {
    tell(`Nothing was started [${run.cause[0]}]. ${run.cause[1]}`);
    return null;
  }
  const { state } = run.gate;
  if (flags.passthrough && state.snapshot.authorization?.terms.requiredHeaders.length) {
    tell('With --passthrough, Remit cannot add the required headers. Have the tool send them.');
  }
  rememberHostsFile(engagement, flags.hosts);
  const tally = new Tally(state);
  state.events.on('proposal', (id, host, tool) => {
    const what =
      tool === state.caller.tool ? `${host} needs approval` : `${tool} needs approval for ${host}`;
    const conduct = state.snapshot.authorization?.terms.conduct;
    const routine = conduct && isRoutine(conduct, { action: state.caller.action, tool });
    tell(`${what}. ${howToAnswer(id, routine)}`);
  });
  announce(run);
  const incomplete = async () => incompleteLines(await run.monitor.shortfalls.take());
  return {
    network: run.network,
    kept: new Kept(state),
    incomplete,
    async close(status, lastWords) {
      await run.close(status);
      await lastWords;
      tell(...(await incomplete()));
      const asked = state.grants?.asked.find(({ answered }) => !answered);
      const lapse = plan.upFront && asked && (await lapseOf(engagement, asked.input));
      const left =
        plan.command && !plan.upFront && asked?.input.tool === state.caller.tool && asked;
      const isLost = left && (await readProposal(engagement, left.id)).state === 'expired';
      return [
        ...tally.lines(),
        ...(lapse ? [lapse] : []),
        ...(isLost ? [endedWithRun(left.id)] : []),
      ];
    },
  };
}
