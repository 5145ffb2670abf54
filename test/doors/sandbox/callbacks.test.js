// Targets connect in to a tool that listens. The lab's far side calls from any of its addresses.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Engagement } from '../../support/engagement.js';
import { ADDRESS, LAB_ROE, startLab } from '../../support/lab.js';
import { run, start } from '../../support/run.js';

const [HERE, HERE6] = ['100.127.0.1', 'fd00:1ab::1'];
const [GATEWAY, WILD] = [ADDRESS.printer, ADDRESS.otherDns];
/** Greets each caller first, prints who it is and what it says, and sends that back. */
const LISTENER = `import socket, sys, threading
six = len(sys.argv) < 3
server = socket.create_server(('' if six else sys.argv[2], int(sys.argv[1])), family=socket.AF_INET6 if six else socket.AF_INET, dualstack_ipv6=six)
def talk(peer, address):
    print('call', address[0].replace('::ffff:', ''), flush=True)
    peer.sendall(b'hello\\n')
    for line in peer.makefile():
        print('heard', line.strip(), flush=True)
        peer.sendall(line.encode())
    peer.close()
print('ready', flush=True)
while True: threading.Thread(target=talk, args=server.accept(), daemon=True).start()`;
const CALLER = `import socket, sys
for source in sys.argv[2:]:
    try:
        peer = socket.socket(socket.AF_INET6 if ':' in source else socket.AF_INET)
        peer.setsockopt(socket.SOL_IP, 15, 1)
        peer.bind((source, 0))
        peer.connect(('${HERE6}' if ':' in source else '${HERE}', int(sys.argv[1])))
        peer.sendall(b'id\\n')
        peer.shutdown(socket.SHUT_WR)
        print(source, *peer.makefile().read().split())
    except OSError: print(source)`;

let lab;
let engagement;
beforeAll(async () => {
  lab = await startLab();
  await lab.setName('a.dyn.lab.test', [WILD]);
  engagement = await Engagement.authorized(
    {
      ...LAB_ROE,
      callback_sources: [GATEWAY, ADDRESS.billing],
      rules_of_engagement: { max_autonomy: 'L3', forbidden_tools: ['banned'] },
    },
    lab,
  );
  for (const name of ['listener', 'banned'])
    writeFileSync(join(engagement.work, `${name}.py`), LISTENER);
  writeFileSync(join(engagement.work, 'job'), 'python3 banned.py 4444; true');
});
afterAll(() => lab?.stop());

/** Gives the sources that were greeted and heard. */
async function call(port, ...sources) {
  const { stdout } = await run([...lab.beyond, 'python3', '-c', CALLER, `${port}`, ...sources]);
  return stdout.split('\n').flatMap((line) => /^(\S+) hello id$/.exec(line)?.[1] ?? []);
}

async function listening(flags, ...args) {
  const tool = engagement.start(['exec', ...flags, '--', 'python3', 'listener.py', ...args]);
  await tool.says(/^ready/m);
  return tool;
}

async function end(tool) {
  tool.child.kill('SIGTERM');
  return tool.done;
}

const callbacks = async () =>
  (await engagement.log('--type', 'decision')).filter(({ stage }) => stage === 'callback');

test('targets and named sources get through as themselves, and nobody else does', async () => {
  const welcome = [ADDRESS.db, ADDRESS.app, ADDRESS.api, ADDRESS.app6, WILD, GATEWAY];
  const unwelcome = [ADDRESS.hole, ADDRESS.billing, ADDRESS.billing6, ADDRESS.sso, ADDRESS.ads];
  const control = start([...lab.within, 'python3', '-c', LISTENER, '4444']);
  await control.says(/^ready/m);
  expect(await call(4444, ...welcome, ...unwelcome)).toHaveLength(11);
  expect(await engagement.remit('exec', '--listen', '4444', '--', 'true')).toMatchObject({
    status: 125,
    stderr: expect.stringMatching(/Cannot listen on port 4444: it is in use/),
  });
  await end(control);

  const tool = await listening(['--listen', '4444'], '4444');
  expect(await call(4444, WILD)).toEqual([]);
  await engagement.sh('getent hosts a.dyn.lab.test');
  expect(await call(4444, ...welcome, ...unwelcome)).toEqual(welcome);
  const strangers = Array.from({ length: 100 }, (_, at) => `203.0.113.${100 + at}`);
  expect(await call(4444, ...strangers, ...strangers)).toEqual([]);
  const { stdout, stderr } = await end(tool);
  expect(stdout.match(/(?<=^call ).*/gm)).toEqual(welcome);
  expect(stderr).toContain(`TCP port 4444 at ${HERE} (cable), [${HERE6}] (cable)`);
  expect(stderr).toMatch(/Refused a callback .* from 203\.0\.113\.40 .*callback_sources/);

  const decided = await callbacks();
  expect(
    decided.filter(({ reason }) => reason === 'ok').map(({ host, tool }) => `${host} ${tool}`),
  ).toEqual(
    [
      ADDRESS.db,
      'app.lab.test',
      'api.lab.test',
      `[${ADDRESS.app6}]`,
      'a.dyn.lab.test',
      GATEWAY,
    ].map((host) => `${host} listener`),
  );
  const refused = decided.filter(({ reason }) => reason !== 'ok');
  const counted = await engagement.log('--type', 'callback_refused');
  expect([refused.length, counted.length]).toEqual([20, 2]);
  expect(refused.length + counted[0].count + counted[1].count).toBe(206);
  expect((await engagement.log('--type', 'stream_end'))[0]).toMatchObject({ sent: 9, received: 3 });
  expect((await engagement.must('log', '--type', 'stream_end')).stdout).toMatch(
    /callback \d+ from 198\.51\.100\.65 ended/,
  );
  expect((await lab.seen()).names.join()).not.toMatch(/arpa/);
  expect(JSON.stringify(await engagement.json('skips'))).not.toMatch(/203\.0\.113\.1/);
  await engagement.must('verify');
});

