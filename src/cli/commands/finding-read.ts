import { findEngagement } from '../../base/engagement.js';
import { counted, printableJson, table } from '../../base/text.js';
import {
  type Finding,
  gravestFirst,
  readFindings,
  SEVERITIES,
  STATUSES,
} from '../../casework/evidence/finding.js';
import { findingById } from '../../casework/evidence/finding-book.js';
import {
  type Advisory,
  factsOf,
  findingMarkdown,
  OBSERVATION,
  SECTIONS,
  stateOf,
} from '../../casework/evidence/finding-markdown.js';
import { excludedHosts } from '../../casework/evidence/finding-proof.js';
import { withLedger } from '../../ledger/open.js';
import { type Common, oneOf } from '../options.js';
import { EXIT, emit, print, printJson, printMany, tell } from '../output.js';

interface Flags extends Common {
  readonly severity?: string;
  readonly status?: string;
  readonly public?: boolean;
}

export const ratingOf = ({ severity, cvss }: Finding): string =>
  cvss ? `${severity} ${cvss.score.toFixed(1)}` : severity;

type Excluded = ReadonlyMap<string, readonly string[]>;

export const findingRows = (findings: readonly Finding[], excluded: Excluded): string[] =>
  table(
    findings.map((each) => {
      const { id, host, hosts, design, title } = each;
      const gone = excluded.get(id) ?? [];
      const where = [host, hosts.length > 1 && `+${hosts.length - 1}`, design && '(design)'];
      const mark = gone.length > 0 ? ` [no longer in scope: ${gone.join(', ')}]` : '';
      return [id, ratingOf(each), stateOf(each), where.filter(Boolean).join(' '), title + mark];
    }),
  );

/** With `id`, only that finding. */
function withExcluded(flags: Common, id?: string) {
  const engagement = findEngagement(flags.engagement);
  return withLedger(engagement, async (ledger) => {
    const all = await readFindings(ledger);
    const findings = id === undefined ? all : [findingById(all, id)];
    const excluded = await excludedHosts(engagement, ledger, findings);
    const marked = findings.map((each) => ({ ...each, excluded: excluded.get(each.id) ?? [] }));
    return { marked, excluded };
  });
}

export async function list(flags: Flags): Promise<number> {
  const severity = oneOf('--severity', flags.severity?.toLowerCase(), SEVERITIES);
  const status = oneOf('--status', flags.status?.toLowerCase(), STATUSES);
  const { marked, excluded } = await withExcluded(flags);
  const all = marked
    .filter((each) => each.severity === (severity ?? each.severity))
    .filter((each) => each.status === (status ?? each.status))
    .sort(gravestFirst);
  const findings = all.filter(({ kind }) => kind === 'finding');
  const observations = all.filter(({ kind }) => kind === 'observation');
  if (flags.json) {
    printJson({ findings, observations });
    return EXIT.yes;
  }
  const dismissed = findings.filter((each) => each.status === 'false_positive').length;
  const besides = dismissed > 0 ? `, and ${counted(dismissed, 'false positive')}` : '';
  await printMany([
    ...findingRows(findings, excluded),
    `${counted(findings.length - dismissed, 'finding')}${besides}.`,
    ...(observations.length > 0 ? ['', 'Observations outside the scope, not counted:'] : []),
    ...findingRows(observations, excluded),
  ]);
  return EXIT.yes;
}

export async function show(flags: Flags, id: string): Promise<number> {
  const { marked, excluded } = await withExcluded(flags, id);
  const finding = findingById(marked, id);
  if (flags.json) {
    printJson(finding);
    return EXIT.yes;
  }
  const section = (heading: string, lines: readonly string[] = []): string[] =>
    lines.length > 0 ? ['', heading, ...lines.map((line) => `  ${line}`.trimEnd())] : [];
  const proofs = finding.proofs.map(({ evidence, record, scope_ref }) =>
    scope_ref ? `${evidence}  ${scope_ref} (record ${record})` : String(evidence),
  );
  print(
    `${finding.id}: ${finding.title}`,
    ...(finding.kind === 'observation' ? [OBSERVATION] : []),
    '',
    ...table(factsOf(finding)),
  );
  await printMany([
    ...section('No longer in scope', excluded.get(finding.id)),
    ...section('Seen at', finding.locations),
    ...SECTIONS.flatMap(([heading, name]) => section(heading, finding[name]?.split('\n'))),
    ...section('Evidence', proofs),
    ...section('Marked in it', finding.marks),
  ]);
  return EXIT.yes;
}

export function exportOne(flags: Flags, id: string): Promise<number> {
  return withLedger(findEngagement(flags.engagement), async (ledger) => {
    const finding = findingById(await readFindings(ledger), id);
    let copy: Finding | Advisory = { ...finding, marks: undefined };
    if (flags.public) {
      const { advisoryOf } = await import('../../casework/evidence/finding-publish.js');
      const made = await advisoryOf(ledger, finding, Date.now());
      if ('refused' in made) {
        tell(made.refused);
        return EXIT.no;
      }
      copy = made.advisory;
      if (copy.evidence.length === 0) {
        tell('None of its evidence is classed public, so none is included.');
      }
    }
    const json = flags.json || /\.json$/i.test(flags.out ?? '');
    emit(json ? `${printableJson(copy, 2)}\n` : findingMarkdown(copy), flags.out);
    return EXIT.yes;
  });
}
