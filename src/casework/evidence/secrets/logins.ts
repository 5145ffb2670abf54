// Passwords that stand beside a user and under no name of their own: `alice:wonderland`, a column
// of a table, a line from a password cracker.
import { isBlank, kindOfName } from '../../../base/secrets/names.js';
import { lastGroup, type Span, spanOf } from '../../../base/secrets/span.js';

const PAIRS = /(?<![^\s"'`>(|=])[\p{L}\d_.@\\/$-]{1,80}:[^\s"'`<]{3,4000}/gu;
const NEXT_PAIR = /[,;|](?=[\w.@-]{2,80}:)/;
/** Schemes, namespaces and the like, whose colon parts no user from a password. */
const PREFIX =
  /^(?:[a-z]|mailto|javascript|data|urn|tel|about|blob|view-source|jdbc|jndi|cpe|cvss|arn|sha\d+|md5|og|xmlns|xs[di]?|soap|read|write|node|npm|error|warning|line|port|status|size|type|version|id|cve|cwe|tcp|udp|dns|ip)$/i;
/** A URL, a path, a line of /etc/passwd, a call, an attribute or an image's tag. */
const NO_PASSWORD = /^(?:[/\\:[{]|[x*!]:|[\w.]+\(|[\w-]+=$|latest$|v?\d+\.\d[\w.-]*$)/;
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
    let at = index;
    for (const pair of run.split(NEXT_PAIR)) {
      const from = pair.indexOf(':') + 1;
      const password = pair
        .slice(from)
        .replace(prose[index - 1] === '(' ? /\)[,;.]?$/ : /[,;]$/, '');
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

/** The cells under a heading such as `password`, as far as the rows keep its number of cells. */
function* columnSpans(text: string): Generator<Span> {
  for (const [row, cell] of TABLES) {
    let kinds: ReturnType<typeof kindOfName>[] = [];
    for (const { 0: line, index } of text.matchAll(row)) {
      if (line === '' || line.length > 20_000) continue;
      const cells = cellsOf(line, index, cell);
      if (cells.length === kinds.length) {
        for (const [column, { start, value }] of cells.entries()) {
          const kind = kinds[column];
          if (kind && !isBlank(value)) yield spanOf(start, value, kind);
        }
        continue;
      }
      // In HTML, a name and then a cell is more often a field and its value than two headings.
      const isHead =
        cells.length > (/^<tr[^<>]*>\s*(?:<td|<th.*<td)/is.test(line) ? 2 : 1) &&
        cells.every(({ value }) => HEADING.test(value));
      kinds = isHead ? cells.map(({ value }) => kindOfHeading(value)) : [];
      if (!kinds.some(Boolean)) kinds = [];
    }
  }
}

/** John the Ripper's `password   (user)`, and a line of `.netrc`. */
const LINES = [
  /^(\S{1,80})(?= {2,20}\([\w.@\\$?-]{1,80}\) *\r?$)/gm,
  /\blogin \S{1,80}\s{1,9}password (\S+)/g,
];

export function* loginSpans(text: string): Generator<Span> {
  yield* pairSpans(text);
  yield* columnSpans(text);
  for (const pattern of LINES)
    for (const match of text.matchAll(pattern)) yield lastGroup(match, 'credential');
}
