// Exclusions that every amendment must keep. Each authorization's record lists those of its ROE.
import type { Roe } from './schema.js';

/** Undefined where there are none, so that the record has no such field. */
export function permanentExclusions({ out_of_scope_targets = [] }: Roe): string[] | undefined {
  const entries = out_of_scope_targets
    .filter(({ permanent }) => permanent)
    .map(({ host, ports }) => (ports ? `${host} on ports ${ports.join(', ')}` : host));
  return entries.length > 0 ? entries : undefined;
}

export function droppedExclusions(before: readonly string[] | undefined, roe: Roe): string[] {
  if (!before) return [];
  const kept = new Set(permanentExclusions(roe));
  return before.filter((entry) => !kept.has(entry));
}
