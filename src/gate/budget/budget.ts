// Which budgets a request draws on. Every process shares them through the store's meters.

import { CAP_METERS } from '../../control/cap-meters.js';
import type { PolicySnapshot } from '../../ledger/authority/policy-loader.js';
import type { Layers } from '../../policy/roe/rates.js';
import { type Conduct, foldAction } from '../../policy/scope/actions.js';
import { contains, embeddedV4 } from '../../policy/scope/address.js';
import { IMPACT_LEVELS, type ImpactLevel, impactOf } from '../../policy/scope/impact.js';
import { actionsIn } from '../../policy/scope/programs.js';
import type { Role } from '../../policy/scope/reach.js';
import type { Request, Stage } from '../../policy/scope/request.js';
import { distressKey } from '../../records/control-state.js';
import { foldersOf } from './folders.js';

/** Ordinary web use: enough for a page and its assets, and too little to test with. */
export const SUPPORTING = { perSecond: 10, burst: 30, slots: Number.POSITIVE_INFINITY } as const;

/** A host chooses when it calls back, so this guards the ledger, and a scan's queue cannot delay it. */
const CALLBACKS = { perSecond: 20, burst: 50, slots: Number.POSITIVE_INFINITY } as const;

/** What each stage draws on: a rate, and whether it holds a slot under a limit by impact. */
const DRAWS: Record<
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

export const hostMeter = (host: string): string => `requests ${host}`;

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

/** The worse of what was declared and what its programs are known for. */
function levelOf(request: Request, conduct: Conduct): ImpactLevel {
  const levels = actionsIn(conduct, request).map((each) => impactOf(each).level);
  return IMPACT_LEVELS.findLast((level) => levels.includes(level)) as ImpactLevel;
}

/** A request's own host comes first. */
export function chargesFor(request: Request, role: Role, snapshot: PolicySnapshot): Charge[] {
  const { stage, target } = request;
  if (stage === 'callback' && target.kind !== 'malformed')
    return [{ meter: `callbacks ${target.host}`, ...CALLBACKS }];
  const charges = plainCharges(request, role, snapshot);
  const { terms } = snapshot;
  const together = role === 'target' ? raceSize(request, snapshot) : 1;
  if (together > 1) charges.splice(0, Infinity, ...charges.map((each) => ({ ...each, together })));
  if ('rates' in terms && terms.rates.layers && role === 'target') {
    const { layers, burst } = terms.rates;
    const level = levelOf(request, terms.conduct);
    charges.push(
      ...layeredCharges(request, level, layers, burst),
      ...slotCharges(request, level, layers),
    );
  }
  if (snapshot.controlState.distressed.size > 0) charges.push(...folderCharges(request, snapshot));
  return charges;
}

function folderCharges({ target, stage }: Request, { controlState }: PolicySnapshot): Charge[] {
  if (stage !== 'request' || target.kind === 'malformed') return [];
  return foldersOf(target).flatMap((folder) => {
    const key = distressKey({ host: target.host, folder });
    const perSecond = controlState.distressed.get(key)?.rate;
    const slots = Number.POSITIVE_INFINITY;
    return perSecond ? { meter: `folder ${key}`, perSecond, burst: 1, slots } : [];
  });
}

/** A host in distress gets no burst. */
function raceSize({ action, target }: Request, { terms, controlState }: PolicySnapshot): number {
  if (action === undefined || foldAction(action) !== 'race' || !('rates' in terms)) return 1;
  return target.kind === 'malformed' || controlState.distressed.has(target.host)
    ? 1
    : terms.rates.race;
}

/** The queue to wait in. All who are in one draw on the same meters. */
export function laneFor(charges: readonly Charge[], { terms }: PolicySnapshot): string | undefined {
  const alike =
    !('rates' in terms && terms.rates.layers) && !charges.at(-1)?.meter.startsWith('folder ');
  if (alike) return charges[0]?.meter;
  return charges.map(({ meter }) => meter).join() || undefined;
}

/** A bare connection takes none, since what it goes on to carry does. */
function slotCharges({ target, stage }: Request, level: ImpactLevel, layers: Layers): Charge[] {
  if (!DRAWS[stage ?? 'ask'].slot || target.kind === 'malformed') return [];
  const perSecond = Number.POSITIVE_INFINITY;
  return layers.byImpact[level].perHost.flatMap(({ level: from, slots }) =>
    Number.isFinite(slots)
      ? { meter: `at once ${from} ${target.host}`, perSecond, burst: 1, slots }
      : [],
  );
}

/** Requests and new connections are counted apart, so that a request does not pay twice. */
function layeredCharges(
  request: Request,
  level: ImpactLevel,
  layers: Layers,
  burst: number,
): Charge[] {
  const { target, stage, answer } = request;
  const what = DRAWS[stage ?? 'ask'].rate;
  if (!what || target.kind === 'malformed') return [];
  const rates = layers.byImpact[level].perHost.map((each): [string, number] => [
    `${each.level} ${target.host}`,
    each.perSecond,
  ]);
  const dialled = (answer?.address ?? target.address)?.hex;
  if (dialled !== undefined) {
    const hex = embeddedV4(dialled) ?? dialled;
    rates.push([`subnet ${hex.slice(0, hex.length === 8 ? 6 : 16)}`, layers.perSubnet]);
    for (const { range, perSecond } of layers.ranges) {
      if (contains(range, hex) || contains(range, dialled))
        rates.push([`range ${range.first}-${range.last}`, perSecond]);
    }
  }
  const slots = Number.POSITIVE_INFINITY;
  return rates.flatMap(([name, perSecond]) =>
    perSecond < slots ? { meter: `${what} ${name}`, perSecond, burst, slots } : [],
  );
}

function plainCharges({ target, stage }: Request, role: Role, snapshot: PolicySnapshot): Charge[] {
  const what = DRAWS[stage ?? 'ask'].rate;
  if (!what) return [];
  const connecting = what === 'connects';
  if (target.kind === 'malformed' || !('rates' in snapshot.terms)) return [];
  const { host } = target;
  if (role === 'supporting') {
    return [{ meter: `supporting ${what} ${host}`, ...SUPPORTING }];
  }
  const { total, connects, burst, concurrency, totalConcurrency } = snapshot.terms.rates;
  if (connecting) {
    const slots = Number.POSITIVE_INFINITY;
    return connects < slots ? [{ meter: 'connects', perSecond: connects, burst, slots }] : [];
  }
  // A host's meter is read even with no limit on it, since it also holds the host's Retry-After.
  const own = {
    meter: hostMeter(host),
    perSecond: rateFor(host, snapshot),
    burst: snapshot.controlState.distressed.has(host) ? 1 : burst,
    slots: concurrency,
  };
  return Number.isFinite(Math.min(total, totalConcurrency))
    ? [own, { meter: 'requests', perSecond: total, burst, slots: totalConcurrency }]
    : [own];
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
