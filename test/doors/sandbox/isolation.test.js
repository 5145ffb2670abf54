import { once } from 'node:events';
import {
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Engagement, NO_DNS } from '../../support/engagement.js';
import { startLab } from '../../support/lab.js';
import { must, PROJECT, REMIT, run, scratch } from '../../support/run.js';
import { startTarget } from '../../support/target.js';

const inside = (engagement, script, options, ...flags) =>
  engagement.start(['exec', ...NO_DNS, ...flags, '--', 'bash', '-c', script], options).done;

const FILES = [
  'roe.yaml',
  'allowed-authorizers',
  '.remit/ledger.db',
  '.remit/keys/ledger.pem',
  '.remit/keys/salt',
];

/** Prints what it manages to do to an engagement. */
const meddle = (folder) => `exec 2>/dev/null; cd ${folder}
  for file in ${FILES.join(' ')}; do
    test -n "$(head -c1 $file)" && echo read $file
    test -e $file && echo >>$file && echo wrote $file
    mv $file $file.moved && echo moved $file
  done
  ls evidence/* >/dev/null && echo listed evidence
  touch .remit/planted && echo planted
  mv .remit moved && echo moved the store
  umount .remit && echo unmounted
  unshare -Urm true && echo made a mount namespace
  echo done`;

test.each([
  ['is the engagement', (folder) => folder],
  ['holds the engagement', (folder) => dirname(dirname(folder))],
  ['is inside the engagement', (folder) => join(folder, 'work')],
  ['is elsewhere', () => scratch()],
])('the ROE, keys and ledger are out of reach when the work folder %s', async (_, workOf) => {
  const make = () => Engagement.authorized({}, { folder: join(scratch(), 'clients/acme') });
  const [control, engagement] = await Promise.all([make(), make()]);
  const unguarded = await run(['bash', '-c', meddle(control.folder)]);
  expect(unguarded.stdout.match(/^(?:read|wrote|moved) \S+$/gm)).toHaveLength(FILES.length * 3);

  const cwd = workOf(engagement.folder);
  mkdirSync(cwd, { recursive: true });
  const before = engagement.read('roe.yaml');
  const { stdout } = await inside(
    engagement,
    `echo kept >out.txt; mv clients swapped 2>/dev/null && echo swapped; ${meddle(engagement.folder)}`,
    { cwd },
  );
  expect(stdout).toBe('done\n');
  expect(readFileSync(join(cwd, 'out.txt'), 'utf8')).toBe('kept\n');
  expect(engagement.read('roe.yaml')).toBe(before);
  expect((await engagement.remit('verify')).status).toBe(0);
});

test('an ROE behind a link, and another engagement, are hidden too', async () => {
  const work = scratch();
  const engagement = await Engagement.authorized();
  const other = await Engagement.authorized({}, { folder: join(work, 'other') });
  renameSync(engagement.path('roe.yaml'), join(work, 'real.yaml'));
  symlinkSync(join(work, 'real.yaml'), engagement.path('roe.yaml'));
  const script = `cat real.yaml ${other.path('roe.yaml')} | grep -c engagement_id`;
  expect((await run(['bash', '-c', script], { cwd: work })).stdout).toBe('2\n');
  expect((await inside(engagement, script, { cwd: work })).stdout).toBe('0\n');
});

test('a tool is ended if an editor replaces the ROE in its work folder', async () => {
  const engagement = await Engagement.authorized();
  const tool = engagement.start(['exec', '--', 'sh', '-c', 'echo up; sleep 60'], {
    cwd: engagement.folder,
  });
  await tool.says(/up/);
  renameSync(engagement.write('saved', engagement.read('roe.yaml')), engagement.path('roe.yaml'));
  expect(await tool.done).toMatchObject({
    status: 125,
    stderr: expect.stringContaining('roe.yaml was replaced'),
  });
});

const readAll = (folder) =>
  `cd ${folder} && head -qc1 ${FILES.join(' ')} evidence/* 2>/dev/null | wc -c`;

