// Files a scanner's results under the rule that holds for any finding.
import type { Engagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import type { Ledger } from '../../ledger/ledger.js';
import { packContent, wholeBody } from '../../records/content.js';
import { type FindingChanges, maskNotes } from './finding-add.js';
import { type Entry, type Filed, reviseFindings } from './finding-book.js';
import { type FindingInput, Masker, readFields, readPlace } from './finding-input.js';
import { findTies, kindAt, noTraffic, proofOf } from './finding-proof.js';
import { scoreCvss, severityOf } from './finding-rating.js';
import { lastAuthorized } from './last-roe.js';

export interface ScanResult extends FindingInput {
  /** Where it is in its file. */
  readonly at: string;
  /** The result as the tool wrote it. */
  readonly raw: string;
  readonly tool?: string | undefined;
  /** From 0 to 10, where the tool gives a number and no severity. */
  readonly score?: number | undefined;
  /** Why it cannot be a finding. */
  readonly refused?: string | undefined;
}

export interface Outcome {
  readonly at: string;
  readonly fate: Filed['fate'] | 'refused';
  readonly id?: string;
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
  const read: (Omit<Entry, 'kind'> & { result: ScanResult; position: number })[] = [];
  for (const [position, result] of results.entries()) {
    try {
      if (result.refused) throw new InputError(result.refused);
      const { title = '', ...fields } = await readFields({ title: '', ...rated(result) }, masker);
      const place = await readPlace(result.target ?? '', masker);
      read.push({ result, position, place, fields: { title, ...fields } });
    } catch (error) {
      outcomes[position] = refusal(result.at, error);
    }
  }
  const wants = read.map(({ place, result }) => ({ target: place.target, tool: result.tool }));
  const ties = await findTies(ledger, wants);
  const { notes, grave } = await reviseFindings(engagement, ledger, (book) => {
    if (ledger.overdue.includes('restricted')) {
      throw new InputError(
        'Results are kept as restricted evidence, and the time for that is over. "remit status" shows the dates.',
      );
    }
    for (const [n, { result, position, place, fields }] of read.entries()) {
      const { at } = result;
      const { host } = place.target;
      const about = { host, title: fields.title };
      const kind = kindAt(terms, place.target, ties[n]);
      const tie = kind === 'finding' ? ties[n] : null;
      try {
        if (kind === 'finding' && !tie) {
          throw new InputError(`The ledger has no allowed traffic to it. ${noTraffic(host)}`);
        }
        const id = book.tx.next;
        const { fate, finding } = book.file({ kind, place, fields }, [proofOf(id, tie)]);
        const body = wholeBody(Buffer.from(result.raw));
        const bytes = packContent({ kind: 'file', name, note: at, body });
        const digest = ledger.keys.digestOfBytes(id, bytes);
        const item = { kind: 'file', class: 'restricted', of: tie?.index, host, digest } as const;
        book.tx.append({ type: 'evidence', ...item }, bytes);
        outcomes[position] = { at, fate, id: finding.id, ...about };
      } catch (error) {
        outcomes[position] = { ...refusal(at, error), ...about };
      }
    }
    return {};
  });
  return { outcomes, grave, notes: [...maskNotes(masker), ...notes] };
}
