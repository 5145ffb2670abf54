import type { Door } from '../ledger/events.js';
import type { Facts } from '../scope/decide.js';
import type { Actor, Request } from '../scope/request.js';
import type { JumpHost } from './jump-host.js';
import type { Warrant } from './mandate.js';

/** Who comes through this gate. */
export interface Caller {
  readonly door: Door;
  /** Wants an answer now, as `check` does, and so is refused during a pause and not held. */
  readonly impatient?: boolean | undefined;
  readonly actor?: Actor | undefined;
  readonly tool?: string | undefined;
  readonly action?: string | undefined;
  /** Why its run is made, in the operator's words. */
  readonly reason?: string | undefined;
  /** Every connection of its run goes through this. */
  readonly via?: JumpHost | undefined;
}

/** What the door says of its caller outranks what a request says. */
export function sentBy(caller: Caller, request: Request): Request {
  const { actor = request.actor, tool = request.tool, action = request.action } = caller;
  const { target, stage, also, answer, method } = request;
  return { target, stage, also, answer, method, actor, tool, action };
}

export function factsFor(caller: Caller, warrant: Warrant, now: number): Facts {
  const { facts, standing } = warrant;
  const pause = (caller.impatient ?? caller.door === 'check') ? standing.pause : null;
  const { stopped = pause?.why, listeners, halted, exhausted } = facts;
  const paused = pause !== null && facts.stopped === undefined;
  return { now, stopped, paused, listeners, halted, exhausted };
}
