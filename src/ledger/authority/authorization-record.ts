// The files that a check of authorization leaves: its record in evidence/, and the archived ROE.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { archivedRoe, type Engagement } from '../../base/engagement.js';
import { codeOf } from '../../base/errors.js';
import type { Diagnostic } from '../../policy/roe/diagnostic.js';
import type { Draft } from '../../policy/roe/draft.js';
import type { Roe } from '../../policy/roe/schema.js';
import type { Assurance } from '../../policy/signatures/history.js';
import { isVerified } from '../../policy/signatures/signature.js';
import type { Inspection } from '../../policy/signatures/verify.js';

export interface AuthorizationRecord {
  readonly authorized: boolean;
  readonly checked_at: string;
  readonly operator: string;
  readonly engagement_id: string | null;
  readonly roe_digest: string | null;
  readonly supersedes: string | null;
  readonly assurance: Assurance | null;
  readonly authorizer: Roe['authorizer'] | null;
  readonly signer: string | null;
  readonly scheme: string | null;
  readonly key: string | null;
  readonly attests: { readonly file: string; readonly sha256: string } | null;
  readonly authorizers_digest: string | null;
  readonly time_window: Roe['time_window'] | null;
  readonly in_scope_targets: readonly string[];
  readonly out_of_scope_targets: readonly string[];
  readonly excluded_addresses: Readonly<Record<string, readonly string[]>>;
  /** The prose rules, which no gate enforces. */
  readonly rules_not_enforced: readonly string[];
  readonly errors: readonly Diagnostic[];
  readonly warnings: readonly Diagnostic[];
  readonly ledger_index: number;
  /** A checkpoint that covers this check. */
  readonly checkpoint: string;
}

type Facts = Omit<
  AuthorizationRecord,
  | 'authorized'
  | 'checked_at'
  | 'operator'
  | 'assurance'
  | 'excluded_addresses'
  | 'errors'
  | 'warnings'
  | 'ledger_index'
  | 'checkpoint'
>;

/** What the record repeats from the files that were checked. */
export function factsOf({ signedBy, list }: Inspection, draft: Draft | null): Facts {
  const roe = draft?.roe ?? {};
  return {
    engagement_id: roe.engagement_id ?? null,
    roe_digest: draft?.digest ?? null,
    supersedes: roe.supersedes ?? null,
    authorizer: roe.authorizer ?? null,
    signer: roe.signature_block?.signer ?? null,
    scheme: isVerified(signedBy) ? signedBy.scheme : null,
    key: isVerified(signedBy) ? signedBy.key : null,
    attests: roe.signature_block?.attests ?? null,
    authorizers_digest: list.digest || null,
    time_window: roe.time_window ?? null,
    in_scope_targets: roe.in_scope_targets?.map(({ host }) => host) ?? [],
    out_of_scope_targets: roe.out_of_scope_targets?.map(({ host }) => host) ?? [],
    rules_not_enforced: roe.rules ?? [],
  };
}

/** Writes `authz-check-YYYYMMDD.json`, or `-2`, `-3` and so on, and gives its path. */
export function saveRecord({ evidence }: Engagement, record: AuthorizationRecord): string {
  mkdirSync(evidence, { recursive: true });
  const day = record.checked_at.slice(0, 10).replaceAll('-', '');
  for (let count = 1; ; count++) {
    const path = join(evidence, `authz-check-${day}${count > 1 ? `-${count}` : ''}.json`);
    try {
      writeFileSync(path, `${JSON.stringify(record, null, 2)}\n`, { flag: 'wx', flush: true });
      return path;
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
    }
  }
}

export function archiveRoe(engagement: Engagement, digest: string, text: string): void {
  const path = archivedRoe(engagement, digest);
  mkdirSync(join(path, '..'), { recursive: true, mode: 0o700 });
  if (!existsSync(path)) writeFileSync(path, text, { flush: true });
}
