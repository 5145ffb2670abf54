// What the API takes and gives. These check the input, and make the OpenAPI description.
import { z } from 'zod';
import { MAX_LIFETIME_S } from '../../control/approvals/proposal.js';
import { REASONS } from '../../policy/scope/decide.js';
import { ACCOUNT, LIKENESS, MAX_COMPARED } from '../toolbox/identities.js';

export const MAX_INPUT = 4 * 1024 * 1024;
const MAX_ANSWER = 16 * 1024 * 1024;

const text = (most: number) =>
  z
    .string()
    .max(most)
    .refine((value) => value.isWellFormed(), 'Holds half of a surrogate pair');
const word = text(255).min(1);
const index = z.int().min(0);
const time = z.iso.datetime();
const method = z
  .string()
  .regex(/^[A-Za-z-]{1,32}$/, 'Not an HTTP method')
  .toUpperCase();
const action = word.describe('What is being done: recon, probe (the default), exploit, …');
const plan = text(10_000).describe('For the approver: what will be kept as evidence.');
const record = index.nullable().describe('The index of its record, if it has one.');
const refusedFor = z.enum(REASONS.filter((reason) => reason !== 'ok'));

export const Question = z.strictObject({
  target: text(65_536).describe('A host, address, range or URL.'),
  action: action.optional(),
  tool: word.optional(),
  method: method.optional(),
});

export const Decision = z
  .object({
    target: z.string(),
    allowed: z.boolean().describe('Go ahead only if this is true.'),
    reason: z.enum(REASONS),
    rule: z.string().nullable(),
    limits: z.array(z.string()),
    message: z.string(),
    scope_ref: z.string().nullable(),
    draft: z.literal(false),
    record,
  })
  .describe('A line of `remit check --json --agent`, and its record.');

export const AdviceRequest = Question.extend({
  details: text(10_000).optional().describe('For the approver: what exactly will be done.'),
  evidence: plan.optional(),
  expires_in: z
    .int()
    .min(1)
    .max(MAX_LIFETIME_S)
    .optional()
    .describe('Seconds. 900 by default, or what the ROE sets.'),
});

export const Proposal = z.object({
  id: index,
  state: z.enum(['pending', 'approved', 'rejected', 'expired', 'used']),
  tool: z.string().nullable(),
  action: z.string(),
  targets: z.array(z.string()),
  proposed_at: time,
  expires_at: time,
  answer: z.object({ who: z.string(), why: z.string(), at: time }).nullable(),
  used_at: time.nullable(),
});

export const Refusal = z.object({
  outcome: z.literal('refused'),
  reason: refusedFor,
  message: z.string(),
  record,
  proposal: index.nullable().describe('Once this is approved, the same call goes through once.'),
});

export const Proposed = z.discriminatedUnion('outcome', [
  z.object({ outcome: z.literal('proposed'), proposal: Proposal }),
  z.object({ outcome: z.literal('not_needed') }).describe('It needs no approval.'),
  Refusal,
]);

const identity = text(32).describe('The name of a test account, or `nobody`.');

const requestWith = <More extends z.ZodRawShape>(more: More) =>
  z
    .strictObject({
      url: text(65_536),
      method: method.optional(),
      headers: z.record(z.string(), z.string()).optional(),
      body: text(MAX_INPUT).optional(),
      body_base64: z.base64().optional().describe('In place of `body`.'),
      action: action.optional(),
      evidence: plan.optional(),
      timeout: z.number().positive().max(600).default(60).describe('Seconds.'),
      max_bytes: z
        .int()
        .min(0)
        .max(MAX_ANSWER)
        .default(1024 * 1024),
      ...more,
    })
    .refine(
      (call) => !('body' in call && 'body_base64' in call),
      'Give "body" or "body_base64", not both',
    );

export const HttpRequest = requestWith({ as: identity.optional() });
export const Comparison = requestWith({ as: z.array(identity).min(2).max(MAX_COMPARED) });

export const Sent = z.discriminatedUnion('outcome', [
  z.object({
    outcome: z.literal('answered'),
    status: z.int(),
    headers: z.array(z.array(z.string()).length(2)).describe('Written by the target.'),
    body: z.string().nullable().describe('Decompressed. Written by the target. Null if not UTF-8.'),
    body_base64: z.base64().nullable().describe('Where `body` is null.'),
    whole: z.boolean().describe('False if the body was over `max_bytes`, or was cut off.'),
    scope_ref: z.string(),
    record: index,
    evidence: index.nullable().describe('The ID of its capture.'),
    incomplete: z
      .array(z.string())
      .readonly()
      .optional()
      .describe('Why the answer may differ from what it would be without Remit.'),
  }),
  Refusal,
  z.object({ outcome: z.literal('failed'), message: z.string() }),
]);

export const Compared = z.object({
  answers: z.array(z.object({ as: z.string(), ...LIKENESS, result: Sent })),
});

export const Identities = z.object({ identities: z.array(ACCOUNT) });

export const NewEvidence = z
  .strictObject({
    record: index.describe('The record of a decision that this API allowed.'),
    name: word,
    note: text(10_000).optional(),
    content: text(MAX_INPUT).min(1).optional(),
    content_base64: z.base64().min(1).optional().describe('In place of `content`.'),
  })
  .refine(
    ({ content, content_base64 }) => (content === undefined) !== (content_base64 === undefined),
    'Give one of "content" and "content_base64"',
  );

export const Evidence = z.object({
  id: index,
  class: z.literal('restricted'),
  host: z.string(),
  record: index,
  scope_ref: z.string(),
  advisory: z.boolean().describe('Remit did not carry the traffic, so it cannot prove a finding.'),
});

export const Status = z
  .looseObject({
    engagement_id: z.string().nullable(),
    state: z.enum(REASONS).describe('`ok`, or what every request is refused with.'),
    message: z.string(),
    roe_digest: z.string().nullable(),
    seconds_left: z.int().nullable(),
    records: index.nullable(),
  })
  .describe('All of `remit status --json`.');

/** Nothing in a call is reason to refuse a stop, so unknown keys pass and long text is cut. */
export const StopOrder = z.object({ reason: z.string().optional().catch(undefined) });

export const Stopped = z
  .looseObject({ index, time, reason: z.string(), in_force: z.boolean() })
  .describe('All of `remit stop --json`, with whom to call.');

export const Failure = z.object({ error: z.string() });

export const Id = z.coerce.number().int().min(0);
export const Wait = z.coerce
  .number()
  .min(0)
  .max(300)
  .default(0)
  .describe('Seconds to wait while it is pending.');
