// Follows the redirects that one run is given, for a way out of scope, a loop or a long chain.
// Each hop that a tool takes is judged like any request: this only tells people.
import { parseTarget } from '../../scope/target.js';
import type { Gate } from '../gate.js';
import type { Permit } from '../permit.js';

const MAX_HOPS = 10;
/** A request that comes later than this is not taken to follow the redirect. */
const FOLLOW_MS = 10_000;
const MAX_REMEMBERED = 1000;
const MAX_URL = 4096;

export const isRedirect = (status: number): boolean => status >= 300 && status < 400;

/** As a client would ask for it, or null if it is no web address. */
function normalised(text: string, base?: string): string | null {
  const url = URL.canParse(text, base) ? new URL(text, base) : null;
  return url && /^https?:$/.test(url.protocol) ? url.origin + url.pathname + url.search : null;
}

export class Redirects {
  readonly #gate: Gate;
  /** By where it points: the hops that have led there. */
  readonly #chains = new Map<string, { readonly hops: readonly string[]; readonly at: number }>();

  constructor(gate: Gate) {
    this.#gate = gate;
  }

  note({ request, index }: Permit, url: string, location: string): void {
    const [from, to] = [normalised(url), normalised(location, url)];
    if (from === null || to === null) return;
    const { host } = request.target;
    // The target wrote the address, so only the capture has it.
    const alert = (what: string): void =>
      void this.#gate.alert({
        kind: 'redirects',
        host,
        about: index,
        message: `${host} ${what}`,
        subject: `${host} ${what}`,
      });
    const next = { target: parseTarget(to), stage: 'request' } as const;
    if (this.#gate.review(next).reason === 'out_of_scope') {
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
