// A list as people type or paste it: one entry a line, perhaps as Markdown.

import { InputError } from '../../base/errors.js';
import { decodeText } from '../../base/text-file.js';
import { headingIn, leadOf, namesEntry } from './headings.js';
import { checkEntryCount, MAX_LINE_LENGTH } from './limits.js';
import { COMMENT, clientNames, type Item, type Section, sectionsOf, TEXT } from './outline.js';
import { mentionsIn, unknownRemark } from './remarks.js';
import type { Source, SourceEntry, SourceFile, Unknown } from './source.js';
import { describes, hostsIn, meaningOfHeading, type Names, statedSide } from './words.js';

const INVISIBLE = /[\u00ad\u200b-\u200f\u2060\ufeff]/g;
const DECORATION = /^(?:[-=_*~|:+#/ ]{3,}|[-•#;]|\/\/|(?:```|~~~)\w*)$/;
const BULLET = /^(?:[*+] (?!\.)|[•◦▪‣·●■] ?|\d{1,6}[.)] (?!\d+\.? )|> )/;
const DASH_AND_SPACE = /^[-‐-―−] /;
const EXCLUDING = /^(?:[!\-‐-―−❌✗✘⛔]|🚫)\ufe0f? ?/;
const WRAPPED = /^(?:`([^`]+)`|\*\*(.+)\*\*|["“”„]([^"“”„]+)["“”]|['‘’]([^'‘’]+)['‘’])[,;]?$/;

interface Line {
  readonly text: string;
  readonly where: string;
  readonly indent: number;
  /** Whether a blank line sets it off. */
  readonly gap: { readonly before: boolean; readonly after: boolean };
  /** The remarks that are indented below it. */
  readonly below: string[];
  /** The lines that follow it closely, which may be remarks on it or stand by themselves. */
  readonly near: string[];
}

export function readPlainList({ name, bytes }: SourceFile): Source {
  const content = decodeText(bytes, name);
  const names = clientNames(content);
  const markdown = /\.(?:md|markdown)$/i.test(name) || /^#{2,6} [^#\n]+$/m.test(content);
  const notices: string[] = [];
  const mentioned: SourceEntry[] = [];
  const items: Item<Line>[] = [];
  let above: Line | undefined;
  for (const line of linesOf(name, content)) {
    const isRemark = above && isRemarkOn(above, line);
    if (above && isRemark && line.indent > above.indent) {
      above.below.push(line.text.replace(BULLET, ''));
      const heading = { text: line.text, level: TEXT + line.indent, unmarked: true };
      checkEntryCount(name, items.push({ heading, otherwise: null }));
      continue;
    }
    const item = itemOf(line, names, markdown);
    const { heading } = item;
    if (isRemark) above?.near.push(line.text);
    else above = item.line;
    if (heading && !item.line) mentioned.push(...mentionsIn(heading.text, line.where, names));
    if (heading && item.line && meaningOfHeading(heading.text, names) === 'out') {
      notices.push(
        `${line.where} starts the exclusions, down to the next "In scope". To exclude one entry, start it with "!".`,
      );
    }
    // A host that is commented out heads nothing.
    if (heading?.level === COMMENT && namesEntry(heading.text.split(' ', 1)[0] as string)) continue;
    checkEntryCount(name, items.push(item));
  }
  const entries = sectionsOf(items, names).flatMap((section) => {
    const dashExcludes = readDashes(section, notices);
    return section.lines.map((line) => entryOf(line, section, dashExcludes));
  });
  return { format: 'list', entries: [...entries, ...mentioned], notices };
}

function* linesOf(name: string, content: string): Generator<Line> {
  const lines = content.trimEnd().split(/[\n\v\f\u0085\u2028\u2029]/);
  const isBlank = (at: number): boolean => lines[at]?.trim() === '';
  for (const [at, written] of lines.entries()) {
    if (written === '') continue;
    const where = `${name}:${at + 1}`;
    if (written.length > MAX_LINE_LENGTH) {
      throw new InputError(
        `${where} is longer than the limit of ${MAX_LINE_LENGTH} characters. Put each entry on its own line.`,
      );
    }
    const text = written.replace(INVISIBLE, '').replace(/\s+/g, ' ').trim();
    const indent = Math.min(written.search(/\S/), 100);
    const gap = { before: isBlank(at - 1), after: isBlank(at + 1) };
    if (text !== '' && !DECORATION.test(text))
      yield { text, where, indent, gap, below: [], near: [] };
  }
}

/** Whether a line with no host hangs from the entry above: by its indent, or by following it closely. */
function isRemarkOn(above: Line, { text, indent, gap }: Line): boolean {
  const isIndented = indent > above.indent;
  const points = /^[(^↑]|^[^#:]+: \S/;
  if (!isIndented && (gap.before || !(gap.after || points.test(text)))) return false;
  if (namesEntry(text.replace(/^\W+/, '')) || /[:：][*_]*$|^!|^##/.test(text)) return false;
  if (isIndented) return true;
  return !BULLET.test(text) && !/^[#-]/.test(text) && (points.test(text) || !statedSide(text));
}

function itemOf(line: Line, names: Names, markdown: boolean): Item<Line> {
  const level = TEXT + line.indent;
  const marked = headingIn(line.text, level, markdown);
  if (marked) return { heading: marked };
  const bulleted = BULLET.test(line.text) || DASH_AND_SPACE.test(line.text);
  const text = unwrap(line.text.replace(BULLET, '').replace(DASH_AND_SPACE, ''));
  const [, label = '', rest = ''] = /^[*_]*([^:.]+):(?!\/\/)[*_]* ?(.+)$/.exec(text) ?? [];
  const side = label && meaningOfHeading(label, names);
  if (side === 'in' || side === 'out')
    return { heading: { text: label, level }, line: { ...line, text: rest } };
  if (EXCLUDING.test(text) && (namesEntry(text) || text.startsWith('!'))) return { line };
  if (namesEntry(text)) {
    const lead = leadOf(text, names);
    return { line, heading: lead ? { text: lead, level, unmarked: true } : undefined };
  }
  // "- Mobile app" is an item of the list, and "fileserver" may be a machine.
  if (bulleted && describes(text, names) && hostsIn(text).length === 0) return { line };
  const heading = { text, level, unmarked: true };
  return /^[a-z][a-z-]+$/.test(text) && !meaningOfHeading(text, names)
    ? { heading, line }
    : { heading, otherwise: line };
}

/** Whether `- host` excludes. It does beside bare entries or `+ host`, and is a bullet where there are none. */
function readDashes({ side, headed, lines }: Section<Line>, notices: string[]): boolean {
  const dashed = lines.find(({ text }) => DASH_AND_SPACE.test(text));
  if (!dashed || side === 'out') return false;
  const isBare = ({ text }: Line): boolean =>
    text.startsWith('+ ') ||
    (!EXCLUDING.test(text) && !BULLET.test(text) && /^\S*\w[.:][\w/:*]\S*(?: [#(]|$)/.test(text));
  if (lines.some(isBare)) {
    notices.push(
      `${dashed.where}: "- " is read as an exclusion, since other entries have no dash. If it is a bullet, remove it.`,
    );
    return true;
  }
  if (!headed) {
    notices.push(
      `${dashed.where}: "- " is read as a bullet, since no entry is without one. To exclude an entry, start it with "!".`,
    );
  }
  return false;
}

function unwrap(text: string): string {
  const inner = WRAPPED.exec(text)?.slice(1).find(Boolean);
  return inner ? unwrap(inner.trim()) : text;
}

function entryOf(line: Line, section: Section<Line>, dashExcludes: boolean): SourceEntry {
  const [, body = line.text, comment] = /^(.*?) (?:#|\/\/ )(.*)$/.exec(line.text) ?? [];
  const unlisted = body.replace(!dashExcludes && DASH_AND_SPACE.test(body) ? /^. / : BULLET, '');
  const marked = unwrap(unlisted.replace(/^\[[xX]\] /, ''));
  const side = EXCLUDING.test(marked) ? 'out' : section.side;
  const written = unwrap(marked.replace(EXCLUDING, '')) || line.text;
  const text = written.replaceAll('~~', '');
  const remarks = [comment?.trim() ?? /^[^/]*(\?)$/.exec(text)?.[1], ...line.below];
  const unknown: Unknown[] = [
    ...section.unknown,
    ...(text === written ? [] : [{ kind: 'look', text: 'struck through' } as const]),
    ...[...remarks, ...line.near].flatMap((remark) => unknownRemark(remark, text)),
  ];
  const notes = remarks.filter(Boolean).join('\n') || undefined;
  return { side, text, where: line.where, notes, unknown };
}
