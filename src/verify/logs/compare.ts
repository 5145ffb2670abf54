// Compares the client's own logs with the ledger. Each entry explains at most one of the tester's lines.
// The ledger has no whole paths, so lines are told apart by host, method and time alone.

import { InputError } from '../../base/errors.js';
import { stamp } from '../../base/text.js';
import type { Log } from './line.js';
import { anyOpen, pair, type Windows } from './pairing.js';
import { connectionView, requestView, type View } from './sites.js';
import { measureSkew } from './skew.js';
import { type LogFile, type Seen, TestersLines } from './testers-lines.js';
import { firstWhere, type Traffic } from './traffic.js';

/** How far a line may be from its entry once the skew is taken out, since clocks also drift. */
export const SLACK_MS = 5000;
/** A slower request is logged so late that it would pass for skew. */
const PROMPT_MS = 2000;
const MAX_REMEASURED = 16;
const MAX_LISTED = 1000;
const MAX_NUMBERS = 20;

export interface LogOptions {
  readonly files: readonly Log[];
  /** The tester's addresses and ranges. */
  readonly from: readonly string[];
  /** Whose the logs are that name no host. */
  readonly hosts?: readonly string[] | undefined;
}

/** Unexplained lines of one second, host and method. */
export interface Unexplained {
  /** By the log's clock. */
  readonly time: string;
  readonly file: string;
  readonly kind: View['noun'];
  readonly host: string;
  readonly method: string | undefined;
  readonly count: number;
  /** How many such lines that second has. */
  readonly among: number;
  /** Their numbers in the file, only where nothing in the ledger could explain any of them. */
  readonly lines: readonly number[] | undefined;
}

export interface LogComparison {
  /** The lines from the tester's addresses: `explained`, `unchecked` and `unexplained` together. */
  readonly lines: number;
  readonly explained: number;
  /** They came while an unopened connection, a flow or a lookup could have carried them. */
  readonly unchecked: number;
  readonly unexplained: number;
  /** The earliest of them. Those that could not be read are in `files`. */
  readonly unexplained_at: readonly Unexplained[];
  /** Lines that are the tester's only by X-Forwarded-For. */
  readonly forwarded: number;
  /** The ledger's requests to targets, or connections, or both, as the logs hold. */
  readonly ledger: number;
  /** Those of them to the logs' hosts in the time that the logs cover, and those that have a line. */
  readonly covered: number;
  readonly confirmed: number;
  /** `confirmed` over `ledger`, from 0 to 1. */
  readonly confirmed_share: number;
  readonly kinds: readonly View['noun'][];
  /** How far the clock of the first log to be measured is ahead. Null where none could be. */
  readonly skew_seconds: number | null;
  readonly files: readonly {
    readonly name: string;
    readonly lines: number;
    readonly from: string | null;
    readonly to: string | null;
    readonly skew_seconds: number | null;
    readonly unread: number;
    /** Unread lines that hold a tester's address, which count as unexplained, and the first of them. */
    readonly unread_from_tester: number;
    readonly unread_lines: readonly number[];
  }[];
  /** What was given as the tester's, and is on no line. */
  readonly unseen: readonly string[];
}

/** Reads the logs, so that a mistake in them is found before a long ledger is read. */
export async function logComparer({ files, from, hosts = [] }: LogOptions) {
  const lines = new TestersLines(from);
  await lines.read(files);
  return (traffic: Traffic): LogComparison => {
    const kinds = [...new Set(lines.kinds.map(({ kind }) => kind))];
    const parts = kinds.map((kind) => {
      const view = (kind === 'request' ? requestView : connectionView)(traffic, lines, hosts);
      return new Comparison(traffic, lines, view).run();
    });
    const sum = (key: Exclude<keyof Tally, 'listed' | 'byFile'>): number =>
      parts.reduce((total, part) => total + part[key], 0);
    // Two servers can be sent the same requests in step, but then the ledger explains both logs.
    if (lines.overlaps.found && sum('unexplained') > 0)
      throw new InputError(
        `${lines.overlaps.found} Give each line once, since a copy would count against the tester. If they are two servers' logs, compare one at a time.`,
      );
    const suspect = lines.files.reduce((total, file) => total + file.suspect, 0);
    const described = lines.files.map(describe);
    return {
      lines: lines.size + suspect,
      explained: lines.size - sum('unchecked') - sum('unexplained'),
      unchecked: sum('unchecked'),
      unexplained: sum('unexplained') + suspect,
      unexplained_at: earliest(parts.flatMap(({ listed }) => listed)),
      forwarded: lines.forwarded,
      ledger: sum('ledger'),
      covered: sum('covered'),
      confirmed: sum('confirmed'),
      confirmed_share: sum('confirmed') / Math.max(sum('ledger'), 1),
      kinds,
      skew_seconds: described.find((file) => file.skew_seconds !== null)?.skew_seconds ?? null,
      files: described,
      unseen: [...lines.addresses.unseen],
    };
  };
}

