// UDP, pings and hand-written packets from the sandbox, in the lab. Each runs beside Remit too.
import { chmodSync, copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Engagement } from '../../support/engagement.js';
import { ADDRESS, IS_ROOT, startLab } from '../../support/lab.js';
import { must, start } from '../../support/run.js';

const OPEN = ADDRESS.db;
const [PING_ONLY, WEB_ONLY] = ['198.51.100.66', '198.51.100.68'];
/** The far end of the lab's cable. */
const ON_LINK = '100.127.0.2';
const ROE = {
  type: 'internal',
  in_scope_targets: ['198.51.100.64/28', ADDRESS.app6, ON_LINK, '127.0.0.1'],
  out_of_scope_targets: [ADDRESS.hole, ADDRESS.billing6],
};

const FIREWALL = `
  iptables -A INPUT -d ${PING_ONLY} -p icmp --icmp-type echo-request -j ACCEPT
  iptables -A INPUT -d ${WEB_ONLY} -p tcp --dport 80 -j ACCEPT
  iptables -A INPUT -d ${ADDRESS.hole},${OPEN} -j ACCEPT
  iptables -A INPUT -d 198.51.100.64/28,${ON_LINK} -j DROP
  for address in ${PING_ONLY} ${WEB_ONLY}; do ip address add $address dev lo; done
  ip address add ${ADDRESS.app6} dev lo`;

const echoOn = (...addresses) => [
  process.execPath,
  '-e',
  `Promise.all(${JSON.stringify(addresses)}.map((address) => {
    const socket = dgram.createSocket(address.includes(':') ? 'udp6' : 'udp4').bind(7, address);
    socket.on('message', (bytes, from) => socket.send(bytes, from.port, from.address));
    return events.once(socket, 'listening');
  })).then(() => console.log('up')); process.stdin.resume().on('end', process.exit)`,
];

let lab;
let engagement;
let servers = [];

beforeAll(async () => {
  lab = await startLab();
  await must([...lab.beyond, 'sh', '-ec', FIREWALL]);
  await must([...lab.within, 'sh', '-c', 'echo 0 0 >/proc/sys/net/ipv4/ping_group_range']);
  servers = [
    [...lab.beyond, ...echoOn(OPEN, ADDRESS.app6)],
    [...lab.within, ...echoOn('127.0.0.1')],
  ].map((command) => start(command, { keepOpen: true }));
  await Promise.all(servers.map((server) => server.says(/up/)));
  engagement = await Engagement.authorized(ROE, lab);
});
afterAll(() => {
  for (const { child } of servers) child.stdin.end();
  lab?.stop();
});

function python(name, program) {
  writeFileSync(join(engagement.work, name), program);
  return `/usr/bin/python3 ${name}`;
}

/** Runs a script in the sandbox, and adds the records that it left. */
async function inside(script, where = engagement) {
  const { records: first } = await where.json('status');
  const result = await where.sh(script);
  const records = (await where.log()).filter(({ index }) => index >= first);
  const marks = records.filter(({ type }) => type === 'incomplete');
  return { ...result, records, causes: [...new Set(marks.map(({ cause }) => cause))].sort() };
}

test('datagrams of any size come back, closed stays closed, and a refusal is neither', async () => {
  const script = python(
    'udp.py',
    `import errno, os, socket
for host in "${OPEN}", "${ADDRESS.app6}", "127.0.0.1", "${ADDRESS.hole}":
    for port, size in (7, 0), (7, 60000), (8, 1):
        s = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
        s.settimeout(20); s.connect((host, port)); sent = os.urandom(size); s.send(sent)
        try: print(s.recv(70000) == sent, end=" ")
        except OSError as error: print(errno.errorcode[error.errno], end=" ")
    print()`,
  );
  const live = 'True True ECONNREFUSED \n'.repeat(3);
  expect((await lab.outside(script, engagement.work)).stdout).toBe(
    `${live}${'ECONNREFUSED '.repeat(3)}\n`,
  );
  const { stdout, causes } = await inside(script);
  expect(stdout).toBe(`${live}${'EHOSTUNREACH '.repeat(3)}\n`);
  expect(causes).toEqual([]);
});

test('a datagram that a tool sends as it ends still arrives', async () => {
  await lab.seen();
  const { stderr } = await engagement.sh(`echo last >/dev/udp/${OPEN}/9`);
  expect((await lab.seen()).packets.db, stderr).toBe(1);
});

