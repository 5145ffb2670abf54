// remit-verify.html as a client has it. It must say just what the command says of the same files.
import { hash } from 'node:crypto';
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CHROMIUM } from '../support/chromium.js';
import { Engagement } from '../support/engagement.js';
import { must, PROJECT, scratch } from '../support/run.js';
import { commandSays, withPage } from './page.js';
import { logLine, TESTER } from './page-ledger.js';
import { bundleOf, forge } from './proof.js';

const fixture = (release, name) => readFileSync(join(PROJECT, 'test/fixtures', release, name));
const ZIPPED = fixture('format-2', 'bundle.jsonl.gz');
const PLAIN = gunzipSync(ZIPPED);
const KEY = fixture('format-2', 'signers');

/** Gives a folder that holds these files, and the path of each of its own entries. */
function folderOf(files) {
  const cwd = scratch();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content);
  }
  const entries = new Set(Object.keys(files).map((name) => join(cwd, name.split('/')[0])));
  return [cwd, ...entries];
}

test('builds in different folders give the same file, whose digest is beside it', async () => {
  const cwd = join(scratch(), 'another folder');
  for (const name of ['src', 'package.json', 'tsconfig.json', 'LICENSE'])
    cpSync(join(PROJECT, name), join(cwd, name), { recursive: true });
  for (const name of ['scripts', 'node_modules']) symlinkSync(join(PROJECT, name), join(cwd, name));
  const env = { ...process.env, TZ: 'Asia/Tokyo', LANG: 'tr_TR.UTF-8' };
  await must([process.execPath, 'scripts/build-verify-page.js'], { cwd, env });
  const digest = hash('sha256', readFileSync(join(cwd, 'dist/remit-verify.html')));
  expect(hash('sha256', readFileSync(join(PROJECT, 'dist/remit-verify.html')))).toBe(digest);
  expect(readFileSync(join(PROJECT, 'dist/remit-verify.html.sha256'), 'utf8')).toBe(
    `${digest}  remit-verify.html\n`,
  );
});

test('remit bundle says where the page is', async () => {
  const { stdout } = await (await Engagement.authorized()).must('bundle');
  expect(stdout).toContain(join(PROJECT, 'dist/remit-verify.html'));
});