const describe = (file: LogFile): LogComparison['files'][number] => ({
  name: file.name,
  lines: file.lines,
  from: file.lines > 0 ? stamp(file.from) : null,
  to: file.lines > 0 ? stamp(file.to) : null,
  skew_seconds: file.skew === null ? null : Math.round(file.skew / 1000) || 0,
  unread: file.unread,
  unread_from_tester: file.suspect,
  unread_lines: file.suspectLines,
});

const earliest = (listed: Unexplained[]): Unexplained[] =>
  listed.sort((a, b) => Date.parse(a.time) - Date.parse(b.time)).slice(0, MAX_LISTED);

type Tally = Record<'unchecked' | 'unexplained' | 'ledger' | 'covered' | 'confirmed', number> & {
  listed: Unexplained[];
  /** The unexplained lines of each file that has any. */
  byFile: Map<LogFile, number>;
};

/** Positions that have a lane, in order of lane and then of time. */
class Lanes {
  readonly all: Uint32Array;
  readonly #lanes: Float64Array;

  constructor(size: number, laneOf: (at: number) => number, timeOf: (at: number) => number) {
    const lanes = new Float64Array(size).map((_, at) => laneOf(at));
    const placed = new Uint32Array(size).map((_, at) => at);
    this.#lanes = lanes;
    this.all = placed
      .filter((at) => lanes[at] !== -1)
      .sort((a, b) => (lanes[a] as number) - (lanes[b] as number) || timeOf(a) - timeOf(b));
  }

