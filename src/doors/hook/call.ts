// One tool call, as Claude Code's PreToolUse hook is given it: code.claude.com/docs/en/hooks.
import { isAbsolute } from 'node:path';
import { InputError } from '../../base/errors.js';

const MAX_MIB = 8;

export interface Call {
  readonly tool: string;
  readonly input: Readonly<Record<string, unknown>>;
  /** The agent's current folder. */
  readonly cwd: string;
}

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const unusable = (why: string): InputError =>
  new InputError(`The call is blocked: ${why}. The hook reads one PreToolUse event, as JSON.`);

export async function readCall(stream: AsyncIterable<Buffer>): Promise<Call> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of stream) {
    length += chunk.length;
    if (length > MAX_MIB * 1024 * 1024) throw unusable(`the input is over ${MAX_MIB} MiB`);
    chunks.push(chunk);
  }
  let event: unknown;
  try {
    event = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks)));
  } catch {
    throw unusable('the input is not JSON');
  }
  if (!isObject(event)) throw unusable('the input is not an object');
  const { hook_event_name = 'PreToolUse', tool_name, tool_input, cwd = process.cwd() } = event;
  if (hook_event_name !== 'PreToolUse') throw unusable('it is another event');
  if (typeof tool_name !== 'string' || !tool_name) throw unusable('it has no tool_name');
  if (!isObject(tool_input)) throw unusable('it has no tool_input');
  if (typeof cwd !== 'string' || !isAbsolute(cwd)) throw unusable('cwd is not an absolute path');
  return { tool: tool_name, input: tool_input, cwd };
}

/** The first of these fields that the tool's input has. It must be text. */
export function textIn({ tool, input }: Call, ...fields: string[]): string {
  const value = fields.map((field) => input[field]).find((each) => each !== undefined);
  if (typeof value === 'string') return value;
  throw unusable(`${tool} has no ${fields[0]}`);
}
