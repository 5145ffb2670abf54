// What JSON.parse does not tell: where list items are, repeated keys, and how deep the text goes.
import { InputError } from '../../base/errors.js';

const MAX_DEPTH = 32;
const MAX_ITEMS = 200_000;

/** The line of each item under each top-level key. Refuses text past a limit, unparsed. */
export function itemLines(text: string, name: string): Map<string, number[]> {
  const found = new Map<string, number[]>();
  /** For each open bracket, the keys seen so far, or null for a list. */
  const open: (Set<string> | null)[] = [];
  const tokens = /[\n{}[\],:"]|[^\s{}[\],:"]+/g;
  let items: number[] = [];
  let [line, previous] = [1, ''];
  const refuse = (problem: string): never => {
    throw new InputError(`${name}:${line} ${problem}.`);
  };
  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    let [token] = match;
    if (token === '\n') {
      line++;
      continue;
    }
    if (token === '"') {
      let end = tokens.lastIndex;
      while (end < text.length && text[end] !== '"') end += text[end] === '\\' ? 2 : 1;
      token = text.slice(match.index + 1, end);
      tokens.lastIndex = end + 1;
    }
    const [mark] = match;
    const keys = open.at(-1);
    const starts = previous === '[' || previous === ',';
    const isItem = open.length === 2 && !keys && starts;
    if (isItem || (open.length === 1 && previous === ':' && mark !== '[')) {
      if (items.push(line) > MAX_ITEMS) refuse('is past the limit of 200,000 entries in a list');
    }
    if (keys && mark === '"' && (previous === '{' || previous === ',')) {
      if (keys.has(token)) refuse(`repeats the key "${token}", which hides the first. Join them`);
      keys.add(token);
      if (open.length === 1) {
        items = [];
        found.set(token, items);
      }
    }
    if (mark === '}' || mark === ']') open.pop();
    if ((mark === '{' || mark === '[') && open.push(mark === '{' ? new Set() : null) > MAX_DEPTH) {
      refuse(`is nested deeper than the limit of ${MAX_DEPTH} levels`);
    }
    previous = mark;
  }
  return found;
}
