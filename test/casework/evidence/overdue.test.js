// A date locks evidence, and only a command destroys it. The clock is moved by faketime.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Engagement } from '../../support/engagement.js';
import { getThrough } from '../../support/load.js';
import { run } from '../../support/run.js';
import { startTarget } from '../../support/target.js';

/** An engagement with two captures, of which `proof` proves a finding. */
async function withFinding() {
  const target = await startTarget();
  const engagement = await Engagement.authorized({ in_scope_targets: [target.place] });
  const proxy = await engagement.proxy();
  for (const path of ['/other', '/the-proof']) await getThrough(proxy, target.url + path);
  await proxy.end();
  const [{ id: proof }] = (await engagement.json('evidence', 'list')).items;
  const finding = ['--title', 'Open page', '--severity', 'low', '--evidence', `${proof}`];
  await engagement.must('finding', 'add', ...finding);
  const at = (offset, ...args) =>
    run(['faketime', '-f', offset, ...engagement.command, ...args], { cwd: engagement.work });
  const finalReport = () => readFileSync(engagement.path('findings/final-report.html'), 'utf8');
  const { restricted } = await engagement.json('close', '--dry-run');
  expect(restricted).toBeGreaterThanOrEqual(2);
  return { target, engagement, proof, restricted, at, finalReport };
}

test('past the date, commands warn and destroy nothing, and the close still shows the proof', async () => {
  const { target, engagement, proof, restricted, at, finalReport } = await withFinding();
  await at('+40d', 'check', target.url);
  const warning = /Evidence is overdue, and locked: \d restricted items .*destroy --overdue/;
  expect((await at('+40d', 'status')).stdout).toMatch(warning);
  const listed = await at('+40d', 'evidence', 'list');
  expect(listed.stderr).toMatch(warning);
  expect(listed.stdout.match(/\(locked\)/g)).toHaveLength(2);
  expect((await at('+40d', 'evidence', 'destroy', `${proof}`)).stderr).toMatch('add --yes');
  expect(await engagement.log('--type', 'destruction')).toEqual([]);

  expect(await at('+40d', 'close', '--yes')).toMatchObject({ status: 0, stderr: '' });
  expect(finalReport()).toContain('/the-proof');
  expect(await engagement.log('--type', 'destruction')).toMatchObject([{ count: restricted }]);
});

test("a scheduler's command destroys what is overdue, and never a finding's last proof before the close", async () => {
  const { engagement, proof, restricted, at, finalReport } = await withFinding();
  const destroy = async (offset) => {
    const { status, stdout } = await at(offset, 'evidence', 'destroy', '--overdue', '--json');
    return { status, ...JSON.parse(stdout) };
  };
  const nothing = { status: 0, copied: [], restricted: 0, redacted: 0 };
  expect(await destroy('+0')).toMatchObject(nothing);
  expect(await destroy('+40d')).toMatchObject({ ...nothing, copied: [proof], restricted });
  expect(await destroy('+40d')).toMatchObject(nothing);
  expect(await destroy('+900d')).toMatchObject({ ...nothing, status: 1, left: true });
  expect(await at('+900d', 'close', '--yes')).toMatchObject({ status: 0 });
  expect(finalReport()).toContain('/the-proof');
  expect(await engagement.log('--type', 'destruction')).toMatchObject([
    { class: 'restricted', count: restricted },
    { class: 'redacted', count: 1 },
  ]);
});

test('a record that is dated in the future brings no destruction forward', async () => {
  const { target, engagement, at } = await withFinding();
  await at('+40d', 'check', target.url);
  for (const command of ['evidence destroy --overdue', 'close --yes']) {
    expect(await engagement.remit(...command.split(' '))).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('remit resume'),
    });
  }
  expect(await engagement.log('--type', 'destruction')).toEqual([]);
});
