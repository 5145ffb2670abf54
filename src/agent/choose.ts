// Asks the acting model for its next moves, and their reasoning.
import { tool } from 'ai';
import type { z } from 'zod';
import type { Tokens } from '../records/agent-events.js';
import { ask, type Question, type Reply, type RetryOptions } from './ask.js';
import { MAX_NOTES } from './context.js';
import { maskedLine } from './masked.js';
import type { Model } from './models.js';
import { CALLS, LOOKS, MOVES, type Move, type MoveName } from './moves.js';
import { maskedReasoning, REASONING, REASONING_OWED, type Reasoning } from './reasoning.js';

/** `fault` and `reasoning` are masked. */
export type Choice = {
  readonly words: string;
  readonly reasoning?: Reasoning | undefined;
} & ({ readonly move: Move } | { readonly move: null; readonly fault: string });

/** The summing-up chooses nothing, and a look at what is stored risks nothing. */
const isReasoned = (name: MoveName): boolean => name !== 'report' && !LOOKS.includes(name);

const faultsOf = (error: z.ZodError | undefined): string[] =>
  error?.issues.map(({ path, message }) => `${path.join('.') || 'JSON'}: ${message}`) ?? [];

const TOO_SOON = 'It was not made. Give a decision in a reply of its own, after the results.';
const TOO_MANY = `This call and those after it were not made. Give at most ${MAX_NOTES} in one reply.`;
const oneOf = (moves: readonly MoveName[]): string =>
  `Call one of these tools: ${moves.join(', ')}.`;

const gathers = ({ name }: Move): boolean => CALLS.includes(name) || LOOKS.includes(name);
const goTogether = (one: Move, other: Move): boolean =>
  [one, other].every(gathers) || [one, other].every(({ name }) => name === 'hypothesize');

async function choiceOf(
  { toolName, input }: Reply['calls'][number],
  moves: readonly MoveName[],
  text: string,
): Promise<Choice> {
  const name = moves.find((each) => each === toolName);
  if (!name) return { words: text, move: null, fault: oneOf(moves) };
  const { data, error } = MOVES[name].safeParse(input);
  const stated = isReasoned(name) ? REASONING.safeParse(input) : undefined;
  if (data && !stated?.error) {
    const reasoning = stated && (await maskedReasoning(stated.data));
    return { words: data.reason, move: { ...data, name } as Move, reasoning };
  }
  const faults = [...new Set([...faultsOf(error), ...faultsOf(stated?.error)])].slice(0, 3);
  const said = await maskedLine(`The arguments of ${name} will not do. ${faults.join('; ')}.`);
  return { words: text, move: null, fault: stated?.error ? `${said} ${REASONING_OWED}` : said };
}

/** Gives at least one choice. */
export async function choose(
  model: Model,
  question: Omit<Question, 'tools'>,
  moves: readonly MoveName[],
  retry: RetryOptions,
): Promise<{ choices: Choice[]; tokens: Tokens }> {
  const offered = moves.map((name) => {
    const own = MOVES[name] as (typeof MOVES)['dismiss'];
    const inputSchema = (isReasoned(name) ? own.extend(REASONING.shape) : own) as typeof own;
    return [name, tool({ description: own.description ?? name, inputSchema })];
  });
  const tools = Object.fromEntries(offered);
  const { text, calls, fault, tokens } = await ask(model, { ...question, tools }, retry);
  const choices: Choice[] = [];
  for (const call of calls.slice(0, MAX_NOTES)) {
    const choice = await choiceOf(call, moves, text);
    const follows = choices.every(
      ({ move }) => !move || !choice.move || goTogether(move, choice.move),
    );
    choices.push(follows ? choice : { words: choice.words, move: null, fault: TOO_SOON });
  }
  if (calls.length > MAX_NOTES)
    choices[MAX_NOTES - 1] = { words: text, move: null, fault: TOO_MANY };
  if (choices.length === 0) choices.push({ words: text, move: null, fault: fault ?? oneOf(moves) });
  return { choices, tokens };
}
