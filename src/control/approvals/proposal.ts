// What is asked for, and how that is split between a record and its attachment.

import { canonicalJson } from '../../base/canonical-json.js';
import { InputError } from '../../base/errors.js';
import type { PolicySnapshot } from '../../ledger/authority/policy-loader.js';
import type { Ledger, Transaction } from '../../ledger/ledger.js';
import { actionsOf } from '../../policy/scope/actions.js';
import { coveringExclusion, sharesAHost } from '../../policy/scope/lint.js';
import { isDiagnosticText, parsePattern } from '../../policy/scope/pattern.js';
import { reach } from '../../policy/scope/reach.js';
import type { Actor } from '../../policy/scope/request.js';
import { compileScope, type Scope } from '../../policy/scope/scope.js';
import { parseTarget } from '../../policy/scope/target.js';
import { toolName } from '../../policy/scope/tool-name.js';
import { type ApprovalScope, among, longestLife } from '../../policy/signatures/approval.js';
import type { Trust } from '../../policy/signatures/approvers.js';
import type { Authorization } from '../../policy/signatures/verify.js';
import type { ControlEvent, LedgerRecord, ProposalEvent } from '../../records/events.js';
import type { Cover, CoveredFile } from './covered-files.js';
import { approvalSays as say } from './messages.js';

export const DEFAULT_LIFETIME_S = 900;
export const MAX_LIFETIME_S = 86_400;
export const MAX_PENDING = 100;
const MAX_TARGETS = 100;
export const MAX_REASON = 1000;
const MAX_WORD = 255;
const MAX_EVIDENCE = 10_000;
const MAX_DETAILS = 4_000_000;

export type ProposalRecord = LedgerRecord<ProposalEvent>;

export interface ProposedRequest {
  readonly method: string;
  readonly url: string;
  readonly headers?: readonly (readonly [name: string, value: string])[] | undefined;
  readonly body?: string | undefined;
}

/** What may hold a secret, and so is kept out of the ledger. */
export interface Details {
  /** Scope entries. None means whatever the ROE has in scope. */
  readonly targets: readonly string[];
  readonly command?: readonly string[] | undefined;
  /** With this, the approval covers one HTTP request. */
  readonly request?: ProposedRequest | undefined;
  /** What will be kept as evidence, and what will be left alone. */
  readonly evidence?: string | undefined;
  /** Why it is done, where whoever asks has said. */
  readonly reason?: string | undefined;
  /** Whatever else changes what the command does, one line each. */
  readonly setting?: readonly string[] | undefined;
  /** The files that the command names. */
  readonly files?: readonly CoveredFile[] | undefined;
}

export interface ProposalInput extends Omit<Details, 'files'> {
  /** Gives the command's files as they were when it was first called: all, or `only` some. */
  readonly cover?: ((only?: 'programs' | 'held') => Cover) | undefined;
  readonly actor: Actor;
  readonly tool?: string | undefined;
  readonly action?: string | undefined;
  /** Seconds within which it must be approved and used. The ROE may allow fewer. */
  readonly lifetime?: number | undefined;
}

export const proposalsIn = (control: readonly LedgerRecord<ControlEvent>[]): ProposalRecord[] =>
  control.filter((record) => record.type === 'proposal');

export const trustIn = (
  { control }: Ledger,
  { authorization, controlState }: PolicySnapshot,
): Trust => ({
  control,
  authorization,
  history: controlState,
});

const detailsOf = ({
  targets,
  command,
  request,
  evidence,
  reason,
  setting,
  cover,
}: ProposalInput): string =>
  canonicalJson({ targets, command, request, evidence, reason, setting, files: cover?.().files });

