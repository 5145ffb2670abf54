// A gate whose ledger fails and comes back: a file that cannot be written, and a database server
// behind a relay.
import { once } from 'node:events';
import { cpSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { setImmediate as tx } from 'node:timers/promises';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { engagementAt } from '../../src/base/engagement.js';
import { HeldSlots } from '../../src/gate/budget/held-slots.js';
import { GateState } from '../../src/gate/state.js';
import { peekPolicy } from '../../src/ledger/authority/peek.js';
import { Ledger } from '../../src/ledger/ledger.js';
import { SqliteStore } from '../../src/ledger/sqlite/store.js';
import { HUNG_UP, StoreFault } from '../../src/ledger/store.js';
import { authorize } from '../support/authorize.js';
import { Engagement, UNLIMITED } from '../support/engagement.js';
import {
  amend,
  append,
  begin,
  claim,
  failCommits,
  gateAt,
  get,
  inForce,
  OFFLINE,
  openGate,
  recorded,
  sizeOf,
  spyOn,
} from '../support/gate.js';
import { startPostgres } from '../support/postgres.js';
import { scratch } from '../support/run.js';

const [APP, OUT] = [get('https://app.lab.test/'), get('https://out.lab.test/')];
const CUT = { type: 'cut', host: 'app.lab.test', port: 443, reason: 'unrecordable', message: '' };
const CAPTURE = {
  about: { kind: 'http', of: 1, host: 'app.lab.test' },
  bytes: Buffer.from('seen'),
};
const ONE_SLOT = {
  rules_of_engagement: { rate: { per_host: '1000/s', burst: 9, concurrency: 1 } },
};
const reasonOf = async (gate, request = APP) => (await gate.admit(request)).reason;
const atOnce = (promise) =>
  Promise.race([
    promise,
    Promise.resolve()
      .then()
      .then()
      .then()
      .then(() => 'waits'),
  ]);

/** Makes the monotonic clock run 20 times as fast, so that retries and leases take no time. */
function hurry() {
  const [real, start] = [performance.now.bind(performance), performance.now()];
  return spyOn(performance, 'now').mockImplementation(() => start + (real() - start) * 20);
}

const relay = { way: 'open', sockets: new Set() };
let [postgres, count] = [null, 0];

beforeAll(async () => {
  postgres = await startPostgres({ settings: { fsync: 'off' } });
  writeFileSync(join(postgres.data, 'pg_hba.conf'), 'host all all all trust\n');
  await postgres.sql('SELECT pg_reload_conf()');
  relay.server = createServer({ noDelay: true }, (near) => {
    if (relay.way === 'refused') return near.resetAndDestroy();
    const far = connect({ port: postgres.port, host: '127.0.0.1', noDelay: true });
    relay.sockets.add(near.on('close', () => relay.sockets.delete(near)));
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from.on('data', (bytes) => relay.way === 'open' && to.write(bytes));
      from.on('error', () => {}).on('close', () => to.destroy());
    }
  });
  await once(relay.server.listen(0, '127.0.0.1'), 'listening');
  relay.url = postgres.url().replace(`:${postgres.port}`, `:${relay.server.address().port}`);
});

afterAll(async () => {
  relay.server.close();
  await postgres.stop();
});

function signed(fields) {
  const files = new Engagement({ ...UNLIMITED, engagement_id: `TEAM-${++count}`, ...fields });
  files.sign();
  return { files, at: engagementAt(files.folder) };
}

function useServer() {
  relay.way = 'open';
  vi.stubEnv('REMIT_STORE', relay.url);
  onTestFinished(() => void vi.unstubAllEnvs());
}

async function onServer(fields) {
  useServer();
  const open = signed(fields);
  await authorize(open.at, OFFLINE);
  return open;
}

function storeLost() {
  relay.way = 'refused';
  for (const socket of relay.sockets) socket.resetAndDestroy();
}

test('cuts that could not be recorded are recorded once, when the ledger is back', async () => {
  const { gate, at } = await openGate(UNLIMITED);
  const changes = vi.fn();
  gate.state.events.on('change', changes);
  const mend = failCommits();
  for (const event of [CUT, { ...CUT, port: 80 }, { type: 'reached', host: 'x' }, () => CUT])
    expect(await gate.state.record(event)).toBe(null);
  await gate.admit(APP);
  expect([changes.mock.calls.length, await sizeOf(at)]).toEqual([1, 3]);
  mend();
  expect([await reasonOf(gate), await reasonOf(gate)]).toEqual(['ok', 'ok']);
  expect([await recorded(at, 'cut'), await recorded(at, 'reached')]).toMatchObject([
    [{ port: 443 }, { port: 80 }],
    [],
  ]);
});

