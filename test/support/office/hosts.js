// The targets' side of the office: see ../office.js.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { app } from './app.js';
import { FILTERED, FTP_DATA, HOST, OPEN, SPARE, spare, USER } from './plan.js';
import { APP_PORT, SERVICES } from './services.js';

const run = promisify(execFile);
const sh = async (script) => (await run('sh', ['-ec', script])).stdout;

/** Servers that start as root switch users, which a lab made without root cannot do. */
const AS_USER = ['--user', '--map-user=1000', '--map-group=1000'];

function firewall() {
  const counted = [...Object.values(HOST), ...Array.from({ length: 256 }, (_, n) => spare(n))];
  const opened = Object.entries(OPEN).flatMap(([name, protocols]) =>
    Object.entries(protocols).flatMap(([protocol, ports]) =>
      ports.map((port) => `-A INPUT -d ${HOST[name]} -p ${protocol} --dport ${port} -j ACCEPT`),
    ),
  );
  const live = [HOST.dc, HOST.web].join();
  return `*raw
${counted.map((address) => `-A PREROUTING -i cable -d ${address}`).join('\n')}
COMMIT
*filter
:INPUT DROP
-A INPUT -i lo -j ACCEPT
-A INPUT -p tcp --dport ${FILTERED.tcp} -j DROP
-A INPUT -p udp --dport ${FILTERED.udp} -j DROP
-A INPUT -d ${HOST.excluded},${SPARE} -j ACCEPT
-A INPUT -p icmp --icmp-type echo-request -j ACCEPT
${opened.join('\n')}
-A INPUT -d ${live} -p tcp --dport ${FTP_DATA.first}:${FTP_DATA.last} -j ACCEPT
-A INPUT -d ${live} -p tcp ! --syn -j ACCEPT
-A INPUT -d ${live} -p tcp -j REJECT --reject-with tcp-reset
-A INPUT -d ${live} -p udp -j REJECT
COMMIT`;
}

async function serve(name, folder, shared) {
  const here = join(folder, name);
  const { port, files = {}, env, prepare = '', command } = SERVICES[name](here, shared);
  mkdirSync(here);
  for (const [file, text] of Object.entries(files)) writeFileSync(join(here, file), text);
  const server = spawn('unshare', [...AS_USER, 'sh', '-ec', `${prepare}\nexec ${command}`], {
    cwd: here,
    env: { ...process.env, ...env, HOME: here },
    detached: true,
    // smbd takes a socket on its input for a client.
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  let said = '';
  for (const stream of [server.stdout, server.stderr])
    stream.on('data', (text) => {
      said = (said + text).slice(-2000);
    });
  const [protocol, number] = port.split('/');
  while (!(await sh(`ss -Hln --${protocol} sport = ${number}`))) {
    if (server.exitCode !== null || server.signalCode)
      throw new Error(`The lab's ${name} server ended. Has "scripts/setup test" run?\n${said}`);
    await setTimeout(250);
  }
}

const calls = {
  async start({ services, folder, shared }) {
    writeFileSync(join(folder, 'passwd'), `${USER}:x:1000:1000::${folder}:/bin/sh\n`);
    writeFileSync(join(folder, 'group'), `${USER}:x:1000:\n`);
    writeFileSync(join(folder, 'rules'), `${firewall()}\n`);
    // The mounts keep the servers away from this machine's accounts and state.
    await sh(`cd ${folder}
      hostname office
      ip link set lo up
      ip address add 100.127.0.2/30 dev cable
      ip link set cable up
      for address in ${Object.values(HOST).join(' ')}; do ip address add $address/32 dev lo; done
      ip route add local ${SPARE} dev lo
      echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start
      echo 0 >/proc/sys/net/ipv4/icmp_ratemask
      iptables-restore <rules
      mount -t proc proc /proc
      mount --bind passwd /etc/passwd
      mount --bind group /etc/group
      mount --bind /dev/null /etc/resolv.conf
      for state in /run /var/log /var/cache /dev/shm; do mount -t tmpfs tmpfs $state; done`);
    await once(app.listen(APP_PORT, '127.0.0.1'), 'listening');
    await Promise.all(services.map((name) => serve(name, folder, shared)));
  },
};

process.on('message', ({ name, value }) =>
  calls[name](value).then(
    () => process.send({}),
    (error) => process.send({ value: error.message }),
  ),
);
process.on('disconnect', () => process.exit());
process.send({});