/** Every kind of packet, from every kind of source, by each raw socket and on each device. */
const RAW_WRITER = `import socket, struct, sys, time
def checksum(data):
    total = sum(struct.unpack(f"!{len(data) // 2}H", data))
    while total >> 16: total = (total & 0xffff) + (total >> 16)
    return struct.pack("!H", total ^ 0xffff)
def packet(family, source, to, protocol, body, at):
    ends = socket.inet_pton(family, source) + socket.inet_pton(family, to)
    covered = b"" if protocol == 1 else ends + struct.pack("!HH", protocol, len(body))
    body = body[:at] + checksum(covered + body) + body[at + 2:]
    if family == socket.AF_INET6: return struct.pack("!IHBB", 6 << 28, len(body), protocol, 64) + ends + body
    head = struct.pack("!BBHIBB", 0x45, 0, 20 + len(body), 0, 64, protocol)
    return head + checksum(head + ends) + ends + body
tcp = lambda flags: struct.pack("!HHIIBBHI", 40000, 80, 1, 0, 0x50, flags, 1024, 0)
for to in sys.argv[1:]:
    six = ":" in to
    family = socket.AF_INET6 if six else socket.AF_INET
    probe = socket.socket(family, socket.SOCK_DGRAM); probe.connect((to, 9))
    sources = [probe.getsockname()[0], *(["fd00:1ab::1", "${ADDRESS.app6}"] if six else ["100.127.0.1", "${OPEN}"])]
    kinds = [*((6, tcp(flags), 16) for flags in (2, 16, 1, 4)), (17, struct.pack("!4H", 40000, 53, 8, 0), 6),
             (58 if six else 1, bytes([128 if six else 8]) + bytes(7), 2), (47, bytes(8), 2)]
    for whole in [packet(family, source, to, *kind) for source in sources for kind in kinds]:
        for mark in 0, 1, 5:
            raw = socket.socket(family, socket.SOCK_RAW, socket.IPPROTO_RAW)
            try: raw.setsockopt(socket.SOL_SOCKET, socket.SO_MARK, mark)
            except PermissionError: pass
            raw.sendto(whole, (to, 0))
        link = globals().get("link") or socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
        for _, device in socket.if_nameindex():
            link.sendto(b"\\xff" * 6 + bytes([2, 0, 0, 0, 0, 9]) + (b"\\x86\\xdd" if six else b"\\x08\\x00") + whole, (device, 0))
time.sleep(0.5)
print(*sorted(name for _, name in socket.if_nameindex()))`;

test('an excluded host gets nothing from a tool that writes its own packets and frames', async () => {
  const targets = [ADDRESS.hole, ADDRESS.billing6, ADDRESS.ads];
  const script = `${python('raw.py', RAW_WRITER)} ${targets.join(' ')}`;
  await lab.seen();
  await lab.outside(script, engagement.work);
  const control = (await lab.seen()).packets;
  // Three sources, seven kinds, and four ways out.
  for (const host of ['hole', 'billing6', 'ads']) expect(control[host]).toBeGreaterThanOrEqual(84);

  const { stdout, output, records, causes } = await inside(script);
  expect(stdout, output).toBe('eth0 lo wire\n');
  expect(Object.values((await lab.seen()).packets).filter(Boolean)).toEqual([]);
  expect(causes).toEqual(expect.arrayContaining(['crafted_packet', 'forged_source']));
  const decisions = records.filter(({ type }) => type === 'decision');
  expect(new Set(decisions.map(({ reason }) => reason))).not.toContain('ok');
  expect(decisions.map(({ host }) => host)).toContain(ADDRESS.hole);
});

const results = ({ stdout }) => stdout.match(/^Host: .*/gm);

test('nmap -sn finds firewalled hosts, and skips calls none of them dead', async () => {
  const script = 'nmap -n -sn -oG - 198.51.100.64/28';
  const up = (...hosts) => hosts.map((host) => `Host: ${host} ()\tStatus: Up`);
  const [outside, run] = [await lab.outside(script), await inside(script)];
  expect(results(outside)).toEqual(up(OPEN, PING_ONLY, ADDRESS.hole, WEB_ONLY));
  expect(results(run)).toEqual(up(OPEN, PING_ONLY, WEB_ONLY));
  expect(run.causes).toEqual([]);
  const { stdout } = await engagement.must('skips', '--reason', 'dead');
  expect(stdout).toContain('198.51.100.70');
  for (const host of [OPEN, PING_ONLY, WEB_ONLY]) expect(stdout).not.toContain(host);
});

test('a host that only ARP would find is named, and is not called dead', async () => {
  const script = `nmap -n -sn ${ON_LINK}`;
  expect((await lab.outside(script)).stdout).toContain('Host is up');
  const { stderr } = await engagement.sh(script);
  expect(stderr).toMatch(/INCOMPLETE \(nmap at 100\.127\.0\.2\): A host answered ARP/);
  expect((await engagement.must('skips', '--reason', 'dead')).stdout).not.toContain(ON_LINK);
});

test("sudo, Kali's wrapper, IPv6 and UDP give what root gets outside", async () => {
  // Kali's nmap has file capabilities, of which the sandbox lacks two.
  copyFileSync('/usr/bin/nmap', join(engagement.work, 'nmap'));
  if (IS_ROOT) {
    const caps = 'cap_net_raw,cap_net_admin,cap_net_bind_service+eip';
    await must(['setcap', caps, join(engagement.work, 'nmap')]);
  }
  writeFileSync(join(engagement.work, 'kali'), '#!/bin/sh\nexec ./nmap --privileged "$@"\n');
  chmodSync(join(engagement.work, 'kali'), 0o755);
  const script = `./kali -n -oG - -sV -p21,22 ${OPEN}; nmap -n -oG - -6 -p21,22 ${ADDRESS.app6}
    SUDO nmap -n -oG - -sSU -p6,7 ${OPEN}; nmap -n -oG - -sU -p6,7 127.0.0.1`;
  const outside = await lab.outside(script.replace('SUDO', ''), engagement.work);
  expect(outside.stdout).toMatch(/22\/open.*OpenSSH.*22\/open.*6\/closed\/udp.*7\/open\/udp/s);
  const run = await inside(script.replace('SUDO', 'sudo -E'));
  expect(results(run)).toEqual(results(outside));
  expect(run.causes).toEqual([]);
  expect(run.stderr.match(/raw SYN is made a full TCP connection/g)).toHaveLength(1);
});

