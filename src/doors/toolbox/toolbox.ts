// What a program can do in an engagement: ask, send a request, run a command. The MCP server, the
// library and Remit's own agent all act through this, and it holds no policy.

import { setTimeout as sleep } from 'node:timers/promises';
import { expandedStart, MAX_DECODED } from '../../base/decode.js';
import { headerPairs, parseHead, rawHead } from '../../base/http-head.js';
import { type Proposal, propose } from '../../control/approvals/approvals.js';
import type { Caller } from '../../gate/caller.js';
import { Gate } from '../../gate/gate.js';
import { loadClientCertificates } from '../../gate/network/client-certificates.js';
import { jumpHostOf } from '../../gate/network/jump-host.js';
import { Resolver, type ResolverOptions } from '../../gate/network/resolver.js';
import { Search } from '../../gate/network/search.js';
import type { Admission } from '../../gate/permit.js';
import { type RunPlan, type RunRefusal, requirementOf } from '../../gate/run.js';
import { type Account, accountsOf } from '../../gate/secrets/identity.js';
import type { Engagement } from '../../ledger/private-file.js';
import { Monitor } from '../../monitor/monitor.js';
import { incompleteLines } from '../../monitor/shortfalls.js';
import type { Actor, Request } from '../../policy/scope/request.js';
import { parseTarget, type Target } from '../../policy/scope/target.js';
import { commandFiles } from '../command-files.js';
import { Certificates } from '../proxy/certificates.js';
import { Run } from '../run.js';
import { noSandbox } from '../sandbox/platform.js';
import { ownWorkFolder, workFolder } from '../sandbox/workspace.js';
import { askByProposal, unapprovedIn } from './ask.js';
import { type CommandCall, checkCommand, type Ran, runCall } from './command-call.js';
import { checkCall, type HttpCall, type Streamed, sendCall } from './http-call.js';
import { type Compared, compareAnswers } from './identities.js';
import { type CallFailure, type CallRefusal, callRefusal } from './outcomes.js';
import { requestPlan } from './request-plan.js';
import { screenAnswer, screenOutput } from './unkept.js';

export interface ToolboxOptions extends ResolverOptions {
  readonly door: Caller['door'];
  readonly actor: Actor;
  /** As `--via`. */
  readonly via?: string | undefined;
  /** The folder that commands can write. The engagement's `work/` by default. */
  readonly work?: string | undefined;
}

export interface Answered extends Omit<Streamed, 'response' | 'evidence'> {
  readonly status: number;
  /** Names and values in turn, as the target wrote them. */
  readonly headers: readonly string[];
  /** Still in its Content-Encoding. */
  readonly body: Buffer;
  /** False where the body was longer than was asked for, or was cut off. */
  readonly whole: boolean;
  readonly evidence: number | null;
}

const MAX_SHARED_RUNS = 8;
const PAUSE_POLL_MS = 100;

const checkEither = (call: HttpCall | CommandCall): void =>
  'url' in call ? checkCall(call) : checkCommand(call);

const callRefusalOf = ({ cause, record = null, proposal }: RunRefusal): CallRefusal =>
  callRefusal(cause[0], cause[1], record, proposal);

/** Adds what the run has to say of this request's host. */
async function withShortfalls(
  run: Run,
  call: HttpCall,
  sent: Streamed | CallRefusal | CallFailure,
): Promise<Streamed | CallRefusal | CallFailure> {
  const { host } = parseTarget(call.url) as Target;
  const incomplete = incompleteLines(await run.monitor.shortfalls.take(host));
  // A refusal says as much by itself.
  if (incomplete.length === 0 || sent.outcome === 'refused') return sent;
  if (sent.outcome === 'answered') return { ...sent, incomplete };
  return { ...sent, message: [sent.message, ...incomplete].join('\n') };
}

export class Toolbox {
  readonly engagement: Engagement;
  /** For questions, and for what is in force. It carries no traffic. */
  readonly gate: Gate;
  readonly monitor: Monitor;
  readonly #options: ToolboxOptions;
  readonly #resolver: Resolver;
  /** Requests that need no approval share one run for each action. */
  readonly #shared = new Map<string, Promise<Run | CallRefusal>>();
  readonly #own = new Set<Run>();
  readonly #calls = new Map<AbortController, Promise<unknown>>();
  #closed: Promise<void> | undefined;
  #certificates: Promise<Certificates> | undefined;

  private constructor(gate: Gate, resolver: Resolver, options: ToolboxOptions) {
    this.engagement = gate.state.engagement;
    this.gate = gate;
    this.monitor = new Monitor(gate);
    this.#resolver = resolver;
    this.#options = options;
  }

  /** Always gives a toolbox. With no ROE in force it refuses every call, and says why. */
  static async open(engagement: Engagement, options: ToolboxOptions): Promise<Toolbox> {
    const { door, actor } = options;
    const resolver = new Resolver(options);
    const via = jumpHostOf(options.via);
    const clientCertificates = await loadClientCertificates();
    return new Toolbox(
      await Gate.open(engagement, { door, actor, via, clientCertificates, impatient: true }),
      resolver,
      options,
    );
  }

