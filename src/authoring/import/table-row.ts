// The entries of one row: its targets, their side, and any reason to doubt them.
import type { Side } from '../../policy/scope/pattern.js';
import type { Role } from './column-roles.js';
import type { Section } from './outline.js';
import { understands, unknownRemark } from './remarks.js';
import type { SourceEntry, Unknown } from './source.js';
import { kindOfType } from './spelling/assets.js';
import type { Column } from './table-columns.js';
import { namesHost, type Row } from './table-grid.js';
import { cautions, hasSign, namesOf, seemsDescription, statedSide, yesOrNo } from './words.js';

export interface Table {
  readonly columns: readonly Column[];
  /** A platform's export: its side column is the whole answer, whatever its notes mention. */
  readonly vouched: boolean;
  /** Its rows are not all of one colour, so a colour may mean something. */
  readonly coloured: boolean;
  readonly delimiter?: string | undefined;
}

interface Cell extends Column {
  readonly text: string;
  readonly at: number;
}

const NOTHING = /^(?:[-–—]+|n\/?a|none)$/i;
const UNNAMED: Column = { header: '', role: { is: 'notes' } };
const quote = (text: string): string => JSON.stringify(text.slice(0, 80));
const nameOf = ({ header, at }: Cell): string => header || `column ${at + 1}`;
const unknownCell = (cell: Cell): Unknown => ({
  kind: 'column',
  text: nameOf(cell),
  value: cell.text,
});
const look = (text: string): Unknown => ({ kind: 'look', text });

export function entriesOfRow(row: Row, table: Table, section: Section<unknown>): SourceEntry[] {
  const { columns, vouched } = table;
  const width = Math.max(row.cells.length, columns.length);
  const cells = Array.from({ length: width }, (_, at): Cell => {
    const column = columns[at] ?? UNNAMED;
    const written = row.cells[at] ?? '';
    // pandas writes 443 as 443.0 in a column that has blanks.
    const text = column.role.is === 'ports' ? written.replace(/^(\d+)\.0$/, '$1') : written;
    // Under "Ports", or a header that is not known, "none" may be the very answer.
    const counts = /ports|unknown/.test(column.role.is) && /none/i.test(text);
    return { ...column, at, text: NOTHING.test(text) && !counts ? '' : text };
  });
  const filled = cells.filter(({ text }) => text);
  const having = (...roles: Role['is'][]): Cell[] =>
    filled.filter(({ role }) => roles.includes(role.is));
  const named = having('target', 'label').filter(
    ({ role, text }) => role.is === 'target' || namesHost(text),
  );
  const targets = named.length > 0 ? named : having('label').slice(0, 1);
  const remarks = having('notes', 'description', 'label', 'detail', 'unknown').filter(
    (cell) => !targets.includes(cell) && !(vouched && /detail|unknown/.test(cell.role.is)),
  );
  const details = {
    where: row.where,
    vouched,
    type: having('type')[0]?.text,
    ports: joined(
      having('ports').map((cell) => withProtocol(cell, filled)),
      ', ',
    ),
    notes: [...remarks.map(labelled), ...(row.comments ?? [])].join('; ') || undefined,
  };
  const hosts = joined(targets, ' ') ?? '';
  const unread = vouched
    ? []
    : cells.filter((cell) => !targets.includes(cell) && !isUnderstood(cell, hosts, details.ports));

  const entryOf = (cell: Cell, written: string, lack?: string): SourceEntry => {
    const marked = /^(?:!\s*|-(?=[\w*]))/.exec(written)?.[0];
    const text = written.slice(marked?.length);
    const said = marked ? 'out' : sideOf(cell, cells, section.side);
    const marks = [cell, ...having('side', 'ports', 'mask')].map(({ at }) => row.marks?.get(at));
    const flaw =
      lack ??
      (marks.includes('mangled') || MANGLED.test(text)
        ? 'The spreadsheet turned a cell into a number, a date or an error. Type it again as text.'
        : overflow(row, table));
    if (said === 'out') {
      const struck = marks.includes('struck') ? 'It is struck through.' : undefined;
      const doubt = flaw ?? struck;
      return { ...details, text, side: 'out', ...(doubt && { doubt, ports: undefined }) };
    }
    const unknown = [
      ...section.unknown,
      ...('unknown' in cell.role ? [{ kind: 'column', text: nameOf(cell) } as const] : []),
      ...(said === 'in' ? [] : said),
      ...unread.map(unknownCell),
      ...(row.comments ?? []).flatMap((comment) => unknownRemark(comment, hosts)),
      ...(marks.includes('struck') ? [look('struck through')] : []),
      ...(marks[0] === 'hidden' ? [look('hidden')] : []),
      ...(table.coloured && row.colour ? [look(`coloured ${row.colour}`)] : []),
    ];
    const doubt =
      flaw ??
      (targets.some((other) => narrows(other.text, text))
        ? 'The same row gives a URL that covers only part of this host.'
        : undefined);
    return { ...details, text, side: 'in', unknown, ...(doubt && { doubt }) };
  };

  if (targets.length > 0) return targets.map((cell) => entryOf(cell, completed(cell.text, having)));
  const [first] = filled;
  return first ? [entryOf(first, joined(filled, ', ') ?? '', 'The row has no target.')] : [];
}

