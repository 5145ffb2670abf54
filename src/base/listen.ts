// What all of Remit's own listeners share.
import { hash, randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { causeOf, codeOf, InputError } from './errors.js';

/** RFC 6750, 2.1. */
const TOKEN = /^[\w.~+/-]{32,512}={0,2}$/;
const TALLY_MS = 600_000;

/** Gives the port that was taken. Port 0 takes any free one. */
export async function listenOnLoopback(server: Server, port: number): Promise<number> {
  try {
    await once(server.listen({ host: '127.0.0.1', port, backlog: 4096 }), 'listening');
  } catch (error) {
    const why = codeOf(error) === 'EADDRINUSE' ? 'it is in use' : causeOf(error);
    throw new InputError(`Cannot listen on port ${port}: ${why}. Choose another with --port.`);
  }
  return (server.address() as AddressInfo).port;
}

export const newToken = (): string => randomBytes(32).toString('base64url');

/** The token in this environment variable, or else a new one. */
export function tokenFrom(variable: string): string {
  const token = process.env[variable] ?? newToken();
  if (TOKEN.test(token)) return token;
  throw new InputError(
    `${variable} must be 32 to 512 letters, digits or - . _ ~ + /. Make one with "openssl rand -hex 32", or unset it for a new one.`,
  );
}

const digest = (text: string): Buffer => hash('sha256', text, 'buffer');

export const isToken = (given: string, token: string): boolean =>
  timingSafeEqual(digest(given), digest(token));

/**
 * Counts callers who were turned away. The first is recorded at once, and the rest in one record
 * every ten minutes, so that a stranger cannot fill the ledger.
 */
export class Tally<Caller> {
  readonly #record: (latest: Caller, count: number) => Promise<unknown>;
  #unrecorded: { latest: Caller; count: number } | null = null;
  #quiet: NodeJS.Timeout | undefined;

  constructor(record: (latest: Caller, count: number) => Promise<unknown>) {
    this.#record = record;
  }

  add(latest: Caller): void {
    this.#unrecorded = { latest, count: (this.#unrecorded?.count ?? 0) + 1 };
    if (!this.#quiet) void this.#flush();
  }

  async end(): Promise<void> {
    await this.#flush();
    clearTimeout(this.#quiet);
  }

  async #flush(): Promise<void> {
    const due = this.#unrecorded;
    clearTimeout(this.#quiet);
    this.#unrecorded = null;
    this.#quiet = due ? setTimeout(() => this.#flush(), TALLY_MS).unref() : undefined;
    if (due) await this.#record(due.latest, due.count);
  }
}
