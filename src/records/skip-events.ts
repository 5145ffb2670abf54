// What became of a target, where its decisions do not say.

/** Every other reason for a skip is that of a refusal. */
export const SKIP_REASONS = ['dead', 'parked', 'duplicate'] as const;
export type SkipReason = (typeof SKIP_REASONS)[number];

export interface SkipEvent {
  readonly type: 'skip';
  readonly host: string;
  readonly reason: SkipReason;
  readonly by: 'remit' | 'person' | 'agent';
  readonly note?: string | undefined;
  /** What was skipped is a repeat. The host itself went on. */
  readonly repeat?: true | undefined;
}

/** A host took a connection, or answered that the port is closed. */
export interface ReachedEvent {
  readonly type: 'reached';
  readonly host: string;
}
