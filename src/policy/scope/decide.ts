// The one decision function. It is pure: the time, DNS answers and approvals are arguments.
// It goes by the rules alone. A gate also refuses for its budget, its clock and its ledger.
import { actionsOf, type Conduct, foldTool, isHarsh, lists } from './actions.js';
import { destinationsOf } from './address.js';
import { endedSince } from './after-blackout.js';
import { reachByAddress } from './any-host.js';
import { reachCaller } from './callbacks.js';
import { ruleOver } from './criticality.js';
import { type Broadcasts, datagramFault } from './datagrams.js';
import { type Caller, gatedCallers, whyGated } from './gating.js';
import { reachNetwork } from './network.js';
import { actionsIn, programFault } from './programs.js';
import { narrower, type Reach, type Reached, type Role, reach } from './reach.js';
import { refusals as say } from './refusals.js';
import type { Request } from './request.js';
import type { Scope } from './scope.js';
import type { Malformed, Target } from './target.js';
import { strayOption, toolFault } from './tool-class.js';
import { type Blackout, inBlackout, type Span } from './window.js';

/** In order: a refusal gives the first that applies. */
export const REASONS = [
  'ok',
  'malformed_target',
  'closed',
  'unauthorized',
  'stopped',
  'out_of_scope',
  'forbidden',
  'not_started',
  'expired',
  'blackout',
  'rejected',
  'needs_approval',
  'distress',
  'over_budget',
  'unrecordable',
] as const;

export type Reason = (typeof REASONS)[number];

/** An ROE, compiled. */
export interface Policy {
  readonly scope: Scope;
  readonly conduct: Conduct;
  readonly window: Span;
  readonly blackouts: readonly Blackout[];
  readonly waitAfterBlackout?: boolean | undefined;
  readonly requiredHeaders?: readonly unknown[] | undefined;
}

/** Why there is no ROE to go by, and what to do about it. */
export interface Unauthorized {
  readonly unauthorized: string;
  /** The engagement is over, so no ROE will be in force again. */
  readonly closed?: true | undefined;
}

const causeOf = ({ unauthorized, closed }: Unauthorized): RefusalCause => [
  closed ? 'closed' : 'unauthorized',
  unauthorized,
];

export interface Facts {
  /** Milliseconds since 1970. */
  readonly now: number;
  /** The reason given, while the engagement is stopped. */
  readonly stopped?: string | undefined;
  /** That stop is a pause. Only the message differs. */
  readonly paused?: boolean | undefined;
  /** When testing was last resumed, or else the ROE was first put in force. */
  readonly resumed?: number | undefined;
  readonly approval?: 'approved' | 'rejected' | undefined;
  /** Hosts that are halted, and the signal that each gave. */
  readonly halted?: ReadonlyMap<string, string> | undefined;
  /** Whether the ROE's cap on bytes has been reached. */
  readonly exhausted?: boolean | undefined;
  /** Loopback ports on which Remit itself listens. */
  readonly listeners?: ReadonlySet<number> | undefined;
  readonly broadcasts?: Broadcasts | undefined;
}

interface DecisionBase {
  /** The entry as written that allowed or excluded the target. */
  readonly rule: string | null;
  /** Exclusions that apply to a part of what was asked about. */
  readonly limits: readonly string[];
  readonly action: string;
  readonly message: string;
}

export interface Allowed extends DecisionBase {
  readonly allowed: true;
  readonly reason: 'ok';
  readonly role: Role;
}

export interface Refused extends DecisionBase {
  readonly allowed: false;
  readonly reason: Exclude<Reason, 'ok'>;
}

export type Decision = Allowed | Refused;

export type RefusalCause = readonly [reason: Refused['reason'], message: string];

