// The scope half of `decide`: whether one host, port and path may be reached, and by which rule.
import { type Address, contains, destinationsOf, needsListing } from './address.js';
import { isHostName, registrableDomain } from './domain.js';
import { readingsOf } from './path.js';
import { portKey } from './ports.js';
import type { Answer, Stage } from './request.js';
import type { Key, RuleSet } from './rule.js';
import { extentOf, type Rule } from './rule.js';
import type { Scope } from './scope.js';
import type { Target } from './target.js';

/** `zone` is a name that may be looked up, and whose address has yet to be judged. */
export type Role = 'target' | 'supporting' | 'zone';

export interface Reached {
  readonly role: Role;
  readonly rule: Rule;
  /** Exclusions that apply to a part of what was asked about. */
  readonly limits: readonly Rule[];
  /** The methods allowed, or null for any. */
  readonly methods: readonly string[] | null;
}

export interface Unreached {
  readonly role: null;
  readonly why:
    | 'excluded'
    | 'unlisted'
    | 'partly_listed'
    | 'supporting'
    | 'zone'
    | 'unlisted_address'
    | 'unexpected_address'
    | 'third_party'
    | 'ambiguous_path'
    | 'must_be_opened';
  /** The exclusion that refused it. */
  readonly rule: Rule | null;
  /** The entries that say what is allowed instead. */
  readonly instead: readonly Rule[];
  /** The alias, address or excluded name at fault, where that is not the target's own host. */
  readonly through: string | null;
}

export type Reach = Reached | Unreached;

interface Question {
  readonly scope: Scope;
  readonly target: Target;
  /** The target's `portKey`. */
  readonly port: number | null;
  readonly stage: Stage;
  readonly answer: Answer | undefined;
  /** Whether a later stage will be judged, so that it is enough if a part could be allowed. */
  readonly partial: boolean;
  /** A site may be served over QUIC on any port, so the path and method rules of them all count. */
  readonly quic: boolean;
}

const NONE: readonly Rule[] = [];
const NO_ALIASES: readonly string[] = [];

export function unreached(
  why: Unreached['why'],
  rule: Rule | null = null,
  instead = NONE,
  through: string | null = null,
): Unreached {
  return { role: null, why, rule, instead, through };
}

export function reach(scope: Scope, target: Target, stage: Stage, answer?: Answer): Reach {
  const question = {
    scope,
    target,
    port: portKey(target),
    stage,
    answer,
    partial: stage === 'lookup' || stage === 'connect',
    quic: stage === 'passthrough' && target.protocol === 'udp',
  };
  if (target.path === null) return reachReading(question, null);
  const readings = readingsOf(target.path);
  if (!readings) {
    const whole = reachReading({ ...question, partial: false }, null);
    if (whole.role && whole.limits.length === 0) return whole;
    return whole.role || whole.why === 'partly_listed' ? unreached('ambiguous_path') : whole;
  }
  let result = reachReading(question, readings[0] as string);
  for (let at = 1; at < readings.length; at++) {
    result = narrower(result, reachReading(question, readings[at] as string));
  }
  return result;
}

/** What is left when both must hold. An exclusion is named first, and the earliest of them. */
export function narrower(a: Reach, b: Reach): Reach {
  if (!a.role && !b.role) return b.rule && (!a.rule || b.rule.order < a.rule.order) ? b : a;
  if (!a.role) return a;
  if (!b.role) return b;
  const methods = a.methods?.filter((method) => b.methods?.includes(method) ?? true) ?? b.methods;
  const { role, rule } = a.role === 'target' && b.role !== 'target' ? b : a;
  return { role, rule, methods, limits: [...new Set([...a.limits, ...b.limits])] };
}

function reachReading(question: Question, reading: string | null): Reach {
  const { scope, target, stage, answer } = question;
  const key = keyOf(target);
  const limits: Rule[] = [];
  const address = target.address ?? answer?.address ?? null;

  let refusal = target.address ? null : exclusion(question, key, key, reading, limits, null);
  for (const alias of answer?.aliases ?? NO_ALIASES) {
    const aliasKey: Key = { kind: 'name', value: alias };
    refusal ??= exclusion(question, aliasKey, aliasKey, reading, limits, alias);
  }
  if (address) refusal ??= addressExclusion(question, address, reading, limits);
  if (refusal) return refusal;
  if (key.kind === 'name' && !isHostName(key.value)) return unreached('unlisted');

  const included = covering(question, scope.included, key, reading);
  if (included.length > 0) {
    const asBare = target.address && excludedByName(question, target.address, reading, limits);
    return asBare || thirdParty(question) || listed(question, 'target', included, reading, limits);
  }
  const supporting = covering(question, scope.supporting, key, reading);
  if (supporting.length > 0) {
    const web = stage !== 'ask' && stage !== 'stream' && !target.protocol;
    return web
      ? listed(question, 'supporting', supporting, reading, limits)
      : unreached('supporting');
  }
  const [zone] = scope.zones.find(key);
  if (zone) return inZone(question, zone, address, reading, limits);
  const instead = scope.included.find(key);
  if (instead.length > 0) return unreached('partly_listed', null, instead);
  const supported = scope.supporting.find(key);
  return unreached(supported.length > 0 ? 'supporting' : 'unlisted', null, supported);
}

export function keyOf({ kind, host, address }: Target): Key {
  if (address) return { kind: 'address', value: address.hex };
  return { kind: kind === 'identifier' ? 'identifier' : 'name', value: host };
}

