// How far this folder has verified the ledger's chain of authority.

import { hash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { canonicalJson } from '../../base/canonical-json.js';
import { archivedRoe, type Engagement } from '../../base/engagement.js';
import { replaceFile } from '../../base/replace-file.js';
import type { ControlEvent, LedgerRecord } from '../../records/events.js';

type Control = readonly LedgerRecord<ControlEvent>[];

export interface Anchor {
  /** Of an `authorization` record. */
  readonly index: number;
  /** Of every change of authority up to it. */
  readonly digest: string;
}

export const isAuthority = (
  record: Control[number],
): record is LedgerRecord<ControlEvent & { type: 'authorization' | 'authorizers' }> =>
  record.type === 'authorization' || record.type === 'authorizers';

export function anchorAt(control: Control, index: number): Anchor {
  const chain = control.filter((record) => isAuthority(record) && record.index <= index);
  return { index, digest: hash('sha256', canonicalJson(chain)) };
}

const pathOf = (engagement: Engagement): string => join(engagement.private, 'anchor.json');

/** Where none was saved, the last authorization whose ROE this folder has archived. */
export function readAnchor(engagement: Engagement, control: Control): Anchor | null {
  try {
    const { index, digest } = JSON.parse(readFileSync(pathOf(engagement), 'utf8')) as Anchor;
    if (Number.isInteger(index) && typeof digest === 'string') return { index, digest };
  } catch {
    // The archive stands in for it.
  }
  const known = control.findLast(
    (record) => record.type === 'authorization' && existsSync(archivedRoe(engagement, record.roe)),
  );
  return known ? anchorAt(control, known.index) : null;
}

export function saveAnchor(engagement: Engagement, anchor: Anchor): void {
  const draft = `${pathOf(engagement)}.${process.pid}`;
  writeFileSync(draft, `${JSON.stringify(anchor)}\n`, { mode: 0o600, flush: true });
  replaceFile(draft, pathOf(engagement));
}
