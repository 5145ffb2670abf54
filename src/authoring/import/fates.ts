// Gives each source entry its one fate, and builds the lists of the draft from them.

import { quote } from '../../policy/scope/messages.js';
import { isDiagnosticText, parsePattern, type Side } from '../../policy/scope/pattern.js';
import { compileScope, type EntryFields, type Scope } from '../../policy/scope/scope.js';
import { type Listed, settleContradictions } from './contradictions.js';
import { type Answers, asExclusion, Questions, type Settled } from './questions.js';
import { carveOutsOf, isSweptIn, mentionsIn } from './remarks.js';
import type { Reading, SourceEntry } from './source.js';
import { entriesOf } from './spelling/reading.js';
import { interpret } from './spelling.js';

export interface Fate {
  /** Where a person finds the entry, such as `scope.csv:12`. */
  readonly source: string;
  readonly side: Side;
  readonly text: string;
  readonly fate: Reading['fate'];
  /** What the draft holds for it. */
  readonly entries: readonly EntryFields[];
  /** An asset's. */
  readonly kind?: string;
  readonly reason?: string;
  /** Whether it stops `sign` and `authorize`. */
  readonly blocks?: boolean;
  /** It is excluded only until a question is answered. */
  readonly held?: true;
}

export interface Review {
  readonly text: string;
  readonly side: Side;
  readonly reason: string;
  readonly source: string;
  readonly meanwhile?: readonly string[];
  readonly blocks?: boolean;
}

export interface Lists {
  readonly in_scope_targets: readonly EntryFields[];
  readonly out_of_scope_targets: readonly EntryFields[];
  readonly non_network_assets: readonly { asset: string; kind: string; side: Side }[];
  readonly rules: readonly string[];
  readonly needs_review: readonly Review[];
}

/** The reason given for an exclusion that only stands in for an answer. */
export const HELD = 'held until it is reviewed';

const STRENGTH = { provisional: 0, held: 1, doubtful: 2, read: 3 } as const;

/** One side of the scope. Entries that mean the same are listed once, however they are spelt. */
class SideList {
  readonly #byMeaning = new Map<string, Listed>();

