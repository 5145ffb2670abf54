// Reads the client's logs once, and keeps a few numbers for each line from the tester's addresses.

import { InputError } from '../../base/errors.js';
import { counted, stamp } from '../../base/text.js';
import { contains, parseRange, type Range } from '../../policy/scope/address.js';
import { Damaged } from '../lines.js';
import type { Log, LogLine } from './line.js';
import { Overlaps } from './overlaps.js';
import { Column, MAX_ENTRIES, plainAddress, plainHost } from './traffic.js';

/** A sensor writes a line for each repeat of a SYN that is not answered in a few seconds. */
const SYN_REPEATS_MS = 120_000;
const MAX_REMEMBERED = 100_000;
const MAX_UNREAD_LISTED = 20;

/** What many lines have in common. */
export type Seen = Pick<LogLine, 'kind' | 'host' | 'address' | 'protocol' | 'method'> & {
  /** For a request. A connection's port is in `ports`, since a scan has thousands. */
  readonly port: number | undefined;
  /** The first file with such a line. */
  readonly file: string;
};

export interface LogFile {
  readonly name: string;
  /** Everyone's lines, and the times of the earliest and the latest. */
  lines: number;
  from: number;
  to: number;
  /** What to take from its times to get the ledger's, or null until that is measured. */
  skew: number | null;
  /** Lines that could not be read; how many of them hold a tester's address; and the first of those. */
  unread: number;
  suspect: number;
  readonly suspectLines: number[];
}

class Addresses {
  readonly #ranges: { typed: string; range: Range }[];
  readonly #known = new Map<string, boolean>();
  readonly unseen: Set<string>;

  constructor(from: readonly string[]) {
    const words = from.flatMap((text) => text.replace(/\s*-\s*/g, '-').match(/[^\s,;]+/g) ?? []);
    if (words.length === 0)
      throw new InputError("Say which addresses were the tester's: --from ADDRESS…");
    this.#ranges = words.map((typed) => {
      const range = parseRange(plainAddress(typed)?.text ?? typed);
      if (range) return { typed, range };
      throw new InputError(
        `--from "${typed}" is not an address or a range. Write it as 203.0.113.7, 203.0.113.0/28 or 203.0.113.7-203.0.113.9.`,
      );
    });
    this.unseen = new Set(words);
  }

  has(text: string): boolean {
    let found = this.#known.get(text);
    if (found === undefined) {
      const hex = plainAddress(text)?.hex ?? '';
      const within = this.#ranges.filter(({ range }) => contains(range, hex));
      for (const { typed } of within) this.unseen.delete(typed);
      found = within.length > 0;
      if (this.#known.size === MAX_REMEMBERED) this.#known.clear();
      this.#known.set(copyOf(text), found);
    }
    return found;
  }

  /** Whether one of them stands anywhere in a line that could not be read. */
  standIn(text: string): boolean {
    const words = [...(text.match(/\d[\d.]+\d/g) ?? []), ...(text.match(/[\da-f:]{3,}/gi) ?? [])];
    return words.some((word) => this.has(word) || this.has(word.replace(/:\d*$/, '')));
  }
}

/** A slice of a string keeps all of that string in memory, and a copy does not. */
const copyOf = <T>(value: T): T => JSON.parse(JSON.stringify(value));

/** A line is known by its position here. */
export class TestersLines {
  readonly files: LogFile[] = [];
  readonly kinds: Seen[] = [];
  readonly fileOf = new Column();
  readonly kindOf = new Column();
  readonly numbers = new Column();
  readonly ports = new Column();
  readonly seconds = new Column();
  /** Lines that are the tester's only by X-Forwarded-For, which anyone can write. */
  forwarded = 0;
  readonly addresses: Addresses;
  readonly overlaps = new Overlaps();
  readonly #clientPorts = new Column();
  readonly #midstream = new Column();
  readonly #kindIds = new Map<string, number>();
  readonly #attempts = new Map<string, number>();
  readonly #fingerprints = new Map<string, string>();

  constructor(from: readonly string[]) {
    this.addresses = new Addresses(from);
  }

  get size(): number {
    return this.seconds.length;
  }

  async read(logs: readonly Log[]): Promise<void> {
    try {
      for (const log of logs) await this.#readOne(log);
    } catch (error) {
      // A damaged log says nothing against the bundle.
      throw error instanceof Damaged ? new InputError(error.message) : error;
    }
    this.#dropContinuations();
    if (this.size > 0 || this.files.some(({ suspect }) => suspect > 0)) return;
    const lines = this.files.reduce((sum, file) => sum + file.lines, 0);
    const from = this.files.reduce((time, file) => Math.min(time, file.from), Infinity);
    const to = this.files.reduce((time, file) => Math.max(time, file.to), -Infinity);
    const span = lines > 0 ? `, from ${stamp(from)} to ${stamp(to)}` : '';
    throw new InputError(
      `No line is from ${[...this.addresses.unseen].join(' or ')}, so nothing can be compared. The logs have ${counted(lines, 'line')}${span}. Check --from, and that these logs cover the test. Behind a load balancer, use its log or one with X-Forwarded-For.`,
    );
  }

