// What verification can find, in words that name the place.

export interface Fault {
  readonly kind:
    | 'changed'
    | 'dropped'
    | 'reordered'
    | 'rewritten'
    | 'truncated'
    | 'checkpoint'
    | 'authority'
    | 'replay'
    | 'time'
    | 'capture'
    | 'unreadable';
  /** The first and last record concerned, or null where the fault is in a checkpoint alone. */
  readonly first: number | null;
  readonly last: number | null;
  readonly message: string;
}

/** Damage is usually in one place. Past this many faults, more say nothing new. */
export const MAX_FAULTS = 100;

const span = (first: number, last: number): string =>
  first === last ? `Record ${first} is` : `Records ${first} to ${last} are`;

const SAVED_FLAWS = {
  none: 'holds no checkpoint that can be read. From a PDF, a Word file or paper, copy or type the checkpoint into a text file',
  unreadable:
    'holds a damaged checkpoint, with a part changed or missing. Save it again as it was received, or leave it out',
  mistyped: 'holds a checkpoint code with a mistake in it. Compare it with the report again',
  other_key: 'was signed by another key: this ledger was replaced, or it is for another engagement',
  bad_signature:
    'holds a checkpoint with a bad signature: it was altered, or copied with a mistake',
  other_size:
    'is not the checkpoint that this proof is for. Ask for: remit prove INDEX --checkpoint FILE',
};

export class Faults {
  readonly #found: Fault[] = [];
  /** Records not seen in their place. One that turns up later was moved, not dropped. */
  #gaps: [number, number][] = [];
  #renumbered: number | null = null;
  /** A root that differs from the ledger's own checkpoint. Damage in a known place explains it. */
  #unexplained: Fault | null = null;

  changed(index: number): void {
    if (this.#found.some((fault) => fault.kind === 'changed' && fault.first === index)) return;
    this.#add('changed', index, index, `Record ${index} was changed after it was written.`);
  }

  missing(first: number, last: number): void {
    if (this.#gaps.length < MAX_FAULTS) this.#gaps.push([first, last]);
  }

  misplaced(index: number): void {
    this.#gaps = this.#gaps.flatMap(([first, last]): [number, number][] => {
      if (index < first || index > last) return [[first, last]];
      const sides: [number, number][] = [
        [first, index - 1],
        [index + 1, last],
      ];
      return sides.filter(([from, to]) => from <= to);
    });
    const run = this.#found.at(-1);
    const joins = run?.kind === 'reordered' && run.last === index - 1;
    if (joins) this.#found.pop();
    const first = joins ? (run.first as number) : index;
    this.#add('reordered', first, index, `${span(first, index)} out of order, after a later one.`);
  }

  /** The store files a record under another index than its own. */
  renumbered(index: number): void {
    this.#renumbered ??= index;
  }

  /** `witness` names a saved checkpoint, or is null for one of the ledger's own. */
  rewritten(first: number, last: number, witness: string | null): void {
    const by = witness ?? "the ledger's own checkpoint";
    const message = `Records ${first} to ${last} are not the ones that ${by} covers: at least one was rewritten.`;
    if (witness) this.#add('rewritten', first, last, message);
    else this.#unexplained ??= { kind: 'rewritten', first, last, message };
  }

  truncated(first: number, last: number, witness: string): void {
    const message = `${span(first, last)} gone: ${witness} covers ${last + 1} records, and the ledger has ${first}.`;
    this.#add('truncated', first, last, message);
  }

  uncovered(first: number, last: number): void {
    this.#add('checkpoint', first, last, `${span(first, last)} not covered by the checkpoint.`);
  }

  badCheckpoint(size: number | null): void {
    if (this.#found.some((fault) => fault.kind === 'checkpoint')) return;
    const message = `The checkpoint ${size === null ? '' : `at ${size} records `}is not signed by the key that record 0 names.`;
    this.#add('checkpoint', null, null, message);
  }

  badSaved(name: string, flaw: keyof typeof SAVED_FLAWS): void {
    this.#add('checkpoint', null, null, `${name} ${SAVED_FLAWS[flaw]}.`);
  }

  unsigned(): void {
    this.#add('checkpoint', null, null, 'The ledger has lost its first record or its checkpoints.');
  }

  list(): Fault[] {
    const faults = [...this.#found];
    for (const [first, last] of this.#gaps) {
      faults.push({ kind: 'dropped', first, last, message: `${span(first, last)} missing.` });
    }
    const placed = faults.some(({ kind }) => kind !== 'checkpoint');
    if (this.#unexplained && !placed) faults.push(this.#unexplained);
    const index = this.#renumbered;
    if (index !== null && faults.length === 0) {
      const message = `Record ${index} is stored under another index.`;
      faults.push({ kind: 'reordered', first: index, last: index, message });
    }
    const place = (fault: Fault): number => fault.first ?? Number.MAX_SAFE_INTEGER;
    return faults.sort((a, b) => place(a) - place(b));
  }

  #add(kind: Fault['kind'], first: number | null, last: number | null, message: string): void {
    if (this.#found.length < MAX_FAULTS) this.#found.push({ kind, first, last, message });
  }
}
