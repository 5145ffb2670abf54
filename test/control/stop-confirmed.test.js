// Confirming a stop or pause, the stop file and the gentle stop, counted at a real listener.
import { existsSync, mkdirSync, readFileSync, symlinkSync, utimesSync } from 'node:fs';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { Engagement } from '../support/engagement.js';
import { getThrough, sleep, until } from '../support/load.js';
import { REMIT, run, start } from '../support/run.js';
import { startTarget } from '../support/target.js';

const HANGS = `data:text/javascript,process.on('SIGUSR2', () => {
  console.log('hung');
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
})`;

/** After `hang`, it answers nothing. Suspending it would not do, since a stop wakes it. */
async function proxyThatHangs(engagement) {
  const [node, ...rest] = engagement.command;
  const command = { value: [node, '--import', HANGS, ...rest] };
  const proxy = await Object.create(engagement, { command }).proxy();
  onTestFinished(() => void proxy.child.kill('SIGKILL'));
  return { ...proxy, hang: () => proxy.child.kill('SIGUSR2') && proxy.says(/hung/) };
}

/** A proxy with a stream open through it. */
async function streaming() {
  const target = await startTarget();
  const engagement = await Engagement.authorized({ in_scope_targets: [target.place] });
  const proxy = await proxyThatHangs(engagement);
  const get = (path = '/') => getThrough(proxy, target.url + path);
  const stream = get('/stream');
  await until(() => target.requests.length === 1);
  return { target, engagement, proxy, get, stream };
}

async function sandboxed(engagement, script, ...flags) {
  const tool = engagement.start(['exec', ...engagement.dns, ...flags, '--', 'sh', '-c', script]);
  onTestFinished(() => void tool.child.kill('SIGKILL'));
  await tool.says(/^up$/m);
  return tool;
}

test('a pause and a stop are confirmed by every door, with what each has open', async () => {
  const { target, engagement } = await streaming();
  const tool = await sandboxed(engagement, 'echo up; sleep 600');
  expect((await engagement.must('pause')).stdout).toMatch(
    /Confirmed by every door at \S+ Kept: 1 connection and 1 sandboxed tool\./,
  );
  expect(target.open).toBe(1);
  const { stdout } = await engagement.must('stop', '--json');
  expect(JSON.parse(stdout)).toMatchObject({
    running: [{ door: 'proxy' }, { door: 'sandbox' }],
    confirmation: { unconfirmed: [], connections: 0, tools: 0 },
  });
  await until(() => target.open === 0);
  expect((await tool.done).status).toBe(125);
  expect(await engagement.log('--type', 'alert')).toEqual([]);
});

test('a door that does not answer a stop is listed, and raises an alert', async () => {
  const { target, engagement, proxy } = await streaming();
  await proxy.hang();
  expect(await engagement.remit('stop')).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(
      `NOT CONFIRMED.*\\n +proxy +process ${proxy.child.pid} .*not ans`,
    ),
  });
  expect(target.open).toBe(1);
  expect(await engagement.log('--type', 'alert')).toMatchObject([{ kind: 'unstopped' }]);
  proxy.child.kill('SIGKILL');
  await proxy.done;
  await engagement.must('stop');
});

test('the stop file cuts connections and ends tools while the store is locked', async () => {
  const { target, engagement, get, stream } = await streaming();
  const script = 'echo up; while :; do rm -f .remit/STOP; sleep 0.01; done 2>/dev/null';
  const tool = await sandboxed(engagement, script, '--work', engagement.folder);
  const db = new Database(engagement.path('.remit/ledger.db')).exec('BEGIN IMMEDIATE');
  const stop = engagement.start(['stop', '--reason', 'outage']);
  await stop.says(/NOT RECORDED YET/);
  stop.child.kill('SIGKILL');
  expect(await stream).toEqual({ error: 'ECONNRESET' });
  await sleep(300);
  expect(engagement.read('.remit/STOP')).toBe('outage');
  db.close();

  expect(await tool.done).toMatchObject({ status: 125, stderr: expect.stringMatching('outage') });
  await until(() => !existsSync(engagement.path('.remit/STOP')));
  expect(await engagement.log('--type', 'stop')).toMatchObject([{ why: 'outage' }]);
  expect((await get()).refusal).toBe('stopped');
  expect(target.requests).toHaveLength(1);
  await engagement.must('resume', ...engagement.dns);
  expect((await get()).status, 'the control').toBe(200);
});

test('a stop file made by hand holds with no gate running, until resume records it', async () => {
  const engagement = await Engagement.authorized();
  engagement.write('.remit/STOP', '');
  expect(await engagement.json('check', 'app.lab.test')).toMatchObject({ reason: 'stopped' });
  expect((await engagement.sh('true')).status).toBe(125);
  await engagement.must('resume', ...engagement.dns);
  expect(await engagement.log('--type', 'stop')).toMatchObject([
    { why: 'by the file .remit/STOP' },
  ]);
  await engagement.must('check', 'app.lab.test');
});

