// When a gate looks at its store, gives it up, and tries it again, on a clock that the test turns.
import { expect, test, vi } from 'vitest';
import { Watch } from '../../src/gate/watch.js';
import { heldTimers, spyOn } from '../support/gate.js';

const pass = (ms) => vi.advanceTimersByTimeAsync(ms);
const never = () => new Promise(() => {});
const calls = (...spies) => spies.map(({ mock }) => mock.calls.length);

function watching({ onServer = false } = {}) {
  heldTimers();
  const store = onServer ? { server: { readClock: vi.fn() }, onControl: vi.fn() } : {};
  const ledger = { store, catchUp: vi.fn() };
  const recorder = { ledger, fault: null, cutOff: false, fail: vi.fn() };
  const gate = { tick: vi.fn(() => -1), attend: vi.fn(), losingSlots: vi.fn(), retry: vi.fn() };
  const watch = new Watch(recorder, gate);
  watch.start(true);
  return { watch, gate, recorder, ledger, store };
}

test('a file is looked at every 25 ms, until the watch is stopped', async () => {
  const { watch, gate, ledger, recorder } = watching();
  gate.losingSlots.mockReturnValue(true);
  await pass(100);
  watch.stop();
  await pass(100);
  expect(calls(gate.tick, ledger.catchUp, gate.attend, gate.retry, recorder.fail)).toEqual([
    4, 4, 4, 0, 0,
  ]);
});

test('a tick falls on the very end of the window', async () => {
  const { gate } = watching();
  const [start, times] = [performance.now(), []];
  gate.tick.mockImplementation(() => 60 - times[times.push(performance.now() - start) - 1]);
  await pass(100);
  expect(times).toEqual([25, 50, 60, 85]);
});

test('a watch that is stopped within a tick, or during a look, does no more', async () => {
  const { watch, gate, ledger, recorder } = watching();
  for (const outcome of [() => {}, () => Promise.reject(new Error('closed'))]) {
    ledger.catchUp.mockImplementation(() => outcome(watch.stop()));
    await pass(100);
    watch.start(true);
  }
  gate.tick.mockImplementation(() => watch.stop());
  await pass(100);
  expect(calls(gate.tick, ledger.catchUp, gate.attend, recorder.fail)).toEqual([3, 2, 0, 0]);
});

test('a server is asked every 250 ms, and at once when it announces a record', async () => {
  const { watch, gate, ledger, store } = watching({ onServer: true });
  await pass(274);
  expect(calls(ledger.catchUp, gate.attend)).toEqual([1, 11]);
  await pass(1);
  const [[announce]] = store.onControl.mock.calls;
  announce();
  await pass(0);
  watch.stop();
  announce();
  expect(calls(ledger.catchUp, store.server.readClock, store.onControl)).toEqual([3, 3, 1]);
});

test('a server that is silent for 3 s is given up, and a slow file never is', async () => {
  const { watch, ledger, recorder } = watching({ onServer: true });
  await pass(4025);
  ledger.catchUp.mockImplementation(never).mockClear();
  await pass(2000);
  watch.renew();
  await pass(3000);
  expect(calls(recorder.fail, ledger.catchUp)).toEqual([0, 1]);
  await pass(25);
  expect(recorder.fail.mock.calls[0][0].message).toContain('lease ran out');
  recorder.ledger = { ...ledger, store: {} };
  await pass(5000);
  expect(calls(recorder.fail)).toEqual([1]);
});

test('slots that are about to lapse, or a look that fails, close the gate', async () => {
  const { gate, ledger, recorder } = watching({ onServer: true });
  gate.losingSlots.mockReturnValueOnce(true);
  ledger.catchUp.mockRejectedValueOnce(new Error('gone'));
  await pass(300);
  expect(recorder.fail.mock.calls.join()).toMatch(/lease ran out,Error: gone$/);
  expect(calls(ledger.catchUp)).toEqual([2]);
});

test.each([
  [{ ledger: null }, 0],
  [{ cutOff: true }, 0],
  [{ fault: 'disk full' }, 1],
])(
  'with %j, the store is tried again every half second, one try at a time',
  async (state, looks) => {
    const { gate, recorder, ledger } = watching();
    Object.assign(recorder, state);
    await pass(25);
    expect(calls(ledger.catchUp)).toEqual([looks]);
    const tries = [];
    for (const ms of [499, 1, 524]) {
      await pass(ms);
      tries.push(...calls(gate.retry));
    }
    gate.retry.mockImplementation(never);
    await pass(5000);
    expect([...tries, ...calls(gate.retry)]).toEqual([0, 1, 1, 2]);
  },
);

test.each([true, false])('that a watch keeps its process alive is %s, as asked', (holds) => {
  const [watch, timers] = [new Watch({}, {}), spyOn(globalThis, 'setTimeout')];
  watch.start(holds);
  const kept = timers.mock.results[0].value.hasRef();
  watch.stop();
  expect(kept).toBe(holds);
});

test('a store that works is never tried again', async () => {
  const { gate } = watching();
  await pass(2000);
  expect(calls(gate.retry)).toEqual([0]);
});
