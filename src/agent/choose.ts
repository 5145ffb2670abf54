// Asks the acting model for one move, and its reasoning.
import { tool } from 'ai';
import type { z } from 'zod';
import type { Tokens } from '../records/agent-events.js';
import { ask, type Question, type RetryOptions } from './ask.js';
import { maskedLine } from './masked.js';
import type { Model } from './models.js';
import { MOVES, type Move, type MoveName } from './moves.js';
import { maskedReasoning, REASONING, REASONING_OWED, type Reasoning } from './reasoning.js';

/** `fault` and `reasoning` are masked. */
export type Choice = {
  readonly tokens: Tokens;
  readonly words: string;
  readonly reasoning?: Reasoning | undefined;
} & ({ readonly move: Move } | { readonly move: null; readonly fault: string });

/** The summing-up chooses nothing. */
const isReasoned = (name: MoveName): boolean => name !== 'report';

const faultsOf = (error: z.ZodError | undefined): string[] =>
  error?.issues.map(({ path, message }) => `${path.join('.') || 'JSON'}: ${message}`) ?? [];

export async function choose(
  model: Model,
  question: Omit<Question, 'tools'>,
  moves: readonly MoveName[],
  retry: RetryOptions,
): Promise<Choice> {
  const offered = moves.map((name) => {
    const own = MOVES[name] as (typeof MOVES)['dismiss'];
    const inputSchema = (isReasoned(name) ? own.extend(REASONING.shape) : own) as typeof own;
    return [name, tool({ description: own.description ?? name, inputSchema })];
  });
  const tools = Object.fromEntries(offered);
  const { text, calls, fault, tokens } = await ask(model, { ...question, tools }, retry);
  const [call] = calls;
  const unusable = (fault: string): Choice => ({ tokens, words: text, move: null, fault });
  if (fault) return unusable(fault);
  const name = moves.find((each) => each === call?.toolName);
  if (!call || !name) return unusable(`Call exactly one of these tools: ${moves.join(', ')}.`);
  const { data, error } = MOVES[name].safeParse(call.input);
  const stated = isReasoned(name) ? REASONING.safeParse(call.input) : undefined;
  if (data && !stated?.error) {
    const reasoning = stated && (await maskedReasoning(stated.data));
    return { tokens, words: data.reason, move: { ...data, name } as Move, reasoning };
  }
  const faults = [...new Set([...faultsOf(error), ...faultsOf(stated?.error)])].slice(0, 3);
  const said = await maskedLine(`The arguments of ${name} will not do. ${faults.join('; ')}.`);
  return unusable(stated?.error ? `${said} ${REASONING_OWED}` : said);
}
