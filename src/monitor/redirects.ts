// Follows the redirects that one run is given, for a way out of scope, a loop or a long chain.
// Each hop that a tool takes is judged like any request: this only tells people.

import type { Permit } from '../gate/permit.js';
import type { GateState } from '../gate/state.js';
import { parseTarget } from '../policy/scope/target.js';
import type { Alerter } from './alerts/alerter.js';

const MAX_HOPS = 10;
/** A request that comes later than this is not taken to follow the redirect. */
const FOLLOW_MS = 10_000;
const MAX_REMEMBERED = 1000;
const MAX_URL = 4096;

/** As a client would ask for it, or null if it is no web address. */
function normalised(text: string, base?: string): string | null {
  const url = URL.canParse(text, base) ? new URL(text, base) : null;
  return url && /^https?:$/.test(url.protocol) ? url.origin + url.pathname + url.search : null;
}

export class Redirects {
  readonly #state: GateState;
  readonly #alerts: Alerter;
  /** By where it points: the hops that have led there. */
  readonly #chains = new Map<string, { readonly hops: readonly string[]; readonly at: number }>();

  constructor(state: GateState, alerts: Alerter) {
    this.#alerts = alerts;
    this.#state = state;
  }

  note({ request, index, role }: Permit, url: string, location: string): void {
    if (role !== 'target') return;
    const [from, to] = [normalised(url), normalised(location, url)];
    if (from === null || to === null) return;
    const { host } = request.target;
    // The target wrote the address, so only the capture has it.
    const alert = (what: string): void =>
      void this.#alerts.raise({
        kind: 'redirects',
        host,
        about: index,
        message: `${host} ${what}`,
        subject: `${host} ${what}`,
      });
    const next = { target: parseTarget(to), stage: 'request' } as const;
    if (this.#state.review(next).reason === 'out_of_scope') {
      alert('redirects to a place that is out of scope');
      return;
    }
    if (from.length + to.length > MAX_URL) return;

    const now = performance.now();
    const earlier = this.#chains.get(from);
    this.#chains.delete(from);
    // A form that sends each attempt back to itself is no loop.
    const fetches = request.method === 'GET' || request.method === 'HEAD';
    const hops = fetches && earlier && now - earlier.at < FOLLOW_MS ? earlier.hops : [];
    const hop = `${request.method} ${from} ${to}`;
    if (hops.includes(hop)) alert('redirects in a loop');
    else if (hops.length >= MAX_HOPS) alert(`redirects more than ${MAX_HOPS} times in a row`);
    else {
      if (this.#chains.size >= MAX_REMEMBERED) this.#chains.clear();
      this.#chains.set(to, { hops: [...hops, hop], at: now });
    }
  }
}
