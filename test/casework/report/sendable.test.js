// The report as a consultancy sends it: its order, its own words, its logo and its Word template.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Document, Header, Packer, Paragraph, TextRun } from 'docx';
import { strFromU8, strToU8, unzipSync, zipSync } from 'fflate';
import { chromium } from 'playwright-core';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { gatherReport } from '../../../dist/casework/report/model/report.js';
import { blocksHtml } from '../../../dist/casework/report/render/html.js';
import { prose } from '../../../dist/casework/report/sections/prose.js';
import { RENDERERS, writeReport } from '../../../dist/casework/report/write.js';
import { CHROMIUM } from '../../support/chromium.js';
import { Engagement } from '../../support/engagement.js';
import { decision } from '../../support/fill-ledger.js';
import { inLedger, PASSWORD, reported } from './reported.js';
import { readWord } from './word.js';

const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
);
const ORDER = [
  ...['Executive summary', 'Method', 'Scope', 'Findings', 'Observations outside the scope'],
  ...['Cleanup register', 'Annex: record of the test'],
];

let engagement;
beforeAll(async () => {
  engagement = await reported();
});

function supply(files, folder = engagement.path('findings/report')) {
  mkdirSync(folder, { recursive: true });
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
}

async function written(name, options) {
  const out = engagement.path(name);
  await inLedger(engagement, (...both) => writeReport(...both, { out, ...options }));
  return name.endsWith('.docx') ? readWord(readFileSync(out)) : readFileSync(out, 'utf8');
}

const markdownOf = async (each) => RENDERERS.markdown(await inLedger(each, gatherReport));

test('a resume is no amendment, and a new ROE is one', async () => {
  const own = await Engagement.authorized();
  await own.must('stop', '--reason', 'An outage');
  await own.must('resume', '--reason', 'It was not us', ...own.dns);
  const resumed = await markdownOf(own);
  expect(resumed).toContain('Resumed: It was not us');
  expect(resumed).not.toMatch(/amend/i);
  await own.amend({ in_scope_targets: ['app.lab.test', 'api.lab.test'] });
  expect((await markdownOf(own)).match(/Amendment \d/g)).toEqual(['Amendment 1']);
});

test('what the client signed is printed as it was signed', async () => {
  const rule = 'Keep password_min_length: twelve, and write to security@acme.example';
  const notes = 'Call +1 555 010 0199 first';
  const own = await Engagement.authorized({
    rules: [rule],
    in_scope_targets: [{ host: 'app.lab.test', notes }],
    approvers: [{ email: 'ciso@acme.test' }],
  });
  const html = RENDERERS.html(await inLedger(own, gatherReport));
  for (const words of [rule, notes, '<dt>Approvers</dt><dd>ciso@acme.test'])
    expect(html).toContain(words);
});

test('a note keeps the account or contact that it names, and loses a password', async () => {
  const own = await Engagement.authorized();
  await own.must('cleanup', 'add', 'app.lab.test', 'eve@acme.example, password=pw@secret.example');
  await own.must('stop', '--reason', 'ops@acme.example rang from +1 555 010 0199');
  const html = RENDERERS.html(await inLedger(own, gatherReport));
  expect(html).toContain('eve@acme.example, password=[REDACTED]');
  expect(html).toContain('ops@acme.example rang from +1 555 010 0199');
});

