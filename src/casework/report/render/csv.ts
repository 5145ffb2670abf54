// One row for each finding, for a tracker or a spreadsheet.
import { csvLine } from '../csv.js';
import type { Reported } from '../model/exhibits.js';
import type { Report } from '../model/report.js';

const COLUMNS: Record<string, (finding: Reported) => string | number | undefined> = {
  id: ({ id }) => id,
  title: ({ title }) => title,
  severity: ({ severity }) => severity,
  status: ({ status }) => status,
  host: ({ hosts }) => hosts.join(' '),
  locations: ({ locations }) => locations.join(' '),
  cwe: ({ cwe }) => cwe && `CWE-${cwe}`,
  cvss_score: ({ cvss }) => cvss?.score,
  cvss_vector: ({ cvss }) => cvss?.vector,
  description: ({ description }) => description,
  impact: ({ impact }) => impact,
  steps: ({ steps }) => steps,
  fix: ({ fix }) => fix,
  evidence: ({ proofs }) => proofs.map(({ evidence }) => evidence).join(' '),
  scope_refs: ({ proofs }) => proofs.flatMap(({ scope_ref }) => scope_ref ?? []).join(' '),
  report_date: ({ disclosure }) => disclosure?.report_date,
  agreed_publication_date: ({ disclosure }) => disclosure?.agreed_publication_date,
  no_longer_in_scope: ({ excluded }) => excluded.join(' '),
  retest: ({ retest }) => retest?.result,
};

export const renderCsv = ({ findings }: Report): string =>
  [Object.keys(COLUMNS), ...findings.map((each) => Object.values(COLUMNS).map((of) => of(each)))]
    .map((cells) => `${csvLine(cells)}\r\n`)
    .join('');
