// A request's whole path or a command's line, from the vault while that has it, and safe to show.

import type { Ledger } from '../../ledger/ledger.js';
import { outlineOf, unpackContent } from '../../records/content.js';
import { summaryOf } from '../evidence/catalogue.js';
import { MASK, maskText } from '../evidence/secrets.js';
import type { Entry } from './log-entries.js';

const MAX_SHOWN = 500;
/** Masking tells some tokens by their place in a URL. */
const ORIGIN = 'https://host.invalid';

const clipped = (text: string): string =>
  text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN).toWellFormed()}…` : text;

/** With no quote, escape or long ID, by which one line could change how another is read. */
const SIMPLE = /^(?!.*\w{16})\/[\w/.~-]*$/;

const beforeQuery = (path: string): string => ORIGIN + path.replace(/[?#].*/s, '');

/** Masks URLs. Most hold no secret, which is far quicker to learn of many at once. */
async function maskEach(urls: ReadonlySet<string>): Promise<Map<string, string>> {
  const simple = [...urls].filter((url) => SIMPLE.test(url.slice(ORIGIN.length)));
  const lines = simple.length > 1 ? (await maskText(simple.join('\n'))).split('\n') : [];
  const masked = new Map(simple.filter((url, at) => url === lines[at]).map((url) => [url, url]));
  for (const url of urls) if (!masked.has(url)) masked.set(url, await maskText(url));
  return masked;
}

/** Every value of the query is masked, and any part of it that is not plainly a name. */
function shown(path: string, masked: string): string {
  const at = path.search(/[?#]/);
  let text = masked.startsWith(ORIGIN) ? masked.slice(ORIGIN.length) : `/${MASK}`;
  if (at >= 0) {
    const fields = path
      .slice(at + 1, at + 1 + MAX_SHOWN)
      .split('&')
      .map((field) => {
        const name = /^[\w.%[\]-]{1,24}=(?=[^=])/.exec(field)?.[0] ?? '';
        return field && name + MASK;
      });
    text += path[at] + fields.join('&');
  }
  return clipped(text);
}

/** The index of the record that it is attached to, if any may have it. */
export function sourceOf({ record, capture }: Entry): number | undefined {
  const refused =
    record.type === 'decision' && record.stage === 'request' && record.reason !== 'ok';
  return refused || record.type === 'capture' ? record.index : capture?.index;
}

/** By each entry's `sourceOf`. One of which the vault has nothing, or nothing readable, is left out. */
export async function pathsOf(
  entries: readonly Entry[],
  ledger: Ledger | null,
): Promise<Map<number | undefined, string>> {
  const sources = new Map(entries.map((entry) => [sourceOf(entry), entry]));
  const indexes = [...sources.keys()].filter((index) => index !== undefined);
  const unmasked = await ledger
    ?.attachments(indexes, (bytes, index) => {
      const { record } = sources.get(index) as Entry;
      if (record.type === 'decision' && record.index === index) return bytes.toString();
      const outline = outlineOf(bytes);
      if (outline.kind === 'http') return outline.url.replace(/^\w+:\/\/[^/]*/, '') || '/';
      return summaryOf(unpackContent(bytes));
    })
    .catch(() => null);
  const requested = [...(unmasked?.values() ?? [])].filter((path) => typeof path === 'string');
  const masked = await maskEach(new Set(requested.map(beforeQuery)));
  const paths = new Map<number, string>();
  for (const [index, path] of unmasked ?? []) {
    if (typeof path === 'string')
      paths.set(index, shown(path, masked.get(beforeQuery(path)) ?? ''));
    else paths.set(index, clipped(await path));
  }
  return paths;
}
