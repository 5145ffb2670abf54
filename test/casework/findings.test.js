import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, get } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { engagementAt } from '../../dist/base/engagement.js';
import { publishable } from '../../dist/casework/evidence/disclosure.js';
import { readFindings } from '../../dist/casework/evidence/finding.js';
import { addFinding, editFinding } from '../../dist/casework/evidence/finding-add.js';
import { importFindings } from '../../dist/casework/evidence/finding-import.js';
import { advisoryOf, recordDisclosure } from '../../dist/casework/evidence/finding-publish.js';
import { scoreCvss } from '../../dist/casework/evidence/finding-rating.js';
import { Vault } from '../../dist/casework/evidence/vault.js';
import { gatherReport } from '../../dist/casework/report/model/report.js';
import { RENDERERS } from '../../dist/casework/report/write.js';
import { readResults } from '../../dist/casework/results/read.js';
import { openLedger } from '../../dist/ledger/open.js';
import { wholeBody } from '../../dist/records/content.js';
import { Engagement, UNLIMITED } from '../support/engagement.js';

const XSS = 'CVSS:3.1/AV:N/AC:L/PR:N/UI:R/S:C/C:L/I:L/A:N';
let lab, files, ledger, server, port, app, item, scan;

const add = (input) =>
  addFinding(files, ledger, { target: app, evidence: [item.app], severity: 'low', ...input });

function imported(name, text) {
  writeFileSync(join(lab.work, name), text);
  return importFindings(files, ledger, name, readResults(join(lab.work, name)));
}

