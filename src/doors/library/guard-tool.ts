// Wraps a tool of the AI SDK, so that its targets are judged before it runs.
import type { Tool, ToolExecutionOptions } from 'ai';
import { canonicalJson } from '../../base/canonical-json.js';
import { InputError } from '../../base/errors.js';
import type { Engagement } from '../../ledger/private-file.js';
import { type AdviceRequest, Adviser, type CheckResult } from '../toolbox/advice.js';
import { isToolRefusal, type ToolRefusal } from './refusal.js';

export interface ToolGuard<Input> {
  /** The tool's name, for the record and for the ROE's `forbidden_tools`. */
  readonly name: string;
  /** Every host or URL that this call would touch. A call with none is refused. */
  readonly targets: (input: Input) => string | readonly string[];
  /** `probe` by default. */
  readonly action?: string | ((input: Input) => string | undefined) | undefined;
  /** For a proposal: what will be kept as evidence. */
  readonly evidence?: string | undefined;
}

const MAX_TARGETS = 1000;

function errandOf<Input>(guard: ToolGuard<Input>, input: Input): AdviceRequest {
  const { name: tool, action, evidence } = guard;
  const given: unknown[] = [guard.targets(input)].flat();
  if (given.length > MAX_TARGETS)
    throw new InputError(`One call can name ${MAX_TARGETS} targets at most. Split it.`);
  // What is missing, or is not text, is judged as the empty target, which is malformed.
  const [first = '', ...rest] = given.map((each) => (typeof each === 'string' ? each : ''));
  return {
    targets: [first, ...rest],
    tool,
    action: typeof action === 'function' ? action(input) : action,
    evidence,
    details: `with ${canonicalJson({ input })}`,
  };
}

function refusalOf(result: CheckResult | null | undefined, proposal?: number): ToolRefusal | null {
  if (!result || result.reason === 'ok') return null;
  const { target, reason, message, record } = result;
  return { refused_by: 'remit', target, reason, message, record, proposal: proposal ?? null };
}

async function judged(gate: Adviser): Promise<ToolRefusal | null> {
  const obstacle = await gate.obstacle();
  if (obstacle) return refusalOf(obstacle);
  const proposal = gate.needsApproval ? (await gate.propose()).id : undefined;
  const refused = (await gate.decide(proposal)).find(({ allowed }) => !allowed);
  return refusalOf(refused, proposal);
}

const isStream = (value: unknown): value is AsyncIterable<unknown> =>
  Symbol.asyncIterator in Object(value);

export function guardTool<Input, Output>(
  engagement: () => Engagement,
  tool: Tool<Input, Output>,
  guard: ToolGuard<Input>,
): Tool<Input, Output | ToolRefusal> {
  const { execute, toModelOutput, outputSchema: _, ...rest } = tool as Tool;
  if (!execute) throw new InputError('This tool has no "execute", so there is nothing to guard.');
  if (!guard?.name || typeof guard.targets !== 'function')
    throw new InputError('Give the tool\'s "name", and a "targets" function of its input.');

  async function* results(input: Input, options: ToolExecutionOptions): AsyncGenerator<unknown> {
    const refusal = await Adviser.during(engagement(), 'library', errandOf(guard, input), judged);
    options?.abortSignal?.throwIfAborted();
    const result = refusal ?? execute?.call(tool, input, options);
    if (isStream(result)) yield* result;
    else yield result;
  }
  async function lastResult(input: Input, options: ToolExecutionOptions): Promise<unknown> {
    let last: unknown;
    for await (last of results(input, options));
    return last;
  }
  const guarded: Tool = {
    ...rest,
    execute: execute.constructor.name === 'AsyncGeneratorFunction' ? results : lastResult,
    toModelOutput:
      toModelOutput &&
      ((call) =>
        isToolRefusal(call.output)
          ? { type: 'json', value: { ...call.output } }
          : toModelOutput(call)),
  };
  return guarded as Tool<Input, Output | ToolRefusal>;
}
