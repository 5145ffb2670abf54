import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { fromNow, NO_DNS, sshKey } from '../support/engagement.js';
import { jsonLines, REMIT, run, scratch } from '../support/run.js';

const DAY = 86_400_000;

function hunter() {
  const cwd = scratch();
  const remit = (...args) => run([...REMIT, ...args], { cwd });
  const read = (name) => readFileSync(join(cwd, name), 'utf8');
  const write = (name, text) => writeFileSync(join(cwd, name), text);
  const withScope =
    (...command) =>
    (lines, ...flags) => {
      write('scope.txt', lines.join('\n'));
      return remit(...command, 'scope.txt', '--yes', ...NO_DNS, ...flags);
    };
  return {
    cwd,
    remit,
    read,
    write,
    init: withScope('init', '--bounty'),
    renew: withScope('renew'),
    edit: (name, from, to) => write(name, read(name).replace(from, to)),
    reasons: async (...targets) =>
      jsonLines((await remit('check', '--json', ...targets)).stdout).map(({ reason }) => reason),
  };
}

const UNREAD = '!pay.(a|b.one.test';
const REVIEWS = /^needs_review:\n(?: .*\n)*/m;

test('one command authorizes a programme for 30 days, with no key to hand', async () => {
  const { init, read, reasons, remit } = hunter();
  const result = await init(['*.one.test', '!pay.one.test']);
  expect(result.status, result.output).toBe(0);
  expect(result.stdout).toMatch(/attested by .* transcription of scope\.txt/);
  const { start, end } = parse(read('roe.yaml')).time_window;
  expect(Date.parse(end) - Date.parse(start)).toBe(30 * DAY);
  expect(await reasons('a.one.test', 'pay.one.test')).toEqual(['ok', 'out_of_scope']);
  expect(await reasons('a.one.test', '--at', fromNow(31 * 86_400))).toEqual(['expired']);
  expect((await remit('verify')).status).toBe(0);
  expect((await init(['two.test'])).stderr).toContain('remit renew');
});

