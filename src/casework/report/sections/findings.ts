import type { Exhibit, Reported } from '../model/exhibits.js';
import type { Account, Report } from '../model/report.js';
import {
  type Block,
  blocks,
  code,
  facts,
  grid,
  heading,
  label,
  note,
  type Section,
  section,
  text,
} from './blocks.js';
import { STATUS } from './words.js';

function exhibit({
  evidence,
  digest,
  scope_ref,
  record,
  roe,
  rule,
  state,
  shown,
}: Exhibit): Block[] {
  const copy = shown && shown.id !== evidence ? `, shown as its redacted copy ${shown.id}` : '';
  return blocks(
    label(`Evidence ${evidence}${copy}`),
    shown && code(shown.excerpt.map((part) => part.text).join('')),
    state === 'withheld' &&
      note(
        `This item is restricted, so it is not printed. "remit evidence redact ${evidence}" makes a copy that can be.`,
      ),
    state === 'locked' &&
      note(
        'This item is past its date, and locked. The report that "remit close" writes shows it, masked.',
      ),
    state === 'destroyed' && note('This item has been destroyed. Its digest stays in the ledger.'),
    facts({
      'Allowed by': roe && `${rule}, in ROE ${roe.slice(0, 12)} (record ${record})`,
      scope_ref: scope_ref && { code: scope_ref },
      Digest: { code: digest },
    }),
  );
}

function card(finding: Reported): Block {
  const { id, title, severity, host, locations, cwe, cvss, status, source, disclosure } = finding;
  const part = (name: string, words: string | undefined): Block[] =>
    words ? [label(name), text(words)] : [];
  const extensions = disclosure?.extensions?.map(({ from, to, why }) => `${from} to ${to}: ${why}`);
  const body = blocks(
    facts({
      Host: { code: host },
      Where: locations.length && { code: locations.join('\n') },
      Status: STATUS[status],
      Weakness: cwe && `CWE-${cwe}`,
      CVSS: cvss && { code: `${cvss.score.toFixed(1)}  ${cvss.vector}` },
      'Found by': source,
      Reported: disclosure?.report_date,
      'Vendor’s response': disclosure?.vendor_response,
      Publication: disclosure?.agreed_publication_date,
      Extended: extensions?.join('\n'),
    }),
    part('Description', finding.description),
    part('Impact', finding.impact),
    part('Steps to reproduce', finding.steps),
    part('Recommended fix', finding.fix),
    finding.proofs.flatMap(exhibit),
  );
  return { kind: 'finding', id, title, severity, blocks: body };
}

export function findings(report: Report): Section {
  const dismissed = report.engagement?.false_positives ?? [];
  const body = blocks(
    report.findings.length === 0 && text('No findings were recorded.'),
    report.findings.map(card),
    dismissed.length && heading('Dismissed as false positives, and not counted'),
    grid(
      ['ID', 'Title', 'Host'],
      dismissed.map(({ id, title, host }) => [id, title, { code: host }]),
    ),
  );
  return { title: 'Findings', newPage: report.findings.length > 0, blocks: body };
}

export const observations = (account: Account): Section | null =>
  account.observations.length === 0
    ? null
    : section(
        'Observations outside the scope',
        text(
          'These concern hosts for which no authorized traffic is on record. They are passed on for your information. They are not findings, and no total includes them.',
        ),
        account.observations.map(card),
      );
