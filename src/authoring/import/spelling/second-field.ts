// Bugcrowd's `name` is mostly a title, but may hold the wildcard whose home page is the target.
import { trimPath } from '../../../policy/scope/path.js';
import type { Side } from '../../../policy/scope/pattern.js';
import type { EntryFields } from '../../../policy/scope/scope.js';
import type { Reading } from '../source.js';
import { partsOf } from './names.js';
import { converted, entriesOf, review } from './reading.js';

const nameOf = ({ host }: EntryFields): string => partsOf(host)[1];
const hasPath = ({ host }: EntryFields): boolean => trimPath(partsOf(host)[2]) !== null;
const isWildcard = (entry: EntryFields): boolean => nameOf(entry).includes('*');

export function withSecondField(side: Side, target: Reading, name: Reading): Reading {
  return side === 'in' ? included(target, name) : excluded(target, name);
}

/** Only a wildcard counts, and only where the target is a site under it. */
function included(target: Reading, name: Reading): Reading {
  if (target.fate !== 'converted' || name.fate !== 'converted') return target;
  const known = new Set(target.entries.map(nameOf));
  const more = name.entries.filter((entry) => isWildcard(entry) && !known.has(nameOf(entry)));
  const bornOut = (wildcard: EntryFields): boolean =>
    target.entries.some(
      (entry) => !hasPath(entry) && `.${nameOf(entry)}`.endsWith(nameOf(wildcard).slice(1)),
    );
  const odd = more.find((entry) => !nameOf(entry).startsWith('*.') || !bornOut(entry));
  if (!odd) return converted([...target.entries, ...more]);
  const reason = `Its name says ${odd.host}, which its target does not bear out. Add that if meant.`;
  return review('in', reason, target.entries);
}

/** Every host counts, but a page that is titled with its site's name does not exclude the site. */
function excluded(target: Reading, name: Reading): Reading {
  const own = entriesOf(target);
  if (own.length === 0 && target.fate !== 'needs_review') {
    return entriesOf(name).length > 0 ? name : target;
  }
  const titled = (entry: EntryFields): boolean =>
    !hasPath(entry) &&
    own.some((each) => [nameOf(entry), `www.${nameOf(entry)}`].includes(nameOf(each)));
  const more = entriesOf(name).filter(
    (entry) => !titled(entry) && (name.fate === 'converted' || isWildcard(entry)),
  );
  return target.fate === 'needs_review'
    ? review('out', target.reason, [...own, ...more])
    : converted([...own, ...more]);
}
