// Stops, approvals and the close, as the page shows them in Chromium.
import { describe, expect, onTestFinished, test } from 'vitest';
import { listProposals, propose } from '../../dist/control/approvals/approvals.js';
import { CHROMIUM, NO_CHROMIUM } from '../support/chromium.js';
import { getThrough } from '../support/load.js';
import { startTarget } from '../support/target.js';
import { textOf, WISH, withBrowser } from './page.js';

describe.skipIf(!CHROMIUM)(`the console's controls (skipped where ${NO_CHROMIUM})`, () => {
  const open = withBrowser();

  test('a stop with grace reads "stopping", and later stops keep its reason and the call', async () => {
    const { engagement, page, panel, press, confirm } = await open();
    const [target, proxy] = [await startTarget(), await engagement.proxy()];
    onTestFinished(proxy.end);
    const gently = engagement.start(['stop', '--grace', '600', '--reason', 'end of day']);
    onTestFinished(() => void gently.child.kill());
    const banner = page.getByRole('alert');
    await textOf(banner).toMatch(/is stopping.*end of day.*still sends traffic/s);
    await textOf(panel('Running now')).toMatch(/Stopping\s+proxy/);
    expect(await page.getByRole('status').innerText()).toBe('Stopping');
    expect((await getThrough(proxy, target.url)).status).toBe(200);
    expect((await engagement.must('status')).stdout).toMatch(/Gate +stopping\./);

    await press('Stop');
    await confirm('an outage');
    await gently.done;
    await press('Record the call');
    await confirm('duty desk');
    await proxy.end();
    await press('Stop');
    await confirm('to be sure');
    await textOf(banner).toMatch(
      /is stopped.*end of day.*an outage.*to be sure.*Was running\s+proxy.*Call recorded: duty desk/s,
    );
    expect(await engagement.json('status')).toMatchObject({
      message: expect.stringContaining('end of day'),
      stopped: { reason: 'end of day', notified: 'duty desk' },
      other_stops: [{ reason: 'an outage' }, { reason: 'to be sure' }],
    });

    await press('Resume');
    await confirm('all clear');
    await press('Stop');
    await confirm('a new one');
    await textOf(banner).toMatch(/^Testing is stopped\s+At [^\n]*a new one.*Record the call/s);
  });

  test('a proposed command of two lines is shown on two', async () => {
    const { files, page, panel, press } = await open();
    await propose(files, { ...WISH, command: ['sh', '-c', 'id # harmless\nwhoami'] });
    await textOf(panel('Approvals')).toMatch(/2 lines\s+sh -c id # harmless ↵ whoami/);
    await press('Approve');
    const boxOf = (text) => page.getByRole('dialog').getByText(text, { exact: true }).boundingBox();
    const [first, second] = [await boxOf('id # harmless'), await boxOf('whoami')];
    expect(second.x).toBe(first.x);
    expect(second.y - first.y).toBeGreaterThan(10);
  });

  test('twenty proposals fit on a screen, and are answered together', async () => {
    const { files, page, panel, press, confirm } = await open({ width: 1280, height: 900 });
    const made = [];
    for (let at = 0; at < 20; at++)
      made.push(await propose(files, { ...WISH, command: ['curl', `/notes/${at}`] }));
    await textOf(panel('Approvals')).toMatch(/20 waiting/);
    expect((await panel('Approvals').boundingBox()).height).toBeLessThan(800);

    await page.getByLabel('Select all').check();
    for (const { id } of made.slice(3))
      await page.getByLabel(`Select proposal ${id}`, { exact: true }).uncheck();
    await press('Approve 3 selected');
    await textOf(page.getByRole('dialog')).toMatch(/notes\/0.*notes\/1.*notes\/2/s);
    await confirm('our own notes');
    await textOf(panel('Approvals')).toMatch(/17 waiting/);

    await page.getByLabel('Select all').check();
    await press('Reject 17 selected');
    // One that comes while the dialog is open was not shown, and so is not answered.
    await propose(files, { ...WISH, command: ['curl', '/late'] });
    await confirm('not ours');
    expect((await listProposals(files)).map(({ state }) => state)).toEqual([
      ...Array(3).fill('approved'),
      ...Array(17).fill('rejected'),
      'pending',
    ]);
  });

  test('a proposal leaves with its run, and a closed engagement reads "closed"', async () => {
    const { engagement, page, panel } = await open();
    const target = await startTarget();
    const proxy = await engagement.proxy('--agent', '--action', 'exploit');
    onTestFinished(proxy.end);
    await getThrough(proxy, target.url);
    await textOf(panel('Approvals')).toMatch(/1 waiting/);
    await proxy.end();
    await textOf(panel('Approvals')).toMatch(/Nothing is waiting/);

    await engagement.must('close', '--yes');
    await textOf(page.getByRole('alert')).toMatch(/^The engagement is closed/);
    const said = [await page.locator('body').innerText()];
    for (const args of [['status'], ['check', target.url], ['exec', '--', 'true'], ['log']]) {
      const { stdout, stderr } = await engagement.remit(...args);
      said.push(stdout + stderr);
    }
    for (const text of said) {
      expect(text).toMatch(/was closed for good/);
      expect(text).not.toMatch(/unauthorized/);
    }
  });
});
