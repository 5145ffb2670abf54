// Reads the ledger for people: a request and its capture, which comes later, are one entry.

import type { LedgerReader } from '../../ledger/reader.js';
import type { LedgerRecord } from '../../records/events.js';
import type { CaptureEvent } from '../../records/evidence-events.js';

/** A request waits for its capture for this many records. A later one is an entry of its own. */
export const LOOK_AHEAD = 20_000;

export interface Entry {
  readonly record: LedgerRecord;
  capture?: LedgerRecord<CaptureEvent>;
}

export const isHttpCapture = (record: LedgerRecord): record is LedgerRecord<CaptureEvent> =>
  record.type === 'capture' && record.kind === 'http';

const awaitsCapture = ({ record, capture }: Entry): boolean =>
  !capture && record.type === 'decision' && record.stage === 'request' && record.role === 'target';

export interface Range {
  readonly from: number;
  /** The first index that is not wanted. */
  readonly end: number;
  /** Only refused decisions are wanted, which the store finds without a scan. */
  readonly refused?: boolean | undefined;
}

export class LogEntries {
  readonly #ledger: LedgerReader;
  readonly #end: number;
  readonly #refused: boolean | undefined;
  readonly #wanted: (record: LedgerRecord) => boolean;
  /** Read and not yet given, in order, by index. */
  readonly #held = new Map<number, Entry>();
  /** A capture of a request before this index has no entry to join. */
  #from: number;
  #next: number;

  /** With `apart`, captures are asked for by type, and are never left out. */
  constructor(
    ledger: LedgerReader,
    { from, end, refused }: Range,
    wanted: (record: LedgerRecord) => boolean,
    apart = false,
  ) {
    this.#ledger = ledger;
    this.#next = from;
    this.#from = apart ? 0 : from;
    this.#end = end;
    this.#refused = refused;
    this.#wanted = wanted;
  }

  /** What is there now, except that a request made after `patientFrom` waits for the next call. */
  async *read(patientFrom = Number.POSITIVE_INFINITY): AsyncGenerator<Entry[]> {
    for await (const rows of this.#ledger.scan(this.#next, { refused: this.#refused })) {
      for (const { leaf } of rows) this.#take(JSON.parse(leaf) as LedgerRecord);
      this.#next = (rows.at(-1)?.index as number) + 1;
      yield this.#release(({ index }) => this.#next - index > LOOK_AHEAD);
      if (this.#next >= this.#end && this.#held.size === 0) return;
    }
    yield this.#release(({ time }) => Date.parse(time) < patientFrom);
  }

  #take(record: LedgerRecord): void {
    if (isHttpCapture(record)) {
      const request = this.#held.get(record.of);
      if (request) request.capture = record;
      if (request || record.of < this.#from) return;
    }
    if (record.index < this.#end && this.#wanted(record)) this.#held.set(record.index, { record });
  }

  #release(overdue: (record: LedgerRecord) => boolean): Entry[] {
    const entries: Entry[] = [];
    for (const [index, entry] of this.#held) {
      if (awaitsCapture(entry) && !overdue(entry.record)) break;
      this.#held.delete(index);
      entries.push(entry);
    }
    return entries;
  }
}
