// The pictures of a finding. A person who puts one in a finding says that it is fit to show, so it
// becomes redacted evidence: the report shows it, and `remit close` keeps it.
import { basename } from 'node:path';
import { MAX_DECODED } from '../../base/decode.js';
import { InputError } from '../../base/errors.js';
import type { Ledger, Transaction } from '../../ledger/ledger.js';
import { quote } from '../../policy/scope/messages.js';
import { packContent, wholeBody } from '../../records/content.js';
import type { Proof } from './finding.js';
import { type Fields, PROSE } from './finding-input.js';
import { proofOf } from './finding-proof.js';
import { pictureIn, pictureOf, replacePictures } from './picture.js';
import type { Evidence } from './vault.js';

export interface NewPicture {
  /** Markdown that links to a file of this name gets this picture. */
  readonly name: string;
  readonly bytes: Buffer;
  readonly caption?: string | undefined;
}

export const restrictedPictures = (items: readonly Evidence[]): number[] =>
  items.flatMap((item) => (item.class === 'restricted' && pictureOf(item.content) ? item.id : []));

export interface Placed {
  readonly proofs: Proof[];
  /** With links to the new pictures in place of their paths. */
  readonly fields: Fields;
  readonly notes: string[];
}

/**
 * Stores the new pictures, and classes the `cited` ones as redacted. A picture that is among the
 * finding's `own` items is not stored again.
 */
export function placePictures(
  ledger: Ledger,
  tx: Transaction,
  pictures: readonly NewPicture[],
  cited: readonly number[],
  fields: Fields,
  own: readonly Evidence[] = [],
): Placed {
  if (pictures.length + cited.length === 0) return { proofs: [], fields, notes: [] };
  if (ledger.overdue.includes('redacted')) {
    throw new InputError(
      'Pictures are kept as redacted evidence, and the time for that is over. "remit status" shows the dates.',
    );
  }
  for (const item of cited) tx.append({ type: 'classification', item, class: 'redacted' });
  const added = pictures.map(({ name, bytes, caption }) => {
    if (bytes.length > MAX_DECODED || !pictureIn(bytes)) {
      throw new InputError(
        `${quote(name)} is not a PNG, JPEG or GIF picture of up to 16 MiB. Save it as one, or add it with "remit evidence add".`,
      );
    }
    const same = own.find(
      ({ content, class: held }) =>
        held !== 'restricted' && content?.kind === 'file' && content.body.kept.equals(bytes),
    );
    if (same) return same.id;
    const note = caption || undefined;
    const item = packContent({ kind: 'file', name: basename(name), note, body: wholeBody(bytes) });
    const digest = ledger.keys.digestOfBytes(tx.next, item);
    return tx.append({ type: 'evidence', kind: 'file', class: 'redacted', digest }, item);
  });
  const linked = { ...fields };
  for (const name of PROSE) {
    if (!fields[name]) continue;
    linked[name] = replacePictures(fields[name], (caption, path) => {
      const id = path.includes('://') ? undefined : added[pictureAt(pictures, path)];
      return id === undefined ? undefined : `![${caption}](evidence:${id})`;
    });
  }
  const notes = [...cited, ...added].map(
    (id) =>
      `Picture ${id} goes into the report unmasked. "remit evidence classify ${id} restricted" keeps it out.`,
  );
  return { proofs: added.map((id) => proofOf(id, null)), fields: linked, notes };
}

/** Which picture a path in Markdown means, or -1. The same file name in another folder will do. */
export function pictureAt(pictures: readonly Pick<NewPicture, 'name'>[], path: string): number {
  const exact = pictures.findIndex(({ name }) => name === path);
  return exact >= 0 ? exact : pictures.findIndex(({ name }) => basename(name) === basename(path));
}
