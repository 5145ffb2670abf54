// A tester writes findings up from captured traffic, and the report shows their proof.
import { once } from 'node:events';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer, get } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { draftText, editOf, readDraft } from '../../dist/casework/evidence/finding-draft.js';
import { excerptOf } from '../../dist/casework/evidence/finding-excerpt.js';
import { Engagement, UNLIMITED } from '../support/engagement.js';
import { REMIT } from '../support/run.js';
import { openShell, QUESTION } from '../support/shell.js';
import { openTerminal } from '../support/terminal.js';

const PNG =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const SESSION = 'planted7c1d9e0b44aa';
const rows = (from) => Array.from({ length: 150 }, (_, n) => `<p>Row ${from + n} of the page</p>`);
const PAGE = [...rows(0), '<h1>Order 1042 of another customer</h1>', ...rows(150)].join('\n');
const local = (name) => ({ host: `${name}.lab.test`, resolves_to: ['127.0.0.1'] });

let server;
beforeAll(async () => {
  server = createServer((_, response) => response.end(PAGE));
  await once(server.listen(0, '127.0.0.1'), 'listening');
});
afterAll(() => server.close());

/** An engagement with one exchange for each host, and `shot.png` in its work folder. */
async function tested(fields) {
  const in_scope_targets = ['app', 'api', 'idle'].map(local);
  const lab = await Engagement.authorized({ ...UNLIMITED, in_scope_targets, ...fields });
  const proxy = await lab.proxy(
    '--hosts',
    lab.write('hosts', '127.0.0.1 app.lab.test api.lab.test'),
  );
  for (const name of ['app', 'api']) {
    const host = `${name}.lab.test:${server.address().port}`;
    const headers = { host, cookie: `session=${SESSION}` };
    const request = { host: '127.0.0.1', port: proxy.port, headers, agent: false };
    const [response] = await once(get({ ...request, path: `http://${host}/orders` }), 'response');
    await once(response.resume(), 'end');
  }
  await proxy.end();
  const captures = await lab.log('--type', 'capture');
  const [app, api] = ['app', 'api'].map(
    (name) => `${captures.find(({ host }) => host === `${name}.lab.test`).index}`,
  );
  const file = (name, bytes) => writeFileSync(join(lab.work, name), bytes);
  file('shot.png', Buffer.from(PNG, 'base64'));
  const add = (title, ...flags) =>
    lab.remit('finding', 'add', '--title', title, '--severity', 'medium', ...flags);
  const reported = async (id) => (await lab.json('report')).findings.find((each) => each.id === id);
  return { lab, app, api, file, add, reported };
}

const partsOf = ({ shown }, how) =>
  shown.excerpt.flatMap(({ text, show }) => (show === how ? text : []));

test('one command gives a finding its proof and picture, before and after the close', async () => {
  const { lab, app, add, reported } = await tested();
  const fix = 'Set password_min_length: twelve and write to security@acme.example';
  const flags = ['--picture', 'shot.png', '--mark', 'Order 1042', '--fix', fix];
  const { status, stderr } = await add('Open orders', '--evidence', app, ...flags);
  expect([status, stderr]).toEqual([0, expect.not.stringContaining('secret')]);
  const earlier = `${(await lab.json('evidence', 'add', 'shot.png')).id}`;
  await add('With a picture from the vault', '--evidence', `${app},${earlier}`);
  const withheld = `${(await lab.json('evidence', 'add', 'shot.png')).id}`;
  await add('With a picture taken back', '--evidence', `${app},${withheld}`);
  await lab.must('evidence', 'classify', withheld, 'restricted');
  expect((await lab.must('close', '--dry-run')).stdout).toContain(`classify ${withheld} redacted`);

  for (const step of [['status'], ['close', '--yes']]) {
    await lab.must(...step);
    const { proofs, ...finding } = await reported('F-1');
    expect(finding.fix).toBe(fix);
    expect(partsOf(proofs[0], 'marked')).toEqual(['<h1>Order 1042 of another customer</h1>\n']);
    expect(partsOf(proofs[0], 'plain').join('')).toMatch(/^GET \S*\/orders.*HTTP\/1.1 200/s);
    expect(partsOf(proofs[0], 'folded').join('')).toMatch(/Row 100 .*Row 250 /s);
    expect(proofs[0].shown.excerpt.map(({ text }) => text).join('')).toContain(PAGE);
    expect(proofs[1].shown.picture).toEqual({ type: 'png', width: 1, height: 1, base64: PNG });
    expect((await reported('F-2')).proofs[1].shown.picture.base64).toBe(PNG);
    expect((await reported('F-3')).proofs[1].shown).toBeNull();
    await lab.must('report');
    const html = lab.read('report.html');
    for (const part of ['Order 1042 of another', `data:image/png;base64,${PNG}`, 'length: twelve'])
      expect(html.includes(part), part).toBe(true);
    expect(html.includes(SESSION)).toBe(false);
  }
  expect(lab.read('findings/final-report.html').includes(PNG)).toBe(true);
});

