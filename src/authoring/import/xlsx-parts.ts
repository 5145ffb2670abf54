// Unpacks a workbook within limits, and reads what its cells' values do not tell.
import { unzipSync } from 'fflate';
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

/** Opening and closing tags of the given names. The XML's text is left to the workbook library. */
function* tags(xml: string, names: string): Generator<[name: string, attributes: string]> {
  const pattern = new RegExp(`<(/?)(?:\\w+:)?(${names})(?=[\\s/>])([^<>]*)>`, 'g');
  for (const [, slash, name, attributes] of xml.matchAll(pattern))
    yield [`${slash}${name}`, attributes as string];
}

const patterns = new Map<string, RegExp>();
function attribute(attributes: string, key: string): string | undefined {
  if (!patterns.has(key)) patterns.set(key, new RegExp(`[\\s:]${key}\\s*=\\s*(["'])(.*?)\\1`));
  return patterns.get(key)?.exec(attributes)?.[2];
}

const isOn = (value: string | undefined): boolean => value === '1' || value === 'true';
const strikes = (attributes: string): boolean => isOn(attribute(attributes, 'val') ?? '1');

/** Each sheet's part, in the workbook's order. */
export function sheetsOf(parts: Parts): { path: string; hidden: boolean }[] {
  const paths = new Map<string | undefined, string>();
  for (const [, link] of tags(textOf(parts, 'xl/_rels/workbook.xml.rels'), 'Relationship')) {
    const target = attribute(link, 'Target') ?? '';
    if (attribute(link, 'Type')?.endsWith('/worksheet'))
      paths.set(attribute(link, 'Id'), target.startsWith('/') ? target.slice(1) : `xl/${target}`);
  }
  return [...tags(textOf(parts, 'xl/workbook.xml'), 'sheet')].flatMap(([, sheet]) => {
    const path = paths.get(attribute(sheet, 'id'));
    return path ? [{ path, hidden: /hidden/i.test(attribute(sheet, 'state') ?? '') }] : [];
  });
}

export interface Looks {
  /** By style: struck through, or a number format that groups digits as in 22,443. */
  readonly styles: readonly { readonly struck: boolean; readonly grouped: boolean }[];
  /** The shared strings with any part struck through. */
  readonly struckStrings: ReadonlySet<number>;
}

export function looksOf(parts: Parts): Looks {
  const fonts: boolean[] = [];
  const grouping = new Set(['3', '4', '37', '38', '39', '40']);
  const styles: Looks['styles'][number][] = [];
  let within = '';
  const names = 'fonts|cellXfs|font|strike|xf|numFmt';
  for (const [tag, rest] of tags(textOf(parts, 'xl/styles.xml'), names)) {
    const format = attribute(rest, 'numFmtId') ?? '';
    if (/fonts|cellXfs/.test(tag)) within = tag;
    else if (tag === 'numFmt' && attribute(rest, 'formatCode')?.includes('#,#'))
      grouping.add(format);
    else if (within === 'fonts' && tag === 'font') fonts.push(false);
    else if (within === 'fonts' && tag === 'strike') fonts[fonts.length - 1] = strikes(rest);
    else if (within === 'cellXfs' && tag === 'xf') {
      const struck = fonts[Number(attribute(rest, 'fontId'))] ?? false;
      styles.push({ struck, grouped: grouping.has(format) });
    }
  }
  const struckStrings = new Set<number>();
  let index = -1;
  for (const [tag, rest] of tags(textOf(parts, 'xl/sharedStrings.xml'), 'si|strike')) {
    if (tag === 'si') index++;
    else if (tag === 'strike' && strikes(rest)) struckStrings.add(index);
  }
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
  readonly hasComments: boolean;
  /** The rectangle that the values span. */
  readonly area: number;
}

export function layoutOf(xml: string, looks: Looks, name: string): Layout {
  const marks = new Map<number, Map<number, Mark>>();
  const merged: [Position, Position][] = [];
  const hiddenColumns = new Set<number>();
  let [row, column, height, width, hidden, cell] = [-1, -1, 0, 0, false, ''];
  const mark = (kind: Mark): void => {
    const ofRow = marks.get(row) ?? new Map<number, Mark>();
    if (ofRow.get(column) !== 'struck') marks.set(row, ofRow.set(column, kind));
  };
  const pattern = /<(?:\w+:)?(row|c|col|v|is|f|strike|mergeCell)(?=[\s/>])([^<>]*)>([^<]*)/g;
  for (const [, tag, rest = '', value = ''] of xml.matchAll(pattern)) {
    if (tag === 'row') {
      [row, column] = [Number(attribute(rest, 'r') ?? row + 2) - 1, -1];
      hidden = isOn(attribute(rest, 'hidden'));
    } else if (tag === 'c') {
      const reference = attribute(rest, 'r');
      [row, column] = reference ? positionOf(reference) : [row, column + 1];
      cell = rest;
    } else if (tag === 'col' && isOn(attribute(rest, 'hidden'))) {
      const last = Math.min(Number(attribute(rest, 'max')), MAX_COLUMNS);
      for (let at = Math.max(Number(attribute(rest, 'min')), 1); at <= last; at++)
        hiddenColumns.add(at - 1);
    } else if (tag === 'mergeCell') {
      const [from = '', to = from] = (attribute(rest, 'ref') ?? '').split(':');
      merged.push([positionOf(from), positionOf(to)]);
    } else if (tag === 'strike') {
      if (strikes(rest)) mark('struck');
    } else if (tag !== 'col') {
      [height, width] = [Math.max(height, row + 1), Math.max(width, column + 1)];
      if (height > MAX_ROWS) throw pastLimit(name, MAX_ROWS, 'rows');
      if (width > MAX_COLUMNS) throw pastLimit(name, MAX_COLUMNS, 'columns');
      if (height * width > MAX_CELLS) throw pastLimit(name, MAX_CELLS, 'cells');
      const type = attribute(cell, 't') ?? 'n';
      const style = looks.styles[Number(attribute(cell, 's') ?? 0)];
      const isNumber = type === 'n' && tag === 'v' && value !== '';
      if (hidden || hiddenColumns.has(column)) mark('hidden');
      if (type === 'e' || (isNumber && (style?.grouped || !/^\d{1,5}(?:\.0)?$/.test(value))))
        mark('mangled');
      if (style?.struck || (type === 's' && tag === 'v' && looks.struckStrings.has(Number(value))))
        mark('struck');
    }
  }
  return {
    marks,
    merged,
    hasComments: /<(?:\w+:)?legacyDrawing\s/.test(xml),
    area: height * width,
  };
}
