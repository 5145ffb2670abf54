// The page in real Chromium.
import { describe, expect, onTestFinished, test } from 'vitest';
import { propose, protectKey, readProposal } from '../../dist/control/approvals/approvals.js';
import { raise } from '../monitor/notify/channels.js';
import { CHROMIUM, NO_CHROMIUM } from '../support/chromium.js';
import { append, decision } from '../support/fill-ledger.js';
import { getThrough } from '../support/load.js';
import { startTarget } from '../support/target.js';
import { startConsole } from './console.js';
import { textOf, WISH, withBrowser } from './page.js';

describe.skipIf(!CHROMIUM)(`the console's page (skipped where ${NO_CHROMIUM})`, () => {
  const open = withBrowser();

  test('shows traffic, stops it by keyboard, records the call, and resumes', async () => {
    const { engagement, page, panel, press, confirm } = await open();
    const [target, proxy] = [await startTarget(), await engagement.proxy()];
    onTestFinished(proxy.end);
    await getThrough(proxy, 'http://outside.test/');
    const stream = getThrough(proxy, `${target.url}/stream`);
    await textOf(panel('Hosts')).toMatch(
      /127\.0\.0\.1\s+No distress.*of 10\/s.*outside\.test\s+Refused/s,
    );
    await textOf(panel('Traffic')).toMatch(/[1-9] allowed\s+1 refused/);
    expect(target.open).toBe(1);

    await page.keyboard.press('Tab');
    await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    await confirm('client called');
    await expect.poll(() => target.open).toBe(0);
    await stream;
    expect((await getThrough(proxy, target.url)).refusal).toBe('stopped');
    expect(target.requests).toHaveLength(1);
    await textOf(page.getByRole('alert')).toMatch(/client called.*proxy.*Duty desk.*\+1 555 0100/s);

    await press('Record the call');
    await confirm('duty desk, by phone');
    expect((await engagement.json('status')).stopped.notified).toBe('duty desk, by phone');
    await press('Resume');
    await confirm('all clear');
    await expect.poll(async () => (await getThrough(proxy, target.url)).status).toBe(200);
  });

  test('approves with a passphrase, and rejects', async () => {
    const { files, page, panel, press, confirm } = await open();
    await protectKey(files, 'open sesame');
    const first = await propose(files, {
      ...WISH,
      command: ['curl', 'one two'],
      evidence: 'a log',
    });
    const second = await propose(files, { ...WISH, command: ['curl', 'three'] });
    const card = ({ id }) => page.getByRole('article', { name: `Proposal ${id}`, exact: true });
    await textOf(card(first)).toMatch(/exploit.*app\.lab\.test.*curl one two/s);
    await expect.poll(() => page.title()).toBe('(2) Gate open · ACME-TEST');

    const dialog = page.getByRole('dialog');
    await press('Approve', card(first));
    await textOf(dialog).toMatch(/exploit.*high.*app\.lab\.test.*curl\s+one two.*a log.*L2/s);
    await dialog.getByLabel('Reason').fill('agreed');
    await dialog.getByLabel('Only these').fill('outside.test');
    await press('Approve', dialog);
    await textOf(dialog.getByRole('alert')).toMatch(/outside\.test/);
    await dialog.getByLabel('Only these').fill('app.lab.test:443');
    await dialog.getByLabel('Passphrase').fill('wrong');
    await press('Approve', dialog);
    await textOf(dialog.getByRole('alert')).toMatch(/passphrase/);
    expect((await readProposal(files, first.id)).state).toBe('pending');
    await dialog.getByLabel('Passphrase').fill('open sesame');
    await press('Approve', dialog);

    await press('Reject', card(second));
    await confirm('too risky');
    expect([
      await readProposal(files, first.id),
      await readProposal(files, second.id),
    ]).toMatchObject([
      { state: 'approved', answer: { why: 'agreed' }, approvals: [{ only: ['app.lab.test:443'] }] },
      { state: 'rejected', answer: { why: 'too risky' } },
    ]);
    await textOf(panel('Approvals')).toMatch(/Nothing is waiting/);
  });

  test('approves for a length of time, and withdraws that', async () => {
    const { files, page, panel, press, confirm } = await open();
    const { id } = await propose(files, { ...WISH, action: 'probe' });
    await press('Approve', page.getByRole('article', { name: `Proposal ${id}`, exact: true }));
    await page.getByRole('dialog').getByLabel('for a time').fill('30m');
    await page.getByRole('dialog').getByLabel('Reason').focus();
    await confirm('routine');
    await textOf(panel('Approvals')).toMatch(/all recon and probes .* on app\.lab\.test.*left/s);
    await press('Withdraw');
    await confirm('enough');
    await expect.poll(async () => (await readProposal(files, id)).state).toBe('rejected');
    await textOf(panel('Approvals')).not.toMatch(/all recon/);
  });

  test('follows and searches the ledger, and answers a question of scope', async () => {
    const { engagement, panel, press } = await open();
    const ledger = panel('Ledger');
    const rows = () => expect.poll(() => ledger.getByRole('listitem').allInnerTexts());
    await engagement.remit('check', 'https://app.lab.test/a', 'https://app.lab.test/b', 'old.test');
    await append(engagement, 30_000, () => decision({ host: 'busy.test' }));
    await textOf(ledger).toMatch(/busy\.test/);

    await ledger.getByRole('searchbox').fill('https://app.lab.test/b');
    await textOf(ledger).toMatch(/1 found in all 30,0\d\d records/);
    await rows().toEqual([expect.stringMatching(/allowed.*app\.lab\.test/s)]);
    await ledger.getByRole('searchbox').fill('');
    await press('Refused', ledger);
    await rows().toEqual([expect.stringMatching(/refused.*old\.test/s)]);

    const box = panel('Is this in scope?');
    for (const [target, answer] of [
      ['app.lab.test', /Allowed/],
      ['beta.app.lab.test', /Refused: out of scope/],
    ]) {
      await box.getByRole('textbox').fill(target);
      await press('Check', box);
      await textOf(box).toMatch(answer);
    }
  });

  test('shows what is running, and keeps an alert in view until it is dismissed', async () => {
    const { engagement, page, panel, press, confirm } = await open();
    await textOf(panel('Authorization')).toMatch(/In scope\s+127\.0\.0\.1, app\.lab\.test/);
    const proxy = await engagement.proxy();
    onTestFinished(proxy.end);
    await textOf(panel('Running now')).toMatch(/Running\s+proxy/);
    await proxy.end();
    await textOf(panel('Running now')).toMatch(/Nothing is running/);

    const about = (kind) => ({ kind, host: 'app.lab.test', message: `Signs of <b>${kind}</b>` });
    await raise(engagement, about('compromise'), about('redirects'));
    const banner = page.getByRole('alert');
    await page.reload();
    await textOf(banner).toMatch(/2 alerts \(up to critical\): Signs of <b>compromise/);
    await textOf(panel('Alerts')).toMatch(/critical.*call the emergency contact.*low/s);
    await press('Low', panel('Alerts'));
    await textOf(panel('Alerts')).not.toMatch(/compromise/);
    await panel('Ledger').getByLabel('Least severity').selectOption('From high up');
    await expect
      .poll(() => panel('Ledger').getByRole('listitem').allInnerTexts())
      .toEqual([expect.stringMatching(/alert, critical/)]);

    await press('Dismiss', banner);
    await page.getByRole('dialog').waitFor();
    await raise(engagement, about('dns'));
    await confirm('client told');
    await textOf(banner).toMatch(/^1 alert \(high\)/);
    await textOf(panel('Alerts')).toMatch(/redirects.*dismissed/s);
    expect(await engagement.log('--type', 'dismissal')).toMatchObject([{ why: 'client told' }]);
  });

  test('pauses, and lifts a halt and then the slowing', async () => {
    const { engagement, page, panel, press, confirm } = await open();
    const halt = {
      type: 'distress',
      host: 'app.lab.test',
      state: 'halted',
      signal: 'errors',
      rate: 2,
    };
    await append(engagement, 1, () => halt);
    await textOf(panel('Hosts')).toMatch(/Halted\s+a spike of 5xx/);
    await press('Lift halt');
    await confirm('fixed');
    await textOf(panel('Hosts')).toMatch(/Slowed.*of 2\/s/s);
    await press('Lift slowing');
    await confirm('it copes');
    await textOf(panel('Hosts')).not.toMatch(/Slowed/);
    expect((await engagement.json('status')).distressed).toEqual([]);
    await press('Pause');
    await confirm('lunch');
    await textOf(page.getByRole('alert')).toMatch(/paused.*lunch/s);
    expect((await engagement.json('status')).paused.reason).toBe('lunch');
  });

  test('markup and terminal escapes stay text, and a narrow page keeps the stop in view', async () => {
    const { engagement, files, page, panel, press } = await open({ width: 360, height: 640 });
    const odd = `<b id="odd">x</b>\u001b[31m\u202e${'w'.repeat(80)}`;
    const shown = '<b id="odd">x</b>\\u001b[31m\\u202e';
    await append(engagement, 1, () => decision({ host: odd, path: `/${odd}`, tool: odd }));
    await propose(files, { ...WISH, command: ['curl', odd], evidence: odd });
    await panel('Is this in scope?').getByRole('textbox').fill(`https://${odd}/${odd}`);
    await press('Check');
    for (const name of ['Hosts', 'Ledger', 'Approvals', 'Is this in scope?'])
      await textOf(panel(name)).toContain(shown);
    await panel('Ledger')
      .locator('summary', { hasText: /GET\s*<b/ })
      .click();
    await textOf(panel('Ledger').locator('dl')).toContain(`/${shown}`);
    expect(await page.locator('#odd').count()).toBe(0);
    const printed = (await engagement.must('log')).stdout;
    expect(printed).toContain(shown);
    for (const text of [await page.content(), printed]) expect(text).not.toMatch(/[\u001b\u202e]/);

    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    expect(await page.evaluate(() => scrollY)).toBeGreaterThan(500);
    const { x, y, width } = await page.getByRole('button', { name: 'Stop' }).boundingBox();
    expect([y >= 0 && y < 60, x + width <= 360]).toEqual([true, true]);
  });

  test('keeps its token from other ports, and says when it has lost the server', async () => {
    const { engagement, server, page, panel, press } = await open();
    const [target, bare] = [await startTarget(), `http://127.0.0.1:${server.port}/`];
    await panel('Traffic').waitFor();
    expect(page.url()).toBe(bare);
    await page.goto(target.url);
    expect(JSON.stringify(target.requests)).not.toContain(server.token);
    expect(await page.evaluate(() => [document.cookie, sessionStorage.length])).toEqual(['', 0]);
    await page.goto(bare);
    await panel('Traffic').waitFor();

    await server.end();
    await textOf(page.getByRole('alert')).toMatch(/lost the console.*remit stop/s);
    expect(await page.getByRole('banner').innerText()).not.toMatch(/Gate open/);
    await press('Stop');
    await press('Stop now');
    await textOf(page.getByRole('dialog')).toMatch(/may still be running/);
    await press('Cancel');

    const next = await startConsole(engagement, '--port', String(server.port));
    onTestFinished(next.end);
    await textOf(page.getByRole('alert')).toMatch(/no valid token/);
    await page.goto(next.url);
    await textOf(page.getByRole('banner')).toMatch(/Gate open/);
  });
});
