// The ROE's `require_reason`, as a gate and a verifier both apply it to the start of a run.
import type { Actor } from '../scope/request.js';
import type { Roe } from './schema.js';

const MIN_REASON = 20;

/** The doors of `exec` and `proxy`, at which a person runs tools of their own choosing. */
const ASKS = new Set(['sandbox', 'proxy']);

/** Why a run may not start for want of a reason, or null. */
export function wantsReason(
  roe: Roe,
  run: { readonly door: string; readonly actor: Actor; readonly why?: string | undefined },
): string | null {
  if (!roe.rules_of_engagement?.require_reason || run.actor === 'agent' || !ASKS.has(run.door))
    return null;
  return [...(run.why ?? '').trim()].length >= MIN_REASON
    ? null
    : `The ROE requires a reason for each run, of ${MIN_REASON} characters or more. Give it with --reason TEXT.`;
}
