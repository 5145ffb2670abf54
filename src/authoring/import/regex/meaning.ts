// Turns the hosts, ports and paths that a rule of Burp or ZAP matches into scope entries.
import { addressOf, hostOf, parseRange } from '../../../policy/scope/address.js';
import {
  isDiagnosticText,
  mentionedHosts,
  parsePattern,
  type Side,
} from '../../../policy/scope/pattern.js';
import type { EntryFields } from '../../../policy/scope/scope.js';
import { eachAddress } from '../../export/ranges.js';
import type { SourceEntry } from '../source.js';
import { END, UNLESS } from './expand.js';
import { type Part, type Run, readHost } from './parts.js';

/** Every host, on every port, at every path. */
export interface Match {
  readonly hosts: Part<string[]>;
  readonly ports: Part<Run[] | null>;
  readonly paths: Part<string[]>;
  readonly except?: readonly string[] | undefined;
}

export type RegexMeaning = Pick<SourceEntry, 'meaning' | 'doubt'>;

export const sure = <T>(value: T): Part<T> => ({ value, exact: true });

export const together = <T>(parts: readonly Part<T[]>[]): Part<T[]> => ({
  value: [...new Set(parts.flatMap((part) => part.value))],
  exact: parts.every((part) => part.exact),
});

/** Reads a host. A lookahead before an exclusion's host, naming whole hosts, is its `except`. */
export function hostsIn(
  text: string,
  unless: readonly string[],
  side: Side,
): Pick<Match, 'hosts' | 'except'> {
  if (!text.startsWith(UNLESS)) return { hosts: readHost(text, side) };
  const hosts = readHost(text.slice(1), side);
  const spared = together(unless.map((each) => readHost(each.slice(0, -1), 'in')));
  const whole = unless.every(
    (each) => `${END}:/`.includes(each.slice(-1)) && unless.includes(each.slice(0, -1) + END),
  );
  const sound = spared.value.every((host) => !isDiagnosticText(parsePattern(host, 'in')));
  if (side === 'out' && whole && spared.exact && sound) return { hosts, except: spared.value };
  return { hosts: { ...hosts, exact: false } };
}

/** A path needs one host before it, so a range is written out. Null if it is too large. */
function urlsOf(host: string, path: string): string[] | null {
  const range = parseRange(host.replace(/^\[(.*)\]$/, '$1'));
  if (path === '') return [host];
  const hosts = range ? eachAddress(range)?.map((hex) => hostOf(addressOf(hex))) : [host];
  return hosts?.map((each) => `https://${each}${path}`) ?? null;
}

function portList(runs: readonly Run[]): (number | string)[] {
  const joined: [number, number][] = [];
  for (const [from, to] of [...runs].sort((a, b) => a[0] - b[0])) {
    const open = joined.at(-1);
    if (open && from <= open[1] + 1) open[1] = Math.max(open[1], to);
    else joined.push([from, to]);
  }
  return joined.map(([from, to]) => (from === to ? from : `${from}-${to}`));
}

const MAX_ENTRIES = 4096;

function entriesOf(matches: readonly Match[], side: Side): Part<EntryFields[]> | null {
  const found = new Map<string, { runs: Run[] | null; except: Match['except'] }>();
  let exact = true;
  for (const { hosts, ports, paths, except } of matches) {
    exact &&= hosts.exact && ports.exact && paths.exact;
    for (const host of hosts.value) {
      for (const path of paths.value) {
        const urls = urlsOf(host, path);
        exact &&= urls !== null;
        for (const url of urls ?? [host]) {
          const earlier = found.get(url) ?? { runs: [], except };
          const runs = earlier.runs && ports.value && [...earlier.runs, ...ports.value];
          found.set(url, { runs, except: earlier.except && except });
        }
        if (found.size > MAX_ENTRIES) return null;
      }
    }
  }
  const entries = [...found].map(([host, { runs, except }]): EntryFields => {
    const ports = runs ?? (side === 'in' && host.includes('://') ? [[1, 65_535] as const] : null);
    return { host, ...(ports && { ports: portList(ports) }), ...(except && { except }) };
  });
  const value = entries.filter(
    ({ host, ports }) => !isDiagnosticText(parsePattern(host, side, ports)),
  );
  return { value, exact: exact && value.length === entries.length };
}

const FILE_ENDING = /\.(?:js|css|png|jpe?g|gif|ico|svg|woff2?|php|aspx?|jsp|html?|json|xml|pdf)$/i;

/** The host names that can be made out in an expression's own text. */
function namesIn(source: string): string[] {
  const text = source
    .replace(/\\[QE]/g, '')
    .replace(/\.[*+]|\\\w|\[[^\]]{0,99}\][*+]?/g, ' ')
    .replace(/\\(\W)/g, '$1');
  return mentionedHosts(text).filter((host) => !FILE_ENDING.test(host));
}

/** `matches` is null where `source`, the expression for the host, could not be unfolded. */
export function readingOf(
  source: string,
  matches: readonly Match[] | null,
  side: Side,
): RegexMeaning {
  const read = matches && entriesOf(matches, side);
  if (read?.exact && read.value.length > 0) return { meaning: read.value };
  const near = read?.value.slice(0, 3).map(({ host }) => host) ?? [];
  const doubt = near.length
    ? `No scope entry means exactly what this rule matches. The nearest is ${near.join(', ')}.`
    : 'No scope entry means exactly what this rule matches. Write out what it stands for.';
  if (side === 'in') return { doubt };
  const understood = matches?.every(({ hosts }) => hosts.exact) && near.length > 0;
  const named = understood ? [] : namesIn(source).map((host) => ({ host }));
  const meaning = [...(read?.value ?? []), ...named];
  return { doubt, meaning: [...new Map(meaning.map((e) => [JSON.stringify(e), e])).values()] };
}
