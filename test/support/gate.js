// A real gate and ledger in the test's own process.
import { once } from 'node:events';
import { cpSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import canonicalize from 'canonicalize';
import { onTestFinished, vi } from 'vitest';
import { stringify } from 'yaml';
import { saveCosignatures } from '../../src/authoring/authorize/cosignatures.js';
import { engagementAt } from '../../src/base/engagement.js';
import { readControlState } from '../../src/control/controls.js';
import { Gate } from '../../src/gate/gate.js';
import { Network } from '../../src/gate/network/network.js';
import { Resolver } from '../../src/gate/network/resolver.js';
import { beginRun, spendApproval } from '../../src/gate/run.js';
import { readAuthorizers } from '../../src/ledger/authority/inspect.js';
import { Ledger } from '../../src/ledger/ledger.js';
import { withLedger } from '../../src/ledger/open.js';
import { Monitor } from '../../src/monitor/monitor.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { changePayload } from '../../src/policy/signatures/list-change.js';
import { authorize } from './authorize.js';
import { Engagement, fromNow, NO_DNS, sshSign } from './engagement.js';
import { REMIT, scratch } from './run.js';

export const OFFLINE = { resolver: NO_DNS[1] };
const originals = new Map();

/** A fresh copy of an engagement in force. Each set of fields is signed only once. */
export async function inForce(fields = {}) {
  const key = JSON.stringify(fields);
  if (!originals.has(key)) {
    const original = new Engagement(fields);
    original.sign();
    const { record } = await authorize(engagementAt(original.folder), OFFLINE);
    if (!record.authorized) throw new Error(JSON.stringify(record.errors));
    originals.set(key, original);
  }
  const folder = join(scratch(), 'engagement');
  cpSync(originals.get(key).folder, folder, { recursive: true });
  // Without this note, the copy passes for an original and does not start stopped.
  rmSync(join(folder, '.remit/ledger.db-identity'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const command = [...REMIT, '-C', folder];
  const files = Object.assign(Object.create(originals.get(key)), { folder, command });
  return { files, at: engagementAt(folder) };
}

export async function gateAt(at, caller = {}) {
  const gate = await Gate.open(at, { door: 'library', ...caller });
  monitorOf(gate);
  onTestFinished(() => closeGate(gate));
  return gate;
}

const monitors = new WeakMap();

/** The monitor that watches a gate, as at every door. */
export function monitorOf(gate) {
  if (!monitors.has(gate)) monitors.set(gate, new Monitor(gate));
  return monitors.get(gate);
}

export const closeGate = (gate, status) => monitorOf(gate).close(status);

/** Begins a run that nobody is there to approve, and its monitor. Gives what stands in its way. */
export async function begin(gate, plan) {
  const ask = () => Promise.reject(new Error('This run needs approval.'));
  const refusal = await beginRun(gate, { targets: [], ...plan }, ask);
  if (!refusal) monitorOf(gate).start();
  return refusal?.cause ?? null;
}

export const claim = (gate, id, input) => spendApproval(gate.state, id, input);

export const raise = (gate, alert) => monitorOf(gate).alerts.raise(alert);

/** A gate's network, whose traffic its monitor follows. `closeNetwork` waits for both. */
export async function networkOf(gate, resolver = new Resolver(OFFLINE)) {
  const network = new Network(gate, resolver);
  await monitorOf(gate).follow(network);
  return network;
}

export async function closeNetwork(network) {
  await network.close();
  await monitorOf(network.gate).finish();
}

export async function openGate(fields, caller) {
  const engagement = await inForce(fields);
  return { ...engagement, gate: await gateAt(engagement.at, caller) };
}

export const get = (url, more) => ({
  target: parseTarget(url),
  stage: 'request',
  method: 'GET',
  ...more,
});

export const append = (at, event) => withLedger(at, (ledger) => ledger.record(event));

/** The records of one type, as they stand in the store. */
export const recorded = (at, type) =>
  withLedger(at, async ({ store }) => {
    const rows = await store.rows({ from: 0, limit: 10_000 });
    return rows.map(({ leaf }) => JSON.parse(leaf)).filter((record) => record.type === type);
  });

export const sizeOf = (at) => withLedger(at, async ({ store }) => (await store.head()).size);

/** Makes `performance.now()` give `clock.now`, for one test. */
export function heldClock() {
  // It must be ahead of the real one, however long this worker has been running.
  const clock = { now: 1e9 };
  const spy = vi.spyOn(performance, 'now').mockImplementation(() => clock.now);
  onTestFinished(() => spy.mockRestore());
  return clock;
}

/** A transaction whose meters and records are plain values. */
export function turnAt(now = 1_000_000) {
  const meters = new Map();
  const records = [];
  return {
    now,
    latest: now,
    time: new Date(now).toISOString(),
    records,
    meters,
    get next() {
      return records.length;
    },
    meter: (key) => meters.get(key),
    setMeter: (key, value) => meters.set(key, value),
    append: (event, attached) => records.push({ ...event, attached: attached?.toString() }) - 1,
  };
}

/** Makes every transaction fail after its work is done, until the result is called. */
export function failCommits() {
  const { write } = Ledger.prototype;
  const spy = vi.spyOn(Ledger.prototype, 'write').mockImplementation(function (work, options) {
    const doomed = (turn) => {
      work(turn);
      throw new Error('disk full');
    };
    return write.call(this, doomed, options);
  });
  onTestFinished(() => spy.mockRestore());
  return () => spy.mockRestore();
}

/** Puts a signed amendment in force, and gives the record of its check. */
export async function amend({ at, files }, changes = {}, { key, ...options } = {}) {
  const { roe: supersedes } = (await recorded(at, 'authorization')).at(-1);
  const file = files.sign({ supersedes, ...changes }, { file: 'next.yaml', key });
  return (await authorize(at, { ...OFFLINE, file, ...options })).record;
}

/** Spies on a method, for one test. */
export function spyOn(object, name) {
  const spy = vi.spyOn(object, name);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

/** Timers and `performance.now()` move only as `vi.advanceTimersByTime` says, for one test. */
export function heldTimers() {
  const timers = ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval'];
  const now = Math.ceil(performance.now());
  vi.useFakeTimers({ toFake: [...timers, 'performance'] });
  // The held clock starts from zero, and must not run backwards for what is already open.
  vi.advanceTimersByTime(now);
  onTestFinished(() => void vi.useRealTimers());
}

/** Lets something happen after the next write has been asked for, and before it has the lock. */
export function beforeNextWrite(happen) {
  const { write } = Ledger.prototype;
  const spy = spyOn(Ledger.prototype, 'write').mockImplementation(async function (...args) {
    spy.mockRestore();
    await happen();
    return write.apply(this, args);
  });
}

/** Signs roe.yaml with these fields in its signature block. */
export function signBlock(files, block, key = files.key) {
  const signature_block = { signer: key.email, signed_at: fromNow(0), ...block };
  const roe = { ...files.roe, signature_block };
  signature_block.signature = sshSign(key, canonicalize(roe));
  files.write('roe.yaml', stringify(roe));
}

/** Writes a new authorizer list, with the consent of these keys. */
export async function changeList({ at, files }, text, keys, { alone } = {}) {
  files.write('allowed-authorizers', text);
  const payload = changePayload(await readControlState(at), readAuthorizers(at), alone);
  const sign = (key) => key.sign?.(payload) ?? sshSign(key, payload, 'remit-authorizers');
  const each = keys.map(async (key) => ({ signer: key.email, signature: await sign(key) }));
  saveCosignatures(at, await Promise.all(each));
}

/**
 * A gate with its network. `zone` gives each name's records as `[type, data]`, and no name server is
 * asked. `asked` lists the questions.
 */
export async function openNetwork(fields, { zone = {}, ...caller } = {}) {
  const [open, asked, resolver] = [await openGate(fields, caller), [], new Resolver(OFFLINE)];
  resolver.knows = (name, type) => asked.includes(`${type} ${name}`);
  resolver.resolve = async (name, wanted) => {
    asked.push(`${wanted} ${name}`);
    const all = (zone[name] ?? []).map(([type, data]) => ({ type, name, data }));
    const aliases = all.filter(({ type }) => type === 'CNAME').map(({ data }) => data);
    const records = all.filter(({ type }) => [wanted, 'CNAME'].includes(type));
    return { status: zone[name] ? 'NOERROR' : 'NXDOMAIN', aliases, records };
  };
  const network = await networkOf(open.gate, resolver);
  onTestFinished(() => network.close());
  return { ...open, network, asked };
}

/** A TCP listener on loopback, for one test. `sockets` are the connections that it has had. */
export async function listening(serve = () => {}, server = createServer(serve)) {
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { port: server.address().port, sockets, server };
}

/** Whether a request is admitted with no wait. A second request makes the gate look again at once. */
export async function admitsNow(gate, request) {
  const [admission, prompt] = [gate.admit(request, { abandoned: () => true }), get('http://[')];
  for (const _ of [1, 2]) await gate.admit(prompt);
  return (await admission).allowed;
}

/** Makes `Date.now()` give `clock.now`, for one test. */
export function heldDate() {
  const clock = { now: Date.now() };
  spyOn(Date, 'now').mockImplementation(() => clock.now);
  return clock;
}
