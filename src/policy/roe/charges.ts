// Which of the ROE's limits a request draws on. The gate spends by these, and the verifier replays them.

import { actionsOf, type Conduct } from '../scope/actions.js';
import { contains, embeddedV4 } from '../scope/address.js';
import { IMPACT_LEVELS, type ImpactLevel, impactOf } from '../scope/impact.js';
import { actionsIn } from '../scope/programs.js';
import type { Role } from '../scope/reach.js';
import type { Request, Stage } from '../scope/request.js';
import type { Target } from '../scope/target.js';
import { toolName } from '../scope/tool-name.js';
import type { Layers, Rates } from './rates.js';
import type { Terms } from './terms.js';

const NONE = Number.POSITIVE_INFINITY;

/** A timer fires late. Credit for this much lateness keeps the rate from falling short. */
export const LATENESS_MS = 50;

/** Ordinary web use: enough for a page and its assets, and too little to test with. */
export const SUPPORTING = { perSecond: 10, burst: 30, slots: NONE } as const;

/** What each stage draws on: a rate, and whether it holds a slot under a limit by impact. */
export const DRAWS: Record<
  Stage,
  { readonly rate: 'requests' | 'connects' | null; readonly slot: boolean }
> = {
  ask: { rate: null, slot: false },
  callback: { rate: null, slot: false },
  lookup: { rate: null, slot: false },
  datagram: { rate: 'connects', slot: false },
  connect: { rate: 'connects', slot: false },
  passthrough: { rate: 'connects', slot: true },
  stream: { rate: null, slot: true },
  request: { rate: 'requests', slot: true },
};

export interface Charge {
  readonly meter: string;
  readonly perSecond: number;
  readonly burst: number;
  /** How many may be unanswered at once. */
  readonly slots: number;
  /** For a race test: once one has had its turn, this many go together. */
  readonly together?: number | undefined;
}

export interface RoeCharge extends Charge {
  /** The key under `rate` that sets it. The rate of a supporting host is Remit's own. */
  readonly key:
    | 'per_host'
    | 'total'
    | 'connects'
    | 'per_subnet'
    | 'per_range'
    | 'from_impact'
    | 'supporting';
}

export const hostMeter = (host: string): string => `requests ${host}`;

/** The worse of what was declared and what its programs are known for, also by the recorded name. */
export function levelOf(request: Request, conduct: Conduct): ImpactLevel {
  const recorded = actionsOf(request.action, request.tool && toolName(request.tool));
  const levels = [...actionsIn(conduct, request), ...recorded].map((each) => impactOf(each).level);
  return IMPACT_LEVELS.findLast((level) => levels.includes(level)) as ImpactLevel;
}

/** A request's own host comes first. Whatever this goes by must be in the record of a decision. */
export function roeCharges(request: Request, role: Role, { rates, conduct }: Terms): RoeCharge[] {
  const { target, stage = 'ask', action, tool } = request;
  if (target.kind === 'malformed') return [];
  const { rate: what, slot } = DRAWS[stage];
  if (role === 'supporting') {
    const meter = `supporting ${what} ${target.host}`;
    return what ? [{ key: 'supporting', meter, ...SUPPORTING }] : [];
  }
  let charges = what ? plainCharges(what, target.host, rates) : [];
  if (rates.race > 1 && actionsOf(action, tool)[0] === 'race')
    charges = charges.map((each) => ({ ...each, together: rates.race }));
  const { layers, burst } = rates;
  if (!layers) return charges;
  const level = levelOf(request, conduct);
  if (what) charges.push(...layeredCharges(what, target, request, level, layers, burst));
  // A bare connection takes no slot, since what it goes on to carry does.
  if (slot) charges.push(...slotCharges(target.host, level, layers));
  return charges;
}

function plainCharges(what: 'requests' | 'connects', host: string, rates: Rates): RoeCharge[] {
  const { perHost, total, connects, burst, concurrency, totalConcurrency } = rates;
  if (what === 'connects') {
    return connects < NONE
      ? [{ key: 'connects', meter: 'connects', perSecond: connects, burst, slots: NONE }]
      : [];
  }
  // A host's meter is read even with no limit on it, since it also holds the host's Retry-After.
  const charges: RoeCharge[] = [
    { key: 'per_host', meter: hostMeter(host), perSecond: perHost, burst, slots: concurrency },
  ];
  const slots = totalConcurrency;
  if (Math.min(total, slots) < NONE)
    charges.push({ key: 'total', meter: 'requests', perSecond: total, burst, slots });
  return charges;
}

/** Requests and new connections are counted apart, so that a request does not pay twice. */
function layeredCharges(
  what: 'requests' | 'connects',
  target: Target,
  { answer }: Request,
  level: ImpactLevel,
  layers: Layers,
  burst: number,
): RoeCharge[] {
  const rates = layers.byImpact[level].perHost.map((each): [RoeCharge['key'], string, number] => [
    'from_impact',
    `${each.level} ${target.host}`,
    each.perSecond,
  ]);
  const dialled = (answer?.address ?? target.address)?.hex;
  if (dialled !== undefined) {
    const hex = embeddedV4(dialled) ?? dialled;
    rates.push([
      'per_subnet',
      `subnet ${hex.slice(0, hex.length === 8 ? 6 : 16)}`,
      layers.perSubnet,
    ]);
    for (const { range, perSecond } of layers.ranges) {
      if (contains(range, hex) || contains(range, dialled))
        rates.push(['per_range', `range ${range.first}-${range.last}`, perSecond]);
    }
  }
  return rates.flatMap(([key, name, perSecond]) =>
    perSecond < NONE ? { key, meter: `${what} ${name}`, perSecond, burst, slots: NONE } : [],
  );
}

const slotCharges = (host: string, level: ImpactLevel, layers: Layers): RoeCharge[] =>
  layers.byImpact[level].perHost.flatMap(({ level: from, slots }) =>
    slots < NONE
      ? { key: 'from_impact', meter: `at once ${from} ${host}`, perSecond: NONE, burst: 1, slots }
      : [],
  );