  /** An advisory answer, on record. */
  check(
    target: string,
    about: Pick<Request, 'action' | 'tool' | 'method'> = {},
  ): Promise<Admission> {
    return this.gate.admit({ ...about, target: parseTarget(target) });
  }

  /** Sends a request, and reads up to `maxBytes` of the answer. */
  async request(
    call: HttpCall,
    maxBytes = 1024 * 1024,
  ): Promise<Answered | CallRefusal | CallFailure> {
    const sent = await this.stream(call);
    if (sent.outcome !== 'answered') return sent;
    const { response, evidence, ...rest } = sent;
    const chunks: Buffer[] = [];
    let length = 0;
    await new Promise((resolve) => {
      response.on('error', () => {}).once('close', resolve);
      response.on('data', (chunk: Buffer) => {
        chunks.push(chunk);
        length += chunk.length;
        if (length > maxBytes) response.destroy();
      });
    });
    this.gate.flush();
    const answer = {
      ...rest,
      status: response.statusCode ?? 0,
      headers: response.rawHeaders,
      body: Buffer.concat(chunks, Math.min(length, maxBytes)),
      whole: response.complete && length <= maxBytes,
      evidence: await evidence,
    };
    await screenAnswer(this, this.#options.actor, call, answer);
    return answer;
  }

  /** The test accounts that a call can be sent `as`. */
  async identities(): Promise<Account[]> {
    const ledger = this.gate.state.usableLedger;
    return ledger ? accountsOf(ledger) : [];
  }

  /** Sends a request as each of these in turn, and says whose answers are alike. */
  compare(
    call: HttpCall,
    names: readonly string[],
  ): Promise<Compared<Answered | CallRefusal | CallFailure>[]> {
    return compareAnswers(
      names,
      (as) => this.request({ ...call, as }),
      (answer) => {
        if (answer.outcome !== 'answered') return null;
        const head = parseHead(rawHead('', answer.headers));
        const text = expandedStart(answer.body, head, MAX_DECODED).toString();
        return { ...answer, headers: headerPairs(answer.headers), text };
      },
    );
  }

  stream(call: HttpCall): Promise<Streamed | CallRefusal | CallFailure> {
    return this.#attend(call, async (signal) => {
      const plan = await this.#planRequest(call);
      if ('outcome' in plan) return plan;
      const key = call.action ?? '';
      const alone =
        plan.request || (!this.#shared.has(key) && this.#shared.size >= MAX_SHARED_RUNS);
      const certificates = await this.#openCertificates();
      const run = await (alone ? this.#start(call, plan) : this.#sharedRun(call, plan));
      if ('outcome' in run) return run;
      if (alone) this.#own.add(run);
      const door = { network: run.network, certificates, passthrough: false };
      const sent = await withShortfalls(run, call, await sendCall(door, { ...call, signal }));
      const captured = Promise.resolve(sent.outcome === 'answered' ? sent.evidence : null);
      if (alone) void captured.then(() => this.#end(run));
      // An alert about the answer may pause testing, and must do so before the caller acts on it.
      const evidence = captured.then((id) => run.monitor.alerts.recorded.then(() => id));
      return sent.outcome === 'answered' ? { ...sent, evidence } : sent;
    });
  }

  /** A command that came to nothing for lack of approval is refused, with its proposal. */
  command(call: CommandCall): Promise<Ran | CallRefusal | CallFailure> {
    return this.#attend(call, async (signal) => {
      const lacking = noSandbox();
      if (lacking) return { outcome: 'failed', message: lacking } as const;
      const run = await this.#start(call, this.#planCommand(call));
      if ('outcome' in run) return run;
      this.#own.add(run);
      const { hosts } = this.#options;
      let status = 1;
      try {
        const place = { work: this.#work(), steering: hosts === undefined ? [] : [hosts] };
        const ran = await runCall(run.network, { ...call, signal }, place);
        if (ran.outcome !== 'ran') return ran;
        status = ran.status;
        await screenOutput(this, this.#options.actor, call, ran);
        // What the command left waiting is known to be lost only once the run has ended.
        await this.#end(run, status);
        const unapproved = await unapprovedIn(run.gate.state, ran);
        if (unapproved && ran.reached.length === 0) return unapproved;
        const incomplete = incompleteLines(await run.monitor.shortfalls.take());
        return { ...ran, incomplete: [...incomplete, ...(unapproved ? [unapproved.message] : [])] };
      } finally {
        await this.#end(run, status);
      }
    });
  }

  /** Asks a person about a call, and does not make it. Null where it needs no approval. */
  async propose(call: HttpCall | CommandCall): Promise<Proposal | CallRefusal | null> {
    checkEither(call);
    await this.gate.state.refresh();
    const plan = 'url' in call ? await this.#planRequest(call) : this.#planCommand(call);
    if ('outcome' in plan) return plan;
    const { input, refusal, approval, onContact } = await requirementOf(
      this.gate,
      plan,
      this.#callerOf(call),
    );
    if (refusal) return callRefusalOf(refusal);
    return approval || (onContact && input.targets.length === 0)
      ? propose(this.engagement, input)
      : null;
  }

  /** Cancels what is under way, and ends every run. */
  close(): Promise<void> {
    this.#closed ??= this.#close();
    return this.#closed;
  }

  async #close(): Promise<void> {
    for (const cancel of this.#calls.keys()) cancel.abort();
    await Promise.allSettled(this.#calls.values());
    const shared = await Promise.all(this.#shared.values());
    await Promise.all([
      ...shared.map((run) => run instanceof Run && run.close()),
      ...[...this.#own].map((run) => this.#end(run)),
    ]);
    await this.monitor.close();
  }

  /** Holds a call through a pause. One that is cancelled by then starts nothing, and spends no approval. */
  async #attend<Result>(
    call: HttpCall | CommandCall,
    work: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result | CallRefusal | CallFailure> {
    checkEither(call);
    if (this.#closed) return { outcome: 'failed', message: 'Remit is closing. Nothing was sent.' };
    const cancel = new AbortController();
    const { signal } = cancel;
    // AbortSignal.any holds its sources weakly, and so can lose a timeout.
    if (call.signal?.aborted) cancel.abort();
    call.signal?.addEventListener('abort', () => cancel.abort(), { once: true, signal });
    const attending = this.#untilResumed(signal).then(async () => {
      if (!signal.aborted) return work(signal);
      const { closure } = this.gate.state;
      if (closure) return callRefusal(closure[0], closure[1]);
      return { outcome: 'failed', message: 'It was cancelled. Nothing was sent.' } as const;
    });
    this.#calls.set(cancel, attending);
    return attending.finally(() => this.#calls.delete(cancel));
  }

  async #planRequest(call: HttpCall): Promise<RunPlan | CallRefusal> {
    const { action, method = 'GET' } = call;
    const target = parseTarget(call.url);
    const identity = call.as?.toLowerCase();
    const typed: Request = {
      target,
      stage: 'request',
      method: method.toUpperCase(),
      action,
      identity,
    };
    const search = new Search(this.gate.state, this.#resolver);
    const [first = typed] = search.requestsFor(typed);
    const request: Request = search.isInZone(first.target) ? { ...first, stage: 'lookup' } : first;
    const { allowed, reason } = this.gate.state.review(request);
    if (reason === 'needs_approval') return requestPlan(call, request);
    const refusal = allowed ? null : await this.gate.refusalOf(request);
    return refusal ? callRefusal(refusal.reason, refusal.message, refusal.index) : { targets: [] };
  }

  #planCommand({ command, targets = [], evidence, as }: CommandCall): RunPlan {
    // With no ROE in force, the folder may be no engagement, so nothing is made in it.
    const setting = this.gate.state.snapshot.authorization ? [`--work ${this.#work()}`] : [];
    if (as !== undefined) setting.push(`--as ${as}`);
    const job = () => ({ command, work: this.#work(), variables: {} });
    const cover = commandFiles(this.engagement, job);
    return { command, targets, evidence, setting, cover, upFront: true };
  }

  #work(): string {
    const { work } = this.#options;
    if (work === undefined) return ownWorkFolder(this.engagement);
    return workFolder(this.engagement, work).path;
  }

  #openCertificates(): Promise<Certificates> {
    this.#certificates ??= Certificates.open(this.engagement).catch((error: unknown) => {
      this.#certificates = undefined;
      throw error;
    });
    return this.#certificates;
  }

  async #untilResumed(signal: AbortSignal): Promise<void> {
    for (; ; await sleep(PAUSE_POLL_MS)) {
      await this.gate.state.refresh();
      const { pause, stop } = this.gate.state.snapshot.controlState;
      if (!pause || stop || signal.aborted) return;
    }
  }

  #callerOf(call: HttpCall | CommandCall): Caller {
    const { door, actor, via, clientCertificates } = this.gate.state.caller;
    // Requests share a run, so each names its own identity.
    const identity = 'url' in call ? undefined : call.as?.toLowerCase();
    return { door, actor, action: call.action, identity, via, clientCertificates };
  }

  async #start(call: HttpCall | CommandCall, plan: RunPlan): Promise<Run | CallRefusal> {
    const run = await Run.start(this.engagement, {
      caller: this.#callerOf(call),
      resolver: this.#resolver,
      plan,
      ask: askByProposal(this.engagement),
      failedStatus: 1,
    });
    return run instanceof Run ? run : callRefusalOf(run);
  }

  async #sharedRun(call: HttpCall, plan: RunPlan): Promise<Run | CallRefusal> {
    const key = call.action ?? '';
    const starting = this.#shared.get(key) ?? this.#start(call, plan);
    this.#shared.set(key, starting);
    let run: Run | CallRefusal | undefined;
    try {
      run = await starting;
      return run;
    } finally {
      if (!(run instanceof Run)) this.#shared.delete(key);
    }
  }

  async #end(run: Run, status = 0): Promise<void> {
    await run.close(status);
    this.#own.delete(run);
  }
}
