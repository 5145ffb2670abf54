// Labels, from a tool's traffic to the report, before and after the close.
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Engagement } from '../../support/engagement.js';
import { startTarget } from '../../support/target.js';

const LABEL = /\[REDACTED-[\da-f]{6}\]/g;
const INPUT = "q=tea'+UNION+SELECT+name+FROM+users--";

async function captured(url, ...requests) {
  const engagement = await Engagement.authorized({ in_scope_targets: ['127.0.0.2'] });
  const words = requests.flatMap(([path, ...flags]) => ['--next', '-s', ...flags, url + path]);
  await engagement.must('exec', ...engagement.dns, '--', 'curl', ...words.slice(1));
  const captures = await engagement.log('--type', 'capture');
  const ids = captures.filter(({ kind }) => kind === 'http').map(({ index }) => String(index));
  const shown = async (id) => (await engagement.json('evidence', 'show', id, '--masked')).text;
  return { engagement, ids, shown };
}

test('a secret has one label in an engagement, and none can be guessed after it', async () => {
  const { url } = await startTarget(({ headers, method }, response) => {
    const session = decodeURIComponent(headers.cookie?.slice(4) ?? '');
    response.end(
      method === 'POST' ? 'Hello' : `<p>${session}</p><p>alice:wonderland tr0ub4dor</p>`,
    );
  }, '127.0.0.2');
  const first = [`/find?${INPUT}`, '-b', 'sid=first%2Fvisit'];
  const { engagement, ids, shown } = await captured(
    url,
    first,
    ['/find', '-b', 'sid=second%2Fvisit'],
    ['/login', '-d', 'user=bob&password=tr0ub4dor'],
  );
  await engagement.must(
    ...['finding', 'add', '--title', 'Injection', '--severity', 'high', '--target', '127.0.0.2'],
    ...ids.flatMap((id) => ['--evidence', id]),
  );
  const [one, two, login] = await Promise.all(ids.map(shown));
  expect(one).toContain(INPUT);
  const [session, echo, alice, bob] = one.match(LABEL);
  expect([echo, [bob]]).toEqual([session, login.match(LABEL)]);
  const [other] = two.match(LABEL);
  expect(two.match(LABEL)).toEqual([other, other, alice, bob]);
  expect(new Set([session, other, alice, bob]).size).toBe(4);

  const elsewhere = await captured(url, first);
  expect((await elsewhere.shown(elsewhere.ids[0])).match(LABEL)).not.toContain(session);

  const labelsInReport = async (name) => {
    await engagement.must('report', '--format', 'json', '--out', engagement.path(name));
    const report = engagement.read(name);
    expect(report).not.toMatch(/wonderland|tr0ub4dor|(?:first|second)\W+(?:2F)?visit/);
    return new Set(report.match(LABEL));
  };
  const key = engagement.path('.remit/keys/labels');
  expect(await labelsInReport('before.json')).toEqual(new Set([session, other, alice, bob]));
  expect(existsSync(key)).toBe(true);
  await engagement.must('close', '--yes');
  expect(await labelsInReport('after.json')).toEqual(new Set([session, other, alice, bob]));
  expect(existsSync(key)).toBe(false);
}, 180_000);

test('what is masked after it was marked is in no report', async () => {
  const { url } = await startTarget((_, response) => response.end('Owner: Bluebird'), '127.0.0.2');
  const { engagement, ids } = await captured(url, ['/order']);
  await engagement.must(
    ...['finding', 'add', '--title', 'Open orders', '--severity', 'high'],
    ...['--evidence', ids[0], '--mark', 'Owner: Bluebird'],
  );
  await engagement.must('evidence', 'redact', ids[0], '--mask', 'Bluebird');
  const leaks = [];
  for (const format of ['html', 'markdown', 'json', 'sarif', 'csv']) {
    const { stdout } = await engagement.must('report', '--format', format);
    if (stdout.includes('Bluebird')) leaks.push(format);
  }
  expect(leaks).toEqual([]);
  expect((await engagement.must('finding', 'export', 'F-1', '--json')).stdout).not.toContain(
    'Bluebird',
  );
}, 180_000);
