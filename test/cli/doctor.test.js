// Each fault is real, and is made in namespaces of the test's own.
import { chmodSync, copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Engagement, NO_DNS } from '../support/engagement.js';
import { startPostgres } from '../support/postgres.js';
import { must, PROJECT, REMIT, run, scratch } from '../support/run.js';

async function doctor({ after, cwd = scratch(), env, node = process.execPath } = {}) {
  const apart = ['unshare', '--user', '--map-root-user', '--mount', 'sh', '-ec'];
  const within = after ? [...apart, `${after}; exec "$@"`, 'sh'] : [];
  const { status, stdout, stderr } = await run(
    [...within, node, REMIT.at(-1), 'doctor', '--json'],
    {
      cwd,
      env,
    },
  );
  expect(stdout, stderr).not.toBe('');
  const { ok, checks } = JSON.parse(stdout);
  const faults = checks.filter((each) => each.status === 'fault');
  expect([status, ok]).toEqual(faults.length > 0 ? [1, false] : [0, true]);
  return {
    fixes: Object.fromEntries(faults.map(({ check, fix }) => [check, fix])),
    of: (name) => checks.find(({ check }) => check === name),
  };
}

const hide = (...programs) =>
  `for p in ${programs.join(' ')}; do mount --bind /dev/null "$(command -v $p)"; done`;

function clockAt(ms) {
  const file = join(scratch(), 'shift');
  writeFileSync(file, String(ms));
  const preload = join(PROJECT, 'test/support/shifted-clock.js');
  return { CLOCK_SHIFT_FILE: file, NODE_OPTIONS: `--import "${preload}"` };
}

test('with no engagement, it starts a sandbox and finds no fault', async () => {
  const { fixes, of } = await doctor();
  expect([fixes, of('sandbox').status]).toEqual([{}, 'ok']);
});

test("a Node whose libraries are out of the sandbox's sight, as conda's are, is no fault", async () => {
  const prefix = scratch();
  const [node, library] = [join(prefix, 'node'), join(prefix, 'libextra.so')];
  const [libm] = /\/\S+\/libm\.so\.6/.exec((await must(['ldd', process.execPath])).stdout);
  copyFileSync(process.execPath, node);
  copyFileSync(libm, library);
  await must(['patchelf', '--add-needed', library, node]);
  expect((await doctor({ node })).of('sandbox').status).toBe('ok');
});

test('each missing piece has its fix', async () => {
  const binding = join(PROJECT, 'node_modules/better-sqlite3/build');
  const { fixes } = await doctor({
    after: `${hide('bwrap', 'iptables-restore', 'ssh-keygen')}; mount -t tmpfs none ${binding}
      echo 0 >/proc/sys/user/max_user_namespaces; mount -t tmpfs -o size=1m none "$PWD"; cd "$PWD"`,
  });
  expect(fixes).toEqual({
    sqlite: expect.stringContaining('npm rebuild better-sqlite3'),
    'ssh-keygen': expect.stringContaining('install openssh-client'),
    bubblewrap: expect.stringContaining('install bubblewrap'),
    iptables: expect.stringContaining('install iptables'),
    'user-namespaces': expect.stringContaining('sysctl user.max_user_namespaces='),
    'free-space': expect.stringContaining('Free some space'),
  });
});

test("where namespaces fail and AppArmor's switch reads 1, that is the fix", async () => {
  const { fixes } = await doctor({
    after: `echo 0 >/proc/sys/user/max_net_namespaces; mount -t tmpfs none /proc/sys/kernel
      echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns`,
  });
  expect(fixes['user-namespaces']).toContain('apparmor_restrict_unprivileged_userns=0');
});

test('a fault that only a real start shows', async () => {
  const { fixes } = await doctor({ after: hide('prlimit') });
  expect(Object.keys(fixes)).toEqual(['sandbox']);
});

test('a clock that went back, and keys that others can read, whose fix works', async () => {
  const engagement = await Engagement.authorized();
  const cwd = engagement.folder;
  chmodSync(engagement.path('.remit'), 0o755);
  chmodSync(engagement.path('.remit/keys/vault'), 0o644);
  const { fixes } = await doctor({ cwd, env: clockAt(-3_600_000) });
  expect(Object.keys(fixes)).toEqual(['ledger-clock', 'permissions']);
  await must(['sh', '-c', fixes.permissions.replace('Run: ', '')]);
  expect((await doctor({ cwd })).fixes).toEqual({});
});

test("a clock that differs from the team database's", async () => {
  const postgres = await startPostgres();
  try {
    const engagement = new Engagement();
    engagement.sign();
    const env = { REMIT_STORE: postgres.url() };
    await must([...engagement.command, 'authorize', ...NO_DNS], { env });
    const { of } = await doctor({ cwd: engagement.folder, env: { ...env, ...clockAt(600_000) } });
    expect(of('ledger-clock').message).toMatch(/(?:59|60)\d s ahead of the team database/);
  } finally {
    await postgres.stop();
  }
});
