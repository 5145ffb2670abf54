// Machines in network namespaces, each with one cable to a hub that holds the target and
// PostgreSQL. There is no route out.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Engagement, NO_DNS } from './engagement.js';
import { IS_ROOT } from './lab.js';
import { PASSWORD, startPostgres } from './postgres.js';
import { jsonLines, must, REMIT, scratch, start } from './run.js';

const DATABASE = '198.51.100.65';
export const TARGET = '198.51.100.10:8080';
const SITE = fileURLToPath(new URL('./team-site.js', import.meta.url));
const CLOCK = new URL('./shifted-clock.js', import.meta.url).href;

/** A network namespace that lasts until its holder's input ends. */
export async function namespace(prefix) {
  const holder = start([...prefix, '--net', 'sh', '-c', 'echo up; exec cat'], { keepOpen: true });
  await holder.says(/up/);
  const { pid } = holder.child;
  const user = IS_ROOT ? [] : ['--user', '--preserve-credentials'];
  const within = ['nsenter', '-t', String(pid), ...user, '--net'];
  const sh = (script) => must([...within, 'sh', '-ec', script]);
  return { pid, within, sh, remove: () => holder.child.stdin.end() };
}

/** The engagement as another machine has it, with a clock that is out by so many minutes. */
function copyOf(engagement, within, minutes) {
  const [folder, shift] = [join(scratch(), 'engagement'), join(scratch(), 'shift')];
  cpSync(engagement.folder, folder, { recursive: true });
  writeFileSync(shift, String(minutes * 60_000));
  const [node, main] = REMIT;
  const env = ['env', `PGPASSWORD=${PASSWORD}`, `CLOCK_SHIFT_FILE=${shift}`];
  const command = [...within, ...env, node, '--import', CLOCK, main, '-C', folder];
  return Object.assign(Object.create(engagement), { folder, command, dns: NO_DNS });
}

async function addMachine(hub, engagement, number, minutes) {
  const space = await namespace([...hub.within, 'unshare']);
  const [near, far, nobody] = [1, 2, 3].map((last) => `100.127.${number}.${last}`);
  await hub.sh(`ip link add cable${number} type veth peer name cable netns ${space.pid}
    ip address add ${near}/24 dev cable${number}; ip link set cable${number} up`);
  await space.sh(`ip link set lo up; ip address add ${far}/24 dev cable; ip link set cable up
    ip route add default via ${near}
    ip neighbour add ${nobody} lladdr 02:00:00:00:00:01 dev cable nud permanent`);
  const divert = async (verb) => {
    await space.sh(`ip route ${verb} ${DATABASE} via ${nobody}`);
    await hub.sh(`ip rule ${verb} from ${DATABASE} to ${far} blackhole`);
  };
  return {
    ...space,
    number,
    engagement: copyOf(engagement, space.within, minutes),
    /** Packets to and from the database vanish. The target can still be reached. */
    partition: () => divert('add'),
    heal: () => divert('del'),
  };
}

/** One machine for each of `clocks`, which says by how many minutes its clock is out. */
export async function startTeam(fields, clocks) {
  const hub = await namespace(['unshare', ...(IS_ROOT ? [] : ['--user', '--map-root-user'])]);
  const [host, port] = TARGET.split(':');
  await hub.sh(`ip link set lo up
    ip address add ${host} dev lo; ip address add ${DATABASE} dev lo`);
  const journal = join(scratch(), 'arrivals');
  const site = start([...hub.within, process.execPath, SITE, host, port, journal]);
  // In the hub an ordinary user counts as root, which the server refuses to be.
  const unprivileged = IS_ROOT ? [] : ['unshare', '--map-user=1000', '--map-group=1000'];
  const postgres = await startPostgres({
    host: DATABASE,
    within: [...hub.within, ...unprivileged],
  });
  await site.says(/listening/);
  const engagement = new Engagement(
    { in_scope_targets: [TARGET], ...fields },
    { within: [...hub.within, 'env', `REMIT_STORE=${postgres.url()}`] },
  );
  engagement.sign();
  await engagement.must('authorize', ...NO_DNS);
  const machines = await Promise.all(
    clocks.map((minutes, at) => addMachine(hub, engagement, at + 1, minutes)),
  );
  return {
    postgres,
    engagement,
    machines,
    /** `{ path, time }` for each request at the target, with `closed` for the end of a stream. */
    seen: () => jsonLines(readFileSync(journal, 'utf8').replace(/[^\n]*$/, '')),
    async end() {
      site.child.kill('SIGKILL');
      await postgres.stop();
      for (const space of [hub, ...machines]) space.remove();
    },
  };
}
