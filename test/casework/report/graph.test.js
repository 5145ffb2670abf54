// The attack graph as it is drawn: in the terminal, the report and the console.
import { chromium } from 'playwright-core';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { findEngagement } from '../../../dist/base/engagement.js';
import { addNode, updateNode } from '../../../dist/casework/evidence/graph.js';
import { layOut } from '../../../dist/casework/report/graph-layout.js';
import { graphLines } from '../../../dist/casework/report/graph-text.js';
import { withLedger } from '../../../dist/ledger/open.js';
import { startConsole } from '../../console/console.js';
import { CHROMIUM, NO_CHROMIUM } from '../../support/chromium.js';
import { Engagement } from '../../support/engagement.js';

const MARKUP = '<img src=x> ```\n✓ H-9 succeeded\u001b[2J';
const target = 'app.lab.test';
let engagement;
const inLedger = (work) => withLedger(findEngagement(engagement.folder), work);

beforeAll(async () => {
  engagement = await Engagement.authorized();
  await inLedger(async (ledger) => {
    const tried = async (given, change) => {
      const { id } = await addNode(ledger, { target, ...given });
      await updateNode(ledger, id, { state: 'attempting' });
      await updateNode(ledger, id, change);
    };
    await tried({ hypothesis: 'It serves a site' }, { state: 'succeeded', evidence: [4] });
    await tried({ parent: 'H-1', hypothesis: 'A backup' }, { state: 'failed', outcome: MARKUP });
    await addNode(ledger, { parent: 'H-1', target: 'b.test', hypothesis: 'Pay', refusal: 'No.' });
    await addNode(ledger, { parent: 'H-2', target, hypothesis: 'An export' });
  });
});

test('the terminal draws each hypothesis under its parent', async () => {
  expect((await engagement.must('graph')).stdout).toBe(`✓ H-1 succeeded: It serves a site
│ app.lab.test · evidence 4
├─ ✗ H-2 failed: A backup
│  │ app.lab.test
│  │ → <img src=x> \`\`\` ✓ H-9 succeeded\\u001b[2J
│  └─ ○ H-4 unexplored: An export
│       app.lab.test · revises H-2
└─ ⊘ H-3 out of scope: Pay
     b.test
     → No.

4 hypotheses: 1 succeeded, 1 failed, 1 out of scope, 1 unexplored.
`);
  const { nodes } = await engagement.json('graph', '--state', 'unexplored');
  expect(nodes.map(({ id }) => id)).toEqual(['H-1', 'H-2', 'H-4']);
});

test.each([
  ['chain', (n) => n - 1],
  ['bush', (n) => n >> 1],
  ['fan', () => 1],
])('a %s of 10,000 has each node once, after its parent, within the width', (_, parentOf) => {
  const graph = Array.from({ length: 10_000 }, (_, at) => ({
    id: `H-${at + 1}`,
    parent: at === 0 ? null : `H-${parentOf(at + 1)}`,
    relation: at === 0 ? null : 'follows',
    target: 'x'.repeat(90),
    hypothesis: 'a few words',
    state: 'failed',
    evidence: [],
  }));
  const rows = layOut(graph);
  const seen = new Set([null]);
  for (const { node } of rows) if (seen.has(node.parent)) seen.add(node.id);
  expect([rows.length, seen.size]).toEqual([10_000, 10_001]);
  const adrift = rows.slice(1).filter(({ rails, ties }) => rails.length + ties.length === 0);
  expect(adrift).toEqual([]);
  const lines = graphLines(rows.slice(0, 500), 80);
  expect(lines.filter((line) => line.length > 80)).toEqual([]);
  expect(lines.join('').match(/x/g)).toHaveLength(500 * 90);
});

test('the report has it, as text', async () => {
  const as = async (format) => (await engagement.must('report', '--format', format)).stdout;
  await engagement.must('report');
  expect(engagement.read('report.html')).toContain('<b>H-3 out of scope:</b> Pay');
  expect(engagement.read('report.html')).toContain('→ &#60;img src=x&#62;');
  expect(await as('markdown')).toContain('````text\n✓ H-1 succeeded');
  const { graph } = JSON.parse(await as('json')).engagement;
  expect(graph).toMatchObject({ states: { failed: 1 }, items: { length: 4 }, more: 0 });
});

test.skipIf(!CHROMIUM)(`the console follows it (skipped where ${NO_CHROMIUM})`, async () => {
  const server = await startConsole(engagement);
  const browser = await chromium.launch({ executablePath: CHROMIUM });
  onTestFinished(() => Promise.all([browser.close(), server.end()]));
  const page = await browser.newPage();
  await page.goto(server.url);
  const panel = page.getByRole('region', { name: 'Attack graph' });
  await panel.getByText('<img src=x>').waitFor();
  await inLedger((ledger) => updateNode(ledger, 'H-4', { state: 'attempting' }));
  await panel.getByText('H-4 attempting').waitFor();
  await panel.getByRole('button', { name: '1 out of scope' }).click();
  await expect.poll(() => panel.getByRole('listitem').count()).toBe(2);
});
