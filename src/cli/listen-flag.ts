// Reads `--listen`.
import { InputError } from '../base/errors.js';
import { SANDBOX_PORTS } from '../doors/sandbox/protocol.js';
import { checkPorts } from '../gate/network/callbacks.js';
import { quote } from '../policy/scope/messages.js';

/** Throws for a port that is none, or that cannot be had. */
export async function listenPorts(given: readonly string[]): Promise<number[]> {
  const ports = given
    .flatMap((list) => list.split(','))
    .map((text) => {
      const port = /^\d+$/.test(text) ? Number(text) : 0;
      if (port < 1 || port > 65_535)
        throw new InputError(
          `--listen ${quote(text)} is not a TCP port. Give a number from 1 to 65535, such as 4444.`,
        );
      if (SANDBOX_PORTS.includes(port))
        throw new InputError(
          `Cannot listen on port ${port}: the sandbox uses it itself. Choose another port.`,
        );
      return port;
    });
  const each = [...new Set(ports)];
  await checkPorts(each);
  return each;
}
