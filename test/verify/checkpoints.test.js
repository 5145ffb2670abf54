// Checkpoints as people really keep them.
import { execFileSync } from 'node:child_process';
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { createTransport } from 'nodemailer';
import { chromium } from 'playwright-core';
import { beforeAll, expect, test } from 'vitest';
import { readSaved } from '../../src/cli/verifier/files.js';
import { fieldsOf, letterFor } from '../../src/monitor/notify/message.js';
import { SERVICES } from '../../src/monitor/notify/services.js';
import { CheckpointSigner } from '../../src/records/checkpoint.js';
import { checkpointCode, openNoteOrCode } from '../../src/records/checkpoint-code.js';
import { findCheckpoints } from '../../src/verify/checkpoints.js';
import { Faults } from '../../src/verify/faults.js';
import { Witnesses } from '../../src/verify/witnesses.js';
import { wordingOf } from '../../src/verify/wording.js';
import { CHROMIUM } from '../support/chromium.js';
import { Engagement } from '../support/engagement.js';
import { scratch } from '../support/run.js';
import { bundleOf, saved, verifyText } from './proof.js';

const signer = new CheckpointSigner(generateKeyPairSync('ed25519').privateKey);
const notes = Array.from({ length: 60 }, (_, at) => signer.sign(1 + at ** 3, randomBytes(32)));
const found = (text) => findCheckpoints(Buffer.from(text));
const opened = (text) => found(text).map((each) => openNoteOrCode(each, signer.verifierKey));

const noticeOf = (note) => ({
  engagement: 'E'.repeat(note.length % 2 ? 3000 : 5),
  subject: { type: 'checkpoint', index: 1, time: 'now', occasion: 'traffic', note },
});
const mailer = createTransport({ streamTransport: true, buffer: true, newline: 'windows' });
const mailed = async (fields) =>
  (await mailer.sendMail({ from: 'a@a.test', to: 'b@b.test', ...fields })).message;
const eml = (note, encoding) => mailed({ ...letterFor(noticeOf(note)), encoding });
const html = (note) =>
  `<div style="a:b">${note.replaceAll('+', '&#43;').replace('—', '&mdash;').replaceAll('\n', '<br>')}</div>`;
const posted = (format) => (note) =>
  JSON.stringify(SERVICES[format].body(fieldsOf(noticeOf(note))));

test.each(
  Object.entries({
    'quoted-printable mail': (note) => eml(note, 'quoted-printable'),
    'base64 mail': (note) => eml(note, 'base64'),
    'HTML mail': (note) => mailed({ html: html(note), encoding: 'quoted-printable' }),
    'a mail in a mail': async (note) =>
      mailed({
        text: 'see',
        attachments: [{ filename: 'a.bin', content: await eml(note, 'base64') }],
      }),
    'a quoted reply': (note) =>
      `Thanks <a@a.test>\n${note.replace(/.{50}/g, '$&\n').replace(/^/gm, '> > ')}`,
    json: posted('json'),
    slack: posted('slack'),
    teams: posted('teams'),
    discord: posted('discord'),
    'JSON that PHP or .NET logged in JSON': (note) =>
      JSON.stringify({
        body: JSON.stringify({ note })
          .replaceAll('/', '\\/')
          .replaceAll('+', '\\u002B')
          .replace('—', '\\u2014'),
      }),
    'a chat on one line': (note) =>
      `Remit APP 14:03 ${note.replaceAll('\n', ' ')} Ann 14:05 thanks`,
    'UTF-16': (note) => Buffer.from(`\uFEFF${note.replaceAll('\n', '\r\n')}`, 'utf16le'),
    'the wrong character set': (note) => Buffer.from(note).toString('latin1'),
  }),
)('a checkpoint is found in %s', async (_, keep) => {
  for (const note of notes) expect(found(await keep(note))).toEqual([note]);
});

test('an mbox gives each of its checkpoints once', async () => {
  const letters = await Promise.all(
    [...notes, notes[0]].map((note, at) => eml(note, at % 2 ? 'base64' : 'quoted-printable')),
  );
  const mbox = letters
    .map((letter) => `From a@a.test Thu Jan  1 00:00:00 2027\n${letter}\n`)
    .join('');
  expect(found(mbox).toSorted()).toEqual(notes.toSorted());
});

test('a note with any one character lost or changed, or cut short, is called damaged', () => {
  const note = notes[9];
  for (const { index } of note.matchAll(/[A-Za-z0-9+/]/g)) {
    const [before, after] = [note.slice(0, index), note.slice(index + 1)];
    const damaged = [before + after, before + (note[index] === '7' ? '8' : '7') + after];
    for (const text of index > 18 ? [...damaged, before] : damaged)
      expect(opened(text), text).toEqual([expect.any(String)]);
  }
});

