// Sets up the sandbox's network namespace. It has loopback, and a cable with both ends inside it. So
// these rules decide only what a tool sees: if one is wrong or missing, nothing gets out.
import { execFile } from 'node:child_process';
import { codeOf } from '../../base/errors.js';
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
      if (!error) resolve(stdout);
      else if (codeOf(error) === 'ENOENT') {
        reject(
          new Error(`${program} is not installed. Run: sudo apt-get install ${PACKAGES[program]}`),
        );
      } else reject(new Error(`${program} failed: ${stderr.trim() || error.message}`));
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

/** A scanner takes all that is behind loopback to be up, so targets are behind `eth0`. Gives whether IPv6 works too. */
export async function raiseFirewall(): Promise<boolean> {
  const ip = (...commands: string[]): Promise<string> =>
    run('ip', ['-batch', '-'], `${commands.join('\n')}\n`);
  const { name, index, mac, peer } = DEVICE;
  const up = ip(
    'link set lo up',
    // No datagram is too large for it, so there are no fragments.
    `link add ${name} index ${index} address ${mac} mtu 65535 type veth peer name ${peer} mtu 65535`,
    `link set ${peer} arp off up`,
    `link set ${name} arp off up`,
    `address add ${OWN_V4}/32 dev ${name}`,
    `route add default via ${GATEWAY_V4} dev ${name} onlink`,
  );
  const v6 = async (): Promise<boolean> => {
    await run('ip6tables-restore', [], rules(true));
    await up;
    await ip(
      `address add ${OWN_V6}/124 dev ${name} nodad`,
      `route add ::/0 via ${GATEWAY_V6} dev ${name}`,
    );
    return true;
  };
  const [, , hasV6] = await Promise.all([
    up,
    run('iptables-restore', [], rules(false)),
    v6().catch(() => false),
  ]);
  return hasV6;
}