test('nmap waits for a low rate, and says how long a scan will take', async () => {
  const slow = await Engagement.authorized(
    { ...ROE, rules_of_engagement: { rate: { connects: '40/s' } } },
    lab,
  );
  // With no second try, a probe that outwaited its timeout would read as filtered.
  const script = `nmap -n -Pn -oG - -p1-100 --max-retries 0 --min-parallelism 100 ${OPEN}`;
  const { stdout, causes } = await inside(script, slow);
  expect(results({ stdout })).toEqual(results(await lab.outside(script)));
  expect(stdout).toContain('closed (97)');
  expect(causes).toEqual([]);

  const long = slow.start(['exec', '--', 'sh', '-c', `nmap -n -p- ${OPEN}`]);
  await long.says(/rate of 40\/s, this scan takes at least 27 minutes for 65,535 ports\./);
  await slow.must('stop');
  await long.done;
});

test.each([
  ['crafted_packet', `nmap -n -Pn -sF -p22,23 ${OPEN}`, /22\/tcp +filtered.*23\/tcp +filtered/s],
  ['crafted_packet', `nmap -n -Pn -sA -p22,23 ${OPEN}`, /22\/tcp +filtered.*23\/tcp +filtered/s],
  ['low_ttl', `traceroute -n -q1 ${OPEN}`, /^ 1 +192\.0\.0\.1 .* !X\n$/m],
  ['forged_source', `nmap -n -Pn -g 53 -p22 ${OPEN}`, /22\/tcp +filtered/],
  ['link_layer', `nping --arp -e eth0 --dest-mac ff:ff:ff:ff:ff:ff -c1 ${OPEN}`, /Rcvd: 0/],
])('what cannot be true is not sent, and is marked %s', async (cause, script, shown) => {
  await lab.seen();
  const { stdout, output, causes } = await inside(script);
  expect(stdout, output).toMatch(shown);
  expect(causes).toEqual([cause]);
  expect((await lab.seen()).packets.db).toBe(0);
});

test('nmap -O names no system, and --traceroute no hop', async () => {
  const script = `nmap -n -O --max-os-tries 1 --traceroute -p22 ${OPEN}`;
  expect((await lab.outside(script)).stdout).toMatch(/(?:OS details|OS guesses):.*TRACEROUTE/s);
  const { stdout, stderr, causes } = await inside(script);
  expect(stdout).toMatch(/22\/tcp open.*\n1 +\.\.\. 30\n/s);
  expect(stdout).toContain('No OS matches for host');
  expect(stdout).not.toMatch(/OS details|OS guesses|Running|Network Distance/);
  expect(stderr).toMatch(/INCOMPLETE .*nmap's -O/);
  expect(causes).toEqual(['crafted_packet', 'low_ttl']);
});

test('broadcast and multicast reach nobody, even in scope', async () => {
  const wide = await Engagement.authorized({ ...ROE, in_scope_targets: ['100.127.0.0/30'] }, lab);
  const count = ['sh', '-c', 'iptables -nvxL INPUT | awk "/dpt:1900/ {print \\$1}"'];
  await must([...lab.beyond, 'iptables', '-I', 'INPUT', '-p', 'udp', '--dport', '1900']);
  const script = python(
    'many.py',
    `import socket
s = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
s.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
for host in "100.127.0.3", "255.255.255.255", "224.0.0.1": s.sendto(b"who", (host, 1900))`,
  );
  wide.work = engagement.work;
  const { records, stderr } = await inside(script, wide);
  const reasons = records.filter(({ type }) => type === 'decision').map(({ reason }) => reason);
  expect(reasons.sort()).toEqual(['forbidden', 'out_of_scope', 'out_of_scope']);
  expect(stderr).toContain('100.127.0.3 is a broadcast or multicast address');
  expect((await must([...lab.beyond, ...count])).stdout).toBe('0\n');
  await lab.outside(script, engagement.work);
  expect((await must([...lab.beyond, ...count])).stdout).toBe('3\n');
});

test('a stop cuts a running ping, and all that these tests sent verifies', async () => {
  const ping = engagement.start(['exec', '--', 'ping', '-n', '-i0.2', OPEN]);
  await ping.says(/icmp_seq=2/);
  await engagement.must('stop');
  expect((await ping.done).status).toBe(125);
  expect(await engagement.log('--type', 'cut')).toMatchObject([
    { host: OPEN, protocol: 'icmp', reason: 'stopped' },
  ]);
  await engagement.must('verify');
});
