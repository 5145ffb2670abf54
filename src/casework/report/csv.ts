// CSV (RFC 4180) in which no cell is a formula to a spreadsheet.
import { printable } from '../../base/text.js';

/** Where a spreadsheet may start a cell: some split at semicolons, whatever the quotes say. */
const FORMULA = /(^|[;\n])(?=[\s"]*[=+\-@＝＋－＠])/g;

function csvCell(value: string | number | null | undefined): string {
  if (typeof value !== 'string') return String(value ?? '');
  const text = value.split(/\r?\n/).map(printable).join('\n').replace(FORMULA, "$1'");
  return /[",;\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export const csvLine = (cells: readonly Parameters<typeof csvCell>[0][]): string =>
  cells.map(csvCell).join(',');
