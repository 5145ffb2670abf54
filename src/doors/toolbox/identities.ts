// Sends one request as several identities, and says whose answers are alike.
import { z } from 'zod';
import { InputError } from '../../base/errors.js';

export const MAX_COMPARED = 10;

export const ACCOUNT = z.object({
  name: z.string(),
  hosts: z.array(z.string()).readonly(),
  username: z.string().optional(),
  password: z.string().optional().describe('The placeholder to write where the password goes.'),
  headers: z.array(z.string()).readonly().describe('The names of those that Remit sends for it.'),
});

export const LIKENESS = {
  same_as: z
    .string()
    .nullable()
    .describe('The first earlier name that got the same status, Location and body.'),
  similarity: z
    .number()
    .nullable()
    .describe("From 0 to 1: the share of words that its body has in common with the first name's."),
};

export interface Compared<Result> {
  readonly as: string;
  readonly result: Result;
  /** The first earlier name that got the same status, `Location` and body. */
  readonly same_as: string | null;
  /** From 0 to 1: the share of words that its body has in common with the first name's. */
  readonly similarity: number | null;
}

interface Answer {
  readonly status: number;
  readonly headers: readonly (readonly string[])[];
  readonly text: string;
  readonly whole: boolean;
}

const wordsIn = (text: string): Set<string> => new Set(text.match(/[\p{L}\p{N}_]+/gu));

/** The Jaccard index, rounded down so that 1 means the same words. */
function similarityOf(one: Set<string>, other: Set<string>): number {
  const shared = [...one].filter((word) => other.has(word)).length;
  const all = one.size + other.size - shared;
  return all === 0 ? 1 : Math.floor((100 * shared) / all) / 100;
}

/** In turn, since a request may change what the next one finds. `read` gives null for no answer. */
export async function compareAnswers<Result>(
  names: readonly string[],
  send: (as: string) => Promise<Result>,
  read: (result: Result) => Answer | null | Promise<Answer>,
): Promise<Compared<Result>[]> {
  if (!Array.isArray(names) || names.length < 2 || names.length > MAX_COMPARED)
    throw new InputError(`Name 2 to ${MAX_COMPARED} identities to compare. One may be "nobody".`);
  const all: Compared<Result>[] = [];
  const seen = new Map<string, string>();
  let first: Set<string> | undefined;
  for (const as of names) {
    const result = await send(as);
    const answer = await read(result);
    if (!answer) {
      all.push({ as, result, same_as: null, similarity: null });
      continue;
    }
    const { status, headers, text, whole } = answer;
    const words = wordsIn(text);
    if (all.length === 0) first = words;
    const location = headers.find(([name]) => name?.toLowerCase() === 'location')?.[1];
    const key = `${status} ${location}\n${text}`;
    const same_as = (whole && seen.get(key)) || null;
    if (whole && !same_as) seen.set(key, as);
    all.push({ as, result, same_as, similarity: first ? similarityOf(first, words) : null });
  }
  return all;
}
