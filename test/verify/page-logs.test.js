// The page's questions about logs, and its answer to "was this the testers?".
import { dirname } from 'node:path';
import { gzipSync } from 'node:zlib';
import { beforeAll, describe, expect, test } from 'vitest';
import { CHROMIUM } from '../support/chromium.js';
import { commandSays, withPage } from './page.js';
import { bundleWith, logLine, TESTER } from './page-ledger.js';
import { saved } from './proof.js';

describe.skipIf(!CHROMIUM)('in Chromium, offline', () => {
  const open = withPage();
  /** 01:30 in New York, for the second time that night. */
  const MOMENT = Date.parse('2025-11-02T06:30:10Z');
  const times = [0, 2000, 5000, 11_000].map((ms) => MOMENT + ms);
  let [bundle, key] = [];
  beforeAll(async () => {
    const made = await bundleWith([
      ...times.map((time) => ['app.lab.test', time]),
      ['api.lab.test', MOMENT + 7_200_000],
    ]);
    [bundle, key] = [saved(made.text, 'bundle'), saved(made.key, 'key')];
  });

  test.each([
    [[], 'Verified'],
    [[MOMENT + 3_600_000], 'Not verified'],
  ])('it asks for the addresses and the host, then compares: %j', async (around, verdict) => {
    const lines = [...times, ...around].map((time) => logLine(TESTER, time));
    const log = saved(gzipSync([logLine('192.0.2.9', MOMENT), ...lines].join('')), 'access.log.gz');
    const { page, drop, shows, region } = await open();
    await drop(bundle, key, log);
    await shows().toEqual(['Still needed', expect.stringMatching(/^Give the testers' addresses/)]);
    const from = page.getByLabel('Which IP addresses');
    await from.fill('the testers');
    await from.press('Enter');
    await shows().toContain('No verdict');
    await from.fill(TESTER);
    await from.press('Enter');
    await shows().toContain('access.log.gz does not name its host. Choose it above.');
    await page.getByRole('checkbox', { name: 'app.lab.test' }).check();
    await page.getByRole('button', { name: 'Compare with the logs' }).click();
    const flags = ['--logs', 'access.log.gz', '--from', TESTER, '--host', 'app.lab.test'];
    const said = await commandSays(dirname(log), bundle, '--signers', key, ...flags);
    expect(said[0]).toBe(verdict);
    await shows().toEqual(said);
    expect(await region('Was this the testers?').count()).toBe(1);
  });

  test('it says whether it was the testers, in the zone that is chosen', async () => {
    const { page, drop, text } = await open({ timezoneId: 'Asia/Tokyo' });
    await drop(bundle, key);
    const answer = async (host, local, zone) => {
      await page.getByLabel('Host or address').fill(host);
      await page.getByLabel('Date and time').fill(local);
      if (zone) await page.getByLabel('Time zone').selectOption(zone);
      await page.getByRole('button', { name: 'Look up' }).click();
      await page
        .getByText(/The nearest records|is not a host/)
        .first()
        .waitFor();
      return (await text('Was this the testers?')).join('\n').split('Look up\n')[1];
    };
    const yes = await answer('https://APP.lab.test/cart', '2025-11-02T15:30');
    expect(yes).toMatch(/^Yes\n.*4 GET requests/);
    expect(yes).toContain('2 Nov 2025, 15:30:12 GMT+9: GET request to app.lab.test, port 443');
    expect(await answer('api.lab.test', '2025-11-02T15:30')).toMatch(/^No\n.*later/s);
    expect(await answer('app.lab.test', '2025-11-02T06:00', 'UTC')).toMatch(/^No\n.*06:30:10 UTC/s);
    expect(await answer('app.lab.test', '2025-11-02T01:30', 'America/New_York')).toMatch(
      /two readings\.\nNo\n.*\nYes\n/s,
    );
    expect(await answer('not a host', '2025-11-02T01:30')).toMatch(/^"not a host" is not a host/);
  });
});
