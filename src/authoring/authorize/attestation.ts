// The document that an operator attests to having transcribed: a signed PDF, a programme's page.
import { hash } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Engagement } from '../../base/engagement.js';
import { readBytes } from '../../base/text-file.js';
import { chainFaults as faults } from '../../policy/roe/messages.js';
import type { Roe } from '../../policy/roe/schema.js';
import type { ValueDiagnostic } from '../../policy/scope/scope.js';

export const MAX_DOCUMENT_BYTES = 256 * 1024 * 1024;

const archiveOf = (engagement: Engagement): string => join(engagement.private, 'attested');

/** Archives the document, and gives what the signature block says of it. */
export function attestTo(engagement: Engagement, path: string): { file: string; sha256: string } {
  const bytes = readBytes(path, MAX_DOCUMENT_BYTES);
  const sha256 = hash('sha256', bytes);
  mkdirSync(archiveOf(engagement), { recursive: true, mode: 0o700 });
  writeFileSync(join(archiveOf(engagement), sha256), bytes);
  return { file: basename(path), sha256 };
}

/** Any copy of the document that the engagement holds must be the one that was attested. */
export function checkAttested(engagement: Engagement, roe: Roe): ValueDiagnostic[] {
  const attests = roe.signature_block?.attests;
  if (!attests) return [];
  const { file, sha256 } = attests;
  const at = ['signature_block', 'attests'];
  const places = [join(engagement.folder, basename(file)), join(archiveOf(engagement), sha256)];
  const copies = places.filter(existsSync);
  if (copies.length === 0) return [{ ...faults.documentMissing(file), severity: 'warning', at }];
  return copies
    .filter((path) => hash('sha256', readBytes(path, MAX_DOCUMENT_BYTES)) !== sha256)
    .map((path) => ({ ...faults.documentChanged(path), severity: 'error', at }));
}

/** Whether the engagement's folder holds another document under this one's name. */
export function differsInFolder(
  engagement: Engagement,
  { file, sha256 }: { file: string; sha256: string },
): boolean {
  const path = join(engagement.folder, file);
  return existsSync(path) && hash('sha256', readBytes(path, MAX_DOCUMENT_BYTES)) !== sha256;
}