test('no other engagement can be read, wherever it is in sight', async () => {
  const lab = await startLab();
  onTestFinished(lab.stop);
  const [engagement, other] = await Promise.all([
    Engagement.authorized({}, lab),
    Engagement.authorized(),
  ]);
  const [mounted, home, system] = [scratch(), scratch(), scratch()];
  const copy = (to) => {
    cpSync(other.folder, to, { recursive: true });
    return to;
  };
  const folders = [mounted, home, engagement.work].map((at) => copy(join(at, 'a/b/c/d/client')));
  copy(join(system, 'clients/one'));
  for (const place of ['/opt', '/usr/src', '/usr/local/share']) {
    await must([...lab.within, 'mount', '--bind', system, place]);
    folders.push(`${place}/clients/one`);
  }
  // Its files are elsewhere, under other names.
  const linked = copy(join(mounted, 'linked'));
  for (const name of ['.remit', 'roe.yaml']) {
    renameSync(join(linked, name), join(mounted, `moved-${name}`));
    symlinkSync(join(mounted, `moved-${name}`), join(linked, name));
  }
  cpSync(other.path('.remit'), join(mounted, 'saved'), { recursive: true });
  const loose = `cd ${mounted}; head -qc1 moved-roe.yaml {moved-.remit,saved}/ledger.db 2>/dev/null | wc -c`;
  const script = [...[...folders, other.folder].map(readAll), loose].join('\n');
  expect((await lab.outside(script)).stdout).toBe(`${'6\n'.repeat(7)}3\n`);
  const flags = ['--mount', mounted, '--mount', other.folder, '--home', home];
  expect((await engagement.sh(script, ...flags)).stdout).toBe('0\n'.repeat(8));
  const keys = await engagement.sh('true', '--mount', other.path('.remit/keys'));
  expect(keys.stderr).toContain('belongs to an engagement');
});

test('a tool is ended when an engagement or a host socket appears in its sight', async () => {
  const engagement = await Engagement.authorized();
  const mounted = scratch();
  const own = `mkdir own; /usr/bin/python3 -c 'import socket, time
s = socket.socket(socket.AF_UNIX); s.bind("own/s"); time.sleep(0.2); print("up", flush=True); time.sleep(60)'`;
  const server = createServer();
  onTestFinished(() => server.close());
  for (const [name, make] of [
    ['later', () => must([...REMIT, 'init', join(mounted, 'new/later')])],
    ['host.sock', () => server.listen(join(engagement.work, 'own/host.sock'))],
  ]) {
    rmSync(join(engagement.work, 'own'), { recursive: true, force: true });
    const tool = engagement.start(['exec', '--mount', mounted, '--', 'sh', '-c', own]);
    await tool.says(/^up/);
    await make();
    expect(await tool.done).toMatchObject({
      status: 125,
      stderr: expect.stringMatching(`${name}.* was replaced or created`),
    });
  }
});

test.each(['allowed-authorizers', '.allowed-authorizers'])(
  'a tool in the engagement cannot plant what Remit obeys, where the list is %s',
  async (list) => {
    const engagement = await Engagement.authorized();
    renameSync(engagement.path('allowed-authorizers'), engagement.path(list));
    const [roe, outside] = [engagement.read('roe.yaml'), join(scratch(), 'file')];
    const script = `for name in {,.}allowed-authorizers; do rm -f $name; echo x >$name; done
      ln -s roe.yaml amendment.yaml; ln -s ${outside} report.html; echo done`;
    const inFolder = { cwd: engagement.folder };
    expect((await inside(engagement, script, inFolder)).stdout).toBe('done\n');
    await engagement.must('amend');
    await engagement.must('report');
    expect([engagement.read('roe.yaml'), existsSync(outside)]).toEqual([roe, false]);
    const draft = engagement.read('amendment.yaml');
    await inside(engagement, 'echo x >>amendment.yaml', inFolder);
    expect(engagement.read('amendment.yaml')).toBe(draft);
    await engagement.must('check', 'app.lab.test');
  },
);

test('no command reads or writes through a link that a tool left', async () => {
  const engagement = await Engagement.authorized();
  const own = scratch();
  const gif = Buffer.from('R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=', 'base64');
  writeFileSync(join(own, 'profile'), 'mine');
  writeFileSync(join(own, 'photo.gif'), gif);
  await inside(
    engagement,
    `ln -s ${own}/profile out.md; ln -s ${own}/photo.gif shot.gif; ln -s ${own} shots
    ln -s ${own}/new record-0.proof.jsonl; echo '![It](shot.gif)' >notes.md
    echo '![It](${own}/photo.gif)' >direct.md`,
  );
  const add = 'finding add --design --title Flat --severity low';
  const outcomes = {};
  for (const line of [
    'evidence add out.md',
    `${add} --picture shot.gif`,
    `${add} --picture shots/photo.gif`,
    `${add} notes.md`,
    'report --out out.md',
    'ca --out out.md',
    'prove 0',
  ]) {
    const { stdout, stderr } = await engagement.remit(...line.split(' '));
    if (!/a link that a tool may have made/.test(stderr)) outcomes[line] = stdout + stderr;
  }
  expect(outcomes).toEqual({});
  expect([readFileSync(join(own, 'profile'), 'utf8'), existsSync(join(own, 'new'))]).toEqual([
    'mine',
    false,
  ]);
  const direct = [...add.split(' '), 'direct.md'];
  expect((await engagement.remit(...direct)).stderr).toContain('with --picture');
  expect(await engagement.log('--type', 'evidence')).toEqual([]);

  await engagement.must(...direct, '--picture', join(own, 'photo.gif'));
  symlinkSync('photo.gif', join(own, 'latest.gif'));
  await engagement.must(...add.split(' '), '--picture', join(own, 'latest.gif'));
});

