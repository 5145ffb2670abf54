// Unpacks a workbook within limits, and reads what its cells' values do not tell.
import { posix } from 'node:path';
import { unzipSync } from 'fflate';
import { SaxesParser } from 'saxes';
import { MAX_CELLS, MAX_COLUMNS, MAX_ROWS, type Mark, pastLimit } from './table-grid.js';

const MAX_UNPACKED_MIB = 64;
const MAX_PARTS = 2000;

export type Parts = Record<string, Uint8Array>;

/** fflate writes no more than a part's declared size, so a false one gains nothing. */
export function unpack(bytes: Uint8Array, name: string): Parts {
  let [size, count] = [0, 0];
  const wanted = (path: string): boolean => /\.(?:xml|rels)$/.test(path);
  unzipSync(bytes, {
    filter(part) {
      if (wanted(part.name)) size += Math.max(part.originalSize, part.size);
      if (size > MAX_UNPACKED_MIB << 20) throw pastLimit(name, MAX_UNPACKED_MIB, 'MiB unpacked');
      if (++count > MAX_PARTS) throw pastLimit(name, MAX_PARTS, 'zipped parts');
      return false;
    },
  });
  return unzipSync(bytes, { filter: (part) => wanted(part.name) });
}

export const textOf = (parts: Parts, path: string): string => new TextDecoder().decode(parts[path]);

type Attributes = Readonly<Record<string, string | undefined>>;

const withoutPrefix = (name: string): string => name.slice(name.indexOf(':') + 1);

/** Calls `open` at each element's start, with the offset of its tag's end, and `close` at its end. */
function walk(
  xml: string,
  open: (tag: string, attributes: Attributes, end: number) => void,
  close?: (tag: string, text: string) => void,
): void {
  if (xml === '') return;
  const parser = new SaxesParser();
  let text = '';
  parser.on('opentag', ({ name, attributes }) => {
    text = '';
    open(withoutPrefix(name), attributes, parser.position);
  });
  parser.on('text', (more) => {
    text += more;
  });
  parser.on('closetag', ({ name }) => close?.(withoutPrefix(name), text));
  parser.write(xml).close();
}

const isOn = (value: string | undefined): boolean => value === '1' || value === 'true';
const strikes = ({ val = '1' }: Attributes): boolean => isOn(val);

/** Each sheet's part, in the workbook's order. */
export function sheetsOf(parts: Parts): { path: string; hidden: boolean }[] {
  const paths = new Map<string | undefined, string>();
  walk(textOf(parts, 'xl/_rels/workbook.xml.rels'), (_, { Id, Type, Target = '' }) => {
    if (Type?.endsWith('/worksheet'))
      paths.set(Id, Target.startsWith('/') ? Target.slice(1) : `xl/${Target}`);
  });
  const sheets: { path: string; hidden: boolean }[] = [];
  walk(textOf(parts, 'xl/workbook.xml'), (tag, attributes) => {
    const id = Object.keys(attributes).find((key) => withoutPrefix(key) === 'id');
    const path = tag === 'sheet' && id && paths.get(attributes[id]);
    if (path) sheets.push({ path, hidden: /hidden/i.test(attributes.state ?? '') });
  });
  return sheets;
}

/** The comments on a sheet's cells, by row. A threaded comment is repeated among these. */
export function commentsOf(parts: Parts, sheet: string): Map<number, string[]> {
  const comments = new Map<number, string[]>();
  const folder = posix.dirname(sheet);
  walk(
    textOf(parts, `${folder}/_rels/${posix.basename(sheet)}.rels`),
    (_, { Type, Target = '' }) => {
      if (!Type?.endsWith('/comments')) return;
      let [row, text] = [0, ''];
      walk(
        textOf(parts, posix.resolve('/', folder, Target).slice(1)),
        (tag, { ref = '' }) => {
          if (tag === 'comment') [row, text] = [positionOf(ref)[0], ''];
        },
        (tag, more) => {
          if (tag === 't') text += more;
          if (tag === 'comment') comments.set(row, [...(comments.get(row) ?? []), text.trim()]);
        },
      );
    },
  );
  return comments;
}

/** Black, white and the automatic colours are no colour. */
function colourOf({ rgb, theme, indexed }: Attributes): string | undefined {
  if (rgb) return /(?:0{6}|F{6})$/i.test(rgb) ? undefined : rgb.slice(-6).toUpperCase();
  if (Number(theme) > 1) return `as theme ${theme}`;
  return Number(indexed) > 9 && Number(indexed) < 64 ? `as index ${indexed}` : undefined;
}

export interface Looks {
  /** By style: struck through, coloured, or a number format that groups digits as in 22,443. */
  readonly styles: readonly {
    readonly struck: boolean;
    readonly grouped: boolean;
    readonly colour?: string | undefined;
  }[];
  /** The shared strings with any part struck through. */
  readonly struckStrings: ReadonlySet<number>;
}

