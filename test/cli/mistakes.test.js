import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { maskText } from '../../src/casework/evidence/secrets.js';
import { Engagement, NO_DNS } from '../support/engagement.js';
import { must, run } from '../support/run.js';

let engagement;
const taken = createServer((_, response) => response.end('open'));

beforeAll(async () => {
  engagement = await Engagement.authorized({ in_scope_targets: ['127.0.0.1'] });
  mkdirSync(join(engagement.work, 'folder'));
  writeFileSync(join(engagement.work, 'image'), Buffer.from([137, 80, 78, 71, 0, 1, 255, 254, 3]));
  await once(taken.listen(0, '127.0.0.1'), 'listening');
});
afterAll(() => taken.close());

test.each([
  ['stauts', 'Unknown command "stauts". Did you mean status?'],
  ['skips lsit', 'Unknown command "lsit". Use add, or none.'],
  ['status --jsno', 'Unknown option "--jsno". Did you mean --json?'],
  ['--json status', 'flags go after its name'],
  ['status --\x1b[31m', 'Unknown option'],
  ['approve 1', '--reason <text> is required.\nremit: For example: remit approve 12 --reason'],
  ['finding show', '<id> is missing'],
  ['log --tail', '--tail <n> needs its value'],
  ['stop --reason client called', '"called" is one argument too many. Put quotes'],
  ['finding -C folder list', 'Start one with "remit init"'],
  ['evidence add nothing', 'Cannot read nothing: there is no such file'],
  ['evidence add folder', 'Cannot read folder: it is a folder'],
  ['verify image', 'image is not a bundle'],
  ['init image', 'is a file. Name a folder'],
  ['init image/below', 'part of the path is a file'],
  ['log --tail ten', '"ten" is not a whole number'],
  ['finding show 9', 'There is no finding "9"'],
  ['log --since tuesday', 'Write it as 2026-06-02T10:00:00Z'],
  [`proxy --port TAKEN ${NO_DNS.join(' ')}`, 'it is in use. Choose another with --port'],
  ['log --out folder', 'Cannot write folder: it is a folder'],
  ['close --dry-run --out no/report.html', 'its folder does not exist'],
  ['ca --out ROE', 'it belongs to the engagement'],
  ['log --out -', 'is not the name of a file'],
  ['check', 'No target was given'],
  ['completion tcsh', 'is not one of: bash, zsh, fish'],
])('remit %j names the mistake', async (line, message) => {
  const known = { TAKEN: String(taken.address().port), ROE: engagement.path('roe.yaml') };
  const words = line.split(' ').map((word) => known[word] ?? word);
  const { status, stdout, stderr } = await engagement.remit(...words);
  expect(stderr).toContain(message);
  expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
  expect(stderr).toMatch(/^(?:remit: .*\n){1,3}$/);
  expect(stderr).not.toMatch(/\bE[A-Z]{4,}\b|fault in Remit/);
  expect(stderr).not.toContain('\x1b');
});

test('output that cannot be written is no fault in Remit', async () => {
  const full = await run(['sh', '-c', '"$@" > /dev/full', 'sh', ...engagement.command, 'status']);
  expect(full).toMatchObject({ status: 2, stderr: expect.stringMatching(/^.*disk is full.*\n$/) });
});

test('there are no escape codes in a pipe, or at a terminal with NO_COLOR', async () => {
  const line = ['--help', 'status', 'log'].map((each) => `${engagement.command.join(' ')} ${each}`);
  const piped = await must(['sh', '-c', line.join('&&')], {
    env: { FORCE_COLOR: '1', NO_COLOR: '' },
  });
  const env = { NO_COLOR: '1', TERM: 'xterm-256color' };
  const shown = await must(['script', '-qec', line.join('&&'), '/dev/null'], { env });
  for (const { output } of [piped, shown]) {
    expect(output).toContain('ACME-TEST');
    expect(output).not.toContain('\x1b');
  }
});

test("a URL's host and port are no secret, and what is around them still is", async () => {
  for (const url of ['http://[3fff::40]:8080/', 'http://a1b2c3d4.test/', 'http://auth.test:8080/a'])
    expect(await maskText(`see ${url}`)).toBe(`see ${url}`);
  expect(await maskText('http://[3fff::40]:8080/reset/a1b2c3d4e5?token=hunter22')).toBe(
    'http://[3fff::40]:8080/reset/[REDACTED]?token=[REDACTED]',
  );
  expect(await maskText('http://auth:1234@h.test/ pin:4321')).not.toMatch(/1234|4321/);
});

test('close warns of the files that Remit did not write, and no others', async () => {
  await engagement.sh(`curl http://127.0.0.1:${taken.address().port}/`);
  const [{ id }] = (await engagement.json('evidence', 'list', '--kind', 'http')).items;
  const finding = ['--title', 'Open page', '--severity', 'low', '--target', '127.0.0.1'];
  await engagement.must('finding', 'add', '--evidence', String(id), ...finding);
  await engagement.must('report');
  const warned = async () => (await engagement.json('close', '--dry-run')).not_covered;
  expect(await warned()).toEqual([]);
  const page = engagement.write('page.html', '<!doctype html>');
  const edited = engagement.write('findings/F-1.md', `${engagement.read('findings/F-1.md')}mine`);
  expect(await warned()).toEqual([page, edited]);
});

test('a pause is called a pause, and each act gives its record as JSON', async () => {
  const index = expect.any(Number);
  expect(await engagement.json('pause', '--reason', 'lunch')).toEqual({
    folder: engagement.folder,
    index,
    confirmation: { time: expect.any(String), unconfirmed: [], connections: 0, tools: 0 },
  });
  expect(await engagement.json('check', '127.0.0.1')).toMatchObject({
    reason: 'stopped',
    message: expect.stringMatching(/^The engagement is paused: "lunch"\./),
  });
  expect(await engagement.json('hold', '--reason', 'counsel')).toMatchObject({ held: true, index });
  expect(await engagement.json('hold', '--lift')).toEqual({ held: false, index, destroyed: 0 });
  expect(await engagement.json('support', 'add', 'sso.test', '--reason', 'sign-on')).toEqual({
    host: 'sso.test',
  });
  const { file, supersedes } = await engagement.json('amend');
  expect(file).toBe(engagement.path('amendment.yaml'));
  expect(await engagement.json('revoke')).toEqual({ revoked: [supersedes], index });
});
