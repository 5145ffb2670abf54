// Tools for what testing leaves behind: evidence and findings.
import { z } from 'zod';
import { itemRecords, summaryOf } from '../../casework/evidence/catalogue.js';
import { type Finding, readFindings, SEVERITIES } from '../../casework/evidence/finding.js';
import { addFinding } from '../../casework/evidence/finding-add.js';
import { findingById } from '../../casework/evidence/finding-book.js';
import { PROSE } from '../../casework/evidence/finding-input.js';
import { MCP_SOURCE } from '../../casework/evidence/finding-merge.js';
import { modelText } from '../../casework/evidence/masker.js';
import { contentOf } from '../../casework/evidence/redact.js';
import { searchEvidence } from '../../casework/evidence/search.js';
import { absenceOf, type Evidence, Vault } from '../../casework/evidence/vault.js';
import { withLedger } from '../../ledger/open.js';
import { suspectOf } from '../../monitor/screen/screen.js';
import { alertGrave } from '../toolbox/finding-alerts.js';
import { MAX_SHOWN, shown } from './target-text.js';
import { id, next, offset, pageOf, READS, RECORDS, target, tool } from './tool.js';

const LISTED = 25;
const SUMMARY = 400;

const item = z.object({
  id: z.number(),
  time: z.string(),
  kind: z.string(),
  class: z.string(),
  scope_ref: z.string().nullable(),
  content: z.string().describe('Masked, inside <untrusted>.'),
  offset: z.number().optional().describe('In a search, where in the item this content starts.'),
});

const itemOf = ({ id, record, decision, class: held }: Evidence, content: string) => ({
  id,
  time: record.time,
  kind: record.kind,
  class: held,
  scope_ref: decision?.scope_ref ?? null,
  content,
});

const sourceOf = ({ record }: Evidence): string => record.host ?? record.kind;

async function listItems(vault: Vault, before: number) {
  const items: z.infer<typeof item>[] = [];
  for await (const { index } of itemRecords(vault, before, false)) {
    if (items.length === LISTED) return { items, next: index + 1 };
    const each = await vault.look(index);
    const summary = each.content ? await summaryOf(each.content) : absenceOf(each);
    items.push(itemOf(each, shown(sourceOf(each), summary, 0, SUMMARY).content));
  }
  return { items, next: null };
}

export const readEvidence = tool({
  name: 'read_evidence',
  title: 'Read evidence',
  description:
    'With an ID, reads that exchange, output or file. Without, lists the items, the newest first. A secret or personal datum shows as a label, which is the same wherever the value is, and nothing here can reveal it.',
  annotations: READS,
  input: {
    id: id.optional(),
    search: z
      .string()
      .max(200)
      .optional()
      .describe('List only items with all of these words or labels.'),
    offset,
  },
  output: { items: z.array(item), next },
  run: ({ id, search, offset }, { engagement }) =>
    withLedger(engagement, async (ledger) => {
      const vault = await Vault.open(ledger);
      const before = offset || Number.MAX_SAFE_INTEGER;
      if (id === undefined && search?.trim()) {
        const { hits, next } = await searchEvidence(vault, search, before);
        const items = hits.map(({ item, text, at }) => ({
          ...itemOf(item, shown(sourceOf(item), text, at, SUMMARY).content),
          offset: at,
        }));
        return { outcome: 'ok', items, next };
      }
      if (id === undefined) return { outcome: 'ok', ...(await listItems(vault, before)) };
      const one = await vault.get(id);
      const original = contentOf(one);
      const text = await modelText(ledger, one);
      const { content, left_out } = shown(
        sourceOf(one),
        text,
        offset,
        MAX_SHOWN,
        suspectOf(original),
      );
      const next = left_out > 0 ? offset + MAX_SHOWN : null;
      return { outcome: 'ok', items: [itemOf(one, content)], next };
    }),
});

const finding = z.object({
  id: z.string(),
  kind: z.string().describe('finding, or observation where it is outside the scope.'),
  severity: z.enum(SEVERITIES),
  status: z.string(),
  evidence: z.array(z.number()),
  content: z.string().describe('Its text, inside <untrusted>.'),
});

function findingText(each: Finding): string {
  const prose = PROSE.flatMap((name) => (each[name] ? `${name}: ${each[name]}` : []));
  const rating = [each.cwe && `CWE-${each.cwe}`, each.cvss?.vector].filter(Boolean);
  return [each.title, ...each.locations, ...rating, ...prose].join('\n');
}

function findingOf(each: Finding, from = 0, most = SUMMARY): z.infer<typeof finding> {
  const { id, kind, severity, status, host, proofs } = each;
  const { content } = shown(host, findingText(each), from, most);
  return { id, kind, severity, status, evidence: proofs.map(({ evidence }) => evidence), content };
}

const prose = z.string().optional();

export const addFindingTool = tool({
  name: 'add_finding',
  title: 'Add a finding',
  description:
    'Records a weakness for the report. It must cite evidence of allowed traffic to its host, and have a severity or a CVSS vector. A duplicate is merged. Report only what the evidence shows.',
  annotations: RECORDS,
  input: {
    title: z.string(),
    evidence: z.array(id).min(1).max(50).describe('IDs from http_request or run_command.'),
    target: target
      .optional()
      .describe('Where the weakness is. Needed unless all the evidence is of one URL or host.'),
    severity: z.enum(SEVERITIES).optional(),
    cvss: z.string().max(300).optional().describe('A CVSS vector.'),
    cwe: id.optional(),
    description: prose,
    steps: prose,
    impact: prose,
    fix: prose,
  },
  output: { finding, fate: z.enum(['added', 'merged', 'observation']) },
  async run(input, { engagement }) {
    const { finding, fate, notes } = await withLedger(engagement, (ledger) =>
      alertGrave(
        engagement,
        ledger,
        addFinding(engagement, ledger, { ...input, source: MCP_SOURCE }),
      ),
    );
    return {
      outcome: 'ok',
      fate,
      finding: findingOf(finding),
      message: notes.join(' ') || undefined,
    };
  },
});

export const readFindingsTool = tool({
  name: 'read_findings',
  title: 'Read findings',
  description: 'With an ID, reads that finding in full. Without, lists the start of each.',
  annotations: READS,
  input: { id: z.string().max(16).optional().describe('Such as F-1.'), offset },
  output: { findings: z.array(finding), next },
  async run({ id, offset }, { engagement }) {
    const all = await withLedger(engagement, readFindings);
    if (id === undefined) {
      const { page, next } = pageOf(all, offset, LISTED);
      return { outcome: 'ok', findings: page.map((each) => findingOf(each)), next };
    }
    const one = findingById(all, id);
    const next = offset + MAX_SHOWN < findingText(one).length ? offset + MAX_SHOWN : null;
    return { outcome: 'ok', findings: [findingOf(one, offset, MAX_SHOWN)], next };
  },
});
