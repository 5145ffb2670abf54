import type { Address } from './address.js';
import { type Decision, decide, type Policy } from './decide.js';
import { coversPath, readingsOf } from './path.js';
import { keyOf } from './reach.js';
import type { Request } from './request.js';
import type { Key, RuleSet } from './rule.js';
import type { Scope } from './scope.js';
import type { Target } from './target.js';

/** As much of a target's path as the rules can tell apart: the longest rule path that covers it. */
export function tellingPath(scope: Scope, target: Target, address: Address | null): string | null {
  if (target.path === null) return null;
  const keys: Key[] = [keyOf(target)];
  if (address && !target.address) keys.push({ kind: 'address', value: address.hex });
  let longest = '/';
  const consider = (index: RuleSet, reading: string): void => {
    for (const rule of keys.flatMap((key) => index.find(key, target.port, reading))) {
      const { path, except } = rule;
      if (path && path.text.length > longest.length && coversPath(path, reading))
        longest = path.text;
      if (except) consider(except, reading);
    }
  };
  for (const index of [scope.included, scope.excluded, scope.supporting]) {
    if (index.hasPaths)
      for (const reading of readingsOf(target.path) ?? []) consider(index, reading);
  }
  return longest;
}

/**
 * The path that the ledger keeps. For an allowed request it is one that is allowed in the same way,
 * so that a verifier can decide again. Where rules overlap, as two globs can, no one rule's path may
 * be; then it is the path itself, less every character that the decision does not need.
 */
export function recordedPath(
  policy: Policy,
  request: Request,
  decision: Decision,
  now: number,
): string | null {
  const { scope } = policy;
  const target = request.target as Target;
  const telling = tellingPath(scope, target, request.answer?.address ?? null);
  const ruled = scope.included.hasPaths || scope.excluded.hasPaths || scope.supporting.hasPaths;
  if (telling === null || !ruled || !decision.allowed || telling === target.path) return telling;

  // A request that names a target as well as a supporting host is held to a target's limits.
  const limited = (each: Request): boolean =>
    !decide(policy, each, { now, approval: 'approved', exhausted: true }).allowed;
  const alike = (path: string): boolean => {
    const also = request.also?.map((name) => ({ ...name, path }));
    const other = { ...request, target: { ...target, path }, also };
    const again = decide(policy, other, { now, approval: 'approved' });
    if (!again.allowed || again.role !== decision.role) return false;
    return !also || limited(other) === limited(request);
  };
  return alike(telling) ? telling : shrink((target.path as string).toWellFormed(), alike);
}

/** Drops ever smaller stretches of a path, for as long as what is left `holds`. */
function shrink(path: string, holds: (path: string) => boolean): string {
  let kept = [...path.slice(1)];
  for (let step = kept.length; step > 0; ) {
    const before = kept.length;
    for (let end = kept.length; end > 0; end -= step) {
      const rest = [...kept.slice(0, Math.max(end - step, 0)), ...kept.slice(end)];
      if (holds(`/${rest.join('')}`)) kept = rest;
    }
    if (step > 1) step = Math.ceil(step / 2);
    else if (kept.length === before) break;
  }
  return `/${kept.join('')}`;
}
