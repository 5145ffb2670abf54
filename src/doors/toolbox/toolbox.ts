// What a program can do in an engagement: ask, send a request, run a command. The MCP server, the
// library and Remit's own agent all act through this, and it holds no policy.

import { setTimeout as sleep } from 'node:timers/promises';
import { type Proposal, propose } from '../../gate/approvals/approvals.js';
import { type Caller, Gate } from '../../gate/gate.js';
import { refusedAmong } from '../../gate/hopeless.js';
import { jumpHostOf, routed } from '../../gate/network/jump-host.js';
import { Network } from '../../gate/network/network.js';
import { Resolver, type ResolverOptions } from '../../gate/network/resolver.js';
import type { Admission } from '../../gate/permit.js';
import type { Engagement } from '../../gate/private-file.js';
import { barred } from '../../scope/decide.js';
import { isGated } from '../../scope/gating.js';
import type { Actor, Request } from '../../scope/request.js';
import { parseTarget } from '../../scope/target.js';
import { toolIn } from '../../scope/tool-in.js';
import { commandFiles } from '../command-files.js';
import { Certificates } from '../proxy/certificates.js';
import { noSandbox } from '../sandbox/platform.js';
import { ownWorkFolder, workFolder } from '../sandbox/workspace.js';
import { type CommandCall, checkCommand, type Ran, runCall } from './command-call.js';
import { checkCall, type HttpCall, type Streamed, sendCall } from './http-call.js';
import { type Denial, denial, type Mishap } from './outcomes.js';
import { requestWish } from './request-wish.js';
import { endRun, type Start, startRun } from './runs.js';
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

export class Toolbox {
  readonly engagement: Engagement;
  /** For questions, and for what is in force. It carries no traffic. */
  readonly gate: Gate;
  readonly #options: ToolboxOptions;
  readonly #resolver: Resolver;
  /** Requests that need no approval share one run for each action. */
  readonly #shared = new Map<string, Promise<Network | Denial>>();
  readonly #own = new Map<Network, Promise<void> | null>();
  readonly #calls = new Map<AbortController, Promise<unknown>>();
  #closed: Promise<void> | undefined;
  #certificates: Promise<Certificates> | undefined;

  private constructor(gate: Gate, resolver: Resolver, options: ToolboxOptions) {
    this.engagement = gate.engagement;
    this.gate = gate;
    this.#resolver = resolver;
    this.#options = options;
  }