test('a code may be typed loosely, and a slip is never taken for a rewrite', () => {
  for (const note of notes) {
    const code = checkpointCode(note);
    const [label, groups] = code.split('\n');
    const size = Number(note.split('\n')[1]);
    for (const typed of [
      code.toLowerCase(),
      `${label} ${groups.replaceAll(' ', '')}`,
      `checkpoint code ${size.toLocaleString('en')}\r\n${groups.replaceAll(' ', '-').replaceAll('0', 'O').replaceAll('1', 'l')}`,
      `${size}: ${groups}`,
    ])
      expect(opened(typed), typed).toMatchObject([{ size }]);
  }
  const code = checkpointCode(notes[9]);
  for (const { index } of code.matchAll(/[0-9A-Z](?![a-z])/g)) {
    const [before, after] = [code.slice(0, index), code.slice(index + 1)];
    for (const typed of [before + after, before + (code[index] === '7' ? '8' : '7') + after])
      expect(opened(typed), typed).toEqual(['mistyped']);
  }
  expect(found(`Your checkpoint code is in the report. The key is ${signer.verifierKey}`)).toEqual(
    [],
  );
});

test('the longest stretch runs from the first traffic after one checkpoint to the last before the next', () => {
  const root = randomBytes(32);
  const stretchWith = (...sizes) => {
    const held = sizes.map((size) => ({ name: 'kept', note: signer.sign(size, root) }));
    const witnesses = new Witnesses(held, signer.verifierKey, new Faults());
    for (const [index, minute] of [0, 10, 500, 520, 525, 526].entries()) {
      witnesses.follow({
        type: 'decision',
        reason: 'ok',
        time: new Date(minute * 60_000).toISOString(),
      });
      witnesses.check(index + 1, root);
    }
    const { seconds, count, covered_later } = witnesses.held.longest_stretch;
    return [seconds / 60, count, covered_later];
  };
  expect(stretchWith(2, 4, 6)).toEqual([20, 2, true]);
  expect(stretchWith(2, 2)).toEqual([26, 4, false]);
  expect(stretchWith(6)).toEqual([526, 6, true]);
});

let engagement, report, bundle;

beforeAll(async () => {
  engagement = await Engagement.authorized();
  report = join(scratch(), 'report.html');
  await engagement.must('report', '--out', report);
  bundle = await bundleOf(engagement);
}, 120_000);

const verifyWith = (path) =>
  verifyText(bundle.text, engagement.key.line, { saved: readSaved(path) });

test("a folder's unrelated files are named, and a damaged or foreign checkpoint fails", async () => {
  const folder = scratch();
  expect(() => readSaved(folder)).toThrow('empty folder');
  writeFileSync(join(folder, 'logo.png'), randomBytes(5000));
  writeFileSync(join(folder, 'bundle.jsonl'), bundle.text);
  expect((await verifyWith(folder)).faults[0].message).toContain('holds no checkpoint');
  mkdirSync(join(folder, 'cur'));
  const note = bundle.header.checkpoint;
  for (const name of ['a', 'cur/b']) writeFileSync(join(folder, name), await eml(note, 'base64'));
  const result = await verifyWith(folder);
  expect(result).toMatchObject({ ok: true, held: { agree: 1 } });
  expect(wordingOf(result).statement.join('\n')).toMatch(
    /found in 2 files: .*bundle\.jsonl, .*logo\.png/,
  );
  writeFileSync(join(folder, 'cut.txt'), note + note.slice(0, -20));
  writeFileSync(join(folder, 'other.txt'), notes[0]);
  writeFileSync(join(folder, 'typed.txt'), checkpointCode(notes[0]));
  expect((await verifyWith(folder)).faults.map(({ message }) => message)).toEqual([
    expect.stringContaining('cut.txt holds a damaged checkpoint'),
    expect.stringContaining('other.txt was signed by another key'),
    expect.stringContaining('typed.txt was signed by another key'),
  ]);
});

test.skipIf(!CHROMIUM)(
  "the report's checkpoint works from its page and from its PDF",
  { timeout: 180_000 },
  async () => {
    const browser = await chromium.launch({ executablePath: CHROMIUM });
    const texts = [readFileSync(report)];
    try {
      const page = await browser.newPage();
      await page.goto(pathToFileURL(report).href);
      texts.push(await page.innerText('body'));
      for (const format of ['A4', 'A5']) {
        const pdf = saved(await page.pdf({ format }), 'report.pdf');
        for (const flags of [[], ['-layout'], ['-raw']])
          texts.push(execFileSync('pdftotext', [...flags, pdf, '-']));
        expect((await verifyWith(pdf)).faults[0].message).toContain('From a PDF');
      }
    } finally {
      await browser.close();
    }
    for (const text of texts) {
      const [note, code, ...more] = found(text);
      expect(more).toEqual([]);
      for (const each of [note, code]) {
        const result = await verifyText(bundle.text, engagement.key.line, {
          saved: [{ name: 'report', note: each }],
        });
        expect(result).toMatchObject({ ok: true, held: { agree: 1 } });
      }
    }
  },
);