beforeAll(async () => {
  server = createServer((_, response) => response.end('reached'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  ({ port } = server.address());
  app = `http://app.lab.test:${port}/`;
  const local = (host) => ({ host, resolves_to: ['127.0.0.1'] });
  lab = await Engagement.authorized({
    ...UNLIMITED,
    in_scope_targets: ['app', 'api', 'idle'].map((name) => local(`${name}.lab.test`)),
    supporting_hosts: [{ ...local('sso.lab.test'), reason: 'sign-on' }],
    disclosure: { days: 45 },
  });
  const hosts = ['--hosts', lab.write('hosts', '127.0.0.1 app.lab.test api.lab.test sso.lab.test')];
  const proxy = await lab.proxy(...hosts);
  for (const name of ['app', 'api', 'sso']) {
    const host = `${name}.lab.test:${port}`;
    const request = { host: '127.0.0.1', port: proxy.port, headers: { host }, agent: false };
    const [response] = await once(get({ ...request, path: `http://${host}/` }), 'response');
    await once(response.resume(), 'end');
  }
  await proxy.end();
  const nmap = ['nmap', '-sT', '-Pn', '-n', '-p', `1,${port}`, '-oX', '-', 'app.lab.test'];
  scan = (await lab.must('exec', ...lab.dns, ...hosts, '--', ...nmap)).stdout;
  await lab.must('check', 'idle.lab.test');
  await lab.must('stop', '--reason', 'testing is over');
  const captures = await lab.log('--type', 'capture');
  const of = (name) => captures.find(({ host }) => host === `${name}.lab.test`)?.index;
  item = {
    app: of('app'),
    api: of('api'),
    run: captures.find(({ kind }) => kind === 'command').index,
  };
  files = engagementAt(lab.folder);
  ledger = await openLedger(files);
}, 120_000);

afterAll(async () => {
  server.close();
  await ledger?.close();
});

// Vectors from FIRST's example documents for CVSS 3.1 and 4.0, and two ties.
test.each([
  ['3.1/AV:N/AC:L/PR:L/UI:N/S:C/C:L/I:L/A:N', 6.4],
  ['3.1/AV:N/AC:H/PR:N/UI:R/S:U/C:L/I:N/A:N', 3.1],
  ['3.1/AV:N/AC:L/PR:L/UI:N/S:C/C:H/I:H/A:H', 9.9],
  ['3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N', 7.5],
  ['3.1/AV:P/AC:L/PR:N/UI:N/S:C/C:H/I:H/A:H', 7.6],
  ['3.1/AV:L/AC:L/PR:H/UI:N/S:U/C:N/I:H/A:H', 6],
  ['4.0/AV:L/AC:L/AT:P/PR:L/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N', 7.3],
  ['4.0/AV:N/AC:L/AT:P/PR:N/UI:P/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N/E:U', 5.2],
  ['4.0/AV:N/AC:L/AT:N/PR:N/UI:A/VC:N/VI:N/VA:N/SC:L/SI:L/SA:N', 5.1],
  ['4.0/AV:P/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:H/SA:N/S:P/V:D', 8.3],
  ['4.0/AV:A/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:N/SC:N/SI:N/SA:N/MSI:S/S:P', 9.7],
  ['4.0/AV:L/AC:L/AT:N/PR:N/UI:P/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N/E:U/MUI:A', 5.7],
  ['4.0/AV:L/AC:L/AT:N/PR:L/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N/E:A/MVC:N/MVI:N/MVA:N', 0],
  // Exactly 8.55 and 5.65, which floating point makes 8.5 and 5.6 unless it is corrected.
  ['4.0/AV:N/AC:L/AT:N/PR:N/UI:P/VC:H/VI:L/VA:N/SC:H/SI:H/SA:H', 8.6],
  ['4.0/AV:L/AC:H/AT:N/PR:H/UI:N/VC:L/VI:N/VA:H/SC:N/SI:N/SA:N', 5.7],
  [
    '4.0/AV:N/AC:L/AT:P/PR:N/UI:N/VC:H/VI:L/VA:L/SC:N/SI:N/SA:N/CR:H/IR:L/AR:L/MAV:N/MAC:H/MVC:H/MVI:L/MVA:L',
    8.1,
  ],
])('CVSS:%s scores %d', (rest, score) => {
  expect(scoreCvss(`cvss:${rest.toLowerCase()}`)).toEqual({ vector: `CVSS:${rest}`, score });
});

test('a faulty vector is refused with its fault', () => {
  expect(() => scoreCvss('CVSS:3.1/AV:N')).toThrow('lacks AC, PR');
  expect(() => scoreCvss(`${XSS}/AV:L`)).toThrow('AV twice');
  expect(() => scoreCvss(XSS.replace('AC:L', 'AC:M'))).toThrow('AC is one of L, H');
  expect(() => scoreCvss('9.8')).toThrow('must start with');
});

test('a finding needs carried traffic to its own host, and a stop does not matter', async () => {
  const { finding } = await add({ title: 'By request' });
  expect(finding.proofs[0].scope_ref).toMatch(/^app\.lab\.test::/);
  const byRun = await add({ title: 'By command', evidence: [item.run] });
  expect((await lab.log('--tool', 'nmap')).map(({ index }) => index)).toContain(
    byRun.finding.proofs[0].record,
  );
  for (const evidence of [[], [item.app], [item.run]]) {
    await expect(add({ title: 'Other', target: 'api.lab.test', evidence })).rejects.toThrow(
      `These would do, the newest first: ${item.api}.`,
    );
  }
  await expect(add({ title: 'Asked only', target: 'idle.lab.test' })).rejects.toThrow(
    'There is none',
  );
  await expect(
    editFinding(files, ledger, finding.id, { removeEvidence: [item.app] }),
  ).rejects.toThrow('no evidence');
  for (const target of ['sso.lab.test', 'elsewhere.test']) {
    const seen = await add({ title: 'Seen', target });
    expect(seen.finding).toMatchObject({ kind: 'observation', proofs: [{ scope_ref: null }] });
  }
  expect((await lab.must('finding', 'list')).stdout).toMatch(/^2 findings\.\n\nObs.*\nO-1.*\nO-2/m);
});

test('duplicates merge, and lose nothing', async () => {
  const first = await add({ title: 'Reflected XSS', steps: 'One way', cwe: 'CWE-79' });
  const again = {
    title: 'reflected  xss',
    steps: 'Another',
    target: `${app}b`,
    evidence: [item.run],
  };
  const { fate, finding } = await add({ ...again, cvss: XSS, severity: undefined });
  expect(fate).toBe('merged');
  expect(finding).toMatchObject({
    id: first.finding.id,
    cwe: 79,
    severity: 'medium',
    cvss: { score: 6.1 },
    steps: 'One way\n\nAnother',
    description: 'Also rated low.',
    locations: [app, `${app}b`],
    proofs: [{ evidence: item.app }, { evidence: item.run }],
  });
});

test('writers that race get an ID each', async () => {
  const others = await Promise.all([1, 2, 3, 4].map(() => openLedger(files)));
  const input = { target: app, evidence: [item.app], severity: 'low' };
  const added = await Promise.all(
    others.map((other, n) => addFinding(files, other, { ...input, title: `Race ${n}` })),
  );
  await Promise.all(others.map((other) => other.close()));
  expect(new Set(added.map(({ finding }) => finding.id)).size).toBe(4);
  expect((await readFindings(ledger)).filter(({ title }) => /^Race/.test(title))).toHaveLength(4);
});

test("a person's words are kept with a warning, a program's are masked, and markup stays text", async () => {
  const { stdout, stderr } = await lab.must(
    ...['finding', 'add', '--json', '--severity', 'High', '--evidence', String(item.app)],
    ...['--title', '<img src=x> [a](b)', '--target', `${app}?token=planted9f8e7d6c5b4a`],
    ...['--steps', '- **One** <script>\n\nAuthorization: Bearer planted0a1b2c3d4e5f'],
  );
  expect(stderr).toContain('may be a secret in: steps, target');
  const copy = readFileSync(join(files.findings, `${JSON.parse(stdout).id}.md`), 'utf8');
  for (const text of [stdout, copy]) expect(text).toContain('Bearer planted0a1b2c3d4e5f');
  const { finding } = await add({
    title: 'By a model',
    steps: JSON.parse(stdout).steps,
    source: 'm',
  });
  expect(finding.steps).not.toContain('planted');
  expect(copy).toContain('\\<img src=x\\> \\[a\\](b)');
  expect(copy).toContain('\n- **One** \\<script\\>');
});

test('each imported result has a fate', async () => {
  const event = (url, more) =>
    JSON.stringify({
      'template-id': 'open-config',
      info: { name: 'Open config', severity: 'medium', classification: { 'cwe-id': ['cwe-200'] } },
      'matched-at': url,
      'matcher-status': true,
      ...more,
    });
  const lines = [app, `${app}x`, 'https://elsewhere.test/', 'idle.lab.test:443'].map((url) =>
    event(url),
  );
  lines.push(event(app, { 'matcher-status': false }), '{"template-id":');
  const { outcomes } = await imported('n.jsonl', lines.join('\r\n'));
  expect(outcomes.map(({ fate }) => fate).join()).toBe(
    'added,merged,observation,refused,skipped,refused',
  );
  const finding = (await readFindings(ledger)).find(({ id }) => id === outcomes[0].id);
  const kept = await (await Vault.open(ledger)).get(finding.proofs[1].evidence);
  expect([finding.cwe, kept.class, kept.decision.host]).toEqual([
    200,
    'restricted',
    'app.lab.test',
  ]);
  expect(kept.content.body.kept.toString()).toBe(lines[1]);

  expect(() => imported('cut.xml', scan.slice(0, -40))).toThrow('not well-formed');

  const at = (uri) => ({
    ruleIndex: 0,
    locations: [{ physicalLocation: { artifactLocation: { uri } } }],
  });
  const rules = [{ id: 'R1', name: 'Weak header', properties: { 'security-severity': '7.5' } }];
  const results = [at(app), at('src/a.js'), { ...at(app), kind: 'pass' }];
  const sarif = { version: '2.1.0', runs: [{ tool: { driver: { name: 'T', rules } }, results }] };
  const read = await imported('r.sarif', JSON.stringify(sarif));
  expect(read.outcomes.map(({ fate }) => fate).join()).toBe('added,refused,skipped');
  expect((await readFindings(ledger)).at(-1)).toMatchObject({ severity: 'high', source: 't:R1' });
  expect(() => imported('big.jsonl', `${lines[0]}\n`.repeat(10_001))).toThrow('limit of 10000');
});

test("nmap's open ports go to the report's table, and a closed port is no error", async () => {
  const before = await readFindings(ledger);
  const { stdout } = await lab.must('finding', 'import', lab.write('s.xml', scan));
  expect(stdout).toMatch(
    /^Left out \(1\): +The port is closed\.\n.*1 service, 1 left out, 0 refused/m,
  );
  expect(await readFindings(ledger)).toEqual(before);

  const entry = (id, cvss) =>
    `<table><elem key="id">${id}</elem><elem key="cvss">${cvss}</elem></table>`;
  const versioned = `<service name="http" product="Shop" version="1.2" method="probed"/>
    <script id="vulners" output=""><table key="cpe:/a:acme:shop:1.2">
    ${entry('CVE-2099-0001', 4.3)}${entry('CVE-2099-123456', 6.5)}${entry('X-1', 10)}</table></script>`;
  const deep = scan.replace(
    new RegExp(`(portid="${port}">.*?)(<service [^>]*>)?</port>`),
    `$1${versioned}</port>`,
  );
  await imported('v.xml', deep);
  expect((await readFindings(ledger)).at(-1)).toMatchObject({
    title: 'Known vulnerabilities in acme shop 1.2',
    severity: 'medium',
    description: expect.stringContaining('CVE-2099-123456 (CVSS 6.5)\nCVE-2099-0001 (CVSS 4.3)'),
  });
  const fatesOn = async (host) =>
    (await imported('s.xml', scan.replaceAll('app.lab.test', host))).outcomes
      .map(({ fate }) => fate)
      .join();
  expect(await fatesOn('app.lab.test')).toBe('skipped,service');
  expect(await fatesOn('idle.lab.test')).toBe('skipped,refused');
  expect(await fatesOn('elsewhere.test')).toBe('skipped,skipped');
  const report = await gatherReport(files, ledger);
  expect(report.engagement.services).toMatchObject([{ host: 'app.lab.test', port }]);
  expect(RENDERERS.markdown(report)).toContain(`| ${port}/tcp | http | Shop 1.2 |`);
});

test("Remit's own exports import again, and change no finding that is here", async () => {
  const text = {
    description: 'A [b] {0}',
    steps: 'c\nd',
    impact: 'e',
    fix: 'f',
    cwe: 79,
    cvss: XSS,
  };
  const { id } = (await add({ title: 'Round [trip]', status: 'accepted', ...text })).finding;
  await editFinding(files, ledger, id, { target: `api.lab.test:${port}`, evidence: [item.api] });
  await add({ title: 'Round and fixed', status: 'fixed' });
  const report = await gatherReport(files, ledger);
  const exported = (await lab.must('finding', 'export', id, '--json')).stdout;
  const said = ({ id, title, proofs, created, updated, ...rest }) => rest;
  const named = async (start) =>
    (await readFindings(ledger)).filter(({ title }) => title.startsWith(start)).map(said);
  const originals = await named('Round');
  const exports = [RENDERERS.sarif(report), RENDERERS.json(report), exported];
  for (const [n, file] of exports.entries()) {
    const { outcomes } = await imported('own', file.replaceAll('Round', `Copy ${n}`));
    expect(outcomes.filter(({ fate }) => fate === 'refused')).toEqual([]);
    expect(await named(`Copy ${n}`)).toEqual(originals.slice(0, file === exported ? 1 : 2));
  }
  await editFinding(files, ledger, id, { status: 'fixed' });
  const now = await named('');
  for (const file of exports) await imported('own', file);
  expect(await named('')).toEqual(now);
});

test('a public export waits for the agreed date, and holds public evidence only', async () => {
  const vault = await Vault.open(ledger);
  const file = (text, kind) =>
    vault.add({ kind: 'file', name: 'note', body: wholeBody(Buffer.from(text)) }, { class: kind });
  const evidence = [item.app, await file('for all', 'public'), await file('for us', 'redacted')];
  const { id } = (await add({ title: 'To publish', evidence })).finding;
  const set = async (change) => (await recordDisclosure(files, ledger, id, change)).finding;
  expect(await lab.remit('finding', 'export', id, '--public')).toMatchObject({
    status: 1,
    stdout: '',
  });

  await expect(set({ reportDate: '03/04/2020' })).rejects.toThrow('ambiguous');
  const byRoe = await set({ reportDate: '2020-01-01' });
  expect(byRoe.disclosure.agreed_publication_date).toBe('2020-02-15');
  await expect(set({ preset: 90 })).rejects.toThrow('--reason');
  await expect(set({ extend: '2020-02-01', why: 'sooner' })).rejects.toThrow('must end after');
  const finding = await set({ extend: 14, why: 'patch is late' });
  expect(finding.disclosure.extensions).toEqual([
    { from: '2020-02-15', to: '2020-02-29', why: 'patch is late' },
  ]);
  const day = Date.parse('2020-02-29');
  expect([publishable(finding, day - 1), publishable(finding, day)]).toEqual([false, true]);
  expect((await advisoryOf(ledger, finding, day - 1)).refused).toContain('before 2020-02-29');

  const copy = await lab.json('finding', 'export', id, '--public');
  expect(copy.evidence).toEqual([{ id: evidence[1], text: expect.stringContaining('for all') }]);
  expect((await lab.json('disclosure'))[0]).toMatchObject({ id, state: 'publishable' });
});
