// What the parts of one run share.

import type { GraphNode } from '../casework/evidence/graph.js';
import type { Toolbox } from '../doors/toolbox/toolbox.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Phase, StepEndEvent } from '../records/agent-events.js';
import type { RetryOptions } from './ask.js';
import type { Journal, StepResult } from './journal.js';
import type { Model } from './models.js';
import type { Watch } from './watch.js';

/** For whoever watches. All of its text is masked, and none of it is escaped. */
export type Progress =
  | {
      readonly event: 'step';
      readonly step: number;
      readonly phase: Phase;
      readonly node: string | null;
      readonly reason: string;
      readonly confidence?: number | undefined;
      /** It was chosen by a run that did not end it. */
      readonly resumed: boolean;
    }
  | ({ readonly event: 'result'; readonly step: number } & Pick<Result, 'outcome'> & StepResult)
  | { readonly event: 'node'; readonly node: GraphNode }
  | { readonly event: 'approval'; readonly proposal: number; readonly call: string }
  | { readonly event: 'notice'; readonly message: string };

export type Result = Pick<StepEndEvent, 'outcome' | 'evidence' | 'reader'> & StepResult;

export interface Session {
  readonly toolbox: Toolbox;
  readonly ledger: Ledger;
  readonly journal: Journal;
  readonly watch: Watch;
  readonly reader: Model | null;
  readonly retry: RetryOptions;
  readonly approvalMs: number;
  readonly commandMs: number;
  readonly tell: (progress: Progress) => void;
}