test('a run opens again by itself, and only by a batch that writes', async () => {
  const { gate } = await openGate(UNLIMITED);
  await begin(gate);
  const recovered = async () => {
    let value;
    await gate.state.transact(['recovered'], (tx) => {
      value = tx.meter('recovered');
    });
    return value;
  };
  await gate.admit(APP);
  expect(await recovered()).toBe(undefined);
  spyOn(Ledger.prototype, 'catchUp').mockRejectedValueOnce(new Error('disk error'));
  await once(gate.state.events, 'change');
  expect(gate.state.closure[0]).toBe('unrecordable');
  hurry();
  await expect.poll(() => gate.state.closure).toBe(null);
  expect(await recovered()).toMatch(/Z$/);
});

test('a gate with no ledger, or no engagement, records and admits nothing', async () => {
  const { at } = await inForce(UNLIMITED);
  writeFileSync(join(at.private, 'ledger.db'), 'not a database'.repeat(99));
  const [broken, nowhere] = [await gateAt(at), await gateAt(engagementAt(join(scratch(), 'none')))];
  for (const gate of [broken, nowhere]) {
    await gate.state.refresh();
    expect([await gate.state.record(CUT), (await gate.admit(APP, { once: 'x' })).allowed]).toEqual([
      null,
      false,
    ]);
  }
  expect([nowhere.state.closure[0], (await claim(nowhere, 1, {}))[0]]).toEqual([
    'unauthorized',
    'unauthorized',
  ]);
});

test('a file that cannot be read makes a refresh fail', async () => {
  const { gate } = await openGate(UNLIMITED);
  spyOn(Ledger.prototype, 'catchUp').mockRejectedValue(new Error('disk error'));
  await expect(gate.state.refresh()).rejects.toThrow('disk error');
});

test('a ledger that opens after its gate has closed is closed, and never used', async () => {
  const { at } = await inForce(UNLIMITED);
  spyOn(Ledger, 'open').mockRejectedValueOnce(new Error('disk error'));
  const state = await GateState.open(at, { door: 'library' });
  const closed = spyOn(SqliteStore.prototype, 'close');
  await Promise.all([state.connect(), state.close()]);
  expect([state.ledger, closed.mock.calls.length]).toEqual([null, 1]);
});

test('a gate that has lost its server refuses at once, and those who wait too', async () => {
  const { at } = await onServer(ONE_SLOT);
  const gate = await gateAt(at);
  await begin(gate);
  const permit = await gate.admit(APP);
  const waiting = gate.admit(APP);
  await gate.admit(OUT);
  const [changed, capture] = [once(gate.state.events, 'change'), gate.capture(CAPTURE)];
  const write = spyOn(Ledger.prototype, 'write');
  storeLost();
  await gate.state.refresh();
  await changed;
  expect([(await waiting).reason, await capture]).toEqual(['unrecordable', null]);
  expect(gate.state.storeLost).toBe(true);
  const { closure } = gate.state;
  write.mockClear();
  gate.release(permit);
  const asks = [
    reasonOf(gate),
    gate.capture(CAPTURE),
    gate.state.record(CUT),
    gate.state.transact([], () => {}),
    gate.state.refresh(),
  ];
  expect(await Promise.all(asks.map(atOnce))).toEqual([
    'unrecordable',
    null,
    null,
    false,
    undefined,
  ]);
  await tx();
  await gate.close();
  expect([gate.state.closure, write.mock.calls]).toEqual([closure, []]);
});

test('when the server is back, a gate reads what it missed, pays what it owes, and says so', async () => {
  const { at } = await onServer();
  const gate = await gateAt(at);
  storeLost();
  await gate.state.record(CUT);
  await gate.state.record({ ...CUT, port: 80 });
  const states = [];
  gate.state.events.on('change', () => states.push(gate.state.closure?.[0] ?? 'open'));
  vi.stubEnv('REMIT_STORE', postgres.url());
  await append(at, { type: 'stop', why: 'enough' });
  relay.way = 'open';
  await expect.poll(() => states.at(-1)).toBe('stopped');
  expect([states.includes('open'), (await recorded(at, 'cut')).length]).toEqual([false, 2]);
});

test('captures that were waiting, or that end in an outage, are kept when it is over', async () => {
  const { at } = await onServer();
  const gate = await gateAt(at);
  await begin(gate);
  storeLost();
  const before = gate.capture(CAPTURE);
  await gate.state.record(CUT);
  expect([await before, await gate.capture(CAPTURE)]).toEqual([null, null]);
  relay.way = 'open';
  await expect.poll(() => gate.state.closure).toBeFalsy();
  vi.stubEnv('REMIT_STORE', postgres.url());
  const kept = (await recorded(at, 'capture')).map(({ index }) =>
    gate.state.ledger.attachment(index),
  );
  expect((await Promise.all(kept)).map(String)).toEqual(['seen', 'seen']);
});