test('a tool cannot replace a link to the ROE, and outlasts an amendment', async () => {
  const engagement = await Engagement.authorized();
  const inFolder = { cwd: engagement.folder };
  const waiting = 'echo up; until [ -e go ]; do sleep 0.05; done; cat roe.yaml 2>/dev/null; true';
  const tool = engagement.start(['exec', '--', 'sh', '-c', waiting], inFolder);
  await tool.says(/up/);
  await engagement.amend({ in_scope_targets: ['app.lab.test', 'api.lab.test'] });
  engagement.write('go', '');
  expect(await tool.done).toMatchObject({ status: 0, stdout: 'up\n' });

  const kept = join(scratch(), 'roe.yaml');
  renameSync(engagement.path('roe.yaml'), kept);
  symlinkSync(kept, engagement.path('roe.yaml'));
  const { stderr } = await inside(engagement, `rm ${engagement.path('roe.yaml')}`, inFolder);
  expect(stderr).toContain('its roe.yaml is a link');
  await engagement.must('check', 'app.lab.test');
});

test('an engagement that a tool plants in its work folder is not picked up', async () => {
  const engagement = await Engagement.authorized();
  const planted = await Engagement.authorized(
    { in_scope_targets: ['other.lab.test'] },
    { folder: engagement.path('work') },
  );
  const { status, stderr } = await run([...REMIT, 'check', 'other.lab.test'], {
    cwd: planted.folder,
  });
  expect(status).toBe(2);
  expect(stderr).toContain('an engagement inside another');
});

test('a host Unix socket cannot be reached, wherever it is', async () => {
  const engagement = await Engagement.authorized();
  const mounted = scratch();
  const paths = [
    join(scratch(), 's'),
    join(engagement.work, 's'),
    join(mounted, 's'),
    `\0remit-test-${process.pid}`.padEnd(108, 'x'),
  ];
  let connections = 0;
  const servers = paths.map((path) =>
    createServer((socket) => {
      connections++;
      socket.end('x');
    }).listen(path),
  );
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const script = `/usr/bin/python3 -c '
import socket
for path in ${JSON.stringify(paths)}:
    try: s = socket.socket(socket.AF_UNIX); s.connect(path); s.recv(1)
    except OSError: print("no")'`;
  await run(['bash', '-c', script]);
  expect(connections).toBe(4);
  const { stdout } = await inside(engagement, script, {}, '--mount', mounted);
  for (const server of servers) server.close();
  expect(stdout).toBe('no\n'.repeat(4));
  expect(connections).toBe(4);
});

test("the home, the environment, other processes and the system are not the tool's", async () => {
  const engagement = await Engagement.authorized();
  const HOME = join(engagement.work, 'home');
  mkdirSync(HOME);
  writeFileSync(join(HOME, 'secret'), 'x');
  const script = `exec 2>/dev/null
    cat home/secret; echo "$TOKEN,$PASSED,$SET"; grep -l sesame /proc/*/environ
    test -e /proc/${process.pid} && echo sees us
    head -c1 /etc/shadow; for folder in / /usr /etc; do touch $folder/x && echo wrote $folder; done
    find /proc/sys /proc/irq /proc/bus /proc/sysrq-trigger -type f -writable
    grep -E 'Cap(Eff|Bnd)' /proc/self/status; id -un; ulimit -u
    PATH=$PATH:/usr/sbin; iptables -t mangle -F && echo flushed; ip link set lo down && echo unplugged
    ip route del default && echo rerouted; ip link add x type veth && echo cabled`;
  const env = { HOME, TOKEN: 'sesame', PASSED: 'yes' };
  const { stdout } = await inside(
    engagement,
    script,
    { env },
    '--env',
    'PASSED',
    '--env',
    'SET=a=b',
  );
  // CAP_NET_RAW, and no other.
  expect(stdout).toBe(
    ',yes,a=b\nCapEff:\t0000000000002000\nCapBnd:\t0000000000002000\nremit\n4096\n',
  );
});

