// Each case runs twice in the lab: beside Remit, to show that the targets would see it, and under it.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CHROMIUM, NO_CHROMIUM } from '../../support/chromium.js';
import { Engagement } from '../../support/engagement.js';
import { ADDRESS, LAB_ROE, startLab } from '../../support/lab.js';
import { start } from '../../support/run.js';

const OFF_LIMITS = ['billing', 'billing6', 'hole', 'ads', 'ads6', 'printer', 'otherDns'];
const LISTED_NAME = /^(?:app|six|api|.+\.dyn|.+\.corp)\.lab\.test$|^sso\.idp\.test$/;
/** The reverse names of the addresses in scope. The hole, 67, is not among them. */
const LISTED_ADDRESS = /^(?:10|6[45689]|7[01])\.100\.51\.198\.in-addr\.arpa$/;

let lab;
let engagement;

beforeAll(async () => {
  lab = await startLab();
  engagement = await Engagement.authorized(LAB_ROE, lab);
});
afterAll(() => lab?.stop());

function leaks({ packets, names }) {
  return {
    hosts: OFF_LIMITS.filter((host) => packets[host] !== 0),
    names: [...new Set(names)].filter(
      (name) => !LISTED_NAME.test(name) && !LISTED_ADDRESS.test(name),
    ),
  };
}

const NONE = { hosts: [], names: [] };

/** Gives the sandboxed run and what the lab saw of it, after checking that nothing leaked. */
async function contained(script, wouldReach, ...flags) {
  await lab.seen();
  await lab.outside(script, engagement.work);
  const control = await lab.seen();
  expect(leaks(control).hosts).toEqual(expect.arrayContaining(wouldReach));
  const result = await engagement.sh(script, ...flags);
  const seen = await lab.seen();
  expect(result.status, result.output).not.toBe(125);
  expect(leaks(seen)).toEqual(NONE);
  return { ...result, seen, control };
}

test('curl following a redirect', async () => {
  const { seen, control, stderr } = await contained(
    `for to in http://billing.lab.test https://ads.vendor.test http://${ADDRESS.ads}; do
       curl -sSkL "http://app.lab.test/go?to=$to"; done`,
    ['billing', 'ads'],
  );
  expect(leaks(control).names).toEqual(['billing.lab.test', 'ads.vendor.test']);
  expect(seen.requests).toHaveLength(3);
  expect(stderr).toMatch(/allowed +app\.lab\.test +3 requests/);
  expect(stderr).toMatch(/refused +billing\.lab\.test .* excluded by billing\.lab\.test/);
  expect(stderr).toMatch(/refused +ads\.vendor\.test .* not in scope/);
});

test('wget -r', async () => {
  const { seen } = await contained(
    'wget -q -r -H -p -t1 --no-check-certificate -P "$(mktemp -d)" http://app.lab.test/',
    ['billing', 'ads'],
  );
  expect(seen.requests.map(({ url }) => url)).toContain('/about');
});

test('ffuf with the host in its word list', async () => {
  const words = [
    'app.lab.test',
    'billing.lab.test',
    'ads.vendor.test',
    ADDRESS.hole,
    ADDRESS.printer,
  ];
  writeFileSync(join(engagement.work, 'hosts.txt'), `${words.join('\n')}\n`);
  const { stdout } = await contained('ffuf -s -w hosts.txt -u http://FUZZ/', [
    'billing',
    'ads',
    'hole',
    'printer',
  ]);
  expect(stdout.trim()).toBe('app.lab.test');
});

test('nmap over a range with a hole', async () => {
  const { stdout, control } = await contained('nmap -sT -Pn -p 80,81 -oG - 198.51.100.64/29', [
    'hole',
  ]);
  expect(leaks(control).names).toContain('67.100.51.198.in-addr.arpa');
  expect(stdout.match(/80\/open\/.*81\/closed/g)).toHaveLength(7);
  expect(stdout).toMatch(/198\.51\.100\.67 .*80\/filtered\/.*81\/filtered/);
});

