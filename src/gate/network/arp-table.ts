import { readFileSync } from 'node:fs';

const FRESH_MS = 100;
/** An entry of arp(7) whose flags say that it is complete. */
const COMPLETE = /^(\S+) +\S+ +0x2 /gm;

let known = { at: Number.NEGATIVE_INFINITY, addresses: new Set<string>() };

/** Whether a host on this machine's own link has answered ARP, as even one that drops all else does. */
export function answersArp(address: string): boolean {
  if (performance.now() - known.at > FRESH_MS) {
    let table = '';
    try {
      table = readFileSync('/proc/net/arp', 'latin1');
    } catch {
      // Only Linux has it.
    }
    const addresses = new Set([...table.matchAll(COMPLETE)].map(([, each]) => each as string));
    known = { at: performance.now(), addresses };
  }
  return known.addresses.has(address);
}
