// Remit's own agent: recon, hypothesis, attempt, evidence, triage, report. Each step is chosen,
// recorded, carried out and ended, in that order, and the loop keeps nothing that a kill could lose.
import { setTimeout as sleep } from 'node:timers/promises';
import { InputError } from '../base/errors.js';
import { type GraphNode, readGraph, updateNode } from '../casework/evidence/graph.js';
import type { Toolbox } from '../doors/toolbox/toolbox.js';
import { mayCapture } from '../gate/captures.js';
import type { Ledger } from '../ledger/ledger.js';
import { withLedger } from '../ledger/open.js';
import type { EndCause, Tokens } from '../records/agent-events.js';
import { groundwork, phaseOf, REPORT, type Task, taskOn } from './agenda.js';
import { Allowance, type Limits } from './allowance.js';
import { ModelError, ModelRefusal } from './ask.js';
import { type Choice, choose } from './choose.js';
import { CLAIMS, Claim } from './claim.js';
import { briefFor, standingOrders } from './context.js';
import { appendWith, type Intent, Journal, MAX_WORDS, type Step, steer } from './journal.js';
import { maskedLine } from './masked.js';
import type { Model } from './models.js';
import type { Move } from './moves.js';
import { ranked } from './orders.js';
import { perform } from './perform.js';
import { enter, PHASE } from './phases.js';
import type { Progress, Result, Session } from './session.js';
import { Ended, LOOK_MS, Watch } from './watch.js';

export interface AgentOptions {
  /** Opened for the door `run` and an agent. */
  readonly toolbox: Toolbox;
  readonly actor: Model;
  /** With null, the actor is shown what targets wrote, masked. */
  readonly reader: Model | null;
  /** The last one on record by default. */
  readonly goal?: string | undefined;
  readonly limits?: Partial<Limits> | undefined;
  /** Behaves as at L1, whatever the ROE allows. */
  readonly proposeOnly?: boolean | undefined;
  readonly approvalMs?: number | undefined;
  readonly commandMs?: number | undefined;
  readonly modelMs?: number | undefined;
  readonly retryMs?: number | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: Progress) => void) | undefined;
}

export interface Ending {
  readonly cause: EndCause;
  readonly message: string;
  readonly steps: number;
  readonly tokens: number;
  readonly graph: readonly GraphNode[];
}

class Run {
  readonly #options: AgentOptions;
  readonly #session: Session;
  readonly #claim: Claim;
  readonly #allowance: Allowance;

  constructor(options: AgentOptions, ledger: Ledger) {
    const { toolbox, reader, signal, onProgress: tell = () => {} } = options;
    const { approvalMs = 86_400_000, commandMs = 600_000, modelMs } = options;
    const say = (message: string): void => tell({ event: 'notice', message });
    const watch = new Watch(toolbox.gate, signal, say);
    const { retryMs = 2000 } = options;
    const retry = { signal: watch.signal, timeoutMs: modelMs, retryMs, onRetry: say };
    const journal = new Journal(ledger);
    const waits = { retry, approvalMs, commandMs };
    this.#session = { toolbox, ledger, journal, watch, reader, tell, ...waits };
    this.#options = options;
    this.#claim = new Claim(ledger);
    this.#allowance = new Allowance(options.limits);
  }

