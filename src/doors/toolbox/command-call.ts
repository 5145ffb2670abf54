// Runs one command in the sandbox for a program that wants its output as data.

import { InputError } from '../../base/errors.js';
import type { Network } from '../../gate/network/network.js';
import { KeeperLink } from '../sandbox/keeper-link.js';
import { runSandboxed } from '../sandbox/sandbox.js';
import { rememberHostsFile } from '../sandbox/workspace.js';
import type { CallFailure } from './outcomes.js';

export interface CommandCall {
  readonly command: readonly string[];
  readonly action?: string | undefined;
  /** The name of the identity that sends its HTTP requests. */
  readonly as?: string | undefined;
  /** For a proposal: the scope entries that it is to cover, and what will be kept as evidence. */
  readonly targets?: readonly string[] | undefined;
  readonly evidence?: string | undefined;
  /** Ends the command. */
  readonly signal?: AbortSignal | undefined;
}

export interface Ran {
  readonly outcome: 'ran';
  readonly status: number;
  /** It was ended by the signal. */
  readonly cancelled: boolean;
  /** The start and end of what it printed. Whoever it talked to may have written that. */
  readonly output: Buffer;
  readonly output_length: number;
  readonly evidence: number | null;
  /** The hosts that it was allowed to reach, and what it was refused. Each is cut off at 50. */
  readonly reached: readonly string[];
  readonly refusals: readonly {
    readonly host: string | null;
    readonly reason: string;
    /** For a subprocess. Once it is approved, the same command can use it. */
    readonly proposal?: number | undefined;
  }[];
  /** Why its result may differ from what it would have got without Remit. It is unmasked. */
  readonly incomplete: readonly string[];
}

const MAX_HOSTS = 50;

export function checkCommand({ command }: CommandCall): void {
  if (!command[0])
    throw new InputError('The command is empty. Give the program, then its arguments.');
  if (command.some((word) => word.includes('\0')))
    throw new InputError('A command cannot hold a NUL character.');
}

export async function runCall(
  network: Network,
  { command, signal }: CommandCall,
  place: { readonly work: string; readonly steering: readonly string[] },
): Promise<Omit<Ran, 'incomplete'> | CallFailure> {
  const reached = new Set<string>();
  const refusals = new Map<string, Ran['refusals'][number]>();
  network.gate.state.events.on('outcome', ({ event }) => {
    if (!event) return;
    const { host, reason, stage } = event;
    const asked = network.gate.state.grants?.asked.findLast(
      ({ input }) => input.targets[0] === host,
    );
    const proposal = reason === 'needs_approval' ? asked?.id : undefined;
    if (reason !== 'ok' && refusals.size < MAX_HOSTS)
      refusals.set(`${host} ${reason} ${proposal}`, { host, reason, proposal });
    if (reason === 'ok' && host && stage !== 'lookup' && reached.size < MAX_HOSTS)
      reached.add(host);
  });
  const bugs: unknown[] = [];
  let keeper: KeeperLink | undefined;
  try {
    for (const file of place.steering) rememberHostsFile(network.gate.state.engagement, file);
    keeper = new KeeperLink({ detached: true });
    const job = { ...place, command, signal, variables: {}, passthrough: false };
    const { status, output, evidence } = await runSandboxed(network, keeper, {
      ...job,
      onBug: (bug) => bugs.push(bug),
    });
    if (bugs.length > 0) throw bugs[0];
    return {
      outcome: 'ran',
      status,
      cancelled: signal?.aborted ?? false,
      output: output.kept,
      output_length: output.length,
      evidence,
      reached: [...reached],
      refusals: [...refusals.values()],
    };
  } catch (error) {
    if (error instanceof InputError) return { outcome: 'failed', message: error.message };
    throw error;
  } finally {
    keeper?.close();
  }
}
