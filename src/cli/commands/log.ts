import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { wordsOf } from '../../agent/chain.js';
import { type Engagement, findEngagement } from '../../base/engagement.js';
import { counted, printable } from '../../base/text.js';
import { Answer } from '../../casework/report/around.js';
import { type LogFilter, logLine, matches } from '../../casework/report/log.js';
import {
  type Entry,
  isHttpCapture,
  LogEntries,
  type Range,
} from '../../casework/report/log-entries.js';
import { oplogCsv } from '../../casework/report/oplog.js';
import { pathsOf, sourceOf } from '../../casework/report/request-path.js';
import { targetFilter } from '../../casework/report/target-filter.js';
import {
  type Authorizations,
  COLUMNS,
  csvRow,
  trafficRow,
} from '../../casework/report/traffic-rows.js';
import type { Ledger } from '../../ledger/ledger.js';
import { catchUpWithTeam, openLedger, withReader } from '../../ledger/open.js';
import type { LedgerReader, RawRecord } from '../../ledger/reader.js';
import { REASONS } from '../../policy/scope/decide.js';
import { DOORS, type LedgerRecord, RECORD_TYPES } from '../../records/events.js';
import { checkFlags, type Flags, period } from '../log-flags.js';
import { numberFlag, oneOf } from '../options.js';
import { EXIT, emit, print, printMany, tell } from '../output.js';

type Wanted = (record: LedgerRecord) => boolean;
type Write = (lines: readonly string[]) => Promise<void>;

const FOLLOW_MS = 100;
/** How long --follow holds a request back for its status. */
const PATIENCE_MS = 1000;

/** The index from which the last `count` wanted records start. */
async function tailStart(
  ledger: LedgerReader,
  { from, end, refused }: Range,
  count: number,
  wanted: Wanted,
): Promise<number> {
  const last = Math.min(await ledger.size(), end);
  let left = count;
  if (left === 0) return last;
  for await (const rows of ledger.scan(last - 1, { backwards: true, refused })) {
    for (const { index, leaf } of rows)
      if (index <= from || (wanted(JSON.parse(leaf)) && --left === 0)) return Math.max(index, from);
  }
  return from;
}

function writerTo(out: string | undefined): Write {
  if (out === undefined) return printMany;
  emit('', out);
  return async (lines) => appendFileSync(out, lines.map((line) => `${printable(line)}\n`).join(''));
}

async function writeLeaves(
  ledger: LedgerReader,
  range: Range,
  wanted: Wanted,
  follow: boolean,
  write: Write,
): Promise<void> {
  for (let next = range.from; ; await sleep(FOLLOW_MS)) {
    for await (const rows of ledger.scan(next, { refused: range.refused })) {
      await write(rows.map(({ leaf }) => leaf).filter((leaf) => wanted(JSON.parse(leaf))));
      next = (rows.at(-1) as RawRecord).index + 1;
      if (next >= range.end) return;
    }
    if (!follow) return;
  }
}

function lineOf(
  entry: Entry,
  path: string | undefined,
  flags: Flags,
  authorizations: Authorizations,
): string {
  const { record, capture } = entry;
  if (record.type !== 'decision' || !(flags.csv || flags.json))
    return logLine(record, { path, capture });
  const row = trafficRow(record, capture, path, authorizations);
  return flags.csv ? csvRow(row) : JSON.stringify(row);
}

async function writeOplog(
  engagement: Engagement,
  filter: LogFilter,
  out: string | undefined,
): Promise<void> {
  const withKeys = await openLedger(engagement);
  try {
    const { csv, rows } = await oplogCsv(withKeys, filter);
    emit(csv, out);
    if (out !== undefined) print(`Wrote ${counted(rows, 'command')} to ${out}.`);
  } finally {
    await withKeys.close();
  }
}

async function show(engagement: Engagement, ledger: LedgerReader, flags: Flags): Promise<void> {
  const { target } = flags;
  const about: LogFilter = {
    ...targetFilter(engagement, target),
    allowed: flags.refused ? false : flags.allowed,
    reason: oneOf('--reason', flags.reason, REASONS),
    door: oneOf('--door', flags.door, DOORS),
    type: oneOf('--type', flags.type, RECORD_TYPES),
    tool: flags.tool,
  };
  const { since, until } = period(flags);
  const filter = { ...about, since, until };
  if (flags.oplog) return writeOplog(engagement, filter, flags.out);
  const asked = flags.around !== undefined;
  const leaves = flags.json && !asked;
  const wanted: Wanted = (record) =>
    matches(record, filter) && (record.type === 'decision' || !(asked || flags.csv));
  const apart = leaves || flags.type === 'capture';
  const ended = until !== undefined && (!flags.follow || until < Date.now());
  const between = await ledger.indexesBetween(since, ended ? until : undefined);
  const range = { ...between, refused: flags.refused };
  if (flags.tail !== undefined) {
    const counts: Wanted = (record) => wanted(record) && (apart || !isHttpCapture(record));
    range.from = await tailStart(ledger, range, numberFlag('--tail', flags.tail, 1e9), counts);
  }
  const follow = Boolean(flags.follow) && !ended;
  const write = writerTo(flags.out);
  if (leaves) return writeLeaves(ledger, range, wanted, follow, write);

  const records = await ledger.recordsOfType('authorization');
  const authorizations = new Map(records.map((record) => [record.roe, record]));
  const listed = !asked || flags.csv || flags.json;
  // A copy of the ledger without its keys is still read, with no paths.
  const withKeys: Ledger | null =
    listed && records.length > 0 ? await openLedger(engagement).catch(() => null) : null;
  const answer = new Answer();
  try {
    if (flags.csv) await write([COLUMNS.join()]);
    for (const entries = new LogEntries(ledger, range, wanted, apart); ; await sleep(FOLLOW_MS)) {
      for await (const page of entries.read(follow ? Date.now() - PATIENCE_MS : undefined)) {
        const lines: string[] = [];
        const paths = await pathsOf(page, withKeys);
        for (const entry of page) {
          const { record } = entry;
          if (asked && record.type === 'decision') answer.count(record);
          if (!listed || (asked && record.type === 'decision' && record.advisory)) continue;
          const detail = paths.get(sourceOf(entry)) ?? (await wordsOf(record, withKeys));
          lines.push(lineOf(entry, detail, flags, authorizations));
        }
        await write(lines);
      }
      if (!follow) break;
      await withKeys?.catchUp();
    }
  } finally {
    await withKeys?.close().catch(() => {});
  }
  if (!asked || since === undefined || until === undefined) return;
  const { host, port } = about;
  const place =
    host === undefined
      ? 'any host'
      : `${about.path ? 'that path on ' : ''}${host}${port === undefined ? '' : `:${port}`}`;
  const question = {
    ...range,
    target: place,
    since,
    until,
    concerns: (record: LedgerRecord) => matches(record, about),
  };
  const lines = await answer.lines(ledger, question, authorizations);
  if (!listed) await write(lines);
  if (flags.out !== undefined) print(...lines);
  else if (listed) tell(...lines);
}

export async function log(flags: Flags): Promise<number> {
  const engagement = findEngagement(flags.engagement);
  checkFlags(flags);
  await catchUpWithTeam(engagement);
  await withReader(engagement, (ledger) => show(engagement, ledger, flags));
  return EXIT.yes;
}
