// Blocks as Word's paragraphs and tables. Text and headings take the template's own styles. The rest
// is formatted directly, so that a template needs no style of Remit's.
import {
  Bookmark,
  ImageRun,
  type INumberingOptions,
  InternalHyperlink,
  type IParagraphOptions,
  type IRunOptions,
  PageReference,
  Paragraph,
  type ParagraphChild,
  Tab,
  Table,
  TableBorders,
  TableCell,
  TableOfContents,
  TableRow,
  TextRun,
} from 'docx';
import { SEVERITIES, type Severity } from '../../evidence/finding.js';
import type { Part } from '../../evidence/finding-excerpt.js';
import { graphLines } from '../graph-text.js';
import type { Image } from '../model/written.js';
import type { Block, Cell, Section } from '../sections/blocks.js';
import { moment, SEVERITY } from '../sections/words.js';
import { linesOf } from './escape.js';
import { proofLines } from './proof.js';

export type Element = Paragraph | Table;

export const SOFT = '556070';
export const RULE = { style: 'single', size: 4, color: 'D3D9E0' } as const;
const WASH = 'F4F6F8';
const MONO = { font: 'Consolas', size: 16, noProof: true };
const TONES: Record<Severity, [fill: string, color: string]> = {
  critical: ['560B18', 'FFFFFF'],
  high: ['C23B1C', 'FFFFFF'],
  medium: ['F0A93B', '1B2430'],
  low: ['CFE2F3', '1B2430'],
  info: [WASH, '1B2430'],
};
/** In twentieths of a point. The width fits A4 and Letter with margins of an inch. */
export const WIDTH = 9000;
const INDENT = 400;
const PER_PIXEL = 15;

const SINGLE = { line: 240, lineRule: 'auto' } as const;

/** Stands for `{` until the template is filled in, so that no text is taken for a placeholder. */
export const BRACE = '\ufdd0';

/** XML cannot hold the last two, so they are spelt out, as control characters are. */
const RESERVED = /[\ufdd0\ufffe\uffff]/g;

export const wordLines = (text: string): string[] =>
  linesOf(
    text
      .replace(RESERVED, (unit) => `\\u${unit.charCodeAt(0).toString(16)}`)
      .replaceAll('{', BRACE),
  );

export const runs = (text: string, style: IRunOptions = {}): TextRun[] =>
  wordLines(text).map((line, at) => new TextRun({ ...style, text: line, break: at > 0 ? 1 : 0 }));

export function imageRun(
  picture: Image,
  most: [number, number],
  alt: string,
  framed = false,
): ImageRun {
  const { type, width, height, base64 } = picture;
  const scale = Math.min(1, most[0] / width, most[1] / height);
  return new ImageRun({
    type,
    data: Buffer.from(base64, 'base64'),
    transformation: { width: width * scale, height: height * scale },
    ...(framed && { outline: { type: 'solidFill', solidFillType: 'rgb', value: RULE.color } }),
    altText: { name: 'Picture', description: wordLines(alt).join(' ') },
  });
}

const anchor = (id: string): string => id.replace(/\W/g, '_');

function inline(value: Cell, style: IRunOptions = {}): ParagraphChild[] {
  if (typeof value === 'string') return runs(value, style);
  if (typeof value === 'number') return runs(value.toLocaleString('en'), style);
  if ('code' in value) return runs(value.code, { ...style, ...MONO });
  if ('time' in value) return runs(moment(value.time), style);
  if ('ref' in value)
    return [new InternalHyperlink({ anchor: anchor(value.ref), children: runs(value.ref, style) })];
  if ('spans' in value) {
    return value.spans.flatMap(({ text, bold, italic, code }) =>
      runs(text, {
        ...style,
        ...(bold && { bold }),
        ...(italic && { italics: true }),
        ...(code && { ...MONO, size: 17 }),
      }),
    );
  }
  const [fill, color] = TONES[value.severity];
  const name = `\u00a0${SEVERITY[value.severity]}\u00a0`;
  return runs(name, { ...style, bold: true, color, shading: { type: 'clear', fill } });
}

/** How many characters a cell would take on one line. */
function lengthOf(value: Cell | undefined): number {
  if (typeof value !== 'object') return String(value ?? '').length;
  if ('code' in value) return value.code.length * 1.15;
  if ('spans' in value) return value.spans.reduce((sum, { text }) => sum + text.length * 1.1, 0);
  return 'time' in value ? 20 : 'ref' in value ? value.ref.length : 10;
}

