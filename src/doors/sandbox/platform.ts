import { InputError } from '../../base/errors.js';

/** Why this system has no sandbox, and what to use instead. Null on Linux. */
export const noSandbox = (): string | null =>
  process.platform === 'linux'
    ? null
    : `The sandbox needs Linux. Point the tool at "remit proxy", send requests through Remit's MCP tools, or run Remit in ${process.platform === 'win32' ? 'WSL 2' : 'a Linux virtual machine'}.`;

export function requireSandbox(): void {
  const why = noSandbox();
  if (why) throw new InputError(why);
}