test('the tools add up to the summary, and a host that was never a target is not counted', async () => {
  const own = await Engagement.authorized();
  await inLedger(own, async (_, ledger) => {
    const { roe } = ledger.control.findLast(({ type }) => type === 'authorization');
    const decide = (fields) => ledger.record(decision({ roe, door: 'proxy', ...fields }));
    for (const stage of ['lookup', 'connect', 'request', 'request'])
      await decide({ stage, tool: 'chromium' });
    await decide({ door: 'health', tool: undefined });
    for (const [at, reason] of ['out_of_scope', 'stopped'].entries())
      await decide({ tool: 'chromium', host: `update${at}.browser.test`, reason, rule: null });
    for (let at = 0; at < 30; at++) await decide({ tool: `tool${at}` });
  });
  const [body, annex] = (await markdownOf(own)).split('## Annex');
  expect(body).toContain('33 web requests and 1 connection were');
  expect(body).toContain('1 host was tested. ');
  expect(body).not.toContain('browser.test');
  for (const row of [
    '| chromium (proxy) | 2 | 1 | 2 |',
    '| Remit’s health checks | 1 | 0 | 0 |',
    '| Other tools | 7 | 0 | 0 |',
    '| **Total** | 33 | 1 | 2 |',
    '`update0.browser.test`',
  ])
    expect(annex).toContain(row);
});

