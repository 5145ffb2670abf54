// Findings with their evidence as it may be printed. This is the only place where a report reads the
// vault. Text leaves it masked, and a picture only if a person has said that it is fit to show.

import type { Engagement } from '../../../base/engagement.js';
import type { Ledger } from '../../../ledger/ledger.js';
import type { EvidenceClass } from '../../../records/evidence-events.js';
import { type Finding, gravestFirst, type Proof, repeatedResults } from '../../evidence/finding.js';
import { excerptOf, type Part } from '../../evidence/finding-excerpt.js';
import { excludedHosts } from '../../evidence/finding-proof.js';
import { maskedContent } from '../../evidence/masker.js';
import { type Picture, pictureOf } from '../../evidence/picture.js';
import { contentText } from '../../evidence/redact.js';
import { type Evidence, Vault } from '../../evidence/vault.js';

export interface Exhibit extends Proof {
  readonly digest: string;
  /** Remit captured it. If not, somebody added it, and no record vouches for it. */
  readonly carried: boolean;
  /** The ROE under which its traffic was allowed, and the entry that allowed it. */
  readonly roe: string | null;
  readonly rule: string | null;
  /** The test account that its request was sent as. */
  readonly identity?: string | undefined;
  /** `repeated`: one more result of a scanner, like those that are shown. */
  readonly state: 'shown' | 'repeated' | 'withheld' | 'locked' | 'destroyed';
  /** The item that is printed: this one, or a redacted copy. */
  readonly shown: {
    readonly id: number;
    readonly class: EvidenceClass;
    /** A file's note or name, or an exchange's URL. Empty for a command. */
    readonly caption: string;
    /** Empty for a picture. */
    readonly excerpt: readonly Part[];
    readonly picture: (Picture & { readonly base64: string }) | null;
  } | null;
}

export interface Reported extends Omit<Finding, 'proofs'> {
  readonly proofs: readonly Exhibit[];
  /** Those of its hosts that are no longer in the scope. */
  readonly excluded: readonly string[];
}

async function shownOf(
  ledger: Ledger,
  item: Evidence,
  finding: Finding,
): Promise<Exhibit['shown']> {
  const { id, content, class: held } = item;
  if (!content) return null;
  const picture = pictureOf(content);
  if (picture && content.kind === 'file') {
    if (held === 'restricted') return null;
    const base64 = content.body.kept.toString('base64');
    const caption = content.note ?? content.name;
    return { id, class: held, caption, excerpt: [], picture: { ...picture, base64 } };
  }
  const masked = await maskedContent(ledger, content);
  const caption =
    masked.kind === 'file' ? (masked.note ?? masked.name) : 'url' in masked ? masked.url : '';
  const excerpt = excerptOf(contentText(masked), masked.kind === 'http', finding);
  return { id, class: held, caption, excerpt, picture: null };
}

/** The gravest come first. For the public, only items that are classed `public` are shown. */
export async function withExhibits(
  engagement: Engagement,
  ledger: Ledger,
  findings: readonly Finding[],
  isPublic = false,
): Promise<Reported[]> {
  const vault = await Vault.open(ledger);
  const copies = new Map<number, number[]>();
  const originals = new Map<number, number>();
  for (const { index, redacts } of await ledger.recordsOfType('evidence')) {
    if (redacts === undefined) continue;
    const original = originals.get(redacts) ?? redacts;
    originals.set(index, original);
    for (const id of new Set([redacts, original]))
      copies.set(id, [index, ...(copies.get(id) ?? [])]);
  }

  /** The newest copy comes before its original, since a person may have masked more in it. */
  const show = async (item: Evidence, finding: Finding): Promise<Exhibit['shown']> => {
    const ids = pictureOf(item.content) ? [item.id] : [...(copies.get(item.id) ?? []), item.id];
    for (const id of ids) {
      if (isPublic && vault.classOf(id) !== 'public') continue;
      const shown = await shownOf(ledger, id === item.id ? item : await vault.get(id), finding);
      if (shown) return shown;
    }
    return null;
  };

  const repeated = await repeatedResults(ledger, isPublic ? [] : findings);
  const exhibit = async (cited: Proof, finding: Finding): Promise<Exhibit> => {
    const item = await vault.get(cited.evidence);
    const carried = (await ledger.recordAt(originals.get(item.id) ?? item.id))?.type === 'capture';
    const proof = carried ? cited : { ...cited, record: null, scope_ref: null };
    const source = proof.record === null ? null : await ledger.recordAt(proof.record);
    const { roe = null, rule = null, identity } = source?.type === 'decision' ? source : {};
    const about = { ...proof, digest: item.record.digest, carried, roe, rule, identity };
    if (repeated.has(item.id)) return { ...about, state: 'repeated', shown: null };
    const shown = await show(item, finding);
    const absent = item.content ? 'withheld' : item.locked ? 'locked' : 'destroyed';
    return { ...about, state: shown ? 'shown' : absent, shown };
  };

  const excluded = await excludedHosts(engagement, ledger, isPublic ? [] : findings);
  const reported: Reported[] = [];
  for (const finding of findings.toSorted(gravestFirst)) {
    const proofs: Exhibit[] = [];
    for (const proof of finding.proofs) proofs.push(await exhibit(proof, finding));
    // A mark is text from the proof, which may have been masked since.
    const unpublished = { marks: undefined, ...(isPublic && { retest: undefined }) };
    reported.push({ ...finding, ...unpublished, proofs, excluded: excluded.get(finding.id) ?? [] });
  }
  return reported;
}
