import { getDomain } from 'tldts';

/** The part of a name that one party registered (Public Suffix List, private section included). */
export function registrableDomain(name: string): string | null {
  if (name.startsWith('.')) return null;
  return getDomain(name, { allowPrivateDomains: true, extractHostname: false });
}

/** Whether everything directly below `name` belongs to the party that holds `name`. */
export function hasOneOwner(name: string): boolean {
  const domain = registrableDomain(name);
  return domain !== null && registrableDomain(`-.${name}`) === domain;
}

const HOST_NAME = /^[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*$/;

/** Whether a parsed name is one that DNS can hold. Wildcard inclusions match no other. */
export const isHostName = (name: string): boolean => name.length <= 253 && HOST_NAME.test(name);
