// Two accounts of one weakness become one finding that holds all that either said.
import { InputError } from '../../base/errors.js';
import { type Finding, type Proof, SEVERITIES } from './finding.js';
import { type Fields, MAX_PROSE, PROSE } from './finding-input.js';

const folded = (title: string): string =>
  title
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s\p{Pd}]+/gu, ' ')
    .replace(/\.$/, '');

/** The source of all that an MCP client files. It names no rule, so it makes no two alike. */
export const MCP_SOURCE = 'an agent, through MCP';

/** On one host: the same rule of a scanner, or the same title without two different CWEs. */
export function isDuplicate(old: Finding, next: Finding): boolean {
  if (old.kind !== next.kind || old.host !== next.host) return false;
  if (old.source && old.source === next.source && old.source !== MCP_SOURCE) return true;
  return (
    (!old.cwe || !next.cwe || old.cwe === next.cwe) && folded(old.title) === folded(next.title)
  );
}

/** Duplicates share one of these. */
export const likenesses = ({ host, title, source }: Finding): string[] => [
  ...(source ? [`${host} source ${source}`] : []),
  `${host} title ${folded(title)}`,
];

export const withProofs = (old: readonly Proof[], more: readonly Proof[]): Proof[] =>
  old.concat(more.filter(({ evidence }) => !old.some((proof) => proof.evidence === evidence)));

export const withLocations = (old: readonly string[], more: readonly string[]): string[] =>
  old.concat(more.filter((location) => !old.includes(location)));

function joined(old: string | undefined, next: string | undefined): string | undefined {
  if (!old || !next) return old ?? next;
  return `\n\n${old}\n\n`.includes(`\n\n${next}\n\n`) ? old : `${old}\n\n${next}`;
}

const weight = ({ severity, cvss }: Finding): number =>
  (cvss?.score ?? -1) - 100 * SEVERITIES.indexOf(severity);

/** The higher rating stands, unless `keepRating`. What gives way is noted in the description. */
export function merge(old: Finding, next: Finding, keepRating: boolean): Finding {
  const [rated, other] = !keepRating && weight(next) > weight(old) ? [next, old] : [old, next];
  const notes = [
    folded(next.title) !== folded(old.title) && `Also reported as: ${next.title}`,
    other.severity !== rated.severity && `Also rated ${other.severity}.`,
    other.cvss &&
      other.cvss.vector !== rated.cvss?.vector &&
      `Also scored ${other.cvss.score} (${other.cvss.vector}).`,
    old.cwe && next.cwe && old.cwe !== next.cwe && `Also classed as CWE-${next.cwe}.`,
    old.source && next.source && old.source !== next.source && `Also found by ${next.source}.`,
  ].filter((note) => typeof note === 'string');
  const prose: Fields = {};
  for (const name of PROSE) {
    const more = name === 'description' ? [next[name], ...notes] : [next[name]];
    prose[name] = more.reduce(joined, old[name]);
    if ((prose[name]?.length ?? 0) > MAX_PROSE) {
      throw new InputError(
        `It repeats ${old.id}, whose ${name} would pass ${MAX_PROSE} characters. Shorten that with "remit finding edit".`,
      );
    }
  }
  return {
    ...old,
    ...prose,
    severity: rated.severity,
    cvss: rated.cvss,
    cwe: old.cwe ?? next.cwe,
    source: old.source ?? next.source,
    locations: withLocations(old.locations, next.locations),
    proofs: withProofs(old.proofs, next.proofs),
    updated: next.updated,
  };
}
