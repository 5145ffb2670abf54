// Walks down a sheet: titles, headers, section rows and entries.
import { roleOf } from './column-roles.js';
import { headingIn, leadOf, namesEntry } from './headings.js';
import { COMMENT, clientNames, type Item, sectionsOf, TEXT } from './outline.js';
import { mentionsIn } from './remarks.js';
import type { SourceEntry } from './source.js';
import { type Column, columnsOf, headerWords, inferColumns, startsTable } from './table-columns.js';
import { type Grid, isBareHost, namesHost, type Row } from './table-grid.js';
import { entriesOfRow, type Table } from './table-row.js';
import { describes, meaningOfHeading, type Names, statedSide } from './words.js';

/** How far down the first header may be. */
export const HEADER_ROWS = 30;

const distinct = ({ cells }: Row): string[] => [...new Set(cells.filter(Boolean))];

/** The first header: the fullest row of known words that comes before the first row of targets. */
export function findHeader(rows: readonly Row[]): number {
  let [best, most] = [-1, 0];
  for (const [at, row] of rows.slice(0, HEADER_ROWS).entries()) {
    const texts = distinct(row);
    if (most > 0 && texts.some(namesHost)) break;
    const lone = texts.length === 1;
    if (lone && (statedSide(texts[0] as string) || !isOneColumn(rows.slice(at + 1)))) continue;
    // Below a host, or beside a side, one known word is more likely an entry, such as "Mobile app".
    const late = rows.slice(0, at).some(({ cells }) => cells.some(isBareHost));
    const places = texts.some((text) => roleOf(text, true).is === 'target' && !statedSide(text));
    const known = headerWords(row.cells);
    if (late && (known < 2 || !places)) continue;
    if (known > most || (known > 0 && places)) [best, most] = [at, known];
    if (known >= 2 && places) break;
  }
  return best;
}

const isOneColumn = (rows: readonly Row[]): boolean =>
  rows.slice(0, HEADER_ROWS).every((row) => distinct(row).length === 1);

/** A header in unknown words: the row that names no host, just above the first that does. */
function findUnknownHeader(rows: readonly Row[]): number {
  const first = rows.findIndex(({ cells }) => cells.some(namesEntry));
  const above = rows[first - 1];
  return above && distinct(above).length > 1 && !above.cells.some(statedSide) ? first - 1 : -1;
}

export const isHackerOne = (cells: readonly string[]): boolean =>
  cells.some((cell) => /^eligible.for.submission$/i.test(cell));

/** Each header, with the rows down to the next. */
function tablesOf(rows: readonly Row[]): { columns: Column[]; body: Row[] }[] {
  const tables: { header: readonly string[]; body: Row[]; columns: Column[] }[] = [];
  for (const row of rows) {
    const current = tables.at(-1);
    if (current && !startsTable(row.cells, current.columns)) current.body.push(row);
    else {
      const over = current?.body.length === 0 ? tables.pop()?.header : undefined;
      const header = over ? joinHeaders(over, row.cells) : row.cells;
      tables.push({ header, body: [], columns: columnsOf(header, []) });
    }
  }
  return tables.map(({ header, body }) => ({ columns: columnsOf(header, body), body }));
}

/** A header in two rows. A cell of the upper one spans the blanks to its right. */
const joinHeaders = (upper: readonly string[], lower: readonly string[]): string[] =>
  lower.map((cell, at) =>
    [...new Set([upper.slice(0, at + 1).findLast(Boolean), cell])].join(' ').trim(),
  );

/** To the left of the targets, words that are not understood speak for the blanks below them too. */
function filledDown(columns: readonly Column[], body: readonly Row[], names: Names): Row[] {
  const first = columns.findIndex(({ role }) => role.is === 'target');
  const carried: string[] = [];
  return body.map((row) => {
    if (first < 1 || !row.cells[first]) return row;
    const cells = row.cells.map((cell, at) => {
      if (at >= first || !/type|notes/.test(columns[at]?.role.is ?? '')) return cell;
      if (cell) carried[at] = describes(cell, names) ? '' : cell;
      return cell || (carried[at] ?? '');
    });
    return { ...row, cells };
  });
}

interface Line {
  readonly row: Row;
  readonly table: Table;
}

const DEFAULT_SHEET =
  /^(?:sheet|tabelle|feuil(?:le)?|hoja|blad|foglio|planilha|arkusz|лист|シート|工作表)? ?\d*$/i;