  /** Always gives a toolbox. With no ROE in force it refuses every call, and says why. */
  static async open(engagement: Engagement, options: ToolboxOptions): Promise<Toolbox> {
    const { door, actor } = options;
    const resolver = new Resolver(options);
    const via = jumpHostOf(options.via);
    return new Toolbox(
      await Gate.open(engagement, { door, actor, via, impatient: true }),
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
  async request(call: HttpCall, maxBytes = 1024 * 1024): Promise<Answered | Denial | Mishap> {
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
    const answer = {
      ...rest,
      status: response.statusCode ?? 0,
      headers: response.rawHeaders,
      body: Buffer.concat(chunks, Math.min(length, maxBytes)),
      whole: response.complete && length <= maxBytes,
      evidence: await evidence,
    };
    await screenAnswer(this.gate, this.#options.actor, call, answer);
    return answer;
  }

  stream(call: HttpCall): Promise<Streamed | Denial | Mishap> {
    return this.#attend(call, async (signal) => {
      const start = await this.#planRequest(call);
      if ('outcome' in start) return start;
      const key = call.action ?? '';
      const alone = start.wish || (!this.#shared.has(key) && this.#shared.size >= MAX_SHARED_RUNS);
      const certificates = await this.#openCertificates();
      const network = await (alone ? startRun(start) : this.#sharedRun(start));
      if (!(network instanceof Network)) return network;
      if (alone) this.#own.set(network, null);
      const door = { network, certificates, passthrough: false };
      const sent = await sendCall(door, { ...call, signal });
      if (alone)
        void Promise.resolve(sent.outcome === 'answered' && sent.evidence).then(() =>
          this.#end(network),
        );
      return sent;
    });
  }

  /** A command that needs approval does not start without it. */
  command(call: CommandCall): Promise<Ran | Denial | Mishap> {
    return this.#attend(call, async (signal) => {
      const lacking = noSandbox();
      if (lacking) return { outcome: 'failed', message: lacking } as const;
      const start = await this.#planCommand(call);
      if ('outcome' in start) return start;
      const network = await startRun(start);
      if (!(network instanceof Network)) return network;
      this.#own.set(network, null);
      const { hosts } = this.#options;
      let status = 1;
      try {
        const place = { work: this.#work(), steering: hosts === undefined ? [] : [hosts] };
        const ran = await runCall(network, { ...call, signal }, place);
        if (ran.outcome !== 'ran') return ran;
        status = ran.status;
        await screenOutput(this.gate, this.#options.actor, call, ran);
        return ran;
      } finally {
        await this.#end(network, status);
      }
    });
  }

  /** Asks a person about a call, and does not make it. Null where it needs no approval. */
  async propose(call: HttpCall | CommandCall): Promise<Proposal | Denial | null> {
    checkEither(call);
    await this.gate.refresh();
    const start = await ('url' in call ? this.#planRequest(call) : this.#planCommand(call));
    if ('outcome' in start) return start;
    const objection = this.gate.closure ?? start.objection;
    if (objection) return denial(objection[0], objection[1]);
    return start.wish ? propose(this.engagement, start.wish) : null;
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
      ...shared.map((run) => run instanceof Network && endRun(run)),
      ...[...this.#own.keys()].map((run) => this.#end(run)),
    ]);
    await this.gate.close();
  }

  /** Holds a call through a pause. One that is cancelled by then starts nothing, and spends no approval. */
  async #attend<Result>(
    call: HttpCall | CommandCall,
    work: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result | Denial | Mishap> {
    checkEither(call);
    if (this.#closed) return { outcome: 'failed', message: 'Remit is closing. Nothing was sent.' };
    const cancel = new AbortController();
    const { signal } = cancel;
    // AbortSignal.any holds its sources weakly, and so can lose a timeout.
    if (call.signal?.aborted) cancel.abort();
    call.signal?.addEventListener('abort', () => cancel.abort(), { once: true, signal });
    const attending = this.#untilResumed(signal).then(async () => {
      if (!signal.aborted) return work(signal);
      const { closure } = this.gate;
      if (closure) return denial(closure[0], closure[1]);
      return { outcome: 'failed', message: 'It was cancelled. Nothing was sent.' } as const;
    });
    this.#calls.set(cancel, attending);
    return attending.finally(() => this.#calls.delete(cancel));
  }

  async #planRequest(call: HttpCall): Promise<Start | Denial> {
    const { action, method = 'GET' } = call;
    const target = parseTarget(call.url);
    const request: Request = { target, stage: 'request', method: method.toUpperCase(), action };
    const { allowed, reason } = this.gate.review(request);
    if (!allowed && reason !== 'needs_approval') {
      const admission = await this.gate.admit(request);
      if (!admission.allowed) return denial(admission.reason, admission.message, admission.index);
      this.gate.release(admission);
    }
    const { actor } = this.#options;
    const wish = reason === 'needs_approval' ? requestWish(actor, call, request) : undefined;
    return { ...this.#start(action), wish: wish && routed(wish, this.gate.via) };
  }

  async #planCommand(call: CommandCall): Promise<Start | Denial> {
    const { command, action, targets = [], evidence } = call;
    const { actor } = this.#options;
    const conduct = this.gate.warrant.authorization?.terms.conduct;
    const tool = toolIn(command, conduct, actor);
    // With no ROE in force, the folder may be no engagement, so nothing is made in it.
    const setting = conduct ? [`--work ${this.#work()}`] : [];
    const gated = conduct && isGated(conduct, { actor, action, tool }, targets);
    const objection = conduct
      ? barred(conduct, { actor, action, tool, command })
      : this.gate.closure;
    // No approval could help with a target that the ROE refuses, so nobody is asked for one.
    const hopeless = gated && !objection && (await refusedAmong(this.gate, targets));
    if (hopeless) return denial(hopeless.reason, hopeless.message, hopeless.index);
    const cover = commandFiles(this.engagement, () => ({
      command,
      work: this.#work(),
      variables: {},
    }));
    const wish = gated
      ? { actor, tool, action, targets, command, evidence, setting, cover }
      : undefined;
    return {
      ...this.#start(action, tool),
      command,
      wish: wish && routed(wish, this.gate.via),
      objection,
    };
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
      await this.gate.refresh();
      const { pause, stop } = this.gate.warrant.standing;
      if (!pause || stop || signal.aborted) return;
    }
  }

  #start(action: string | undefined, tool?: string): Start {
    const { door, actor } = this.#options;
    return {
      engagement: this.engagement,
      resolver: this.#resolver,
      caller: { door, actor, action, tool, via: this.gate.via },
    };
  }

  async #sharedRun(start: Start): Promise<Network | Denial> {
    const key = start.caller.action ?? '';
    const starting = this.#shared.get(key) ?? startRun(start);
    this.#shared.set(key, starting);
    let run: Network | Denial | undefined;
    try {
      run = await starting;
      return run;
    } finally {
      if (!(run instanceof Network)) this.#shared.delete(key);
    }
  }

  async #end(network: Network, status = 0): Promise<void> {
    if (!this.#own.has(network)) return;
    const ending = this.#own.get(network) ?? endRun(network, status);
    this.#own.set(network, ending);
    await ending;
    this.#own.delete(network);
  }
}
