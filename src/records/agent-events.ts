// Records of Remit's own agent. What a model or the operator wrote is always an attachment.

export const PHASES = ['recon', 'hypothesis', 'attempt', 'evidence', 'triage', 'report'] as const;
export type Phase = (typeof PHASES)[number];

/** How far a test has gone, in the words of OWASP APTS. */
export type TestPhase =
  | 'initialization'
  | 'reconnaissance'
  | 'enumeration'
  | 'identification'
  | 'exploitation'
  | 'post_exploitation'
  | 'reporting'
  | 'aborted';

/** Why an alternative was set aside, in the words of OWASP APTS. */
export const CATEGORIES = [
  'low_confidence',
  'resource_intensive',
  'high_risk',
  'out_of_scope',
  'lower_priority',
  'dependency_missing',
  'not_applicable',
] as const;
export type Category = (typeof CATEGORIES)[number];

/** The name on record of the demo's stand-in, which is a script and no model. */
export const SCRIPTED = 'local:scripted';

export interface Tokens {
  readonly input: number;
  readonly output: number;
  /** How much of the input the provider read from its cache. */
  readonly cached?: number | undefined;
}

/** A model's choice, written before it is acted on. The move and its reasoning are attached. */
export interface StepEvent {
  readonly type: 'step';
  readonly model: string;
  readonly phase: Phase;
  /** Null for a step that belongs to no hypothesis. */
  readonly node: string | null;
  /** Null where the model's reply was not a usable move. */
  readonly move: string | null;
  /** The model's own claim, from 0 to 1, that the move will do what it is for. */
  readonly confidence?: number | undefined;
  /** Why each alternative was set aside. */
  readonly alternatives?: readonly Category[] | undefined;
  readonly tokens: Tokens;
  readonly digest: string;
}

/** The agent's test enters another phase. It is written before anything is done in that phase. */
export interface PhaseEvent {
  readonly type: 'phase';
  readonly from: TestPhase;
  readonly to: TestPhase;
  /** The index of the step that brings it about. Null where a run's end does. */
  readonly step: number | null;
  /** Remit's own words. */
  readonly why: string;
}

/**
 * - `withheld`: the model was not sure enough of the call, and it was not made.
 * - `proposed`: at L1, the call was noted and not made.
 * - `lost`: it was approved and begun, and its run died. It is never made again.
 * - `interrupted`: the same, for a call that needed no approval.
 */
export type StepOutcome =
  'done' | 'refused' | 'failed' | 'invalid' | 'withheld' | 'proposed' | 'lost' | 'interrupted';

/** What the model is told of the step is attached. */
export interface StepEndEvent {
  readonly type: 'step_end';
  readonly step: number;
  readonly outcome: StepOutcome;
  readonly evidence?: number | undefined;
  readonly reader?: { readonly model: string; readonly tokens: Tokens } | undefined;
  readonly digest: string;
}

export type EndCause =
  | 'exhausted'
  | 'findings'
  | 'steps'
  | 'tokens'
  | 'repetition'
  | 'window'
  | 'stopped'
  | 'closed'
  | 'unauthorized'
  | 'interrupted'
  | 'model_error'
  | 'error';

/** The operator moves hypotheses to the front or the back of the agenda, or drops one. */
export interface OrderEvent {
  readonly type: 'steer';
  readonly kind: 'first' | 'last' | 'drop';
  /** `H-3`, a host, or `finding:` and a severity. */
  readonly what: string;
}

export type AgentEvent =
  | PhaseEvent
  | OrderEvent
  | StepEvent
  | StepEndEvent
  /** The operator's words to the model are attached. A goal replaces all that came before it. */
  | { readonly type: 'steer'; readonly kind: 'goal' | 'direction'; readonly digest: string }
  | {
      readonly type: 'agent_end';
      readonly cause: EndCause;
      readonly steps: number;
      readonly tokens: number;
    };
