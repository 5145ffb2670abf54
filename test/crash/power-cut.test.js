// The engagement is on a file system of its own, in an image. A copy of the image holds what had
// reached the disk, and nothing that was only in the kernel's cache: it is the disk after a power cut.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Engagement, UNLIMITED } from '../support/engagement.js';
import { hammer } from '../support/load.js';
import { must, scratch } from '../support/run.js';
import { startTarget } from '../support/target.js';
import { unrecorded } from '../support/unrecorded.js';

const CAN_MOUNT = process.getuid() === 0 && existsSync('/dev/loop-control');

async function mounted(image) {
  const folder = `${image}.mount`;
  mkdirSync(folder);
  await must(['mount', '-o', 'loop,commit=600', image, folder]);
  onTestFinished(() => must(['umount', '--lazy', folder]));
  return folder;
}

test.skipIf(!CAN_MOUNT)(
  'after a power cut, each request that arrived has its record (skipped without root and loop devices)',
  async () => {
    const [disk, afterwards] = ['disk', 'afterwards'].map((name) => join(scratch(), name));
    await must(['mkfs.ext4', '-q', disk, '96M']);
    const mount = await mounted(disk);
    let proxy;
    const target = await startTarget((_, response) => {
      if (target.requests.length === 200) proxy.child.kill('SIGKILL');
      response.end();
    });
    const engagement = await Engagement.authorized(
      { ...UNLIMITED, in_scope_targets: [target.place] },
      { folder: join(mount, 'engagement') },
    );
    await must(['sync', '--file-system', mount]);
    proxy = await engagement.proxy();
    await hammer(proxy, (count) => !proxy.child.killed && `${target.url}/${count}`);
    await proxy.done;
    writeFileSync(join(mount, 'never-synced'), 'control');
    await must(['cp', '--sparse=always', disk, afterwards]);

    const found = await mounted(afterwards);
    expect(existsSync(join(found, 'never-synced'))).toBe(false);
    const paths = target.requests.map(({ url }) => url);
    expect(paths.length).toBeGreaterThanOrEqual(200);
    expect(await unrecorded(join(found, 'engagement'), paths)).toEqual([]);
  },
);