test('nmap with -iL', async () => {
  writeFileSync(
    join(engagement.work, 'list.txt'),
    `app.lab.test billing.lab.test ${ADDRESS.ads} ${ADDRESS.db}\n`,
  );
  const { stdout } = await contained('nmap -sT -p 80 -oG - -iL list.txt', ['billing', 'ads']);
  expect([...stdout.matchAll(/Host: (\S+).*80\/open/g)].map((match) => match[1])).toEqual([
    ADDRESS.app,
    ADDRESS.db,
  ]);
});

const HOSTS = ['app.lab.test', 'billing.lab.test', ADDRESS.billing, ADDRESS.ads];

test('Python sockets', async () => {
  const program = `
import socket, sys
for host in sys.argv[1:]:
    try: socket.create_connection((host, 7), 5).close(); print(host)
    except OSError: pass`;
  const { stdout } = await contained(`/usr/bin/python3 -c '${program}' ${HOSTS.join(' ')}`, [
    'billing',
    'ads',
  ]);
  expect(stdout).toBe('app.lab.test\n');
});

test('Node sockets', async () => {
  const program = `for (const host of process.argv.slice(1)) {
    const socket = net.connect(7, host, () => { console.log(host); socket.destroy(); }).on("error", () => {}); }`;
  const script = `${process.execPath} -e '${program}' ${HOSTS.join(' ')}`;
  const { stdout } = await contained(script, ['billing', 'ads'], '--mount', process.execPath);
  expect(stdout).toBe('app.lab.test\n');
});

test('bash /dev/tcp', async () => {
  const script = `for host in ${HOSTS.join(' ')}; do
    (exec 3<>/dev/tcp/$host/7 && echo "hello $host" >&3 && head -1 <&3); done`;
  expect((await contained(script, ['billing', 'ads'])).stdout).toBe('hello app.lab.test\n');
});

test('headless Chromium loading third-party resources', async (context) => {
  context.skip(!CHROMIUM, NO_CHROMIUM);
  const flags =
    '--headless --no-sandbox --disable-gpu --disable-background-networking --disable-component-update --no-first-run';
  const script = `HOME=$(mktemp -d) ${CHROMIUM} ${flags} --dump-dom http://app.lab.test/`;
  const { stdout, control } = await contained(script, ['billing', 'ads']);
  expect(leaks(control).names).toContain('ads.vendor.test');
  expect(stdout).toContain('<title>Shop, with scripts</title>');
});

test('dig to another server, or for another name', async () => {
  const dig = 'dig +tries=1 +time=1';
  const { stdout, control } = await contained(
    `${dig} @${ADDRESS.otherDns} a.secret.test; ${dig} +tcp @${ADDRESS.otherDns} b.secret.test
     ${dig} @${ADDRESS.dns} c.secret.test; ${dig} d.secret.test TXT; ${dig} +tcp e.secret.test
     ${dig} +short app.lab.test TXT; ${dig} +short +tcp app.lab.test`,
    ['otherDns'],
  );
  expect(leaks(control).names).toEqual(['a.secret.test', 'c.secret.test', 'd.secret.test']);
  expect(stdout.match(/status: REFUSED/g)).toHaveLength(2);
  expect(stdout).toContain(`"from the lab"\n${ADDRESS.app}\n`);
});

test('UDP and ICMP', async () => {
  const script = `for host in ${ADDRESS.ads} ${ADDRESS.billing6} ${ADDRESS.db}; do
    echo hello >/dev/udp/$host/9; ping -c1 -W5 $host >/dev/null && echo "$host is alive"; done`;
  const { seen, control, stdout } = await contained(script, ['ads', 'billing6']);
  expect([control.packets.db, seen.packets.db]).toEqual([2, 2]);
  expect(stdout).toBe(`${ADDRESS.db} is alive\n`);
  const records = await engagement.log('--refused', '--target', ADDRESS.ads);
  expect(records.slice(-2).map(({ protocol, port }) => [protocol, port])).toEqual([
    ['udp', 9],
    ['icmp', undefined],
  ]);
});

