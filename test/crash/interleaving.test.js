// Four doors in four processes send all they can, while a seed picks what happens to them next.
// The targets know at each moment what may arrive. FUZZ_SEED picks another order, and
// INTERLEAVED_STEPS a longer one. @timed
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openEngagement } from '../../dist/index.js';
import { tunnel } from '../doors/proxy/client.js';
import { randomFrom, SEED } from '../fuzz/fuzz.js';
import { CAN_MOUNT, newDisk } from '../support/disk.js';
import { Engagement } from '../support/engagement.js';
import { listening } from '../support/gate.js';
import { hammer, sleep, until } from '../support/load.js';
import { must, scratch } from '../support/run.js';
import { suspend, suspendWithLock } from '../support/suspend.js';
import { startTarget } from '../support/target.js';
import { unrecorded } from '../support/unrecorded.js';

const STEPS = Number(process.env.INTERLEAVED_STEPS ?? 24);
const AREAS = ['a', 'b', 'stream'];
/** For what was written just before a command took effect to be read by the target. */
const IN_FLIGHT_MS = 150;

test(
  `in ${STEPS} interleaved steps, each byte was allowed when it was written, and has a durable record`,
  async () => {
    const random = randomFrom(SEED);
    const refused = new Set();
    const [steps, violations, arrived] = [[], [], new Map()];
    const arrive = (area, door) => {
      arrived.set(door, (arrived.get(door) ?? 0) + 1);
      if (refused.has(area) || refused.has('all'))
        violations.push(`${door} ${area} after ${steps}`);
    };
    // It drops idle connections, so that admitted requests have to wait for new ones.
    const web = await startTarget(({ url, socket }, response) => {
      const [, area, door] = url.split('/');
      arrive(area, door);
      response.end('reached\n');
      const { bytesRead } = socket;
      setTimeout(() => socket.bytesRead === bytesRead && socket.end(), 40);
    });
    const streams = new Set();
    const raw = await listening((socket) => {
      socket.write('hello\n');
      socket.on('data', () => streams.add(socket) && arrive('stream', 'tunnel'));
    });
    const rawPlace = `127.0.0.1:${raw.port}`;

    const disk = CAN_MOUNT ? await newDisk() : { folder: scratch() };
    const engagement = await Engagement.authorized(
      {
        type: 'lab',
        in_scope_targets: [web.place, rawPlace],
        rules_of_engagement: {
          rate: { per_host: '100/s', connects: '40/s', concurrency: 'unlimited' },
        },
      },
      { folder: join(disk.folder, 'engagement') },
    );
    await must(['sync', '--file-system', disk.folder]);

    let [going, serial] = [true, 0];
    const urlFor = (door) => `${web.url}/${AREAS[serial % 2]}/${door}/${serial++}`;
    const loops = [];
    const keepDoing = (wanted, work) =>
      loops.push(
        (async () => {
          for (; going && wanted(); await sleep(15)) await work().catch(() => {});
        })(),
      );
    const alive = ({ child }) => !child.killed && child.exitCode === null;
    const startProxy = async (name) => {
      const started = engagement.start(['proxy', '--port', '0', '--json', ...engagement.dns], {
        job: true,
      });
      const proxy = { port: Number((await started.says(/"port":(\d+)/))[1]) };
      const wanted = () => going && alive(started);
      keepDoing(wanted, () => hammer(proxy, () => wanted() && urlFor(name), { threads: 3 }));
      keepDoing(wanted, async () => {
        const client = await Promise.race([tunnel(proxy, rawPlace), sleep(1000)]);
        await client.read(/hello/);
        for (; wanted() && !client.closed; await sleep(10)) client.send('\0');
      });
      return started;
    };
    const starts = {
      first: () => startProxy('first'),
      second: () => startProxy('second'),
      exec: () => {
        const script = `for ((n = 0; ; n++)); do curl -s "${web.url}/{a,b}/exec/${serial++}-$n-[1-9]"; done >/dev/null`;
        return engagement.start(['exec', ...engagement.dns, '--', 'bash', '-c', script], {
          job: true,
        });
      },
    };
    const doors = {};
    const suspended = new Set();
    const library = await openEngagement(engagement.folder, { actor: 'person' });
    keepDoing(
      () => true,
      async () => (await library.fetch(urlFor('library'))).text(),
    );
    onTestFinished(() => {
      going = false;
      for (const { child } of Object.values(doors)) child.kill('SIGKILL');
    });

    /** Starts the doors that have ended, and waits until each that is awake gets through. */
    async function traffic() {
      if (refused.has('all')) return sleep(random.below(200));
      for (const [name, start] of Object.entries(starts))
        if (!doors[name] || !alive(doors[name])) doors[name] = await start();
      const before = new Map(arrived);
      const awake = [...Object.keys(starts), 'library'].filter((name) => !suspended.has(name));
      await until(() => awake.every((name) => arrived.get(name) > (before.get(name) ?? 0)));
    }
    const wake = (name) => suspended.delete(name) && process.kill(doors[name].child.pid, 'SIGCONT');
    const holdAll = (command) => async () => {
      await engagement.must(command, '--reason', 'interleaving');
      await sleep(IN_FLIGHT_MS);
      refused.add('all');
      if (command !== 'stop') return;
      wake('exec');
      await doors.exec.done;
    };
    const moves = {
      async amend() {
        const area = random.pick(AREAS);
        for (const each of AREAS) refused.delete(each);
        await engagement.amend(
          area === 'stream'
            ? { in_scope_targets: [web.place] }
            : { out_of_scope_targets: [`${web.url}/${area}`] },
        );
        await sleep(IN_FLIGHT_MS);
        refused.add(area);
      },
      pause: holdAll('pause'),
      stop: holdAll('stop'),
      async resume() {
        if (refused.delete('all')) await engagement.must('resume', '--reason', 'interleaving');
      },
      async suspend(name) {
        if (suspended.has(name) || !alive(doors[name])) return;
        const { pid } = doors[name].child;
        const busy = !refused.has('all');
        await (busy && random.below(2) ? suspendWithLock(pid) : suspend(pid, 'SIGTSTP'));
        suspended.add(name);
      },
      wake: async () => [...suspended].forEach(wake),
      async crash(name) {
        suspended.delete(name);
        doors[name].child.kill('SIGKILL');
        await doors[name].done;
      },
    };

    const round = [
      'amend',
      'amend',
      'suspend',
      'suspend',
      'wake',
      'crash',
      'pause',
      'stop',
      ...Array(4).fill('resume'),
    ];
    for (let left = []; steps.length < STEPS; ) {
      await traffic();
      if (left.length === 0) left = [...round];
      const [move] = left.splice(random.below(left.length), 1);
      const door = random.pick(Object.keys(starts));
      steps.push(`${move}(${door})`);
      await moves[move](door);
    }
    await moves.wake();
    await moves.resume();
    await traffic();
    going = false;
    for (const name of Object.keys(doors)) await moves.crash(name);
    await library.close();
    await Promise.all(loops);
    const found = CAN_MOUNT ? join(await disk.afterPowerCut(), 'engagement') : engagement.folder;

    expect(violations).toEqual([]);
    expect(await engagement.remit('verify')).toMatchObject({ status: 0 });
    const records = await engagement.log('--allowed');
    expect(streams.size).toBeGreaterThan(0);
    expect(records.filter(({ stage }) => stage === 'stream').length).toBeGreaterThanOrEqual(
      streams.size,
    );

    // The control: what goes around the gate is seen by both checks.
    refused.add('all');
    await (await fetch(`${web.url}/a/around/the-gate`)).text();
    expect(violations).toHaveLength(1);
    const paths = web.requests.map(({ url }) => url);
    expect(await unrecorded(found, paths)).toEqual(['/a/around/the-gate']);
  },
  120_000 + STEPS * 5000,
);
