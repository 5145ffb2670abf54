// The end of an engagement. Each step looks at what is done already, so all can be run again.
import { closeSync, fsyncSync, mkdirSync, openSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Engagement } from '../authority/engagement.js';
import { type CleanupEntry, readCleanup } from '../evidence/cleanup-entry.js';
import { readFindings } from '../evidence/finding.js';
import { redactedCopy } from '../evidence/redact.js';
import { Vault } from '../evidence/vault.js';
import type { Ledger } from '../ledger/ledger.js';
import { recordsOfType } from '../ledger/records.js';
import { standingOf } from '../ledger/standing.js';
import { InputError } from '../scope/input-error.js';
import { writeCertificate } from './certificate.js';
import { foreignFiles, removeSpentSecrets, spentSecrets } from './leftovers.js';
import { type RetentionStatus, retentionStatus } from './retention.js';
import { formatOf, writeReport } from './write.js';

export interface ClosePlan extends RetentionStatus {
  readonly engagement_id: string;
  /** Where the report goes. Null once the engagement is closed. */
  readonly report: string | null;
  /** How many restricted items there are. */
  readonly restricted: number;
  /** Findings' proofs that are to be copied, and those that are gone with no copy. */
  readonly proofs: { readonly to_copy: number[]; readonly lost: number[] };
  readonly ca: boolean;
  readonly channels: number;
  readonly cleanup_open: readonly CleanupEntry[];
  readonly not_covered: readonly string[];
}

async function proofsOf(vault: Vault): Promise<ClosePlan['proofs']> {
  const { ledger } = vault;
  const copied = new Set<number>();
  for (const { index, redacts } of await recordsOfType(ledger.store, 'evidence')) {
    if (redacts === undefined || vault.classOf(index) === 'restricted') continue;
    if (await ledger.attachment(index)) copied.add(redacts);
  }
  const cited = (await readFindings(ledger)).flatMap(({ proofs }) => proofs);
  const proofs: ClosePlan['proofs'] = { to_copy: [], lost: [] };
  for (const id of new Set(cited.map(({ evidence }) => evidence))) {
    if (copied.has(id)) continue;
    if (!(await ledger.attachment(id))) proofs.lost.push(id);
    else if (vault.classOf(id) !== 'restricted') continue;
    else proofs[ledger.overdue.includes('redacted') ? 'lost' : 'to_copy'].push(id);
  }
  return proofs;
}

/** What `closeEngagement` would do. It changes nothing. */
export async function planClose(
  engagement: Engagement,
  ledger: Ledger,
  out?: string,
): Promise<ClosePlan> {
  const authorization = standingOf(ledger.control).authorized.at(-1);
  if (!authorization) {
    throw new InputError(
      `${engagement.folder} was never authorized, so there is nothing to close.`,
    );
  }
  const report = resolve(out ?? join(engagement.findings, 'final-report.html'));
  formatOf(report);
  return {
    engagement_id: authorization.engagement_id,
    ...retentionStatus(ledger.retention),
    report: ledger.retention.closed ? null : report,
    restricted: (await ledger.census()).get('restricted') ?? 0,
    proofs: await proofsOf(await Vault.open(ledger)),
    ...spentSecrets(engagement),
    cleanup_open: (await readCleanup(ledger)).filter(({ state }) => state === 'open'),
    not_covered: foreignFiles(engagement, report, await readFindings(ledger)),
  };
}

/** Gives the proofs that had no redacted copy, and now have one. */
async function copyProofs(ledger: Ledger): Promise<number[]> {
  const vault = await Vault.open(ledger);
  const { to_copy: ids } = await proofsOf(vault);
  for (const id of ids) await redactedCopy(vault, id);
  return ids;
}

/** The report must outlast a power cut before its sources go. */
function flush(path: string): void {
  const file = openSync(path, 'r+');
  try {
    fsyncSync(file);
  } finally {
    closeSync(file);
  }
}

export interface Closed extends RetentionStatus {
  readonly copied: readonly number[];
  /** Null where an earlier run had written it. */
  readonly report: string | null;
  /** How many items have been destroyed by the close, in this run or an earlier one. */
  readonly destroyed: number;
  /** Null under a legal hold. */
  readonly certificate: string | null;
}

export async function closeEngagement(
  engagement: Engagement,
  ledger: Ledger,
  { report }: ClosePlan,
  progress?: (done: number, total: number) => void,
): Promise<Closed> {
  await ledger.catchUp();
  const copied = await copyProofs(ledger);
  const out = ledger.retention.closed ? null : report;
  if (out) {
    mkdirSync(engagement.findings, { recursive: true });
    const { sha256 } = await writeReport(engagement, ledger, { out, progress });
    flush(out);
    // For a finding that was added while the report was being written.
    copied.push(...(await copyProofs(ledger)));
    const event = { type: 'close', report: sha256 } as const;
    await ledger.write((turn) => ledger.retention.closed ?? turn.append(event), { durable: true });
  }
  await ledger.sweep();
  const { closed, hold } = ledger.retention;
  let certificate: string | null = null;
  if (closed && !hold) {
    removeSpentSecrets(engagement);
    certificate = await writeCertificate(engagement, ledger, closed);
  }
  const destroyed = (await recordsOfType(ledger.store, 'destruction'))
    .filter(({ cause }) => cause === 'close')
    .reduce((sum, { count }) => sum + count, 0);
  return { ...retentionStatus(ledger.retention), copied, report: out, destroyed, certificate };
}
