import type { Address } from './address.js';
import type { Malformed, Target } from './target.js';

export type Actor = 'person' | 'agent';

/**
 * - `ask`: a question. A missing port or path means all of them.
 * - `lookup`, `connect`: pass if something there could be allowed, as a later stage is judged too.
 * - `request`: one HTTP request.
 * - `stream`: bytes that are not HTTP, so the whole port must be allowed.
 * - `passthrough`: a connection that a person asked to leave unopened, or over UDP, QUIC.
 * - `datagram`: a flow of UDP or pings. With no `protocol` it is any other packet, and is refused.
 * - `callback`: a connection from the target to a listener of the run's. `port` is the listener's.
 */
export type Stage =
  'ask' | 'lookup' | 'connect' | 'request' | 'stream' | 'passthrough' | 'datagram' | 'callback';

/** Where DNS says that the target's name leads. */
export interface Answer {
  /** Null for an answer that holds no address, such as a TXT record. */
  readonly address: Address | null;
  readonly aliases: readonly string[];
}

/** One process in the sandbox. */
export interface Program {
  /** What a person would call it: `sqlmap` for `python3 sqlmap.py`. */
  readonly name: string;
  /** Its other names: its interpreter's, and those that it is a link to. */
  readonly also?: readonly string[] | undefined;
  /** The sender's process ID, by which a shell knows whose it is. No rule goes by it. */
  readonly pid?: number | undefined;
  /** It is the agent itself, which chooses what it runs. */
  readonly agent?: true | undefined;
  /** The sender could not be found. The programs after this one are all that were running. */
  readonly unknown?: true | undefined;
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
  /** The name of the test account that an HTTP request is sent as. No rule of the ROE goes by it. */
  readonly identity?: string | undefined;
  /** The tool that the run, or the question, is said to be for. */
  readonly tool?: string | undefined;
  /** In the sandbox: the program that sent it, then those that started that one. */
  readonly programs?: readonly Program[] | undefined;
}
