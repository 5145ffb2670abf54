// A record's bytes. This is `canonicalJson` of the event with its stamp, made quickly: every
// request writes one, and sorting its keys anew each time costs more than deciding it.
import { canonicalJson } from '../base/canonical-json.js';
import type { LedgerEvent, Stamp } from './events.js';

type Fields = Record<string, unknown>;

interface Field {
  readonly key: string;
  /** The text that leads its value: `,"key":`. */
  readonly lead: string;
  readonly stamped: boolean;
  /** Most values are those of the record before, so the last one's text is kept. */
  value: unknown;
  text: string;
}

interface Layout {
  readonly known: ReadonlySet<string>;
  /** In the order of their keys. */
  readonly fields: readonly Field[];
}

const layouts = new Map<string, Layout>();
const PLAIN = /^[ !#-[\]-~]*$/;

function layoutOf(event: LedgerEvent, stamp: Stamp): Layout {
  const layout = layouts.get(event.type);
  let fits = layout !== undefined;
  for (const key in event) fits &&= layout?.known.has(key) === true;
  if (layout && fits) return layout;
  const known = new Set([...(layout?.known ?? []), ...Object.keys(event), ...Object.keys(stamp)]);
  const fields = [...known].sort().map((key): Field => {
    const lead = `,${JSON.stringify(key)}:`;
    return { key, lead, stamped: key in stamp, value: undefined, text: '' };
  });
  layouts.set(event.type, { known, fields });
  return { known, fields };
}

function textOf(value: unknown): string {
  if (typeof value === 'string' && PLAIN.test(value)) return `"${value}"`;
  return Number.isSafeInteger(value) ? `${value}` : canonicalJson(value as object);
}

export function leafOf(event: LedgerEvent, stamp: Stamp): string {
  const parts: string[] = [];
  for (const field of layoutOf(event, stamp).fields) {
    const value = ((field.stamped ? stamp : event) as unknown as Fields)[field.key];
    if (value === undefined) continue;
    // A list may have been changed in place.
    if (value !== field.value || (typeof value === 'object' && value !== null)) {
      field.text = field.lead + textOf(value);
      field.value = value;
    }
    parts.push(parts.length > 0 ? field.text : `{${field.text.slice(1)}`);
  }
  parts.push('}');
  return parts.join('');
}
