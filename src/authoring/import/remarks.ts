// Remarks beside an inclusion: whether they are understood, and which hosts they take out of scope.
import { isDeepStrictEqual as same } from 'node:util';
import { coveringExclusion, rulesFor } from '../../policy/scope/lint.js';
import { compileScope, type EntryFields, type Scope } from '../../policy/scope/scope.js';
import { MAX_ENTRY_LENGTH } from './limits.js';
import type { Reading, SourceEntry, Unknown } from './source.js';
import { mentions } from './spelling/mentions.js';
import { partsOf } from './spelling/names.js';
import { entriesOf } from './spelling/reading.js';
import { tidy } from './spelling/tidy.js';
import {
  describes,
  hostsIn,
  isAboutFile,
  meaningOfHeading,
  type Names,
  namesOf,
  OUT,
  withoutHosts,
  wordsIn,
} from './words.js';

const EXCEPT =
  /(?<![\w./-])(?:except|excluding|(?:apart|aside) from|other than|but not|(?<=^\W{0,3}|[,(] ?)not)\b[: ]/i;
const CLAUSE_END = /[.!?;](?:\s|$)|\n/;
const LIST_ITEM = /^(?:[-*+•] |\d{1,3}\) |\d{1,3}$|\S*[./]\w\S*(?: [-(]|,|$))/;
const PATH = /(?<=^|[ ("])(?:\/[\w*-]+(?:\.\w+)?)+/g;

const bounded = (text: string): string => tidy(text.slice(0, MAX_ENTRY_LENGTH));

/** Each clause, with the part of it that excludes. That goes on through a list that it introduces. */
function clausesOf(remark: string): { text: string; excluding: string | null }[] {
  let listing = false;
  return remark.split(CLAUSE_END).map((text) => {
    if (listing && LIST_ITEM.test(text)) return { text, excluding: text };
    const except = EXCEPT.exec(text);
    const excludes = except !== null || OUT.test(wordsIn(text.replace(/\S+\.\w\S*/g, '')));
    listing = excludes && /:\W{0,3}$|^[#*]/.test(text);
    return { text, excluding: excludes ? text.slice(except?.index) : null };
  });
}

/** Whether a remark only describes `target`, or only takes out other places that it names. */
export function understands(remark: string, target: string): boolean {
  if (remark.length > MAX_ENTRY_LENGTH || /\?(?:\s|$)/.test(remark)) return false;
  const names = namesOf(target);
  const own = new Set(hostsIn(target));
  const clauses = clausesOf(tidy(remark));
  return clauses.every(({ text, excluding }, at) => {
    if (excluding === null) return describes(text, names);
    const named = [...hostsIn(excluding), ...(excluding.match(PATH) ?? [])];
    const introduces = /:$|^\d+$/.test(text) && clauses[at + 1]?.excluding;
    const rest = wordsIn(withoutHosts(text.replace(EXCEPT, ' ').replace(PATH, ' ')));
    return (
      Boolean(named.length > 0 || introduces) &&
      !named.some((host) => own.has(host)) &&
      describes(rest.replace(OUT, '').replace(/^\d+$/, ''), names)
    );
  });
}

/** The remark as something to ask about, unless it is understood. */
export const unknownRemark = (remark: string | undefined, target: string): Unknown[] =>
  remark && !understands(remark, target) ? [{ kind: 'remark', text: remark }] : [];

/** The places that an inclusion's text or notes name as not to be tested. */
export function carveOutsOf(entry: SourceEntry, reading: Reading): EntryFields[] {
  const { side, text, notes = '', confirmed } = entry;
  if (side === 'out' || reading.fate === 'asset') return [];
  if (reading.fate === 'converted' && !notes && !confirmed) return [];
  return [text, notes]
    .flatMap((each) => clausesOf(bounded(each)))
    .flatMap(({ excluding }) => {
      const paths = (excluding?.match(PATH) ?? []).flatMap((path) =>
        entriesOf(reading).map(({ host }) => ({ host: partsOf(host)[1] + path })),
      );
      return [...mentions(excluding ?? ''), ...paths];
    });
}

/**
 * An entry for each host in a remark. It counts where a wider inclusion would let it in. Given
 * `names`, the remark stands by itself, and unless it is understood it counts against a listed host too.
 */
export function mentionsIn(remark: string, where: string, names?: Names): SourceEntry[] {
  const hosts = hostsIn(bounded(remark));
  if (hosts.length === 0) return [];
  const doubted = names && !isAboutFile(remark, names) && meaningOfHeading(remark, names) !== 'in';
  return hosts.map((text) => ({
    side: 'in',
    text,
    where,
    mentioned: doubted ? 'doubted' : 'named',
    unknown: [{ kind: 'mention', text, value: remark }],
  }));
}

/** Whether a wider inclusion lets this place in. One that is listed itself counts only with `orListed`. */
export function isSweptIn(scope: Scope, place: EntryFields, orListed = false): boolean {
  const [rule] = compileScope({ in_scope_targets: [place] }).included.rules;
  if (!rule || coveringExclusion(scope, rule)) return false;
  const around = rulesFor(scope.included, rule);
  const listed = around.some(
    ({ hosts, path }) => same(hosts, rule.hosts) && (!rule.path || same(path, rule.path)),
  );
  return around.length > 0 && (orListed || !listed);
}
