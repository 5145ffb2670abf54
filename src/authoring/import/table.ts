// CSV, TSV and Markdown tables, and HackerOne's CSV export.
import { basename } from 'node:path';
import { CsvError, parse } from 'csv-parse/sync';
import { InputError } from '../../base/errors.js';
import { decodeText } from '../../base/text-file.js';
import type { Reader } from './source.js';
import { headerWords } from './table-columns.js';
import { findHeader, HEADER_ROWS, isHackerOne, readGrid } from './table-entries.js';
import {
  cleanCell,
  MAX_CELLS,
  MAX_COLUMNS,
  MAX_ROWS,
  namesHost,
  pastLimit,
  type Row,
} from './table-grid.js';
import { statedSide } from './words.js';

const DELIMITERS = ['\t', ';', ',', '|'];

export const readTable: Reader = ({ name, bytes }) => {
  const whole = decodeText(bytes, name);
  if (/^\s*(?:[{<]|\[\s*[{"\]])/.test(whole)) return null;
  const [hint = '', declared] = /^"?sep=(.)"?[,;\t]*(?=\n)/i.exec(whole) ?? [];
  const text = whole.slice(hint.length);
  const named = Boolean(declared) || /\.(?:csv|tsv|tab)$/i.test(name);
  const samples = (declared ? [declared] : DELIMITERS).map((each) => sample(text, each));
  const [best] = samples.sort((a, b) => b.known - a.known || b.wide - a.wide) as [Sample];
  if (!isTable(best, named, text)) return null;

  const { delimiter } = best;
  const rows = rowsOf(text, delimiter, name);
  const title = named ? basename(name).replace(/\.\w+$/, '') : '';
  const exported = isHackerOne(best.rows[best.header]?.cells ?? []);
  const format = exported ? 'hackerone-csv' : delimiter === '\t' ? 'tsv' : 'csv';
  return { format, ...readGrid({ title: exported ? '' : title, where: name, rows, delimiter }) };
};

interface Sample {
  readonly delimiter: string;
  readonly rows: readonly Row[];
  readonly header: number;
  /** The known words in the header, and the rows with more than one cell. */
  readonly known: number;
  readonly wide: number;
}

/** The top of the file, as it reads with this delimiter. */
function sample(text: string, delimiter: string): Sample {
  const records: string[][] = parse(withPlainQuotes(text.slice(0, 65_536), delimiter), {
    ...options(delimiter),
    skip_records_with_error: true,
    skip_records_with_empty_values: true,
    to: 2 * HEADER_ROWS,
  });
  const rows = records.map((cells) => ({
    where: '',
    cells: cells.slice(0, MAX_COLUMNS).map(cleanCell),
  }));
  const header = findHeader(rows);
  const cells = rows[header]?.cells ?? [];
  const wide = rows.filter((row) => row.cells.length > 1).length;
  return { delimiter, rows, header, wide, known: cells.length > 1 ? headerWords(cells) : 0 };
}

/** A file that is not called a table must look like one throughout. The rest are plain lists. */
function isTable({ rows, header, known, wide }: Sample, named: boolean, text: string): boolean {
  const body = rows.slice(header + 1).filter(({ cells }) => cells.some(namesHost));
  if (named) {
    const isListLine = ({ cells }: Row): boolean =>
      cells.length === 1 || /^#/.test(cells[0] as string);
    return header >= 0 || /^"/m.test(text) || (wide > 0 && !rows.every(isListLine));
  }
  if (body.length === 0 || /^#./.test(rows[header]?.cells[0] ?? '')) return false;
  if (known === 0) return body.every(({ cells }) => cells.length > 1 && cells.some(statedSide));
  const full = body.filter(({ cells }) => cells.length === rows[header]?.cells.length);
  return known >= 2 ? full.length * 2 >= body.length : full.length === body.length;
}

const options = (delimiter: string) => ({
  delimiter,
  record_delimiter: '\n',
  relax_column_count: true,
  relax_quotes: true,
  ltrim: delimiter !== '\t',
});

/** A word processor curls the quotes round a cell. */
function withPlainQuotes(text: string, delimiter: string): string {
  if (text.includes('"')) return text;
  const edge = `\\u{${(delimiter.codePointAt(0) as number).toString(16)}}`;
  return text.replace(new RegExp(`(?<=^|${edge})[“„]([^“”„]*)[”“](?=$|${edge})`, 'gmu'), '"$1"');
}

function rowsOf(text: string, delimiter: string, name: string): Row[] {
  if (text.split('\n', 5 * MAX_ROWS + 2).length > 5 * MAX_ROWS + 1)
    throw pastLimit(name, 5 * MAX_ROWS, 'lines');
  const rows: Row[] = [];
  let [line, count] = [1, 0];
  const take = (record: string[]): null => {
    const used = record.findLastIndex((cell) => cell.trim()) + 1;
    if (used > MAX_COLUMNS) throw pastLimit(`${name}:${line}`, MAX_COLUMNS, 'columns');
    const cells = record.slice(0, MAX_COLUMNS).map(cleanCell);
    count += cells.length;
    if (count > MAX_CELLS) throw pastLimit(name, MAX_CELLS, 'cells');
    if (cells.some(Boolean) && rows.push({ where: `${name}:${line}`, cells }) > MAX_ROWS)
      throw pastLimit(name, MAX_ROWS, 'rows');
    // Only a quote left open gives a cell that has both line breaks and a later row's opening quote.
    if (record.some((cell) => cell.includes('\n') && /^"[^"]*\n[^"]*"[^"]/.test(cell)))
      throw unclosed(name, line);
    line += record.join('').split('\n').length;
    return null;
  };
  try {
    parse(withPlainQuotes(text, delimiter), { ...options(delimiter), on_record: take });
  } catch (error) {
    throw error instanceof CsvError ? unclosed(name, line) : error;
  }
  return rows;
}

const unclosed = (name: string, line: number): InputError =>
  new InputError(`${name}:${line} opens a quote that it does not close. Close it or remove it.`);
