// Joins each host's traffic to its health and its budget.

import { perSecond } from '../base/text.js';
import { SIGNS } from '../control/wording.js';
import { rateFor } from '../gate/budget/budget.js';
import type { PolicySnapshot } from '../ledger/authority/policy-loader.js';
import { SUPPORTING } from '../policy/roe/charges.js';
import type { Reason } from '../policy/scope/decide.js';
import { type Counts, currentRate, quietHost, type Traffic } from './traffic.js';

const MAX_ROWS = 200;
/** Hosts seen this lately are listed before the others. */
const ACTIVE_MS = 300_000;

export interface HostRow extends Counts {
  readonly host: string;
  /** `untouched`: nothing was let through, so nothing is known. */
  readonly health: 'halted' | 'slowed' | 'recovering' | 'well' | 'supporting' | 'untouched';
  readonly sign: string | null;
  readonly lastRefusal: Reason | null;
  readonly last: number;
  readonly rate: string;
  readonly limit: string | null;
}

/** Hosts in distress first, then the active ones, each by name so that rows keep their place. */
export function hostRows(traffic: Traffic, snapshot: PolicySnapshot, now: number): HostRow[] {
  const { distressed } = snapshot.controlState;
  const seen = (host: string) => traffic.hosts.get(host) ?? quietHost();
  const rank = (host: string): number => {
    const distress = distressed.get(host);
    if (distress) return distress.state === 'halted' ? 0 : 1;
    return (now - seen(host).last < ACTIVE_MS ? 2 : 4) + (seen(host).allowed > 0 ? 0 : 1);
  };
  return [
    ...new Set([...[...distressed.values()].map(({ host }) => host), ...traffic.hosts.keys()]),
  ]
    .map((host) => ({ host, place: rank(host) }))
    .sort((a, b) => a.place - b.place || (a.host < b.host ? -1 : 1))
    .slice(0, MAX_ROWS)
    .map(({ host }) => {
      const counts = seen(host);
      const { allowed, refused, last, lastRefusal, supporting } = counts;
      const { state = 'recovered', signal } = distressed.get(host) ?? {};
      const usual = supporting ? 'supporting' : allowed > 0 ? 'well' : 'untouched';
      const health = state === 'recovered' ? usual : state;
      const limit = supporting ? SUPPORTING.perSecond : rateFor(host, snapshot);
      const limited = health !== 'halted' && health !== 'untouched' && limit > 0;
      return {
        host,
        health,
        sign: signal ? SIGNS[signal] : null,
        allowed,
        refused,
        last,
        lastRefusal,
        rate: `${currentRate(counts, now)}/s`,
        limit: limited && Number.isFinite(limit) ? perSecond(limit) : null,
      };
    });
}
