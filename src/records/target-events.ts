// What a gate finds out about a target, apart from the test's own traffic.
import type { Protocol } from '../policy/scope/ports.js';

export interface HealthCheckEvent {
  readonly type: 'health_check';
  readonly host: string;
  readonly port: number;
  readonly ms: number;
  readonly status?: number | undefined;
  /** How it failed, if it did. */
  readonly signal?: Signal | undefined;
}

/** A DNS server's answer that holds addresses. */
export interface ResolutionEvent {
  readonly type: 'resolution';
  readonly host: string;
  readonly addresses: readonly string[];
  /** Those of them that the name may not lead to. */
  readonly refused?: readonly string[] | undefined;
  /** The shortest in the answer, in seconds. */
  readonly ttl: number;
  /** The server says that it validated the answer: its AD bit. */
  readonly dnssec: boolean;
}

/** The end of a connection whose bytes were relayed unread, or of a flow. The figures are for all of it. */
export interface StreamEndEvent {
  readonly type: 'stream_end';
  /** The decision that allowed it. */
  readonly of: number;
  readonly host: string;
  /** 0 for ICMP. */
  readonly port: number;
  /** Absent for TCP. */
  readonly protocol?: Protocol | undefined;
  /** The host made the connection, and `port` is the listener's. */
  readonly callback?: true | undefined;
  /** Bytes to the host. */
  readonly sent: number;
  readonly received: number;
  readonly ms: number;
}

export type TargetEvent = HealthCheckEvent | ResolutionEvent | StreamEndEvent;

export type Signal = 'errors' | 'resets' | 'timeouts' | 'latency' | 'throttling';
