// The end of an engagement. Each step looks at what is done already, so all can be run again.
import { closeSync, fsyncSync, mkdirSync, openSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Engagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import type { Ledger } from '../../ledger/ledger.js';
import { requireSoundClock } from '../../records/clock.js';
import { controlStateOf } from '../../records/control-state.js';
import { type CleanupEntry, readCleanup } from '../evidence/cleanup-entry.js';
import { destroyOverdue } from '../evidence/destroy.js';
import { readFindings } from '../evidence/finding.js';
import { copyProofs, type UncopiedProofs, uncopiedProofs } from '../evidence/proof-copies.js';
import { writeCertificate } from './certificate.js';
import { foreignFiles, removeSpentSecrets, spentSecrets } from './leftovers.js';
import { type RetentionStatus, retentionStatus } from './retention.js';
import { keptHomes, removeShellHomeIfDue } from './shell-home.js';
import { formatOf, writeReport } from './write.js';

export interface ClosePlan extends RetentionStatus {
  readonly engagement_id: string;
  /** Where the report goes. Null once the engagement is closed. */
  readonly report: string | null;
  /** How many restricted items there are. */
  readonly restricted: number;
  /** Whether redacted evidence is overdue, so that it goes too. */
  readonly redacted_overdue: boolean;
  readonly proofs: UncopiedProofs;
  readonly ca: boolean;
  readonly channels: number;
  readonly shell_home: boolean;
  readonly cleanup_open: readonly CleanupEntry[];
  readonly not_covered: readonly string[];
}

/** What `closeEngagement` would do. It changes nothing. */
export async function planClose(
  engagement: Engagement,
  ledger: Ledger,
  out?: string,
): Promise<ClosePlan> {
  const authorization = controlStateOf(ledger.control).authorized.at(-1);
  if (!authorization) {
    throw new InputError(
      `${engagement.folder} was never authorized, so there is nothing to close.`,
    );
  }
  requireSoundClock(ledger);
  const report = resolve(out ?? join(engagement.findings, 'final-report.html'));
  formatOf(report);
  return {
    engagement_id: authorization.engagement_id,
    ...retentionStatus(ledger.retention),
    report: ledger.retention.closed ? null : report,
    restricted: (await ledger.census()).get('restricted') ?? 0,
    redacted_overdue: ledger.overdue.includes('redacted'),
    proofs: await uncopiedProofs(ledger),
    ...spentSecrets(engagement),
    shell_home: keptHomes(engagement).length > 0,
    cleanup_open: (await readCleanup(ledger)).filter(({ state }) => state === 'open'),
    not_covered: foreignFiles(engagement, report, await readFindings(ledger)),
  };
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
    const { sha256 } = await ledger.unlocked(() =>
      writeReport(engagement, ledger, { out, progress }),
    );
    flush(out);
    const event = { type: 'close', report: sha256 } as const;
    await ledger.write((tx) => ledger.retention.closed ?? tx.append(event));
  }
  copied.push(...(await destroyOverdue(ledger)).copied);
  const { closed, hold } = ledger.retention;
  let certificate: string | null = null;
  if (closed && !hold) {
    removeSpentSecrets(engagement);
    removeShellHomeIfDue(engagement, ledger);
    certificate = await writeCertificate(engagement, ledger, closed);
  }
  const destroyed = (await ledger.recordsOfType('destruction'))
    .filter(({ cause }) => cause === 'close')
    .reduce((sum, { count }) => sum + count, 0);
  return { ...retentionStatus(ledger.retention), copied, report: out, destroyed, certificate };
}
