// The checkpoints that the client holds, and the traffic that lies between them.

import type { Checkpoint } from '../records/checkpoint.js';
import { openNoteOrCode } from '../records/checkpoint-code.js';
import type { LedgerRecord } from '../records/events.js';
import type { Faults } from './faults.js';
import type { SavedCheckpoint } from './source.js';

/** Traffic that was recorded with no held checkpoint in between. */
export interface Stretch {
  readonly from: string;
  readonly to: string;
  readonly seconds: number;
  /** How many lookups, connections and requests it has. */
  readonly count: number;
  /** Whether a held checkpoint came after it. */
  readonly covered_later: boolean;
}

export interface Held {
  /** How many different checkpoints agree with the ledger. */
  readonly agree: number;
  /** The files that hold no checkpoint. */
  readonly other_files: readonly string[];
  /** Null where there was no traffic, or only one record was proved. */
  readonly longest_stretch: Stretch | null;
}

export class Witnesses {
  /** How many records the largest one that agrees covers. */
  witnessed = 0;
  readonly #faults: Faults;
  readonly #bySize = new Map<number, { name: string; root: Checkpoint['root'] }[]>();
  readonly #otherFiles: string[];
  #agree = 0;
  #rewritten = false;
  #open: { from: string; to: string; count: number } | null = null;
  #longest: Stretch | null = null;

  constructor(saved: readonly SavedCheckpoint[], key: string | null, faults: Faults) {
    this.#faults = faults;
    this.#otherFiles = saved.filter(({ note }) => note === null).map(({ name }) => name);
    const [first, ...more] = this.#otherFiles;
    if (first !== undefined && this.#otherFiles.length === saved.length)
      faults.badSaved(
        more.length > 0 ? `${first}, like the ${more.length} with it,` : first,
        'none',
      );
    for (const { name, note } of saved) {
      const opened = note === null ? null : openNoteOrCode(note, key ?? '');
      if (typeof opened === 'string') faults.badSaved(name, opened);
      else if (opened) {
        const same = this.#bySize.get(opened.size) ?? [];
        this.#bySize.set(opened.size, [...same, { name, root: opened.root }]);
      }
    }
  }

  /** The one that covers most records. */
  get largest(): { name: string; size: number } | null {
    const size = [...this.#bySize.keys()].reduce((a, b) => Math.max(a, b), 0);
    const name = this.#bySize.get(size)?.[0]?.name;
    return name === undefined ? null : { name, size };
  }

  has(size: number): boolean {
    return this.#bySize.has(size);
  }

  follow(record: LedgerRecord): void {
    if (record.type !== 'decision' || record.advisory || record.reason !== 'ok') return;
    this.#open ??= { from: record.time, to: record.time, count: 0 };
    this.#open.to = record.time;
    this.#open.count++;
  }

  /** Checks those that were made when the ledger had this many records. */
  check(size: number, root: Buffer): void {
    const held = this.#bySize.get(size) ?? [];
    const other = held.find((each) => !each.root.equals(root.subarray(0, each.root.length)));
    if (other) {
      // Every later one differs too, and says nothing more.
      if (!this.#rewritten) this.#faults.rewritten(this.witnessed, size - 1, other.name);
      this.#rewritten = true;
    } else if (held.length > 0) {
      this.witnessed = size;
      this.#agree++;
      this.#longest = this.#longestWith(true);
      this.#open = null;
    }
  }

  get held(): Held {
    const longest_stretch = this.#longestWith(false);
    return { agree: this.#agree, other_files: this.#otherFiles, longest_stretch };
  }

  #longestWith(covered_later: boolean): Stretch | null {
    if (!this.#open) return this.#longest;
    // A corrected clock can put the end before the start.
    const seconds = Math.max(0, Date.parse(this.#open.to) - Date.parse(this.#open.from)) / 1000;
    const longer = !this.#longest || seconds >= this.#longest.seconds;
    return longer ? { ...this.#open, seconds, covered_later } : this.#longest;
  }
}
