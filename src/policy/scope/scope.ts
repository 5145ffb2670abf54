// Compiles the scope lists of an ROE into indexes, and reports each entry that it cannot read.
import { parseAddress, parseRange, type Range } from './address.js';
import { type DiagnosticText, entryFaults as faults } from './messages.js';
import {
  carriedRange,
  isDiagnosticText,
  mentionedHosts,
  oneLevel,
  parsePattern,
  piecesOf,
  type Side,
} from './pattern.js';
import { WEBSITE_PORTS } from './ports.js';
import type { Rule } from './rule.js';
import { RuleIndex } from './rule-index.js';

export interface EntryFields {
  readonly host: string;
  readonly ports?: readonly (number | string)[] | undefined;
  readonly depth?: 1 | undefined;
  readonly methods?: readonly string[] | undefined;
  readonly resolves_to?: readonly string[] | undefined;
  readonly except?: readonly Entry[] | undefined;
  readonly permanent?: boolean | undefined;
}

export type Entry = string | EntryFields;

export interface ScopeLists {
  readonly in_scope_targets?: readonly Entry[] | undefined;
  readonly out_of_scope_targets?: readonly Entry[] | undefined;
  readonly supporting_hosts?: readonly Entry[] | undefined;
  readonly resolvable_zones?: readonly string[] | undefined;
  readonly callback_sources?: readonly string[] | undefined;
  readonly alias_domains?: readonly string[] | undefined;
}

/** Keys and list positions that lead to a value in the ROE. */
export type Place = readonly (string | number)[];

export interface ValueDiagnostic extends DiagnosticText {
  readonly severity: 'error' | 'warning';
  readonly at: Place;
}

export interface Scope {
  readonly included: RuleIndex;
  readonly excluded: RuleIndex;
  readonly supporting: RuleIndex;
  readonly zones: RuleIndex;
  /** Hosts that may connect in to a listener, besides the targets. They may not be reached. */
  readonly callbackSources: RuleIndex;
  /** The only other domains into which a target may be an alias, or null for any. */
  readonly aliasDomains: readonly string[] | null;
  /** The excluded names that resolved to each address (`Address.hex`) at authorization. */
  readonly excludedNames: ReadonlyMap<string, readonly string[]>;
}

export const fieldsOf = (entry: Entry): EntryFields =>
  typeof entry === 'string' ? { host: entry } : entry;

export function compileScope(lists: ScopeLists, diagnostics: ValueDiagnostic[] = []): Scope {
  const list = (key: keyof ScopeLists, side: Side): Rule[] =>
    compileList(lists[key] ?? [], side, [key], diagnostics);
  return {
    included: new RuleIndex(list('in_scope_targets', 'in')),
    excluded: new RuleIndex(list('out_of_scope_targets', 'out')),
    supporting: new RuleIndex(list('supporting_hosts', 'in').map(forWebUse)),
    zones: new RuleIndex(compileZones(lists.resolvable_zones ?? [], diagnostics)),
    callbackSources: new RuleIndex(compileSources(lists.callback_sources ?? [], diagnostics)),
    aliasDomains: lists.alias_domains ? compileDomains(lists.alias_domains, diagnostics) : null,
    excludedNames: new Map(),
  };
}

/** The scope with what the ledger adds to the ROE: resolved exclusions and supporting hosts. */
export function extendScope(
  scope: Scope,
  resolved: Readonly<Record<string, readonly string[]>>,
  added: readonly Entry[],
): Scope {
  const excludedNames = new Map<string, string[]>();
  for (const [name, addresses] of Object.entries(resolved)) {
    for (const text of addresses) {
      const hex = parseAddress(text)?.hex;
      if (hex) excludedNames.set(hex, [...(excludedNames.get(hex) ?? []), name]);
    }
  }
  const signed = scope.supporting.rules;
  const extra = compileList(added, 'in', [], []).map((rule) => ({
    ...forWebUse(rule),
    order: (signed.at(-1)?.order ?? 0) + 1 + rule.order,
  }));
  return { ...scope, excludedNames, supporting: new RuleIndex([...signed, ...extra]) };
}

const forWebUse = (rule: Rule): Rule => ({ ...rule, ports: rule.ports ?? WEBSITE_PORTS });

