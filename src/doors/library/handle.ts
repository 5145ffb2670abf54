// An engagement, opened by a program.
import type { Tool } from 'ai';
import { InputError } from '../../base/errors.js';
import { awaitAnswer, type Proposal } from '../../control/approvals/approvals.js';
import type { Account } from '../../gate/secrets/identity.js';
import type { Engagement } from '../../ledger/private-file.js';
import type { Actor } from '../../policy/scope/request.js';
import { type CheckResult, checkResultOf } from '../toolbox/advice.js';
import type { Compared } from '../toolbox/identities.js';
import { Toolbox } from '../toolbox/toolbox.js';
import {
  compareThrough,
  fetchThrough,
  type GuardedFetch,
  type GuardedInit,
  type GuardedResponse,
} from './fetch.js';
import { guardTool, type ToolGuard } from './guard-tool.js';
import type { ToolRefusal } from './refusal.js';

export interface OpenOptions {
  /** For `check` and `fetch`. `agent` by default. A guarded tool always acts for an agent. */
  readonly actor?: Actor | undefined;
  /** As `--resolver` and `--hosts`. */
  readonly resolver?: string | undefined;
  readonly hosts?: string | undefined;
  /** As `--via`: a jump host for `fetch`. `REMIT_VIA` by default. */
  readonly via?: string | undefined;
}

export interface CheckOptions {
  readonly action?: string | undefined;
  readonly tool?: string | undefined;
  readonly method?: string | undefined;
}

/** Each function can be passed on by itself. */
export interface Remit {
  /** Advisory, and recorded. */
  readonly check: (target: string, about?: CheckOptions) => Promise<CheckResult>;
  /** Enforced. A refusal rejects with a `RefusedError`. */
  readonly fetch: GuardedFetch;
  /** The test accounts that `fetch` can send `as`, with their placeholders. */
  readonly identities: () => Promise<Account[]>;
  /** Fetches as each of these in turn, and says whose answers are alike. */
  readonly compare: (
    url: string | URL,
    names: readonly string[],
    init?: Omit<GuardedInit, 'as' | 'redirect'>,
  ) => Promise<Compared<GuardedResponse>[]>;
  /** Advisory: the named targets are judged, and the tool's own traffic is not seen. */
  readonly guardTool: <Input, Output>(
    tool: Tool<Input, Output>,
    guard: ToolGuard<NoInfer<Input>>,
  ) => Tool<Input, Output | ToolRefusal>;
  /** Gives the proposal once it is answered, or as it stands after a stop, `close` or `signal`. */
  readonly awaitAnswer: (proposal: number, options?: { signal?: AbortSignal }) => Promise<Proposal>;
  /** Cuts what is still under way, and signs a checkpoint. */
  readonly close: () => Promise<void>;
}

/** Those that a program leaves open are closed once it has nothing else to do. */
const unclosed = new Set<Remit['close']>();
process.on('beforeExit', () => {
  for (const close of unclosed) void close();
});

export async function openHandle(engagement: Engagement, options: OpenOptions): Promise<Remit> {
  const { actor = 'agent', resolver, hosts, via } = options;
  if (actor !== 'agent' && actor !== 'person')
    throw new InputError('"actor" must be "agent" or "person".');
  const toolbox = await Toolbox.open(engagement, { door: 'library', actor, resolver, hosts, via });
  const ended = new AbortController();
  const sending = new Set<Promise<unknown>>();
  let closing: Promise<void> | undefined;

  function open(): Toolbox {
    if (closing) throw new InputError('This handle is closed. Open the engagement again.');
    return toolbox;
  }
  const until = (signal?: AbortSignal): AbortSignal =>
    AbortSignal.any(signal ? [signal, ended.signal] : [ended.signal]);
  const stream: Toolbox['stream'] = async (call) => {
    const sent = open().stream({ ...call, signal: until(call.signal) });
    sending.add(sent);
    return sent.finally(() => sending.delete(sent));
  };
  const answerTo: Remit['awaitAnswer'] = async (id, { signal } = {}) =>
    awaitAnswer(open().engagement, id, { signal: until(signal) });
  function close(): Promise<void> {
    unclosed.delete(close);
    ended.abort();
    // A request that is just starting its run would otherwise leave that run open.
    closing ??= Promise.allSettled(sending).then(() => toolbox.close());
    return closing;
  }
  const sender = { stream, awaitAnswer: answerTo, identities: async () => open().identities() };
  unclosed.add(close);
  return {
    async check(target, { action, tool, method } = {}) {
      if (typeof target !== 'string') throw new InputError('The target must be a string.');
      const about = { action, tool, method: method?.toUpperCase() };
      return checkResultOf(target, await open().check(target, about));
    },
    fetch: (input, init) => fetchThrough(sender, input, init ?? undefined),
    identities: sender.identities,
    compare: (url, names, init) => compareThrough(sender, url, names, init),
    guardTool: (tool, guard) => guardTool(() => open().engagement, tool, guard),
    awaitAnswer: answerTo,
    close,
  };
}