test("renewing takes the programme's changes and keeps the hunter's", async () => {
  const { init, renew, edit, read, reasons } = hunter();
  await init(['*.one.test', 'old.two.test', '*.gone.test', '!pay.one.test']);
  edit('roe.yaml', /^rules_of_engagement:\n/m, '# mine\n$&  rate: {per_host: 2/s}\n');
  edit(
    'roe.yaml',
    /^out_of_scope_targets:\n(?: .*\n)*/m,
    'out_of_scope_targets: [slow.one.test]\n',
  );
  edit('roe.yaml', '"*.gone.test"', 'app.gone.test\n  - own.three.test');
  const result = await renew(['*.one.test', 'new.two.test', '!pay.one.test', '!hr.one.test']);
  expect(result.status, result.output).toBe(0);
  expect(result.stdout).toMatch(/Now in scope: new\.two\.test/);
  expect(result.stdout).toMatch(/No longer in scope: old\.two\.test/);
  expect(result.stdout).toMatch(/Your own inclusions.*\n {2}own\.three\.test\n/);
  expect(read('roe.yaml')).toMatch(/# mine\nrules_of_engagement:\n {2}rate: \{per_host: 2\/s\}/);
  expect(await reasons('new.two.test', 'own.three.test')).toEqual(['ok', 'ok']);
  const refused = ['old.two.test', 'app.gone.test', 'hr.one.test', 'slow.one.test', 'pay.one.test'];
  expect(await reasons(...refused)).toEqual(refused.map(() => 'out_of_scope'));
});

test('an unread exclusion blocks until it is resolved, and then stays resolved', async () => {
  const { init, renew, edit, reasons } = hunter();
  const scope = ['app.two.test', UNREAD];
  const blocked = await init(scope);
  expect(blocked.status).toBe(1);
  expect(blocked.stderr).toContain('Correct roe.yaml, then run: remit renew scope.txt');
  expect(await reasons('app.two.test')).toEqual(['unauthorized']);
  edit('roe.yaml', REVIEWS, '');
  expect((await renew(scope)).status).toBe(0);
  expect((await renew(['# updated on 2026-06-01', 'new.two.test', ...scope])).status).toBe(0);
  expect(await reasons('new.two.test')).toEqual(['ok']);
});

test('a renewal that is blocked or fails leaves the ROE in force', async () => {
  const { cwd, init, renew, edit, read, reasons } = hunter();
  await init(['app.two.test']);
  const before = read('roe.yaml');
  expect((await renew(['new.two.test'], '--key', sshKey('x@one.test').path)).status).toBe(1);
  expect((await renew([])).status).toBe(1);
  expect((await renew(['new.two.test', UNREAD])).stderr).toContain('Correct .remit/renewal.yaml');
  expect(read('roe.yaml')).toBe(before);
  expect(await reasons('app.two.test', 'new.two.test')).toEqual(['ok', 'out_of_scope']);
  edit('.remit/renewal.yaml', REVIEWS, '');
  expect((await renew(['new.two.test', UNREAD])).status).toBe(0);
  expect(await reasons('app.two.test', 'new.two.test')).toEqual(['out_of_scope', 'ok']);
  expect(existsSync(join(cwd, '.remit/renewal.yaml'))).toBe(false);
});

test('an expired ROE is renewed, from a new download of the same name', async () => {
  const { cwd, write, remit, reasons } = hunter();
  write('scope.txt', 'app.two.test');
  write('past.cjs', `const now = Date.now; Date.now = () => now() - ${40 * DAY};`);
  const [node, main] = REMIT;
  await run([node, '-r', './past.cjs', main, 'init', '--bounty', 'scope.txt'], { cwd });
  expect(await reasons('app.two.test')).toEqual(['expired']);
  const download = join(scratch(), 'scope.txt');
  writeFileSync(download, 'app.two.test\nnew.two.test');
  const result = await remit('renew', download);
  expect(result.status, result.output).toBe(0);
  expect(await reasons('app.two.test', 'new.two.test')).toEqual(['ok', 'ok']);
});

test("a bad download does not cost the hunter's edits", async () => {
  const { init, renew, edit, reasons } = hunter();
  await init(['*.one.test', 'app.two.test']);
  edit('roe.yaml', '"*.one.test"', 'app.one.test');
  expect((await renew([])).status).toBe(1);
  expect((await renew(['*.one.test', 'app.two.test'])).status).toBe(0);
  expect(await reasons('app.one.test', 'api.one.test')).toEqual(['ok', 'out_of_scope']);
});

test("a programme's JSON is authorized without a warning, and another's is refused", async () => {
  const { write, remit } = hunter();
  for (const name of ['one', 'two']) {
    const targets = { in_scope: [{ asset_identifier: `${name}.test`, asset_type: 'URL' }] };
    write(`${name}.json`, JSON.stringify({ name, submission_state: 'open', targets }));
  }
  const { status, output } = await remit('init', '--bounty', 'one.json');
  expect([status, output]).toEqual([0, expect.not.stringContaining('warning')]);
  expect((await remit('renew', 'two.json')).stderr).toContain('this engagement is for "one"');
});

test('--json gives one object, whether or not the programme was authorized', async () => {
  const { init, renew } = hunter();
  const first = JSON.parse((await init(['one.test'], '--json')).stdout);
  expect(first).toMatchObject({
    authorized: true,
    changes: null,
    record: { assurance: 'attested' },
  });
  const next = JSON.parse((await renew(['one.test', 'two.test'], '--json')).stdout);
  expect(next).toMatchObject({ authorized: true, changes: [{ effect: 'widens' }] });
  const blocked = await renew(['one.test', UNREAD], '--json');
  expect(blocked.status).toBe(1);
  expect(JSON.parse(blocked.stdout)).toMatchObject({
    authorized: false,
    draft: '.remit/renewal.yaml',
    needs_review: [{ blocks: true }],
    record: null,
  });
});
