import type { Failure } from '../../permit.js';

/** Where a reply came from. */
export interface Origin {
  /** It may differ from the port that was asked, as TFTP's does. Null for ICMP. */
  readonly port: number | null;
  /** As it arrived, for ICMP. */
  readonly ttl?: number | undefined;
}

/** What a wire tells its flow. */
export interface Listener {
  reply(payload: Buffer, origin: Origin): void;
  /** The network's answer to the datagram `about`. */
  failure(failure: Failure, about: Buffer): void;
  /** Something was lost on this machine, so silence says nothing of the target. */
  lost(cause: string, message: string): void;
}

/** The socket under one flow. It judges nothing, and sends at once. */
export interface Wire {
  /** False if nothing left this machine. */
  send(payload: Buffer): boolean;
  close(): void;
}

/** As much of a datagram as is kept in case an error comes back for it. */
export const startOf = (payload: Buffer): Buffer => Buffer.from(payload.subarray(0, 1500));

export function failureOf(code: string, place: string): Failure {
  return code === 'ECONNREFUSED'
    ? { failed: 'closed', message: `${place} is closed.` }
    : { failed: 'unreachable', code, message: `${place} could not be reached (${code}).` };
}

/** Tells a flow why the kernel did not take a datagram. */
export function reportUnsent(listener: Listener, code: string, place: string, about: Buffer): void {
  if (code !== 'EAGAIN' && code !== 'ENOBUFS') listener.failure(failureOf(code, place), about);
  else listener.lost('send_buffer', "This machine's send buffer was full. Slow the tool down.");
}
