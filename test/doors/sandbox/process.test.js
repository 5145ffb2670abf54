import { chmodSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { Engagement } from '../../support/engagement.js';
import { IS_ROOT, LAB_ROE, startLab } from '../../support/lab.js';
import { must, PROJECT, run, scratch } from '../../support/run.js';

let engagement;

beforeAll(async () => {
  engagement = await Engagement.authorized();
});

test('input, output, arguments and exit status pass through', async () => {
  const script = 'cat; printf "[%s]" "$@" >&2; exit 42';
  const tool = engagement.start(
    ['exec', '--quiet', '--', 'sh', '-c', script, 'sh', '--json', '-C', 'a b', ''],
    { input: 'in\n' },
  );
  expect(await tool.done).toMatchObject({
    status: 42,
    stdout: 'in\n',
    stderr: '[--json][-C][a b][]',
  });
  expect((await engagement.sh('kill -9 $$')).status).toBe(137);
  expect((await engagement.remit('exec', '--', 'no-such-tool')).status).toBe(127);
  expect((await engagement.remit('exec', '--no-such-flag', '--', 'true')).status).toBe(125);
  expect((await engagement.log('--type', 'run_end')).map(({ status }) => status)).toEqual([
    42, 137, 127,
  ]);
});

test.each(['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGUSR1'])(
  '%s reaches the tool, which can handle it',
  async (signal) => {
    const script = `trap 'echo caught; exit 9' ${signal}; echo up; while :; do sleep 0.05; done`;
    const tool = engagement.start(['exec', '--quiet', '--', 'bash', '-c', script]);
    await tool.says(/up/);
    tool.child.kill(signal);
    expect(await tool.done).toMatchObject({ status: 9, stdout: 'up\ncaught\n', stderr: '' });
  },
);

test("on a terminal: it is the tool's, Ctrl-C arrives once, and nothing can be typed into it", async () => {
  writeFileSync(
    join(engagement.work, 'tool.py'),
    `import fcntl, os, signal, termios, time
count = 0
def interrupted(*_):
    global count; count += 1
signal.signal(signal.SIGINT, interrupted)
signal.signal(signal.SIGUSR1, signal.SIG_IGN)
try: fcntl.ioctl(0, termios.TIOCSTI, b"x")
except OSError as error: print("typing:", error.strerror)
print("columns", os.get_terminal_size().columns, "said", open("/dev/tty").readline().strip())
os.kill(0, signal.SIGUSR1)
while not count: time.sleep(0.05)
time.sleep(0.5); print("interrupts", count); exit(7)`,
  );
  const tmux = (...args) =>
    must(['tmux', '-S', join(engagement.work, '../', `tmux-${process.pid}`), ...args]);
  const screen = async () => (await tmux('capture-pane', '-p')).stdout;
  const line = `trap : INT USR1; ${engagement.command.join(' ')} exec -- /usr/bin/python3 tool.py; echo status $?; sleep 60`;
  await tmux(
    'new-session',
    '-d',
    '-x',
    '111',
    '-y',
    '30',
    '-c',
    engagement.work,
    'bash',
    '-c',
    line,
  );
  onTestFinished(() => tmux('kill-server'));
  await expect.poll(screen).toContain('typing: Operation not permitted');
  await tmux('send-keys', 'hello', 'Enter');
  await expect.poll(screen).toContain('columns 111 said hello');
  await tmux('send-keys', 'C-c');
  await expect
    .poll(screen)
    .toMatch(
      /interrupts 1\n.*No traffic\.\nremit: Evidence: .* \d+\.\n.*left the gate.*\nstatus 7/,
    );
  // A debugger in the keeper would be inside the tool's network.
  expect(await screen()).not.toContain('Debugger');
});

test('a program that is installed out of sight is shown alone', async () => {
  const bin = scratch();
  writeFileSync(join(bin, 'neighbour'), '');
  writeFileSync(join(bin, 'my-tool'), `#!/bin/sh\nls ${bin}\n`, { mode: 0o755 });
  const tool = engagement.start(['exec', '--', 'my-tool'], {
    env: { PATH: `${bin}:${process.env.PATH}` },
  });
  expect((await tool.done).stdout).toBe('my-tool\n');
});

test('where the sandbox cannot start, nothing runs and the fix is given', async () => {
  const limited = 'echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"';
  const command = [
    'unshare',
    '-Ur',
    'sh',
    '-c',
    limited,
    'sh',
    ...engagement.command,
    'exec',
    '--',
    'echo',
    'ran',
  ];
  const { status, stdout, stderr } = await run(command, { cwd: engagement.work });
  expect({ status, stdout }).toEqual({ status: 125, stdout: '' });
  expect(stderr).toMatch(/cannot create user namespaces.*sysctl/);
});

test('it works for an ordinary user', async () => {
  const lab = await startLab();
  onTestFinished(lab.stop);
  // The checkout and Node may be where only root can read them.
  const place = scratch();
  const [project, node, work] = ['project', 'node', 'work'].map((name) => join(place, name));
  for (const folder of [project, work]) mkdirSync(folder);
  chmodSync(work, 0o777);
  writeFileSync(node, '');
  await must([
    ...lab.within,
    'sh',
    '-ec',
    `mount --bind ${PROJECT} ${project}; mount --bind ${process.execPath} ${node}`,
  ]);
  const user = IS_ROOT
    ? ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups']
    : ['unshare', '--map-user=65534', '--map-group=65534'];
  const own = new Engagement(LAB_ROE, lab);
  own.sign();
  chmodSync(own.folder, 0o777);
  own.command = [
    ...lab.within,
    ...user,
    node,
    join(project, 'dist/cli/main.cjs'),
    '-C',
    own.folder,
  ];
  own.work = work;
  await own.must('authorize');
  await lab.seen();

  const script = `id -u; curl -sL "https://app.lab.test/go?to=http://billing.lab.test"; curl -s https://app.lab.test/ok >out; cat ${own.path('roe.yaml')}`;
  const { stdout, output } = await own.sh(script);
  expect(stdout, output).toBe('65534\n');
  expect(readFileSync(join(work, 'out'), 'utf8')).toBe('reached /ok\n');
  expect((await lab.seen()).packets.billing).toBe(0);

  const scans = `nmap -n -oG - -sn 198.51.100.66-67; nmap -n -oG - -sSU -sV -pT:22-23,U:9 198.51.100.65
    ping -c1 -W10 198.51.100.65`;
  const scanned = await own.sh(scans);
  expect(
    scanned.stdout.match(/Host: \S+(?=.*Up)|\d+\/\w+\/\w+|OpenSSH|\d received/g),
    scanned.output,
  ).toEqual([
    ...['Host: 198.51.100.66', 'Host: 198.51.100.65'],
    ...['22/open/tcp', 'OpenSSH', '23/closed/tcp', '9/closed/udp', '1 received'],
  ]);
  expect((await lab.seen()).packets.hole).toBe(0);

  const settings = scratch();
  writeFileSync(join(settings, 'site.conf'), 'Port 2222\n');
  await must([...lab.within, 'mount', '--bind', settings, '/etc/ssh/ssh_config.d']);
  expect((await own.sh('ssh -G app.lab.test')).output).toContain('port 2222');

  if (IS_ROOT) {
    // As after `sudo remit exec`, with an engagement in a folder that only its owner can enter.
    await must(['chown', '-R', '65534:65534', own.folder]);
    chmodSync(own.folder, 0o700);
    const asRoot = own.command.filter((word) => !user.includes(word));
    const tool = ['exec', '--', 'sh', '-c', 'curl -s https://app.lab.test/ok >got; id -u'];
    expect((await must([...asRoot, ...tool], { cwd: own.folder })).stdout).toBe('65534\n');
    expect(own.read('got')).toBe('reached /ok\n');
    expect((await must(['find', own.folder, '-uid', '0'])).stdout).toBe('');
    await lab.settle();
    await lab.seen();
  }

  chmodSync(own.path('.remit/ledger.db'), 0o400);
  const unwritable = await own.sh('curl -s https://app.lab.test/ok');
  expect(unwritable).toMatchObject({
    status: 125,
    stderr: expect.stringMatching(/unrecordable.*permissions/),
  });
  expect((await lab.seen()).packets.app).toBe(0);
});
