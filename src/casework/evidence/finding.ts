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