function compileList(
  entries: readonly Entry[],
  side: Side,
  at: Place,
  diagnostics: ValueDiagnostic[],
): Rule[] {
  return entries.flatMap((entry, order) => {
    const place = [...at, order];
    const rule = compileEntry(fieldsOf(entry), side, order, place, diagnostics);
    if (side === 'in') return rule ? [rule] : [];
    if (!rule) return salvage(fieldsOf(entry).host, order);
    const pieces = piecesOf(rule.text).flatMap((host) => {
      const piece = compileEntry({ ...fieldsOf(entry), host }, side, order, place, []);
      return piece ? [{ ...piece, text: rule.text }] : [];
    });
    return [rule, ...pieces].flatMap((each) => {
      const carried = carriedRange(each);
      return carried ? [each, { ...each, hosts: carried }] : [each];
    });
  });
}

function compileEntry(
  entry: EntryFields,
  side: Side,
  order: number,
  at: Place,
  diagnostics: ValueDiagnostic[],
): Rule | null {
  const pattern = parsePattern(entry.host, side, entry.ports);
  if (isDiagnosticText(pattern)) {
    diagnostics.push({ ...pattern, severity: 'error', at });
    return null;
  }
  if (pattern.warning) diagnostics.push({ ...pattern.warning, severity: 'warning', at });
  const hosts = entry.depth ? oneLevel(pattern.hosts) : pattern.hosts;
  if (!hosts) {
    diagnostics.push({ ...faults.depth(entry.host), severity: 'error', at });
    return null;
  }
  if (entry.permanent && entry.except)
    diagnostics.push({ ...faults.permanentExcept(entry.host), severity: 'error', at });
  const resolvesTo: Range[] = [];
  entry.resolves_to?.forEach((text, position) => {
    const range = parseRange(text.trim());
    if (range && !range.hostBits) resolvesTo.push(range);
    else {
      const place = [...at, 'resolves_to', position];
      diagnostics.push({ ...faults.badRange(text), severity: 'error', at: place });
    }
  });
  const except = entry.except && compileList(entry.except, 'in', [...at, 'except'], diagnostics);
  return {
    hosts,
    ports: pattern.ports,
    path: pattern.path,
    text: entry.host,
    order,
    methods: entry.methods?.map((method) => method.toUpperCase()) ?? null,
    resolvesTo: entry.resolves_to ? resolvesTo : null,
    except: except ? new RuleIndex(except) : null,
  };
}

/** An unreadable exclusion still excludes each host that it mentions. */
function salvage(text: string, order: number): Rule[] {
  const whole = isDiagnosticText(parsePattern(text, 'out')) ? mentionedHosts(text) : [text];
  return whole.map((host) => ({ ...(compileEntry({ host }, 'out', order, [], []) as Rule), text }));
}

function compileDomains(domains: readonly string[], diagnostics: ValueDiagnostic[]): string[] {
  return domains.flatMap((text, order) => {
    const host = text.trim().replace(/^\*\./, '');
    const hosts = /[*:/]/.test(host) ? null : compileEntry({ host }, 'in', order, [], [])?.hosts;
    if (hosts?.kind === 'name' && hosts.name.includes('.')) return [hosts.name];
    diagnostics.push({
      ...faults.badDomain(text),
      severity: 'error',
      at: ['alias_domains', order],
    });
    return [];
  });
}

/** A caller shows only its address, so a source is an address, a range, or a name that can be looked up. */
function compileSources(sources: readonly string[], diagnostics: ValueDiagnostic[]): Rule[] {
  return sources.flatMap((host, order) => {
    const at = ['callback_sources', order];
    const rule = compileEntry({ host }, 'in', order, at, diagnostics);
    if (!rule) return [];
    const isHost =
      rule.hosts.kind === 'addresses' || (rule.hosts.kind === 'name' && !host.includes('*'));
    if (isHost && !rule.ports && !rule.path) return [rule];
    diagnostics.push({ ...faults.badSource(host), severity: 'error', at });
    return [];
  });
}

function compileZones(zones: readonly string[], diagnostics: ValueDiagnostic[]): Rule[] {
  return zones.flatMap((text, order) => {
    const at = ['resolvable_zones', order];
    const name = text.trim().replace(/^\*\./, '');
    const rule = /[*:/]/.test(name)
      ? null
      : compileEntry({ host: `*.${name}` }, 'in', order, at, []);
    if (rule?.hosts.kind === 'name')
      return [{ ...rule, text, hosts: { ...rule.hosts, self: true } }];
    diagnostics.push({ ...faults.badZone(text), severity: 'error', at });
    return [];
  });
}
