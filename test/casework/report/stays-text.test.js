// Every text from elsewhere is wrapped in markup, and each output must keep its plain twin's shape.
import { parse } from 'csv-parse/sync';
import { chromium } from 'playwright-core';
import { beforeAll, expect, test } from 'vitest';
import { csvLine } from '../../../dist/casework/report/csv.js';
import { gatherReport } from '../../../dist/casework/report/model/report.js';
import { renderWord } from '../../../dist/casework/report/render/word.js';
import { RENDERERS } from '../../../dist/casework/report/write.js';
import { CHROMIUM } from '../../support/chromium.js';
import { inLedger, reported } from './reported.js';
import { sarifErrors } from './sarif-schema.js';
import { readWord } from './word.js';

const TAGS = `"'></pre></td><script>document.title=1</script><img src=x>`;
const MARKS =
  '![i](x) [l](x) **b** `c` \\| | &lt; {0} www.x.test\n```\n# h\n- i\n===\n\u001b[2J\u202e';

let plain;
let marked;
/** As `marked`, but the fields that are meant to be Markdown have the marks too. */
let throughout;
beforeAll(async () => {
  plain = await inLedger(await reported(), gatherReport);
  marked = await inLedger(await reported((text) => `=1+1 ${TAGS} ${MARKS} ${text}`), gatherReport);
  throughout = structuredClone(marked);
  const cards = ({ findings, engagement }) => [...findings, ...engagement.observations];
  for (const [at, { description, steps, impact, fix }] of cards(plain).entries())
    Object.assign(cards(marked)[at], { description, steps, impact, fix });
  // How many rows the timeline has depends on the clock.
  marked.engagement.traffic.timeline = plain.engagement.traffic.timeline;
});

test.each(Object.keys(RENDERERS))('%s holds no control or reordering character', (format) => {
  expect(RENDERERS[format](throughout)).not.toMatch(/[\u001b\u202e]/);
});

test.skipIf(!CHROMIUM)('a browser finds the same elements, and loads nothing', async () => {
  const browser = await chromium.launch({ executablePath: CHROMIUM });
  try {
    const page = await browser.newPage();
    const events = [];
    for (const name of ['request', 'console']) page.on(name, () => events.push(name));
    const elements = async (report) => {
      await page.goto('about:blank');
      await page.setContent(RENDERERS.html(report));
      return page.$$eval('*:not(svg *)', (all) => all.map(({ tagName }) => tagName));
    };
    expect(await elements(marked)).toEqual(await elements(plain));
    expect((await elements(throughout)).filter((tag) => /IMG|SCRIPT/.test(tag))).toEqual([]);
    expect(await page.locator('a:not([href^="#"])').count()).toBe(0);
    expect(await page.textContent('[id="F-2"] h3')).toContain(TAGS);
    expect(await page.$eval('h1', (h1) => getComputedStyle(h1).fontWeight)).toBe('400');
    expect(events).toEqual([]);
    await expect(page.addScriptTag({ content: 'window.ran = 1' })).rejects.toThrow(/Policy/);
  } finally {
    await browser.close();
  }
});

test('Word has the same paragraphs and tables, and no text is taken for a placeholder', async () => {
  const title = `</w:t></w:r> {{report}} {{client}} {list0-0} ${TAGS}`;
  throughout.findings[0].title = `${title}\ufffe\u0000`;
  throughout.engagement.client = '{{report}}';
  const [before, after, most] = await Promise.all(
    [plain, marked, throughout].map(async (report) => readWord(await renderWord(report, null))),
  );
  for (const tag of ['w:tbl', 'w:tr', 'w:drawing', 'w:hyperlink', 'w:instrText'])
    for (const word of [after, most]) expect(word.all(tag).length).toBe(before.all(tag).length);
  expect(most.styled('Heading1')).toEqual(before.styled('Heading1'));
  expect(most.styled('Heading2')).toContain(`F-2: ${title}\\ufffe\\u0000`);
  expect(most.xml).not.toMatch(/[\u001b\u202e\ufdd0]|TargetMode="External"/);
});

test('Markdown has the same marks outside its code', () => {
  const marks = (report) =>
    RENDERERS.markdown(report)
      .replace(/^(`{3,})text\n.*?\n\1$/gms, 'CODE')
      .replace(/\\[!-/:-@[-`{-~]/g, 'x')
      .replace(/`[^`\n]+`/g, '')
      .match(/^(?:#+|[-=]+|CODE)|[<>[\]*`|&]|www\./gm);
  expect(marks(marked)).toEqual(marks(plain));
  expect(RENDERERS.markdown(marked)).toContain('\\<script\\>');
});

test('no cell of the CSV is a formula', () => {
  const rows = parse(RENDERERS.csv(marked), { columns: true });
  expect(rows.map(({ title }) => title.slice(0, 5))).toEqual(["'=1+1", "'=1+1"]);
  expect(rows.flatMap(Object.values).filter((cell) => /^\s*[=+\-@]/.test(cell))).toEqual([]);
  expect(csvLine(['+1', ' @a', '-1', 'a;=1', -1])).toBe(`'+1,' @a,'-1,"a;'=1",-1`);
});

test('SARIF stays valid with no link or placeholder, and JSON keeps the text', () => {
  const sarif = JSON.parse(RENDERERS.sarif(marked));
  expect(sarifErrors(sarif)).toEqual([]);
  expect(sarif.runs[0].results[0].message.text).toMatch(/\\\[l\\\]\(x\).* \{\{0\}\}/);
  expect(JSON.parse(RENDERERS.json(marked)).findings[0].title).toContain(`${TAGS} ${MARKS}`);
});
