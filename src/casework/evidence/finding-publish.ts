// Records the course of a disclosure, and makes the copy of a finding that may be published.
import type { Engagement } from '../../base/engagement.js';
import type { Ledger } from '../../ledger/ledger.js';
import { changeDisclosure, type DisclosureChange, embargo, usualDays } from './disclosure.js';
import type { Finding } from './finding.js';
import { type FindingChanges, maskNotes } from './finding-add.js';
import { reviseFindings } from './finding-book.js';
import { AsWritten } from './finding-input.js';
import type { Advisory, Exhibit } from './finding-markdown.js';
import { lastAuthorized } from './last-roe.js';
import { contentText } from './redact.js';
import { Vault } from './vault.js';

export async function recordDisclosure(
  engagement: Engagement,
  ledger: Ledger,
  id: string,
  given: DisclosureChange,
): Promise<{ finding: Finding } & FindingChanges> {
  const masker = new AsWritten(ledger);
  const { vendorResponse, why } = given;
  const change = {
    ...given,
    vendorResponse: vendorResponse && (await masker.text('vendor response', vendorResponse)),
    why: why && (await masker.text('reason', why)),
  };
  const usual = usualDays(lastAuthorized(engagement, ledger).roe.disclosure);
  const done = await reviseFindings(engagement, ledger, (book) => {
    const old = book.get(id);
    const disclosure = changeDisclosure(old, change, book.tx.now, usual);
    return { finding: book.put({ ...old, disclosure }) };
  });
  return { ...done, notes: [...maskNotes(masker), ...done.notes] };
}

/** Holds those of the finding's items, and of their redacted copies, that are classed `public`. */
export async function advisoryOf(
  ledger: Ledger,
  finding: Finding,
  now: number,
): Promise<{ advisory: Advisory } | { refused: string }> {
  const refused = embargo(finding, now);
  if (refused) return { refused };
  const { proofs, marks, retest, source, kind, created, updated, ...open } = finding;
  const ids = new Set(proofs.map(({ evidence }) => evidence));
  for (const { index, redacts } of await ledger.recordsOfType('evidence')) {
    if (redacts !== undefined && ids.has(redacts)) ids.add(index);
  }
  const vault = await Vault.open(ledger);
  const evidence: Exhibit[] = [];
  for (const id of ids) {
    const content = vault.classOf(id) === 'public' && (await vault.get(id)).content;
    if (content) evidence.push({ id, text: await contentText(content) });
  }
  return { advisory: { ...open, evidence } };
}