function covering(
  question: Question,
  index: RuleSet,
  key: Key,
  reading: string | null,
): readonly Rule[] {
  const { port } = question;
  const rules = index.find(key, port, reading);
  const covers = (rule: Rule): boolean => {
    const extent = extentOf(rule, port, reading);
    return extent === 'all' || (extent === 'some' && question.partial);
  };
  if (rules.length > 1) return rules.filter(covers);
  return rules.length === 1 && covers(rules[0] as Rule) ? rules : NONE;
}

/** The first exclusion of `key` that applies in full. Those that apply in part go to `limits`. */
function exclusion(
  question: Question,
  key: Key,
  exceptKey: Key,
  reading: string | null,
  limits: Rule[],
  through: string | null,
): Unreached | null {
  const { port, quic } = question;
  for (const rule of question.scope.excluded.find(key, quic ? null : port, reading)) {
    const extent = quic && rule.path ? 'some' : extentOf(rule, port, reading);
    if (extent === 'none') continue;
    if (rule.except && covering(question, rule.except, exceptKey, reading).length > 0) continue;
    if (extent === 'all') return unreached('excluded', rule, NONE, through);
    if (!limits.includes(rule)) limits.push(rule);
  }
  return null;
}

function addressExclusion(
  question: Question,
  address: Address,
  reading: string | null,
  limits: Rule[],
): Unreached | null {
  const through = question.target.address ? null : address.text;
  const own: Key = { kind: 'address', value: address.hex };
  for (const value of destinationsOf(address.hex)) {
    const refusal = exclusion(question, { kind: 'address', value }, own, reading, limits, through);
    if (refusal) return refusal;
  }
  return null;
}

/** An address that is allowed only as an address is refused if an excluded name lives there. */
function excludedByName(
  question: Question,
  address: Address,
  reading: string | null,
  limits: Rule[],
): Unreached | null {
  if (question.scope.excludedNames.size === 0) return null;
  for (const hex of destinationsOf(address.hex)) {
    for (const value of question.scope.excludedNames.get(hex) ?? []) {
      const key: Key = { kind: 'name', value };
      const refusal = exclusion(question, key, key, reading, limits, value);
      if (refusal) return refusal;
    }
  }
  return null;
}

/** Where the ROE has `alias_domains`, an alias stays in the target's domain, the scope or those. */
function thirdParty({ scope, target, answer }: Question): Unreached | null {
  const { aliasDomains, included } = scope;
  if (!aliasDomains || target.address || !answer?.aliases.length) return null;
  const own = registrableDomain(target.host) ?? target.host;
  const foreign = answer.aliases.find(
    (value) =>
      registrableDomain(value) !== own &&
      !aliasDomains.some((domain) => value === domain || value.endsWith(`.${domain}`)) &&
      included.find({ kind: 'name', value }).length === 0,
  );
  return foreign === undefined ? null : unreached('third_party', null, NONE, foreign);
}

function listed(
  question: Question,
  role: Role,
  rules: readonly Rule[],
  reading: string | null,
  limits: readonly Rule[],
): Reach {
  const address = question.target.address ? null : question.answer?.address;
  const refusal = address && strayAddress(question, rules, address, reading);
  if (refusal) return refusal;
  const limited = rules.every((rule) => rule.methods);
  const methods = limited ? [...new Set(rules.flatMap((rule) => rule.methods ?? []))] : null;
  if (mustBeOpened(question, rules, limited, limits))
    return unreached('must_be_opened', limits[0] ?? null);
  return { role, rule: rules[0] as Rule, limits, methods };
}

/** An excluded path is no bar to UDP other than QUIC, but an entry with methods is for HTTP alone. */
function mustBeOpened(
  { scope, target, stage, quic }: Question,
  rules: readonly Rule[],
  byMethod: boolean,
  limits: readonly Rule[],
): boolean {
  if (stage !== 'stream' && stage !== 'passthrough') return byMethod && target.protocol === 'udp';
  if (byMethod || limits.length > 0) return true;
  if (!quic || rules.some(({ ports, methods }) => !ports && !methods)) return false;
  return scope.included.find(keyOf(target)).some(({ path, methods }) => path || methods);
}

/** A name may lead only where `resolves_to` says, and to a special address only where listed. */
function strayAddress(
  question: Question,
  rules: readonly Rule[],
  address: Address,
  reading: string | null,
): Unreached | null {
  const pinned = rules.filter((rule) => rule.resolvesTo);
  if (pinned.length > 0) {
    const expected = pinned.some((rule) => rule.resolvesTo?.some((r) => contains(r, address.hex)));
    return expected ? null : unreached('unexpected_address', null, pinned, address.text);
  }
  if (!needsListing(address.hex)) return null;
  const key: Key = { kind: 'address', value: address.hex };
  const inScope = covering(question, question.scope.included, key, reading).length > 0;
  return inScope ? null : unreached('unlisted_address', null, NONE, address.text);
}

function inZone(
  question: Question,
  zone: Rule,
  address: Address | null,
  reading: string | null,
  limits: Rule[],
): Reach {
  if (question.stage === 'lookup') return { role: 'zone', rule: zone, limits, methods: null };
  if (!address) return unreached('zone', null, [zone]);
  const key: Key = { kind: 'address', value: address.hex };
  const included = covering(question, question.scope.included, key, reading);
  if (included.length === 0) return unreached('zone', null, [zone], address.text);
  return (
    excludedByName(question, address, reading, limits) ??
    listed(question, 'target', included, reading, limits)
  );
}
