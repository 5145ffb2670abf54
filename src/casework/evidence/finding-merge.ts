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

/** With a host in common: the same rule of a scanner, or the same title without two different CWEs. */
export function isDuplicate(old: Finding, next: Finding): boolean {
  if (old.kind !== next.kind || old.design !== next.design) return false;
  if (old.host !== next.host && !old.hosts.some((host) => next.hosts.includes(host))) return false;
  if (old.source && old.source === next.source && old.source !== MCP_SOURCE) return true;
  return (
    (!old.cwe || !next.cwe || old.cwe === next.cwe) && folded(old.title) === folded(next.title)
  );
}

/** Duplicates share one of these. */
export const likenesses = ({ host, hosts, title, source }: Finding): string[] =>
  union([host], hosts).flatMap((each) => [
    ...(source ? [`${each} source ${source}`] : []),
    `${each} title ${folded(title)}`,
  ]);

export const union = (old: readonly string[] = [], more: readonly string[] = []): string[] => [
  ...new Set([...old, ...more]),
];

export function withProofs(old: readonly Proof[], more: readonly Proof[]): Proof[] {
  const proofs = new Map(old.map((proof) => [proof.evidence, proof]));
  for (const proof of more) {
    const was = proofs.get(proof.evidence);
    const hosts = union(was?.hosts, proof.hosts);
    proofs.set(proof.evidence, { ...(was?.scope_ref ? was : proof), hosts });
  }
  return [...proofs.values()];
}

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
    hosts: union(old.hosts, next.hosts),
    locations: union(old.locations, next.locations),
    marks: next.marks ? union(old.marks, next.marks) : old.marks,
    proofs: withProofs(old.proofs, next.proofs),
    updated: next.updated,
  };
}
