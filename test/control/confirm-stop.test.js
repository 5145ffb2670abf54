// A stop or pause is confirmed only by each door's own answer, or by its end.
import { expect, test } from 'vitest';
import { machineName } from '../../src/base/machine.js';
import { confirm, confirmStop } from '../../src/control/confirm-stop.js';
import { pause, recordPause } from '../../src/control/controls.js';
import { stopGently } from '../../src/control/gentle-stop.js';
import { LAPSE_MS, RUNNING_METER, runningDoorsOf } from '../../src/control/running-doors.js';
import { recordStop } from '../../src/control/stop.js';
import { withLedger, withStore } from '../../src/ledger/open.js';
import { fromNow } from '../support/engagement.js';
import {
  append,
  begin,
  closeGate,
  get,
  heldClock,
  heldDate,
  inForce,
  openGate,
  raise,
  recorded,
  spyOn,
} from '../support/gate.js';
import { sleep } from '../support/load.js';

const door = (id, answer = null, machine = machineName()) => ({
  id,
  run: { door: id, pid: process.pid, machine, since: fromNow(0) },
  renewed: Date.now(),
  answer,
});
const setRoll = (at, doors) =>
  withLedger(at, (ledger) =>
    ledger.write((tx) => tx.setMeter(RUNNING_METER, JSON.stringify(doors))),
  );
const rollAt = (at) =>
  withStore(at, async (store) => runningDoorsOf(await store.meter(RUNNING_METER), Date.now()));
const messages = async (at) => (await recorded(at, 'alert')).map(({ message }) => message);
const stillWaits = (promise) =>
  Promise.race([promise.then(() => false), sleep(120).then(() => true)]);

/** Makes every wait for an answer run out at its first look. */
function hurry() {
  let now = performance.now();
  spyOn(performance, 'now').mockImplementation(() => {
    now += 31_000;
    return now;
  });
}

/** Records a stop or pause, puts `doors(index)` on the roll, and gives what there is to confirm. */
async function held(type, doors) {
  const { at } = await inForce();
  const index = await append(at, { type, why: 'now' });
  const runningDoors = doors(index);
  await setRoll(at, runningDoors);
  return { engagement: at, type, index, runningDoors };
}

test('a stop is confirmed by doors with nothing open, and by those that have ended', async () => {
  const hold = await held('stop', (heard) => [door('proxy', { heard, connections: 0, tools: 0 })]);
  heldClock();
  const outcome = await confirm({ ...hold, runningDoors: [...hold.runningDoors, door('gone')] });
  expect(outcome).toMatchObject({ unconfirmed: [], connections: 0, tools: 0 });
  expect(Math.abs(Date.parse(outcome.time) - Date.now())).toBeLessThan(60_000);
  expect(await messages(hold.engagement)).toEqual([]);
});

const OPEN = (heard) => [
  door('proxy', { heard, connections: 2, tools: 0 }),
  door('exec', { heard, connections: 0, tools: 3 }),
  door('idle', { heard, connections: 0, tools: 0 }),
];

test('a pause is confirmed by doors that keep things open', async () => {
  const outcome = await confirm(await held('pause', OPEN));
  expect(outcome).toMatchObject({ unconfirmed: [], connections: 2, tools: 3 });
});

test('a stop is not, after thirty seconds, and an alert names each such door', async () => {
  const hold = await held('stop', OPEN);
  const clock = heldClock();
  const confirming = confirm(hold);
  expect(await stillWaits(confirming)).toBe(true);
  clock.now += 29_999;
  expect(await stillWaits(confirming)).toBe(true);
  clock.now += 1;
  expect((await confirming).unconfirmed.map(({ door }) => door)).toEqual(['proxy', 'exec']);
  const has = `(process ${process.pid} on ${machineName()}) still has open: connections`;
  expect(await recorded(hold.engagement, 'alert')).toMatchObject([
    {
      kind: 'unstopped',
      about: hold.index,
      message: `The stop is not confirmed: proxy ${has} 2, tools 0; exec ${has} 0, tools 3.`,
    },
  ]);
});

test('an answer to an earlier stop is silence, which is waited on for five seconds', async () => {
  const hold = await held('stop', (index) => [
    door('late', { heard: index - 1, connections: 0, tools: 0 }),
    door('busy', { heard: index, connections: 1, tools: 0 }),
  ]);
  const clock = heldClock();
  const confirming = confirm(hold);
  expect(await stillWaits(confirming)).toBe(true);
  clock.now += 5000;
  expect((await confirming).unconfirmed[0]).toMatchObject({ door: 'late', tools: null });
  expect(await messages(hold.engagement)).toEqual([expect.stringMatching(/late .* has not answ/)]);
});

test('a door on another machine has ended only if it left the roll before its entry lapsed', async () => {
  const date = heldDate();
  const hold = await held('pause', () => []);
  const aged = (id, age, machine) => ({ ...door(id, null, machine), renewed: date.now - age });
  const runningDoors = [
    aged('left', LAPSE_MS - 1, 'far'),
    aged('lapsed', LAPSE_MS, 'far'),
    aged('ended here', LAPSE_MS),
  ];
  hurry();
  expect((await confirm({ ...hold, runningDoors })).unconfirmed).toMatchObject([
    { door: 'lapsed' },
  ]);
});