test('a gentle stop lets a tool finish, and starts nothing new', async () => {
  const target = await startTarget();
  const engagement = await Engagement.authorized({ in_scope_targets: [target.place] });
  const script = `echo up; until [ -e go ]; do sleep 0.05; done; curl -sf ${target.url}`;
  const tool = await sandboxed(engagement, script);
  const stop = engagement.start(['stop', '--grace', '600', '--reason', 'end of day']);
  await stop.says(/Stopping/);
  expect((await engagement.sh(`curl -s ${target.url}`)).status).toBe(125);
  mkdirSync(`${engagement.work}/go`);
  expect(await tool.done).toMatchObject({ status: 0, stdout: 'up\nreached\n' });
  expect(await stop.done).toMatchObject({ status: 0, stdout: expect.stringMatching('Stopped') });
  expect(target.requests).toHaveLength(1);
  expect(await engagement.log('--type', 'stop')).toMatchObject([{ why: 'end of day' }]);
  await engagement.must('verify');
});

test('a gentle stop completes though its command is killed', async () => {
  const { engagement, get, stream } = await streaming();
  const stop = engagement.start(['stop', '--grace', '4']);
  await stop.says(/Stopping/);
  stop.child.kill('SIGKILL');
  expect((await get()).status, 'within the grace').toBe(200);
  expect(await stream).toEqual({ error: 'ECONNRESET' });
  expect((await get()).refusal).toBe('stopped');
  await expect.poll(() => engagement.log('--type', 'stop')).toHaveLength(1);
});

test('a pause goes on to the next engagement when one fails', async () => {
  const outer = await Engagement.authorized();
  const inner = await Engagement.authorized({}, { folder: outer.path('work/inner') });
  outer.write('.remit/keys/ledger.pem', 'damaged');
  expect((await run([...REMIT, 'pause'], { cwd: inner.folder })).status).toBe(2);
  expect(await inner.log('--type', 'pause')).toHaveLength(1);
});

test('a stop that an alert makes is confirmed too, and a silent door raises an alert', async () => {
  const target = await startTarget();
  const engagement = await Engagement.authorized({
    in_scope_targets: [target.place],
    rules_of_engagement: { max_autonomy: 'L3', on_alert: { refusal: 'stop' } },
  });
  const proxy = await proxyThatHangs(engagement);
  await getThrough(proxy, target.url);
  await proxy.hang();
  const stray = ['--agent', '--', 'curl', '-s', 'http://elsewhere.test/'];
  await engagement.remit('exec', ...engagement.dns, ...stray);
  expect(await engagement.log('--type', 'alert')).toMatchObject([
    { kind: 'refusal', response: 'stop' },
    { kind: 'unstopped', message: expect.stringContaining(`process ${proxy.child.pid} `) },
  ]);
});

test('a stop holds the traffic before it is on record, and a mistyped one lets it go on', async () => {
  const { target, engagement, get } = await streaming();
  const [node, ...rest] = engagement.command;
  const waitsToLoad = `data:text/javascript,import fs from 'node:fs';
    const { readFileSync } = fs;
    fs.readFileSync = (path, ...all) => {
      if (String(path).endsWith('remit.cjs')) fs.writeSync(1, 'loading'), readFileSync(0);
      return readFileSync(path, ...all);
    }`;
  const stopWhileSending = async (...flags) => {
    const stop = start([node, '--import', waitsToLoad, ...rest, 'stop', ...flags], {
      keepOpen: true,
    });
    await stop.says(/loading/);
    await sleep(200);
    const [before, sent] = [target.requests.length, get().catch(() => {})];
    await sleep(300);
    expect(target.requests.length).toBe(before);
    stop.child.stdin.end();
    await sent;
    return [(await stop.done).status, target.requests.length - before];
  };
  expect(await stopWhileSending('--raeson', 'outage')).toEqual([2, 1]);
  expect(await stopWhileSending('--reason', 'outage')).toEqual([0, 0]);
  expect(existsSync(engagement.path('.remit/STOP.soon'))).toBe(false);
});

test('the notice of a stop that was killed holds the traffic for three seconds at most', async () => {
  const { target, engagement, get } = await streaming();
  const made = (Date.now() - 2000) / 1000;
  utimesSync(engagement.write('.remit/STOP.soon', ''), made, made);
  await sleep(200);
  await get();
  expect([target.requests.length, Date.now() / 1000 - made > 2.99]).toEqual([2, true]);
});

test.each(['link', 'pipe'])(
  'a %s in place of the notice, in a planted engagement, neither harms a file nor holds up the stop',
  async (kind) => {
    const engagement = await Engagement.authorized({});
    const [notes, work] = [engagement.write('notes.txt', 'kept'), engagement.path('work')];
    mkdirSync(`${work}/.remit`, { recursive: true });
    if (kind === 'link') symlinkSync(notes, `${work}/.remit/STOP.soon`);
    else await run(['mkfifo', `${work}/.remit/STOP.soon`]);
    const stop = start([...REMIT, 'stop', '--reason', 'outage'], { cwd: work });
    onTestFinished(() => void stop.child.kill('SIGKILL'));
    await expect.poll(() => stop.child.exitCode, { timeout: 8000 }).not.toBe(null);
    expect((await engagement.log()).filter(({ type }) => type === 'stop')).toHaveLength(1);
    expect(readFileSync(notes, 'utf8')).toBe('kept');
  },
);
