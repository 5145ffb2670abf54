// A row's whole path or command line, which only the vault has.
import { setImmediate as yieldTurn } from 'node:timers/promises';
import { redactContent } from '../casework/evidence/redact.js';
import type { Entry } from '../casework/report/log-entries.js';
import { pathsOf, sourceOf } from '../casework/report/request-path.js';
import type { Ledger } from '../ledger/ledger.js';
import { type HttpContent, mapBodies, unpackContent } from '../records/content.js';

/** A secret in a URL may be known only from the rest of the item. So much of each body is read. */
const BODY_READ = 4096;
const MAX_SHOWN = 500;
const MAX_KNOWN = 2000;

/** Masking is slow, and the newest rows are asked for every second. */
const masked = new WeakMap<Ledger, Map<number, string>>();

/** False where the item's first line lacks the start of a word, so that it need not be masked. */
export async function mayHave(ledger: Ledger, source: number, words: readonly string[]) {
  const bytes = (await ledger.attachment(source).catch(() => null)) ?? Buffer.alloc(0);
  const end = bytes.indexOf(10);
  const line = bytes.toString('utf8', 0, end < 0 ? bytes.length : end).toLowerCase();
  // A word may begin with the host and port, and go on into a label or a quote.
  const starts = words.map((word) => word.replace(/^[^/]*:\d+(?=\/)|[["'\\…].*/g, ''));
  return starts.every((start) => line.includes(start));
}

/** Unlike a line of the log, it keeps a query's values that are no secret: `?id=7` is not `?id=8`. */
async function capturedPath(ledger: Ledger, id: number): Promise<string | undefined> {
  const bytes = await ledger.attachment(id).catch(() => null);
  if (!bytes) return undefined;
  const start = mapBodies(unpackContent(bytes), (body) => ({
    ...body,
    kept: body.kept.subarray(0, BODY_READ),
  }));
  const path = (await redactContent(start as HttpContent)).url.replace(/^\w+:\/\/[^/]*/, '') || '/';
  return path.length > MAX_SHOWN ? `${path.slice(0, MAX_SHOWN).toWellFormed()}…` : path;
}

/** Masked. Undefined where the vault has none, or no longer gives it. */
export async function shownPath(ledger: Ledger, entry: Entry): Promise<string | undefined> {
  const source = sourceOf(entry);
  if (source === undefined || (await ledger.classOf(source)) === null) return undefined;
  const known = masked.get(ledger) ?? new Map<number, string>();
  masked.set(ledger, known);
  if (known.size >= MAX_KNOWN || ledger.locked.length > 0) known.clear();
  if (known.has(source)) return known.get(source);
  const path = entry.capture
    ? await capturedPath(ledger, source)
    : (await pathsOf([entry], ledger)).get(source);
  if (path !== undefined) known.set(source, path);
  await yieldTurn();
  return path;
}
