// Finds a table's header rows, and what each column is for.
import { type Role, roleOf } from './column-roles.js';
import { isBareHost, namesHost, type Row } from './table-grid.js';
import { statedSide, yesOrNo } from './words.js';

export interface Column {
  readonly header: string;
  readonly role: Role;
}

const hostsAt = (rows: readonly Row[], at: number): boolean =>
  rows.some(({ cells }) => namesHost(cells[at] ?? ''));

/** How many cells of a row are known headers. Zero if the row cannot be a header. */
export function headerWords(cells: readonly string[]): number {
  if (cells.some((cell) => namesHost(cell.replace(/\([^()]*\)/g, '')) || yesOrNo(cell) !== null))
    return 0;
  const known = cells.filter((cell) => cell && !/unknown|detail/.test(roleOf(cell, true).is));
  const flags = cells.filter((cell) => !known.includes(cell) && roleOf(cell, false).is === 'side');
  return known.length + flags.length;
}

/** True of a later row that starts a new table, unlike an entry such as "Mobile app, out of scope". */
export function startsTable(cells: readonly string[], current: readonly Column[]): boolean {
  const filled = cells.filter(Boolean);
  const known = headerWords(cells);
  if (known === 0) return false;
  if (cells.every((cell, at) => cell.toLowerCase() === (current[at]?.header ?? '').toLowerCase()))
    return true;
  const answers = cells.some((cell, at) => current[at]?.role.is === 'side' && statedSide(cell));
  const places = filled.some((cell) => roleOf(cell, true).is === 'target');
  return !answers && places && known >= 2 && known * 2 > filled.length;
}

/** A header's example, as in "URL (e.g. app.example)", is no part of its name. */
const withoutExample = (header: string): string =>
  header.replace(/\((?:e\.?g|[^()]*\.)[^()]*\)/i, '').trim();

export function columnsOf(headers: readonly string[], body: readonly Row[]): Column[] {
  // A section's heading, alone in its row, says nothing of what its column holds.
  const full = body.filter(
    ({ cells }) => cells.filter(Boolean).length > 1 || cells.some(namesHost),
  );
  return headers.map((header, at): Column => {
    const role = roleOf(withoutExample(header), hostsAt(body, at));
    const values = full.map(({ cells }) => cells[at] ?? '').filter(Boolean);
    const all = (pattern: RegExp): boolean =>
      values.length > 0 && values.every((value) => pattern.test(value));
    if (role.is === 'target' && all(/^\/?\d\d?$|^255(?:\.\d+){3}$/) && /cidr|subnet/i.test(header))
      return { header, role: { is: 'mask' } };
    if (role.is === 'target' && all(/^\/\D/)) return { header, role: { is: 'path' } };
    if (role.is === 'mask' && values.some((value) => /.\/\d/.test(value)))
      return { header, role: { is: 'target' } };
    if (role.is === 'side' && !header.includes('?') && headers.every(isSideHeader)) {
      return { header, role: { is: 'target', side: role.yes === 'in' ? 'in' : 'out' } };
    }
    if (role.is !== 'unknown') return { header, role };
    if (values.length === 0) return { header, role: { is: 'notes' } };
    if (values.every(statedSide)) return { header, role: { is: 'side', yes: 'unclear' } };
    const hosts = values.filter(isBareHost).length * 2 > values.length;
    return { header, role: hosts ? { is: 'target', unknown: true } : role };
  });
}

const isSideHeader = (header: string): boolean => !header || statedSide(header) !== null;

/** With no header, only what the cells themselves make plain. */
export function inferColumns(rows: readonly Row[]): Column[] {
  const width = rows.reduce((most, { cells }) => Math.max(most, cells.length), 0);
  const body = width > 1 ? rows.filter(({ cells }) => cells.filter(Boolean).length > 1) : [];
  let seenTarget = false;
  return Array.from({ length: width }, (_, at): Column => {
    const values = body.map(({ cells }) => cells[at] ?? '').filter(Boolean);
    const most = (test: (value: string) => unknown): boolean =>
      values.filter(test).length * 2 > values.length;
    const column = (role: Role): Column => ({ header: '', role });
    if (
      values.length === 0 ||
      (!seenTarget && values.some(namesHost)) ||
      values.filter(isBareHost).length * 2 >= values.length
    ) {
      seenTarget ||= hostsAt(rows, at);
      return column({ is: 'target' });
    }
    if (most(statedSide) || (seenTarget && most((value) => yesOrNo(value) !== null)))
      return column({ is: 'side', yes: 'unclear' });
    if (seenTarget && most((value) => /^\d[\d\s,;/-]*(?:tcp|udp)?$/i.test(value)))
      return column({ is: 'ports' });
    return column({ is: 'notes' });
  });
}
