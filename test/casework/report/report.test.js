import { hash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { ReachFold } from '../../../dist/casework/report/model/reach.js';
import { gatherReport } from '../../../dist/casework/report/model/report.js';
import { TimelineFold } from '../../../dist/casework/report/model/timeline.js';
import { TrafficFold } from '../../../dist/casework/report/model/traffic.js';
import { FORMATS, formatOf, RENDERERS, writeReport } from '../../../dist/casework/report/write.js';
import { compileScope } from '../../../dist/policy/scope/scope.js';
import { Engagement } from '../../support/engagement.js';
import { decision } from '../../support/fill-ledger.js';
import { inLedger, PASSWORD, PUBLIC, REDACTED, RESTRICTED, reported } from './reported.js';
import { sarifErrors } from './sarif-schema.js';

let engagement;
let report;
beforeAll(async () => {
  engagement = await reported();
  report = await inLedger(engagement, gatherReport);
});

test('observations and false positives are apart, and never counted', () => {
  expect(report.findings.map(({ id }) => id)).toEqual(['F-2', 'F-1']);
  expect(report.severities).toEqual({ critical: 0, high: 1, medium: 0, low: 1, info: 0 });
  expect(report.engagement.observations.map(({ id }) => id)).toEqual(['O-1']);
  for (const format of ['sarif', 'csv']) expect(RENDERERS[format](report)).not.toMatch(/O-1|F-3/);
});

test('an entry is untouched unless traffic went to it, and advice is not traffic', () => {
  const { coverage, traffic, refusals } = report.engagement;
  expect(coverage.untouched).toEqual(['https://shop.acme.test/admin', '192.0.2.0/24 (port 22)']);
  expect(coverage.totals).toMatchObject({ tested: 2, pending: 1, skipped: 3 });
  expect(traffic).toMatchObject({ requests: 2, blocked: 1, advisory: { allowed: 1, refused: 1 } });
  expect(refusals.reasons).toEqual({ out_of_scope: { blocked: 1, advisory: 1 } });
  expect(RENDERERS.markdown(report)).toContain('2 questions about targets, and said no to 1.');
});

test.each(Object.keys(RENDERERS))('%s holds nothing restricted', (format) => {
  const text = RENDERERS[format](report);
  expect([text.includes(RESTRICTED), text.includes(PASSWORD)]).toEqual([false, false]);
  if (format === 'sarif' || format === 'csv') return;
  for (const shown of [REDACTED, PUBLIC, 'We saw', 'Not today', 'Counsel asked', 'tester1'])
    expect(text).toContain(shown);
});

test('a restricted proof with no copy is shown, masked', () => {
  for (const part of ['Cited as it is: password=[', report.findings[1].proofs[0].digest])
    expect(RENDERERS.html(report)).toContain(part);
});

test('a public report has what is due, with public evidence and nothing of the ROE', async () => {
  const open = await inLedger(engagement, (...both) => gatherReport(...both, { public: true }));
  expect(open.findings.map(({ id }) => id)).toEqual(['F-2']);
  expect(RENDERERS.html(open)).toContain(PUBLIC);
  for (const format of Object.keys(RENDERERS))
    expect(RENDERERS[format](open)).not.toMatch(/heron|otter|acme|::probe|banner|bucket/i);
});

test('SARIF validates against the 2.1.0 schema', () => {
  const sarif = JSON.parse(RENDERERS.sarif(report));
  expect(sarifErrors(sarif)).toEqual([]);
  expect(sarif.runs[0].results.map(({ level }) => level)).toEqual(['error', 'note']);
  sarif.runs[0].results[0].level = 'high';
  expect(sarifErrors(sarif)).not.toEqual([]);
});

test('SARIF says what GitHub and DefectDojo read, where they read it', () => {
  const finding = {
    ...report.findings[0],
    ...{ severity: 'low', status: 'accepted', cvss: { vector: 'v', score: 9.8 } },
    ...{ description: 'long '.repeat(300), impact: 'Harm', steps: 'Do this', fix: 'Mend it' },
    locations: ['https://app.acme.test:8443/a:b/c?d', 'app.acme.test:22'],
  };
  const findings = [finding, { ...finding, id: 'F-8', locations: ['[::1]:22'], host: '::1' }];
  findings.push({ ...finding, id: 'F-9', status: 'fixed' });
  const sarif = JSON.parse(RENDERERS.sarif({ ...report, findings }));
  expect(sarifErrors(sarif)).toEqual([]);
  const [{ results, tool }] = sarif.runs;
  const places = results.flatMap(({ locations }) => locations.map((each) => each.physicalLocation));
  expect(places.map(({ artifactLocation }) => artifactLocation.uri)).toEqual([
    'app.acme.test_8443/a_b/c',
    '__1',
  ]);
  const [rule] = tool.driver.rules;
  expect(rule.properties['security-severity']).toBe('2.0');
  expect(rule.properties.tags).toContain('risk-accepted');
  expect(rule.fullDescription.text.length).toBeLessThanOrEqual(1000);
  expect(results[0].suppressions).toBeUndefined();
  expect(results[0].fixes[0].description.text).toBe('Mend it');
  for (const part of [finding.description, 'Harm', 'Do this', 'Mend it', ...finding.locations]) {
    expect(rule.help.text).toContain(part);
    expect(places[0].region.snippet.text).toContain(part);
  }
});

test('the command writes a file or prints', async () => {
  const { stdout, stderr } = await engagement.must('report');
  expect(stdout).toBe(`Wrote ${engagement.path('report.html')}, with 2 findings.\n`);
  expect(stderr).not.toContain('not printed');
  const { records, checkpoint } = (await engagement.json('report')).engagement;
  expect(checkpoint.split('\n')[1]).toBe(String(records));
  const names = ['a.HTM', 'a.md', 'a.json', 'a.sarif.json', 'a.csv', 'a.docx'];
  expect(names.map(formatOf)).toEqual(FORMATS);
  expect(() => formatOf('a.pdf')).toThrow('print it from a browser');
});

test('a public report is refused while nothing is due', async () => {
  const fresh = await Engagement.authorized();
  const { status, stderr } = await fresh.remit('report', '--public', '--out', 'p.html');
  expect([status, existsSync(join(fresh.work, 'p.html'))]).toEqual([1, false]);
  expect(stderr).toContain('No finding may be published yet');
});

test('the ROE and the submitted report are never written over', () =>
  inLedger(engagement, async (found, ledger) => {
    const write = (out) => writeReport(found, ledger, { format: 'html', out });
    await expect(write(found.roe)).rejects.toThrow('belongs to the engagement');
    const { path, sha256 } = await write(engagement.path('final.html'));
    await ledger.record({ type: 'close', report: sha256 });
    await expect(write(path)).rejects.toThrow('the report that was submitted');
    expect(hash('sha256', readFileSync(path))).toBe(sha256);
  }));

test('a flood of refused hosts is counted, and hides no tested host', () => {
  const reach = new ReachFold(compileScope({ in_scope_targets: ['app.lab.test'] }).included);
  const traffic = new TrafficFold();
  const time = '2026-06-02T10:00:00.000Z';
  for (let index = 0; index <= 12_000; index++) {
    const refused = index < 12_000 && { host: `h${index}.test`, reason: 'out_of_scope' };
    for (const fold of [reach, traffic]) fold.add(decision({ index, time, ...refused }));
  }
  const { items, more } = traffic.refusals().blocked;
  expect([items.length, more]).toEqual([500, 11_500]);
  expect(reach.result()).toMatchObject({
    totals: { tested: 1, skipped: 10_000 },
    uncounted_records: 2000,
    untouched: [],
  });
});

test('the timeline agrees with a plain count, however long the engagement', () => {
  const times = Array.from({ length: 900 }, (_, at) => 1_780_000_000_123 + at ** 3 * 50);
  const fold = new TimelineFold();
  for (const time of times) fold.add(time, true);
  const { bucket_seconds: seconds, buckets } = fold.result();
  const within = (from) => times.filter((t) => from <= t && t < from + seconds * 1000).length;
  const counts = buckets.map(({ allowed }) => allowed);
  expect(counts).toEqual(buckets.map(({ start }) => within(Date.parse(start))));
  expect([counts.reduce((a, b) => a + b), counts.length <= 72]).toEqual([900, true]);
});