export function decide(policy: Policy | Unauthorized, request: Request, facts: Facts): Decision {
  const actions = actionsIn('conduct' in policy ? policy.conduct : undefined, request);
  const action = actions[0] as string;
  const names = request.also ? [request.target, ...request.also] : [request.target];
  const { target: first } = request;
  if (first.kind !== 'malformed' && first.elsewhere) names.push(...first.elsewhere);

  const malformed = names.find((name): name is Malformed => name.kind === 'malformed');
  if (malformed) return refuse(['malformed_target', say.malformed(malformed)], action);
  if ('unauthorized' in policy) return refuse(causeOf(policy), action);
  if (facts.stopped !== undefined)
    return refuse(['stopped', say.stopped(facts.stopped, facts.paused)], action);

  const [reached, target, namesATarget] = reachAll(policy.scope, names as Target[], request);
  if (!reached.role) {
    const isStranger = request.stage === 'callback' && reached.why === 'unlisted';
    const message = isStranger ? say.strangeCaller(target.host) : say.unreached(reached, target);
    return refuse(['out_of_scope', message], action, reached.rule?.text);
  }
  // Naming a supporting host as well must not lift what holds for a target.
  const strictest =
    namesATarget && reached.role !== 'target' ? { ...reached, role: 'target' as const } : reached;
  const cause =
    ownListener(request, facts) ??
    uncarried(policy, request, facts) ??
    forbidden(policy.conduct, request, actions, strictest) ??
    tooHarsh(policy.conduct, request, names as Target[], actions) ??
    untimely(policy, facts) ??
    unapproved(policy.conduct, request, strictest, facts) ??
    overdone(names as Target[], strictest, facts);
  if (cause) return refuse(cause, action, reached.rule.text);

  const limits = reached.limits.map((rule) => rule.text);
  const message = say.allowed(reached, target);
  const { role, rule } = reached;
  return { allowed: true, reason: 'ok', role, rule: rule.text, limits, action, message };
}

/** What would refuse every request at this moment, whatever its target. */
export function closure(policy: Policy | Unauthorized, facts: Facts): RefusalCause | null {
  if ('unauthorized' in policy) return causeOf(policy);
  if (facts.stopped !== undefined) return ['stopped', say.stopped(facts.stopped, facts.paused)];
  return untimely(policy, facts);
}

/** What forbids a caller from every target, so that nobody need be asked to approve. */
export function barred(
  conduct: Conduct,
  caller: Caller & { readonly command?: readonly string[] | undefined },
): RefusalCause | null {
  const actions = actionsOf(caller.action, caller.tool);
  const cause = forbidden(conduct, caller, actions, { role: 'target', methods: null });
  if (cause || caller.actor !== 'agent' || !caller.command) return cause;
  const stray = strayOption(conduct, caller.command);
  return stray === null ? null : ['forbidden', stray];
}

export function refuse(
  [reason, message]: RefusalCause,
  action: string,
  rule: string | null = null,
): Refused {
  return { allowed: false, reason, rule, limits: [], action, message };
}

/** Every name that a request goes by must be reached. Gives the name that settles it. */
function reachAll(
  scope: Scope,
  names: Target[],
  request: Request,
): [Reach, Target, namesATarget: boolean] {
  const { stage = 'ask', answer } = request;
  const first = names[0] as Target;
  if (stage === 'callback') {
    const caller = reachCaller(scope, first, answer);
    return [caller, first, caller.role === 'target'];
  }
  let all = first.network ? reachNetwork(scope, first.network) : reach(scope, first, stage, answer);
  let namesATarget = all.role === 'target';
  for (let at = 1; at < names.length && all.role; at++) {
    const name = names[at] as Target;
    const named = reach(scope, name, stage, answer);
    const each = named.role ? named : (reachByAddress(scope, name, request) ?? named);
    if (!each.role) return [each, name, false];
    namesATarget ||= each.role === 'target';
    all = narrower(all, each);
  }
  return [all, first, namesATarget];
}

const LOCALHOST = ['7f000001', `${'0'.repeat(31)}1`];

