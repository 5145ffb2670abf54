import { counted } from '../../../base/text.js';
import type { Exhibit, Reported } from '../model/exhibits.js';
import type { Account, Report } from '../model/report.js';
import {
  type Block,
  blocks,
  caption,
  facts,
  grid,
  heading,
  label,
  note,
  type Section,
  section,
  text,
} from './blocks.js';
import { prose } from './prose.js';
import { inWords, STATUS, statusOf } from './words.js';

const ABSENT = {
  withheld: 'This item may hold sensitive data, so it is not printed. The testers have it.',
  locked: 'This item has passed its retention date, so it is not printed.',
  destroyed: 'This item has been destroyed. Its digest stays in the ledger.',
};

function provenance(exhibit: Exhibit): string {
  const { evidence, digest, carried, record, roe, rule, identity, shown } = exhibit;
  const origin = !carried
    ? 'Added by the tester; not carried by Remit.'
    : roe && `Allowed by ${rule} (record ${record}).`;
  const name = `Evidence ${evidence}${shown?.caption ? `: ${shown.caption.replace(/\.$/, '')}` : ''}.`;
  return [name, identity && `Sent as ${identity}.`, origin, `Digest ${digest}`]
    .filter(Boolean)
    .join(' ');
}

function exhibit(each: Exhibit): Block[] {
  const { state, shown } = each;
  if (shown?.picture) return [{ kind: 'picture', picture: shown.picture, text: provenance(each) }];
  return [
    shown ? { kind: 'proof', parts: shown.excerpt } : note(ABSENT[state as keyof typeof ABSENT]),
    caption(provenance(each)),
  ];
}

function card(finding: Reported): Block {
  const { id, title, severity, hosts, locations, cwe, cvss, source, disclosure, retest } = finding;
  const unplaced = new Set(finding.proofs.filter(({ state }) => state !== 'repeated'));
  const repeats = finding.proofs.length - unplaced.size;
  const picture = (address: string, words: string): Block | null => {
    const proof = finding.proofs.find(({ evidence }) => address === `evidence:${evidence}`);
    if (!address.startsWith('evidence:')) return null;
    if (!proof?.shown?.picture) return note(`A picture is not shown here. ${words}`);
    unplaced.delete(proof);
    const shown = { ...proof.shown, caption: words || proof.shown.caption };
    return exhibit({ ...proof, shown })[0] as Block;
  };
  const part = (name: string, markdown: string | undefined): Block[] =>
    markdown ? [label(name), ...prose(markdown, { picture })] : [];
  const [before, after] = [
    blocks(
      part('Result of the retest', finding.retest_notes),
      part('Description', finding.description),
      part('Impact', finding.impact),
      part('Steps to reproduce', finding.steps),
    ),
    part('Recommended fix', finding.fix),
  ];
  const extensions = disclosure?.extensions?.map(({ from, to, why }) => `${from} to ${to}: ${why}`);
  const body = blocks(
    facts({
      [hosts.length > 1 ? 'Hosts' : 'Host']: hosts.length && { code: hosts.join('\n') },
      Where: locations.length && { code: locations.join('\n') },
      Basis: finding.design && 'Design finding: it rests on review, and not on test traffic.',
      Status: statusOf(finding),
      'First reported':
        retest && `In ${retest.engagement}, as ${STATUS[retest.status].toLowerCase()}`,
      Weakness: cwe && `CWE-${cwe}`,
      CVSS: cvss && {
        spans: [
          { text: `${cvss.score.toFixed(1)} `, bold: true },
          { text: cvss.vector, code: true },
        ],
      },
      'Found by': source,
      Reported: disclosure?.report_date,
      'Vendor’s response': disclosure?.vendor_response,
      Publication: disclosure?.agreed_publication_date,
      Extended: extensions?.join('\n'),
    }),
    finding.excluded.length &&
      note(`No longer in scope: ${inWords(finding.excluded)}, after a change to the signed rules.`),
    before,
    unplaced.size && label('Proof'),
    [...unplaced].flatMap(exhibit),
    repeats && note(`The scanner gave ${counted(repeats, 'more result')} of this kind.`),
    after,
  );
  return { kind: 'finding', id, title, severity, blocks: body };
}

export function findings(report: Report): Section {
  const dismissed = report.engagement?.false_positives ?? [];
  const proved = report.findings.some(({ proofs }) => proofs.some(({ shown }) => shown));
  const body = blocks(
    report.findings.length === 0 && text('No findings were recorded.'),
    proved &&
      text(
        'The most severe findings come first. In captured traffic, labels in square brackets replace credentials and personal data.',
      ),
    report.findings.map(card),
    dismissed.length && heading(`${counted(dismissed.length, 'false positive')}, not counted`),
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
