// What is known of the web service on which a host is checked when the ROE names no check for it.
// It holds nothing that a tool sent.
import { faultIn, type Health, isSlowness, type Outcome, type Sample } from './health.js';
import type { Probe } from './probe.js';

/** How a tool's connection reached the host. */
export interface Route {
  readonly protocol: 'http' | 'https' | 'h2';
  /** Where the host was dialled, if it has a name. */
  readonly address?: string | undefined;
}

export interface Service extends Route {
  readonly port: number;
  /** Whether it has answered anything with a status below 400. */
  served: boolean;
  /** How many requests it has served that submit something, while its root is unknown. */
  submitted?: number;
  /** How it first answered a request for `/`. */
  root?: { readonly status: number; readonly ms: number };
}

export function rootOf(host: string, { port, protocol, address }: Service): Probe {
  const url = `${protocol === 'http' ? 'http' : 'https'}://${host}:${port}/`;
  return { host, port, url, address, http2: protocol === 'h2' };
}

export function noteRoot(service: Service, { status, ms }: Sample): void {
  if (status !== undefined) service.root ??= { status, ms };
}

const SUBMITTED_BEFORE_ASKING = 20;

/**
 * Counts a submission that was served. True once, when it is time to learn how the root answers:
 * errors that submissions provoke look like those of a host that fails, but for its root.
 */
export function wantsRoot(service: Service): boolean {
  if (service.root) return false;
  service.submitted = (service.submitted ?? 0) + 1;
  return service.submitted === SUBMITTED_BEFORE_ASKING;
}

/**
 * What failed requests for `/` show. Some roots always fail or are always slow, so one that was
 * never seen well convicts the host only by failing just as most of the tools' requests do.
 */
export function weighFailedRoot(
  { root }: Service,
  health: Health,
  answers: readonly Sample[],
): Outcome {
  if (root) return root.status >= 500 || root.status === 429 ? 'unchecked' : 'failed';
  const { signal = null, most = false, explained = false } = health.doubt ?? {};
  const faults = answers.flatMap((answer) => faultIn(answer, health) ?? []);
  if (faults.every((fault) => fault === 'latency'))
    return isSlowness(signal) ? 'unchecked' : 'passed';
  if (explained && signal === 'errors') return 'unchecked';
  return most && faults.some((fault) => fault === signal) ? 'failed' : 'unchecked';
}