function ownListener(
  { target, answer, stage }: Request,
  { listeners }: Facts,
): RefusalCause | null {
  const { port, address, protocol } = target as Target;
  if (port === null || protocol || !listeners?.has(port) || stage === 'callback') return null;
  const hex = (address ?? answer?.address)?.hex;
  const own = hex !== undefined && destinationsOf(hex).some((end) => LOCALHOST.includes(end));
  return own ? ['out_of_scope', say.ownListener(port)] : null;
}

function uncarried(policy: Policy, request: Request, facts: Facts): RefusalCause | null {
  const fault = datagramFault(request, Boolean(policy.requiredHeaders?.length), facts.broadcasts);
  return fault === null ? null : ['forbidden', fault];
}

function forbidden(
  conduct: Conduct,
  request: Omit<Request, 'target'>,
  actions: readonly string[],
  { role, methods }: Pick<Reached, 'role' | 'methods'>,
): RefusalCause | null {
  const { stage, tool, actor, method } = request;
  const banned = actions.find((action) => lists(conduct.forbidden, action));
  if (banned) return ['forbidden', say.forbiddenAction(banned, conduct.forbidden)];
  const own = tool === undefined ? null : toolFault(conduct, foldTool(tool), actions);
  const fault = own ?? programFault(conduct, request);
  if (fault !== null) return ['forbidden', fault];
  if (methods && method !== undefined && !methods.includes(method)) {
    return ['forbidden', say.forbiddenMethod(methods)];
  }
  if (actor !== 'agent') return null;
  if (tool !== undefined && conduct.agentTools?.has(foldTool(tool)) === false) {
    return ['forbidden', say.unlistedTool(foldTool(tool))];
  }
  // An agent that only proposes still needs its model's API, which is a supporting host.
  if (conduct.level === 'L0' || (conduct.level === 'L1' && role !== 'supporting')) {
    return ['forbidden', say.level(conduct.level)];
  }
  // No door leaves an agent's supporting hosts unopened, but older ledgers hold such records.
  return stage === 'passthrough' && role !== 'supporting' ? ['forbidden', say.agentUnopened] : null;
}

function tooHarsh(
  { critical }: Conduct,
  { answer }: Request,
  names: Target[],
  actions: readonly string[],
): RefusalCause | null {
  if (critical.rules.length === 0) return null;
  const harsh = actions.find(isHarsh);
  const rule = harsh && ruleOver(critical, names, answer);
  return rule ? ['forbidden', say.critical(rule.text, harsh)] : null;
}

function untimely(policy: Policy, { now, resumed }: Facts): RefusalCause | null {
  const { window, blackouts } = policy;
  // Written so that a time that is not a number is refused.
  if (!(now >= window.start)) return ['not_started', say.notStarted(window.start)];
  if (now > window.end) return ['expired', say.expired(window.end)];
  const blackout = blackouts.find((each) => inBlackout(each, now));
  if (blackout) return ['blackout', say.blackout(blackout.text)];
  if (!policy.waitAfterBlackout || resumed === undefined) return null;
  const ended = endedSince(blackouts, Math.max(resumed, window.start), now);
  return ended === null ? null : ['blackout', say.afterBlackout(ended)];
}

function unapproved(
  conduct: Conduct,
  request: Request,
  { role }: Reached,
  { approval }: Facts,
): RefusalCause | null {
  if (role === 'supporting' || approval === 'approved') return null;
  const [caller] = gatedCallers(conduct, request);
  if (!caller) return null;
  return approval === 'rejected'
    ? ['rejected', say.rejected(actionsOf(caller.action, caller.tool)[0] as string)]
    : ['needs_approval', whyGated(conduct, caller) as string];
}

function overdone(
  names: Target[],
  { role }: Reached,
  { halted, exhausted }: Facts,
): RefusalCause | null {
  if (role === 'supporting') return null;
  const host = halted?.size ? names.find((name) => halted.has(name.host))?.host : undefined;
  if (host !== undefined) return ['distress', say.halted(host, halted?.get(host) as string)];
  return exhausted ? ['over_budget', say.exhausted] : null;
}
