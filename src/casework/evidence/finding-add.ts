// Adding and editing a finding: the same rules for a person, a model and an agent's loop.
import type { Engagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import type { Ledger } from '../../ledger/ledger.js';
import { quote } from '../../policy/scope/messages.js';
import { type Finding, readFindings, unprovenHosts } from './finding.js';
import { type Filed, findingById, reviseFindings, withStatus } from './finding-book.js';
import {
  AsWritten,
  type FindingInput,
  Masker,
  type Place,
  placesOf,
  readFields,
  readPlace,
} from './finding-input.js';
import { MCP_SOURCE, union, withProofs } from './finding-merge.js';
import { type NewPicture, placePictures, restrictedPictures } from './finding-pictures.js';
import { kindAt, onlyHostReached, tieEvidence, unproven } from './finding-proof.js';
import { lastAuthorized } from './last-roe.js';
import { maskedContent } from './masker.js';
import { contentOf, contentText } from './redact.js';
import { maskText } from './secrets.js';
import { type Evidence, Vault } from './vault.js';

export interface NewFinding extends Omit<FindingInput, 'target'> {
  /** Hosts, `host:port` or URLs. By default, those of the evidence. */
  readonly target?: string | readonly string[] | undefined;
  readonly design?: boolean | undefined;
  readonly marks?: readonly string[] | undefined;
  readonly pictures?: readonly NewPicture[] | undefined;
}

export interface FindingChanges {
  /** What the caller should be told: of secrets, of pictures, and of a file that was not written. */
  readonly notes: readonly string[];
  /** What the change has made high or critical, for the caller to raise alerts on. */
  readonly grave: readonly Finding[];
}

export function maskNotes(masker: Masker): string[] {
  if (masker.fields.size === 0) return [];
  const where = [...masker.fields].join(', ');
  return [
    masker instanceof AsWritten
      ? `There may be a secret in: ${where}. Your words are kept and reported as you wrote them.`
      : `Secrets or personal data were masked in: ${where}.`,
  ];
}

async function itemsOf(vault: Vault, ids: readonly number[] = []): Promise<Evidence[]> {
  const items: Evidence[] = [];
  for (const id of new Set(ids)) items.push(await vault.get(id));
  return items;
}

async function newItems(vault: Vault, ids?: readonly number[]): Promise<Evidence[]> {
  const items = await itemsOf(vault, ids);
  const gone = items.find(({ content }) => !content);
  if (!gone) return items;
  throw new InputError(`Evidence ${gone.id} is destroyed or overdue, so it proves nothing now.`);
}

async function readPlaces(given: NewFinding['target'], masker: Masker): Promise<Place[]> {
  const places: Place[] = [];
  for (const text of [given ?? []].flat()) places.push(await readPlace(text, masker));
  return places;
}

/** Each URL in the evidence without its query, and each other host that it is about. */
async function placesOfEvidence(ledger: Ledger, items: readonly Evidence[]): Promise<Place[]> {
  const urls = items.flatMap(({ content }) =>
    content?.kind === 'http' ? content.url.replace(/[?#].*/s, '') : [],
  );
  const places = await readPlaces(union(urls), new Masker());
  const named = await Promise.all(
    items.map((item) => item.decision?.host ?? item.record.host ?? onlyHostReached(ledger, item)),
  );
  const hosts = named
    .flatMap((host) => host ?? [])
    .filter((host) => !places.some(({ target }) => target.host === host));
  return [...places, ...(await readPlaces(union(hosts), new Masker()))];
}

/** A mark must be in the masked text, so that no secret is stored as one. */
async function readMarks(ledger: Ledger, given: readonly string[], items: readonly Evidence[]) {
  const marks = union(given.filter((mark) => mark.trim()));
  let missing = marks;
  for (const item of items.filter(({ content }) => content)) {
    if (missing.length === 0) break;
    const text = contentText(await maskedContent(ledger, contentOf(item)));
    missing = missing.filter((mark) => !text.includes(mark));
  }
  if (missing[0] === undefined) return marks.length > 0 ? marks : undefined;
  throw new InputError(
    `The evidence has no ${quote(await maskText(missing[0]))} to mark. Copy the text from "remit evidence show ID --masked".`,
  );
}

/** Throws an `InputError`, and stores nothing, where the input or its evidence will not do. */
export async function addFinding(
  engagement: Engagement,
  ledger: Ledger,
  { target, ...input }: NewFinding,
): Promise<Filed & FindingChanges> {
  const { terms } = lastAuthorized(engagement, ledger);
  const vault = await Vault.open(ledger);
  const items = await newItems(vault, input.evidence);
  const masker = input.source ? new Masker() : new AsWritten(ledger, input.evidence);
  const { title = '', ...read } = await readFields({ ...input, title: input.title ?? '' }, masker);
  const design = input.design || undefined;
  const given = await readPlaces(target, masker);
  const place = given.length > 0 ? given : await placesOfEvidence(ledger, items);
  // A model cites its login and its control too, and nobody is there to see those become places.
  if (input.source === MCP_SOURCE && given.length === 0 && place.length > 1)
    throw new InputError(
      `The evidence is of ${place.length} URLs or hosts. Say which has the weakness with --target.`,
    );
  if (place.length === 0 && !design)
    throw new InputError('Say where it is with --target: a host, host:port or URL.');
  const targets = place.map((each) => each.target);
  const { proofs, ties } = await tieEvidence(ledger, items, targets);
  const outside = place.filter((each, at) => kindAt(terms, each.target, ties[at]) !== 'finding');
  if (outside[0] && outside.length < place.length) {
    throw new InputError(
      `${outside[0].location} is outside the scope, and other targets are within it. Add it by itself, as an observation.`,
    );
  }
  const kind = outside.length > 0 ? 'observation' : 'finding';
  const lacking = kind === 'finding' && !design && targets.find((_, at) => !ties[at]);
  if (lacking)
    throw await unproven(
      vault,
      lacking,
      items.map(({ id }) => id),
    );
  const marks = await readMarks(ledger, input.marks ?? [], items);
  const cited = input.source ? [] : restrictedPictures(items);
  await ledger.separate(cited);
  const untied = { record: null, scope_ref: null, hosts: [] };

  const { told, ...filed } = await reviseFindings(engagement, ledger, (book) => {
    const placed = placePictures(ledger, book.tx, input.pictures ?? [], cited, read);
    const each = book.file({ kind, place, fields: { title, ...placed.fields, design, marks } }, [
      ...proofs.map((proof) => (kind === 'finding' ? proof : { ...proof, ...untied })),
      ...placed.proofs,
    ]);
    if (each.fate === 'added' && !read.severity) {
      throw new InputError('Rate it with --cvss VECTOR, or with --severity.');
    }
    return { ...each, told: placed.notes };
  });
  return { ...filed, notes: [...maskNotes(masker), ...told, ...filed.notes] };
}

export interface FindingEdit extends NewFinding {
  readonly removeEvidence?: readonly number[] | undefined;
  /** These replace all of its locations. */
  readonly targets?: readonly string[] | undefined;
}

/**
 * Given fields and marks replace the old ones, and empty text clears one. A target, evidence and
 * pictures are added.
 */
export async function editFinding(
  engagement: Engagement,
  ledger: Ledger,
  id: string,
  { target, ...edit }: FindingEdit,
): Promise<{ finding: Finding } & FindingChanges> {
  const was = findingById(await readFindings(ledger), id);
  const vault = await Vault.open(ledger);
  const removed = edit.removeEvidence ?? [];
  const keptIds = was.proofs.flatMap(({ evidence }) =>
    removed.includes(evidence) ? [] : evidence,
  );
  const added = await newItems(
    vault,
    edit.evidence?.filter((each) => !keptIds.includes(each)),
  );
  const items = [...(await itemsOf(vault, keptIds)), ...added];
  const masker = edit.source ? new Masker() : new AsWritten(ledger, edit.evidence);
  const read = await readFields(edit, masker);

  const wanted = union(edit.targets ?? was.locations, [target ?? []].flat());
  const stays = (location: string): boolean => was.locations.includes(location);
  const fresh = await readPlaces(
    wanted.filter((each) => !stays(each)),
    masker,
  );
  const oldPlaces = placesOf(was).filter(({ location }) => wanted.includes(location));
  const targets = [...fresh, ...oldPlaces].map((place) => place.target);
  const untouched = fresh.length + added.length === 0;
  const { proofs, ties } = await tieEvidence(ledger, untouched ? [] : items, targets);
  for (const [at, place] of fresh.entries()) {
    if (kindAt(lastAuthorized(engagement, ledger).terms, place.target, ties[at]) === was.kind)
      continue;
    throw new InputError(
      `${was.id} is ${was.kind === 'finding' ? 'within' : 'outside'} the scope, and ${place.location} is not. Add it with "remit finding add".`,
    );
  }
  const marks = edit.marks && { marks: await readMarks(ledger, edit.marks, items) };
  const cited = edit.source ? [] : restrictedPictures(added);
  await ledger.separate(cited);

  const { told, ...edited } = await reviseFindings(engagement, ledger, (book) => {
    const old = book.get(id);
    const stray = removed.find((item) => !old.proofs.some(({ evidence }) => evidence === item));
    if (stray !== undefined) throw new InputError(`${old.id} does not cite evidence ${stray}.`);
    const placed = placePictures(ledger, book.tx, edit.pictures ?? [], cited, read, items);
    const kept = old.proofs.filter(({ evidence }) => !removed.includes(evidence));
    const places = [...oldPlaces, ...fresh];
    const hosts = union(
      edit.targets ? [] : old.hosts,
      places.map((place) => place.target.host),
    );
    const next: Finding = {
      ...old,
      ...placed.fields,
      ...marks,
      design: (edit.design ?? old.design) || undefined,
      host: hosts[0] ?? '',
      hosts,
      locations: union(
        edit.targets ? [] : old.locations,
        places.map(({ location }) => location),
      ),
      proofs: withProofs(kept, [...proofs, ...placed.proofs]),
    };
    requireProof(next);
    const status = read.status ?? (old.retest?.result === 'pending' ? undefined : old.status);
    return { finding: book.put(withStatus(next, status)), told: placed.notes };
  });
  return { ...edited, notes: [...maskNotes(masker), ...told, ...edited.notes] };
}

/** A finding that is being retested was proven in the earlier engagement. */
function requireProof(finding: Finding): void {
  const { id, kind, design, retest, hosts } = finding;
  if (design) return;
  if (hosts.length === 0) throw new InputError(`That would leave ${id} with no target. Give one.`);
  const [host] = kind === 'finding' && !retest ? unprovenHosts(finding) : [];
  if (host === undefined) return;
  throw new InputError(
    `That would leave ${id} with no evidence of allowed traffic to ${host}. Give another item with --evidence.`,
  );
}
