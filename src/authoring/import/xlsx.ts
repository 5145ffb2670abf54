// Excel workbooks. Every sheet is read, the hidden ones too.
import { InputError, messageOf } from '../../base/errors.js';
import type { Reader, Source } from './source.js';
import { readGrid } from './table-entries.js';
import { cleanCell, MAX_CELLS, type Mark, pastLimit, type Row } from './table-grid.js';
import type { Layout } from './xlsx-parts.js';

const SAVE_AS = 'Save it as .xlsx with no password, or as CSV.';

export const readXlsx: Reader = async ({ name, bytes }) => {
  const magic = bytes.toString('hex', 0, 4);
  if (magic === 'd0cf11e0')
    throw new InputError(`${name} is an old Office file, or has a password. ${SAVE_AS}`);
  if (magic !== '504b0304') return null;
  try {
    return await readWorkbook(name, bytes);
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(`${name} is a damaged workbook (${messageOf(error)}). ${SAVE_AS}`);
  }
};

async function readWorkbook(name: string, bytes: Buffer): Promise<Source> {
  const { commentsOf, layoutOf, looksOf, sheetsOf, textOf, unpack } = await import(
    './xlsx-parts.js'
  );
  const { default: readValues } = await import('read-excel-file/node');
  const { zipSync } = await import('fflate');
  const parts = unpack(bytes, name);
  if (!parts['xl/workbook.xml'])
    throw new InputError(`${name} is a zip file, but not an Excel workbook. ${SAVE_AS}`);
  const looks = looksOf(parts);
  let area = 0;
  const sheets = sheetsOf(parts).map(({ path, hidden }) => {
    const layout = layoutOf(textOf(parts, path), looks, name);
    area += layout.area;
    if (area > MAX_CELLS) throw pastLimit(name, MAX_CELLS, 'cells');
    // The library believes a sheet's declared size.
    parts[path] = Buffer.from(layout.unsized);
    return { hidden, layout: { ...layout, comments: commentsOf(parts, path) } };
  });
  // It is given only the parts that were measured, so it cannot unpack more than the limit.
  const values = await readValues(Buffer.from(zipSync(parts, { level: 0 })));
  if (values.length !== sheets.length) throw new Error('its list of sheets is inconsistent');

  const grids = sheets
    .map(({ hidden, layout }, at) => {
      const { sheet: title, data } = values[at] as (typeof values)[number];
      const where = `${name}[${title}]`;
      return { title, where, rows: rowsOf(data, layout, hidden, where) };
    })
    .filter(({ rows }) => rows.length > 0);
  // Excel names the sheet of a CSV file after the file.
  const isSheet = grids.length > 1 || !name.startsWith(`${grids[0]?.title}.`);
  const read = grids.map((grid) => readGrid({ ...grid, isSheet }));
  return {
    format: 'xlsx',
    entries: read.flatMap(({ entries }) => entries),
    notices: read.flatMap(({ notices }) => notices),
  };
}

const shown = (value: unknown): string =>
  value instanceof Date ? value.toISOString().slice(0, 10) : cleanCell(String(value ?? ''));

function rowsOf(
  data: unknown[][],
  layout: Layout & { comments: ReadonlyMap<number, string[]> },
  hidden: boolean,
  where: string,
): Row[] {
  const rows = data.map((values, at) => {
    const marks = new Map<number, Mark>(layout.marks.get(at));
    for (const [column, value] of values.entries()) {
      if (value instanceof Date && marks.get(column) !== 'struck') marks.set(column, 'mangled');
      if (hidden && !marks.has(column)) marks.set(column, 'hidden');
    }
    const cells = values.map(
      (value, column) => shown(value) || (marks.get(column) === 'mangled' ? '#VALUE!' : ''),
    );
    return {
      where: `${where}:${at + 1}`,
      cells,
      marks,
      colour: layout.colours.get(at),
      comments: layout.comments.get(at),
    };
  });
  const filled = rows.filter(({ cells }) => cells.some(Boolean));
  // A cell merged down several rows speaks for each of them.
  let steps = 0;
  for (const [[top, column], [bottom]] of layout.merged) {
    const [text, mark] = [rows[top]?.cells[column], rows[top]?.marks.get(column)];
    for (const row of text ? rows.slice(top + 1, bottom + 1) : []) {
      if (++steps > MAX_CELLS) throw pastLimit(where, MAX_CELLS, 'merged cells');
      row.cells[column] = text as string;
      if (mark) row.marks.set(column, mark);
    }
  }
  return filled;
}
