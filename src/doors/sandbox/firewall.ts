// Sets up the sandbox's network namespace. It has no interface but loopback, so these rules decide
// only what a tool sees: if one is wrong or missing, nothing gets out.
import { execFile } from 'node:child_process';
import { codeOf } from '../../base/errors.js';
import { MARKS, OWN_V4, OWN_V6, REDIRECT_PORT } from './protocol.js';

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
  const dns = ['udp', 'tcp'].map(
    (protocol) => `-A OUTPUT -d ${OWN_V4} -p ${protocol} --dport 53 -j ACCEPT`,
  );
  return [
    '*mangle',
    ...(v6 ? [] : dns),
    '-A OUTPUT -p tcp --syn -j NFQUEUE',
    '-A OUTPUT -p tcp -j ACCEPT',
    '-A OUTPUT -m conntrack --ctstate ESTABLISHED,RELATED -j ACCEPT',
    '-A OUTPUT -j NFQUEUE',
    'COMMIT',
    '*nat',
    `${mark('open')} -p tcp -j REDIRECT --to-ports ${REDIRECT_PORT}`,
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

/** Every address is local, so that a refusal fails at once. Gives whether IPv6 works too. */
export async function raiseFirewall(): Promise<boolean> {
  const ip = (...commands: string[]): Promise<string> =>
    run('ip', ['-batch', '-'], `${commands.join('\n')}\n`);
  const up = ip(
    'link set lo up',
    `address add ${OWN_V4}/32 dev lo`,
    `route add local default dev lo src ${OWN_V4} table main`,
  );
  const v6 = async (): Promise<boolean> => {
    await run('ip6tables-restore', [], rules(true));
    await up;
    await ip(`address add ${OWN_V6}/128 dev lo nodad`, 'route add local ::/0 dev lo table main');
    return true;
  };
  const [, , hasV6] = await Promise.all([
    up,
    run('iptables-restore', [], rules(false)),
    v6().catch(() => false),
  ]);
  return hasV6;
}
