// Requests as rows in Chromium: what they show, what they open, and how they are found.
import { describe, expect, onTestFinished, test } from 'vitest';
import { CHROMIUM, NO_CHROMIUM } from '../support/chromium.js';
import { getThrough, sleep } from '../support/load.js';
import { startTarget } from '../support/target.js';
import { textOf, withBrowser } from './page.js';

const SESSION = 'k8Zq3vTn0pLw7xRb5yHc2mDf';
const TOKEN = 'Hd82mQx0Tz5bKp7LwN3cVy9r';
/** Five and a half hours ahead of UTC, all year. */
const ZONE = 'Asia/Colombo';

describe.skipIf(!CHROMIUM)(`the console's rows (skipped where ${NO_CHROMIUM})`, () => {
  const open = withBrowser();

  async function withTraffic(viewport) {
    const opened = await open(viewport, ZONE);
    const { engagement, panel, press } = opened;
    const target = await startTarget(({ url }, response) => {
      response.writeHead(url === '/gone' ? 404 : 200, { 'Set-Cookie': `session=${SESSION}` });
      response.end(`<b id="odd">${url}</b>\nline two\u202e`);
    });
    const [burp, zap] = [
      await engagement.proxy('--tool', 'burp'),
      await engagement.proxy('--tool', 'zap'),
    ];
    for (const { end } of [burp, zap]) onTestFinished(end);
    await getThrough(burp, `${target.url}/notes/404?page=2&token=${TOKEN}`, { method: 'POST' });
    await sleep(1100);
    await getThrough(zap, `${target.url}/gone`);
    await getThrough(zap, 'http://outside.test/away/there');
    const ledger = panel('Ledger');
    await press('Requests', ledger);
    const texts = async () =>
      (await ledger.locator('li > details > summary').allInnerTexts()).map((text) =>
        text.replace(/\s+/g, ' '),
      );
    const rows = (...wanted) =>
      expect.poll(texts).toEqual(wanted.map((each) => expect.stringMatching(each)));
    await rows(
      /refused GET outside\.test:80\/away\/there out of scope zap$/,
      /allowed GET 127\.0\.0\.1:\d+\/gone 404 zap$/,
      /^\d\d:\d\d:\d\d allowed POST 127\.0\.0\.1:\d+\/notes\/404\?page=2&token=\[REDACTED\] 200 burp$/,
    );
    return { ...opened, ledger, texts, rows };
  }

  test('the time, path or status on screen finds that row and no other, in either zone', async () => {
    const { ledger, texts, rows, press } = await withTraffic();
    const note = (await texts())[2];
    const [local, , , place] = note.split(' ');
    const utc = (await ledger.locator('time').last().getAttribute('datetime')).slice(0, 19);
    const finds = async (box, text, ...wanted) => {
      await box.fill(text);
      await textOf(ledger).toMatch(/\d found in all/);
      await rows(...wanted);
      await box.fill('');
      await rows(/away/, /gone/, /notes/);
    };
    const search = ledger.getByRole('searchbox');
    expect(local).not.toBe(utc.slice(11));
    for (const text of [
      local,
      `${utc.slice(11)}Z`,
      utc,
      '/notes/404',
      'page=2',
      place,
      note,
      '200',
    ])
      await finds(search, text, /notes/);
    await finds(search, '404', /gone/);
    await finds(search, '/away/th', /away/);
    for (const text of [utc.slice(11), TOKEN]) await finds(search, text);

    const box = (name) => ledger.getByLabel(name, { exact: true });
    await finds(box('Host'), 'outside.test', /away/);
    await finds(box('Status'), '4xx', /gone/);
    await finds(box('Tool'), 'ZAP', /away/, /gone/);
    const later = (time, ms) => new Date(Date.parse(`${time}Z`) + ms).toISOString().slice(0, 19);
    // Playwright's own `fill` refuses a time whose seconds are zero.
    const set = (name, time) => ({
      fill: (text) =>
        box(name).evaluate((input, value) => {
          input.value = value;
          input.dispatchEvent(new Event('input'));
        }, text && time),
    });
    await finds(set('Since', later(utc, 19_801_000)), 'set', /away/, /gone/);
    await finds(set('Until', later(utc, 19_800_000)), 'set', /notes/);

    await press('UTC', ledger);
    await rows(/away/, /gone/, new RegExp(`^${utc.slice(11)}`));
    await finds(search, utc.slice(11), /notes/);
    await finds(set('Until', utc), 'set', /notes/);
  });

  test('a row opens its request and response as text, masked until a person asks', async () => {
    const { engagement, page, ledger, press } = await withTraffic({ width: 390, height: 800 });
    const row = ledger.getByRole('listitem').last();
    await row.getByText('POST').click();
    await textOf(row).toMatch(
      /Request\s+POST \/notes\/404\?page=2&\S+ HTTP.*Response\s+HTTP\/1\.1 200.*<b id="odd">.*\nline two\\u202e/s,
    );
    expect(await page.content()).not.toMatch(new RegExp(`${SESSION}|${TOKEN}`));
    expect(await page.locator('#odd').count()).toBe(0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
    expect(await engagement.log('--type', 'reveal')).toEqual([]);

    await press('Unmask, on the record');
    await textOf(row).toContain(SESSION);
    expect(await engagement.log('--type', 'reveal')).toHaveLength(1);

    await engagement.must('close', '--yes');
    await page.reload();
    await textOf(ledger).toMatch(/POST\s+127\.0\.0\.1:\d+\/…\s+200/);
    await ledger.getByText('POST').click();
    await textOf(ledger).toMatch(/Evidence \d+ was destroyed/);
  });
});