/** Short columns get what they need, and the long ones share the rest. */
function widthsOf(rows: readonly (readonly Cell[])[]): number[] {
  const needs = (rows[0] ?? []).map(
    (_, at) => 260 + 95 * rows.reduce((most, row) => Math.max(most, lengthOf(row[at])), 0),
  );
  let cap = WIDTH;
  const total = (): number => needs.reduce((sum, need) => sum + Math.min(need, cap), 0);
  while (total() > WIDTH && cap > 100) cap -= 50;
  return needs.map((need) => Math.round((Math.min(need, cap) * WIDTH) / total()));
}

const GAP = (): Paragraph =>
  new Paragraph({ spacing: { before: 0, after: 0, line: 160, lineRule: 'exact' } });

function table(
  rows: readonly (readonly Cell[])[],
  heads: 'row' | 'column',
  widths = widthsOf(rows),
): Element[] {
  const cell = (value: Cell, row: number, column: number): TableCell => {
    const isHead = (heads === 'row' ? row : column) === 0;
    const paragraph = new Paragraph({
      children: inline(value, { size: 18, ...(isHead && { color: SOFT, bold: heads === 'row' }) }),
      alignment: typeof rows.at(-1)?.[column] === 'number' ? 'right' : 'left',
      spacing: { before: 0, after: 0, ...SINGLE },
      // A short table stays on one page.
      keepNext: row < rows.length - 1 && (row === 0 || rows.length <= 8),
    });
    return new TableCell({
      children: [paragraph],
      width: { type: 'pct', size: (100 * (widths[column] ?? 0)) / WIDTH },
      ...(isHead && heads === 'row' && { shading: { type: 'clear', fill: WASH } }),
    });
  };
  const [across, down] = heads === 'row' ? [80, 50] : [0, 25];
  const made = new Table({
    width: { type: 'pct', size: 100 },
    layout: 'fixed',
    columnWidths: widths,
    margins: { top: down, bottom: down, left: across, right: 80 },
    borders: {
      ...TableBorders.NONE,
      ...(heads === 'row' && { bottom: RULE, insideHorizontal: RULE }),
    },
    rows: rows.map(
      (cells, row) =>
        new TableRow({
          children: cells.map((value, column) => cell(value, row, column)),
          cantSplit: true,
          tableHeader: heads === 'row' && row === 0,
        }),
    ),
  });
  return [made, GAP()];
}

function tally(counts: Readonly<Record<Severity, number>>): Element[] {
  const tiles = SEVERITIES.map((level) => {
    const [fill, color] = counts[level] ? TONES[level] : [WASH, SOFT];
    const children = [
      ...runs(counts[level].toLocaleString('en'), { color, size: 40, bold: true }),
      ...runs(`\n${SEVERITY[level]}`, { color, size: 18 }),
    ];
    const spacing = { before: 80, after: 100, ...SINGLE };
    return new TableCell({
      shading: { type: 'clear', fill },
      children: [new Paragraph({ children, alignment: 'center', spacing })],
    });
  });
  const made = new Table({
    width: { type: 'pct', size: 100 },
    layout: 'fixed',
    columnWidths: tiles.map(() => WIDTH / tiles.length),
    borders: { ...TableBorders.NONE, insideVertical: { ...RULE, size: 36, color: 'FFFFFF' } },
    rows: [new TableRow({ children: tiles, cantSplit: true })],
  });
  return [made, GAP()];
}

const listing = (lines: readonly Part[], place: IParagraphOptions): Element[] => [
  ...lines.map(
    ({ text, show }, at) =>
      new Paragraph({
        ...place,
        children: runs(text, {
          ...MONO,
          bold: show === 'marked',
          ...(show === 'folded' && { italics: true, color: SOFT }),
        }),
        alignment: 'left',
        shading: { type: 'clear', fill: show === 'marked' ? 'FFF1B8' : WASH },
        spacing: { before: 0, after: 0, ...SINGLE },
        keepNext: lines.length <= 45 && at < lines.length - 1,
      }),
  ),
  GAP(),
];

export class WordBlocks {
  /** The lists that were made, which the document must define. */
  readonly lists: INumberingOptions['config'][number][] = [];

  readonly #entries: Paragraph[] = [];
  readonly #width: number;

  /** `width` is that of the template's text. */
  constructor(width: number) {
    this.#width = width;
  }

