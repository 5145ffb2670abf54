// What the ledger holds. Nothing can be removed from it, so no event has room for a body, a header,
// a query or a whole path. docs/ledger.md describes each field.
import type { Criticality } from '../policy/scope/criticality.js';
import type { Reason } from '../policy/scope/decide.js';
import type { Protocol } from '../policy/scope/ports.js';
import type { Role } from '../policy/scope/reach.js';
import type { Actor, Program, Stage } from '../policy/scope/request.js';
import type { AgentEvent } from './agent-events.js';
import type { AlertEvent, OversightEvent } from './alert-events.js';
import type { HoldEvent, VaultEvent } from './evidence-events.js';
import type { IdentityEvent, IdentityRemovedEvent } from './identity-events.js';
import type { IncompleteEvent } from './incomplete.js';
import type { ReachedEvent, SkipEvent } from './skip-events.js';
import type { Signal, TargetEvent } from './target-events.js';

export const FORMAT = 2;

export const DOORS = [
  'check',
  'filter',
  'proxy',
  'sandbox',
  'mcp',
  'hook',
  'api',
  'library',
  'run',
  'mine',
  'health',
] as const;
export type Door = (typeof DOORS)[number];

export interface DecisionEvent {
  readonly type: 'decision';
  readonly door: Door;
  /** True where Remit only answered a question, and did not carry the traffic. */
  readonly advisory?: true | undefined;
  /** The index of the `run` record that this belongs to. */
  readonly run?: number | undefined;
  readonly actor: Actor;
  /** The test account that the request was sent as, or `nobody` where none was wanted. */
  readonly identity?: string | undefined;
  /** In the sandbox, the program that sent it. */
  readonly tool?: string | undefined;
  /** That program and those that started it, unless it is the run's own tool and no more. */
  readonly programs?: readonly Program[] | undefined;
  /** With `programs`: the tool that the run was started as. */
  readonly run_tool?: string | undefined;
  /** With `programs`: the run's action, where a program's class has taken its place. */
  readonly run_action?: string | undefined;
  readonly action: string;
  readonly stage: Stage;
  /** Null for a malformed target. */
  readonly host: string | null;
  readonly port?: number | undefined;
  /** Absent for TCP. `udp` at the stage `passthrough` is QUIC. */
  readonly protocol?: Protocol | undefined;
  readonly method?: string | undefined;
  /** As much of the path as the ROE's rules can tell apart. */
  readonly path?: string | undefined;
  readonly path_digest?: string | undefined;
  /** The other `host:port` names that the request went by. */
  readonly also?: readonly string[] | undefined;
  readonly address?: string | undefined;
  readonly aliases?: readonly string[] | undefined;
  /** The name is an alias into another registrable domain. */
  readonly alias_elsewhere?: true | undefined;
  /** Where the ROE classes its hosts. */
  readonly criticality?: Criticality | undefined;
  readonly reason: Reason;
  readonly role?: Role | undefined;
  readonly rule: string | null;
  readonly roe: string | null;
  readonly scope_ref?: string | undefined;
  /** The index of the approval without which it would have been refused. */
  readonly approval?: number | undefined;
  /** On a refusal: what the person was told. */
  readonly message?: string | undefined;
}

/** What an authorization repeats from its ROE, so that no edit of a file can move a date. */
export interface RetentionTerms {
  /** Null where there is no such date. */
  readonly window_end: string | null;
  readonly restricted_until: string | null;
  readonly redacted_tail_days: number;
  readonly ledger_years: number;
}

export interface AuthorizationEvent {
  readonly type: 'authorization';
  readonly roe: string;
  readonly engagement_id: string;
  readonly assurance: 'signed' | 'attested';
  readonly signer: string;
  readonly key: string;
  readonly authorizers: string;
  readonly excluded_addresses: Readonly<Record<string, readonly string[]>>;
  /** The exclusions that every amendment must keep. */
  readonly permanent?: readonly string[] | undefined;
  readonly retention: RetentionTerms;
}

