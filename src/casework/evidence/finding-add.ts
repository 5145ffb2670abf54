// Adding and editing a finding: the same rules for a person, a model and an agent's loop.
import type { Engagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import type { Ledger } from '../../ledger/ledger.js';
import type { Target } from '../../policy/scope/target.js';
import { type Finding, type Proof, readFindings } from './finding.js';
import { type Filed, findingById, reviseFindings } from './finding-book.js';
import { type FindingInput, Masker, readFields, readPlace } from './finding-input.js';
import { withLocations, withProofs } from './finding-merge.js';
import { kindAt, type ProvingDecision, proofOf, tieEvidence, unproven } from './finding-proof.js';
import { lastAuthorized } from './last-roe.js';
import { Vault } from './vault.js';

export interface FindingChanges {
  /** What the caller should be told: what was masked, and any file that was not written. */
  readonly notes: readonly string[];
  /** What the change has made high or critical, for the caller to raise alerts on. */
  readonly grave: readonly Finding[];
}

export const maskNotes = ({ fields }: Masker): string[] =>
  fields.size > 0 ? [`Secrets or personal data were masked in: ${[...fields].join(', ')}.`] : [];

/** Where the evidence is all about one host: the first URL in it without its query, or the host. */
async function placeOfEvidence(vault: Vault, ids: readonly number[]): Promise<string> {
  const hosts = new Set<string>();
  let url: string | undefined;
  for (const id of ids) {
    const { record, decision, content } = await vault.get(id);
    const host = decision?.host ?? record.host;
    if (host) hosts.add(host);
    if (content?.kind === 'http') url ??= content.url.replace(/[?#].*/s, '');
  }
  if (hosts.size === 1) return url ?? [...hosts].join();
  throw new InputError('Say where it is with --target: a host, host:port or URL.');
}

const proofsOf = (
  kind: Finding['kind'],
  ids: number[],
  ties: (ProvingDecision | null)[],
): Proof[] => ids.map((id, at) => proofOf(id, kind === 'finding' ? ties[at] : null));

/** Throws an `InputError`, and stores nothing, where the input or its evidence will not do. */
export async function addFinding(
  engagement: Engagement,
  ledger: Ledger,
  input: FindingInput & { readonly title: string },
): Promise<Filed & FindingChanges> {
  const { terms } = lastAuthorized(engagement, ledger);
  const masker = new Masker();
  const { title = '', ...fields } = await readFields(
    { ...input, title: input.title ?? '' },
    masker,
  );
  const vault = await Vault.open(ledger);
  const ids = [...new Set(input.evidence)];
  const place = await readPlace(input.target ?? (await placeOfEvidence(vault, ids)), masker);
  const ties = await tieEvidence(vault, ids, place.target);
  const kind = kindAt(terms, place.target, ties.find(Boolean));
  if (kind === 'finding' && !ties.some(Boolean)) throw await unproven(vault, place.target, ids);
  const filed = await reviseFindings(engagement, ledger, (book) => {
    const each = book.file(
      { kind, place, fields: { title, ...fields } },
      proofsOf(kind, ids, ties),
    );
    if (each.fate === 'added' && !fields.severity) {
      throw new InputError('Rate it with --cvss VECTOR, or with --severity.');
    }
    return each;
  });
  return { ...filed, notes: [...maskNotes(masker), ...filed.notes] };
}

export interface FindingEdit extends FindingInput {
  readonly removeEvidence?: readonly number[] | undefined;
}

/** Given fields replace the old ones, and empty text clears one. A target and evidence are added. */
export async function editFinding(
  engagement: Engagement,
  ledger: Ledger,
  id: string,
  edit: FindingEdit,
): Promise<{ finding: Finding } & FindingChanges> {
  const { host, kind } = findingById(await readFindings(ledger), id);
  const masker = new Masker();
  const fields = await readFields(edit, masker);
  const place = await readPlace(edit.target ?? host, masker);
  const vault = await Vault.open(ledger);
  const ids = [...new Set(edit.evidence)];
  const ties = await tieEvidence(vault, ids, place.target);
  const fits = (target: Target): boolean =>
    target.host === host &&
    kindAt(lastAuthorized(engagement, ledger).terms, target, ties.find(Boolean)) === kind;
  if (edit.target !== undefined && !fits(place.target)) {
    throw new InputError(
      `${id} is about ${host}, ${kind === 'finding' ? 'within' : 'outside'} the scope, and ${place.location} is not. Add it with "remit finding add".`,
    );
  }
  const removed = edit.removeEvidence ?? [];
  const edited = await reviseFindings(engagement, ledger, (book) => {
    const old = book.get(id);
    const stray = removed.find((item) => !old.proofs.some(({ evidence }) => evidence === item));
    if (stray !== undefined) throw new InputError(`${old.id} does not cite evidence ${stray}.`);
    const kept = old.proofs.filter(({ evidence }) => !removed.includes(evidence));
    const proofs = withProofs(kept, proofsOf(kind, ids, ties));
    if (kind === 'finding' && !proofs.some(({ scope_ref }) => scope_ref)) {
      throw new InputError(
        `That would leave ${old.id} with no evidence of allowed traffic to ${host}. Give another item with --evidence.`,
      );
    }
    const locations = withLocations(old.locations, edit.target ? [place.location] : []);
    return { finding: book.put({ ...old, ...fields, proofs, locations }) };
  });
  return { ...edited, notes: [...maskNotes(masker), ...edited.notes] };
}