export function readGrid(grid: Grid): { entries: SourceEntry[]; notices: string[] } {
  const { title, delimiter } = grid;
  const rows = grid.rows.filter(
    ({ cells }) => !cells.every((cell) => /^(?:[-:= ]*|```\w*)$/.test(cell)),
  );
  const names = clientNames(rows.slice(0, 1000).flatMap(distinct).join(' '));
  const meaning = meaningOfHeading(title, names);
  const isHeading = meaning === 'out' || (grid.isSheet && !DEFAULT_SHEET.test(title));
  if (isHeading && meaning === null && !rows.some(({ cells }) => cells.some(namesHost)))
    return { entries: [], notices: [`${grid.where} names no host, and was not read.`] };
  const notices = meaning === 'out' ? [`${grid.where} is read as exclusions, by its name.`] : [];

  const known = findHeader(rows);
  const start = known < 0 ? findUnknownHeader(rows) : known;
  const above = rows.slice(0, Math.max(start, 0));
  const tables =
    start < 0 ? [{ columns: inferColumns(rows), body: rows }] : tablesOf(rows.slice(start));
  const asTable = (columns: Column[], body: readonly Row[]): Table => ({
    columns,
    delimiter,
    vouched: isHackerOne(columns.map(({ header }) => header)),
    coloured:
      new Set(body.filter(({ cells }) => cells.some(namesHost)).map(({ colour }) => colour)).size >
      1,
  });

  const mentioned: SourceEntry[] = [];
  const items: Item<Line>[] = [];
  const add = (item: Item<Line>, { where }: Row): void => {
    if (item.heading && !item.line) mentioned.push(...mentionsIn(item.heading.text, where, names));
    // A host that is commented out heads nothing.
    const [word = ''] = item.heading?.level === COMMENT ? item.heading.text.split(/[ ,]/, 1) : [];
    if (!namesEntry(word)) items.push(item);
  };
  const loose = asTable(inferColumns(above), []);
  for (const row of above) {
    const text = distinct(row).join(', ');
    if (isBareHost(distinct(row)[0] as string) && !text.startsWith('#'))
      add({ line: { row, table: loose } }, row);
    else
      add(
        {
          heading: headingIn(text, TEXT, delimiter === '|') ?? {
            text,
            level: TEXT,
            unmarked: true,
          },
        },
        row,
      );
  }
  for (const { columns, body } of tables) {
    const table = asTable(columns, body);
    const targets = columns.filter(
      ({ role, header }) => role.is === 'target' && !role.unknown && header,
    );
    if (targets.length > 1 && !columns.some(({ role }) => 'side' in role)) {
      const headers = targets.map(({ header }) => JSON.stringify(header)).join(' and ');
      notices.push(`${grid.where}: each cell under ${headers} is an entry of its own.`);
    }
    for (const row of filledDown(columns, body, names)) add(itemOf({ row, table }, names), row);
  }
  const entries = sectionsOf(items, names, isHeading ? title : undefined).flatMap((section) =>
    section.lines.flatMap(({ row, table }) => entriesOfRow(row, table, section)),
  );
  return { entries: [...entries, ...mentioned], notices };
}

/** A row that is not filled in as an entry may be a heading for the rows below it. */
function itemOf(line: Line, names: Names): Item<Line> {
  const { row, table } = line;
  if (table.vouched) return { line };
  const texts = distinct(row);
  const [first = ''] = texts;
  const text = texts.join(', ');
  const marked =
    (texts.length === 1 || /^#[\sa-z*#]|^#\d+\./i.test(first)) &&
    headingIn(text, TEXT, table.delimiter === '|');
  if (marked) return { heading: marked };
  const filled = (...roles: Column['role']['is'][]): string[] =>
    row.cells.filter((cell, at) => cell && roles.includes(table.columns[at]?.role.is ?? 'unknown'));
  const target = filled('target', 'label').find(namesEntry);
  if (target !== undefined) {
    const lead = leadOf(target, names);
    return { line, heading: lead ? { text: lead, level: TEXT, unmarked: true } : undefined };
  }
  if (texts.length > 1 && filled('side', 'type', 'ports').length > 0) return { line };
  const heading = { text: statedSide(first) === 'out' ? first : text, level: TEXT, unmarked: true };
  const mayBeEntry =
    texts.some(namesEntry) || (/^(?:[a-z][a-z-]+|[\d.,e+]+)$/.test(first) && !statedSide(first));
  return mayBeEntry ? { heading, line } : { heading, otherwise: line };
}
