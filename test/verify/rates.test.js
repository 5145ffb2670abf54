// What the real limiter admits passes the replay of rates, and a ledger that was sped up does not.
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { chargesFor } from '../../src/gate/budget/budget.js';
import { HeldSlots } from '../../src/gate/budget/held-slots.js';
import { holdBack, RateLimiter } from '../../src/gate/budget/rate-limiter.js';
import { decisionEvent } from '../../src/gate/decision-event.js';
import { Gate } from '../../src/gate/gate.js';
import { hostMeter, roeCharges } from '../../src/policy/roe/charges.js';
import { compileTerms } from '../../src/policy/roe/terms.js';
import { parseAddress } from '../../src/policy/scope/address.js';
import { decide } from '../../src/policy/scope/decide.js';
import { RateReplay } from '../../src/verify/rates.js';
import { recordedRequest } from '../../src/verify/recorded-request.js';
import { wordingOf } from '../../src/verify/wording.js';
import { Engagement, roeWith } from '../support/engagement.js';
import { admitsNow, amend, closeGate, get, heldDate, openGate, turnAt } from '../support/gate.js';
import { at, bundleOf, forge, putInForce, verifyText } from './proof.js';

const one = (...values) => fc.constantFrom(...values);
const SCOPE = { in_scope_targets: ['*.lab.test'], supporting_hosts: ['cdn.test'] };
const rate = one('1000/h', '45/min', '3/s', '10/s', '70/s', '1500/s');
const limits = fc.record(
  {
    per_host: rate,
    total: rate,
    connects: rate,
    burst: one(1, 2, 30),
    race: one(2, 20),
    per_subnet: rate,
    per_range: rate.map((each) => ({ '192.0.2.0/28': each })),
    from_impact: rate.map((each) => ({ high: { per_host: each } })),
  },
  { requiredKeys: [] },
);
const host = one('a.lab.test', 'a.lab.test', 'a.lab.test', 'b.lab.test', 'cdn.test');
const send = fc.record({
  host,
  gate: one(0, 1, 2),
  stage: one('request', 'request', 'request', 'connect', 'passthrough'),
  action: one(undefined, 'race', 'race', 'exploit'),
  tool: one(undefined, 'ffuf', 'sqlmap', 'sqlmap --batch'),
  address: one('192.0.2.7', '192.0.2.99'),
  waited: one(0, 20, 120_000),
  count: one(1, 3, 10, 40),
  /** How late the timer is for one that waits. With none, it gives up. */
  late: one(null, 0, 0, 1, 49, 300),
});
const step = fc.oneof(
  { weight: 12, arbitrary: fc.record({ send }) },
  { weight: 3, arbitrary: fc.record({ clock: one(1, 50, 999, 4000, 3_600_000, -30, -4000) }) },
  { weight: 2, arbitrary: fc.record({ touch: host }) },
  { weight: 2, arbitrary: fc.record({ slow: host, to: one(null, null, 0.5, 5) }) },
  { weight: 2, arbitrary: fc.record({ hold: host, ms: one(0, 1000) }) },
  { weight: 1, arbitrary: fc.record({ amend: limits }) },
);

const termsOf = (rate) => compileTerms(roeWith({ ...SCOPE, rules_of_engagement: { rate } }));

/** Three gates on one store. Gives how many requests they admitted, and how many they held. */
function drive(first, steps) {
  const began = Date.now();
  const [tx, gates, replay] = [
    turnAt(began),
    [0, 1, 2].map(() => new HeldSlots()),
    new RateReplay(),
  ];
  const snapshot = { terms: termsOf(first), controlState: { distressed: new Map() } };
  const counts = { admitted: 0, held: 0 };
  const pass = (ms) => {
    tx.now = Math.max(tx.now + ms, tx.latest);
  };
  const admit = ({ host, gate, stage, action, tool, address, waited }) => {
    const answer = { address: parseAddress(address), aliases: [] };
    const request = get(`https://${host}/a/b`, { stage, action, tool, answer });
    const { terms } = snapshot;
    const decision = decide(terms, request, { now: began, approval: 'approved' });
    if (!decision.allowed) return 0;
    const limiter = new RateLimiter(tx, gates[gate], []);
    const charges = chargesFor(request, decision.role, snapshot);
    const wait = limiter.spend(
      charges.map((each) => ({ ...each, slots: Infinity })),
      waited,
    );
    limiter.save();
    counts[wait > 0 ? 'held' : 'admitted']++;
    if (wait > 0) return wait;
    tx.latest = tx.now;
    const origin = { door: 'proxy', keys: { digest: () => '' } };
    const record = JSON.stringify(decisionEvent(request, decision, snapshot, tx, origin));
    const read = recordedRequest(JSON.parse(record), () => []);
    expect(replay.spend(read, roeCharges(read, decision.role, terms), tx.now)).toBeNull();
    return 0;
  };
  for (const { send, clock, touch, slow, to, hold, ms, amend } of steps) {
    for (let left = send?.count ?? 0; left > 0; left--) {
      const wait = admit(send);
      if (wait > 0 && send.late !== null) pass(Math.ceil(wait) + send.late);
    }
    if (clock) pass(clock);
    if (touch) new RateLimiter(tx, gates[0], [hostMeter(touch), 'requests']).save();
    if (hold) holdBack(tx, hostMeter(hold), ms);
    if (slow && to) snapshot.controlState.distressed.set(slow, { rate: to });
    else if (slow) snapshot.controlState.distressed.delete(slow);
    if (amend) {
      [snapshot.terms, tx.latest] = [termsOf(amend), tx.now];
      replay.restart();
    }
  }
  for (const { peak, allowed } of [...replay.peaks.hosts, ...replay.peaks.overall])
    expect(peak).toBeLessThanOrEqual(allowed);
  return counts;
}