test('a pause holds a callback both ways, and a stop cuts it', async () => {
  const tool = await listening(['--listen', '443'], '443', HERE);
  const from = (source) =>
    start([...lab.beyond, 'nc', '-s', source, HERE, '443'], { keepOpen: true });
  const first = from(ADDRESS.db);
  await first.says(/hello/);
  await engagement.must('pause', '--reason', 'lunch');
  await tool.says(/Paused/);
  first.child.stdin.write('during\n');
  const second = from(GATEWAY);
  await engagement.must('status');
  expect(tool.seen.stdout + second.seen.stdout).toBe(`ready\ncall ${ADDRESS.db}\n`);
  await engagement.must('resume', '--reason', 'back');
  await Promise.all([first.says(/during/), second.says(/hello/)]);
  await engagement.must('stop', '--reason', 'enough');
  await Promise.all([tool, first, second].map(({ done }) => done));
  expect(await engagement.log('--type', 'cut')).toHaveLength(2);
  await engagement.must('resume', '--reason', 'again');
});

test("an agent's callback waits for a person, and a forbidden tool gets none", async () => {
  const tool = await listening(['--agent', '--listen', '4444'], '4444');
  const calling = call(4444, ADDRESS.db);
  const [, id] = await tool.says(/remit approve (\d+)/);
  expect(tool.seen.stdout).toBe('ready\n');
  await engagement.must('approve', id, '--reason', 'expected');
  expect(await calling).toEqual([ADDRESS.db]);
  await end(tool);

  const banned = engagement.start(['exec', '--listen', '4444,4445', '--', 'bash', 'job']);
  await banned.says(/^ready/m);
  expect([await call(4444, ADDRESS.db), await call(4445, ADDRESS.db)]).toEqual([[], []]);
  const { stdout, stderr } = await end(banned);
  expect(stdout).toBe('ready\n');
  expect(stderr).toMatch(/forbids the tool "banned"/);
  expect(stderr).toMatch(/A callback came to port 4445 while no tool listened/);
  await engagement.must('verify');
});

test('a listener that nothing can reach is told so at once, and a port for own use is not', async () => {
  const script = `python3 listener.py 9001 127.0.0.1 &
    python3 -c 'import socket, time; s = socket.create_server(("", 9002)); socket.create_connection(("localhost", 9002)).close(); print("used", flush=True); time.sleep(60)' | { read; nc -l 9003; }`;
  const before = (await engagement.log('--type', 'incomplete')).length;
  const tool = engagement.start(['exec', '--', 'bash', '-c', script]);
  await tool.says(
    /Nothing outside the sandbox can reach port 9003, on which nc listens.*--listen 9003/,
  );
  expect(await call(9003, ADDRESS.db)).toEqual([]);
  await end(tool);
  expect((await engagement.log('--type', 'incomplete')).slice(before)).toMatchObject([
    { cause: 'unreachable_listener', tool: 'nc' },
  ]);
});

test('so is a UDP listener, even with --listen, and a client with a fixed port is not', async () => {
  const client = `import socket, time
s = socket.socket(type=socket.SOCK_DGRAM); s.bind(("", 9004)); s.sendto(b"x", ("${ADDRESS.db}", 9))
idle = socket.socket(type=socket.SOCK_DGRAM); idle.bind(("", 0))
print("sent", flush=True); time.sleep(60)`;
  const script = `python3 -c '${client}' | { read; nc -lu 9005; }`;
  const tool = engagement.start(['exec', '--listen', '9005', '--', 'bash', '-c', script]);
  await tool.says(/can reach UDP port 9005, on which nc listens. Callbacks come over TCP only/);
  expect(new Set((await end(tool)).stderr.match(/UDP port \d+/g)).size).toBe(1);
});

test.each(['0', '70000', 'http', '53'])('--listen %s is an error', async (port) => {
  expect(await engagement.remit('exec', '--listen', port, '--', 'true')).toMatchObject({
    status: 125,
    stderr: expect.stringMatching(/is not a TCP port|uses it itself/),
  });
});
