// Files a scanner's results under the rule that holds for any finding.
import type { Engagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import type { Ledger } from '../../ledger/ledger.js';
import { packContent, wholeBody } from '../../records/content.js';
import type { Proof } from './finding.js';
import { type FindingChanges, maskNotes } from './finding-add.js';
import { type Book, type Entry, type Filed, reviseFindings } from './finding-book.js';
import { type FindingInput, Masker, type Place, readFields, readPlace } from './finding-input.js';
import { findTies, kindAt, noTraffic, proofOf } from './finding-proof.js';
import { scoreCvss, severityOf } from './finding-rating.js';
import { lastAuthorized } from './last-roe.js';
import { readServices, replaces, type Service, type ServiceInput } from './services.js';
import { appendVersion } from './versions.js';

const MAX_BANNER = 2000;

export interface ScanResult extends FindingInput {
  /** Where it is in its file. */
  readonly at: string;
  /** The result as the tool wrote it. */
  readonly raw: string;
  readonly tool?: string | undefined;
  /** From 0 to 10, where the tool gives a number and no severity. */
  readonly score?: number | undefined;
  /** The results that share its `at` are one finding, even on different hosts. */
  readonly sameFinding?: boolean | undefined;
  /** An open port, which is listed and is no finding. */
  readonly service?: ServiceInput | undefined;
  /** Why there is nothing to file, as with a closed port. This is no fault. */
  readonly skipped?: string | undefined;
  /** Why it cannot be filed. */
  readonly refused?: string | undefined;
}

export interface Outcome {
  readonly at: string;
  readonly fate: Filed['fate'] | 'service' | 'skipped' | 'refused';
  readonly id?: string;
  /** The item that holds a service's account. */
  readonly evidence?: number;
  readonly host?: string;
  readonly title?: string;
  readonly reason?: string;
}

/** A vector that Remit cannot score, such as one of CVSS 2, is kept in the description. */
function rated(result: ScanResult): FindingInput {
  const { score, cvss, description = '' } = result;
  const severity = result.severity ?? (score === undefined ? undefined : severityOf(score));
  try {
    if (cvss) scoreCvss(cvss);
    return { ...result, severity };
  } catch {
    const noted = `${description}\n\nThe tool's CVSS vector: ${cvss}`;
    return { ...result, severity, cvss: undefined, description: noted };
  }
}

function refusal(at: string, error: unknown): Outcome {
  if (error instanceof InputError) return { at, fate: 'refused', reason: error.message };
  throw error;
}

type Listing = Omit<Service, 'evidence'>;

async function listingAt({ target }: Place, input: ServiceInput, masker: Masker): Promise<Listing> {
  const { host, port } = target;
  if (!port) throw new InputError('Its port is not a number from 1 to 65535.');
  const protocol = target.protocol === 'udp' ? 'udp' : 'tcp';
  const words = async (text = ''): Promise<string | undefined> =>
    (await masker.text('service', text, MAX_BANNER)).replace(/\s+/g, ' ') || undefined;
  const [name, software] = [await words(input.name), await words(input.software)];
  return { id: `${host}:${port}/${protocol}`, host, port, protocol, ...input, name, software };
}

const titleOf = ({ port, protocol, name, guessed, software }: Listing): string =>
  [`${port}/${protocol}`, name && `${name}${guessed ? '?' : ''}`, software]
    .filter(Boolean)
    .join(' ');

/** A file's status goes to a new finding only, so that an old export reopens nothing. */
function file(book: Book, entry: Entry<Place[]>, proof: Proof): Filed {
  const { status, ...fields } = entry.fields;
  const { fate, finding } = book.file({ ...entry, fields }, [proof]);
  const isNew = finding.proofs.length === 1;
  return { fate, finding: status && isNew ? book.put({ ...finding, status }) : finding };
}

/** Gives one outcome for each result, in order. All that is kept is kept in one transaction. */
export async function importFindings(
  engagement: Engagement,
  ledger: Ledger,
  name: string,
  results: readonly ScanResult[],
): Promise<{ outcomes: Outcome[] } & FindingChanges> {
  const { terms } = lastAuthorized(engagement, ledger);
  const masker = new Masker();
  const outcomes: Outcome[] = [];
  const read: {
    result: ScanResult;
    position: number;
    place: Place;
    what: Entry['fields'] | Listing;
  }[] = [];
  for (const [position, result] of results.entries()) {
    if (result.skipped) {
      outcomes[position] = { at: result.at, fate: 'skipped', reason: result.skipped };
      continue;
    }
    try {
      if (result.refused) throw new InputError(result.refused);
      const place = await readPlace(result.target ?? '', masker);
      const what = result.service
        ? await listingAt(place, result.service, masker)
        : { title: '', ...(await readFields({ title: '', ...rated(result) }, masker)) };
      read.push({ result, position, place, what });
    } catch (error) {
      outcomes[position] = refusal(result.at, error);
    }
  }
  const wants = read.map(({ place, result }) => ({ target: place.target, tool: result.tool }));
  const ties = await findTies(ledger, wants);
  const known = await readServices(ledger);
  const { notes, grave } = await reviseFindings(engagement, ledger, (book) => {
    if (ledger.overdue.includes('restricted')) {
      throw new InputError(
        'Results are kept as restricted evidence, and the time for that is over. "remit status" shows the dates.',
      );
    }
    const services = new Map<string, ServiceInput>(known.map((each) => [each.id, each]));
    // A finding's first place leads its other hosts back to it.
    const firstPlaces = new Map<string, Place>();
    for (const [n, { result, position, place, what }] of read.entries()) {
      const { at } = result;
      const { host } = place.target;
      const about = { host, title: 'port' in what ? titleOf(what) : what.title };
      const kind = kindAt(terms, place.target, ties[n]);
      const tie = kind === 'finding' ? ties[n] : null;
      if ('port' in what && kind !== 'finding') {
        const reason = `An open port of ${host} is outside the scope.`;
        outcomes[position] = { at, fate: 'skipped', reason, ...about };
        continue;
      }
      try {
        if (kind === 'finding' && !tie) {
          throw new InputError(`The ledger has no allowed traffic to it. ${noTraffic(host)}`);
        }
        const id = book.tx.next;
        const key = `${kind} ${at} ${about.title}`;
        const first = firstPlaces.get(key) ?? place;
        const filed =
          'port' in what
            ? null
            : file(book, { kind, place: [first, place], fields: what }, proofOf(id, tie));
        if (result.sameFinding) firstPlaces.set(key, first);
        const body = wholeBody(Buffer.from(result.raw));
        const bytes = packContent({ kind: 'file', name, note: at, body });
        const digest = ledger.keys.digestOfBytes(id, bytes);
        const item = { kind: 'file', class: 'restricted', of: tie?.index, host, digest } as const;
        book.tx.append({ type: 'evidence', ...item }, bytes);
        if ('port' in what && replaces(what, services.get(what.id))) {
          const service: Service = { ...what, evidence: id };
          appendVersion(ledger, book.tx, 'service', service);
          services.set(service.id, service);
        }
        outcomes[position] = filed
          ? { at, fate: filed.fate, id: filed.finding.id, ...about }
          : { at, fate: 'service', evidence: id, ...about };
      } catch (error) {
        outcomes[position] = { ...refusal(at, error), ...about };
      }
    }
    return {};
  });
  return { outcomes, grave, notes: [...maskNotes(masker), ...notes] };
}
