// All that the acting model can ask for. Nothing here signs, approves, resumes or changes scope.
import { z } from 'zod';
import { SEVERITIES } from '../casework/evidence/finding.js';

const reason = z.string().max(2000).describe('Why this step, in a sentence. It is recorded.');
const action = z
  .string()
  .max(64)
  .optional()
  .describe(
    'What this amounts to: recon, probe (the default), exploit, bruteforce, data_access, config_change, persistence, …',
  );
const target = z.string().min(1).max(500).describe('One URL, host or host:port.');
const prose = z.string().max(8000);
const as = z.string().max(64).optional().describe('The identity to act as. Nobody by default.');
const place = z.number().int().min(0);

const QUERY = z.object({
  question: z.string().min(1).max(300),
  type: z
    .enum(['boolean', 'number', 'ids', 'choice'])
    .describe('ids: a list of numbers, UUIDs, references or [REDACTED-…] labels in the result.'),
  choices: z.array(z.string().max(100)).max(20).optional().describe('For the type choice.'),
});
export type Query = z.infer<typeof QUERY>;

const ask = z
  .array(QUERY)
  .max(5)
  .optional()
  .describe('Your questions to the reader about the result, such as whose data it holds.');

export const MOVES = {
  request: z
    .object({
      reason,
      url: z.string().max(8192),
      method: z.string().max(32).optional(),
      headers: z.record(z.string(), z.string()).optional(),
      body: z.string().max(100_000).optional(),
      as,
      action,
      ask,
    })
    .describe('Send one HTTP request. Redirects are not followed.'),
  command: z
    .object({
      reason,
      command: z.array(z.string()).min(1).max(200).describe('The program, then each argument.'),
      targets: z.array(target).max(20).optional().describe('The hosts that it will reach.'),
      as,
      action,
      ask,
    })
    .describe('Run one program in a sandbox whose only network is what is in scope.'),
  search: z
    .object({
      reason,
      words: z
        .string()
        .trim()
        .min(1)
        .max(200)
        .describe('All of them must occur. A label is a word.'),
      before: place.optional().describe('To go on to older results, as the last search said.'),
    })
    .describe('Search the hypotheses, steps and evidence of every run so far. It sends nothing.'),
  read: z
    .object({ reason, evidence: place, offset: place.optional().describe('In characters.'), ask })
    .describe(
      'Read one page of earlier evidence, which then counts for the current hypothesis. It sends nothing.',
    ),
  hypothesize: z
    .object({
      reason,
      hypotheses: z.array(z.object({ target, hypothesis: z.string().min(1).max(2000) })).max(10),
    })
    .describe('Add hypotheses to test. An empty list says that nothing is left here.'),
  conclude: z
    .object({ reason, state: z.enum(['succeeded', 'failed']) })
    .describe('Say whether the evidence bears the current hypothesis out. The reason is kept.'),
  finding: z
    .object({
      reason,
      title: z.string().min(1).max(300),
      severity: z.enum(SEVERITIES),
      evidence: z.array(z.number().int()).min(1).max(20).describe("The hypothesis's evidence IDs."),
      target: target
        .optional()
        .describe("Where the weakness is, if not at the hypothesis's target."),
      cwe: z.string().max(20).optional(),
      description: prose.optional(),
      impact: prose.optional(),
      fix: prose.optional(),
    })
    .describe('File the current hypothesis as a finding.'),
  dismiss: z.object({ reason }).describe('Say that the current hypothesis is not a finding.'),
  report: z.object({ reason }).describe('Sum up what was and was not tested, as the reason.'),
};

export type MoveName = keyof typeof MOVES;
export type MoveOf<Name extends MoveName> = { readonly name: Name } & z.infer<(typeof MOVES)[Name]>;
export type Move = { [Name in MoveName]: MoveOf<Name> }[MoveName];
/** A move that reaches a target. */
export type Call = MoveOf<'request'> | MoveOf<'command'>;

/** A move that only looks at what is stored. */
export type Look = MoveOf<'search'> | MoveOf<'read'>;

export const CALLS: readonly MoveName[] = ['request', 'command'];
export const LOOKS: readonly MoveName[] = ['search', 'read'];

export const isLook = (move: Move): move is Look => LOOKS.includes(move.name);

export const isCall = (move: Move | null): move is Call =>
  move?.name === 'request' || move?.name === 'command';
