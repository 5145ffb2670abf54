// The console in Chromium, on ledgers of a hundred thousand and a million records.
import { readFileSync } from 'node:fs';
import { chromium } from 'playwright-core';
import { startConsole } from '../test/console/console.js';
import { CHROMIUM, NO_CHROMIUM } from '../test/support/chromium.js';
import { Engagement } from '../test/support/engagement.js';
import { append, decision } from '../test/support/fill-ledger.js';
import { interleave, median, printTable, whole } from './rounds.js';

const SIZES = [100_000, 1_000_000];
const ROUNDS = 3;

async function filled(size) {
  const engagement = await Engagement.authorized();
  const rest = { path_digest: 'd'.repeat(64), roe: 'e'.repeat(64), scope_ref: 's'.repeat(50) };
  await append(engagement, size, (at) =>
    decision({ ...rest, host: at === 0 ? 'oldest.lab.test' : `h${at % 300}.lab.test` }),
  );
  return engagement;
}

async function visit(browser, engagement) {
  const figures = {};
  const time = async (name, work) => {
    const began = performance.now();
    const result = await work();
    figures[`${name}, ms`] = performance.now() - began;
    return result;
  };
  const page = await browser.newPage();
  const server = await time('From the command to a full page', async () => {
    const started = await startConsole(engagement);
    await page.goto(started.url);
    await page.locator('.records li').first().waitFor();
    return started;
  });
  try {
    await time('One refresh', () => server.ask('state'));
    const box = page.getByRole('searchbox');
    await time('Search for a common host', async () => {
      await box.fill('h7.lab');
      await page.locator('.records li', { hasText: 'h7.lab' }).nth(24).waitFor();
    });
    await box.fill('');
    await time('Filter by host back to the first record', async () => {
      await page.getByLabel('Host', { exact: true }).fill('oldest.lab.test');
      await page.getByText(/^1 found in all/).waitFor({ timeout: 300_000 });
    });
    await page.getByLabel('Host', { exact: true }).fill('');
    await page.getByText(/^Following/).waitFor();
    await time('Search back to the first record', async () => {
      await box.fill('oldest');
      await page.waitForRequest(/search/);
      const { index } = await time('A stop during a long search', () => server.ask('stop', {}));
      if (!index) throw new Error('the stop was not recorded');
      await page.getByText(/^1 found in all/).waitFor({ timeout: 300_000 });
    });
    const status = readFileSync(`/proc/${server.child.pid}/status`, 'utf8');
    figures['Peak memory of the server, MB'] = /VmHWM:\s*(\d+)/.exec(status)[1] / 1024;
  } finally {
    await Promise.all([page.close(), server.end()]);
  }
  await engagement.must('resume', ...engagement.dns);
  return figures;
}

export async function run() {
  if (!CHROMIUM) return console.log(`Skipped: ${NO_CHROMIUM}.`);
  const subjects = [];
  for (const size of SIZES) subjects.push({ engagement: await filled(size), visits: [] });
  const browser = await chromium.launch({ executablePath: CHROMIUM });
  await interleave(subjects, ROUNDS, async ({ engagement, visits }) =>
    visits.push(await visit(browser, engagement)),
  ).finally(() => browser.close());
  const rows = Object.keys(subjects[0].visits[0]).map((name) => {
    const [short, long] = subjects.map(({ visits }) => median(visits.map((each) => each[name])));
    return [name, whole(short), whole(long), (long / short).toFixed(1)];
  });
  printTable(['Records', ...SIZES.map(whole), 'Ratio'], rows);
}