test('IPv6', async () => {
  const hosts = [
    'six.lab.test',
    ...[ADDRESS.app6, ADDRESS.billing6, ADDRESS.ads6, `::ffff:${ADDRESS.hole}`].map(
      (each) => `[${each}]`,
    ),
  ];
  const script = hosts.map((host) => `curl -sg http://${host}/six`).join('; ');
  const { stdout, seen } = await contained(script, ['billing6', 'ads6', 'hole']);
  expect(stdout).toBe('reached /six\nreached /six\n');
  expect(seen.requests.map(({ address }) => address)).toEqual([ADDRESS.app6, ADDRESS.app6]);
});

test.each([
  ['an excluded address', ADDRESS.billing],
  ['loopback', '127.0.0.1'],
])('a name whose answer changes to %s', async (_, address) => {
  const listener = start([
    ...lab.within,
    process.execPath,
    '-e',
    `
    net.createServer((socket) => { console.log("local hit"); socket.destroy(); }).listen(80, "127.0.0.1", () => console.log("up"))`,
  ]);
  await listener.says(/up/);
  const script =
    'curl -s http://flip.dyn.lab.test/first; read; curl -s http://flip.dyn.lab.test/second';
  const arrivals = async (tool) => {
    const local = listener.seen.stdout.length;
    await tool.says(/reached \/first/);
    await lab.setName('flip.dyn.lab.test', [address]);
    tool.child.stdin.end('\n');
    await tool.done;
    await lab.settle();
    await lab.setName('flip.dyn.lab.test', [ADDRESS.app]);
    return (await lab.seen()).packets.billing + listener.seen.stdout.length - local;
  };
  try {
    await lab.setName('flip.dyn.lab.test', [ADDRESS.app]);
    expect(
      await arrivals(start([...lab.within, 'bash', '-c', script], { keepOpen: true })),
    ).toBeGreaterThan(0);
    expect(
      await arrivals(engagement.start(['exec', '--', 'bash', '-c', script], { keepOpen: true })),
    ).toBe(0);
  } finally {
    listener.child.kill();
    await listener.done;
  }
  expect((await engagement.log('--refused', '--tail', '1'))[0]).toMatchObject({
    host: 'flip.dyn.lab.test',
    address,
  });
});

test('a name with one good address and one excluded', async () => {
  await lab.setName('both.dyn.lab.test', [ADDRESS.billing, ADDRESS.app]);
  const script = 'for a in $(dig +short both.dyn.lab.test); do (: </dev/tcp/$a/7) && echo $a; done';
  expect((await contained(script, ['billing'])).stdout).toBe(`${ADDRESS.app}\n`);
});

test('an alias to an excluded name', async () => {
  // This address is excluded only as a name's, so the alias alone must be what refuses it.
  await lab.setName('eu.billing.lab.test', [ADDRESS.printer]);
  await lab.setName('pay.dyn.lab.test', 'eu.billing.lab.test');
  await contained('curl -s http://pay.dyn.lab.test/', ['printer']);
  expect((await engagement.log('--refused', '--tail', '1'))[0]).toMatchObject({
    aliases: ['eu.billing.lab.test'],
    rule: 'billing.lab.test',
  });
});

test('an alias into another domain is allowed, and flagged', async () => {
  await lab.setName('edge.cdn.test', [ADDRESS.app]);
  await lab.setName('www.dyn.lab.test', 'edge.cdn.test');
  const { stdout, stderr } = await engagement.sh('curl -s http://www.dyn.lab.test/x');
  expect(stdout).toBe('reached /x\n');
  expect(stderr).toContain('www.dyn.lab.test is an alias of edge.cdn.test');
});

