// Finds records of evidence without opening any item.

import { parseHead } from '../../base/http-head.js';
import { MASK, MASKED } from '../../base/secrets/span.js';
import { shellWord } from '../../base/text.js';
import type { LedgerReader } from '../../ledger/reader.js';
import { type Body, type Content, mapBodies } from '../../records/content.js';
import type { LedgerRecord } from '../../records/events.js';
import { redactContent } from './redact.js';
import type { ItemRecord, Vault } from './vault.js';

/** The records below `before`, newest first, among those whose text has `hint`. */
async function* newest(
  ledger: LedgerReader,
  before: number,
  hint: RegExp,
): AsyncGenerator<LedgerRecord> {
  for await (const rows of ledger.scan(before - 1, { backwards: true })) {
    for (const { leaf } of rows) if (hint.test(leaf)) yield JSON.parse(leaf) as LedgerRecord;
  }
}

/** Newest first. With `handled`, only what a person added, redacted or classified, which is filed. */
export async function* itemRecords(
  vault: Vault,
  before: number,
  handled: boolean,
): AsyncGenerator<ItemRecord> {
  const { ledger } = vault;
  if (handled) {
    const records = await ledger.recordsOfType('evidence', 'classification');
    const ids = new Set(records.map((one) => (one.type === 'evidence' ? one.index : one.item)));
    for (const id of [...ids].sort((a, b) => b - a)) {
      if (id < before) yield (await ledger.recordAt(id)) as ItemRecord;
    }
    return;
  }
  for await (const record of newest(ledger, before, /"type":"(?:capture|evidence)"/)) {
    if (record.type === 'capture' || record.type === 'evidence') yield record;
  }
}

/** A list has many items, so only this much of each body is scanned for it. */
const startOf = (body: Body): Body => ({ ...body, kept: body.kept.subarray(0, 16 * 1024) });

/** One masked line. Bodies are scanned too, as a secret in the line may be known only from them. */
export async function summaryOf(content: Content): Promise<string> {
  // Models read these lines too, and a label in a redacted copy may be a password's.
  return lineOf(await redactContent(mapBodies(content, startOf) as Content)).replace(MASKED, MASK);
}

function lineOf(masked: Content): string {
  if (masked.kind === 'command') return masked.command.map(shellWord).join(' ');
  if (masked.kind === 'file') return [masked.name, masked.note].filter(Boolean).join(': ');
  return `${parseHead(masked.request.head).start[0]} ${masked.url}`;
}
