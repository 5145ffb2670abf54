import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';

/** Half a team's laptops may be called "kali". machine-id(5) asks that the ID itself is not shown. */
function suffix(): string {
  try {
    const id = readFileSync('/etc/machine-id', 'utf8').trim();
    return id && `~${hash('sha256', `remit machine ${id}`).slice(0, 6)}`;
  } catch {
    return '';
  }
}

let own: string | undefined;

/** A process ID or a loopback port means something only together with this. */
export function machineName(): string {
  own ??= `${hostname()}${suffix()}`;
  return process.env.REMIT_MACHINE || own;
}
