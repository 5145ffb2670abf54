// All that a report says, gathered in one pass over the ledger. It is also the JSON format.
import { setImmediate } from 'node:timers/promises';
import type { Engagement } from '../../../base/engagement.js';
import { InputError } from '../../../base/errors.js';
import type { Ledger } from '../../../ledger/ledger.js';
import { correctionsIn, madeBy } from '../../../records/clock.js';
import { controlStateOf } from '../../../records/control-state.js';
import type { LedgerRecord } from '../../../records/events.js';
import { type CleanupEntry, readCleanup } from '../../evidence/cleanup-entry.js';
import { publishable } from '../../evidence/disclosure.js';
import { type Finding, readFindings, SEVERITIES, type Severity } from '../../evidence/finding.js';
import { signedDraft } from '../../evidence/last-roe.js';
import { readServices, type Service } from '../../evidence/services.js';
import { IncompleteFold, type IncompleteResult } from '../incomplete.js';
import { chainOf, type Link, type Rules, rulesOf } from './authority.js';
import type { Listed } from './bounded.js';
import { type Reported, withExhibits } from './exhibits.js';
import { type Hypotheses, hypothesesOf } from './hypotheses.js';
import { masked } from './masked.js';
import { type NotableEvents, NotableEventsFold } from './notable-events.js';
import { type Oversight, OversightFold } from './oversight.js';
import { type Reach, ReachFold } from './reach.js';
import { type Refusals, type Traffic, TrafficFold } from './traffic.js';
import { type Firm, ReportFiles, type Texts } from './written.js';

/** What only the client may read. */
export interface Account extends NotableEvents, Oversight {
  readonly id: string;
  readonly type: string | null;
  readonly client: string | null;
  readonly authorizer: string;
  readonly window: { readonly start: string; readonly end: string };
  readonly closed: string | null;
  readonly written: Texts;
  readonly authorizations: readonly Link[];
  readonly rules: Rules;
  readonly coverage: Reach;
  readonly services: readonly Service[];
  /** Results that may differ from what the tool would have got without Remit. */
  readonly incomplete: Listed<IncompleteResult>;
  readonly graph: Hypotheses;
  readonly traffic: Traffic;
  readonly refusals: Refusals;
  readonly observations: readonly Reported[];
  readonly false_positives: readonly Pick<Finding, 'id' | 'title' | 'host'>[];
  readonly cleanup: readonly CleanupEntry[];
  /** The records that this account covers, and the signed note over them. */
  readonly records: number;
  readonly checkpoint: string;
}

export interface Report {
  readonly format: 1;
  readonly generated: string;
  readonly firm: Firm;
  readonly severities: Readonly<Record<Severity, number>>;
  readonly findings: readonly Reported[];
  /** Null in a public report. */
  readonly engagement: Account | null;
}

export interface GatherOptions {
  readonly public?: boolean | undefined;
  readonly progress?: ((done: number, total: number) => void) | undefined;
}

export const isCounted = ({ kind, status }: Finding): boolean =>
  kind === 'finding' && status !== 'false_positive';

export async function gatherReport(
  engagement: Engagement,
  ledger: Ledger,
  options: GatherOptions = {},
): Promise<Report> {
  const now = Date.now();
  const all = await readFindings(ledger);
  const counted = all.filter(isCounted);
  const findings = options.public
    ? await published(engagement, ledger, counted, now)
    : await withExhibits(engagement, ledger, counted);
  const count = (level: Severity): number => findings.filter((f) => f.severity === level).length;
  return masked({
    format: 1,
    generated: new Date(now).toISOString(),
    firm: new ReportFiles(engagement, options.public).firm(),
    severities: Object.fromEntries(SEVERITIES.map((each) => [each, count(each)])) as never,
    findings,
    engagement: options.public ? null : await accountOf(engagement, ledger, all, options),
  });
}

/** With nothing of the ROE, and no trace of evidence that is not public. */
async function published(
  engagement: Engagement,
  ledger: Ledger,
  findings: Finding[],
  now: number,
): Promise<Reported[]> {
  const due = findings.filter((finding) => publishable(finding, now));
  return (await withExhibits(engagement, ledger, due, true)).map((finding) => ({
    ...finding,
    proofs: finding.proofs
      .filter(({ shown }) => shown)
      .map((proof) => ({ ...proof, record: null, scope_ref: null, roe: null, rule: null })),
  }));
}

async function accountOf(
  engagement: Engagement,
  ledger: Ledger,
  findings: readonly Finding[],
  { progress }: GatherOptions,
): Promise<Account> {
  const checkpoint = await ledger.checkpoint();
  const records = Number(checkpoint.split('\n')[1]);
  const { authorized } = controlStateOf(ledger.control);
  const latest = authorized.at(-1);
  if (!latest) {
    throw new InputError('Nothing was ever authorized here. "remit authorize" comes first.');
  }
  const draft = signedDraft(engagement, latest.roe);
  const { roe, terms } = draft;

  const reach = new ReachFold(terms.scope.included);
  const traffic = new TrafficFold();
  const notableEvents = new NotableEventsFold();
  const oversight = new OversightFold();
  const incomplete = new IncompleteFold();
  const corrections = correctionsIn(ledger.control);
  for await (const rows of ledger.scan(0)) {
    const covered = rows.filter(({ index }) => index < records);
    for (const { leaf } of covered) {
      const record = JSON.parse(leaf) as LedgerRecord;
      for (const fold of [reach, notableEvents, oversight, incomplete]) fold.add(record);
      // One wrong date must not stretch the timeline.
      const time = madeBy(record, corrections);
      traffic.add(time === record.time ? record : { ...record, time });
    }
    progress?.((covered.at(-1)?.index ?? records - 1) + 1, records);
    if (covered.length < rows.length) break;
    // The console must answer a Stop while it draws a preview.
    await setImmediate();
  }

  const { name, role, email, organization } = roe.authorizer ?? {};
  const iso = (time: number): string => new Date(time).toISOString();
  const observations = findings.filter(({ kind }) => kind === 'observation');
  return {
    id: latest.engagement_id,
    type: roe.type ?? null,
    client: organization ?? roe.asset_owner?.organization ?? null,
    authorizer: [name, role, email].filter(Boolean).join(', '),
    window: { start: iso(terms.window.start), end: iso(terms.window.end) },
    closed: ledger.control.find(({ type }) => type === 'close')?.time ?? null,
    written: new ReportFiles(engagement).texts(),
    authorizations: chainOf(engagement, authorized),
    rules: rulesOf(draft),
    coverage: reach.result(),
    services: await readServices(ledger),
    incomplete: incomplete.result(),
    graph: await hypothesesOf(ledger),
    traffic: traffic.traffic(),
    refusals: traffic.refusals(),
    ...notableEvents.result(),
    ...oversight.result(),
    observations: await withExhibits(
      engagement,
      ledger,
      observations.filter(({ status }) => status !== 'false_positive'),
    ),
    false_positives: findings
      .filter(({ status }) => status === 'false_positive')
      .map(({ id, title, host }) => ({ id, title, host })),
    cleanup: await readCleanup(ledger),
    records,
    checkpoint,
  };
}
