// One finding as Markdown. Its text keeps its lists and code, and can load or run nothing.
import { blocksMarkdown } from '../report/render/markdown.js';
import { note } from '../report/sections/blocks.js';
import { prose } from '../report/sections/prose.js';
import { codeBlock, ticks } from './code-fence.js';
import type { Finding } from './finding.js';

const visible = (text: string): string =>
  text.replace(/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, '\uFFFD');

/** The colon, `@` and `www.` are escaped as well, since some renderers make links of them. */
const line = (text: string): string =>
  visible(text)
    .replace(/\s+/g, ' ')
    .trim()
    .replace(/[\\`*_[\]<>&#|~$!{}@]|:(?=\/)|(?<=www)\./gi, '\\$&')
    .replace(/^[-+=]/, '\\$&');

function code(text: string): string {
  const mark = ticks(text, 1);
  const pad = mark.length > 1 ? ' ' : '';
  return `${mark}${pad}${visible(text).replace(/\n/g, ' ')}${pad}${mark}`;
}

const fenced = (text: string): string => codeBlock(visible(text.replace(/\r\n/g, '\n')).trimEnd());

const safe = (markdown: string): string =>
  blocksMarkdown(
    prose(markdown, {
      picture: (address, caption) =>
        address.startsWith('evidence:')
          ? note(`Picture (${address.replace(':', ' ')}) ${caption}`)
          : null,
    }),
  );

export interface Exhibit {
  readonly id: number;
  readonly text: string;
}

/** What may be published of a finding. */
export type Advisory = Omit<Finding, 'proofs' | 'source' | 'kind' | 'created' | 'updated'> & {
  readonly evidence: readonly Exhibit[];
};

const RESULTS = { pending: 'not retested', fixed: 'fixed', not_fixed: 'not fixed' };

/** Its status, or the result of its retest. */
export const stateOf = ({ status, retest }: Pick<Finding, 'status' | 'retest'>): string =>
  retest && status !== 'false_positive' ? RESULTS[retest.result] : status;

/** Label and value, for each fact that a finding has. */
export function factsOf(finding: Finding | Advisory): [string, string][] {
  const { hosts, design, retest, severity, cvss, cwe, disclosure: dates = {} } = finding;
  const facts: [string, string | undefined][] = [
    [hosts.length > 1 ? 'Hosts' : 'Host', hosts.join(', ')],
    ['Basis', design && 'a review of the design, with no traffic needed'],
    ['Severity', severity],
    ['CVSS', cvss && `${cvss.score.toFixed(1)} ${cvss.vector}`],
    ['CWE', cwe ? `CWE-${cwe}` : undefined],
    ['Status', stateOf(finding).replace('_', ' ')],
    ['Retest of', retest && `${retest.id} in ${retest.engagement}`],
    ['Source', 'source' in finding ? finding.source : undefined],
    ['Reported', dates.report_date],
    ['Vendor response', dates.vendor_response],
    ['Publication', dates.agreed_publication_date],
    ...(dates.extensions ?? []).map(({ from, to, why }): [string, string] => [
      'Moved',
      `from ${from} to ${to}: ${why}`,
    ]),
  ];
  return facts.filter((fact): fact is [string, string] => !!fact[1]);
}

export const SECTIONS = [
  ['Description', 'description'],
  ['Steps', 'steps'],
  ['Impact', 'impact'],
  ['Fix', 'fix'],
  ['Retest', 'retest_notes'],
] as const;

export const OBSERVATION =
  'This is an observation about something outside the scope. It is for the client, and is not counted.';

export function findingMarkdown(finding: Finding | Advisory): string {
  const list = (items: string[]): string => items.map((item) => `- ${item}`).join('\n');
  const section = (heading: string, body?: string): string[] =>
    body ? [`## ${heading}`, body] : [];
  const evidence =
    'proofs' in finding
      ? list(
          finding.proofs.map(({ evidence: id, record, scope_ref }) =>
            scope_ref
              ? `Item ${id}, allowed by record ${record}: ${code(scope_ref)}`
              : `Item ${id}`,
          ),
        )
      : finding.evidence.map(({ text }) => fenced(text)).join('\n\n');
  const blocks = [
    `# ${finding.id}: ${line(finding.title)}`,
    ...('kind' in finding && finding.kind === 'observation' ? [OBSERVATION] : []),
    list(factsOf(finding).map(([label, value]) => `**${label}:** ${line(value)}`)),
    ...section('Seen at', list(finding.locations.map(code))),
    ...SECTIONS.flatMap(([heading, name]) =>
      section(heading, finding[name] && safe(finding[name])),
    ),
    ...section('Evidence', evidence),
  ];
  return `${blocks.join('\n\n')}\n`;
}
