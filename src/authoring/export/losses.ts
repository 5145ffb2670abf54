import { quote } from '../../policy/scope/messages.js';
import type { Rule } from '../../policy/scope/rule.js';

const MAX_NAMED = 20;

/** What an export could not express, by cause, with the entries that each cause touches. */
export class Losses {
  readonly #format: string;
  readonly #entries = new Map<string, Set<string>>();

  constructor(format: string) {
    this.#format = format;
  }

  note(cause: string, rule?: Pick<Rule, 'text'>): void {
    const entries = this.#entries.get(cause) ?? new Set();
    this.#entries.set(cause, rule ? entries.add(rule.text) : entries);
  }

  /** Notes an inclusion that is not written, and gives nothing to write. */
  omit(why: string, rule: Rule): never[] {
    this.note(`Left out of the ${this.#format} export, since ${why}`, rule);
    return [];
  }

  lines(): string[] {
    return [...this.#entries].map(([cause, entries]) => {
      if (entries.size === 0) return `${cause}.`;
      const named = [...entries].slice(0, MAX_NAMED).map((text) => quote(text));
      const more = entries.size > MAX_NAMED ? ` and ${entries.size - MAX_NAMED} more` : '';
      return `${cause}: ${named.join(', ')}${more}.`;
    });
  }
}
