// The two stops that hold before they are on record: the file, and a grace that is over.
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { awaitAnswer, propose } from '../../src/control/approvals/approvals.js';
import { awaitsResume } from '../../src/control/controls.js';
import { recordNotified, recordStop } from '../../src/control/stop.js';
import { readStopFile, stopFile, writeStopFile } from '../../src/control/stop-file.js';
import { Ledger } from '../../src/ledger/ledger.js';
import { fromNow } from '../support/engagement.js';
import {
  append,
  beforeNextWrite,
  begin,
  failCommits,
  gateAt,
  get,
  heldClock,
  heldTimers,
  inForce,
  openGate,
  recorded,
  spyOn,
} from '../support/gate.js';

const APP = get('https://app.lab.test/');
const BARE = 'by the file .remit/STOP';
const stops = async (at) => (await recorded(at, 'stop')).map(({ why }) => why);

test.each([
  ['a reason', (path) => writeFileSync(path, ' outage\n'), 'outage'],
  ['an empty file', (path) => writeFileSync(path, ''), BARE],
  ['the longest reason', (path) => writeFileSync(path, 'x'.repeat(4096)), 'x'.repeat(4096)],
  ['a longer one', (path) => writeFileSync(path, 'x'.repeat(4097)), BARE],
  ['a folder', (path) => mkdirSync(`${path}/inner`, { recursive: true }), BARE],
  ['a link, which is not followed', (path) => symlinkSync('../roe.yaml', path), BARE],
])('the stop file may be %s', async (_, make, why) => {
  const { at } = await inForce();
  expect(await awaitsResume(at)).toBe(false);
  make(stopFile(at));
  expect(await awaitsResume(at)).toBe(true);
  expect([await stops(at), existsSync(stopFile(at))]).toEqual([[why], false]);
});

test('where the reason cannot be written, an empty file still stops', async () => {
  const { at } = await inForce();
  symlinkSync('missing/draft', `${stopFile(at)}.${process.pid}`);
  expect([writeStopFile(at, 'outage'), readStopFile(at)]).toEqual([true, BARE]);
  expect(writeStopFile({ private: `${at.private}/missing` }, 'outage')).toBe(false);
});

test('the file stops a gate as it opens, and one with no run within 20 ms', async () => {
  const { at, gate } = await openGate();
  const clock = heldClock();
  expect((await gate.admit(APP)).reason).toBe('ok');
  writeStopFile(at, 'outage');
  expect((await gateAt(at)).state.closure).toEqual(['stopped', expect.stringContaining('outage')]);
  clock.now += 20;
  expect((await gate.admit(APP)).reason).toBe('stopped');
});

test('a running gate records the file, and stays stopped once that has gone', async () => {
  const { at, gate } = await openGate();
  await begin(gate);
  writeStopFile(at, 'outage');
  await expect.poll(() => existsSync(stopFile(at))).toBe(false);
  expect([await stops(at), (await gate.admit(APP)).reason]).toEqual([['outage'], 'stopped']);
});

test('a file that could not be recorded stays, and is tried again after a second', async () => {
  const { at, gate } = await openGate();
  const [clock, mend] = [heldClock(), failCommits()];
  writeStopFile(at, 'outage');
  await gate.state.refresh();
  mend();
  clock.now += 999;
  await gate.state.refresh();
  expect([await stops(at), gate.state.stopped]).toEqual([[], 'outage']);
  clock.now += 1;
  await gate.state.refresh();
  expect(await stops(at)).toEqual(['outage']);
});

test('a file found during a stop adds no second record', async () => {
  const { at } = await inForce();
  await recordStop(at, 'first');
  writeStopFile(at, 'second');
  expect([await awaitsResume(at), await stops(at)]).toEqual([true, ['first']]);
});

test.each([
  [{ type: 'pause' }, []],
  [{ type: 'stopping', until: fromNow(3600) }, []],
  [{ type: 'stopping', until: fromNow(-1) }, ['done']],
])('%j awaits a resume, and a gate records the stops %j', async (event, due) => {
  const { at, gate } = await openGate();
  await append(at, { ...event, why: 'done' });
  await gate.state.refresh();
  await gate.state.refresh();
  expect([await stops(at), await awaitsResume(at)]).toEqual([due, true]);
});

test.each([
  ['by the stop itself', () => {}],
  ['by a gate, before the stop has the lock', (at) => awaitsResume(at)],
])(
  'a stop that waits two seconds writes the file, which is recorded once: %s',
  async (_, meanwhile) => {
    const { at } = await inForce();
    const [said, seen] = [[], []];
    heldTimers();
    beforeNextWrite(async () => {
      for (const ms of [1999, 1]) {
        vi.advanceTimersByTime(ms);
        seen.push(readStopFile(at));
      }
      await meanwhile(at);
    });
    await recordStop(at, 'outage', (message) => said.push(message));
    expect([seen, said]).toEqual([
      [undefined, 'outage'],
      [expect.stringMatching('NOT RECORDED YET')],
    ]);
    expect([await stops(at), readStopFile(at)]).toEqual([['outage'], undefined]);
  },
);

test('recording who was told never writes the file, however slow or broken the store', async () => {
  const { at } = await inForce();
  heldTimers();
  spyOn(Ledger.prototype, 'write').mockImplementation(async () => {
    vi.advanceTimersByTime(2000);
    throw Object.assign(new Error('disk full'), { code: 'SQLITE_FULL' });
  });
  await expect(recordNotified(at, 'the duty desk')).rejects.toThrow('disk full');
  expect(readStopFile(at)).toBeUndefined();
  await expect(recordStop(at, 'outage')).rejects.toThrow('STOPPED, BUT NOT RECORDED');
  expect(readStopFile(at)).toBe('outage');
});

test('a file that appears just after the look for one is not removed unrecorded', async () => {
  const { at } = await inForce();
  const { write } = Ledger.prototype;
  spyOn(Ledger.prototype, 'write').mockImplementationOnce(async function (...args) {
    const result = await write.apply(this, args);
    writeStopFile(at, 'outage');
    return result;
  });
  await expect(awaitsResume(at)).rejects.toThrow('Not resumed');
  expect([await stops(at), readStopFile(at)]).toEqual([[], 'outage']);
});

describe('a stop that has no stop record yet', () => {
  const wish = { actor: 'person', action: 'dos', targets: ['app.lab.test'], command: ['true'] };
  const stops = {
    'the stop file': (at) => writeFileSync(stopFile(at), ''),
    'a gentle stop': (at) => append(at, { type: 'stopping', why: 'done', until: fromNow(600) }),
  };
  test.each(Object.keys(stops))('%s ends the wait for an approval', async (name) => {
    const { at } = await inForce();
    const { id } = await propose(at, wish);
    await stops[name](at);
    const signal = AbortSignal.timeout(8000);
    expect((await awaitAnswer(at, id, { signal })).state).toBe('pending');
    expect(signal.aborted).toBe(false);
  });
});
