// Opens the page in real Chromium. Any script error, breach of policy or outside request fails a test.
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { findEngagement } from '../../dist/base/engagement.js';
import { CHROMIUM } from '../support/chromium.js';
import { Engagement } from '../support/engagement.js';
import { startConsole } from './console.js';

export const LAB = { type: 'lab', in_scope_targets: ['127.0.0.1', 'app.lab.test'] };
export const WISH = { actor: 'agent', action: 'exploit', targets: ['app.lab.test'] };

export const textOf = (locator) => expect.poll(() => locator.innerText());

/** Call it within `describe`. Gives the function that opens a console on a new engagement. */
export function withBrowser() {
  let browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: CHROMIUM });
  });
  afterAll(() => browser.close());

  return async function open(viewport, timezoneId) {
    const engagement = await Engagement.authorized(LAB);
    const server = await startConsole(engagement);
    const page = await browser.newPage({ viewport, timezoneId });
    const faults = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (line) => /Policy|Trusted/.test(line.text()) && faults.push(line.text()));
    page.on('request', (sent) => new URL(sent.url()).hostname !== '127.0.0.1' && faults.push(sent));
    onTestFinished(async () => {
      await Promise.all([page.close(), server.end()]);
      expect(faults).toEqual([]);
    });
    await page.goto(server.url);
    const panel = (name) => page.getByRole('region', { name });
    const press = (name, within = page) =>
      within.getByRole('button', { name, exact: true }).click();
    const confirm = async (reason) => {
      await page.getByRole('dialog').waitFor();
      await page.keyboard.type(reason);
      await page.keyboard.press('Enter');
      await page.getByRole('dialog').waitFor({ state: 'detached' });
    };
    const files = findEngagement(engagement.folder);
    return { engagement, files, server, page, panel, press, confirm };
  };
}