/** A path can hold a token, so the record has the entry without it. */
function withoutPath(target: string): string {
  const pattern = parsePattern(target, 'in');
  if (!isDiagnosticText(pattern) && !pattern.path && !/[?#@]/.test(target)) return target;
  const [, scheme = '', host = ''] = /^([^/?#]*\/\/)?(?:[^/?#]*@)?([^/?#]*)/.exec(target) ?? [];
  return scheme + host;
}

export function approvalScopeOf({
  actor,
  tool,
  action: declared,
  targets,
}: ProposalInput): ApprovalScope {
  const [action = 'probe', second_action] = actionsOf(declared, tool);
  return { actor, tool, action, second_action, targets };
}

/** Throws, saying why, for what cannot be proposed. */
export function checkProposalInput(input: ProposalInput): void {
  const { targets, lifetime = DEFAULT_LIFETIME_S } = input;
  const limit = (what: string, text: string | undefined, most: number): void => {
    if (text && text.length > most) throw new InputError(say.tooLong(what, most));
  };
  checkTargets(targets);
  if (!(lifetime >= 1 && lifetime <= MAX_LIFETIME_S))
    throw new InputError(say.badLifetime(MAX_LIFETIME_S));
  limit('The action', input.action, MAX_WORD);
  limit("The tool's name", input.tool, MAX_WORD);
  if (input.tool && toolName(input.tool) !== input.tool) throw new InputError(say.notAName);
  limit('The evidence plan', input.evidence, MAX_EVIDENCE);
  limit('The reason', input.reason, MAX_REASON);
  limit('The proposal', detailsOf({ ...input, cover: undefined }), MAX_DETAILS);
}

function checkTargets(targets: readonly string[]): void {
  if (targets.length > MAX_TARGETS) throw new InputError(say.tooManyTargets(MAX_TARGETS));
  for (const target of targets) {
    const pattern = parsePattern(target, 'in');
    if (isDiagnosticText(pattern))
      throw new InputError(say.badTarget(target, `${pattern.message}. ${pattern.fix}`));
  }
}

/** Whether some of an entry is in scope. Each request is judged all the same. */
function touches(scope: Scope, text: string): boolean {
  const [rule] = compileScope({ in_scope_targets: [text] }).included.rules;
  return (
    !!rule &&
    [scope.included, scope.supporting, scope.zones].some((list) => sharesAHost(list, rule)) &&
    !coveringExclusion(scope, rule)
  );
}

/** Throws for a slip in what an approver narrows a proposal to. No entry could widen it. */
export function checkNarrowing(
  record: ProposalRecord,
  only: readonly string[],
  scope: Scope,
): void {
  checkTargets(only);
  const proposed = among(record.targets);
  for (const text of only) {
    if (withoutPath(text) !== text) throw new InputError(say.badTarget(text, say.noPath));
    const target = parseTarget(text);
    // A wildcard or a range of addresses is not one target.
    const single = target.kind !== 'malformed' && !/\*|^[\d.]+-[\d.]+$/.test(target.host);
    if (single && !proposed({ target, stage: target.port === null ? 'lookup' : 'connect' }))
      throw new InputError(say.badTarget(text, say.notProposed(record.index)));
    if (!(single && !target.network ? reach(scope, target, 'lookup').role : touches(scope, text)))
      throw new InputError(say.badTarget(text, say.outOfScope));
  }
}

/** With `run`, it is that run's proposal to go to one more host. */
export function appendProposal(
  tx: Transaction,
  ledger: Ledger,
  { digest, roe }: Authorization,
  input: ProposalInput,
  run?: number,
): number {
  const details = detailsOf(input);
  const longest = longestLife(roe);
  const life = Math.min(input.lifetime ?? longest ?? DEFAULT_LIFETIME_S, longest ?? MAX_LIFETIME_S);
  const event: ProposalEvent = {
    type: 'proposal',
    ...approvalScopeOf(input),
    targets: [...new Set(input.targets.map(withoutPath))],
    run,
    roe: digest,
    expires: new Date(tx.now + life * 1000).toISOString(),
    details_digest: ledger.keys.digest(tx.next, details),
  };
  return tx.append(event, Buffer.from(details));
}

/** Whether a record proposes exactly this. */
export function proposes(record: ProposalRecord, input: ProposalInput, { keys }: Ledger): boolean {
  const approvalScope = approvalScopeOf(input);
  return (
    (['actor', 'tool', 'action', 'second_action'] as const).every(
      (key) => record[key] === approvalScope[key],
    ) && record.details_digest === keys.digest(record.index, detailsOf(input))
  );
}

/** Null if they were destroyed, or are not the ones that the record names. */
export async function readDetails(record: ProposalRecord, ledger: Ledger): Promise<Details | null> {
  const text = (await ledger.attachment(record.index).catch(() => null))?.toString();
  const sound = text && ledger.keys.digest(record.index, text) === record.details_digest;
  return sound ? (JSON.parse(text) as Details) : null;
}
