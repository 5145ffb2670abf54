import type { Address } from './address.js';
import type { Malformed, Target } from './target.js';

export type Actor = 'person' | 'agent';

/**
 * - `ask`: a question. A missing port or path means all of them.
 * - `lookup`, `connect`: pass if something there could be allowed, as a later stage is judged too.
 * - `request`: one HTTP request.
 * - `stream`: bytes that are not HTTP, so the whole port must be allowed.
 * - `passthrough`: a connection that a person asked to leave unopened.
 * - `datagram`: UDP, ICMP or any other packet that is not TCP. Never allowed.
 */
export type Stage =
  'ask' | 'lookup' | 'connect' | 'request' | 'stream' | 'passthrough' | 'datagram';

/** Where DNS says that the target's name leads. */
export interface Answer {
  /** Null for an answer that holds no address, such as a TXT record. */
  readonly address: Address | null;
  readonly aliases: readonly string[];
}

export interface Request {
  readonly target: Target | Malformed;
  /** `ask` by default. */
  readonly stage?: Stage | undefined;
  /** The `Host` header, server name and so on, where they differ. Each is judged like the target. */
  readonly also?: readonly (Target | Malformed)[] | undefined;
  readonly answer?: Answer | undefined;
  readonly method?: string | undefined;
  /** `person` by default. */
  readonly actor?: Actor | undefined;
  readonly action?: string | undefined;
  readonly tool?: string | undefined;
}