test('no colour code and no hint for the operator reaches the client', async () => {
  const own = await reported((text) => `\x1b[1;31m${text}\x1b[0m`);
  const html = RENDERERS.html(await inLedger(own, gatherReport));
  expect(html).toContain('>Open admin page<');
  expect(html).not.toMatch(/u001b|\[0m|\bremit [a-z]/);
});

test('the testers’ words, name and logo come first, in HTML and in Word', async () => {
  const firms = join(process.env.XDG_CONFIG_HOME, 'remit/report');
  supply({ 'firm.txt': 'Heron & Co\r\n', 'Logo.PNG': PNG, 'method.md': 'The usual way.' }, firms);
  supply({
    'Summary.md': Buffer.from('\ufeff# Summary\r\n\r\nThe shop is **at\r\nrisk**.', 'utf16le'),
    'method.md': '3. Map it.\n4. Test it.',
    'scope.md': 'Ask security@acme.example.',
  });
  const html = await written('out.html');
  expect([...html.matchAll(/<h2><span>.<\/span>(.*)<\/h2>/g)].map(([, t]) => t)).toEqual(ORDER);
  expect(html).toMatch(
    /data:image\/png.*Heron &#38; Co.*summary<\/h2>\n<p>The shop is <strong>at risk<\/strong>.*<ol start="3">.*Ask security@acme/s,
  );
  expect(html).not.toContain('The usual way');
  const word = await written('out.docx');
  expect(word.styled('Heading1')).toEqual(ORDER);
  for (const words of ['Heron & Co', 'The shop is at risk.', 'Map it.', 'Orders can be read.'])
    expect(word.paragraphs).toContain(words);
  // The cover's section ends in the paragraph of {{contents}}.
  expect(word.xml).not.toContain('w:dirty="true"');
  expect(word.all('w:sectPr')).toHaveLength(2);
  expect(
    word.styled('TOC1').map((entry) => /^(.*)PAGEREF _Toc\d{4}[1-9]$/.exec(entry)?.[1]),
  ).toEqual(ORDER);
  expect(Object.values(word.files).some((bytes) => PNG.equals(bytes))).toBe(true);
  expect(word.xml).not.toMatch(new RegExp(`${PASSWORD}|\\{\\{`));

  const open = await written('open.docx', { public: true });
  expect(open.text).toContain('Heron & Co');
  expect(open.xml).not.toMatch(/acme|at risk/i);
});

describe('a firm’s template', () => {
  const template = (...lines) =>
    Packer.toBuffer(
      new Document({
        styles: { default: { heading1: { run: { color: 'AB12CD' } } } },
        sections: [
          {
            headers: { default: new Header({ children: [new Paragraph('For {{ Client }}')] }) },
            // Word splits a placeholder among runs, as it is typed.
            children: lines.map(
              (line) => new Paragraph({ children: [...line].map((each) => new TextRun(each)) }),
            ),
          },
        ],
      }),
    );

  test('keeps its words and styles, as .docx or .dotx', async () => {
    const parts = unzipSync(await template('Our cover: {{title}}', '{{report}}', 'Our terms'));
    const types = strFromU8(parts['[Content_Types].xml']);
    parts['[Content_Types].xml'] = strToU8(types.replace('document.main', 'template.main'));
    supply({ 'template.dotx': zipSync(parts) });
    const { paragraphs, text, xml, styled } = await written('out.docx');
    expect([paragraphs[0], paragraphs.at(-1)]).toEqual([
      'Our cover: Security test report',
      'Our terms',
    ]);
    expect(styled('Heading1')).toEqual(ORDER);
    expect(text).toContain('For Acme');
    expect([xml.includes('AB12CD'), xml.includes('template.main')]).toEqual([true, false]);
  });

  test.each([
    ['needs a paragraph that says {{report}}', 'template.docx', () => template('Our cover')],
    ['has {{clinet}}, which is not', 'template.docx', () => template('{{clinet}}', '{{report}}')],
    ['{{report}} must be alone', 'template.docx', () => template('See {{report}}')],
    ['is not a Word document', 'template.docx', () => 'plain text'],
    ['is not a PNG, JPEG or GIF', 'logo.png', () => '<svg width="1" height="1"/>'],
  ])('or logo that %s is refused', async (message, name, content) => {
    supply({ [name]: await content() });
    await expect(written('out.docx')).rejects.toThrow(message);
  });
});

test('the command writes Word to a file, and warns of a secret and of a file that it did not use', async () => {
  supply({ 'sumary.md': 'Lost', '.DS_Store': '', 'scope.md': `We used ${PASSWORD}.` });
  const { stdout, stderr } = await engagement.must('report', '--format', 'word');
  expect(stdout).toContain(engagement.path('report.docx'));
  expect(stderr).toContain('scope.md holds a secret (credential)');
  expect(stderr).toMatch(/Not used: \S*sumary\.md\. /);
  expect(readWord(readFileSync(engagement.path('report.docx'))).text).toContain('Open admin page');
});

test.each([
  ['<script>alert(1)</script>', '<p>&#60;script&#62;alert(1)&#60;/script&#62;</p>'],
  ['<!-- a --> &lt;', '<p>&#60;!-- a --&#62; &#38;lt;</p>'],
  ['[here](javascript:x)', '<p>here (javascript:x)</p>'],
  ['![a](https://x.test/a.png)', '<p>![a](https://x.test/a.png)</p>'],
  [
    '1/**/OR/**/1 __proto__ ..\\..\\x \\\\dc \\*',
    '<p>1/**/OR/**/1 __proto__ ..\\..\\x \\\\dc *</p>',
  ],
  ['[a]: /kept', '<p>[a]: /kept</p>'],
  ['one\ntwo `<b>`', '<p>one\ntwo <code>&#60;b&#62;</code></p>'],
  ['- a\n  - *b*', '<ul><li><p>a</p>\n<ul><li><p><em>b</em></p></li></ul></li></ul>'],
  ['```http\nGET /<a>\n```', '<pre class="short">GET /&#60;a&#62;</pre>'],
])('Markdown %j is shown, and does nothing', (markdown, html) => {
  expect(blocksHtml(prose(markdown))).toBe(html);
});

test('Markdown that is nested without end is shown as text', () => {
  for (const text of ['>'.repeat(9000), '- '.repeat(4000), `${'*a '.repeat(3000)}*`])
    expect(blocksHtml(prose(text)).length).toBeGreaterThan(7000);
});

test.skipIf(!CHROMIUM)('nothing overflows at 390 px', async () => {
  const html = await written('out.html');
  const browser = await chromium.launch({ executablePath: CHROMIUM });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 390, height: 800 } });
  await page.setContent(html);
  expect(await page.locator('table').count()).toBeGreaterThan(8);
  const tooWide = await page.$$eval('html, table, td, dl, pre, .proof', (all) =>
    all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.textContent),
  );
  expect(tooWide).toEqual([]);
});
