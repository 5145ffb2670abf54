// One question to a model, asked again while the provider's fault may pass.
import { setTimeout as sleep } from 'node:timers/promises';
import { APICallError, generateText, type ToolSet } from 'ai';
import { messageOf } from '../base/errors.js';
import { retryAfterMs } from '../base/retry-after.js';
import { maskText } from '../casework/evidence/secrets.js';
import type { Tokens } from '../records/agent-events.js';
import type { Model } from './models.js';

export interface RetryOptions {
  readonly signal: AbortSignal;
  readonly timeoutMs: number;
  /** The first wait before asking again. Each later one is twice as long. */
  readonly retryMs: number;
  readonly onRetry: (message: string) => void;
}

export interface Question {
  readonly system: string;
  /** `room` is the share of the usual size that it may take. */
  readonly prompt: (room: number) => string;
  readonly tools?: ToolSet;
}

export interface Reply {
  readonly text: string;
  readonly call: { readonly toolName: string; readonly input: unknown } | undefined;
  readonly tokens: Tokens;
}

/** The provider will not answer. Its message is masked. */
export class ModelError extends Error {}

const TRIES = 5;
const MAX_WAIT_MS = 60_000;
const MAX_OUTPUT_TOKENS = 4096;
const LEAST_ROOM = 1 / 8;
const FULL = /context.{0,20}(?:length|size|window)|prompt is too long|too many tokens/i;

/** For a server that does not count, so that the token budget still holds. */
const estimate = (text: string): number => Math.ceil(text.length / 4);
const count = (told: number | undefined, text: string): number =>
  told && Number.isSafeInteger(told) && told > 0 ? told : estimate(text);

export async function ask(model: Model, question: Question, retry: RetryOptions): Promise<Reply> {
  const { system, tools = {} } = question;
  const { signal, timeoutMs, retryMs } = retry;
  let room = 1;
  for (let tries = 1; ; tries++) {
    const prompt = question.prompt(room);
    const limit = new AbortController();
    const abort = (): void => limit.abort();
    const timer = setTimeout(abort, timeoutMs);
    signal.addEventListener('abort', abort);
    try {
      signal.throwIfAborted();
      const { text, toolCalls, usage } = await generateText({
        model: model.language,
        system,
        prompt,
        tools,
        maxRetries: 0,
        maxOutputTokens: MAX_OUTPUT_TOKENS,
        abortSignal: limit.signal,
      });
      const [call] = toolCalls;
      const input = count(usage.inputTokens, system + prompt);
      const output = count(usage.outputTokens, text + (JSON.stringify(call?.input) ?? ''));
      return { text, call, tokens: { input, output } };
    } catch (error) {
      signal.throwIfAborted();
      const told = APICallError.isInstance(error) ? error : undefined;
      const status = told?.statusCode ?? 0;
      const said = limit.signal.aborted
        ? `no answer in ${timeoutMs / 1000} s`
        : status >= 300 && status < 400
          ? 'a redirect, which is never followed. Give the final address with --base-url'
          : `${status ? `HTTP ${status}, ` : ''}${model.conceal(messageOf(error)).slice(0, 300)}`;
      const message = `${model.name} at ${model.origin}: ${await maskText(said)}`;
      const full = status === 413 || (status !== 429 && FULL.test(said));
      const lasting = full ? room <= LEAST_ROOM : status >= 300 && !told?.isRetryable;
      if (lasting || tries === TRIES) throw new ModelError(message);
      if (full) room /= 2;
      const asked = retryAfterMs(told?.responseHeaders?.['retry-after']);
      const wait = full ? 0 : Math.min(Math.max(asked, retryMs * 2 ** (tries - 1)), MAX_WAIT_MS);
      retry.onRetry(`${message}. Asking again ${full ? 'with less' : `in ${wait / 1000} s`}.`);
      await sleep(wait, undefined, { signal });
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
    }
  }
}
