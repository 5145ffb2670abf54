// A list as people type or paste it: one entry a line, perhaps as Markdown.

import { InputError } from '../../base/errors.js';
import { decodeText } from '../../base/text-file.js';
import { checkEntryCount, MAX_LINE_LENGTH } from './limits.js';
import { headingOf, speaksOfExclusion } from './list-heading.js';
import type { Source, SourceEntry, SourceFile } from './source.js';

const INVISIBLE = /[\u00ad\u200b-\u200f\u2060\ufeff]/g;
const COMMENT = /^(?:#|;|\/\/(?: |$)|<!--.*-->$)/;
const DECORATION = /^(?:[-=_*~|:+ ]{3,}|[-•]|(?:```|~~~)\w*)$/;
const BULLET = /^(?:[*+] (?!\.)|[•◦▪‣·●■] ?|\d{1,6}[.)] (?!\d+\.? )|> )/;
const DASH_AND_SPACE = /^[-‐-―−] /;
const EXCLUDING = /^(?:[!\-‐-―−❌✗✘⛔]|🚫)\ufe0f? ?/;
const WRAPPED = /^(?:`([^`]+)`|\*\*(.+)\*\*|["“”„]([^"“”„]+)["“”]|['‘’]([^'‘’]+)['‘’])[,;]?$/;

interface Line {
  readonly text: string;
  readonly where: string;
}

interface Section {
  readonly side: SourceEntry['side'];
  readonly headed: boolean;
  /** Why its entries are held out until a person decides. */
  readonly doubt?: string | undefined;
  readonly lines: Line[];
}

export function readPlainList({ name, bytes }: SourceFile): Source {
  const notices: string[] = [];
  const sections = sectionsOf(name, decodeText(bytes, name), notices);
  const entries = sections.flatMap((section) => {
    const dashExcludes = readDashes(section, notices);
    return section.lines.map((line) => {
      const entry = entryOf(line, section.side, dashExcludes);
      return section.doubt ? { ...entry, doubt: section.doubt } : entry;
    });
  });
  return { format: 'list', entries, notices };
}

function sectionsOf(name: string, content: string, notices: string[]): Section[] {
  let section: Section = { side: 'in', headed: false, lines: [] };
  const sections = [section];
  let count = 0;
  for (const [at, written] of content.split(/[\n\v\f\u0085\u2028\u2029]/).entries()) {
    if (written === '') continue;
    const where = `${name}:${at + 1}`;
    if (written.length > MAX_LINE_LENGTH) {
      throw new InputError(
        `${where} is longer than the limit of ${MAX_LINE_LENGTH} characters. Put each entry on its own line.`,
      );
    }
    const line = written.replace(INVISIBLE, '').replace(/\s+/g, ' ').trim();
    if (line === '' || DECORATION.test(line)) continue;
    const comment = COMMENT.test(line);
    const heading = headingOf(line, comment);
    if (heading?.unclear && section.side === 'out') {
      if (comment) continue;
      section.lines.push({ text: line, where });
    } else if (heading) {
      const doubt =
        heading.unclear && `It is under ${JSON.stringify(line)}, which gives it no clear side.`;
      if (heading.rest && heading.side === 'out' && section.side === 'in') {
        notices.push(
          `${where} starts the exclusions, down to the next "In scope". To exclude one entry, start it with "!".`,
        );
      }
      section = { side: heading.side, headed: true, doubt, lines: [] };
      sections.push(section);
    } else if (comment && section.side === 'in' && speaksOfExclusion(line)) {
      notices.push(
        `${where} is a comment, and excludes nothing. To start the exclusions, write "Out of scope" on its own line.`,
      );
    }
    const text = heading ? heading.rest : comment ? '' : line;
    if (text === '') continue;
    checkEntryCount(name, ++count);
    section.lines.push({ text, where });
  }
  return sections;
}

/** Whether `- host` excludes. It does beside bare entries, and is a bullet where there are none. */
function readDashes({ side, headed, lines }: Section, notices: string[]): boolean {
  const dashed = lines.find(({ text }) => DASH_AND_SPACE.test(text));
  if (!dashed || side === 'out') return false;
  const isBare = ({ text }: Line): boolean =>
    !EXCLUDING.test(text) && !BULLET.test(text) && /^\S*\w[.:][\w/:*]\S*(?: [#(]|$)/.test(text);
  if (lines.some(isBare)) {
    notices.push(
      `${dashed.where}: "- " is read as an exclusion, since other entries have no bullet. If it is a bullet, remove it.`,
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

function entryOf(line: Line, listed: SourceEntry['side'], dashExcludes: boolean): SourceEntry {
  const [, body = line.text, notes] = /^(.*?) (?:#|\/\/ )(.*)$/.exec(line.text) ?? [];
  const unlisted = body.replace(!dashExcludes && DASH_AND_SPACE.test(body) ? /^. / : BULLET, '');
  const marked = unwrap(unlisted.replace(/^\[[xX]\] /, ''));
  const side = EXCLUDING.test(marked) ? 'out' : listed;
  const text = unwrap(marked.replace(EXCLUDING, '')) || line.text;
  const entry = { side, text, where: line.where, notes: notes?.trim() || undefined };
  if (side === 'out') return entry;
  if (text.startsWith('~~')) return { ...entry, meaning: [], doubt: 'It is struck through.' };
  if (!speaksOfExclusion(notes ?? '')) return entry;
  return { ...entry, meaning: [], doubt: 'It is listed as in scope, but its comment excludes.' };
}
