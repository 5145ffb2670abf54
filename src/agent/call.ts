// Makes a call through the toolbox, waits for whatever approval it needs, and has the result read.

import { Vault } from '../casework/evidence/vault.js';
import { awaitAnswer } from '../control/approvals/approvals.js';
import type { Ran } from '../doors/toolbox/command-call.js';
import type { CallFailure, CallRefusal } from '../doors/toolbox/outcomes.js';
import type { Answered } from '../doors/toolbox/toolbox.js';
import type { Intent } from './journal.js';
import { callText, exchangeOf, maskedLine, transcriptOf } from './masked.js';
import { type Call, isCall, type MoveOf } from './moves.js';
import { observe } from './observe.js';
import { effectOf, recoveryOf } from './recover.js';
import type { Result, Session } from './session.js';

/** `outOfScope` is the gate's word that the call had nowhere to go. */
export type Called = Omit<Result, 'did'> & { readonly outOfScope?: string | undefined };

export const PROPOSED: Called = { outcome: 'proposed', result: 'Noted, and not made.' };

const REQUEST_MS = 60_000;
const MAX_BODY = 256 * 1024;
const EVIDENCE = 'The call and its answer, in the vault.';
const LOST = 'It was approved and begun, and its result was lost. It will not be made again.';
const INTERRUPTED = 'The run was interrupted. It may or may not have reached the target.';

async function send(
  session: Session,
  call: Call,
): Promise<Answered | Ran | CallRefusal | CallFailure> {
  const { toolbox, watch, commandMs } = session;
  for (;;) {
    await watch.proceed();
    const sent = await watch.within<Answered | Ran | CallRefusal | CallFailure>(
      call.name === 'request' ? REQUEST_MS : commandMs,
      (signal) =>
        call.name === 'request'
          ? toolbox.request({ ...call, evidence: EVIDENCE, signal }, MAX_BODY)
          : toolbox.command({ ...call, evidence: EVIDENCE, signal }),
    );
    // A pause that began this very moment is waited out like any other.
    if (sent.outcome !== 'refused' || sent.reason !== 'stopped' || !watch.paused) return sent;
  }
}

async function sendOnceApproved(session: Session, call: Call): ReturnType<typeof send> {
  const { toolbox, watch, approvalMs, tell } = session;
  const first = await send(session, call);
  if (first.outcome !== 'refused' || first.reason !== 'needs_approval') return first;
  const { proposal } = first;
  if (proposal === undefined) return first;
  tell({ event: 'approval', proposal, call: await callText(call) });
  const { state, answer } = await watch.within(approvalMs, (signal) =>
    awaitAnswer(toolbox.engagement, proposal, { signal }),
  );
  await watch.proceed();
  if (state === 'approved') return send(session, call);
  if (state === 'rejected')
    return {
      ...first,
      reason: state,
      message: `Proposal ${proposal} was rejected: ${answer?.why}`,
    };
  return { ...first, message: `Proposal ${proposal} was not approved in time, which is a no.` };
}

async function observeCommand(session: Session, call: MoveOf<'command'>, ran: Ran) {
  const seen = await observe(session, call, transcriptOf(call, ran), ran.evidence);
  const reasons = [...new Set(ran.refusals.map(({ reason }) => reason))];
  const remarks = [
    ...(ran.cancelled ? ['It was ended before it had finished'] : []),
    ...(reasons.length > 0 ? [`The gate refused some of its traffic [${reasons.join()}]`] : []),
    ...(ran.incomplete.length > 0
      ? ['Its result may be incomplete, so what it did not find may still be there']
      : []),
  ];
  const nowhere = ran.reached.length === 0 && reasons.includes('out_of_scope');
  const outOfScope = nowhere ? 'All that the command tried to reach was refused.' : undefined;
  return { ...seen, result: [seen.result, ...remarks].join('. '), outOfScope };
}

async function wasLost({ journal }: Session, call: Call): Promise<boolean> {
  for (const { record } of journal.lost) {
    const move = (await journal.attached<Intent>(record))?.move ?? null;
    if (isCall(move) && effectOf(move) === effectOf(call)) return true;
  }
  return false;
}

export async function makeCall(session: Session, call: Call): Promise<Called> {
  if (await wasLost(session, call)) return { outcome: 'refused', result: LOST };
  const sent = await sendOnceApproved(session, call);
  if (sent.outcome === 'answered')
    return observe(session, call, exchangeOf(call as MoveOf<'request'>, sent), sent.evidence);
  if (sent.outcome === 'ran') return observeCommand(session, call as MoveOf<'command'>, sent);
  // A message can quote a target: an alias, a certificate's name, a broken answer.
  const untrusted = await maskedLine(sent.message);
  if (sent.outcome === 'failed') return { outcome: 'failed', result: 'It failed.', untrusted };
  const outOfScope = sent.reason === 'out_of_scope' ? untrusted : undefined;
  return { outcome: 'refused', result: `Refused [${sent.reason}].`, untrusted, outOfScope };
}

/** Takes up the call of a step that was never ended. */
export async function resumeCall(
  session: Session,
  step: number,
  call: Call,
  proposing: boolean,
): Promise<Called> {
  const { toolbox, ledger } = session;
  const found = await recoveryOf(toolbox.engagement, ledger, step, call);
  if (found.recovery === 'again') return proposing ? PROPOSED : makeCall(session, call);
  if (found.recovery === 'interrupted') return { outcome: 'interrupted', result: INTERRUPTED };
  if (found.recovery === 'captured') {
    const { content } = await (await Vault.open(ledger)).get(found.evidence);
    if (content) return observe(session, call, content, found.evidence);
  }
  return { outcome: 'lost', result: LOST };
}