export function looksOf(parts: Parts): Looks {
  const fonts: { struck?: boolean; link?: boolean; colour?: string | undefined }[] = [];
  const fills: (string | undefined)[] = [];
  const grouping = new Set(['3', '4', '37', '38', '39', '40']);
  const styles: Looks['styles'][number][] = [];
  let within = '';
  walk(
    textOf(parts, 'xl/styles.xml'),
    (tag, attributes) => {
      const { numFmtId = '', formatCode, fontId, fillId } = attributes;
      const font = (within === 'fonts' ? fonts.at(-1) : fonts[Number(fontId)]) ?? {};
      const place = `${within} ${tag}`;
      if (/^(?:fonts|fills|cellXfs)$/.test(tag)) within = tag;
      else if (tag === 'numFmt' && formatCode?.includes('#,#')) grouping.add(numFmtId);
      else if (place === 'fonts font') fonts.push({});
      else if (place === 'fonts strike') font.struck = strikes(attributes);
      else if (place === 'fonts u') font.link = true;
      else if (place === 'fonts color') font.colour = colourOf(attributes);
      else if (place === 'fills fill') fills.push(undefined);
      else if (place === 'fills fgColor') fills[fills.length - 1] = colourOf(attributes);
      else if (place === 'cellXfs xf') {
        const colour = fills[Number(fillId)] ?? (font.link ? undefined : font.colour);
        styles.push({ struck: font.struck ?? false, grouped: grouping.has(numFmtId), colour });
      }
    },
    (tag) => {
      if (tag === within) within = '';
    },
  );
  const struckStrings = new Set<number>();
  let index = -1;
  walk(textOf(parts, 'xl/sharedStrings.xml'), (tag, attributes) => {
    if (tag === 'si') index++;
    else if (tag === 'strike' && strikes(attributes)) struckStrings.add(index);
  });
  return { styles, struckStrings };
}

/** A row and a column, from 0. */
type Position = readonly [number, number];

function positionOf(reference: string): Position {
  const [, letters = '', digits] = /^([A-Z]+)(\d+)$/.exec(reference) ?? [];
  const column = [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0);
  return [Number(digits) - 1, column - 1];
}

export interface Layout {
  /** By row, then column. */
  readonly marks: ReadonlyMap<number, ReadonlyMap<number, Mark>>;
  readonly merged: readonly (readonly [Position, Position])[];
  /** By row: the colours of its cells. */
  readonly colours: ReadonlyMap<number, string>;
  /** The rectangle that the values span. */
  readonly area: number;
  /** The sheet without its declared size, which some writers get wrong. */
  readonly unsized: string;
}

export function layoutOf(xml: string, looks: Looks, name: string): Layout {
  const marks = new Map<number, Map<number, Mark>>();
  const merged: [Position, Position][] = [];
  const hiddenColumns = new Set<number>();
  let [row, column, height, width, hidden] = [-1, -1, 0, 0, false];
  const colours = new Map<number, string>();
  let unsized = xml;
  let cell: Attributes = {};
  const mark = (kind: Mark): void => {
    const ofRow = marks.get(row) ?? new Map<number, Mark>();
    if (ofRow.get(column) !== 'struck') marks.set(row, ofRow.set(column, kind));
  };
  const open = (tag: string, attributes: Attributes, end: number): void => {
    if (tag === 'row') {
      [row, column] = [Number(attributes.r ?? row + 2) - 1, -1];
      hidden = isOn(attributes.hidden);
    } else if (tag === 'c') {
      [row, column] = attributes.r ? positionOf(attributes.r) : [row, column + 1];
      cell = attributes;
    } else if (tag === 'col' && isOn(attributes.hidden)) {
      const last = Math.min(Number(attributes.max), MAX_COLUMNS);
      for (let at = Math.max(Number(attributes.min), 1); at <= last; at++)
        hiddenColumns.add(at - 1);
    } else if (tag === 'mergeCell') {
      const [from = '', to = from] = (attributes.ref ?? '').split(':');
      merged.push([positionOf(from), positionOf(to)]);
    } else if (tag === 'strike' && strikes(attributes)) {
      mark('struck');
    } else if (tag === 'dimension' && unsized === xml && xml.startsWith('/>', end - 2)) {
      unsized = xml.slice(0, xml.lastIndexOf('<', end - 1)) + xml.slice(end);
    }
  };
  const close = (tag: string, value: string): void => {
    if (tag !== 'v' && tag !== 'is' && tag !== 'f') return;
    [height, width] = [Math.max(height, row + 1), Math.max(width, column + 1)];
    if (height > MAX_ROWS) throw pastLimit(name, MAX_ROWS, 'rows');
    if (width > MAX_COLUMNS) throw pastLimit(name, MAX_COLUMNS, 'columns');
    if (height * width > MAX_CELLS) throw pastLimit(name, MAX_CELLS, 'cells');
    const type = cell.t ?? 'n';
    const style = looks.styles[Number(cell.s ?? 0)];
    const isNumber = type === 'n' && tag === 'v' && value !== '';
    const known = colours.get(row);
    if (style?.colour && !known?.includes(style.colour))
      colours.set(row, known ? `${known} and ${style.colour}` : style.colour);
    if (hidden || hiddenColumns.has(column)) mark('hidden');
    if (type === 'e' || (isNumber && (style?.grouped || !/^\d{1,5}(?:\.0)?$/.test(value))))
      mark('mangled');
    if (style?.struck || (type === 's' && tag === 'v' && looks.struckStrings.has(Number(value))))
      mark('struck');
  };
  walk(xml, open, close);
  return { marks, merged, colours, area: height * width, unsized };
}
