// Reads one reply of a model as it is streamed, to its end.
import { type FinishReason, type LanguageModel, streamText, type ToolSet } from 'ai';
import type { Tokens } from '../records/agent-events.js';

export interface Streamed {
  readonly text: string;
  /** In the order that the model gave them. Their arguments are unchecked. */
  readonly calls: readonly { readonly toolName: string; readonly input: unknown }[];
  readonly tokens: Tokens;
  readonly stop: FinishReason;
  /** The provider's own word for why it stopped. */
  readonly rawStop: string | undefined;
}

/** Twice what any provider lets a model write. A local one that repeats itself may never stop. */
const MAX_CHARACTERS = 1_000_000;

// The SDK would print its warnings among the run's own output, which may be JSON.
globalThis.AI_SDK_LOG_WARNINGS = false;

/** A quarter of the characters for a server that does not count, so that the budget still holds. */
const count = (told: number | undefined, characters: number): number =>
  told && Number.isSafeInteger(told) && told > 0 ? told : Math.ceil(characters / 4);

/** `heard` is called at each sign of life. Whoever aborts `abortSignal` afterwards hangs up. */
export async function streamReply(
  request: {
    readonly model: LanguageModel;
    readonly system: string;
    readonly prompt: string;
    readonly tools: ToolSet;
    readonly abortSignal: AbortSignal;
  },
  heard: () => void,
): Promise<Streamed> {
  const options = { maxRetries: 0, includeRawChunks: true, onError: () => {} };
  const asked = request.system.length + request.prompt.length;
  const calls: Streamed['calls'][number][] = [];
  let [text, written] = ['', 0];
  for await (const part of streamText({ ...request, ...options }).fullStream) {
    heard();
    if (part.type === 'error') throw part.error;
    if (part.type === 'text-delta') text += part.text;
    if (part.type === 'text-delta' || part.type === 'reasoning-delta') written += part.text.length;
    if (part.type === 'tool-input-delta') written += part.delta.length;
    if (part.type === 'tool-call') calls.push({ toolName: part.toolName, input: part.input });
    if (part.type !== 'finish' && written <= MAX_CHARACTERS) continue;
    const end = part.type === 'finish' ? part : undefined;
    const usage = end?.totalUsage;
    const cached = count(usage?.inputTokenDetails.cacheReadTokens, 0);
    const tokens = {
      input: count(usage?.inputTokens, asked),
      output: count(usage?.outputTokens, Math.max(written, JSON.stringify(calls).length)),
      ...(cached > 0 && { cached }),
    };
    const stop = end?.finishReason ?? 'length';
    return { text, calls, tokens, stop, rawStop: end?.rawFinishReason };
  }
  throw new Error('its reply broke off');
}
