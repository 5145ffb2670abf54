// The report as a document: its title block, and its sections in order.
import type { Account, Report } from '../model/report.js';
import { cleanup, destruction, verification } from './aftermath.js';
import { authorization, rules } from './authority.js';
import { type Block, facts, type Section } from './blocks.js';
import { alerts, approvals, interruptions } from './conduct.js';
import { coverage } from './coverage.js';
import { findings, observations } from './findings.js';
import { attackGraph } from './graph.js';
import { services } from './services.js';
import { summary } from './summary.js';
import { refusals, traffic } from './traffic.js';
import { day, modelName, period } from './words.js';

export interface Document {
  readonly title: string;
  readonly subject: string;
  readonly marking: 'Confidential' | 'Public';
  readonly facts: Block;
  readonly sections: readonly Section[];
}

const ACCOUNT: readonly ((account: Account) => Section | null)[] = [
  observations,
  cleanup,
  authorization,
  rules,
  coverage,
  services,
  attackGraph,
  traffic,
  refusals,
  approvals,
  interruptions,
  alerts,
  destruction,
  verification,
];

export function documentOf(report: Report): Document {
  const account = report.engagement;
  const sections = [summary(report), findings(report)];
  const Issued = day(report.generated);
  if (!account) {
    const subject = [...new Set(report.findings.map(({ host }) => host))].slice(0, 3).join(', ');
    const title = 'Security disclosure';
    return { title, subject, marking: 'Public', facts: facts({ Issued }), sections };
  }
  return {
    title: 'Security test report',
    subject: account.client ?? account.id,
    marking: 'Confidential',
    facts: facts({
      Engagement: account.type ? `${account.id} (${account.type})` : account.id,
      'Prepared for': account.authorizer,
      'Prepared by': account.operators.join(', '),
      'Agent’s model': account.models.map(modelName).join(', '),
      'Agreed window': period(account.window.start, account.window.end),
      Issued,
      Closed: account.closed && day(account.closed),
      Times: 'All times are in UTC.',
    }),
    sections: [...sections, ...ACCOUNT.flatMap((make) => make(account) ?? [])],
  };
}
