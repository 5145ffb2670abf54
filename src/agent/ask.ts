// One question to a model, asked again while the provider's fault may pass.
import { setTimeout as sleep } from 'node:timers/promises';
import { APICallError, simulateStreamingMiddleware, type ToolSet, wrapLanguageModel } from 'ai';
import { retryAfterMs } from '../base/retry-after.js';
import { maskText } from '../casework/evidence/secrets.js';
import type { Tokens } from '../records/agent-events.js';
import type { Model } from './models.js';
import { type Streamed, streamReply } from './reply.js';

export interface RetryOptions {
  readonly signal: AbortSignal;
  /** How long the model may be silent, in place of its own default. */
  readonly timeoutMs?: number | undefined;
  /** The first wait before asking again. Each later one is twice as long. */
  readonly retryMs: number;
  readonly onRetry: (message: string) => void;
}

export interface Question {
  /** Providers cache this and the tools, so nothing in them may change from step to step. */
  readonly system: string;
  /** `room` is the share of the usual size that it may take. */
  readonly prompt: (room: number) => string;
  readonly tools?: ToolSet;
}

export interface Reply extends Pick<Streamed, 'text' | 'calls' | 'tokens'> {
  /** Why the reply cannot be used, in words for the model. It then has no text and no calls. */
  readonly fault?: string | undefined;
}

/** The provider will not answer. Its message is masked. */
export class ModelError extends Error {}

/** The model or its provider's filter declined this question, and may well answer another. */
export class ModelRefusal extends ModelError {
  readonly tokens: Tokens;

  constructor(message: string, tokens: Tokens) {
    super(message);
    this.tokens = tokens;
  }
}

const TRIES = 5;
const MAX_WAIT_MS = 60_000;
const LONG_SILENCE_MS = 120_000;
const LEAST_ROOM = 1 / 8;
const FULL = /context.{0,20}(?:length|size|window)|prompt is too long|too many tokens/i;
const CUT_OFF =
  "The reply was cut off at the model's limit of output or context, so none of it was used. Write less.";

/** Those whose server refused to stream, or answered in one piece. */
const unstreamed = new WeakSet<Model>();

async function askOnce(
  model: Model,
  { system, tools = {} }: Question,
  prompt: string,
  { signal, onRetry, timeoutMs = model.silenceMs }: RetryOptions,
): Promise<Streamed> {
  const streams = !unstreamed.has(model);
  const middleware = streams ? [] : simulateStreamingMiddleware();
  const language = wrapLanguageModel({ model: model.language, middleware });
  const limit = new AbortController();
  const abort = (): void => limit.abort();
  const silent = `${model.name} has been silent for ${LONG_SILENCE_MS / 1000} s. Still waiting.`;
  const timers = [setTimeout(onRetry, LONG_SILENCE_MS, silent)];
  if (timeoutMs) timers.push(setTimeout(abort, timeoutMs));
  signal.addEventListener('abort', abort);
  try {
    signal.throwIfAborted();
    const request = { model: language, system, prompt, tools, abortSignal: limit.signal };
    const reply = await streamReply(request, () => {
      for (const timer of timers) timer.refresh();
    });
    if (streams && reply.stop === 'other' && !reply.rawStop) throw new Error('its reply broke off');
    if (reply.stop === 'error') throw new Error('it failed part of the way through its reply');
    if (FULL.test(reply.rawStop ?? '')) throw new Error('its context window was full');
    return reply;
  } catch (error) {
    throw limit.signal.aborted ? new Error(`no answer in ${Number(timeoutMs) / 1000} s`) : error;
  } finally {
    for (const timer of timers) clearTimeout(timer);
    signal.removeEventListener('abort', abort);
    abort();
  }
}

/** An error that arrives within a stream is the provider's own object, and no `Error`. */
function failureOf(model: Model, error: unknown) {
  const { message, statusCode = 0, isRetryable, responseHeaders } = Object(error) as APICallError;
  const status = statusCode >= 300 ? statusCode : 0;
  const words = model.conceal(String(message ?? JSON.stringify(error))).slice(0, 300);
  const advice =
    status === 404 && APICallError.isInstance(error) && error.url.endsWith('/responses')
      ? '. If that server has only chat completions, write "local" in place of "openai", and put its key in REMIT_MODEL_KEY'
      : '';
  return {
    said:
      status && status < 400
        ? 'a redirect, which is never followed. Give the final address with --base-url'
        : `${status ? `HTTP ${status}, ` : ''}${words.replace(/\.$/, '')}${advice}`,
    full: status === 413 || (status !== 429 && FULL.test(words)),
    cannotStream:
      (status ? /\bstream/i : /without a finish reason/).test(words) && !unstreamed.has(model),
    lasting: status > 0 && !isRetryable,
    afterMs: retryAfterMs(responseHeaders?.['retry-after']),
  };
}

/** Goes by why the model stopped. A call that was cut off can look whole, so none is kept. */
async function replyOf(model: Model, streamed: Streamed): Promise<Reply> {
  const { text, calls, tokens, stop, rawStop } = streamed;
  if (stop === 'length') return { text: '', calls: [], tokens, fault: CUT_OFF };
  if (stop !== 'content-filter') return { text, calls, tokens };
  const why =
    rawStop === 'content_filter'
      ? "the provider's content filter stopped the reply"
      : 'the model declined to answer';
  const words = text.trim() && ` It said: ${model.conceal(text.trim()).slice(0, 300)}`;
  const advice = 'Ask the provider to allow authorised security testing, or use another model.';
  const message = `${model.name} at ${model.origin}: ${why}. ${advice}${await maskText(words)}`;
  throw new ModelRefusal(message, tokens);
}

export async function ask(model: Model, question: Question, retry: RetryOptions): Promise<Reply> {
  const { signal, retryMs } = retry;
  let room = 1;
  for (let tries = 1; ; tries++) {
    const prompt = question.prompt(room);
    try {
      return await replyOf(model, await askOnce(model, question, prompt, retry));
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof ModelRefusal) throw error;
      const { said, full, cannotStream, lasting, afterMs } = failureOf(model, error);
      const message = `${model.name} at ${model.origin}: ${await maskText(said)}`;
      if (tries === TRIES || (full ? room <= LEAST_ROOM : lasting && !cannotStream))
        throw new ModelError(message);
      if (full) {
        room /= 2;
        retry.onRetry(`${message}. Asking again with less.`);
      } else if (cannotStream) {
        unstreamed.add(model);
        retry.onRetry(`${message}. Asking again without streaming.`);
      } else {
        const wait = Math.min(Math.max(afterMs, retryMs * 2 ** (tries - 1)), MAX_WAIT_MS);
        retry.onRetry(`${message}. Asking again in ${wait / 1000} s.`);
        await sleep(wait, undefined, { signal });
      }
    }
  }
}