test('a gate that opened in an outage opens by itself, and follows the team', async () => {
  const open = await onServer();
  const member = engagementAt(join(scratch(), 'member'));
  cpSync(open.at.folder, member.folder, { recursive: true });
  await amend(open, { in_scope_targets: ['out.lab.test'] });
  storeLost();
  const gate = await gateAt(member);
  expect(await reasonOf(gate)).toBe('unrecordable');
  relay.way = 'open';
  await expect.poll(() => gate.state.closure).toBe(null);
  expect([await reasonOf(gate), await reasonOf(gate, OUT)]).toEqual(['out_of_scope', 'ok']);
});

test('a silent server is given up when the lease ends, which stays the stated cause', async () => {
  const { at } = await onServer();
  const gate = await gateAt(at);
  expect(await reasonOf(gate)).toBe('ok');
  relay.way = 'silent';
  hurry();
  const asked = [gate.admit(APP), tx().then(() => gate.admit(APP))];
  for (const { message } of await Promise.all(asked)) expect(message).toContain('lease ran out');
  await tx();
  expect(gate.state.closure[1]).toContain('lease ran out');
  await gate.close();
  await expect.poll(() => relay.sockets.size).toBe(0);
});

test('a database takes one ledger for an engagement, and its founder may authorize again', async () => {
  const { at, files } = await onServer();
  const second = signed({ engagement_id: files.roe.engagement_id });
  await expect(authorize(second.at, OFFLINE)).rejects.toThrow('already has a ledger');
  rmSync(join(at.private, 'anchor.json'));
  expect((await authorize(at, OFFLINE)).record.authorized).toBe(true);
  // A refused check starts a ledger, which does not yet hold the ID.
  renameSync(second.at.roe, second.files.path('aside.yaml'));
  second.files.write('roe.yaml', '\0\0');
  expect((await authorize(second.at, OFFLINE)).record.authorized).toBe(false);
  renameSync(second.files.path('aside.yaml'), second.at.roe);
  await expect(authorize(second.at, OFFLINE)).rejects.toThrow('already has a ledger');
  const local = signed();
  storeLost();
  await expect(authorize(local.at, OFFLINE)).rejects.toThrow('so nothing is sent');
});

test("a member's what-if and authorization go by the team's amendments, or refuse", async () => {
  const open = await onServer();
  const [reader, editor, doubter] = [1, 2, 3].map(() => engagementAt(join(scratch(), 'member')));
  for (const { folder } of [reader, editor, doubter])
    cpSync(open.at.folder, folder, { recursive: true });
  await amend(open, { rules: ['One'] });
  expect((await peekPolicy(reader)).authorization.roe.rules).toEqual(['One']);
  spyOn(process.stderr, 'write').mockReturnValue(true);
  writeFileSync(editor.roe, 'my own amendment');
  await expect(authorize(editor, OFFLINE)).rejects.toThrow('Another machine amended');
  writeFileSync(join(doubter.private, 'anchor.json'), '{"index":2,"digest":"other"}');
  await expect(authorize(doubter, OFFLINE)).rejects.toThrow('does not verify');
  expect(await recorded(open.at, 'authorization')).toHaveLength(2);
});

test('a gate on a server is watched from the start, and gives up slots that it cannot renew', async () => {
  const { at } = await onServer();
  const gate = await gateAt(at);
  const open = spyOn(Ledger, 'open');
  spyOn(HeldSlots.prototype, 'lapsing').mockReturnValueOnce(true);
  await once(gate.state.events, 'change');
  expect(gate.state.closure[1]).toContain('lease ran out');
  await expect.poll(() => gate.state.closure).toBe(null);
  expect(open).not.toHaveBeenCalled();
});

test('a folder that has been authorized is not held up by a later ledger with its ID', async () => {
  const [{ at, files }, other] = [await onServer(), await onServer()];
  await append(other.at, { type: 'authorization', engagement_id: files.roe.engagement_id });
  expect((await authorize(at, OFFLINE)).record.authorized).toBe(true);
});

test('the latest cause of a failure is given, unless that is only the hanging up', async () => {
  const { state } = (await openGate(UNLIMITED)).gate;
  const causes = [
    ['first', HUNG_UP],
    ['second', ''],
    ['third', HUNG_UP],
  ].map(([cause, code]) => {
    state.fail(new StoreFault(cause, code));
    return /written \((\w+)\)/.exec(state.fault)[1];
  });
  expect(causes).toEqual(['first', 'second', 'second']);
});

test('a gate that closes finishes the batch that it has begun at its server', async () => {
  const gate = await gateAt((await onServer()).at);
  const admission = gate.admit(APP);
  await tx();
  await gate.close();
  expect((await admission).allowed).toBe(true);
});

test('a gate that closes does not wait for a try at a server that it has lost', async () => {
  const gate = await gateAt((await onServer()).at);
  storeLost();
  await gate.state.record(CUT);
  await expect.poll(() => relay.sockets.size).toBe(0);
  relay.way = 'silent';
  await expect.poll(() => relay.sockets.size).toBe(1);
  const { closure } = gate.state;
  await gate.close();
  // Had it waited, the failure of that try would be the cause that it gives.
  expect(gate.state.closure).toEqual(closure);
});
