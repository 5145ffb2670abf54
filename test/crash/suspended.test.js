import { expect, onTestFinished, test } from 'vitest';
import { tunnel } from '../doors/proxy/client.js';
import { startCounter } from '../support/busy.js';
import { Engagement, UNLIMITED } from '../support/engagement.js';
import { get, listening, openGate } from '../support/gate.js';
import { hammer, sleep, until } from '../support/load.js';
import { PROJECT, start } from '../support/run.js';
import { holdsWriteLock, stateOf, suspend, suspendWithLock } from '../support/suspend.js';

async function killedAfterwards(starting) {
  const started = await starting;
  onTestFinished(() => void started.child.kill('SIGKILL'));
  return started;
}

async function busyProxies(...names) {
  const target = await startCounter();
  onTestFinished(target.close);
  const engagement = await Engagement.authorized({
    ...UNLIMITED,
    in_scope_targets: [target.place],
  });
  const from = (name) => target.requests.get(name) ?? 0;
  const busy = async (name) => {
    const flags = ['proxy', '--port', '0', '--json', ...engagement.dns];
    const proxy = await killedAfterwards(engagement.start(flags, { job: true }));
    proxy.port = Number((await proxy.says(/"port":(\d+)/))[1]);
    const urlOf = (count) => !proxy.child.killed && `http://${target.place}/${name}/${count}`;
    const last = hammer(proxy, urlOf, { threads: 4 });
    await until(() => from(name) > 20);
    return { ...proxy, pid: proxy.child.pid, last };
  };
  return { engagement, target, from, proxies: await Promise.all(names.map(busy)) };
}

test('a run that is suspended inside a transaction holds up no other, and stays suspended', async () => {
  const { from, proxies } = await busyProxies('asleep', 'awake');
  const [asleep, awake] = proxies;
  await suspendWithLock(asleep.pid);
  const before = from('awake');
  await expect.poll(() => from('awake')).toBeGreaterThan(before + 200);
  expect(awake.seen.stderr).not.toMatch(/locked|unrecordable/);
  await expect.poll(() => stateOf(asleep.pid)).toBe('T');
});

test('a stop is recorded and confirmed while a run is suspended inside a transaction', async () => {
  const { engagement, target, from, proxies } = await busyProxies('asleep');
  const [asleep] = proxies;
  await suspendWithLock(asleep.pid);
  const stop = await engagement.remit('stop', '--reason', 'outage');
  expect(stop).toMatchObject({ status: 0, stdout: expect.stringContaining('Confirmed by every') });
  await expect.poll(() => target.open).toBe(0);
  await expect.poll(() => stateOf(asleep.pid)).toBe('T');

  const before = from('asleep');
  asleep.child.kill('SIGCONT');
  expect(await asleep.last).toMatchObject({ refusal: 'stopped' });
  expect(from('asleep')).toBe(before);
});

test('Ctrl-Z takes effect between transactions', async () => {
  const { from, proxies } = await busyProxies('run');
  const [{ pid }] = proxies;
  for (let round = 0; round < 40; round++) {
    await suspend(pid, 'SIGTSTP');
    expect(holdsWriteLock(pid)).toBe(false);
    const before = from('run');
    process.kill(pid, 'SIGCONT');
    await until(() => from('run') > before + 4);
  }
});

test.each([
  ['still in scope', {}, 'before;during;'],
  ['taken out of scope meanwhile', { in_scope_targets: ['127.0.0.2'] }, 'before;'],
])('what a tool sent to a suspended gate is judged on waking: %s', async (_, changes, wanted) => {
  let arrived = '';
  const { port, sockets } = await listening((socket) =>
    socket.on('data', (bytes) => {
      arrived += bytes;
    }),
  );
  const place = `127.0.0.1:${port}`;
  const engagement = await Engagement.authorized({
    ...UNLIMITED,
    in_scope_targets: [place, '127.0.0.2'],
  });
  const proxy = await killedAfterwards(engagement.proxy());
  const client = await tunnel(proxy, place);
  sockets[0].write('hello\n');
  await client.read(/hello/);
  client.send('before;');
  await until(() => arrived);
  await sleep(100);
  await suspend(proxy.child.pid);
  client.send('during;').socket.end();
  await engagement.amend(changes);
  proxy.child.kill('SIGCONT');
  await until(() => sockets[0].destroyed);
  expect(arrived).toBe(wanted);
});

test('a run that loses the lock to others for six seconds waits, and is not refused', async () => {
  const { gate, files } = await openGate();
  const others = `const db = new (require('better-sqlite3'))(process.argv[1]);
    db.exec('BEGIN IMMEDIATE');
    console.log('locked');
    for (let turn = 0; turn < 12; turn++) {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500);
      db.exec("REPLACE INTO meters VALUES ('busy', " + turn + "); COMMIT; BEGIN IMMEDIATE");
    }`;
  const command = [process.execPath, '-e', others, files.path('.remit/ledger.db')];
  await (await killedAfterwards(start(command, { cwd: PROJECT }))).says(/locked/);
  expect(await gate.admit(get('https://app.lab.test/'))).toMatchObject({ allowed: true });
});
