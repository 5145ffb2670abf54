// Findings with the evidence that may be printed. This is the only place where a report reads the
// vault, and it never takes the content of a restricted item.

import type { Ledger } from '../../../ledger/ledger.js';
import type { EvidenceClass } from '../../../records/evidence-events.js';
import { contentText } from '../../evidence/content-text.js';
import { type Finding, type Proof, SEVERITIES } from '../../evidence/finding.js';
import { maskText } from '../../evidence/secrets.js';
import { Vault } from '../../evidence/vault.js';

const MAX_EXCERPT = 4000;

export interface Exhibit extends Proof {
  readonly digest: string;
  /** The ROE under which its traffic was allowed, and the entry that allowed it. */
  readonly roe: string | null;
  readonly rule: string | null;
  readonly state: 'shown' | 'withheld' | 'locked' | 'destroyed';
  /** The item that is printed: this one, or a redacted copy. */
  readonly shown: {
    readonly id: number;
    readonly class: EvidenceClass;
    readonly excerpt: string;
    readonly cut: boolean;
  } | null;
}

export interface Reported extends Omit<Finding, 'proofs'> {
  readonly proofs: readonly Exhibit[];
}

const gravestFirst = (a: Finding, b: Finding): number =>
  SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
  (b.cvss?.score ?? 0) - (a.cvss?.score ?? 0);

export async function withExhibits(
  ledger: Ledger,
  findings: readonly Finding[],
  printable: readonly EvidenceClass[],
): Promise<Reported[]> {
  const vault = await Vault.open(ledger);
  const copies = new Map<number, number[]>();
  for (const { index, redacts } of await ledger.recordsOfType('evidence')) {
    if (redacts !== undefined) copies.set(redacts, [index, ...(copies.get(redacts) ?? [])]);
  }

  const show = async (original: number): Promise<Exhibit['shown']> => {
    for (const id of [original, ...(copies.get(original) ?? [])]) {
      if (!printable.includes(vault.classOf(id))) continue;
      const { content } = await vault.get(id);
      if (!content) continue;
      // Masked before it is cut, since half a secret is not recognised.
      const text = await maskText(contentText(content));
      const excerpt = text.slice(0, MAX_EXCERPT).toWellFormed();
      return { id, class: vault.classOf(id), excerpt, cut: text.length > MAX_EXCERPT };
    }
    return null;
  };

  const exhibit = async (proof: Proof): Promise<Exhibit> => {
    const { record, content, locked } = await vault.get(proof.evidence);
    const source = proof.record === null ? null : await ledger.recordAt(proof.record);
    const { roe = null, rule = null } = source?.type === 'decision' ? source : {};
    const shown = await show(proof.evidence);
    const state = shown ? 'shown' : content ? 'withheld' : locked ? 'locked' : 'destroyed';
    return { ...proof, digest: record.digest, roe, rule, state, shown };
  };

  const reported: Reported[] = [];
  for (const finding of findings.toSorted(gravestFirst)) {
    const proofs: Exhibit[] = [];
    for (const proof of finding.proofs) proofs.push(await exhibit(proof));
    reported.push({ ...finding, proofs });
  }
  return reported;
}
