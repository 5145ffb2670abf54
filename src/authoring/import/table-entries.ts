// Walks down a sheet: titles, headers, section rows and entries.
import type { Source, SourceEntry } from './source.js';
import { type Column, columnsOf, headerWords, inferColumns, startsTable } from './table-columns.js';
import { type Grid, isBareHost, namesHost, type Row } from './table-grid.js';
import { entriesOfRow, type Setting } from './table-row.js';
import { headsExclusions, namesTargets, roleOf, sideOfHeading, statedSide } from './table-words.js';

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
    if (lone && (sideOfHeading(texts[0] as string) || !isOneColumn(rows.slice(at + 1)))) continue;
    // Below a host, or beside a side, one known word is more likely an entry, such as "Mobile app".
    const late = rows.slice(0, at).some(({ cells }) => cells.some(isBareHost));
    const places = texts.some((text) => roleOf(text, true).is === 'target' && !statedSide(text));
    const known = headerWords(row.cells);
    if (late && (known < 2 || !places)) continue;
    if (known > most) [best, most] = [at, known];
    if (known >= 2 && places) break;
  }
  return best;
}

const isOneColumn = (rows: readonly Row[]): boolean =>
  rows.slice(0, HEADER_ROWS).every((row) => distinct(row).length === 1);

export const isHackerOne = (cells: readonly string[]): boolean =>
  cells.some((cell) => /^eligible.for.submission$/i.test(cell));

/** Each header, with the rows down to the next. */
function tablesOf(rows: readonly Row[]): { columns: Column[]; body: Row[] }[] {
  const tables: { header: Row; body: Row[]; columns: Column[] }[] = [];
  for (const row of rows) {
    const current = tables.at(-1);
    if (current && !startsTable(row.cells, current.columns)) current.body.push(row);
    else tables.push({ header: row, body: [], columns: columnsOf(row.cells, []) });
  }
  return tables.map(({ header, body }) => ({ columns: columnsOf(header.cells, body), body }));
}

