// Which headings each line of a list, or row of a table, is under.
import { getDomainWithoutSuffix } from 'tldts';
import type { Side } from '../../policy/scope/pattern.js';
import type { Unknown } from './source.js';
import {
  cautions,
  hostsIn,
  isAboutFile,
  isRemark,
  meaningOfHeading,
  type Names,
  wordsIn,
} from './words.js';

/** Markdown's levels are 1 to 6. Any other heading is at `TEXT` plus its indent, and a comment is below all. */
export const TEXT = 10;
export const COMMENT = 1000;

export interface Heading {
  readonly text: string;
  readonly level: number;
  /** Nothing marks it as a heading, so among exclusions it is one of them, such as "Phishing". */
  readonly unmarked?: boolean;
}

/** With both, the line is an entry that may also speak for those below it. */
export interface Item<Line> {
  readonly heading?: Heading | undefined;
  readonly line?: Line | undefined;
  /** The heading as an entry, for where it turns out to head nothing. Null if it is already a remark. */
  readonly otherwise?: Line | null | undefined;
}

export interface Section<Line> {
  readonly side: Side;
  readonly headed: boolean;
  /** The headings above it, and the remarks below it, that were not understood. */
  readonly unknown: Unknown[];
  readonly lines: Line[];
}

const NOTES = /^(?:notes?|remarks?|comments?)$/i;

type Meaning = ReturnType<typeof meaningOfHeading>;

interface Open {
  readonly level: number;
  readonly meaning: Meaning;
  readonly unknown: Unknown;
}

/** The names that the file's own domains give to the client, as "acme" in app.acme.example. */
export function clientNames(text: string): Names {
  const hosts = text.slice(0, 65_536).match(/(?<![\w.-])[\w-]+(?:\.[\w-]+)+/g) ?? [];
  return new Set(hosts.flatMap((host) => wordsIn(getDomainWithoutSuffix(host) ?? '').split(' ')));
}

/** `sheet` is the name of a sheet, which is a heading over all of it. */
export function sectionsOf<Line>(
  items: readonly Item<Line>[],
  names: Names,
  sheet?: string,
): Section<Line>[] {
  const meanings = items.map(({ heading }) => heading && meaningOfHeading(heading.text, names));
  const titles = titlesAmong(items, meanings, names);
  const firstIn = meanings.indexOf('in');
  const open: Open[] = [];
  if (sheet !== undefined) {
    const meaning = meaningOfHeading(sheet, names);
    open.push({ level: 0, meaning, unknown: { kind: 'sheet', text: sheet } });
  }
  let section = sectionUnder<Line>(open);
  const sections = [section];
  for (const [at, { heading, line, otherwise }] of items.entries()) {
    const meaning = meanings[at] ?? null;
    const takesSide = meaning === 'in' || meaning === 'out';
    if (heading && !titles.has(at)) {
      // A second "In scope" is told from the first by the line above it, such as "Phase two".
      const headsSide =
        meaning === null &&
        meanings[at + 1] === 'in' &&
        heading.level < COMMENT &&
        (heading.unmarked ? firstIn < at : heading.level >= TEXT);
      const mayBeAside = !takesSide && !headsSide;
      const isEntry = mayBeAside && heading.unmarked && section.side === 'out';
      const headsNothing = mayBeAside && !line && endsSection(items, meanings, at + 1);
      const before = items[at - 1];
      const isLoose = !isEntry && (!!before?.line || NOTES.test(before?.heading?.text ?? ''));
      if (headsNothing && !meaning && otherwise !== null && mayTakeBack(heading, isLoose, names))
        sections
          .findLast(({ lines }) => lines.length > 0)
          ?.unknown.push({ kind: 'remark', text: heading.text });
      if (isEntry || headsNothing) {
        // "Anything else is out of scope" only says what holds anyway.
        const isIdle = !isEntry && cautions(heading.text) && isAboutFile(heading.text, names);
        if (otherwise && !line && !isIdle) section.lines.push(otherwise);
      } else {
        enter(open, heading, meaning, section.lines.length === 0);
        section = sectionUnder(open);
        sections.push(section);
      }
    }
    if (line) section.lines.push(line);
  }
  return sections;
}

function enter(open: Open[], { text, level }: Heading, meaning: Meaning, follows: boolean): void {
  const closed = open.splice(firstClosed(open, level, meaning, follows));
  const unknown: Unknown = { kind: 'heading', text };
  // After "Out of scope", "Web servers" may go on with the exclusions or end them.
  const unsure =
    meaning === 'plain' &&
    closed.some((each) => each.meaning === 'out' || (!each.meaning && each.level < COMMENT));
  const contradicts = meaning === 'in' && open.some((each) => each.meaning === 'out');
  open.push({ level, meaning: unsure ? null : meaning, unknown });
  if (contradicts) open.push({ level, meaning: null, unknown });
}

