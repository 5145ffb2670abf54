import { counted } from '../../../base/text.js';
import { SEVERITIES, type Severity } from '../../evidence/finding.js';
import type { Account } from '../model/report.js';
import { grid, heading, type Section, section, text } from './blocks.js';
import { prose } from './prose.js';
import { day, inWords, modelName, was } from './words.js';

const MAX_TOOLS = 20;

/** The bands are those of CVSS 3.1 and 4.0. */
const RATINGS: Record<Severity, [band: string, meaning: string]> = {
  critical: ['9.0 to 10.0', 'Grave harm is likely. Fix it at once.'],
  high: ['7.0 to 8.9', 'Serious harm is possible. Fix it as a priority.'],
  medium: ['4.0 to 6.9', 'The harm is limited, or harder to bring about. Plan a fix.'],
  low: ['0.1 to 3.9', 'The harm is slight. Fix it in routine maintenance.'],
  info: ['0.0', 'There is no direct risk. It is worth knowing.'],
};

export function method(account: Account): Section {
  const { traffic, coverage, counts, authorizations, models } = account;
  const { first, last, requests, connections, flows, blocked, advisory } = traffic;
  const attested = authorizations.some(({ assurance }) => assurance === 'attested');
  const signers = inWords([...new Set(authorizations.map(({ signer }) => signer))]);
  const when =
    first &&
    last &&
    (day(first) === day(last) ? `On ${day(first)}` : `From ${day(first)} to ${day(last)}`);
  const hosts = `${coverage.uncounted_records > 0 ? 'at least ' : ''}${counted(coverage.totals.tested, 'host')}`;
  const sent = [counted(requests, 'web request'), counted(connections, 'connection')];
  if (flows > 0) sent.push(counted(flows, 'UDP or ICMP flow'));
  const questions = advisory.allowed + advisory.refused;
  const used = traffic.uses.items.filter((use) => !use.advisory && use.allowed > 0);
  const tools = [...new Set(used.flatMap(({ tool }) => tool ?? []))];
  if (tools.length > MAX_TOOLS) tools.splice(MAX_TOOLS, tools.length, 'others');
  return section(
    'Method',
    prose(account.written.method, { file: true }),
    account.written.method && heading('How the test was controlled'),
    text(
      attested
        ? 'The rules of engagement rest, in whole or in part, on the tester’s word that the client agreed to them.'
        : `Testing was governed by rules of engagement signed by ${signers}.`,
      when && 'Remit, a gateway for the testers’ tools, applied them.',
      when
        ? `${when}, ${inWords(sent)} were checked against those rules and let through, reaching ${hosts}.`
        : 'No traffic passed through Remit.',
      blocked &&
        `${counted(blocked, 'other attempt')} ${was(blocked)} blocked before anything was sent.`,
      tools.length && `The testers used ${inWords(tools)}.`,
      models.length &&
        `Remit’s own agent took ${counted(counts.step ?? 0, 'step')}, with ${inWords(models.map(modelName))}.`,
      questions &&
        `Remit also gave ${counted(questions, 'advisory answer')} about targets, and did not carry or see any traffic that followed.`,
      'The annex has the record.',
    ),
    heading('How findings are rated'),
    grid(
      ['Severity', 'CVSS score', 'Meaning'],
      SEVERITIES.map((severity) => [{ severity }, ...RATINGS[severity]]),
    ),
  );
}
