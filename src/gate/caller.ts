import type { PolicySnapshot } from '../ledger/authority/policy-loader.js';
import type { Facts } from '../policy/scope/decide.js';
import type { Actor, Request } from '../policy/scope/request.js';
import { graceStop } from '../records/control-state.js';
import type { Door } from '../records/events.js';
import { broadcasts } from './broadcasts.js';
import type { ClientCertificate } from './network/client-certificates.js';
import type { JumpHost } from './network/jump-host.js';
import { identityOf } from './secrets/identity.js';
import type { Secret } from './secrets/secret.js';

/** Who comes through this gate. */
export interface Caller {
  readonly door: Door;
  /** Wants an answer now, as `check` does, and so is refused during a pause and not held. */
  readonly impatient?: boolean | undefined;
  readonly actor?: Actor | undefined;
  readonly tool?: string | undefined;
  readonly action?: string | undefined;
  /** The test account that its requests are sent as, unless they name another. */
  readonly identity?: string | undefined;
  /** Why its run is made, in the operator's words. */
  readonly reason?: string | undefined;
  /** Every connection of its run goes through this. */
  readonly via?: JumpHost | undefined;
  readonly clientCertificates?: readonly ClientCertificate[] | undefined;
  /** The relay puts each in place of its placeholder, and takes it out of answers. */
  readonly secrets?: readonly Secret[] | undefined;
}

/** What the door says of its caller outranks what a request says. */
export function sentBy(
  caller: Caller,
  request: Request,
  { controlState }: PolicySnapshot,
): Request {
  const { actor = request.actor, tool = request.tool, action = request.action } = caller;
  const { target, stage, also, answer, method, programs } = request;
  const identity = identityOf(request, caller.identity, controlState);
  return { target, stage, also, answer, method, actor, identity, tool, action, programs };
}

/** `run` is the gate's own, and `switchedOff` says why it is stopped whatever the ledger holds. */
export function factsFor(
  caller: Caller,
  { facts, controlState, terms }: PolicySnapshot,
  now: number,
  run?: number,
  switchedOff?: string,
): Facts {
  const { listeners, halted, exhausted, resumed } = facts;
  const { pause, pausedSince, stopping } = controlState;
  let stopped = facts.stopped ?? switchedOff ?? graceStop(stopping, now, run);
  let paused = false;
  if (pause && stopped === undefined) {
    const tooLong = 'maxPauseMs' in terms && now - (pausedSince ?? now) >= terms.maxPauseMs;
    paused = tooLong || (caller.impatient ?? caller.door === 'check');
    if (paused) stopped = pause.why;
  }
  return { now, stopped, paused, listeners, broadcasts, halted, exhausted, resumed };
}
