// The entries of one row: its targets, their side, and any reason to doubt them.
import type { SourceEntry } from './source.js';
import type { Column } from './table-columns.js';
import { namesHost, type Row } from './table-grid.js';
import { type Role, type Side, statedSide, warnsOff, yesOrNo } from './table-words.js';

export interface Setting {
  readonly columns: readonly Column[];
  /** The title, sheet name or section row that this row is under, if it speaks of a side. */
  readonly heading: { readonly side: Side; readonly text: string } | null;
  /** A reason why nothing here is an inclusion, unless the row or its heading says so. */
  readonly aside?: string | undefined;
  /** A platform's export: its side column is the whole answer, whatever its notes mention. */
  readonly trusted: boolean;
  readonly delimiter?: string | undefined;
}

interface Cell extends Column {
  readonly text: string;
  readonly at: number;
}

/** A side, or why there is none. */
type RowMeaning = 'in' | 'out' | { readonly doubt: string };

const NOTHING = /^(?:[-–—]+|n\/?a|none)$/i;
const UNNAMED: Column = { header: '', role: { is: 'other' } };
const quote = (text: string): string => JSON.stringify(text.slice(0, 80));
const columnName = ({ header, at }: Cell): string =>
  header ? `the column ${quote(header)}` : `column ${at + 1}`;

export function entriesOfRow(row: Row, setting: Setting): SourceEntry[] {
  const width = Math.max(row.cells.length, setting.columns.length);
  const cells = Array.from({ length: width }, (_, at): Cell => {
    const text = row.cells[at] ?? '';
    return { ...(setting.columns[at] ?? UNNAMED), at, text: NOTHING.test(text) ? '' : text };
  });
  const filled = cells.filter(({ text }) => text);
  const having = (...roles: Role['is'][]): Cell[] =>
    filled.filter(({ role }) => roles.includes(role.is));
  const named = having('target', 'label').filter(
    ({ role, text }) => role.is === 'target' || namesHost(text),
  );
  const targets = named.length > 0 ? named : having('label').slice(0, 1);
  const strays = having('other', 'side', 'type').filter(
    ({ text }) => namesHost(text) && !setting.trusted,
  );
  const remarks = having('notes', 'label', 'other').filter(
    (cell) => !targets.includes(cell) && !(setting.trusted && cell.role.is === 'other'),
  );
  const details = {
    where: row.where,
    type: having('type')[0]?.text,
    ports: joined(
      having('ports').map((cell) => withProtocol(cell, filled)),
      ', ',
    ),
    notes: joined(remarks.map(labelled), '; '),
  };

  const entryOf = (cell: Cell, written: string, lack?: string): SourceEntry => {
    const marked = /^(?:!\s*|-(?=[\w*]))/.exec(written)?.[0];
    const text = written.slice(marked?.length);
    const verdict = marked ? 'out' : sideOf(cell, cells, setting);
    const marks = [cell, ...having('side', 'ports', 'mask')].map(({ at }) => row.marks?.get(at));
    // What may have been meant as an exclusion is held out, so that no wider entry lets it in.
    const held = (doubt: string): SourceEntry => ({ ...details, text, side: 'out', doubt });
    if (marks.includes('struck')) return held('it is struck through');
    if (typeof verdict === 'object') return held(verdict.doubt);
    const flaw =
      lack ??
      (marks.includes('mangled') || MANGLED.test(text)
        ? 'the spreadsheet turned a cell into a number, a date or an error. Type it again as text'
        : overflow(row, setting));
    if (verdict === 'out') {
      return flaw ? { ...held(flaw), ports: undefined } : { ...details, text, side: 'out' };
    }
    const warning = setting.trusted ? undefined : warningIn(filled, targets);
    if (warning) return held(`${columnName(warning)} says ${quote(warning.text)}`);
    const doubt =
      flaw ??
      (marks[0] === 'hidden' ? 'it is in a hidden sheet, row or column' : undefined) ??
      (cells.some(({ role }) => role.is === 'side' || 'side' in role)
        ? undefined
        : setting.aside) ??
      (targets.some((other) => narrows(other.text, text))
        ? 'the same row gives a URL that covers only part of this host'
        : undefined);
    return { ...details, text, side: 'in', ...(doubt && { doubt }) };
  };

  const entries = [
    ...targets.map((cell) => entryOf(cell, completed(cell.text, having))),
    ...strays.map((cell) =>
      entryOf(cell, cell.text, `${columnName(cell)} is not known to hold targets`),
    ),
  ];
  if (entries.length > 0 || filled.length === 0) return entries;
  return [entryOf(filled[0] as Cell, joined(filled, ', ') ?? '', 'the row has no target')];
}