  in(lane: number): Uint32Array {
    const from = (least: number): number =>
      firstWhere(this.all.length, (at) => (this.#lanes[this.all[at] as number] as number) >= least);
    return this.all.subarray(from(lane), from(lane + 1));
  }

  *[Symbol.iterator](): Generator<[number, Uint32Array]> {
    for (let at = 0; at < this.all.length; ) {
      const lane = this.#lanes[this.all[at] as number] as number;
      const members = this.in(lane);
      yield [lane, members];
      at += members.length;
    }
  }
}

/** The comparison for one kind of log. */
class Comparison {
  readonly #traffic: Traffic;
  readonly #lines: TestersLines;
  readonly #view: View;
  readonly #entries: Lanes;
  /** 1 for each entry that has a line. */
  readonly #used: Uint8Array;
  readonly #windows: Windows;

  constructor(traffic: Traffic, lines: TestersLines, view: View) {
    this.#traffic = traffic;
    this.#lines = lines;
    this.#view = view;
    this.#entries = new Lanes(traffic.size, view.laneOfEntry, (entry) => traffic.start(entry));
    this.#used = new Uint8Array(traffic.size);
    this.#windows = {
      opens: (entry) => traffic.start(entry) - 1000 - SLACK_MS,
      closes: (entry) => view.end(entry) + SLACK_MS,
    };
  }

  run(): Tally {
    let lanes = this.#lanes();
    const all = new Set<LogFile>();
    for (const line of lanes.all) all.add(this.#fileOf(line));
    const shared = this.#measure(lanes, all);
    for (const file of all) file.skew = shared;
    let tally = this.#match(lanes);
    // Some files may be another server's. Those with unexplained lines are measured together, and
    // then each file alone, since one on a wrong clock can also take the entries of another.
    const trouble = (file: LogFile): number => tally.byFile.get(file) ?? 0;
    const worstFirst = [...all].sort((a, b) => trouble(b) - trouble(a));
    const troubled = worstFirst.filter(trouble);
    const groups = [
      ...(troubled.length > 1 ? [troubled] : []),
      ...worstFirst.map((file) => [file]),
    ];
    for (const group of groups.slice(0, MAX_REMEASURED)) {
      if (group.length === all.size || tally.unexplained === 0) continue;
      const before = group.map(({ skew }) => skew);
      const skew = this.#measure(lanes, new Set(group));
      if (skew === null || before.every((old) => Math.abs((old ?? 0) - skew) < 1000)) continue;
      const { unexplained } = tally;
      const matchWith = (skews: (number | null)[]): void => {
        for (const [at, file] of group.entries()) file.skew = skews[at] ?? null;
        lanes = this.#lanes();
        tally = this.#match(lanes);
      };
      matchWith(group.map(() => skew));
      if (tally.unexplained >= unexplained) matchWith(before);
    }
    this.#countLedger(lanes, [...all], tally);
    return tally;
  }

  #fileOf(line: number): LogFile {
    return this.#lines.files[this.#lines.fileOf.get(line)] as LogFile;
  }

  /** The start of a line's second, by the ledger's clock. */
  readonly #timeOf = (line: number): number =>
    this.#lines.seconds.get(line) * 1000 - (this.#fileOf(line).skew ?? 0);

  #lanes(): Lanes {
    return new Lanes(this.#lines.size, this.#view.laneOfLine, this.#timeOf);
  }

  #measure(lanes: Lanes, files: ReadonlySet<LogFile>): number | null {
    const traffic = this.#traffic;
    const mine = (line: number): boolean => files.has(this.#fileOf(line));
    const wanted = new Uint8Array(traffic.size);
    for (const [lane, lines] of lanes)
      if (lines.some(mine)) for (const entry of this.#entries.in(lane)) wanted[entry] = 1;
    const sent = this.#entries.all.filter((entry) => wanted[entry] && this.#view.expects(entry));
    const prompt = sent.filter((entry) => this.#view.end(entry) - traffic.start(entry) < PROMPT_MS);
    const entries = prompt.length * 10 > sent.length ? prompt : sent;
    const times = (some: Uint32Array, timeOf: (at: number) => number): Float64Array =>
      new Float64Array(some.length).map((_, at) => timeOf(some[at] as number)).sort();
    return measureSkew({
      lines: times(lanes.all.filter(mine), (line) => this.#lines.seconds.get(line) * 1000),
      entries: times(entries, (entry) => traffic.start(entry)),
      from: [...files].reduce((time, file) => Math.min(time, file.from), Infinity) - 1000,
      to: [...files].reduce((time, file) => Math.max(time, file.to), -Infinity),
    });
  }

  #match(lanes: Lanes): Tally {
    const [traffic, view, used, timeOf] = [this.#traffic, this.#view, this.#used, this.#timeOf];
    const tally: Tally = {
      ...{ unchecked: 0, unexplained: 0, ledger: 0, covered: 0, confirmed: 0 },
      listed: [],
      byFile: new Map(),
    };
    const take = (lines: Uint32Array, entries: Uint32Array): number => {
      const pairing = pair(lines, timeOf, entries, this.#windows);
      for (const entry of pairing.used) used[entry] = 1;
      return pairing.left.length;
    };
    const whileOpen = { ...this.#windows, closes: (at: number) => traffic.end(at) + SLACK_MS };
    const covers = new Map<number, (time: number) => boolean>();
    for (const [cover, entries] of new Lanes(traffic.size, view.coverOfEntry, whileOpen.opens))
      covers.set(cover, anyOpen(entries, whileOpen));
    const covered = (line: number): boolean =>
      covers.get(view.coverOfLine(line))?.(timeOf(line)) ?? false;
    used.fill(0);
    for (const [lane, all] of lanes) {
      const entries = this.#entries.in(lane);
      const lines = all.filter((line) => !covered(line));
      if (take(lines, entries) > 0) {
        const left = this.#locate(lines, entries);
        tally.unexplained += left.length;
        for (const file of left.map((line) => this.#fileOf(line)))
          tally.byFile.set(file, (tally.byFile.get(file) ?? 0) + 1);
        tally.listed.push(...this.#list(left, lines, entries));
        if (tally.listed.length > 2 * MAX_LISTED) tally.listed = earliest(tally.listed);
      }
      if (lines.length === all.length) continue;
      const spare = entries.filter((entry) => !used[entry]);
      tally.unchecked += take(all.filter(covered), spare);
    }
    return tally;
  }

  /**
   * With slack, one line too many pushes each later line on to the next entry, and the last is left.
   * To find the second that has too many, the same entries are paired again, the nearest first.
   */
  #locate(lines: Uint32Array, entries: Uint32Array): number[] {
    const traffic = this.#traffic;
    const explicable = anyOpen(entries, this.#windows);
    const beyond = lines.filter((line) => !explicable(this.#timeOf(line)));
    let left = [...lines.filter((line) => explicable(this.#timeOf(line)))];
    let spare = entries.filter((entry) => this.#used[entry]);
    for (let reach = 0; spare.length > 0; reach = reach * 2 || 250) {
      const near = pair(left, this.#timeOf, spare, {
        opens: (entry) => traffic.start(entry) - 999 - reach,
        closes: (entry) => traffic.start(entry) + reach,
      });
      const taken = Uint32Array.from(near.used).sort();
      const place = (entry: number): number =>
        firstWhere(taken.length, (at) => (taken[at] as number) >= entry);
      spare = spare.filter((entry) => taken[place(entry)] !== entry);
      left = near.left;
    }
    return [...left, ...beyond].sort((a, b) => this.#timeOf(a) - this.#timeOf(b));
  }

  #list(left: readonly number[], lines: Uint32Array, entries: Uint32Array): Unexplained[] {
    const { seconds, numbers, fileOf, kinds, kindOf } = this.#lines;
    const explicable = anyOpen(entries, this.#windows);
    const groups = new Map<string, number[]>();
    for (const line of left) {
      const key = `${seconds.get(line)} ${fileOf.get(line)}`;
      if (!groups.has(key) && groups.size === MAX_LISTED) break;
      (groups.get(key) ?? groups.set(key, []).get(key))?.push(line);
    }
    const from = (time: number): number =>
      firstWhere(lines.length, (at) => this.#timeOf(lines[at] as number) >= time);
    return [...groups.values()].map((group) => {
      const line = group[0] as number;
      const time = this.#timeOf(line);
      return {
        time: stamp(seconds.get(line) * 1000),
        file: this.#fileOf(line).name,
        kind: this.#view.noun,
        host: this.#view.hostOfLine(line),
        method: (kinds[kindOf.get(line)] as Seen).method,
        count: group.length,
        among: from(time + 1) - from(time),
        lines: explicable(time)
          ? undefined
          : group.slice(0, MAX_NUMBERS).map((each) => numbers.get(each)),
      };
    });
  }

  #countLedger(lanes: Lanes, files: readonly LogFile[], tally: Tally): void {
    const [traffic, view] = [this.#traffic, this.#view];
    const spans = files
      .map(({ from, to, skew }) => [from - (skew ?? 0), to + 1000 - (skew ?? 0)] as const)
      .sort(([a], [b]) => a - b);
    const logged = anyOpen(spans.keys(), {
      opens: (at) => spans[at]?.[0] as number,
      closes: (at) => spans[at]?.[1] as number,
    });
    const places = new Set<number>();
    for (const line of lanes.all) places.add(view.placeOfLine(line));
    for (let entry = 0; entry < traffic.size; entry++) {
      if (!view.expects(entry) || !traffic.sent(entry).target) continue;
      tally.ledger++;
      if (this.#used[entry]) tally.confirmed++;
      if (
        this.#used[entry] ||
        (places.has(view.placeOfEntry(entry)) && logged(traffic.start(entry)))
      )
        tally.covered++;
    }
  }
}
