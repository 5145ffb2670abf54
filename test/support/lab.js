// Two network namespaces joined by one cable, with no route out. Remit and the tools run in one;
// the other answers for every address, and counts what arrives.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { selfSigned } from './certificate.js';
import { must, run, scratch, start } from './run.js';

export const ADDRESS = {
  app: '198.51.100.10',
  app6: '3fff::10',
  api: '198.51.100.11',
  billing: '198.51.100.20',
  billing6: '3fff::20',
  sso: '198.51.100.30',
  dns: '198.51.100.53',
  db: '198.51.100.65',
  hole: '198.51.100.67',
  ads: '203.0.113.40',
  ads6: '3fff::40',
  printer: '203.0.113.41',
  otherDns: '203.0.113.53',
};

const ZONE = {
  'app.lab.test': [ADDRESS.app],
  'six.lab.test': [ADDRESS.app6],
  'api.lab.test': [ADDRESS.api],
  'billing.lab.test': [ADDRESS.billing],
  'sso.idp.test': [ADDRESS.sso],
  'ads.vendor.test': [ADDRESS.ads],
  'db.corp.lab.test': [ADDRESS.db],
  'printer.corp.lab.test': [ADDRESS.printer],
};

export const LAB_ROE = {
  in_scope_targets: [
    'app.lab.test',
    'six.lab.test',
    '*.dyn.lab.test',
    'https://api.lab.test/v2/',
    '198.51.100.64/29',
    ADDRESS.app6,
  ],
  out_of_scope_targets: ['billing.lab.test', ADDRESS.billing, ADDRESS.billing6, ADDRESS.hole],
  supporting_hosts: [{ host: 'sso.idp.test', reason: 'single sign-on' }],
  resolvable_zones: ['corp.lab.test'],
  rules_of_engagement: {
    required_headers: { 'X-Pentest': 'ACME-TEST' },
    rate: { per_host: '500/s', concurrency: 40 },
  },
};

export const IS_ROOT = process.getuid() === 0;
const HOSTS = fileURLToPath(new URL('./lab-hosts.js', import.meta.url));

/** The tools' end of the cable. */
export const TESTER = '100.127.0.1';

/**
 * Makes the two namespaces. `program` runs in the far one, and answers `call`. All that it starts
 * ends with it. `resolver` is the near one's resolv.conf, and `certificate` one that Remit trusts.
 */
export async function joinNamespaces({ program, resolver, certificate }) {
  const asRoot = IS_ROOT ? [] : ['--user', '--map-root-user'];
  const holder = start(
    ['unshare', ...asRoot, '--net', '--mount', 'sh', '-c', 'echo up; exec cat'],
    { keepOpen: true },
  );
  await holder.says(/up/);
  const user = IS_ROOT ? [] : ['--user', '--preserve-credentials'];
  const trusted = join(scratch(), 'trusted.pem');
  writeFileSync(trusted, certificate.cert);
  // Entering a mount namespace resets the current folder, so `env` goes back to it.
  const enter = `exec nsenter -t ${holder.child.pid} ${user.join(' ')} --net --mount env -C "$PWD" NODE_EXTRA_CA_CERTS=${trusted} "$@"`;
  const within = ['sh', '-c', enter, 'sh'];

  const apart = ['unshare', '--net', '--mount', '--ipc', '--uts', '--pid', '--kill-child'];
  const hosts = spawn(within[0], [...within.slice(1), ...apart, process.execPath, program], {
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    env: { PATH: '/usr/sbin:/usr/bin:/sbin:/bin' },
  });
  const call = async (name, value) => {
    hosts.send({ name, value });
    return (await once(hosts, 'message'))[0].value;
  };
  await once(hosts, 'message');
  const resolvConf = join(scratch(), 'resolv.conf');
  writeFileSync(resolvConf, resolver);
  const wiring = `
    ip link set lo up
    ip link add cable type veth peer name cable netns ${hosts.pid}
    ip address add ${TESTER}/30 dev cable
    ip address add fd00:1ab::1/64 dev cable nodad
    ip link set cable up
    ip route add default via 100.127.0.2
    ip route add default via fd00:1ab::2
    mount --bind ${resolvConf} /etc/resolv.conf`;
  await must([...within, 'sh', '-ec', wiring]);
  /** A program's last packets leave after it has ended. Waits until its connections are over. */
  const settle = async () => {
    const open = 'ss -Htn state connected exclude time-wait';
    await must([
      ...within,
      'sh',
      '-c',
      `for i in $(seq 200); do sleep 0.05; test -z "$(${open})" && exit; done; exit 1`,
    ]);
  };

  return {
    within,
    /** As `within`, for the targets' side. */
    beyond: [...within, 'nsenter', '-t', String(hosts.pid), '--net'],
    resolvConf,
    call,
    /** Runs a shell script beside Remit, and not under it: the control. */
    async outside(script, cwd = scratch()) {
      const result = await run([...within, 'bash', '-c', script], { cwd });
      await settle();
      return result;
    },
    settle,
    stop() {
      hosts.kill('SIGKILL');
      holder.child.stdin.end();
    },
  };
}

export async function startLab() {
  // It verifies for the supporting hosts alone.
  const certificate = selfSigned('sso.idp.test', 'model.vendor.test');
  const resolver = `nameserver ${ADDRESS.dns}\noptions timeout:1\n`;
  const { call, ...lab } = await joinNamespaces({ program: HOSTS, resolver, certificate });
  await call('start', { addresses: ADDRESS, zone: ZONE, certificate });
  return {
    ...lab,
    /** What has arrived since the last call: packets by host, DNS questions, requests and bytes. */
    seen: () => call('seen'),
    /** Sets a name's addresses, or with a name instead of a list, makes it an alias. */
    setName: (name, answer) => call('setName', { name, answer }),
    /** Serves `pages` by path on app.lab.test, and `banners` by port. */
    plant: (plants) => call('plant', plants),
  };
}
