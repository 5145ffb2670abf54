// What a finding holds. Its text is masked before it is stored, and it outlives `remit close`.
import type { Ledger } from '../../ledger/ledger.js';
import { latestVersions } from './versions.js';

export const SEVERITIES = ['critical', 'high', 'medium', 'low', 'info'] as const;
export type Severity = (typeof SEVERITIES)[number];

export const STATUSES = ['open', 'confirmed', 'fixed', 'accepted', 'false_positive'] as const;

export interface Proof {
  /** An item of evidence. */
  readonly evidence: number;
  /** The decision that allowed traffic to the finding's host. Null for an observation. */
  readonly record: number | null;
  readonly scope_ref: string | null;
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
  readonly host: string;
  /** The URLs or ports where it was seen. */
  readonly locations: readonly string[];
  readonly severity: Severity;
  readonly cwe?: number | undefined;
  readonly cvss?: { readonly vector: string; readonly score: number } | undefined;
  readonly description?: string | undefined;
  readonly steps?: string | undefined;
  readonly impact?: string | undefined;
  readonly fix?: string | undefined;
  readonly status: (typeof STATUSES)[number];
  readonly proofs: readonly Proof[];
  /** The tool and rule that it was imported from. */
  readonly source?: string | undefined;
  readonly disclosure?: Disclosure | undefined;
  readonly created: string;
  readonly updated: string;
}

/** Findings and observations as they stand, the oldest first. */
export const readFindings = (ledger: Ledger): Promise<Finding[]> =>
  latestVersions<Finding>(ledger, 'finding');