test('whatever the limiter admits passes, under races, distress, amendments and a clock that steps', () => {
  const all = { admitted: 0, held: 0 };
  const property = fc.property(
    limits,
    fc.array(step, { maxLength: 40, size: 'max' }),
    (...given) => {
      for (const [name, count] of Object.entries(drive(...given))) all[name] += count;
    },
  );
  const { FUZZ_SEED = 1, FUZZ_RUNS = 200 } = process.env;
  fc.assert(property, { seed: Number(FUZZ_SEED), numRuns: Number(FUZZ_RUNS) });
  expect(Math.min(all.admitted, all.held)).toBeGreaterThan(3000);
}, 300_000);

const A = { host: 'a.lab.test', gate: 0, stage: 'request', address: '192.0.2.7', waited: 0 };
const sent = (count, more) => ({ send: { ...A, late: null, count, ...more } });
const raced = (count) => sent(count, { action: 'race' });

test.each([
  [
    'a request in the middle of a race',
    { race: 20 },
    [raced(10), sent(1), raced(10), { clock: 1100 }, raced(20)],
    20,
  ],
  [
    'a short Retry-After',
    { race: 20 },
    [raced(20), { hold: A.host, ms: 0 }, sent(1), { clock: 500 }, raced(20)],
    20,
  ],
  [
    'a slowing',
    { burst: 30, total: '1500/s' },
    [sent(30), { slow: A.host, to: 5 }, sent(1), { slow: A.host }, { clock: 50 }, sent(30)],
    30,
  ],
  [
    'a clock that steps back',
    {},
    [sent(1), { clock: 999 }, { touch: A.host }, { clock: -999 }, sent(1)],
    1,
  ],
])('the limiter forgets nothing that was spent after %s', (_, rate, steps, admitted) => {
  expect(drive(rate, steps).admitted).toBe(admitted);
});

let engagement, honest, plain;
const RATE = {
  per_host: '20/s',
  total: '30/s',
  connects: '40/s',
  burst: 5,
  race: 12,
  per_subnet: '25/s',
  from_impact: { high: { per_host: '22/s' } },
};

beforeAll(async () => {
  engagement = new Engagement({ ...SCOPE, rules_of_engagement: { rate: RATE } });
  engagement.sign();
  await putInForce(engagement);
  const gates = [];
  for (const _ of [1, 2]) gates.push(await Gate.open(at(engagement), { door: 'proxy' }));
  const ask = async (_, index) => {
    const gate = gates[index % 2];
    gate.release(await gate.admit(get('https://a.lab.test/')));
  };
  await Promise.all(Array.from({ length: 50 }, ask));
  for (const gate of gates) await closeGate(gate);
  honest = await bundleOf(engagement);
  plain = honest.records.findLast(({ reason }) => reason === 'ok');
}, 120_000);

const verdictOn = (records) =>
  verifyText(forge(engagement, { ...honest, records }), engagement.key.line);
const dated = (record, ms) => {
  const time = new Date(Math.floor(ms)).toISOString();
  return {
    ...record,
    time,
    scope_ref: record.scope_ref && `${record.host}::${record.action}::${time}`,
  };
};
/** Made-up requests at a steady rate, which begin once the honest ones have been paid for. */
function steady(count, perSecond, changes = () => ({})) {
  const start = Date.parse(honest.records.at(-1).time) + 10_000;
  return Array.from({ length: count }, (_, index) =>
    dated({ ...plain, ...changes(index) }, start + (index * 1000) / perSecond),
  );
}
const followedBy = (records) => verdictOn([...honest.records, ...records]);