export function readGrid(grid: Grid): Required<Pick<Source, 'entries'>> & { notices: string[] } {
  const { rows, title, delimiter } = grid;
  const entries: SourceEntry[] = [];
  const notices: string[] = [];
  const start = findHeader(rows);
  const titleSide = sideOfHeading(title);
  const ofSheet: Setting['heading'] = titleSide && { side: titleSide, text: title };
  const foreign = grid.amongOthers && !titleSide && !namesTargets(title);
  const aside = foreign ? `the sheet "${title}" does not say that it lists targets` : undefined;
  if (foreign && !rows.some(({ cells }) => cells.some(namesHost))) {
    if (!rows.some(({ cells }) => cells.some((cell) => sideOfHeading(cell))))
      return { entries, notices: [`${grid.where} names no host, and was not read.`] };
  }
  if (ofSheet?.side === 'out') notices.push(`${grid.where} is read as exclusions, by its name.`);

  let heading = ofSheet;
  /** Takes a row as a section's heading, if it is one. */
  const opens = (row: Row, isTitle = false): boolean => {
    const texts = distinct(row);
    const text = texts.join(' ');
    const side = sideOfHeading(text.replace(/\S+/g, (word) => (namesHost(word) ? '' : word)));
    if (!side) return false;
    // A sentence may mention exclusions without heading them. It never ends them.
    const sure =
      side === 'out' && !isTitle
        ? headsExclusions(texts[0] as string)
        : text.split(' ').length <= 6;
    if (side === 'in' && ((!sure && !statedSide(texts[0] as string)) || ofSheet?.side === 'out')) {
      if (heading?.side === 'out') heading = { side: 'unclear', text };
    } else if (heading?.side !== 'out' || sure) heading = { side: sure ? side : 'unclear', text };
    return Boolean(sure);
  };

  for (const row of rows.slice(0, Math.max(start, 0))) {
    const text = distinct(row).join(', ');
    const hasHost = namesHost(text);
    if (!hasHost) opens(row, true);
    if (hasHost) {
      const side = heading?.side === 'out' || sideOfHeading(text) === 'out' ? 'out' : 'in';
      entries.push({ side, text, where: row.where, doubt: 'it is above the header row' });
      if (side === 'out') heading ??= { side: 'unclear', text };
    } else notices.push(`${row.where} is read as a title: ${JSON.stringify(text)}.`);
  }

  if (start < 0) notices.push(`${grid.where} has no known header. Check what each column became.`);
  const tables =
    start < 0 ? [{ columns: inferColumns(rows), body: rows }] : tablesOf(rows.slice(start));
  for (const { columns, body } of tables) {
    const trusted = isHackerOne(columns.map(({ header }) => header));
    const sided = columns.some(({ role }) => 'side' in role);
    const targets = columns.filter(({ role, header }) => role.is === 'target' && header);
    for (const [at, { role, header }] of trusted ? [] : columns.entries()) {
      if (role.is === 'other' && body.some(({ cells }) => /^(?:no?|false)$/i.test(cells[at] ?? '')))
        notices.push(
          `${grid.where}: a "no" under ${JSON.stringify(header)} is not read as out of scope.`,
        );
    }
    if (targets.length > 1 && !sided) {
      const names = targets.map(({ header }) => JSON.stringify(header)).join(' and ');
      notices.push(`${grid.where}: each cell under ${names} is an entry of its own.`);
    }
    for (const row of body) {
      const [first = '', second] = distinct(row);
      const alone = second === undefined && !namesHost(first);
      if (row.cells.every((cell) => /^(?:[-:= ]*|```\w*)$/.test(cell))) continue;
      if (/^#(?:\s|[a-z*]|\d+\.)/.test(first) && !(alone && sideOfHeading(first))) {
        notices.push(`${row.where} is read as a comment: ${JSON.stringify(first)}.`);
        continue;
      }
      if (!trusted && !sided && leadsExclusions(row, columns)) {
        const text = distinct(row).join(', ');
        const doubt = 'it is both a heading and an entry. Put each in a row of its own';
        entries.push({ side: 'out', text, where: row.where, doubt });
        if (heading?.side !== 'out') heading = { side: 'unclear', text };
        continue;
      }
      const isSection = second === undefined ? alone : isWideSection(row, columns);
      if (isSection && !trusted && (!sided || statedSide(first)) && opens(row)) {
        if (statedSide(first)) continue;
        notices.push(`${row.where} is read as a heading: ${JSON.stringify(first)}.`);
        if (heading?.side === 'in') continue;
      }
      const setting = { columns, heading, trusted, delimiter };
      entries.push(...entriesOfRow(row, { ...setting, aside: heading ? undefined : aside }));
    }
  }
  return { entries: entries.map(withSentence), notices };
}

const withSentence = (entry: SourceEntry): SourceEntry =>
  entry.doubt
    ? { ...entry, doubt: `${entry.doubt.replace(/^./, (c) => c.toUpperCase())}.` }
    : entry;

/** Such as "Out of scope: pay.acme.example", which may speak for the rows below as well. */
function leadsExclusions({ cells }: Row, columns: readonly Column[]): boolean {
  const at = cells.findIndex(Boolean);
  const lead = (cells[at] as string).split(/[:(]| - /, 1)[0] as string;
  if (columns[at]?.role.is === 'side' || namesHost(lead)) return false;
  return headsExclusions(lead) && cells.some(namesHost);
}

/** A heading with a remark beside it, such as "Out of scope | agreed on the call". */
function isWideSection({ cells }: Row, columns: readonly Column[]): boolean {
  const at = cells.findIndex(Boolean);
  return (
    columns[at]?.role.is !== 'side' && !cells.some(namesHost) && !!statedSide(cells[at] as string)
  );
}
