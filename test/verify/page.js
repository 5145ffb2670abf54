// Opens remit-verify.html from disk in Chromium, offline. Any script error, breach of its policy or
// request fails the test.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { CHROMIUM } from '../support/chromium.js';
import { PROJECT, run, scratch } from '../support/run.js';

const lines = (text) =>
  text
    .split('\n')
    .map((line) => line.replace(/\s+/g, ' ').trim())
    .filter(Boolean);

/** What the command says of the same files, as the page would lay it out. */
export async function commandSays(cwd, ...args) {
  const command = [process.execPath, join(PROJECT, 'dist/remit-verify.cjs')];
  const { status, output } = await run([...command, ...args], { cwd });
  const said = output
    .replace(/^(?:remit: )?(The file does not verify\.) /, '$1\n')
    .replace('This does not prove:', 'This does not prove')
    .replace(/^ {2}- /gm, '');
  const hint =
    status === 0 ? 'This page takes no flags. Drop your logs and checkpoints above.' : '';
  return [['Verified', 'Not verified', 'No verdict'][status], ...lines(`${said}\n${hint}`)];
}

/** Call it within `describe`. Gives the function that opens the page. */
export function withPage() {
  let browser;
  let url;
  let usual;
  const faults = [];
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: CHROMIUM });
    const alone = join(scratch(), 'remit-verify.html');
    copyFileSync(join(PROJECT, 'dist/remit-verify.html'), alone);
    url = pathToFileURL(alone).href;
  });
  afterAll(() => browser.close());

  async function newPage(options) {
    const page = await browser.newPage({ offline: true, ...options });
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (line) => faults.push(line.text()));
    page.on('request', (sent) => {
      if (sent.url() !== url && !sent.url().startsWith('blob:')) faults.push(sent.url());
    });
    return page;
  }

  /** With no options it loads the page again in the same window, which is much quicker. */
  return async function open(options) {
    usual ??= await newPage();
    const page = options ? await newPage(options) : usual;
    onTestFinished(() => expect(faults.splice(0)).toEqual([]));
    await page.goto(url);
    const region = (name) => page.getByRole('region', { name });
    const text = async (name) => lines(await region(name).innerText());
    const browserSession = await page.context().newCDPSession(page);
    return {
      page,
      faults,
      region,
      text,
      /** As a person drags files and folders from the desktop. */
      async drop(...files) {
        await region('Files').scrollIntoViewIfNeeded();
        const data = { items: [], files, dragOperationsMask: 1 };
        for (const type of ['dragEnter', 'dragOver', 'drop'])
          await browserSession.send('Input.dispatchDragEvent', { type, x: 100, y: 100, data });
      },
      shows: () => expect.poll(() => text('Verdict'), { timeout: 30_000 }),
    };
  };
}
