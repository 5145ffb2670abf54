// ICMP echo by each way that a user may have of sending it, counted at the lab's far end.
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Engagement } from '../support/engagement.js';
import { ADDRESS, startLab } from '../support/lab.js';
import { must } from '../support/run.js';

const CLIENT = fileURLToPath(new URL('../support/flow-client.js', import.meta.url));
const REJECTING = '198.51.100.66';
const NO_RIGHTS = ['setpriv', '--securebits', '+noroot'];

let lab;
let engagement;

beforeAll(async () => {
  lab = await startLab();
  const far = `iptables -A INPUT -d ${REJECTING} -j REJECT --reject-with icmp-host-unreachable
    echo 99 >/proc/sys/net/ipv4/ip_default_ttl; echo 98 >/proc/sys/net/ipv6/conf/cable/hop_limit`;
  await must([...lab.beyond, 'sh', '-ec', far]);
  engagement = await Engagement.authorized({
    in_scope_targets: ['198.51.100.64/29', ADDRESS.app6, '100.127.0.0/30'],
    out_of_scope_targets: [ADDRESS.hole],
  });
});
afterAll(() => lab?.stop());

async function send(groups, wrapper, ...places) {
  await must([...lab.within, 'sh', '-c', `echo ${groups} >/proc/sys/net/ipv4/ping_group_range`]);
  await lab.seen();
  const client = [process.execPath, CLIENT, engagement.folder, ...places];
  const { stdout, stderr } = await must([...lab.within, ...wrapper, ...client]);
  return { outcomes: stdout.trim().split('\n'), stderr, packets: (await lab.seen()).packets };
}

test.each([
  ['a ping socket', '0 0', NO_RIGHTS],
  ['a raw socket', '1 0', []],
  ["the system's ping", '1 0', NO_RIGHTS],
])('by %s, a ping gets its true answer', async (_, groups, wrapper) => {
  const hosts = [ADDRESS.db, `[${ADDRESS.app6}]`, REJECTING, ADDRESS.hole, '100.127.0.3'];
  const { outcomes, packets, stderr } = await send(
    groups,
    wrapper,
    ...hosts.map((host) => `${host}:icmp`),
  );
  expect(outcomes).toEqual([
    '000028fe1234000761626364 ttl 99',
    '810000001234000761626364 ttl 98',
    'unreachable',
    'out_of_scope',
    'forbidden',
  ]);
  expect([packets.db, packets.app6, packets.hole, stderr]).toEqual([1, 1, 0, '']);
});

test('with no way to send one, a ping fails and the run is told what to set', async () => {
  const wrapper = [...NO_RIGHTS, '--bounding-set', '-net_raw'];
  const { outcomes, packets, stderr } = await send('1 0', wrapper, `${ADDRESS.db}:icmp`);
  expect([outcomes, packets.db]).toEqual([['unreachable'], 0]);
  expect(stderr).toMatch(/live hosts may look dead.*sysctl -w net.ipv4.ping_group_range/);
});

test('UDP tells a closed port from a host that cannot be reached', async () => {
  const places = [ADDRESS.db, `[${ADDRESS.app6}]`, REJECTING, ADDRESS.hole];
  const { outcomes, packets } = await send(
    '1 0',
    NO_RIGHTS,
    ...places.map((host) => `${host}:udp/9`),
  );
  expect(outcomes).toEqual(['closed', 'closed', 'unreachable', 'out_of_scope']);
  expect(packets.hole).toBe(0);
});

test('without the gate, the excluded host gets both, and the ledger verifies', async () => {
  await lab.outside(`ping -c1 ${ADDRESS.hole}; echo >/dev/udp/${ADDRESS.hole}/9`);
  expect((await lab.seen()).packets.hole).toBe(2);
  await engagement.must('verify');
});