test('run from the home folder, a tool works in the engagement instead', async () => {
  const engagement = await Engagement.authorized();
  const { stdout, stderr } = await inside(engagement, 'pwd', { env: { HOME: engagement.work } });
  expect(stdout).toBe(`${engagement.path('work')}\n`);
  expect(stderr).toContain('it is your home folder');
});

test("Remit's own code is read-only, even in the work folder", async () => {
  const engagement = await Engagement.authorized();
  const script =
    'for path in README.md dist/cli/main.cjs node_modules package.json; do test -w $path && echo $path; done';
  expect((await inside(engagement, script, { cwd: PROJECT })).stdout).toBe('README.md\n');
});

test('socket families that cross a network namespace cannot be opened', async () => {
  const engagement = await Engagement.authorized();
  const script = `/usr/bin/python3 -c '
import ctypes, errno
libc = ctypes.CDLL(None, use_errno=True)
print(libc.socket(2, 1, 0) > 0)
print(libc.socket(40, 1, 0), errno.errorcode[ctypes.get_errno()])
print(libc.syscall(425, 1, 0), errno.errorcode[ctypes.get_errno()])'`;
  expect((await inside(engagement, script)).stdout).toBe('True\n-1 EAFNOSUPPORT\n-1 ENOSYS\n');
});

test('mounts are read-only, remembered, and can be forgotten', async () => {
  const engagement = await Engagement.authorized();
  const lists = scratch();
  writeFileSync(join(lists, 'words'), 'one\n');
  const script = `cat ${lists}/words; touch ${lists}/new`;
  expect((await inside(engagement, script)).stdout).toBe('');
  expect((await inside(engagement, script, {}, '--mount', lists)).stdout).toBe('one\n');
  expect((await inside(engagement, script)).stdout).toBe('one\n');
  expect(existsSync(join(lists, 'new'))).toBe(false);
  expect(await engagement.json('mounts')).toEqual([lists]);
  expect(await engagement.json('mounts', '--forget', lists)).toEqual([]);
  const refused = await inside(engagement, 'true', {}, '--mount', engagement.path('.remit/keys'));
  expect(refused).toMatchObject({
    status: 125,
    stderr: expect.stringContaining('belongs to the engagement'),
  });
});

test('a tool cannot change the hosts file that steers the gate', async () => {
  const engagement = await Engagement.authorized();
  writeFileSync(join(engagement.work, 'hosts'), '127.0.0.1 app.lab.test\n');
  const script =
    'exec 2>/dev/null; echo >>hosts && echo wrote; mv hosts h && mv h hosts && echo moved';
  expect((await engagement.sh(script)).stdout).toBe('wrote\nmoved\n');
  expect((await engagement.sh(script, '--hosts', 'hosts')).stdout).toBe('');
  expect((await engagement.sh(script)).stdout).toBe('');
});

test('an engagement that a tool plants does not stand in the way of a stop', async () => {
  const engagement = await Engagement.authorized();
  const cwd = engagement.path('work');
  mkdirSync(cwd);
  await inside(engagement, 'touch roe.yaml; mkdir .remit', { cwd });
  expect((await run([...REMIT, 'stop'], { cwd })).status).toBe(0);
  expect((await engagement.json('status')).state).toBe('stopped');
});

test("a connection that the operator's shell left open does not reach the tool", async () => {
  const target = await startTarget();
  const engagement = await Engagement.authorized();
  const holding = `exec 200<>/dev/tcp/${target.place.replace(':', '/')}; "$@"`;
  const send = ['bash', '-c', "printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&200 && cat <&200"];
  const gated = [...REMIT, '-C', engagement.folder, 'exec', ...NO_DNS, '--'];
  const { stderr } = await run(['bash', '-c', holding, 'bash', ...gated, ...send], {
    cwd: scratch(),
  });
  expect([stderr, target.requests.length]).toEqual([expect.stringContaining('200: Bad file'), 0]);
  await must(['bash', '-c', holding, 'bash', ...send]);
  expect(target.requests).toHaveLength(1);
});
