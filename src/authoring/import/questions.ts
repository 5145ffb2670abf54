// An inclusion with anything on it that was not understood is held out until a person answers.
import { quote } from '../../policy/scope/messages.js';
import type { Reading, SourceEntry, Unknown } from './source.js';
import { interpret } from './spelling.js';

/** `leave` is neither allowed nor excluded. `ports` is for a column. */
export const ANSWERS = ['in', 'out', 'leave', 'ports'] as const;
export type Answer = (typeof ANSWERS)[number];

/** By a question's key. A column's name alone answers for each of its values. */
export type Answers = Readonly<Record<string, Answer>>;

export interface Question extends Unknown {
  readonly key: string;
  /** Completes "These hosts are …". */
  readonly about: string;
  readonly entries: { readonly text: string; readonly source: string }[];
}

export interface Settled {
  readonly entry: SourceEntry;
  readonly reading: Reading;
  /** It stands among the exclusions only until it is answered for. */
  readonly held?: true;
}

const keyOf = ({ text, value }: Unknown): string =>
  value === undefined ? text : `${text}: ${value || '(blank)'}`;

/** A key may be typed in any case. Its other signs count, since ✓ and ✗ are answers. */
const fold = (key: string): string =>
  key
    .normalize()
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .replace(/^[# ]+(?=.)|(?<=.)[: ]+$/g, '');

export function about({ kind, text, value }: Unknown): string {
  if (kind === 'heading') return `under ${quote(text)}`;
  if (kind === 'sheet') return `on the sheet ${quote(text)}`;
  if (kind === 'remark') return `beside the remark ${quote(text)}`;
  if (kind === 'mention') return `named in the remark ${quote(value ?? '')}`;
  if (kind === 'look') return text;
  if (value === undefined) return `in the column ${quote(text)}`;
  return `${value === '' ? 'left blank' : `marked ${quote(value)}`} in the column ${quote(text)}`;
}

export class Questions {
  readonly #answers: ReadonlyMap<string, Answer>;
  readonly #unused: Map<string, string>;
  readonly #open = new Map<string, Question>();

  constructor(answers: Answers) {
    this.#answers = new Map(Object.entries(answers).map(([key, answer]) => [fold(key), answer]));
    this.#unused = new Map(Object.keys(answers).map((key) => [fold(key), key]));
  }

  get open(): Question[] {
    return [...this.#open.values()];
  }

  /** The keys of the answers that nothing asked for. */
  get unused(): string[] {
    return [...this.#unused.values()];
  }

  settle(entry: SourceEntry): Settled {
    const reading = interpret(entry);
    if (entry.side === 'out') return { entry, reading };
    const remark = reading.fate === 'needs_review' ? reading.remark : undefined;
    const unknown = [...(entry.unknown ?? [])];
    if (remark !== undefined) unknown.push({ kind: 'remark', text: remark });
    if (unknown.length === 0) return { entry, reading };

    const answers = unknown.map((each) => this.#answerTo(each));
    if (answers.includes('out')) return this.settle(asExclusion(entry));
    if (answers.includes('leave')) return { entry, reading: { fate: 'left_out' } };
    const open = unknown.filter((_, at) => answers[at] === undefined);
    if (open.length > 0) return this.#hold(entry, open);
    const ports = unknown.flatMap(({ value }, at) => (answers[at] === 'ports' ? [value] : []));
    const listed = [entry.ports, ...ports].filter(Boolean).join(', ');
    const confirmed = { ...entry, ports: listed || undefined, confirmed: true };
    return { entry: confirmed, reading: interpret(confirmed) };
  }

  #answerTo(unknown: Unknown): Answer | undefined {
    const keys = [keyOf(unknown), unknown.text].map(fold);
    for (const key of keys) this.#unused.delete(key);
    const answer = keys.map((key) => this.#answers.get(key)).find(Boolean);
    const isCell = unknown.kind === 'column' && unknown.value !== undefined;
    return answer === 'ports' && !isCell ? undefined : answer;
  }

  #hold(entry: SourceEntry, open: readonly Unknown[]): Settled {
    for (const unknown of open) {
      const key = unknown.kind === 'mention' ? unknown.text : keyOf(unknown);
      const question = this.#open.get(fold(key)) ?? {
        ...unknown,
        key,
        about: about(unknown),
        entries: [],
      };
      question.entries.push({ text: entry.text, source: entry.where });
      this.#open.set(fold(key), question);
    }
    const doubt = `It is ${open.map(about).join(', and ')}, which was not understood.`;
    const held = { ...asExclusion(entry), ports: undefined, doubt };
    return { entry: held, reading: interpret(held), held: true };
  }
}

export function asExclusion(entry: SourceEntry): SourceEntry {
  if (entry.side === 'out') return entry;
  const meaning = entry.meaning?.map(({ host, ports }) => (ports ? { host, ports } : { host }));
  if (meaning?.length) return { ...entry, side: 'out', meaning };
  return { ...entry, side: 'out', meaning: undefined, doubt: undefined };
}
