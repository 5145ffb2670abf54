// Picks the lines of a proof that matter, and folds the rest.
import type { Finding } from './finding.js';

/** In order, the parts make up the whole text. A very long line is split among several. */
export interface Part {
  readonly text: string;
  readonly show: 'marked' | 'plain' | 'folded';
}

const ROW = /[^\n]{1,160}\n?|\n/gu;
/** How many rows are shown: at the start of each head or body, and on each side of a mark. */
const [OPENING, OPENING_WITH_MARKS, AROUND] = [12, 4, 2];
const MIN_FOLD = 4;
const MAX_MATCHES = 10;
const MAX_GUESSES = 50;
const ALWAYS_SHOWN = /^(?:host|authorization|cookie|set-cookie|location):/i;

/** Where the request's head and body start, and the response's. */
function httpStarts(text: string): [number, number, number, number] {
  const after = (from: number): number => text.indexOf('\n\n', from) + 2;
  const response = text.search(/(?<=\n\n)(?:HTTP\/[\d.]+ \d{3}|\[no response\])/);
  return [0, after(0), response, after(response)];
}

/** The values in a request's query or form that come back in the response's body. */
function reflected(text: string): string[] {
  const [, body, response, answer] = httpStarts(text);
  const query = /^\S+ [^\s?]*\?(.*) HTTP/.exec(text)?.[1] ?? '';
  return [query, text.slice(body, Math.max(body, response)).trim()]
    .flatMap((form) => [...new URLSearchParams(form).values()])
    .slice(0, MAX_GUESSES)
    .filter((value) => value.length >= 6 && answer > 1 && text.includes(value, answer));
}

/** What a finding's text quotes as `code`. */
const quoted = ({ description, steps, impact, retest_notes }: Finding): string[] =>
  [...[description, steps, impact, retest_notes].join('\n').matchAll(/(?<!`)`([^`\n]{4,})`/g)]
    .slice(0, MAX_GUESSES)
    .map((match) => match[1] as string);

function matchesOf(text: string, sought: string): [number, number][] {
  const found: [number, number][] = [];
  for (let at = text.indexOf(sought); at >= 0 && found.length < MAX_MATCHES; ) {
    found.push([at, at + sought.length]);
    at = text.indexOf(sought, at + sought.length);
  }
  return found;
}

/**
 * Marks the finding's `marks`. Without those, it marks what the finding quotes and what came back
 * from the request. An exchange's request line and status line are marked if nothing else is.
 */
export function excerptOf(text: string, isHttp: boolean, finding: Finding): Part[] {
  const sought = finding.marks ?? [...quoted(finding), ...(isHttp ? reflected(text) : [])];
  const matches = sought.flatMap((each) => matchesOf(text, each));
  const starts = isHttp ? httpStarts(text) : [0];
  const opening = matches.length > 0 ? OPENING_WITH_MARKS : OPENING;
  if (matches.length === 0 && isHttp)
    for (const start of [0, httpStarts(text)[2]]) matches.push([start, start + 1]);

  const rows = [...text.matchAll(ROW)];
  const show = rows.map((): Part['show'] => 'folded');
  const unfold = (from: number, to: number): void => {
    for (let at = Math.max(from, 0); at < to; at++) if (show[at] === 'folded') show[at] = 'plain';
  };
  let headers = 0;
  for (const [at, { 0: row, index }] of rows.entries()) {
    if (starts.includes(index)) unfold(at - 1, at + opening);
    if (isHttp && ALWAYS_SHOWN.test(row) && headers++ < OPENING) unfold(at, at + 1);
    if (!matches.some(([start, end]) => start < index + row.length && end > index)) continue;
    unfold(at - AROUND, at + AROUND + 1);
    show[at] = 'marked';
  }
  // The last row has the exit status, or says that the item was cut.
  unfold(rows.length - 1, rows.length);

  const parts: Part[] = [];
  for (let from = 0, to = 0; from < rows.length; from = to) {
    while (show[to] === show[from]) to++;
    const how = show[from] === 'folded' && to - from < MIN_FOLD ? 'plain' : show[from];
    const before = parts.at(-1)?.show === how ? parts.pop()?.text : '';
    parts.push({ text: before + rows.slice(from, to).join(''), show: how as Part['show'] });
  }
  return parts;
}
