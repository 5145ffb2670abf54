// What the gate adds to the ROE's limits, and where a request waits. Every process shares the
// budgets through the store's meters.

import { CAP_METERS } from '../../control/cap-meters.js';
import type { PolicySnapshot } from '../../ledger/authority/policy-loader.js';
import { type Charge, levelOf, roeCharges } from '../../policy/roe/charges.js';
import type { Role } from '../../policy/scope/reach.js';
import type { Request } from '../../policy/scope/request.js';
import { distressKey } from '../../records/control-state.js';
import { foldersOf } from './folders.js';

/** A host chooses when it calls back, so this guards the ledger, and a scan's queue cannot delay it. */
const CALLBACKS = { perSecond: 20, burst: 50, slots: Number.POSITIVE_INFINITY } as const;

/** The requests a second that a host may be sent now: the ROE's rate, or less after distress. */
export function rateFor(host: string, { terms, controlState }: PolicySnapshot): number {
  const signed = 'rates' in terms ? terms.rates.perHost : 0;
  return Math.min(signed, controlState.distressed.get(host)?.rate ?? signed);
}

/** The largest body that a request to a target may have. */
export function maxUploadFor(request: Request, { terms }: PolicySnapshot): number {
  if (!('rates' in terms && terms.rates.layers)) return Number.POSITIVE_INFINITY;
  return terms.rates.layers.byImpact[levelOf(request, terms.conduct)].maxUpload;
}

export const tooLarge = (limit: number): string =>
  `The body is larger than the ROE's max_upload of ${limit.toLocaleString('en')} bytes. Only a signed amendment can raise it.`;

/**
 * A request's own host comes first. Distress has meters of its own, so that nothing which was spent
 * under the ROE's limits is forgotten when a host is slowed.
 */
export function chargesFor(request: Request, role: Role, snapshot: PolicySnapshot): Charge[] {
  const { stage, target } = request;
  const { terms, controlState } = snapshot;
  if (target.kind === 'malformed' || !('rates' in terms)) return [];
  const { host } = target;
  if (stage === 'callback') return [{ meter: `callbacks ${host}`, ...CALLBACKS }];
  let charges: Charge[] = roeCharges(request, role, terms);
  if (controlState.distressed.size === 0) return charges;
  if (role === 'target' && controlState.distressed.has(host)) {
    // A host in distress gets no burst.
    charges = charges.map((each) => ({ ...each, together: undefined }));
    if (stage === 'request') charges.push(slowed(`slowed ${host}`, rateFor(host, snapshot)));
  }
  for (const folder of stage === 'request' ? foldersOf(target) : []) {
    const key = distressKey({ host, folder });
    const perSecond = controlState.distressed.get(key)?.rate;
    if (perSecond) charges.push(slowed(`folder ${key}`, perSecond));
  }
  return charges;
}

function slowed(meter: string, perSecond: number): Charge {
  return { meter, perSecond, burst: 1, slots: Number.POSITIVE_INFINITY };
}

/** The queue to wait in. All who are in one draw on the same meters. */
export function laneFor(charges: readonly Charge[], { terms }: PolicySnapshot): string | undefined {
  const alike =
    !('rates' in terms && terms.rates.layers) && !charges.at(-1)?.meter.startsWith('folder ');
  if (alike) return charges[0]?.meter;
  return charges.map(({ meter }) => meter).join() || undefined;
}

/** Every meter that these requests could draw on, whatever is decided. */
export function metersFor(requests: readonly Request[], snapshot: PolicySnapshot): string[] {
  const { terms } = snapshot;
  if (!('rates' in terms)) return [];
  const roles: Role[] =
    terms.scope.supporting.rules.length > 0 ? ['target', 'supporting'] : ['target'];
  const meters = new Set<string>(Number.isFinite(terms.caps.requests) ? [CAP_METERS.requests] : []);
  for (const request of requests) {
    for (const role of roles) {
      for (const { meter } of chargesFor(request, role, snapshot)) meters.add(meter);
    }
  }
  return [...meters];
}
