// The shape of a tool, and of what every tool answers.
import type { ToolAnnotations } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { REASONS } from '../../policy/scope/decide.js';
import type { Client } from './client.js';

export const COMMON = {
  outcome: z
    .enum(['ok', 'refused', 'failed', 'invalid'])
    .describe('refused: by the gate. failed: allowed, but did not work. invalid: fix the input.'),
  reason: z.enum(REASONS).optional(),
  message: z.string().optional(),
  record: z.number().nullable().optional().describe("The index of the decision's ledger record."),
  proposal: z.number().optional().describe('The ID to give to await_approval.'),
};

export type Common = z.infer<z.ZodObject<typeof COMMON>>;

export interface Tool<
  In extends z.ZodRawShape = z.ZodRawShape,
  Out extends z.ZodRawShape = z.ZodRawShape,
> {
  readonly name: string;
  readonly title: string;
  readonly description: string;
  readonly annotations: ToolAnnotations;
  readonly input: In;
  /** Beside the common fields. These are absent unless the outcome is `ok`. */
  readonly output: Out;
  run(
    input: z.infer<z.ZodObject<In>>,
    client: Client,
    signal: AbortSignal,
  ): Promise<Common & { [Name in keyof Out]?: z.infer<Out[Name]> }>;
}

export const tool = <In extends z.ZodRawShape, Out extends z.ZodRawShape>(
  definition: Tool<In, Out>,
): Tool => definition as unknown as Tool;

export const READS: ToolAnnotations = { readOnlyHint: true, openWorldHint: false };
export const RECORDS: ToolAnnotations = {
  readOnlyHint: false,
  destructiveHint: false,
  openWorldHint: false,
};
export const SENDS: ToolAnnotations = {
  readOnlyHint: false,
  destructiveHint: true,
  openWorldHint: true,
};

export const id = z.number().int().min(0);
export const target = z.string().max(8192);
export const action = z
  .string()
  .max(64)
  .optional()
  .describe(
    'What this is: recon, probe (the default), exploit, bruteforce, data_access, config_change, persistence, … Say it truthfully.',
  );
export const offset = id.default(0).describe('To read on, the "next" of the last answer.');
export const next = z.number().nullable().describe('Null where there is no more.');

export const pageOf = <Item>(all: readonly Item[], from: number, size: number) => ({
  page: all.slice(from, from + size),
  next: from + size < all.length ? from + size : null,
});

export const refused = (refusal: {
  readonly reason: NonNullable<Common['reason']>;
  readonly message: string;
  readonly index: number | null;
}): Common => ({
  outcome: 'refused',
  reason: refusal.reason,
  message: refusal.message,
  record: refusal.index,
});
