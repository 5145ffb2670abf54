// The report as a document: its title block, and its sections in order.
import type { Account, Report } from '../model/report.js';
import type { Firm } from '../model/written.js';
import { cleanup, destruction, verification } from './aftermath.js';
import { authorization, rules } from './authority.js';
import { type Block, facts, heading, type Section, text } from './blocks.js';
import { conduct } from './conduct.js';
import { findings, observations } from './findings.js';
import { attackGraph } from './graph.js';
import { method } from './method.js';
import { scope } from './scope.js';
import { services } from './services.js';
import { summary } from './summary.js';
import { traffic } from './traffic.js';
import { day, modelName, period } from './words.js';

export interface Document {
  readonly title: string;
  readonly subject: string;
  readonly marking: 'Confidential' | 'Public';
  readonly firm: Firm;
  readonly facts: Block;
  readonly sections: readonly Section[];
  readonly annex: Section | null;
}

type Part = (account: Account) => Section | null;

const BEFORE_FINDINGS: readonly Part[] = [method, scope];
const AFTER_FINDINGS: readonly Part[] = [observations, services, cleanup];
const ANNEX: readonly Part[] = [
  authorization,
  rules,
  traffic,
  attackGraph,
  conduct,
  destruction,
  verification,
];

export function documentOf(report: Report): Document {
  const { engagement: account, firm } = report;
  const made = (parts: readonly Part[]): Section[] =>
    parts.flatMap((make) => (account && make(account)) ?? []);
  const sections = [
    summary(report),
    ...made(BEFORE_FINDINGS),
    findings(report),
    ...made(AFTER_FINDINGS),
  ];
  const Issued = day(report.generated);
  if (!account) {
    return {
      title: 'Security disclosure',
      subject: [...new Set(report.findings.flatMap(({ hosts }) => hosts))].slice(0, 3).join(', '),
      marking: 'Public',
      firm,
      facts: facts({ 'Prepared by': firm.name, Issued }),
      sections,
      annex: null,
    };
  }
  const isRetest = report.findings.some(({ retest }) => retest);
  return {
    title: isRetest ? 'Security retest report' : 'Security test report',
    subject: account.client ?? account.id,
    marking: 'Confidential',
    firm,
    facts: facts({
      Engagement: account.id,
      'Prepared for': account.authorizer,
      'Prepared by': firm.name ?? account.operators.join(', '),
      'Agent’s model': account.models.map(modelName).join(', '),
      'Agreed window': period(account.window.start, account.window.end),
      Issued,
      Closed: account.closed && day(account.closed),
    }),
    sections,
    annex: {
      title: 'Annex: record of the test',
      newPage: true,
      blocks: [
        text(
          'This is drawn from the ledger, in which Remit recorded each decision. Times are in UTC.',
        ),
        ...made(ANNEX).flatMap(({ title, blocks }) => [heading(title), ...blocks]),
      ],
    },
  };
}
