// A request's whole path or a command's line, from the vault while that has it, and safe to show.

import type { Ledger } from '../../ledger/ledger.js';
import { unpackContent } from '../../records/content.js';
import { summaryOf } from '../evidence/catalogue.js';
import { MASK, maskText } from '../evidence/secrets.js';
import type { Entry } from './log-entries.js';

const MAX_SHOWN = 500;
/** Masking tells some tokens by their place in a URL. */
const ORIGIN = 'https://host.invalid';

const clipped = (text: string): string =>
  text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN).toWellFormed()}…` : text;

/** Every value of the query is masked, and any part of it that is not plainly a name. */
export async function maskPath(path: string): Promise<string> {
  const at = path.search(/[?#]/);
  const masked = await maskText(ORIGIN + (at < 0 ? path : path.slice(0, at)));
  let shown = masked.startsWith(ORIGIN) ? masked.slice(ORIGIN.length) : `/${MASK}`;
  if (at >= 0) {
    const fields = path
      .slice(at + 1, at + 1 + MAX_SHOWN)
      .split('&')
      .map((field) => {
        const name = /^[\w.%[\]-]{1,24}=(?=[^=])/.exec(field)?.[0] ?? '';
        return field && name + MASK;
      });
    shown += path[at] + fields.join('&');
  }
  return clipped(shown);
}

/** Undefined where the vault has nothing on this entry, or cannot be read. */
export async function pathOf(
  { record, capture }: Entry,
  ledger: Ledger | null,
): Promise<string | undefined> {
  const item = record.type === 'capture' ? record : capture;
  const refused =
    record.type === 'decision' && record.stage === 'request' && record.reason !== 'ok';
  if (!item && !refused) return undefined;
  const bytes = await ledger?.attachment((item ?? record).index).catch(() => null);
  if (!bytes) return undefined;
  if (!item) return maskPath(bytes.toString());
  const content = unpackContent(bytes);
  return content.kind === 'http'
    ? maskPath(content.url.replace(/^\w+:\/\/[^/]*/, '') || '/')
    : clipped(await summaryOf(content));
}
