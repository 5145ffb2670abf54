import type { PolicySnapshot } from '../ledger/authority/policy-loader.js';
import type { LedgerKeys } from '../ledger/keys.js';
import type { Transaction } from '../ledger/ledger.js';
import { actionsOf } from '../policy/scope/actions.js';
import { criticalityOf } from '../policy/scope/criticality.js';
import { registrableDomain } from '../policy/scope/domain.js';
import type { Request } from '../policy/scope/request.js';
import type { Malformed, Target } from '../policy/scope/target.js';
import { recordedPath } from '../policy/scope/telling-path.js';
import { toolName } from '../policy/scope/tool-name.js';
import type { DecisionEvent, Door } from '../records/events.js';
import type { Judgement } from './judge.js';

/** Text that a tool chose is kept no longer than a DNS name can be. */
const MAX_TEXT = 255;
const MAX_NAME = 32;
const MAX_MESSAGE = 1000;

const clip = (text: string, length = MAX_TEXT): string =>
  text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;

const nameOf = (name: Target | Malformed): string =>
  name.kind === 'malformed' ? '?' : clip(name.host) + (name.port === null ? '' : `:${name.port}`);

/** The run's own tool sent it, and goes by no other name. */
const addsNothing = ({ tool, programs = [] }: Request): boolean =>
  programs.every(({ name, also, unknown }) => name === tool && !also && !unknown);

export interface Origin {
  readonly door: Door;
  readonly keys: LedgerKeys;
}

/** What the ledger keeps of one decision. */
export function decisionEvent(
  request: Request,
  decision: Judgement,
  { terms, authorization }: PolicySnapshot,
  tx: Transaction,
  { door, keys }: Origin,
  run: number | undefined,
): DecisionEvent {
  const { answer, stage = 'ask' } = request;
  const target = request.target.kind === 'malformed' ? null : request.target;
  const path = target && 'scope' in terms && recordedPath(terms, request, decision, tx.now);
  const aliases = answer?.aliases.length ? answer.aliases : undefined;
  const domain = target && aliases && registrableDomain(target.host);
  const tool = request.tool && clip(toolName(request.tool));
  const programs = addsNothing(request)
    ? undefined
    : request.programs?.map(({ pid: _, ...named }) => named);
  const runAction = programs && actionsOf(request.action, request.tool)[0];
  return {
    type: 'decision',
    door,
    advisory: stage === 'ask' || undefined,
    run,
    actor: request.actor ?? 'person',
    identity: request.identity && clip(request.identity, MAX_NAME),
    tool: programs?.[0]?.name ?? tool,
    programs,
    run_tool: programs && tool,
    run_action: runAction === decision.action ? undefined : runAction && clip(runAction),
    action: clip(decision.action),
    stage,
    host: target && clip(target.host),
    port: target?.port ?? undefined,
    protocol: target?.protocol,
    method: request.method,
    path: path || undefined,
    path_digest: target?.path ? keys.digest(tx.next, target.path) : undefined,
    also: request.also?.map(nameOf),
    address: answer?.address?.text,
    aliases,
    alias_elsewhere: aliases?.some((alias) => registrableDomain(alias) !== domain) || undefined,
    criticality: 'scope' in terms ? criticalityOf(terms.conduct, request) : undefined,
    reason: decision.reason,
    role: decision.allowed ? decision.role : undefined,
    rule: decision.rule,
    roe: authorization?.digest ?? null,
    scope_ref: decision.allowed ? `${target?.host}::${decision.action}::${tx.time}` : undefined,
    approval: decision.approval,
    message: decision.allowed ? undefined : clip(decision.message, MAX_MESSAGE),
  };
}
