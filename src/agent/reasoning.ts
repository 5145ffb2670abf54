// What a model must say of each choice. It is the model's own account, which nothing checks.
import { z } from 'zod';
import { CATEGORIES } from '../records/agent-events.js';
import { maskedLine } from './masked.js';

const MAX_TEXT = 300;
const MAX_LISTED = 5;

const words = (about: string) => z.string().trim().min(1).describe(about);
const chance = z.number().min(0).max(1);

export const REASONING = z.object({
  confidence: chance.describe('The chance, from 0 to 1, that this step does what it is for.'),
  factors: z
    .array(
      z.object({
        factor: words('A fact.'),
        weight: z.number().min(-1).max(1).describe('From -1, all against, to 1, all for.'),
      }),
    )
    .min(1)
    .describe('What that confidence rests on.'),
  risk: words('What could go wrong, for the target or the test.'),
  fallback: words('What you will do if this fails.'),
  alternatives: z
    .array(
      z.object({
        option: words('What you could have done.'),
        expected: words('What it would have given.'),
        confidence: chance,
        cost: words('Its time, traffic and risk.'),
        category: z.enum(CATEGORIES),
        why: words('The fact that makes the chosen step better.'),
      }),
    )
    .min(2)
    .describe('At least two other steps that you set aside.'),
});

export type Reasoning = z.infer<typeof REASONING>;

/** Said in full, since a model that left the fields out has not taken them from the tool's schema. */
export const REASONING_OWED = `Beside its own arguments, give confidence (0 to 1), factors (a list of {factor, weight from -1 to 1}), risk, fallback, and alternatives (a list of two or more {option, expected, confidence, cost, category, why}). A category is one of ${CATEGORIES.join(', ')}.`;

/** What is too long is cut, so that a wordy model is not sent back. */
export async function maskedReasoning(given: Reasoning): Promise<Reasoning> {
  const kept = (text: string): Promise<string> => maskedLine(text, MAX_TEXT);
  const factors = given.factors
    .slice(0, MAX_LISTED)
    .map(async ({ factor, weight }) => ({ factor: await kept(factor), weight }));
  const alternatives = given.alternatives.slice(0, MAX_LISTED).map(async (each) => ({
    ...each,
    option: await kept(each.option),
    expected: await kept(each.expected),
    cost: await kept(each.cost),
    why: await kept(each.why),
  }));
  return {
    confidence: given.confidence,
    factors: await Promise.all(factors),
    risk: await kept(given.risk),
    fallback: await kept(given.fallback),
    alternatives: await Promise.all(alternatives),
  };
}
