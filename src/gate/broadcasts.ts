// The broadcast addresses of the subnets that this machine is on.
import { networkInterfaces } from 'node:os';
import { parseCidr } from '../policy/scope/address.js';

const FRESH_MS = 1000;
/** A /31 or a /32 has none. */
const HAS_BROADCAST = /^[\d.]+\/(?:[12]?\d|30)$/;

let known: { readonly until: number; readonly all: Set<string | undefined> } | undefined;

/** It reads the interfaces only when it is asked, which TCP never does. */
export const broadcasts = {
  has(hex: string): boolean {
    if (!known || performance.now() > known.until) {
      const cidrs = Object.values(networkInterfaces()).flatMap((each = []) =>
        each.flatMap(({ cidr }) => (cidr && HAS_BROADCAST.test(cidr) ? cidr : [])),
      );
      const all = new Set(cidrs.map((cidr) => parseCidr(cidr)?.last));
      known = { until: performance.now() + FRESH_MS, all };
    }
    return known.all.has(hex);
  },
};