/** Whether a cell beside the targets is sure to take nothing away from them. */
function isUnderstood({ role, text }: Cell, hosts: string, ports: string | undefined): boolean {
  // Where the header is not known, a blank may mean no.
  if (role.is === 'unknown') return false;
  if (text === '') return true;
  if (role.is === 'notes') return understands(text, hosts);
  if (role.is === 'type')
    return kindOfType(text) !== null ? !cautions(text) : understands(text, hosts);
  if (role.is === 'description')
    return !namesHost(text) ? seemsDescription(text, namesOf(hosts)) : understands(text, hosts);
  if (role.is === 'protocol')
    return ports !== undefined && /^(?:(?:tcp|udp|https?|ssh)\W*)+$/i.test(text);
  return (role.is !== 'detail' && role.is !== 'label') || !(cautions(text) || hasSign(text));
}

/** An address that a spreadsheet took for a number, such as 192,168,100,200 or 1.92E+11. */
const MANGLED = /^(?:\d[\d, ]*(?:\.\d+)?(?:e\+?\d+)?|#(?:REF|VALUE|NAME|N\/A)[!?]?)$/i;

const joined = (cells: readonly Cell[], between: string): string | undefined =>
  cells.map(({ text }) => text).join(between) || undefined;

/** The ports' protocol may stand in their header, or in a column of its own. */
function withProtocol(cell: Cell, row: readonly Cell[]): Cell {
  const stated = row.find(({ role }) => role.is === 'protocol')?.text ?? '';
  const named = `${cell.header} ${stated}`.toLowerCase().match(/\b(?:tcp|udp)\b/g) ?? [];
  const protocols = [...new Set(named)];
  if (protocols.length === 0 || /tcp|udp|icmp/i.test(cell.text)) return cell;
  const spell = (form: (protocol: string) => string): string => protocols.map(form).join(', ');
  if (/^(?:\*|all|any)$/i.test(cell.text)) return { ...cell, text: spell((each) => `all ${each}`) };
  if (!protocols.includes('udp')) return cell;
  // A service's name stays beside "udp/", and so goes to review.
  const text = cell.text.replace(/\w+(?: ?- ?\d+)?/g, (port) => spell((each) => `${each}/${port}`));
  return { ...cell, text };
}

const labelled = ({ role, header, text }: Cell): string =>
  /detail|unknown/.test(role.is) && header ? `${header}: ${text}` : text;

function overflow({ cells }: Row, { columns, delimiter }: Table): string | undefined {
  if (!delimiter || !cells.slice(columns.length).some(Boolean)) return undefined;
  return `The row has more cells than the header. Put quotes round a cell that holds ${quote(delimiter)}.`;
}

function narrows(url: string, host: string): boolean {
  const [, name, rest = ''] = /^(?:\w+:\/\/)?([^/:]+)(.*)$/.exec(url.toLowerCase()) ?? [];
  return name === host.toLowerCase() && !/^\/?\*?$/.test(rest);
}

/** Joins on what other columns hold of the same target: a mask, the end of a range, or a path. */
function completed(text: string, having: (role: Role['is']) => Cell[]): string {
  const [mask, last, path] = (['mask', 'last', 'path'] as const).map((is) => having(is)[0]?.text);
  const isAddress = /^[\d.]+$|^[\da-f]*:[\da-f:]+$/i.test(text);
  if (isAddress && last) return `${text}-${last}`;
  if (isAddress && mask) return `${text}/${mask.replace(/^\//, '')}`;
  if (!path || !namesHost(text)) return text;
  return `${text.replace(/\/$/, '')}/${path.replace(/^\//, '')}`;
}

/** All that speaks of a target's side must agree. Otherwise, gives the cells to ask about. */
function sideOf(target: Cell, cells: readonly Cell[], heading: Side): Side | Unknown[] {
  const own = target.role.is === 'target' ? target.role.side : undefined;
  const flags = cells.filter(({ role }) => role.is === 'side');
  const given = flags.filter(({ text }) => text);
  const unread = given.filter((cell) => answerOf(cell) === null);
  const said = new Set([own, ...given.map(answerOf)].filter(Boolean));
  if (!said.has('in') && (said.has('out') || heading === 'out')) return 'out';
  if (unread.length > 0) return unread.map(unknownCell);
  if (said.has('out') || heading === 'out')
    return given.length > 0 ? given.map(unknownCell) : [{ kind: 'column', text: nameOf(target) }];
  // "Excluded: no" does not answer for an "In scope" cell that was left blank.
  const blank = flags.filter(({ role, text }) => !text && !('blankIsNo' in role));
  return blank.length > 0 ? blank.map(unknownCell) : 'in';
}

function answerOf({ role, text }: Cell): Side | null {
  const stated = statedSide(text);
  if (stated || role.is !== 'side' || role.yes === 'unclear') return stated;
  const answer = yesOrNo(text);
  return answer === null ? null : answer === (role.yes === 'in') ? 'in' : 'out';
}