/** An address that a spreadsheet took for a number, such as 192,168,100,200 or 1.92E+11. */
const MANGLED = /^(?:\d[\d, ]*(?:\.\d+)?(?:e\+?\d+)?|#(?:REF|VALUE|NAME|N\/A)[!?]?)$/i;

const joined = (cells: readonly Cell[], between: string): string | undefined =>
  cells.map(({ text }) => text).join(between) || undefined;

/** The ports' protocol may stand in their header, or in a column of its own. */
function withProtocol(cell: Cell, row: readonly Cell[]): Cell {
  const stated = row.find(({ header }) => /^(?:proto|transport)/i.test(header))?.text ?? '';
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

const labelled = (cell: Cell): Cell =>
  cell.role.is === 'other' && cell.header
    ? { ...cell, text: `${cell.header}: ${cell.text}` }
    : cell;

const warningIn = (filled: readonly Cell[], targets: readonly Cell[]): Cell | undefined =>
  filled.find(
    (cell) =>
      !targets.includes(cell) &&
      cell.role.is !== 'side' &&
      (warnsOff(cell.text) ||
        (cell.role.is === 'other' &&
        /scope|test|scan|approv|status|active|enabled/i.test(cell.header)
          ? yesOrNo(cell.text) === false || statedSide(cell.text) === 'out'
          : false)),
  );

function overflow({ cells }: Row, { columns, delimiter }: Setting): string | undefined {
  if (!delimiter || !cells.slice(columns.length).some(Boolean)) return undefined;
  return `the row has more cells than the header. Put quotes round a cell that holds ${quote(delimiter)}`;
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

/** All that speaks of a target's side must agree. With nothing said, a scope table lists scope. */
function sideOf(target: Cell, cells: readonly Cell[], { heading }: Setting): RowMeaning {
  const own = target.role.is === 'target' ? target.role.side : undefined;
  const flags = cells.filter(({ role }) => role.is === 'side');
  const answers = flags.filter(({ text }) => text).map(answerOf);
  const unread = answers.find((answer) => typeof answer === 'object');
  if (unread) return unread;
  const said = new Set([own, ...answers].filter(Boolean) as RowMeaning[]);
  // "Excluded: no" does not answer for an "In scope" cell that was left blank.
  const blank = flags.find(({ role, text }) => !text && !('blankIsNo' in role));
  if (blank && !said.has('out') && heading?.side !== 'out')
    return { doubt: `${columnName(blank)} does not say whether it is in scope` };
  if (said.size > 1) return { doubt: 'its columns disagree on whether it is in scope' };
  const [side] = said;
  if (!heading || own || side === 'out') return side ?? 'in';
  if (heading.side === 'out' && side) return { doubt: `it is under ${quote(heading.text)}` };
  if (heading.side !== 'unclear') return heading.side;
  return side ?? { doubt: `it is under ${quote(heading.text)}, which gives it no clear side` };
}

function answerOf(cell: Cell): RowMeaning {
  const stated = statedSide(cell.text);
  if (stated) return stated;
  const yes = cell.role.is === 'side' ? cell.role.yes : 'unclear';
  const answer = yesOrNo(cell.text);
  if (answer === null || yes === 'unclear')
    return { doubt: `${quote(cell.text)} in ${columnName(cell)} is neither in nor out of scope` };
  return answer === (yes === 'in') ? 'in' : 'out';
}