test('two gates at the limit verify, and the same ledger sped up by its key holder does not', async () => {
  const verdict = await verdictOn(honest.records);
  expect(verdict).toMatchObject({ faults: [], replay: { within: 50 } });
  expect(verdict.replay.peaks.hosts).toMatchObject([
    { host: 'a.lab.test', limit: 20, allowed: 25 },
  ]);
  const first = honest.records.findIndex(({ reason }) => reason === 'ok');
  const [start, end] = [honest.records[first], plain].map(({ time }) => Date.parse(time));
  const squeezed = honest.records.map((each, index) =>
    index < first
      ? each
      : dated(each, start + ((Date.parse(each.time) - start) * 2000) / (end - start)),
  );
  expect((await verdictOn(squeezed)).faults[0].message).toMatch(
    /allowed a\.lab\.test:443\/ at .* too soon for the ROE's rate\.per_host \(20\/s, with a burst of 5\)\.$/,
  );
});

const spread = (more) => (index) => ({ host: `h${index % 50}.lab.test`, ...more });

test.each([
  ['rate.per_host', 20, () => ({})],
  ['rate.per_host', 20, () => ({ action: 'race' })],
  ['rate.total', 30, spread()],
  ['rate.connects', 40, spread({ stage: 'connect' })],
  ['rate.per_subnet', 25, spread({ address: '192.0.2.7' })],
  ['rate.from_impact', 22, () => ({ stage: 'connect', action: 'exploit' })],
  ['a supporting host', 10, () => ({ host: 'cdn.test', role: 'supporting' })],
])(
  'a steady stream passes at the limit of %s, and fails when a little faster',
  async (name, limit, changes) => {
    expect((await followedBy(steady(1200, limit, changes))).faults).toEqual([]);
    expect((await followedBy(steady(1200, limit * 1.03, changes))).faults).toMatchObject([
      { message: expect.stringContaining(name) },
    ]);
  },
);

test('neither distress nor the same ROE again buys a new burst, but a corrected clock does', async () => {
  const burst = steady(5, Infinity);
  const { time } = burst[0];
  const distress = (state) => ({ type: 'distress', host: plain.host, state, rate: 10, time });
  const again = { ...honest.records.find(({ type }) => type === 'authorization'), time };
  const from = new Date(Date.parse(time) + 60_000).toISOString();
  const passes = async (...between) => (await followedBy([...burst, ...between, ...burst])).ok;
  expect(await passes(distress('slowed'), distress('recovered'))).toBe(false);
  expect(await passes(again)).toBe(false);
  expect(await passes({ type: 'clock_correction', from, time, why: 'ahead' })).toBe(true);
});

test('the gates of release 0.1 could forget a burst when they slowed a host', async () => {
  const burst = steady(5, Infinity);
  const slowed = { type: 'distress', host: plain.host, state: 'slowed', time: burst[0].time };
  const [genesis, ...rest] = honest.records;
  const records = [{ ...genesis, format: 1 }, ...rest, ...burst];
  const more = Array(3).fill(dated(plain, Date.parse(slowed.time) + 60));
  expect((await verdictOn([...records, ...more])).faults[0].message).toContain('per_host');
  expect((await verdictOn([...records, slowed, ...more])).faults).toEqual([]);
});

test('what was spent under a slow rate is not held against an amendment', async () => {
  const rated = (per_host) => ({ rules_of_engagement: { rate: { per_host } } });
  const { gate, ...open } = await openGate(rated('2/h'));
  const request = get('https://app.lab.test/');
  expect([await admitsNow(gate, request), await admitsNow(gate, request)]).toEqual([true, false]);
  await amend(open, rated('30/min'));
  const clock = heldDate();
  expect(await admitsNow(gate, request)).toBe(false);
  clock.now += 2001;
  expect((await gate.admit(request)).allowed).toBe(true);
  const verdict = await verifyText((await bundleOf(open.files)).text, open.files.key.line);
  expect(verdict.faults).toEqual([]);
  expect(wordingOf(verdict).statement).toEqual(
    expect.arrayContaining([
      '  app.lab.test: 1 request in one hour, limit 2/h',
      '  app.lab.test: 1 request in one minute, limit 30/min',
    ]),
  );
});

test('the verdict explains a burst, and stays short with thousands of hosts', async () => {
  const many = steady(3000, 30, (index) => ({ host: `h${index}.lab.test` }));
  const last = Date.parse(many.at(-1).time) + 5000;
  const busy = Array.from({ length: 24 }, (_, index) =>
    dated({ ...plain, host: 'y.lab.test' }, last + Math.max(0, index - 4) * 50),
  );
  const verdict = await followedBy([...many, ...busy]);
  const { statement, not_proved } = wordingOf(verdict);
  expect(statement).toContain(
    '  y.lab.test: 24 requests in one second, limit 20/s on average (with a burst of 5, one second may hold 25)',
  );
  expect(statement.length).toBeLessThan(20);
  expect(verdict.replay.peaks).toMatchObject({ hosts: { length: 256 }, more_hosts: true });
  expect(not_proved.join()).not.toMatch(/\brates?\b/);
});
