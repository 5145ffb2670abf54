// What a gate tells those who watch it: the monitor, and the terminal. No guarantee depends on
// anyone listening.
import type { RecordType } from 'dns-packet';
import type { Committed } from '../ledger/ledger.js';
import type { Charge } from '../policy/roe/charges.js';
import type { Target } from '../policy/scope/target.js';
import type { DecisionEvent, TlsEvent } from '../records/events.js';
import type { Capture } from '../records/evidence-events.js';
import type { QueuedRequest } from './budget/queue.js';
import type { Resolution } from './network/resolver.js';
import type { Admission, Failure, Permit } from './permit.js';

export interface Outcome {
  readonly queued: QueuedRequest;
  readonly admission: Admission;
  /** Null where an earlier record stands for this one. */
  readonly event: DecisionEvent | null;
  readonly charges: readonly Charge[];
}

/** How a request went out. */
export interface Sent {
  readonly protocol: 'http' | 'https' | 'h2';
  /** The permit of its connection. */
  readonly connection: Permit;
  /** Its method and URL, if it has no body. */
  readonly line?: string | undefined;
}

export type RequestEnd =
  | { readonly kind: 'answered'; readonly status: number; readonly retryAfter?: string | undefined }
  /** The tool gave up, the host closed the connection, or Remit ended it. */
  | { readonly kind: 'silent' | 'reset' | 'ended' };

export interface Dial {
  readonly permit: Permit;
  /** Null once it has connected. */
  readonly failure: Promise<Failure | null>;
  /** The name has other addresses to try, so a failure says nothing yet about the host. */
  readonly othersLeft: boolean;
}

/** A way in which a tool's result may differ from what it would have got without Remit. */
export interface Shortfall {
  /** The same for all of one kind, which are counted together. */
  readonly cause: string;
  /** What happened and what to do, in whole sentences. It goes on record, so it holds no path. */
  readonly message: string;
  readonly host?: string | undefined;
  readonly port?: number | undefined;
  /** The program that it happened to, where that is not the run's own. */
  readonly tool?: string | undefined;
  /** What was lost, such as `GET /admin`. It is kept as evidence is. */
  readonly lost?: string | undefined;
}

export interface GateEvents {
  /** The snapshot or the closure is different. What it refuses has already been cut. */
  change: [];
  /** This gate has written these records. */
  committed: [readonly Committed[]];
  /** A batch of decisions took this many milliseconds, from asking for the lock to the disk. */
  batch: [ms: number];
  outcome: [Outcome];
  /** This run has asked to go to one more host, with its own tool or a subprocess. */
  proposal: [id: number, host: string, tool: string | undefined];
  /** The ID comes once it is committed, and is null where it is not kept. */
  capture: [Capture, id: Promise<number | null>];
  /** One answer from DNS. */
  resolved: [name: Target, type: RecordType, Resolution];
  /** Where a target's name leads. `unresolved` says why, if that is nowhere. */
  located: [host: string, aliases: readonly string[], unresolved?: string | undefined];
  dial: [Dial];
  /** A flow has had its first reply, or been told that the port is closed. */
  answered: [Permit];
  tls: [TlsEvent];
  /** A failure that the tool cannot see the cause of. */
  failure: [host: string, Failure];
  /** All of a request has gone. The wait for an answer is the host's from here on. */
  sent: [Permit, Sent | undefined];
  /** Once for each request. */
  concluded: [Permit, RequestEnd];
  redirect: [Permit, url: string, location: string];
  /** The tool had gone by the time that this connection was made for it. */
  unclaimed: [Permit];
  incomplete: [Shortfall];
  /** Something that the tester should know now, and that changes no result. */
  notice: [message: string];
  cut: [host: string, message: string];
  /** The run is about to close its connections. */
  closing: [];
}
