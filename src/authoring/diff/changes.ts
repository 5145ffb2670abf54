// How a number or a list that differs between two ROEs becomes changes.
import { type Change, type Effect, opposite } from './scope-diff.js';

/** A change in a number of which more allows more. */
export function moved(
  key: string,
  subject: string,
  [before, after]: [number, number],
  show: (value: number) => string,
): Change[] {
  if (before === after) return [];
  const [old, now] = [show(before), show(after)];
  const effect = after > before ? 'widens' : 'narrows';
  return [{ effect, key, old, new: now, message: `${subject}: ${now} (was ${old})` }];
}

export function diffSet(
  key: string,
  adding: Effect,
  [added, removed]: [string, string],
  ...lists: [Iterable<string>, Iterable<string>]
): Change[] {
  const [before, after] = [new Set(lists[0]), new Set(lists[1])];
  return [
    ...[...after]
      .filter((item) => !before.has(item))
      .map((item) => ({ effect: adding, key, old: null, new: item, message: `${added}: ${item}` })),
    ...[...before]
      .filter((item) => !after.has(item))
      .map((old) => ({
        effect: opposite(adding),
        key,
        old,
        new: null,
        message: `${removed}: ${old}`,
      })),
  ];
}

/** A list of all that is permitted, where no list permits anything. */
export function diffOnly(
  key: string,
  [rule, state]: [string, string],
  before: Iterable<string> | null | undefined,
  after: Iterable<string> | null | undefined,
): Change[] {
  if (before && after)
    return diffSet(key, 'widens', [`Now ${state}`, `No longer ${state}`], before, after);
  const words: [string, string] = ['Now in force', 'No longer in force'];
  return diffSet(key, 'narrows', words, before ? [rule] : [], after ? [rule] : []);
}
