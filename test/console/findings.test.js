// A finding from ticked rows, its edit, and the report's preview, in Chromium.
import { describe, expect, onTestFinished, test } from 'vitest';
import { CHROMIUM, NO_CHROMIUM } from '../support/chromium.js';
import { getThrough } from '../support/load.js';
import { startTarget } from '../support/target.js';
import { textOf, withBrowser } from './page.js';

const SESSION = 'k8Zq3vTn0pLw7xRb5yHc2mDf';
/** With a joiner, which the page spells out wherever it only shows text. */
const FIX = 'Check the **owner**.\n\nAsk security@acme.example 👩‍💻';

describe.skipIf(!CHROMIUM)(`findings in the console (skipped where ${NO_CHROMIUM})`, () => {
  const open = withBrowser();

  test('one form makes a finding of rows and a screenshot, and the preview shows both', async () => {
    const { engagement, page, panel, press } = await open();
    const target = await startTarget(({ url }, response) => {
      response.setHeader('Set-Cookie', `session=${SESSION}`);
      response.end(`<b id="odd">the owner of ${url} is bob</b>`);
    });
    const proxy = await engagement.proxy();
    onTestFinished(proxy.end);
    for (const path of ['/notes/7', '/notes/8']) await getThrough(proxy, target.url + path);
    for (const hasText of ['/notes/7', '/notes/8'])
      await panel('Ledger').getByRole('listitem').filter({ hasText }).getByRole('checkbox').check();
    await press('Make a finding from 2 rows');

    const form = page.getByRole('form');
    const title = 'Anyone reads <i id="odd">notes</i>';
    await form.getByLabel('Title').fill(title);
    await form.getByLabel('Severity').selectOption('medium');
    await form.getByLabel('Fix', { exact: true }).fill(FIX);
    await form.getByLabel('Text to mark').fill('is alice');
    const picture = { name: 'shot.png', mimeType: 'image/png', buffer: await page.screenshot() };
    await form.getByLabel('Screenshots').setInputFiles(picture);
    await press('Save finding');
    await textOf(form.getByRole('alert')).toMatch(/no "is alice" to mark/);
    await form.getByLabel('Text to mark').fill('is bob');
    await press('Save finding');
    await textOf(panel('Findings')).toMatch(/Saved F-1.*F-1\s+medium\s+Anyone reads <i.*3 proofs/s);
    const stored = () => engagement.json('finding', 'show', 'F-1');
    const made = await stored();
    expect(made).toMatchObject({ title, fix: FIX, hosts: ['127.0.0.1'], marks: ['is bob'] });

    await press('Preview the report');
    const report = page.frameLocator('iframe');
    await textOf(report.locator('body')).toContain(title);
    expect(await report.locator('body').textContent()).toContain('the owner of /notes/7 is bob');
    expect(await report.locator('html').innerHTML()).not.toContain(SESSION);
    const widthOf = (image) => image.naturalWidth;
    await expect.poll(() => report.locator('img').last().evaluate(widthOf)).toBe(1280);
    expect([await page.locator('#odd').count(), await report.locator('#odd').count()]).toEqual([
      0, 0,
    ]);
    await report.getByRole('link', { name: 'Findings' }).first().click();
    await expect.poll(() => report.locator('body').evaluate(() => scrollY)).toBeGreaterThan(0);
    const used = await page.locator('iframe').evaluate(({ src }) => src);
    expect((await fetch(used)).status).toBe(404);

    await press('Edit F-1');
    expect(await form.getByRole('textbox', { name: 'Fix' }).inputValue()).toBe(FIX);
    await engagement.must('finding', 'edit', 'F-1', '--impact', 'By a colleague');
    await form.getByLabel('Title').fill('Notes of others');
    await press(`Remove evidence ${made.proofs[1].evidence}`);
    await press('Save finding');
    await textOf(report.locator('body')).toContain('Notes of others');
    expect(await stored()).toMatchObject({
      fix: FIX,
      impact: 'By a colleague',
      proofs: [made.proofs[0], made.proofs[2]],
    });
  });

  test('a design finding needs no row, and the form fits a phone', async () => {
    const { engagement, page, panel, press } = await open({ width: 390, height: 800 });
    await press('New finding');
    const form = page.getByRole('form');
    await form.getByLabel('Title').fill('No second factor');
    await form.getByLabel('CVSS vector').fill('CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N');
    await form.getByLabel('A design finding').check();
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
    await press('Save finding');
    await textOf(panel('Findings')).toMatch(/F-1\s+high\s+No second factor design/);
    expect(await engagement.log('--type', 'alert')).toMatchObject([{ kind: 'finding' }]);
  });
});
