// Passwords that stand beside a user and under no name of their own: `alice:wonderland`, a column
// of a table, a line from a password cracker.
import { isBlank, kindOfName } from '../../../base/secrets/names.js';
import { lastGroup, type SecretKind, type Span, spanOf } from '../../../base/secrets/span.js';

const PAIRS = /(?<![^\s"'`>([|=])[\p{L}\d_.@\\/$-]{1,80}:[^\s"'`<]{3,4000}/gu;
const NEXT_PAIR = /[,;|](?=[\w.@-]{2,80}:)/;
/** Schemes, namespaces and the like, whose colon parts no user from a password. */
const PREFIX =
  /^(?:[a-z]|mailto|javascript|data|urn|tel|about|blob|view-source|jdbc|jndi|cpe|cvss|arn|sha\d+|md5|og|xmlns|xs[di]?|soap|read|write|node|npm|error|warning|line|port|status|size|type|version|id|cve|cwe|tcp|udp|dns|ip)$/i;
/** A URL, a path, a line of /etc/passwd or an image's tag. */
const NO_PASSWORD = /^(?:[\\:]|\/.*\/|[x*!]:|latest$|v?\d+\.\d+\.[\w.-]*$)/;
/** A time, or an IP or MAC address. */
const NUMERIC =
  /^[\d.:,/TZ+-]+\W?$|^[\da-f]{0,4}(?::[\da-f]{0,4}){2}[\da-f:.]*(?:\W|$)|^\d+\/\w{3}\/\d{4}:/i;
const WITH_PORT = /^(?:(?:[^@]*\.[^@]*|localhost):\d{1,5}|[^:]+:(?:80\d\d|8?44[35]))(?!\w)/;
/** Style sheets and the attributes that name things. In a script, only a string can be a login. */
const MARKUP =
  /<style\b[^<]*|(?<=\s)(?:style|class|property|name|type|rel|on[a-z]+)=(?:"[^"<]*|'[^'<]*)/gi;
const SCRIPT = /<script\b(?:(?!<\/?script)[\s\S]){0,1000000}/gi;
const blank = (text: string): string => ' '.repeat(text.length);

function* pairSpans(text: string): Generator<Span> {
  const prose = text
    .replace(MARKUP, blank)
    .replace(SCRIPT, (code) =>
      code.replace(/(["'`])[^\s"'`]*\1|[^"'`]+/g, (part, quote) => (quote ? part : blank(part))),
    );
  for (const { 0: run, index } of prose.matchAll(PAIRS)) {
    if (/^=["']/.test(prose.slice(index + run.length - 1, index + run.length + 1))) continue;
    let at = index;
    for (const pair of run.split(NEXT_PAIR)) {
      const from = pair.indexOf(':') + 1;
      const end = /[([]/.test(prose.charAt(index - 1)) ? /[)\]][,;.]?$/ : /[,;]$/;
      const password = pair.slice(from).replace(end, '');
      const other =
        PREFIX.test(pair.slice(0, from - 1)) || NUMERIC.test(pair) || WITH_PORT.test(pair);
      if (from > 0 && !other && !NO_PASSWORD.test(password) && !isBlank(password))
        yield spanOf(at + from, password, 'credential');
      at += pair.length + 1;
    }
  }
}

interface Cell {
  readonly start: number;
  readonly value: string;
}

const cellsOf = (row: string, at: number, cell: RegExp): Cell[] =>
  Array.from(row.matchAll(cell), (match) => {
    const value = match[1] ?? match[2] ?? '';
    const [start = 0] = match.indices?.findLast(Boolean) ?? [];
    return { start: at + start + value.search(/\S|$/), value: value.trim() };
  });

/** Each has its rows, and the cells of a row. */
const TABLES: readonly (readonly [RegExp, RegExp])[] = [
  [
    /<tr\b(?:(?!<\/?tr\b)[\s\S]){0,20000}|<table\b/gi,
    /<t[dh]\b[^<>]*>(?:\s*<(?!\/?t[dh]\b)[^<>]*>){0,4}([^<]*)/dgi,
  ],
  [/^(?![-+| ]+\r?$).*/gm, /(?:^|\|)([^|]*)/dg],
  [/^.*/gm, /(?:^|\t)([^\t]*)/dg],
  [/^.*/gm, /(?:^|,)(?:"((?:[^"]|"")*)"|([^,]*))/dg],
  [/^.*/gm, /(?:^|;)(?:"((?:[^"]|"")*)"|([^;]*))/dg],
  [/^(?![-= ]+\r?$).*/gm, /(\S+(?: \S+)*)/dg],
];
const HEADING = /^[a-z_#][\w #-]{0,30}$|^$/i;
const kindOfHeading = (value: string) => (/ .* /.test(value) ? null : kindOfName(value));

/** A row that may be one of headings. */
const WORDS_ONLY = /^<tr|^[\w\s#|,;"-]{1,2000}$/i;

function kindsOf(row: string, cells: readonly Cell[]): (SecretKind | null)[] {
  if (cells.length < 2 || !cells.every(({ value }) => HEADING.test(value))) return [];
  const kinds = cells.map(({ value }) => kindOfHeading(value));
  // In HTML, a name and then a cell are a field and its value.
  if (cells.length === 2 && /<td/i.test(row)) kinds[0] = null;
  return kinds.some(Boolean) ? kinds : [];
}

/** The cells under a heading such as `password`. The table ends at two rows that are too short. */
function* columnSpans(text: string): Generator<Span> {
  for (const [pattern, cell] of TABLES) {
    let kinds: (SecretKind | null)[] = [];
    let short = 0;
    for (const { 0: row, index } of text.matchAll(pattern)) {
      if (/^<table\b$/i.test(row)) kinds = [];
      if (kinds.length === 0 && !WORDS_ONLY.test(row)) continue;
      const cells = cellsOf(row, index, cell);
      const extra = cells.length - kinds.length;
      const next = extra === 0 ? [] : kindsOf(row, cells);
      // A value may hold the separator, so any of the extra cells may be part of it.
      for (const [column, kind] of kinds.entries()) {
        for (const { start, value } of kind
          ? cells.slice(column, column + Math.max(extra, 0) + 1)
          : [])
          if (kind && !isBlank(value) && cells.length > 1 && next.length === 0)
            yield spanOf(start, value, kind);
      }
      short = extra < 0 ? short + 1 : 0;
      if (next.length > 0 || short === 2) [kinds, short] = [next, 0];
    }
  }
}

/** John the Ripper's `password   (user)`, `.netrc`, `[+] user / password`, and shell commands. */
const LINES = [
  /^(\S{1,80})(?= {2,20}\([\w.@\\$?-]{1,80}\) *\r?$)/gm,
  /\blogin \S{1,80}\s{1,9}password (\S+)/g,
  /(?:\[\+\]|\bcred(?:ential)?s?:?|\blogin:) \S{1,80} [:/] (\S+)/gi,
  /\bnet user \S{1,80} (?!\/)(\S+)/gi,
  /\becho (\S{1,200})(?= ?\| ?(?:su|sudo|passwd|kinit)\b)/g,
];

export function* loginSpans(text: string): Generator<Span> {
  yield* pairSpans(text);
  yield* columnSpans(text);
  for (const pattern of LINES)
    for (const match of text.matchAll(pattern)) yield lastGroup(match, 'credential');
}