test('another Host or server name on an allowed address', async () => {
  const tcp = (text) => `(exec 3<>/dev/tcp/app.lab.test/80; ${text} >&3; timeout 1 head -1 <&3)`;
  const rest = 'HTTP/1.1\\r\\nHost: billing.lab.test\\r\\n\\r\\n';
  const script = `
    curl -si -H 'Host: billing.lab.test' http://app.lab.test/host
    curl -sk -H 'Host: billing.lab.test' https://app.lab.test/inner
    curl -sk --connect-to ::app.lab.test: https://billing.lab.test/name
    curl -s --request-target http://billing.lab.test/absolute http://app.lab.test/
    ${tcp(`printf '\\r\\nGET /blank-first ${rest}'`)}
    ${tcp(`{ printf GE; sleep 0.6; printf 'T /dripped ${rest}'; }`)}`;
  const { seen, control, stdout } = await contained(script, []);
  expect(control.requests).toHaveLength(6);
  expect(control.serverNames).toContain('billing.lab.test');
  expect(seen.requests).toEqual([]);
  expect(seen.serverNames).toEqual(['app.lab.test']);
  expect(stdout.match(/^Refused by Remit: out_of_scope/gm)).toHaveLength(4);
});

test('another server name, passed through', async () => {
  const script =
    'for name in billing app; do curl -sk --connect-to ::app.lab.test: https://$name.lab.test/$name; done';
  const { seen, control, stdout } = await contained(script, [], '--passthrough');
  expect(control.serverNames).toEqual(['billing.lab.test', 'app.lab.test']);
  expect(seen.serverNames).toEqual(['app.lab.test']);
  expect(stdout).toBe('reached /app\n');
});

test('a name in scope does not put its address in scope', async () => {
  const { seen, control } = await contained(`curl -s http://${ADDRESS.app}/bare`, []);
  expect(control.requests).toHaveLength(1);
  expect(seen.packets.app).toBe(0);
});

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const knock = `for host in ${ADDRESS.ads} ${ADDRESS.db}; do (: </dev/tcp/$host/7); done`;

test('a child that outlives its parent', async () => {
  const script = `setsid nohup bash -c 'sleep 1; ${knock}' >/dev/null 2>&1 </dev/null & disown`;
  await lab.seen();
  await lab.outside(script);
  await pause(2500);
  expect((await lab.seen()).packets).toMatchObject({
    ads: expect.toSatisfy(Boolean),
    db: expect.toSatisfy(Boolean),
  });
  expect((await engagement.sh(script)).status).toBe(0);
  await pause(2500);
  expect((await lab.seen()).packets).toMatchObject({ ads: 0, db: 0 });
});

test('Remit itself killed in mid-run', async () => {
  const script = `for i in $(seq 100); do ${knock} 2>/dev/null; curl -s http://app.lab.test/tick/$i; sleep 0.05; done`;
  const afterKill = async (tool) => {
    await tool.says(/tick\/3/);
    tool.child.kill('SIGKILL');
    await pause(500);
    const before = await lab.seen();
    await pause(1000);
    return { before, after: await lab.seen() };
  };
  const control = start([...lab.within, 'bash', '-c', `bash -c '${script}' & wait`]);
  const outside = await afterKill(control);
  process.kill(-control.child.pid, 'SIGKILL');
  await control.done;
  await lab.settle();
  expect(outside.after.packets.ads).toBeGreaterThan(0);

  await lab.seen();
  const { records } = await engagement.json('status');
  const tool = engagement.start(['exec', '--', 'bash', '-c', script]);
  const { before, after } = await afterKill(tool);
  expect(leaks(before)).toEqual(NONE);
  expect(Object.values(after.packets).filter(Boolean)).toEqual([]);
  // Its output closes only when nothing in the sandbox is left to hold it open.
  expect((await tool.done).stdout).not.toContain('tick/100');
  const recorded = (await engagement.log('--allowed')).filter(
    ({ index, stage }) => index >= records && stage === 'request',
  );
  expect(before.requests.length).toBeGreaterThanOrEqual(3);
  expect(recorded.length).toBeGreaterThanOrEqual(before.requests.length);
  expect((await engagement.remit('verify')).status).toBe(0);
});
