// Records about evidence and findings. Their content is always an attachment, which can be
// destroyed, and the record holds only a salted digest of it. An item's ID is its record's index.

export const CLASSES = ['public', 'redacted', 'restricted'] as const;
export type EvidenceClass = (typeof CLASSES)[number];

/** What a door kept by itself. */
export interface CaptureEvent {
  readonly type: 'capture';
  readonly kind: 'http' | 'command';
  /** The index of the request's `decision`, or of the command's `run`. */
  readonly of: number;
  readonly host?: string | undefined;
  /** The HTTP status, or the exit status. */
  readonly status?: number | undefined;
  readonly digest: string;
}

/** Something in a capture that a person should hear of. The name is Remit's, never the target's. */
export interface Sign {
  readonly kind: 'sensitive_data' | 'credentials' | 'compromise' | 'suspect_text';
  readonly name: string;
}

/** What a target sent, or a command printed. */
export interface Received {
  /** Empty for a command's output. */
  readonly head: string;
  /** Still in its Content-Encoding. */
  readonly body: Buffer;
  /** The request or the command. A value that only comes back from there is no sign. */
  sent(): string;
}

/** A capture that has no record yet. */
export interface Capture {
  readonly about: Omit<CaptureEvent, 'type' | 'digest'>;
  readonly bytes: Buffer;
  /** The part of it that the monitor screens. */
  readonly received?: Received | undefined;
}

/** What a person added, or a redacted copy. */
export interface EvidenceEvent {
  readonly type: 'evidence';
  readonly kind: 'http' | 'command' | 'file';
  readonly class: EvidenceClass;
  /** The index of the `decision` or `run` that it came from, where that is known. */
  readonly of?: number | undefined;
  readonly host?: string | undefined;
  /** The item that this is a redacted copy of. */
  readonly redacts?: number | undefined;
  readonly digest: string;
}

/** A legal hold suspends all destruction. */
export type HoldEvent =
  | { readonly type: 'hold'; readonly why: string }
  | { readonly type: 'hold_lifted'; readonly why: string };

export type VaultEvent =
  | CaptureEvent
  | EvidenceEvent
  | { readonly type: 'classification'; readonly item: number; readonly class: EvidenceClass }
  /** An item was shown with its secrets. */
  | { readonly type: 'reveal'; readonly item: number }
  | {
      readonly type: 'destruction';
      readonly cause: 'asked' | 'overdue' | 'close';
      readonly why?: string | undefined;
      readonly count: number;
      /** The items; or else every item of `class` that came before this record. */
      readonly items?: readonly number[] | undefined;
      readonly class?: EvidenceClass | undefined;
    }
  | HoldEvent
  /** The records before this one came from a backup, made at `as_of`, with `restricted` such items. */
  | { readonly type: 'restore'; readonly as_of: string; readonly restricted: number }
  /** One version of a finding, a cleanup entry, a node of the attack graph or an open port. The latest counts. */
  | {
      readonly type: 'finding' | 'cleanup' | 'node' | 'service';
      readonly id: string;
      readonly digest: string;
    };