  async toEnd(): Promise<Ending> {
    const { ledger, watch } = this.#session;
    try {
      const { why: cause, message } = await this.#work().catch(async (thrown: unknown) => {
        const error = watch.signal.aborted ? watch.signal.reason : thrown;
        if (error instanceof ModelRefusal) this.#allowance.spend(error.tokens);
        if (error instanceof ModelError) return new Ended('model_error', error.message);
        if (error instanceof Ended) return error;
        await this.#recordEnd('error').catch(() => {});
        throw error;
      });
      await this.#recordEnd(cause);
      const { steps, tokens } = this.#allowance;
      return { cause, message, steps, tokens, graph: await readGraph(ledger) };
    } finally {
      watch.close();
      await this.#claim.release();
    }
  }

  #recordEnd(cause: EndCause): Promise<void> {
    const { steps, tokens } = this.#allowance;
    return this.#session.ledger.write((tx) => {
      if (cause !== 'exhausted' && cause !== 'findings')
        enter(tx, { to: 'aborted', why: `the run ended [${cause}]` }, null);
      tx.append({ type: 'agent_end', cause, steps, tokens });
    }, PHASE);
  }

  get #proposing(): boolean {
    const level = this.#session.toolbox.gate.state.snapshot.authorization?.terms.conduct.level;
    return Boolean(this.#options.proposeOnly) || level === 'L1';
  }

  async #work(): Promise<Ended> {
    const { ledger, journal, watch } = this.#session;
    const { goal } = this.#options;
    await watch.proceed();
    await journal.catchUp();
    if (goal !== undefined && !(await journal.hasGoal(goal))) await steer(ledger, goal, 'goal');
    /** How things stood when the model last found nothing to add. */
    let barren: string | undefined;
    for (;;) {
      const { task, graph } = await this.#nextTask();
      const controlState = `${graph.length} ${journal.steered}`;
      if (task.unended) await this.#resume(task, task.unended, graph);
      else if (this.#allowance.enoughFindings)
        return this.#report(graph, new Ended('findings', 'It has as many findings as were asked.'));
      else if (!task.node && barren === controlState)
        return this.#report(graph, new Ended('exhausted', 'No hypothesis is left to test.'));
      else if ((await this.#step(task, graph)) === 'hypothesize' && !task.node)
        barren = controlState;
    }
  }

  /** Claims what is due, and waits while other runs hold all of it. */
  async #nextTask(): Promise<{ task: Task; graph: GraphNode[] }> {
    const { ledger, journal, watch } = this.#session;
    for (let held: string | null | undefined; ; ) {
      await watch.proceed();
      await journal.catchUp();
      const graph = await readGraph(ledger);
      const ground = groundwork(journal, this.#proposing);
      const open = graph.flatMap((node) => taskOn(node, journal, this.#proposing) ?? []);
      const due = ground.unended || open.length === 0 ? [ground] : open;
      const idOf = ({ node }: Task): string | null => node?.id ?? null;
      const ranks = await ranked(ledger, due, graph, journal.orders);
      const taken = await this.#claim.take(...ranks.map((rank) => rank.map(idOf)));
      // What was read before the claim may since have been done by the run that held it.
      if (taken !== undefined && taken === held)
        return { task: due.find((task) => idOf(task) === taken) as Task, graph };
      if (taken === undefined) await sleep(LOOK_MS);
      held = taken;
    }
  }

  async #report(graph: readonly GraphNode[], ended: Ended): Promise<Ended> {
    const alone = (await this.#claim.take([null])) === null;
    if (alone && !this.#allowance.spent) await this.#step(REPORT, graph);
    return ended;
  }

  /** Asks the model once. Gives the name of the last move that was carried out. */
  async #step(task: Task, graph: readonly GraphNode[]): Promise<Move['name'] | undefined> {
    const { toolbox, ledger, journal, retry } = this.#session;
    const { actor } = this.#options;
    const [allowance, proposing] = [this.#allowance, this.#proposing];
    const { authorization, controlState } = toolbox.gate.state.snapshot;
    if (allowance.spent) throw allowance.spent;
    if (controlState.closed) throw new Ended('closed', 'The engagement is closed.');
    if (!authorization) throw new Ended('unauthorized', 'No ROE is in force.');
    let { node } = task;
    try {
      if (node?.state === 'unexplored' && !proposing)
        node = await updateNode(ledger, node.id, { state: 'attempting' });
    } catch (error) {
      // Somebody has just closed it.
      if (error instanceof InputError) return undefined;
      throw error;
    }
    const identities = await toolbox.identities();
    const prompt = await briefFor({ ...task, node }, graph, journal, proposing, identities);
    const question = { system: standingOrders(authorization), prompt };
    const heard = journal.steered;
    const { choices, tokens } = await choose(actor, question, task.moves, retry);
    allowance.spend(tokens);
    let made: Move['name'] | undefined;
    // Each is recorded only once the one before has ended, which `recoveryOf` relies on.
    for (const [at, choice] of choices.entries()) {
      if (at > 0 && allowance.spent) break;
      const cost = at === 0 ? tokens : { input: 0, output: 0 };
      const reply = { tokens: cost, heard, shared: choices.length > 1 };
      made = (await this.#carryOut({ ...task, node }, graph, choice, reply)) ?? made;
    }
    return made;
  }

  /** `heard` is the index of the operator's last words that the model was given. */
  async #carryOut(
    task: Task,
    graph: readonly GraphNode[],
    choice: Choice,
    { tokens, heard, shared }: { tokens: Tokens; heard: number; shared: boolean },
  ): Promise<Move['name'] | undefined> {
    const { ledger, watch, tell } = this.#session;
    const [{ node }, { move, reasoning }, proposing] = [task, choice, this.#proposing];
    this.#allowance.steps++;
    const words = await maskedLine(choice.words, MAX_WORDS);
    const about = { phase: phaseOf(task, move?.name), node: node?.id ?? null };
    const confidence = reasoning?.confidence;
    const alternatives = reasoning?.alternatives.map(({ category }) => category);
    const event = {
      ...about,
      model: this.#options.actor.name,
      move: move?.name ?? null,
      confidence,
      alternatives,
      tokens,
    };
    const step = await ledger.write(
      (tx) =>
        this.#claim.holds(tx) &&
        appendWith(ledger, tx, { type: 'step', ...event }, { words, move, reasoning }),
      CLAIMS,
    );
    if (step === false) return undefined;
    tell({ event: 'step', step, ...about, reason: words, confidence, resumed: false });
    const context = { step, node, graph, confidence, proposing, shared, resumed: false };
    const result =
      choice.move === null
        ? unmade('invalid', choice.fault)
        : ((await this.#obstacle(about.node, choice.move, heard)) ??
          (await perform(this.#session, choice.move, context)));
    await this.#end(step, move, result);
    watch.signal.throwIfAborted();
    return result.outcome === 'done' ? move?.name : undefined;
  }

  /** What keeps a move from being made: the operator has spoken since, or it is a repeat. */
  async #obstacle(node: string | null, move: Move, heard: number): Promise<Result | null> {
    const { journal, watch } = this.#session;
    await watch.proceed();
    await journal.catchUp();
    if (journal.steered !== heard) return unmade('refused', 'The operator has said something new.');
    const repeated = this.#allowance.repeated(node, move);
    if (repeated) watch.fail(repeated);
    return repeated && unmade('refused', repeated.message);
  }

  async #resume({ node }: Task, { record }: Step, graph: readonly GraphNode[]): Promise<void> {
    const { journal, tell } = this.#session;
    const { move = null, words = '' } = (await journal.attached<Intent>(record)) ?? {};
    const { index: step, phase, confidence } = record;
    tell({
      event: 'step',
      step,
      phase,
      node: record.node,
      reason: words,
      confidence,
      resumed: true,
    });
    const context = { step, node, graph, confidence, proposing: this.#proposing, resumed: true };
    const result = move
      ? await perform(this.#session, move, context)
      : unmade('interrupted', 'The run was interrupted.');
    await this.#end(step, move, result);
  }

  async #end(step: number, move: Move | null, result: Result): Promise<void> {
    const { toolbox, journal, tell } = this.#session;
    const { outcome, evidence, reader, ...note } = result;
    const event = { type: 'step_end', step, outcome, evidence, reader } as const;
    const { snapshot, now } = toolbox.gate.state;
    await journal.end(event, note, mayCapture(snapshot, now));
    if (reader) this.#allowance.spend(reader.tokens);
    this.#allowance.note(move, result);
    tell({
      event: 'result',
      step,
      outcome,
      did: note.did,
      result: note.result,
      untrusted: note.untrusted,
    });
  }
}

const unmade = (outcome: Result['outcome'], result: string): Result => ({
  did: 'nothing',
  outcome,
  result,
});

/** Goes on from the engagement's graph until something outside the model ends it. */
export const runAgent = (options: AgentOptions): Promise<Ending> =>
  withLedger(options.toolbox.engagement, (ledger) => new Run(options, ledger).toEnd());
