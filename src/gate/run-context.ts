// A gate carries one run, unless it is a shell's: then each command is a run of its own inside that.
import type { Request } from '../policy/scope/request.js';
import type { Caller } from './caller.js';
import type { Grants } from './grants.js';

/** Whose a request is. The gate's state is this for the gate's own run. */
export interface RunContext {
  caller: Caller;
  /** The index of its `run` record, once it has begun. */
  run: number | undefined;
  /** The approvals that it has spent. Null where there is no ledger. */
  readonly grants: Grants | null;
}

export type Sent = Pick<Request, 'programs' | 'tool'>;

export interface InnerRuns {
  /** Those that have not ended. */
  readonly all: Iterable<RunContext>;
  /** It gives the same run for all that one connection carries. */
  of(sent: Sent): RunContext;
}
