import { InputError } from '../base/errors.js';
import type { Gate } from './gate.js';

/** Puts a listener on record, so that no tool can reach it as a target. Gives the way to take it off. */
export async function recordListener(
  gate: Gate,
  listener: { readonly port: number; readonly service?: 'mcp' | 'api' | 'console' | 'callbacks' },
): Promise<() => Promise<unknown>> {
  const facts = { ...listener, pid: process.pid };
  if ((await gate.state.record({ type: 'listen', ...facts })) === null)
    throw new InputError(`Nothing was started. ${gate.state.closure?.[1]}`);
  return () => gate.state.record({ type: 'unlisten', ...facts });
}
