// Frees the slots of requests that a host keeps open without answering, as it does a long poll.
// Nothing tells those from heavy work. So a concurrency that the client signed is never passed,
// and neither is the default at a host in distress.
import { PassingMap } from '../../base/passing-map.js';
import type { Gate } from '../gate.js';
import { gateSays } from '../messages.js';
import type { Permit } from '../permit.js';

/** A request that has gone unanswered for this long may be a long poll. */
export const LONG_POLL_MS = 3000;
/** How many a run may have open at one host, beside those that hold its slots. */
const MAX_FREED = 12;
const LOOK_MS = 500;

export class LongPolls {
  readonly #gate: Gate;
  readonly #unanswered = new PassingMap<Permit, { readonly since: number; freed: boolean }>();
  readonly #told = new Set<string>();
  #timer: NodeJS.Timeout | undefined;

  constructor(gate: Gate) {
    this.#gate = gate;
    gate.state.events
      .on('sent', (permit) => {
        this.#unanswered.set(permit, { since: performance.now(), freed: false });
        this.#timer ??= setInterval(() => this.#look(), LOOK_MS).unref();
      })
      .on('concluded', (permit) => this.#unanswered.delete(permit))
      .on('closing', () => clearInterval(this.#timer));
  }

  #look(): void {
    const { snapshot, events } = this.#gate.state;
    const { authorization, controlState } = snapshot;
    if (!authorization || controlState.pause) return;
    const rate = authorization.roe.rules_of_engagement?.rate;
    const limits = [rate, ...Object.values(rate?.from_impact ?? {})];
    const signed = rate?.total_concurrency ?? limits.find((each) => each?.concurrency);
    const distressed = new Set([...controlState.distressed.values()].map(({ host }) => host));
    const hosts = new Map<string, { freed: number; holding: number }>();
    for (const [permit, request] of this.#unanswered) {
      if (performance.now() - request.since < LONG_POLL_MS) break;
      const { host } = permit.request.target;
      const counts = hosts.get(host) ?? { freed: 0, holding: 0 };
      hosts.set(host, counts);
      if (!request.freed && !signed && !distressed.has(host) && counts.freed < MAX_FREED) {
        request.freed = true;
        this.#gate.release(permit);
      }
      if (request.freed) counts.freed++;
      else if (
        ++counts.holding === authorization.terms.rates.concurrency &&
        !this.#told.has(host)
      ) {
        this.#told.add(host);
        events.emit('notice', gateSays.full(host, counts.freed + counts.holding));
      }
    }
  }
}
