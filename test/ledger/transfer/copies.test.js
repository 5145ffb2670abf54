import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CAN_MOUNT, newDisk } from '../../support/disk.js';
import { Engagement, NO_DNS } from '../../support/engagement.js';
import { must, REMIT, run, scratch } from '../../support/run.js';
import { startTarget } from '../../support/target.js';

const remit = (folder, ...args) => run([...REMIT, '-C', folder, ...args], { cwd: scratch() });
const verdict = async (folder) =>
  JSON.parse((await remit(folder, 'check', 'app.lab.test', '--json')).stdout);

test('a copy sends nothing until it is resumed, and its original goes on', async () => {
  const target = await startTarget();
  const { folder } = await Engagement.authorized({ in_scope_targets: ['127.0.0.1'] });
  const copy = join(scratch(), 'copy');
  await must(['cp', '-a', folder, copy]);
  const fetch = (from) => remit(from, 'exec', ...NO_DNS, '--', 'curl', '-s', target.url);
  expect((await fetch(copy)).stderr).toMatch(/\[stopped\].*this folder is a copy/);
  expect(target.requests).toHaveLength(0);
  await fetch(folder);
  expect(target.requests).toHaveLength(1);
  expect(await remit(copy, 'resume', '--reason', 'new laptop', ...NO_DNS)).toMatchObject({
    status: 0,
  });
  await fetch(copy);
  expect(target.requests).toHaveLength(2);
  expect(await remit(copy, 'verify')).toMatchObject({ status: 0 });
});

test.each([
  ['unpacked in place of its original', 'tar cf a.tar a && rm -r a && tar xf a.tar'],
  ['unpacked over its original', 'tar cf a.tar a && tar xf a.tar'],
  ['made of hard links', 'cp -al a b && rm -r a && mv b a'],
])('a copy that is %s starts stopped', async (_, script) => {
  const parent = scratch();
  const { folder } = await Engagement.authorized({}, { folder: join(parent, 'a') });
  await must(['sh', '-ec', script], { cwd: parent });
  expect(await verdict(folder)).toMatchObject({ reason: 'stopped' });
});

test('a folder that is renamed, moved or given other permissions goes on', async () => {
  const { folder } = await Engagement.authorized();
  const moved = join(scratch(), 'elsewhere');
  renameSync(folder, moved);
  await must(['chmod', '-R', 'go=', moved]);
  expect(await verdict(moved)).toMatchObject({ reason: 'ok' });
});

test.skipIf(!CAN_MOUNT)(
  'a folder goes on when its disk is mounted anew as another device (skipped without root and loop devices)',
  async () => {
    const disk = await newDisk();
    await Engagement.authorized({}, { folder: join(disk.folder, 'a') });
    await must(['sync', '-f', disk.folder]);
    const again = await disk.afterPowerCut();
    expect(await verdict(join(again, 'a'))).toMatchObject({ reason: 'ok' });
  },
);