test('many hosts, a design finding, outside output, and a host that is excluded later', async () => {
  const { lab, app, api, file, add, reported } = await tested();
  const before = (await lab.log()).length;
  file('fake.png', '<svg onload="alert(1)"/>');
  for (const [flags, message] of [
    [['--target', 'app.lab.test', '--target', 'idle.lab.test'], 'traffic to idle.lab.test'],
    [['--target', 'app.lab.test', '--target', 'other.test'], 'other.test is outside the scope'],
    [['--picture', 'shot.png', '--picture', 'fake.png'], 'not a PNG, JPEG or GIF'],
    [['--mark', SESSION], 'The evidence has no'],
  ])
    expect((await add('Refused', '--evidence', app, ...flags)).stderr).toContain(message);
  expect(await lab.log()).toHaveLength(before);

  const { stderr } = await add(
    'No HSTS',
    '--evidence',
    `${app},${api}`,
    '--steps',
    `Use ${SESSION}.`,
  );
  expect(stderr).toContain('may be a secret in: steps');
  expect((await reported('F-1')).hosts).toEqual(['app.lab.test', 'api.lab.test']);
  expect((await lab.remit('finding', 'edit', 'F-1', '--remove-evidence', api)).stderr).toContain(
    'no evidence of allowed traffic to api.lab.test',
  );
  await add('Sessions never end', '--design', '--severity', 'high');
  expect(await reported('F-2')).toMatchObject({ design: true, hosts: [], proofs: [] });

  file('scan.txt', 'TLS 1.0 is offered');
  const outside = await lab.json('evidence', 'add', 'scan.txt', '--target', 'app.lab.test');
  await add('Old TLS', '--evidence', `${outside.id}`);
  expect((await reported('F-3')).proofs).toMatchObject([
    { carried: false, record: null, scope_ref: null, state: 'shown' },
  ]);
  const unreached = await lab.json('evidence', 'add', 'scan.txt', '--target', 'idle.lab.test');
  expect((await add('Old TLS', '--evidence', `${unreached.id}`)).stderr).toContain('There is none');

  const result = (n) => ({
    'template-id': 't',
    info: { name: 'Listing', severity: 'low' },
    'matched-at': `http://app.lab.test/${n}`,
  });
  file('n.jsonl', [1, 2, 3, 4].map((n) => JSON.stringify(result(n))).join('\n'));
  await lab.must('finding', 'import', 'n.jsonl');
  expect((await reported('F-4')).proofs.map(({ state, carried }) => `${state} ${carried}`)).toEqual(
    [...['shown false', 'shown false', 'shown false', 'repeated false']],
  );

  await lab.amend({ in_scope_targets: [local('app')], out_of_scope_targets: ['api.lab.test'] });
  await lab.must('finding', 'edit', 'F-1', '--impact', 'It can still be edited.');
  expect((await reported('F-1')).excluded).toEqual(['api.lab.test']);
  expect((await reported('F-3')).excluded).toEqual([]);
  expect((await lab.must('finding', 'list')).stdout).toContain(
    'No HSTS [no longer in scope: api.lab.test]',
  );
});

test('a retest says fixed or not, and only with new proof', async () => {
  const first = await tested();
  first.file('f.md', '# Open orders\n\nSee:\n\n![The order](shot.png)\n');
  await first.lab.must('finding', 'add', 'f.md', '--severity', 'low', '--evidence', first.app);
  const again = await first.lab.json('finding', 'edit', 'F-1', 'f.md');
  expect(again.proofs).toHaveLength(2);
  await first.add('No HSTS', '--evidence', `${first.app},${first.api}`);
  await first.add('Left for later', '--evidence', first.app);
  await first.add('Mistaken', '--evidence', first.app, '--status', 'false_positive');
  await first.lab.must('close', '--yes');
  expect((await first.lab.remit('retest', first.lab.folder)).stderr).toContain(
    'its own signed ROE',
  );

  const { lab, app, add, reported } = await tested({ engagement_id: 'ACME-RETEST' });
  await add('New this time', '--evidence', app);
  expect((await lab.must('retest', first.lab.folder)).stdout).toContain('Carried 3 findings');
  expect((await lab.must('retest', first.lab.folder)).stdout).toContain('Carried 0 findings');
  const edit = (id, status, ...more) =>
    lab.remit('finding', 'edit', id, '--status', status, ...more);
  expect((await edit('F-4', 'fixed')).stderr).toContain('needs new proof');
  expect((await edit('F-2', 'fixed', '--evidence', app)).stderr).toContain('none for api.lab.test');
  await edit('F-2', 'open', '--evidence', app);
  await edit('F-4', 'fixed', '--evidence', app);
  expect(await reported('F-4')).toMatchObject({
    title: 'Open orders',
    description: 'See:\n\n(The earlier report has a picture here.)',
    retest: { engagement: 'ACME-TEST', id: 'F-1', result: 'fixed' },
    proofs: [{ evidence: Number(app), state: 'shown' }],
    excluded: [],
  });
  expect((await reported('F-2')).retest.result).toBe('not_fixed');
  expect(await reported('F-3')).toMatchObject({ retest: { result: 'pending' }, proofs: [] });
});