  section({ title, blocks, newPage = false }: Section): Element[] {
    const children = [this.#listed(`_Toc${9000 + this.#entries.length}`, title, 1)];
    const heading = new Paragraph({ heading: 'Heading1', children, pageBreakBefore: newPage });
    return [heading, ...this.blocks(blocks)];
  }

  /** The sections and findings that have been made. */
  contents(): TableOfContents {
    const options = { hyperlink: true, headingStyleRange: '1-2' };
    return new TableOfContents('Contents', { ...options, contentChildren: this.#entries });
  }

  /** A heading's words, with an entry in the contents that leads to them. */
  #listed(id: string, title: string, level: 1 | 2): Bookmark {
    const children = [
      ...runs(title),
      new TextRun({ children: [new Tab()] }),
      new PageReference(id),
    ];
    this.#entries.push(
      new Paragraph({
        style: `TOC${level}`,
        tabStops: [{ type: 'right', position: this.#width, leader: 'dot' }],
        children: [new InternalHyperlink({ anchor: id, children })],
      }),
    );
    return new Bookmark({ id, children: runs(title) });
  }

  blocks(all: readonly Block[], depth = 0): Element[] {
    return all.flatMap((each, at) => {
      // A sentence stays with the table that it introduces.
      const keepNext = each.kind === 'text' && all[at + 1]?.kind === 'table';
      return this.#block(each, depth, keepNext ? { keepNext } : {});
    });
  }

  #block(each: Block, depth: number, more: IParagraphOptions = {}): Element[] {
    const place =
      depth > 0 && !more.numbering ? { ...more, indent: { left: depth * INDENT } } : more;
    const paragraph = (children: ParagraphChild[], options: IParagraphOptions = {}): Element[] => [
      new Paragraph({ ...place, ...options, children }),
    ];
    const small = (text: string): Element[] => paragraph(runs(text, { color: SOFT, size: 16 }));
    switch (each.kind) {
      case 'text':
        return paragraph(runs(each.text));
      case 'prose':
        return paragraph(inline(each));
      case 'note':
        return paragraph(runs(each.text, { color: SOFT, size: 18 }));
      case 'caption':
        return small(each.text);
      case 'heading':
        return paragraph(runs(each.text), { heading: 'Heading2', keepNext: true });
      case 'label':
        return paragraph(runs(each.text), { heading: 'Heading3', keepNext: true });
      case 'code':
        return listing(proofLines([{ text: each.text, show: 'plain' }]), place);
      case 'proof':
        return listing(proofLines(each.parts), place);
      case 'graph':
        return this.#block({ kind: 'code', text: graphLines(each.rows, 90).join('\n') }, depth);
      case 'picture': {
        const image = imageRun(
          each.picture,
          [(this.#width - depth * INDENT) / PER_PIXEL - 4, 460],
          each.text,
          true,
        );
        return [...paragraph([image], { keepNext: true }), ...small(each.text)];
      }
      case 'quote':
        return this.blocks(each.blocks, depth + 1);
      case 'list':
        return this.#list(each.items, each.start, depth + 1);
      case 'facts':
        return table(each.facts, 'column', [2200, WIDTH - 2200]);
      case 'table':
        return table([each.head, ...each.rows], 'row');
      case 'severities':
        return tally(each.counts);
      case 'timeline':
        return [];
      case 'finding': {
        const title = this.#listed(anchor(each.id), `${each.id}: ${each.title}`, 2);
        const rated = each.blocks.map((block, at): Block => {
          if (at > 0 || block.kind !== 'facts') return block;
          return { ...block, facts: [['Severity', { severity: each.severity }], ...block.facts] };
        });
        return [
          ...paragraph([title], { heading: 'Heading2', keepNext: true }),
          ...this.blocks(rated),
        ];
      }
    }
  }

  #list(items: readonly Block[][], start: number | null, depth: number): Element[] {
    const reference = `list${this.lists.length}`;
    const mark =
      start === null
        ? ({ format: 'bullet', text: '•' } as const)
        : ({ format: 'decimal', text: '%1.', start } as const);
    const style = { paragraph: { indent: { left: depth * INDENT, hanging: 320 } } };
    this.lists.push({ reference, levels: [{ level: 0, ...mark, style }] });
    return items.flatMap((item) => {
      // The mark needs a paragraph of words to stand on.
      const worded = item[0]?.kind === 'text' || item[0]?.kind === 'prose';
      const [first, ...rest] = worded ? item : [{ kind: 'text', text: '' } as const, ...item];
      const numbering = { reference, level: 0 };
      return [...this.#block(first as Block, depth, { numbering }), ...this.blocks(rest, depth)];
    });
  }
}
