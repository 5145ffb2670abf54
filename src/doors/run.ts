// One run that carries traffic: its gate, its way out, and the monitor that watches them.
import type { Engagement } from '../base/engagement.js';
import { InputError } from '../base/errors.js';
import { requireIdentity } from '../control/identities.js';
import type { Caller } from '../gate/caller.js';
import { Gate } from '../gate/gate.js';
import { Network } from '../gate/network/network.js';
import type { Resolver } from '../gate/network/resolver.js';
import { type Ask, beginRun, type RunPlan, type RunRefusal } from '../gate/run.js';
import type { GateState } from '../gate/state.js';
import { Monitor } from '../monitor/monitor.js';

export interface RunOptions {
  readonly caller: Caller;
  readonly resolver: Resolver;
  readonly plan: RunPlan;
  readonly ask: Ask;
  /** Recorded for a run that ends before it has carried anything. */
  readonly failedStatus: number;
}

/** Otherwise a whole run would go without the account that it was meant to test. */
function checkIdentity({ caller, snapshot, closure }: GateState, { passthrough }: RunPlan): void {
  if (caller.identity === undefined || closure) return;
  requireIdentity(caller.identity, snapshot.controlState.identities);
  if (passthrough)
    throw new InputError(
      'Remit cannot add to what it leaves unopened. Drop --passthrough or --as.',
    );
}

export class Run {
  readonly gate: Gate;
  readonly network: Network;
  readonly monitor: Monitor;
  #closed: Promise<void> | undefined;

  private constructor(gate: Gate, resolver: Resolver) {
    this.gate = gate;
    this.network = new Network(gate, resolver);
    this.monitor = new Monitor(gate);
  }

  static async start(engagement: Engagement, options: RunOptions): Promise<Run | RunRefusal> {
    const { caller, resolver, plan, ask, failedStatus } = options;
    const run = new Run(await Gate.open(engagement, caller), resolver);
    try {
      checkIdentity(run.gate.state, plan);
      const refusal = await beginRun(run.gate, plan, ask);
      await (refusal ? run.close(failedStatus) : run.monitor.follow(run.network));
      return refusal ?? run;
    } catch (error) {
      await run.close(failedStatus);
      throw error;
    }
  }

  close(status = 0): Promise<void> {
    this.#closed ??= this.network.close().then(() => this.monitor.close(status));
    return this.#closed;
  }
}