/** An editor that needs its terminal. It runs each line that is typed as a script of sed. */
const EDITOR = `test -t 1 && printf 'editor> ' && read -r script && sed -i "$script" "$1"`;

test('a finding is written in the editor, and a mistake loses nothing', async () => {
  const { lab, app, file } = await tested();
  file('editor', EDITOR);
  const remit = ['env', `VISUAL='sh ${lab.work}/editor'`, ...REMIT, '-C', lab.folder];
  const terminal = await openTerminal(remit, lab.work);
  const answer = async (pattern, line) => {
    await terminal.shows(pattern);
    await terminal.type(`${line}\n`);
  };
  await terminal.run(`remit finding add --evidence ${app}`);
  await answer(/editor>\s*$/, 's/^# $/# Open orders/; s/^## Steps/&\\n![The order](shot.png)/');
  await answer(/Rate it.*\n.*Edit it again.*\s*$/, 'y');
  await answer(/editor>\s*$/, 's/^severity:/& High/');
  await terminal.shows(/Added F-1 \(high, open\): Open orders/);
  const { steps, proofs } = await lab.json('finding', 'show', 'F-1');
  expect(steps).toBe(`![The order](evidence:${proofs[1].evidence})`);

  await terminal.run('remit finding edit F-1');
  await answer(/editor>\s*$/, 's/^## Fix/&\\nCheck the **owner**./; s/^cwe:/& many/');
  await answer(/Edit it again.*\s*$/, 'n');
  await terminal.shows(/Your text is in/);
  const draft = readdirSync(lab.path('findings')).find((name) => name.startsWith('draft-'));
  await lab.must('finding', 'edit', 'F-1', lab.path(`findings/${draft}`), '--cwe', '639');
  expect(await lab.json('finding', 'show', 'F-1')).toMatchObject({
    ...{ fix: 'Check the **owner**.', cwe: 639, severity: 'high', steps, proofs },
  });
});

test('in a shell, the editor opens outside, and a link opens no file there', async () => {
  const { lab, app, file } = await tested();
  file('editor', EDITOR);
  mkdirSync(lab.path('shots'));
  lab.write('shots/a.png', Buffer.from(PNG, 'base64'));
  const remit = ['env', `VISUAL='sh ${lab.work}/editor'`, ...REMIT];
  const shell = await openShell(lab, { remit });
  lab.write('work/shot.png', Buffer.from(PNG, 'base64'));
  const start = `remit finding add --evidence ${app} --severity low`;
  expect(await shell.run(`${start} --title A --steps '![](shots/a.png)'`, 'y')).toContain(
    'also give the picture',
  );
  await shell.start(`${start} --picture shot.png`);
  await shell.shows(QUESTION);
  await shell.keys(QUESTION.exec(await shell.screen())[1]);
  await shell.shows(/editor>\s*$/);
  await shell.type('s/^# $/# From the shell/; s,^## Steps,&\\n![Seen](shot.png),\n');
  await shell.shows(/Added F-1 \(low, open\): From the shell/);
  expect((await lab.json('finding', 'show', 'F-1')).steps).toMatch(/^!\[Seen\]\(evidence:\d+\)$/);
});

test('a draft reads back as it was written, and as people write one', () => {
  const draft = {
    ...{ title: 'A # in it', severity: 'low', cvss: 'CVSS:3.1/AV:N', cwe: 'CWE-79', design: true },
    ...{ evidence: [4, 12], target: ['[::1]:80', 'http://a.test/x,y'], marks: ['a: #b', '1042'] },
    ...{ description: '```\n## Fix\n```\n\n### Detail', fix: '- one\n- two' },
  };
  expect(readDraft(draftText(draft))).toMatchObject(draft);
  for (const each of [draft, { title: 'Bare', evidence: [4] }])
    expect(editOf(each, readDraft(draftText(each)))).toEqual({});
  expect(
    readDraft(
      '---\nSeverity: High\ntarget: a.test, b.test\n---\n# T\nFirst.\n### Remediation:\nDo.',
    ),
  ).toEqual({
    ...{ title: 'T', severity: 'High', target: ['a.test', 'b.test'] },
    ...{ description: 'First.', fix: 'Do.' },
  });
  expect(() => readDraft('---\nseverty: high\n---\n')).toThrow('"severty" is not one of');
});

test('with no marks, what came back is marked, even within one very long line', () => {
  const filler = '{"id":7},'.repeat(100_000);
  const text = `GET /?q=%3Cb%3Ehello HTTP/1.1\nHost: a\n\nHTTP/1.1 200 OK\n\n${filler}<b>hello${filler}`;
  const parts = excerptOf(text, true, {});
  expect(parts.map((part) => part.text).join('') === text).toBe(true);
  const shown = { excerpt: parts };
  expect(partsOf({ shown }, 'marked')).toEqual([expect.stringContaining('<b>hello')]);
  expect(partsOf({ shown }, 'plain').join('').length).toBeLessThan(2000);
});