export interface TlsEvent {
  readonly type: 'tls';
  readonly host: string;
  readonly port: number;
  readonly version: string;
  /** SHA-256 of the target's certificate. */
  readonly certificate: string | null;
  /** Why the certificate did not verify, or null if it did. */
  readonly untrusted: string | null;
}

export interface DistressEvent {
  readonly type: 'distress';
  readonly host: string;
  readonly state: 'slowed' | 'halted' | 'recovering' | 'recovered';
  readonly signal?: Signal | undefined;
  /** The requests a second that the host may be sent from now on, or once a halt is lifted. */
  readonly rate?: number | undefined;
  /** A short checksum of the one folder that this is about. The rest of the host is not slowed. */
  readonly folder?: string | undefined;
  /** The index of the decision of a request to that folder. */
  readonly example?: number | undefined;
}

/** The command, the evidence plan and any paths of the targets are attached. */
export interface ProposalEvent {
  readonly type: 'proposal';
  readonly actor: Actor;
  readonly tool?: string | undefined;
  readonly action: string;
  /** The milder action, where the caller's word and the tool's profile differ. */
  readonly second_action?: string | undefined;
  /** Scope entries, without paths. None means whatever the ROE has in scope. */
  readonly targets: readonly string[];
  /** The run that asks to go to one more host. */
  readonly run?: number | undefined;
  readonly roe: string;
  readonly expires: string;
  readonly details_digest: string;
}

interface Reply {
  /** The index of the proposal. */
  readonly proposal: number;
  readonly who: string;
  readonly why: string;
}

export type ApprovalEvent =
  | ProposalEvent
  | (Reply & {
      readonly type: 'approval';
      /** Hosts, ports or ranges to which the approver narrowed it. */
      readonly only?: readonly string[] | undefined;
      /** Until then it covers all recon and probes on those hosts, and is not used up. */
      readonly until?: string | undefined;
      readonly key: string;
      readonly signature: string;
    })
  | (Reply & { readonly type: 'rejection' })
  | {
      readonly type: 'approval_used';
      readonly proposal: number;
      readonly approval: number;
      readonly run?: number | undefined;
    }
  | {
      readonly type: 'approver';
      readonly key: string;
      readonly passphrase: boolean;
      readonly withdraws: readonly string[];
      readonly follows: number | null;
      readonly signature: string;
    };

/** Events that change what gates decide. Every gate reads them all before each decision. */
export type ControlEvent =
  | { readonly type: 'genesis'; readonly format: number; readonly key: string }
  | AuthorizationEvent
  | ApprovalEvent
  | {
      readonly type: 'authorizers';
      readonly digest: string;
      readonly lines: readonly string[];
      readonly signatures: readonly { readonly signer: string; readonly signature: string }[];
    }
  | { readonly type: 'revocation'; readonly revoked: readonly string[]; readonly why: string }
  | { readonly type: 'stop' | 'pause' | 'resume'; readonly why: string }
  /** Runs that have begun may go on `until` then. For all else it is a stop. */
  | { readonly type: 'stopping'; readonly why: string; readonly until: string }
  /** The operator says that the clock was ahead. Time goes back here, `from` that of the record before. */
  | { readonly type: 'clock_correction'; readonly from: string; readonly why: string }
  | { readonly type: 'stop_notified'; readonly stop: number; readonly call: string }
  | DistressEvent
  | HoldEvent
  | IdentityEvent
  | IdentityRemovedEvent
  /** The engagement is over, for good. `report` is the SHA-256 of the report that was submitted. */
  | { readonly type: 'close'; readonly report: string }
  | { readonly type: 'lift'; readonly host: string; readonly why: string }
  | { readonly type: 'cap_reached'; readonly cap: 'requests' | 'bytes'; readonly limit: number }
  /** An excluded name was found at these addresses too, which are refused from here on. */
  | {
      readonly type: 'exclusion_moved';
      readonly name: string;
      readonly addresses: readonly string[];
    }
  | {
      readonly type: 'support';
      readonly host: string;
      readonly resolves_to?: readonly string[] | undefined;
      readonly why: string;
    }
  | {
      readonly type: 'listen' | 'unlisten';
      readonly port: number;
      readonly pid: number;
      /** What listens, where it is not a proxy. */
      readonly service?: 'console' | 'mcp' | 'api' | 'callbacks' | undefined;
    };

