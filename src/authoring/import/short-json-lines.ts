// What JSON.parse does not tell: where list items are, repeated keys, and how deep the text goes.
import { visit } from 'jsonc-parser';
import { InputError } from '../../base/errors.js';

const MAX_DEPTH = 32;
const MAX_ITEMS = 200_000;

/** The line of each item under each top-level key. Refuses text past a limit, unparsed. */
export function itemLines(text: string, name: string): Map<string, number[]> {
  const found = new Map<string, number[]>();
  /** For each open bracket, the keys seen so far. */
  const open: Set<string>[] = [];
  let items: number[] = [];
  let inList = false;
  const refuse = (line: number, problem: string): never => {
    throw new InputError(`${name}:${line + 1} ${problem}.`);
  };
  const value = (line: number): void => {
    if (open.length === (inList ? 2 : 1) && items.push(line + 1) > MAX_ITEMS)
      refuse(line, 'is past the limit of 200,000 entries in a list');
  };
  const begin = (line: number, isList: boolean): void => {
    if (open.length === 1) inList = isList;
    value(line);
    if (open.push(new Set()) > MAX_DEPTH)
      refuse(line, `is nested deeper than the limit of ${MAX_DEPTH} levels`);
  };
  visit(text, {
    onObjectBegin: (_offset, _length, line) => begin(line, false),
    onArrayBegin: (_offset, _length, line) => begin(line, true),
    onObjectEnd: () => open.pop(),
    onArrayEnd: () => open.pop(),
    onLiteralValue: (_value, _offset, _length, line) => value(line),
    onObjectProperty(key, _offset, _length, line) {
      const keys = open.at(-1);
      if (keys?.has(key))
        refuse(line, `repeats the key "${key}", which hides the first. Join them`);
      keys?.add(key);
      if (open.length > 1) return;
      [items, inList] = [[], false];
      found.set(key, items);
    },
  });
  return found;
}
