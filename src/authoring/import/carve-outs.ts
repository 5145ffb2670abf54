// What the remark on an inclusion takes out of scope, as in "*.x.example, except pay.x.example".
import { isDeepStrictEqual as same } from 'node:util';
import { coveringExclusion, rulesFor } from '../../policy/scope/lint.js';
import { compileScope, type EntryFields, type Scope } from '../../policy/scope/scope.js';
import { speaksOfExclusion } from './list-heading.js';
import type { Reading, SourceEntry } from './source.js';
import { mentions } from './spelling/mentions.js';
import { partsOf } from './spelling/names.js';
import { entriesOf } from './spelling/reading.js';
import { tidy } from './spelling/tidy.js';
import { MAX_ENTRY_LENGTH } from './spelling.js';

const EXCEPT =
  /(?<![\w./-])(?:except|excluding|(?:apart|aside) from|other than|but not|außer|sauf|(?<=^\W{0,3}|[,(] ?)not)\b[: ]/i;
const CLAUSE_END = /[.!?;](?:\s|$)|\n/;
const LIST_ITEM = /^(?:[-*+•] |\d{1,3}\) |\d{1,3}$|\S*[./]\w\S*(?: [-(]|,|$))/;
const PATH = /(?<=^|[ ("])(?:\/[\w*-]+(?:\.\w+)?)+/g;

/** Each clause that excludes, and the items of a list that it introduces. */
function excludingClauses(remark: string): string[] {
  let listing = false;
  return remark.split(CLAUSE_END).flatMap((clause) => {
    if (listing && LIST_ITEM.test(clause)) return [clause];
    const except = EXCEPT.exec(clause);
    const excludes = except !== null || speaksOfExclusion(clause.replace(/\S+\.\w\S*/g, ''));
    listing = excludes && /:\W{0,3}$|^[#*]/.test(clause);
    return excludes ? [clause.slice(except?.index)] : [];
  });
}

/** The places that an inclusion's text or notes name as not to be tested. */
export function carveOutsOf({ side, text, notes }: SourceEntry, reading: Reading): EntryFields[] {
  if (side === 'out' || reading.fate === 'asset') return [];
  if (reading.fate === 'converted' && !notes) return [];
  const remarks = [text, notes ?? ''].map((each) => tidy(each.slice(0, MAX_ENTRY_LENGTH)));
  const found = remarks.flatMap(excludingClauses).flatMap((clause) => {
    const paths = (clause.match(PATH) ?? []).flatMap((path) =>
      entriesOf(reading).map(({ host }) => ({ host: partsOf(host)[1] + path })),
    );
    return [...mentions(clause), ...paths];
  });
  // A line that was struck out, or marked as excluded, must not come back in under a wildcard.
  const withdrawn = text.startsWith('~~') || speaksOfExclusion(notes ?? '');
  if (found.length > 0 || !withdrawn || reading.fate === 'converted') return found;
  return mentions((remarks[0] as string).replaceAll('~~', ''));
}

/** Whether only a wider inclusion lets this place in. One that is listed itself stays in scope. */
export function isSweptIn(scope: Scope, place: EntryFields): boolean {
  const [rule] = compileScope({ in_scope_targets: [place] }).included.rules;
  if (!rule || coveringExclusion(scope, rule)) return false;
  const around = rulesFor(scope.included, rule);
  const listed = around.some(
    ({ hosts, path }) => same(hosts, rule.hosts) && (!rule.path || same(path, rule.path)),
  );
  return around.length > 0 && !listed;
}