  get all(): Listed[] {
    return [...this.#byMeaning.values()];
  }

  add(fields: EntryFields, entry: SourceEntry, standing: Listed['standing']): Listed {
    const { host, ports, depth, methods, resolves_to, except } = fields;
    const pattern = parsePattern(host, entry.side, ports);
    const place = isDiagnosticText(pattern)
      ? [host, ports]
      : [pattern.hosts, pattern.ports, pattern.path];
    const held = standing === 'held';
    const key = JSON.stringify([place, depth, methods, resolves_to, except, held]);
    const exact = entry.meaning !== undefined;
    const remark = held ? HELD : entry.notes;
    const notes = remark ? { [entry.side === 'in' ? 'notes' : 'reason']: remark } : {};
    const listed = this.#byMeaning.get(key) ?? { fields: { ...fields, ...notes }, standing, exact };
    // Of two that mean the same, the surer inclusion counts, and the less sure exclusion.
    const surer = STRENGTH[standing] > STRENGTH[listed.standing];
    if (surer === (entry.side === 'in')) listed.standing = standing;
    listed.exact ||= exact;
    this.#byMeaning.set(key, listed);
    return listed;
  }
}

const scopeOf = (sides: Record<Side, SideList>): Scope =>
  compileScope({
    in_scope_targets: sides.in.all.map(({ fields }) => fields),
    out_of_scope_targets: sides.out.all.map(({ fields }) => fields),
  });

/** The hosts that are named in remarks that were not understood, and that a wider inclusion lets in. */
function sweptIn(
  entries: readonly SourceEntry[],
  unread: ReadonlySet<string>,
  sides: Record<Side, SideList>,
): SourceEntry[] {
  const named = entries.flatMap((entry) => {
    if (entry.mentioned) return [entry];
    if (entry.side === 'out' || entry.vouched || entry.meaning) return [];
    const remarks = (entry.unknown ?? []).filter(
      ({ kind }) => kind === 'remark' || kind === 'column',
    );
    const texts = remarks.map(({ text, value }) => value ?? text);
    if (unread.has(entry.text)) texts.push(entry.text);
    return texts.flatMap((text) => mentionsIn(text, entry.where));
  });
  if (named.length === 0) return [];
  const scope = scopeOf(sides);
  return [
    ...new Map(named.map((entry) => [`${entry.mentioned} ${entry.text}`, entry])).values(),
  ].filter((entry) =>
    entriesOf(interpret(asExclusion(entry))).some((place) =>
      isSweptIn(scope, place, entry.mentioned === 'doubted'),
    ),
  );
}

/** Excludes what remarks take out of the inclusions, and gives the reason to review each. */
function carveOut(
  placed: readonly Settled[],
  sides: Record<Side, SideList>,
): Map<SourceEntry, string> {
  const reasons = new Map<SourceEntry, string>();
  let scope: Scope | undefined;
  for (const { entry, reading } of placed) {
    const places = carveOutsOf(entry, reading).filter((place) => {
      scope ??= scopeOf(sides);
      return isSweptIn(scope, place);
    });
    if (places.length === 0) continue;
    const notes = `named in a remark on ${quote(entry.text)}`;
    for (const place of places) sides.out.add(place, { ...entry, side: 'out', notes }, 'read');
    const names = [...new Set(places.map(({ host }) => quote(host)))].join(', ');
    reasons.set(
      entry,
      `It seems to take out ${names}, so that is excluded. Confirm that this is meant.`,
    );
  }
  return reasons;
}

export function assignFates(
  entries: readonly SourceEntry[],
  answers: Answers = {},
): { fates: Fate[]; lists: Lists; questions: Questions } {
  const sides = { in: new SideList(), out: new SideList() };
  const questions = new Questions(answers);
  const place = (written: SourceEntry): Settled & { listed: Listed[] } => {
    const { entry, reading, held } = questions.settle(written);
    const doubt = reading.fate === 'needs_review' && (reading.blocks ? 'provisional' : 'doubtful');
    const standing = held ? 'held' : doubt || 'read';
    const listed = entriesOf(reading).map((each) => sides[entry.side].add(each, entry, standing));
    return { entry, reading, listed, ...(held && { held }) };
  };
  const placed = entries.filter(({ mentioned }) => !mentioned).map(place);
  const carved = carveOut(placed, sides);
  const unread = placed.flatMap(({ entry, reading }) =>
    reading.fate === 'needs_review' ? entry.text : [],
  );
  for (const entry of sweptIn(entries, new Set(unread), sides)) placed.push(place(entry));
  const contradictions = settleContradictions(sides.in.all, sides.out.all);
  const kept = (list: readonly Listed[]): EntryFields[] =>
    list.filter((each) => contradictions.get(each)?.kept ?? true).map(({ fields }) => fields);

  const fates = placed.map(({ entry, reading, listed, held }): Fate => {
    const { where, side, text } = entry;
    const fate = { source: where, side, text, fate: reading.fate, entries: kept(listed) };
    if (reading.fate === 'asset') return { ...fate, kind: reading.kind };
    const doubt = reading.fate === 'needs_review' ? reading : null;
    const reasons = [
      doubt?.reason,
      carved.get(entry),
      ...listed.map((each) => contradictions.get(each)?.reason),
    ];
    const reason = [...new Set(reasons)].filter(Boolean).join(' ');
    if (!doubt && reason === '') return fate;
    return {
      ...fate,
      fate: 'needs_review',
      reason,
      blocks: doubt?.blocks ?? false,
      ...(held && { held }),
    };
  });
  const having = (wanted: Fate['fate']): Fate[] => fates.filter(({ fate }) => fate === wanted);
  const lists: Lists = {
    in_scope_targets: kept(sides.in.all),
    out_of_scope_targets: kept(sides.out.all),
    non_network_assets: having('asset').map(({ text, kind = 'other', side }) => ({
      asset: text,
      kind,
      side,
    })),
    rules: having('rule').map(({ text }) => `Out of scope: ${text}`),
    needs_review: having('needs_review').map(reviewOf),
  };
  return { fates, lists, questions };
}

function reviewOf({ text, side, reason = '', source, entries, blocks }: Fate): Review {
  return {
    text,
    side,
    reason,
    source,
    ...(entries.length > 0 && { meanwhile: entries.map(({ host }) => host) }),
    ...(side === 'out' && { blocks: blocks === true }),
  };
}
