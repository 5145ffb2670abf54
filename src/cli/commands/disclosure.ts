import { findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { counted, table } from '../../base/text.js';
import {
  type DisclosureChange,
  dueOf,
  MAX_DAYS,
  PRESETS,
} from '../../casework/evidence/disclosure.js';
import { type Finding, readFindings } from '../../casework/evidence/finding.js';
import { withLedger } from '../../ledger/open.js';
import { type Common, numberFlag, oneOf } from '../options.js';
import { EXIT, print, printJson, printMany, tell } from '../output.js';

interface Flags extends Common, Omit<DisclosureChange, 'preset' | 'why'> {
  readonly reason?: string;
  readonly preset?: string;
  readonly days?: string;
  readonly to?: string;
}

function controlState(finding: Finding) {
  const { id, title, host, disclosure } = finding;
  return { id, title, host, ...disclosure, ...dueOf(finding, Date.now()) };
}

function row(each: ReturnType<typeof controlState>): string[] {
  const due = {
    unreported: 'not reported',
    no_date: 'no date agreed',
    embargoed: `in ${counted(each.days_left ?? 0, 'day')}`,
    publishable: 'may be published',
  }[each.state];
  const moves = each.extensions?.length;
  return [
    each.id,
    each.report_date ?? '-',
    each.vendor_response ? 'responded' : '-',
    each.agreed_publication_date ?? '-',
    moves ? `${due} (moved ${moves === 1 ? 'once' : `${moves} times`})` : due,
    each.title,
  ];
}

const HEAD = ['ID', 'Reported', 'Vendor', 'Publication', 'Due', 'Title'];

export async function due(flags: Flags): Promise<number> {
  const order = ({ days_left, state }: ReturnType<typeof controlState>): number =>
    days_left ?? Number.MAX_SAFE_INTEGER - (state === 'no_date' ? 1 : 0);
  const all = (await withLedger(findEngagement(flags.engagement), readFindings))
    .filter(({ kind, status }) => kind === 'finding' && status !== 'false_positive')
    .map(controlState)
    .sort((a, b) => order(a) - order(b));
  if (flags.json) printJson(all);
  else
    await printMany(all.length > 0 ? table([HEAD, ...all.map(row)]) : ['There are no findings.']);
  return EXIT.yes;
}

async function record(flags: Flags, id: string, change: DisclosureChange): Promise<number> {
  const { recordDisclosure } = await import('../../casework/evidence/finding-publish.js');
  const engagement = findEngagement(flags.engagement);
  const { finding, notes } = await withLedger(engagement, (ledger) =>
    recordDisclosure(engagement, ledger, id, change),
  );
  tell(...notes);
  if (flags.json) printJson(controlState(finding));
  else print(...table([HEAD, row(controlState(finding))]));
  return EXIT.yes;
}

export function set(flags: Flags, id: string): Promise<number> {
  const { reportDate, vendorResponse, publicationDate, reason: why } = flags;
  const days = oneOf(
    '--preset',
    flags.preset?.replace(/[ -]?d(?:ays?)?$/i, ''),
    PRESETS.map(String),
  );
  if (days && publicationDate)
    throw new InputError('Give --preset or --publication-date, not both.');
  if ((reportDate ?? vendorResponse ?? publicationDate ?? days) === undefined) {
    throw new InputError('Give --report-date, --vendor-response, --publication-date or --preset.');
  }
  const preset = days === undefined ? undefined : Number(days);
  return record(flags, id, { reportDate, vendorResponse, publicationDate, preset, why });
}

export function extend(flags: Flags, id: string): Promise<number> {
  const { days, to, reason: why } = flags;
  if ((days === undefined) === (to === undefined)) {
    throw new InputError('Give either --days N or --to DATE.');
  }
  const extend = to ?? numberFlag('--days', days as string, MAX_DAYS);
  return record(flags, id, { extend, why });
}
