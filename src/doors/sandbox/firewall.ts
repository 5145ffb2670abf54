// Sets up the sandbox's network namespace. It has loopback, and a cable with both ends inside it. So
// these rules decide only what a tool sees: if one is wrong or missing, nothing gets out.
import { execFile } from 'node:child_process';
import {
  ANSWER_MARK,
  DEVICE,
  GATEWAY_V4,
  GATEWAY_V6,
  MARKS,
  OWN_V4,
  OWN_V6,
  REDIRECT_PORT,
} from './protocol.js';

const PACKAGES: Record<string, string> = {
  ip: 'iproute2',
  'iptables-restore': 'iptables',
  bwrap: 'bubblewrap',
};

export function run(program: string, args: string[], input = ''): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, (error, stdout, stderr) => {
      if (error) reject(new Error(`setting up its network failed: ${stderr.trim() || error.code}`));
      else resolve(stdout);
    });
    child.stdin?.on('error', () => {}).end(input);
  });
}

function rules(v6: boolean): string {
  const mark = (name: keyof typeof MARKS): string => `-A OUTPUT -m mark --mark ${MARKS[name]}`;
  return [
    '*mangle',
    `-A OUTPUT -m mark --mark ${ANSWER_MARK} -j ACCEPT`,
    `-A OUTPUT -d ${v6 ? OWN_V6 : OWN_V4} ! -p tcp -j ACCEPT`,
    ...(v6 ? [] : [`-A OUTPUT -d ${OWN_V4} -p tcp --dport 53 -j ACCEPT`]),
    '-A OUTPUT -p tcp --syn -j NFQUEUE',
    '-A OUTPUT -p tcp -m conntrack --ctstate ESTABLISHED -j ACCEPT',
    '-A OUTPUT -m conntrack --ctstate RELATED -j ACCEPT',
    '-A OUTPUT -j NFQUEUE',
    'COMMIT',
    '*nat',
    // Not to loopback, which a socket that is bound to the device cannot reach.
    `${mark('open')} -p tcp -j DNAT --to-destination ${v6 ? `[${OWN_V6}]` : OWN_V4}:${REDIRECT_PORT}`,
    'COMMIT',
    '*filter',
    // The rejection carries the mark of what it rejects, and must pass.
    '-A OUTPUT -p tcp ! --syn -j ACCEPT',
    '-A OUTPUT -m conntrack --ctstate RELATED -j ACCEPT',
    `${mark('closed')} -p tcp -j REJECT --reject-with tcp-reset`,
    `${mark('refused')} -j REJECT --reject-with ${v6 ? 'icmp6-adm-prohibited' : 'icmp-admin-prohibited'}`,
    `${mark('unreachable')} -j REJECT --reject-with ${v6 ? 'icmp6-addr-unreachable' : 'icmp-host-unreachable'}`,
    'COMMIT',
    '',
  ].join('\n');
}

/**
 * One shell runs every step, so that none waits for the keeper, which is searching folders meanwhile.
 * It prints what is missing, or else bubblewrap's version and whether IPv6 works too.
 */
const SET_UP = `for program in ${Object.keys(PACKAGES).join(' ')}; do
  command -v $program >/dev/null || { echo "missing $program"; exit; }
done
set -e
echo "$1" | ip -batch -
echo "$2" | iptables-restore
bwrap --version
{ echo "$3" | ip6tables-restore && echo "$4" | ip -batch - && echo IPv6; } 2>/dev/null || true`;

/** A scanner takes all that is behind loopback to be up, so targets are behind `eth0`. */
export async function raiseFirewall(): Promise<{ hasV6: boolean; bubblewrap: string }> {
  const { name, index, mac, peer } = DEVICE;
  const v4 = [
    'link set lo up',
    // No datagram is too large for it, so there are no fragments.
    `link add ${name} index ${index} address ${mac} mtu 65535 type veth peer name ${peer} mtu 65535`,
    `link set ${peer} arp off up`,
    `link set ${name} arp off up`,
    `address add ${OWN_V4}/32 dev ${name}`,
    `route add default via ${GATEWAY_V4} dev ${name} onlink`,
  ];
  const v6 = [
    `address add ${OWN_V6}/124 dev ${name} nodad`,
    `route add ::/0 via ${GATEWAY_V6} dev ${name}`,
  ];
  const inputs = [v4.join('\n'), rules(false), rules(true), v6.join('\n')];
  const said = await run('sh', ['-c', SET_UP, 'remit', ...inputs]);
  const missing = /^missing (.*)/.exec(said)?.[1];
  if (missing)
    throw new Error(`${missing} is not installed. Run: sudo apt-get install ${PACKAGES[missing]}`);
  return { hasV6: said.endsWith('IPv6\n'), bubblewrap: /[\d.]+/.exec(said)?.[0] ?? '0' };
}