export type LedgerEvent =
  | ControlEvent
  | DecisionEvent
  | TlsEvent
  | SkipEvent
  | ReachedEvent
  | IncompleteEvent
  | TargetEvent
  | VaultEvent
  | AgentEvent
  | AlertEvent
  | OversightEvent
  /** Only in ledgers of release 0.1. A tool's request is attached. */
  | { readonly type: 'known_good'; readonly host: string; readonly port: number }
  | { readonly type: 'authorization_refused'; readonly roe: string | null; readonly errors: number }
  | { readonly type: 'exclusion_lookup'; readonly roe: string; readonly names: readonly string[] }
  | {
      readonly type: 'run';
      readonly door: Door;
      readonly actor: Actor;
      readonly tool?: string | undefined;
      readonly command_digest?: string | undefined;
      readonly passthrough: boolean;
      /** The reason that whoever started it gave. */
      readonly why?: string | undefined;
      /** The jump host's URL, with no login. */
      readonly via?: string | undefined;
      /** Why the run was not started. */
      readonly refused?: Reason | undefined;
    }
  | { readonly type: 'run_end'; readonly run: number; readonly status: number }
  | {
      readonly type: 'cut';
      readonly host: string;
      /** 0 for ICMP. */
      readonly port: number;
      /** Absent for TCP. */
      readonly protocol?: Protocol | undefined;
      readonly reason: Reason;
      readonly message: string;
    };

export interface Stamp {
  readonly index: number;
  readonly time: string;
  /** The previous record's leaf hash, in base64. It lets a verifier name a changed record. */
  readonly prev: string;
  readonly operator: string;
  readonly machine: string;
}

export type LedgerRecord<Event extends LedgerEvent = LedgerEvent> = Event & Stamp;

/** Every type of record, and whether it is a control record. */
const IS_CONTROL: {
  [Type in LedgerEvent['type']]: Type extends ControlEvent['type'] ? true : false;
} = {
  genesis: true,
  authorization: true,
  authorizers: true,
  proposal: true,
  approval: true,
  rejection: true,
  approval_used: true,
  approver: true,
  revocation: true,
  stop: true,
  stopping: true,
  stop_notified: true,
  pause: true,
  resume: true,
  clock_correction: true,
  distress: true,
  lift: true,
  close: true,
  hold: true,
  hold_lifted: true,
  cap_reached: true,
  support: true,
  identity: true,
  identity_removed: true,
  exclusion_moved: true,
  listen: true,
  unlisten: true,
  decision: false,
  tls: false,
  capture: false,
  evidence: false,
  classification: false,
  reveal: false,
  destruction: false,
  restore: false,
  finding: false,
  cleanup: false,
  service: false,
  node: false,
  step: false,
  step_end: false,
  phase: false,
  steer: false,
  alert: false,
  delivery: false,
  dismissal: false,
  console_visit: false,
  console_visit_end: false,
  console_refused: false,
  proxy_refused: false,
  callback_refused: false,
  agent_end: false,
  known_good: false,
  health_check: false,
  resolution: false,
  stream_end: false,
  authorization_refused: false,
  exclusion_lookup: false,
  run: false,
  run_end: false,
  cut: false,
  skip: false,
  reached: false,
  incomplete: false,
};

export const RECORD_TYPES: readonly string[] = Object.keys(IS_CONTROL);

export const isControl = (event: LedgerEvent): event is ControlEvent =>
  IS_CONTROL[event.type] === true;

/** The name that a store files a record under, so that it is found without a scan. Traffic has none. */
export const filedAs = ({ type }: LedgerEvent): string | null =>
  type === 'decision' || type === 'capture' ? null : type;
