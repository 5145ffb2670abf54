// A record's bytes: the canonical JSON of an event with its stamp. Most of a record repeats the last
// of its type, so the order of its keys, and the text of each value that is unchanged, are kept.
import { canonicalJson } from '../base/canonical-json.js';
import type { LedgerEvent, Stamp } from './events.js';

interface Field {
  readonly key: string;
  /** The key as JSON. */
  readonly name: string;
  /** Its value in the record that is being written. */
  value: unknown;
  /** The value that `text` was made of. */
  written: unknown;
  text: string;
}

class Layout {
  readonly #byKey = new Map<string, Field>();
  #sorted: Field[] = [];

  write(event: LedgerEvent, stamp: Stamp): string {
    for (const field of this.#sorted) field.value = undefined;
    this.#take(event);
    this.#take(stamp);
    let text = '';
    for (const field of this.#sorted) {
      const { value } = field;
      if (value === undefined) continue;
      // An object may have changed within.
      if (value !== field.written || (typeof value === 'object' && value !== null)) {
        const json =
          typeof value === 'string' ? JSON.stringify(value) : canonicalJson(value as object);
        field.text = `,${field.name}:${json}`;
        field.written = value;
      }
      text += field.text;
    }
    return `{${text.slice(1)}}`;
  }

  #take(part: object): void {
    for (const key in part)
      (this.#byKey.get(key) ?? this.#add(key)).value = (part as Record<string, unknown>)[key];
  }

  #add(key: string): Field {
    const field = {
      key,
      name: JSON.stringify(key),
      value: undefined,
      written: undefined,
      text: '',
    };
    this.#byKey.set(key, field);
    this.#sorted = [...this.#byKey.values()].sort((a, b) => (a.key < b.key ? -1 : 1));
    return field;
  }
}

const layouts = new Map<string, Layout>();

export function leafOf(event: LedgerEvent, stamp: Stamp): string {
  const layout = layouts.get(event.type) ?? new Layout();
  layouts.set(event.type, layout);
  return layout.write(event, stamp);
}
