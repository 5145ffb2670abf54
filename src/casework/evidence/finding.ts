// What a finding holds. It outlives `remit close`. A person's text is stored as written, and a
// program's is masked first, so nothing masks a finding again.
import type { Ledger } from '../../ledger/ledger.js';
import { latestVersions } from './versions.js';

export const SEVERITIES = ['critical', 'high', 'medium', 'low', 'info'] as const;
export type Severity = (typeof SEVERITIES)[number];

export const STATUSES = ['open', 'confirmed', 'fixed', 'accepted', 'false_positive'] as const;

export interface Proof {
  /** An item of evidence. */
  readonly evidence: number;
  /** The decision that allowed its traffic. Null for an observation, and for a person's file. */
  readonly record: number | null;
  readonly scope_ref: string | null;
  /** The finding's hosts that it is proof for. */
  readonly hosts: readonly string[];
}

/** Where a finding was carried from. Its proofs are all of this engagement. */
export interface Retest {
  /** The earlier engagement's ID, and the finding's ID and status there. */
  readonly engagement: string;
  readonly id: string;
  readonly status: Finding['status'];
  readonly result: 'pending' | 'fixed' | 'not_fixed';
}

export interface Disclosure {
  readonly report_date?: string | undefined;
  readonly vendor_response?: string | undefined;
  readonly agreed_publication_date?: string | undefined;
  readonly extensions?: readonly {
    readonly from: string;
    readonly to: string;
    readonly why: string;
  }[];
}

export interface Finding {
  /** `F-1`, or `O-1` for an observation. */
  readonly id: string;
  /** An observation is about a host outside the scope. It is for the client, and never counted. */
  readonly kind: 'finding' | 'observation';
  readonly title: string;
  /** The first of `hosts`. Empty for a design finding that names none. */
  readonly host: string;
  readonly hosts: readonly string[];
  /** It comes from a review of the design, and needs no traffic. */
  readonly design?: true | undefined;
  /** The URLs or ports where it was seen. */
  readonly locations: readonly string[];
  readonly severity: Severity;
  readonly cwe?: number | undefined;
  readonly cvss?: { readonly vector: string; readonly score: number } | undefined;
  /** Markdown, as are the next four. `![caption](evidence:41)` places one of its pictures. */
  readonly description?: string | undefined;
  readonly steps?: string | undefined;
  readonly impact?: string | undefined;
  readonly fix?: string | undefined;
  readonly retest_notes?: string | undefined;
  readonly retest?: Retest | undefined;
  /** Text to point out in its evidence. */
  readonly marks?: readonly string[] | undefined;
  readonly status: (typeof STATUSES)[number];
  readonly proofs: readonly Proof[];
  /** The tool and rule that it was imported from. */
  readonly source?: string | undefined;
  readonly disclosure?: Disclosure | undefined;
  readonly created: string;
  readonly updated: string;
}

/** Release 0.1.0 stored one host. */
const withHosts = (stored: Finding): Finding => ({
  ...stored,
  hosts: stored.hosts ?? [stored.host],
  proofs: stored.proofs.map((proof) => ({
    ...proof,
    hosts: proof.hosts ?? (proof.scope_ref ? [stored.host] : []),
  })),
});

/** Findings and observations as they stand, the oldest first. */
export const readFindings = async (ledger: Ledger): Promise<Finding[]> =>
  (await latestVersions<Finding>(ledger, 'finding')).map(withHosts);

export const gravestFirst = (a: Finding, b: Finding): number =>
  SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
  (b.cvss?.score ?? 0) - (a.cvss?.score ?? 0);

/** Those of its hosts that none of its evidence is proof for. */
export const unprovenHosts = ({ hosts, proofs }: Pick<Finding, 'hosts' | 'proofs'>): string[] =>
  hosts.filter((host) => !proofs.some((proof) => proof.hosts.includes(host)));

/** How many of a scanner's own results stand for one finding. */
const MAX_RESULTS = 3;

/** The items that hold a scanner's further results for these findings, which no report prints. */
export async function repeatedResults(
  ledger: Ledger,
  findings: readonly Finding[],
): Promise<Set<number>> {
  const many = findings.filter(({ source, proofs }) => source && proofs.length > MAX_RESULTS);
  const records = many.length > 0 ? await ledger.recordsOfType('evidence') : [];
  // An import ties each result to a decision. A file that a person adds has none.
  const imported = new Set(
    records.flatMap(({ index, kind, of }) => (kind === 'file' && of !== undefined ? index : [])),
  );
  const idsOf = ({ proofs }: Finding): number[] => proofs.map(({ evidence }) => evidence);
  const repeated = new Set<number>();
  const printed = new Set<number>();
  for (const finding of findings) {
    const further = many.includes(finding) ? idsOf(finding).filter((id) => imported.has(id)) : [];
    const own = new Set(further.slice(MAX_RESULTS));
    for (const id of idsOf(finding)) (own.has(id) ? repeated : printed).add(id);
  }
  // Another finding may cite one of them.
  for (const id of printed) repeated.delete(id);
  return repeated;
}