/** A side that is stated in a comment counts as a heading with no indent. */
const reachOf = (level: number): number => (level < COMMENT - 1 ? level : TEXT);

/** Where the open headings that a new one ends begin. `follows` is with no entry since the last. */
function firstClosed(open: Open[], level: number, meaning: Meaning, follows: boolean): number {
  const last = open.at(-1);
  const from = (least: number): number => open.findLastIndex((each) => each.level < least) + 1;
  if (meaning === 'in' || meaning === 'out') {
    if (meaning === 'in' && follows && last?.meaning === null && last.level >= TEXT)
      return open.length;
    // "In scope:" ends a Markdown heading that has had entries of its own.
    const ends = last && !follows && last.level > 0 && last.level < TEXT;
    return from(Math.min(reachOf(level), ends ? last.level : COMMENT));
  }
  if (follows && last && Math.max(level, last.level) >= TEXT) return open.length;
  const sibling = open.findLastIndex((each) => each.level <= level);
  return open[sibling]?.level === level ? sibling : sibling + 1;
}

function sectionUnder<Line>(open: readonly Open[]): Section<Line> {
  const side = open.findLast(({ meaning }) => meaning === 'in' || meaning === 'out')?.meaning;
  return {
    side: side === 'out' ? 'out' : 'in',
    headed: side !== undefined,
    unknown: open.filter(({ meaning }) => meaning === null).map(({ unknown }) => unknown),
    lines: [],
  };
}

/** Whether the file, or its side, ends before there is another entry. */
function endsSection<Line>(
  items: readonly Item<Line>[],
  meanings: readonly (Meaning | undefined)[],
  from: number,
): boolean {
  // A run of headings longer than this is taken to head what follows, which is the safe reading.
  for (let at = from; at < Math.min(items.length, from + 100); at++) {
    if (meanings[at] === 'in' || meanings[at] === 'out')
      return (
        (items[from - 1]?.heading?.level as number) >= reachOf(items[at]?.heading?.level as number)
      );
    if (items[at]?.line) return false;
  }
  return from + 100 >= items.length;
}

/** Whether words that head nothing may be about the entries above. `isLoose` is with no heading of their own. */
function mayTakeBack({ text, level, unmarked }: Heading, isLoose: boolean, names: Names): boolean {
  if (
    isAboutFile(text, names) ||
    hostsIn(text).length > 0 ||
    /^(?:end(?: of (?:file|list))?|eof)$/i.test(text)
  )
    return false;
  return cautions(text) || (isLoose && (unmarked === true || level === COMMENT));
}

/**
 * The lines above the first entry that are about the file, and head no part of it. A line is one
 * only if nothing further down may be the list of targets instead.
 */
function titlesAmong<Line>(
  items: readonly Item<Line>[],
  meanings: readonly (Meaning | undefined)[],
  names: Names,
): Set<number> {
  const first = items.findIndex(({ line }) => line);
  const above = items.slice(0, Math.max(first, 0));
  const sided = meanings.slice(0, first + 1).findIndex((each) => each === 'in' || each === 'out');
  const last = items.findLastIndex(({ line }) => line);
  const rivals = items.filter(
    ({ heading }, at) => heading && at > first && at <= last && meanings[at] !== 'out',
  );
  const isOnlyFirstLevel = !rivals.some(({ heading }) => heading?.level === 1);
  const titles = above.flatMap(({ heading }, at) => {
    if (!heading || meanings[at] !== null) return [];
    const { text, level, unmarked } = heading;
    const isLine = unmarked || level === COMMENT;
    if (at < sided)
      return (level === 1 ? isOnlyFirstLevel : level >= TEXT && (isLine || at + 1 < sided)) ||
        isAboutFile(text, names)
        ? [at]
        : [];
    // "Globex scope" has the form of "Beyond scope", and is a title only above such as "Prepared by Jo".
    const told =
      /^\S+ scope$/i.test(text) && !cautions(text) ? above[at + 1]?.heading?.text : undefined;
    const isTitle =
      (level === COMMENT && isRemark(text)) ||
      ((isLine || level === 1) && isAboutFile(told ?? text, names));
    return sided < 0 && rivals.length === 0 && isTitle ? [at] : [];
  });
  return new Set(titles);
}
