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

export const MOVES = {
  request: z
    .object({
      reason,
      url: z.string().max(8192),
      method: z.string().max(32).optional(),
      headers: z.record(z.string(), z.string()).optional(),
      body: z.string().max(100_000).optional(),
      action,
    })
    .describe('Send one HTTP request. Redirects are not followed.'),
  command: z
    .object({
      reason,
      command: z.array(z.string()).min(1).max(200).describe('The program, then each argument.'),
      targets: z.array(target).max(20).optional().describe('The hosts that it will reach.'),
      action,
    })
    .describe('Run one program in a sandbox whose only network is what is in scope.'),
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

export const isCall = (move: Move | null): move is Call =>
  move?.name === 'request' || move?.name === 'command';
