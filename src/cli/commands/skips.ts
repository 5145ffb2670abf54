import { findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { printableJson, table } from '../../base/text.js';
import { Coverage, type HostStatus, totalsLines } from '../../casework/report/coverage.js';
import { withLedger, withReader } from '../../ledger/open.js';
import { skipEvent } from '../../monitor/skips.js';
import { REASONS } from '../../policy/scope/decide.js';
import { SKIP_REASONS } from '../../records/skip-events.js';
import { type Common, oneOf } from '../options.js';
import { EXIT, print, printMany } from '../output.js';

interface Flags extends Common {
  readonly reason?: string;
  readonly pending?: boolean;
  readonly tested?: boolean;
  readonly note?: string;
}

const PAGE = 2000;
const KNOWN = [...SKIP_REASONS, ...REASONS.filter((reason) => reason !== 'ok')];

const rowOf = ({ host, reason, note, incomplete }: HostStatus): string[] => [
  host,
  reason ?? (incomplete ? 'incomplete' : ''),
  note ?? incomplete ?? '',
];

export async function skips(flags: Flags): Promise<number> {
  const reason = oneOf('--reason', flags.reason, KNOWN);
  if ([reason, flags.pending, flags.tested].filter(Boolean).length > 1) {
    throw new InputError('Give one of --reason, --pending and --tested, or none for all skips.');
  }
  const state = flags.pending ? 'pending' : flags.tested ? 'tested' : 'skipped';
  const coverage = await withReader(findEngagement(flags.engagement), Coverage.of);
  const lines = (page: HostStatus[]): string[] =>
    flags.json ? page.map((status) => printableJson(status)) : table(page.map(rowOf));
  const page: HostStatus[] = [];
  for (const status of coverage.statuses()) {
    const listed = status.state === state || (state === 'skipped' && status.incomplete);
    if (!listed || (reason && status.reason !== reason)) continue;
    if (page.push(status) === PAGE) await printMany(lines(page.splice(0)));
  }
  await printMany(lines(page));
  const totals = coverage.totals();
  print(...(flags.json ? [printableJson(totals)] : totalsLines(totals)));
  return EXIT.yes;
}

export async function addSkip(flags: Flags, text: string): Promise<number> {
  if (flags.reason === undefined) {
    throw new InputError(`Say why with --reason, one of: ${SKIP_REASONS.join(', ')}.`);
  }
  const event = skipEvent(text, flags.reason, 'person', flags.note);
  const { host, reason } = event;
  return withLedger(findEngagement(flags.engagement), async (ledger) => {
    const coverage = await Coverage.of(ledger);
    if (coverage.isSupporting(host)) {
      throw new InputError(`${host} is a supporting host, so it is no target to skip.`);
    }
    const index = await ledger.record(event);
    const tested = coverage.statusOf(host)?.state === 'tested';
    const recorded = `Recorded ${host} as ${reason} (record ${index}).`;
    if (flags.json) print(printableJson({ host, state: tested ? 'tested' : 'skipped', index }));
    else print(tested ? `${recorded} Traffic has reached it, so it stays tested.` : recorded);
    return EXIT.yes;
  });
}
