// A record's bytes: the canonical JSON of an event with its stamp.
import { canonicalJson } from '../base/canonical-json.js';
import type { LedgerEvent, Stamp } from './events.js';

/** For each type of event, its keys in order. Sorting them for each record cost the proxy a tenth of its rate. */
const blanks = new Map<string, object>();

export function leafOf(event: LedgerEvent, stamp: Stamp): string {
  const record = Object.assign({ ...blanks.get(event.type) }, event, stamp);
  if (isFlatAndSorted(record)) return JSON.stringify(record);
  const keys = Object.keys(record).sort();
  blanks.set(event.type, Object.fromEntries(keys.map((key) => [key, undefined])));
  return canonicalJson(record);
}

/** For such an object, Node's own JSON is the canonical one. */
function isFlatAndSorted(record: object): boolean {
  let last = '';
  for (const key in record) {
    const value = (record as Record<string, unknown>)[key];
    if (key < last || (typeof value === 'object' && value !== null)) return false;
    last = key;
  }
  return true;
}