  async #readOne({ name, pages }: Log): Promise<void> {
    const file: LogFile = {
      name,
      lines: 0,
      from: Infinity,
      to: -Infinity,
      skew: null,
      unread: 0,
      suspect: 0,
      suspectLines: [],
    };
    this.files.push(file);
    const before = this.size;
    const mark = this.overlaps.follow(file);
    let sum = 0;
    for await (const { lines, unread } of pages) {
      for (const line of lines) {
        file.lines++;
        file.from = Math.min(file.from, line.time);
        file.to = Math.max(file.to, line.time);
        sum = (Math.imul(sum, 31) + (line.time % 1e9) + (line.path?.length ?? 0)) | 0;
        const direct = this.addresses.has(line.client);
        if (!direct && !line.forwarded?.some((each) => this.addresses.has(each))) continue;
        if (!direct) this.forwarded++;
        mark(line);
        if (!this.#repeatsSyn(line)) this.#add(line, name);
      }
      file.unread += unread.length;
      for (const { number, text } of unread)
        if (this.addresses.standIn(text) && ++file.suspect <= MAX_UNREAD_LISTED)
          file.suspectLines.push(number);
    }
    if (this.size === before) return;
    const fingerprint = [file.lines, file.from, sum, this.kindOf.get(before)].join();
    const twin = this.#fingerprints.get(fingerprint);
    if (twin !== undefined)
      throw new InputError(`${name} has the same lines as ${twin}. Give each log once.`);
    this.#fingerprints.set(fingerprint, name);
  }

  #repeatsSyn({ unanswered, client, clientPort, address, port, time }: LogLine): boolean {
    if (clientPort === undefined) return false;
    const key = [client, clientPort, address, port].join();
    const repeats = Math.abs(time - (this.#attempts.get(key) ?? Infinity)) < SYN_REPEATS_MS;
    if (this.#attempts.size === MAX_REMEMBERED) this.#attempts.clear();
    if (!unanswered) this.#attempts.delete(key);
    else if (!repeats) this.#attempts.set(key, time);
    return repeats;
  }

  /** A line with no SYN continues an earlier one with its ports, which may be in any file. */
  #dropContinuations(): void {
    const { fileOf, kindOf, numbers, ports, seconds } = this;
    const keyOf = (line: number): number =>
      (kindOf.get(line) * 65_536 + ports.get(line)) * 65_536 + this.#clientPorts.get(line);
    const began = new Map<number, number>();
    for (let line = 0; line < this.size; line++)
      if (this.#midstream.get(line)) began.set(keyOf(line), Infinity);
    if (began.size === 0) return;
    for (let line = 0; line < this.size; line++)
      if (seconds.get(line) < (began.get(keyOf(line)) ?? 0))
        began.set(keyOf(line), seconds.get(line));
    const columns = [fileOf, kindOf, numbers, ports, seconds];
    let kept = 0;
    for (let line = 0; line < this.size; line++) {
      if (this.#midstream.get(line) && seconds.get(line) !== began.get(keyOf(line))) continue;
      for (const column of columns) column.set(kept, column.get(line));
      kept++;
    }
    for (const column of columns) column.length = kept;
  }

  #add(line: LogLine, file: string): void {
    if (this.size === MAX_ENTRIES) {
      throw new InputError(
        `The logs have more than ${MAX_ENTRIES.toLocaleString('en')} lines from the tester, which is the most that can be compared at once. Give fewer files.`,
      );
    }
    const { kind, host, address, protocol, method, ms = 0 } = line;
    const port = kind === 'request' ? line.port : undefined;
    const key = [kind, host, address, protocol, method, port].join(' ');
    let id = this.#kindIds.get(key);
    if (id === undefined) {
      id = this.kinds.length;
      this.#kindIds.set(key, id);
      const place = { host: host && plainHost(host), address: address && plainHost(address) };
      this.kinds.push(copyOf({ kind, ...place, protocol, method, port, file }));
    }
    this.fileOf.push(this.files.length - 1);
    this.kindOf.push(id);
    this.numbers.push(line.number);
    this.#clientPorts.push(line.clientPort ?? 0);
    this.#midstream.push(line.midstream && line.clientPort ? 1 : 0);
    this.ports.push(protocol === 'icmp' ? 0 : (line.port ?? 0));
    this.seconds.push(Math.floor(line.time / 1000) - Math.floor(ms / 1000));
  }
}
