import { counted } from '../../../base/text.js';
import { SEVERITIES, type Severity } from '../../evidence/finding.js';
import { incompleteRuns } from '../incomplete.js';
import type { Reported } from '../model/exhibits.js';
import type { Account, Report } from '../model/report.js';
import {
  type Block,
  blocks,
  bullets,
  type Cell,
  grid,
  heading,
  type Section,
  section,
  text,
} from './blocks.js';
import { prose } from './prose.js';
import { inWords, is, statusOf } from './words.js';

const n = (count: number): string => count.toLocaleString('en');

function retested(findings: readonly Reported[]): string | null {
  const carried = findings.flatMap(({ retest }) => retest ?? []);
  if (carried.length === 0) return null;
  const words = { fixed: 'fixed', not_fixed: 'not fixed', pending: 'not retested' };
  const results = Object.entries(words).flatMap(([result, word]) => {
    const count = carried.filter((each) => each.result === result).length;
    return count > 0 ? `${n(count)} ${word}` : [];
  });
  const earlier = inWords([...new Set(carried.map(({ engagement }) => engagement))]);
  return `This retest covers ${counted(carried.length, 'finding')} from ${earlier}: ${inWords(results)}.`;
}

function outcome({ findings, severities, engagement }: Report): Block {
  if (findings.length === 0) {
    return text(
      'No findings were recorded. That does not show that there are no weaknesses: the section on scope says what was and was not tested.',
    );
  }
  const levels = SEVERITIES.filter((level) => severities[level] > 0);
  const word = (level: Severity): string => (level === 'info' ? 'informational' : level);
  const rated =
    levels.length === 1
      ? `, rated ${levels.map(word).join()}`
      : `: ${inWords(levels.map((level) => `${n(severities[level])} ${word(level)}`))}`;
  const fixed = findings.filter(({ status }) => status === 'fixed').length;
  const first = findings.find(({ status }) => status === 'open' || status === 'confirmed');
  const retest = retested(findings);
  const opening = !engagement
    ? 'This report discloses'
    : retest
      ? 'In all, this report has'
      : 'The test produced';
  return text(
    retest,
    `${opening} ${counted(findings.length, 'finding')}${rated}.`,
    !retest && fixed && `${n(fixed)} ${fixed === 1 ? 'has' : 'have'} been fixed.`,
    engagement &&
      findings.length > 1 &&
      first &&
      first.severity !== 'info' &&
      `The first to address is ${first.id}, “${first.title}”.`,
  );
}

function caveats(account: Account): Block[] {
  const { coverage, counts, observations } = account;
  const untouched = coverage.untouched.length;
  const left = account.cleanup.filter(({ state }) => state !== 'removed').length;
  const incomplete = incompleteRuns(account.incomplete);
  const stops = counts.stop ?? 0;
  const list = bullets(
    untouched &&
      `${n(untouched)} of the ${n(coverage.entries)} entries in the scope received no traffic, so this report says nothing about ${untouched === 1 ? 'its' : 'their'} security.`,
    incomplete && `The results of ${incomplete} may be incomplete: see the section on scope.`,
    stops && `Testing was halted by ${counted(stops, 'emergency stop')}: see the annex.`,
    counts.clock_correction &&
      'The tester set the clock back, saying that it had been ahead. The times in this report, and that testing stayed within the window, rest on that: see the annex.',
    counts.distress && 'Traffic was slowed or halted where a host showed signs of strain.',
    observations.length &&
      `${counted(observations.length, 'observation')} about hosts outside the scope ${is(observations.length)} listed apart, and not counted.`,
    left &&
      `${counted(left, 'item')} left on your systems ${is(left)} still to be removed: see the cleanup register.`,
  );
  return blocks(list.length && heading('Points to note'), list);
}

function hostsOf({ hosts, excluded, design }: Reported): Cell {
  if (hosts.length === 0) return 'Design finding';
  const remarks = [
    hosts.length > 1 && ` and ${n(hosts.length - 1)} more`,
    design && ' (design finding)',
    excluded.length > 0 && ` (${excluded.length < hosts.length ? 'some ' : ''}no longer in scope)`,
  ].filter(Boolean);
  const code = hosts[0] as string;
  if (remarks.length === 0) return { code };
  return { spans: [{ text: code, code: true }, { text: remarks.join('') }] };
}

export function summary(report: Report): Section {
  const { findings, severities, engagement } = report;
  const written = engagement?.written.summary;
  const rows = findings.map((each) => [
    { ref: each.id },
    { severity: each.severity },
    each.title,
    hostsOf(each),
    statusOf(each),
  ]);
  return section(
    engagement ? 'Executive summary' : 'Summary',
    prose(written, { file: true }),
    written && heading('Findings at a glance'),
    outcome(report),
    { kind: 'severities', counts: severities },
    grid(['ID', 'Severity', 'Finding', 'Host', 'Status'], rows),
    engagement && caveats(engagement),
  );
}
