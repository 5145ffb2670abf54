// Changes findings in one transaction, however many processes are at it.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Engagement } from '../../base/engagement.js';
import { InputError, messageOf } from '../../base/errors.js';
import type { Ledger, Transaction } from '../../ledger/ledger.js';
import { quote } from '../../policy/scope/messages.js';
import { type Finding, type Proof, readFindings, SEVERITIES, unprovenHosts } from './finding.js';
import type { Fields, Place } from './finding-input.js';
import { findingMarkdown } from './finding-markdown.js';
import { isDuplicate, likenesses, merge, union } from './finding-merge.js';
import { appendVersion } from './versions.js';

/** Holds the index of the newest version of any finding. */
const METER = 'findings';

export interface Entry<Where = Place> {
  readonly kind: Finding['kind'];
  readonly place: Where;
  readonly fields: Fields & Pick<Finding, 'title' | 'design' | 'marks'>;
}

export interface Filed {
  readonly fate: 'added' | 'merged' | 'observation';
  readonly finding: Finding;
}

export function findingById(findings: Iterable<Finding>, id: string): Finding {
  const wanted = id
    .toUpperCase()
    .replace(/^([FO])?-?0*(\d+)$/, (_, kind, n) => `${kind ?? 'F'}-${n}`);
  for (const finding of findings) if (finding.id === wanted) return finding;
  throw new InputError(
    `There is no finding ${quote(id)}. "remit finding list" shows what there is.`,
  );
}

/** In a retest, to give a status is to give the result, and that takes new proof. */
export function withStatus(finding: Finding, status: Finding['status'] | undefined): Finding {
  const { id, retest, hosts, design } = finding;
  if (!status || !retest) return { ...finding, status: status ?? finding.status };
  const lacking = design || status === 'false_positive' ? [] : unprovenHosts(finding);
  if (lacking.length >= (status === 'fixed' ? 1 : Math.max(hosts.length, 1))) {
    throw new InputError(
      `The result of a retest needs new proof, and ${id} has none for ${lacking.join(', ')}. Test it again, and give the item with --evidence.`,
    );
  }
  const result = status === 'fixed' ? 'fixed' : 'not_fixed';
  return { ...finding, status, retest: { ...retest, result } };
}

/** The findings as they stand during one transaction. */
export class Book {
  readonly tx: Transaction;
  readonly changed = new Map<string, Finding>();
  readonly #all = new Map<string, Finding>();
  readonly #alike = new Map<string, Map<string, Finding>>();
  readonly #last = { finding: 0, observation: 0 };

  constructor(findings: readonly Finding[], tx: Transaction) {
    this.tx = tx;
    for (const finding of findings) this.#hold(finding);
  }

  all(): Finding[] {
    return [...this.#all.values()];
  }

  get(id: string): Finding {
    return findingById(this.#all.values(), id);
  }

  nextId(kind: Finding['kind']): string {
    return `${kind === 'finding' ? 'F' : 'O'}-${this.#last[kind] + 1}`;
  }

  put(finding: Finding): Finding {
    const version = { ...finding, updated: this.tx.time };
    this.#hold(version);
    this.changed.set(version.id, version);
    return version;
  }

  /** Adds an entry, or merges it into its duplicate. */
  file({ kind, place, fields }: Entry<Place | readonly Place[]>, proofs: readonly Proof[]): Filed {
    const places = [place].flat();
    const hosts = union(places.map(({ target }) => target.host));
    const next: Finding = {
      id: this.nextId(kind),
      kind,
      host: hosts[0] ?? '',
      hosts,
      locations: union(places.map(({ location }) => location)),
      severity: 'info',
      status: 'open',
      ...fields,
      proofs,
      created: this.tx.time,
      updated: this.tx.time,
    };
    const old = likenesses(next)
      .flatMap((key) => [...(this.#alike.get(key)?.values() ?? [])])
      .find((each) => isDuplicate(each, next));
    let version = next;
    if (old) {
      // A scanner that repeats itself does not undo the rating that a person gave since.
      const repeat = !!next.source && next.source === old.source && old.created !== next.created;
      const rated = fields.severity ? next : { ...next, severity: old.severity };
      version = withStatus(merge(old, rated, repeat), fields.status);
    }
    const fate = kind === 'observation' ? kind : old ? 'merged' : 'added';
    return { fate, finding: this.put(version) };
  }

  #hold(finding: Finding): void {
    const { id, kind } = finding;
    const before = this.#all.get(id);
    for (const key of before ? likenesses(before) : []) this.#alike.get(key)?.delete(id);
    this.#all.set(id, finding);
    for (const key of likenesses(finding)) {
      this.#alike.set(key, (this.#alike.get(key) ?? new Map()).set(id, finding));
    }
    this.#last[kind] = Math.max(this.#last[kind], Number(id.slice(2)));
  }
}

/** Those that are high or critical, and were not rated so gravely before. The gravest come first. */
function newlyGrave(before: readonly Finding[], changed: readonly Finding[]): Finding[] {
  const rank = ({ severity }: Pick<Finding, 'severity'>): number => SEVERITIES.indexOf(severity);
  const least = rank({ severity: 'medium' });
  const earlier = new Map(before.map((each) => [each.id, rank(each)]));
  return changed
    .filter((each) => each.status !== 'false_positive')
    .filter((each) => rank(each) < Math.min(least, earlier.get(each.id) ?? least))
    .sort((a, b) => rank(a) - rank(b));
}

/**
 * Runs `work` on the newest findings, stores what it changed, and rewrites their files in
 * `findings/`. The notes say what could not be written there.
 */
export async function reviseFindings<T extends object>(
  engagement: Engagement,
  ledger: Ledger,
  work: (book: Book) => T,
): Promise<T & { notes: string[]; grave: Finding[] }> {
  for (;;) {
    const seen = (await ledger.recordsOfType('finding')).at(-1)?.index ?? 0;
    const findings = await readFindings(ledger);
    const done = await ledger.write(
      (tx) => {
        if (Number(tx.meter(METER) ?? 0) > seen) return null;
        const book = new Book(findings, tx);
        const result = work(book);
        for (const version of book.changed.values()) {
          tx.setMeter(METER, String(appendVersion(ledger, tx, 'finding', version)));
        }
        return { result, changed: [...book.changed.values()] };
      },
      { meters: [METER] },
    );
    if (!done) continue;
    const grave = newlyGrave(findings, done.changed);
    return { ...done.result, grave, notes: writeExports(engagement, done.changed) };
  }
}

/** Where the readable copy of a finding is kept. */
export const exportPath = ({ findings }: Engagement, { kind, id }: Finding): string =>
  join(findings, kind === 'observation' ? 'observations' : '', `${id}.md`);

export function writeExports(engagement: Engagement, findings: readonly Finding[]): string[] {
  try {
    for (const finding of findings) {
      const path = exportPath(engagement, finding);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, findingMarkdown(finding));
    }
    return [];
  } catch (error) {
    return [
      `It is recorded, but its copy in ${engagement.findings} was not written: ${messageOf(error)}.`,
    ];
  }
}