describe.skipIf(!CHROMIUM)('in Chromium, offline', () => {
  const open = withPage();

  /** Drops the files, and gives the verdict once it is the command's. */
  async function sameAsCommand(files, ...flags) {
    const [cwd, ...paths] = folderOf(files);
    const opened = await open();
    await opened.drop(...paths);
    const said = await commandSays(cwd, 'bundle', '--signers', 'key', ...flags);
    await opened.shows().toEqual(said);
    return { ...opened, said: said.join('\n') };
  }

  test.each(['release-0.1', 'format-2', 'team-0.1'])('the bundle in %s verifies', async (name) => {
    const files = { bundle: fixture(name, 'bundle.jsonl.gz'), key: fixture(name, 'signers') };
    expect((await sameAsCommand(files)).said).toMatch(/^Verified\nThe bundle verifies/);
  });

  test.each([
    ['unzipped, with CRLF and a byte-order mark', `\uFEFF${PLAIN}`.replaceAll('\n', '\r\n')],
    [
      'zipped in two parts',
      Buffer.concat([PLAIN.subarray(0, 999), PLAIN.subarray(999)].map((part) => gzipSync(part))),
    ],
  ])('a bundle verifies %s', async (_, bundle) => {
    const key = Buffer.from(`\uFEFF${KEY}`, 'utf16le');
    expect((await sameAsCommand({ bundle, key })).said).toMatch(/^Verified/);
  });

  test.each([
    [/Record \d+ was changed/, `${PLAIN}`.replace('client called', 'nobody called')],
    [/missing/, `${PLAIN}`.replace(/[^\n]*\n$/, '')],
    [
      /checkpoint/,
      `${PLAIN}`.replace(/(— \S+ .{20})(.)/, (_, a, b) => a + (b === 'A' ? 'B' : 'A')),
    ],
    [/cut short or damaged \(unexpected end/, ZIPPED.subarray(0, -100)],
    [/incorrect data check/, ZIPPED.with(-6, ZIPPED.at(-6) ^ 1)],
    [/does not give/, fixture('release-0.1', 'bundle.jsonl.gz')],
  ])('a bad bundle fails: %s', async (words, bundle) => {
    const { said } = await sameAsCommand({ bundle, key: KEY });
    expect(said).toMatch(/^Not verified/);
    expect(said).toMatch(words);
  });

  test('a folder of checkpoints shows a rewrite, and markup in a record stays text', async () => {
    const engagement = await Engagement.authorized();
    await engagement.must('check', 'https://app.lab.test/');
    const note = (await engagement.must('checkpoint')).stdout;
    const honest = await bundleOf(engagement);
    const key = engagement.key.line;
    const mail = {
      'mail/may/1.eml': `Subject: Checkpoint\r\n\r\n${note}`,
      'mail/2.json': JSON.stringify({ note }),
    };
    const flags = ['--checkpoint', 'mail'];
    const good = await sameAsCommand({ bundle: honest.text, key, ...mail }, ...flags);
    expect(good.said).toMatch(/^Verified/);

    const quoted = `From soc\nSubject: Was this them?\n\n${logLine(TESTER, 0)}\nFrom remit\n\n${note}`;
    await sameAsCommand({ bundle: honest.text, key, mbox: quoted }, '--checkpoint', 'mbox');

    const host = '<img src=x onerror=alert(1)>\u202e.test';
    const records = honest.records.map((it) => (it.type === 'decision' ? { ...it, host } : it));
    const bundle = forge(engagement, { ...honest, records });
    const marked = await sameAsCommand({ bundle, key });
    expect(marked.said).toContain('<img src=x onerror=alert(1)>\\u202e');
    expect(await marked.page.locator('img').count()).toBe(0);
    const { page, shows } = marked;
    await page.getByText('Paste or type a checkpoint').click();
    await page.getByRole('textbox', { name: 'Checkpoint' }).fill(note);
    await shows().toContainEqual(expect.stringMatching(/rewritten/));
  });

  test('hosts and paths are read as Node reads them', async () => {
    const engagement = await Engagement.authorized({
      in_scope_targets: ['*.bücher.test', 'https://app.lab.test/café'],
    });
    await engagement.must('check', 'https://www.bücher.test/', 'https://app.lab.test/caf%C3%A9/x');
    const files = { bundle: (await bundleOf(engagement)).text, key: engagement.key.line };
    expect((await sameAsCommand(files)).said).toMatch(/^Verified.*2 questions/s);
  });

  test('it asks for what is missing, and says which files it does not use', async () => {
    const engagement = new Engagement();
    const [, bundle, key, other, ...unused] = folderOf({
      bundle: ZIPPED,
      key: KEY,
      other: PLAIN,
      '<b>notes.txt': 'Lunch is at noon.',
      id_ed25519: readFileSync(engagement.key.path),
      empty: '',
    });
    const { page, drop, shows, text } = await open();
    await drop(...unused);
    await shows().toEqual([
      'Still needed',
      expect.stringMatching(/^Add the bundle/),
      expect.stringMatching(/^Add the public key/),
    ]);
    expect((await text('Files')).join('\n')).toMatch(
      /<b>notes.txt is not a bundle.*id_ed25519 is a private key/s,
    );
    await page.locator('input[type=file]').first().setInputFiles([bundle, key, other]);
    await shows().toEqual(['Still needed', 'Keep one bundle or proof, and remove the others.']);
    await page.getByRole('button', { name: 'Remove other' }).click();
    await shows().toEqual(
      expect.arrayContaining(['Verified', 'This leaves out 3 files, marked "Not used" above.']),
    );
    await page.getByRole('button', { name: 'Remove key' }).click();
    await shows().toEqual(['Still needed', expect.stringMatching(/^Add the public key/)]);
  });

  test('its policy stops every connection, from the page and from its worker', async () => {
    let arrived = 0;
    const server = createServer((_, response) => response.end()).on('connection', () => arrived++);
    await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
    onTestFinished(() => server.close());
    const url = `http://127.0.0.1:${server.address().port}/`;
    const attempt = (to) =>
      fetch(to, { mode: 'no-cors' }).then(
        () => 'sent',
        () => 'refused',
      );
    const [, ...paths] = folderOf({ bundle: ZIPPED, key: KEY });
    const outcomes = async (bypassCSP) => {
      const { page, drop, shows, faults } = await open({ offline: false, bypassCSP });
      await drop(...paths);
      await shows().toContain('Verified');
      const from = [page, page.workers().at(-1)];
      const all = await Promise.all(from.map((each) => each.evaluate(attempt, url)));
      await page.close();
      faults.length = 0;
      return all;
    };
    expect([await outcomes(false), arrived]).toEqual([['refused', 'refused'], 0]);
    expect(await outcomes(true)).toEqual(['sent', 'sent']);
    expect(arrived).toBeGreaterThan(0);
  });
});
