import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CAN_MOUNT, newDisk } from '../support/disk.js';
import { Engagement, UNLIMITED } from '../support/engagement.js';
import { hammer } from '../support/load.js';
import { must } from '../support/run.js';
import { startTarget } from '../support/target.js';
import { unrecorded } from '../support/unrecorded.js';

test.skipIf(!CAN_MOUNT)(
  'after a power cut, each request that arrived has its record (skipped without root and loop devices)',
  async () => {
    const { folder: mount, afterPowerCut } = await newDisk();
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

    const found = await afterPowerCut();
    expect(existsSync(join(found, 'never-synced'))).toBe(false);
    const paths = target.requests.map(({ url }) => url);
    expect(paths.length).toBeGreaterThanOrEqual(200);
    expect(await unrecorded(join(found, 'engagement'), paths)).toEqual([]);
  },
);