test('a resume leaves nothing to confirm', async () => {
  const hold = await held('pause', () => [door('proxy')]);
  await append(hold.engagement, { type: 'resume', why: 'go on' });
  heldClock();
  expect(await confirm(hold)).toMatchObject({ unconfirmed: [], tools: 0 });
});

test('the alert names ten silent doors, and counts the rest', async () => {
  const hold = await held('stop', () => Array.from({ length: 12 }, (_, n) => door(`door${n}`)));
  hurry();
  await confirmStop(hold.engagement, hold.index);
  const [message] = await messages(hold.engagement);
  expect([message.match(/has not answered/g).length, message.slice(-13)]).toEqual([
    10,
    '; and 2 more.',
  ]);
});

test('a pause from a process that stays is confirmed behind its back', async () => {
  const { at } = await inForce();
  await setRoll(at, [door('proxy')]);
  hurry();
  const about = await pause(at, 'deploy');
  await expect.poll(() => recorded(at, 'alert')).toMatchObject([{ kind: 'unstopped', about }]);
});

test('a stop that an alert makes is confirmed before its gate has closed', async () => {
  const on_alert = { compromise: 'stop', credentials: 'pause' };
  const { at, gate } = await openGate({ rules_of_engagement: { on_alert } });
  await setRoll(at, [door('proxy')]);
  hurry();
  for (const kind of ['credentials', 'compromise']) await raise(gate, { kind, message: 'seen' });
  await closeGate(gate);
  const [{ index }] = await recorded(at, 'stop');
  const alerts = (await recorded(at, 'alert')).filter(({ kind }) => kind === 'unstopped');
  expect(alerts).toMatchObject([{ about: index }]);
});

test("so is a stop that comes of the gate's last decision", async () => {
  const fields = { rules_of_engagement: { on_alert: { refusal: 'stop' } } };
  const { at, gate } = await openGate(fields, { actor: 'agent' });
  await setRoll(at, [door('proxy')]);
  hurry();
  await Promise.all([gate.admit(get('http://out.test/')), closeGate(gate)]);
  expect(await recorded(at, 'alert')).toMatchObject([{ kind: 'refusal' }, { kind: 'unstopped' }]);
});

test('a running gate answers for the latest pause or stop, and leaves the roll as it closes', async () => {
  const { at, gate } = await openGate();
  await begin(gate);
  const answers = async () => (await rollAt(at)).map(({ answer }) => answer);
  await expect.poll(answers).toEqual([null]);
  const keepOpen = (kind) => gate.state.cuttables.add({ kind, cutIfRefused() {} });
  for (const _ of [1, 2]) keepOpen('tool');
  const hold = await recordPause(at, 'deploy');
  expect(await confirm(hold)).toMatchObject({ unconfirmed: [], connections: 0, tools: 2 });
  keepOpen('connection');
  const { stop } = await recordStop(at, 'outage');
  await expect.poll(answers).toEqual([{ heard: stop.index, connections: 1, tools: 2 }]);
  await closeGate(gate);
  expect(await answers()).toEqual([]);
});

const gently = (at, graceMs, then = () => {}) => stopGently(at, 'done', graceMs, then);

test('a gentle stop with nothing running, or after a stop, gives no grace', async () => {
  const { at } = await inForce();
  await gently(at, 60_000);
  await setRoll(at, [door('proxy')]);
  await gently(at, 60_000);
  expect([await recorded(at, 'stopping'), (await recorded(at, 'stop')).length]).toEqual([[], 2]);
});

test('a gentle stop waits out its grace, which a second one cannot lengthen', async () => {
  const { at } = await inForce();
  const date = heldDate();
  await setRoll(at, [door('proxy'), door('exec')]);
  const first = gently(at, 10_000);
  await expect.poll(() => recorded(at, 'stopping')).toHaveLength(1);
  const second = gently(at, 60_000);
  await expect
    .poll(() => recorded(at, 'stopping'))
    .toMatchObject(Array(2).fill({ until: fromNow(10) }));
  await setRoll(at, [door('exec')]);
  date.now += 9999;
  expect(await stillWaits(first)).toBe(true);
  date.now += 1;
  const [{ runningDoors }] = await Promise.all([first, second]);
  expect(runningDoors.map(({ id }) => id)).toEqual(['proxy', 'exec']);
  expect(await recorded(at, 'stop')).toHaveLength(1);
});

test('a stop or a resume ends the wait of a gentle stop', async () => {
  const { at } = await inForce();
  await setRoll(at, [door('proxy')]);
  const overtakenBy = (type) => gently(at, 600_000, () => void append(at, { type, why: type }));
  await expect(overtakenBy('resume')).rejects.toThrow('NOT STOPPED');
  expect(await recorded(at, 'stop')).toEqual([]);
  await overtakenBy('stop');
  expect(await recorded(at, 'stop')).toMatchObject([{ why: 'stop' }]);
});

test('a gentle stop names a run that ended before the command looked again', async () => {
  const { gate, at } = await openGate({}, { tool: 'ffuf' });
  await begin(gate);
  await gate.state.transact([], () => {});
  const { runningDoors } = await stopGently(at, 'done', 60_000, () => void closeGate(gate));
  expect(runningDoors.map(({ run }) => run.tool)).toEqual(['ffuf']);
});
