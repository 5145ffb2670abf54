// One transaction's decisions, with real terms, on a clock that the test turns.
import { expect, onTestFinished, test, vi } from 'vitest';
import { chargesFor, metersFor } from '../../src/gate/budget/budget.js';
import { HeldSlots } from '../../src/gate/budget/held-slots.js';
import { BudgetQueue } from '../../src/gate/budget/queue.js';
import { RateLimiter } from '../../src/gate/budget/rate-limiter.js';
import { DecisionBatch } from '../../src/gate/decision-batch.js';
import { judge } from '../../src/gate/judge.js';
import { compileTerms } from '../../src/policy/roe/terms.js';
import { parseAddress } from '../../src/policy/scope/address.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { controlStateOf } from '../../src/records/control-state.js';
import { roeWith } from '../support/engagement.js';
import { get, heldClock, turnAt } from '../support/gate.js';

const [APP, API, CDN, OUT] = ['app.lab.test', 'api.lab.test', 'cdn.lab.test', 'out.lab.test'].map(
  (host) => get(`https://${host}/a`),
);
const FAST = { per_host: '1000/s', burst: 100, concurrency: 100 };

function benchWith(rules = {}, control = []) {
  const terms = compileTerms(
    roeWith({
      in_scope_targets: ['app.lab.test', 'api.lab.test'],
      supporting_hosts: ['cdn.lab.test'],
      rules_of_engagement: rules,
    }),
  );
  const snapshot = {
    terms,
    controlState: controlStateOf(control),
    authorization: { terms, digest: 'd' },
  };
  const [turn, room, heldSlots] = [turnAt(Date.now()), new BudgetQueue(), new HeldSlots()];
  const bench = { turn, room, snapshot, clock: heldClock() };
  bench.decide = (...arrivals) => {
    bench.batch = new DecisionBatch({
      tx: turn,
      state: {
        snapshot,
        runOf: () => ({ run: 7, grants: { ask: () => null, awaited: () => null } }),
        judge: (request) => judge(terms, request, { now: turn.now }, 0, () => null),
      },
      origin: { door: 'proxy', run: 7, keys: { digest: (at, text) => `${at}${text}` } },
      limiter: new RateLimiter(turn, heldSlots, []),
    });
    const queued = (each) => ({ since: bench.clock.now, request: each, ...each });
    bench.batch.decideAll(room, arrivals.map(queued));
    return bench.batch.outcomes.map(({ admission }) => admission.reason);
  };
  return bench;
}

test('which budgets each stage and role draws on', () => {
  const slowed = { type: 'distress', host: 'api.lab.test', state: 'slowed', rate: 2 };
  const { snapshot } = benchWith({ rate: { burst: 3 }, caps: { requests: 9 } }, [slowed]);
  const drawn = (request, role = 'target', under = snapshot) =>
    chargesFor(request, role, under).map((c) => `${c.meter} ${c.perSecond} ${c.burst} ${c.slots}`);
  expect(drawn(APP)).toEqual(['requests app.lab.test 10 3 4', 'requests 50 3 20']);
  expect(drawn(API)).toEqual([
    'requests api.lab.test 10 3 4',
    'requests 50 3 20',
    'slowed api.lab.test 2 1 Infinity',
  ]);
  expect(drawn(CDN, 'supporting')).toEqual(['supporting requests cdn.lab.test 10 30 Infinity']);
  for (const stage of ['connect', 'passthrough'])
    expect(drawn({ ...APP, stage })).toEqual(['connects 200 3 Infinity']);
  for (const stage of ['ask', 'lookup', 'stream']) expect(drawn({ ...APP, stage })).toEqual([]);
  expect(drawn(get('http://['))).toEqual([]);
  expect(metersFor([APP], snapshot).sort()).toEqual([
    'cap requests',
    'requests',
    'requests app.lab.test',
    'supporting requests app.lab.test',
  ]);
  expect(metersFor([APP], { terms: { unauthorized: 'no' } })).toEqual([]);
  const rates = { ...snapshot.terms.rates, total: Infinity, connects: Infinity };
  const lifted = (more) => ({ ...snapshot, terms: { rates: { ...rates, ...more } } });
  expect(drawn({ ...APP, stage: 'connect' }, 'target', lifted())).toEqual([]);
  expect(drawn(APP, 'target', lifted())[1]).toBe('requests Infinity 3 20');
  expect(drawn(APP, 'target', lifted({ totalConcurrency: Infinity }))).toHaveLength(1);
});

test('what is over the rate waits unrecorded, and nobody overtakes it', () => {
  const bench = benchWith();
  const { decide, turn, room } = bench;
  expect(decide(APP, get('https://app.lab.test/second'), OUT)).toEqual(['ok', 'out_of_scope']);
  expect([turn.records.length, room.size, bench.batch.nextBatchMs]).toEqual([2, 1, 100]);
  turn.now += 100;
  expect(decide(APP)).toEqual(['ok']);
  expect(turn.records[2].path_digest).toBe('2/second');
  decide({ ...APP, urgent: true });
  expect(bench.batch.nextBatchMs).toBe(0);
  turn.now += 86_400_000;
  expect(decide()).toEqual(['expired', 'expired']);
});

test('the cap counts only requests to targets, and is recorded once', () => {
  const { decide, turn } = benchWith({ rate: FAST, caps: { requests: 2 } });
  const [ask, connect] = [{ target: APP.target }, { ...APP, stage: 'connect' }];
  const reached = () => turn.records.filter(({ type }) => type === 'cap_reached');
  expect(decide(APP, ask, ask, connect, CDN, OUT).join()).toBe('ok,ok,ok,ok,ok,out_of_scope');
  expect(reached()).toEqual([]);
  expect(decide(API, APP, ask, connect, CDN).join()).toBe('ok,over_budget,over_budget,ok,ok');
  expect(reached()).toMatchObject([{ cap: 'requests', limit: 2 }]);
});

test('a wait ends when its sender leaves, or after two minutes if that cannot be seen', () => {
  const { decide, clock } = benchWith();
  let gone = false;
  expect(decide(APP, APP, { ...API, abandoned: () => gone })).toEqual(['ok']);
  clock.now += 120_000;
  expect(decide()).toEqual([]);
  clock.now += 1;
  expect(decide()).toEqual(['over_budget']);
  gone = true;
  expect(decide()).toEqual(['over_budget']);
});

test('no more than 10,000 wait', () => {
  const { decide, room } = benchWith();
  decide(APP);
  room.size = 9999;
  expect([decide(APP), decide(APP), room.size]).toEqual([[], ['over_budget'], 10_000]);
});

test('a pause holds all that would be allowed, for as long as it lasts', () => {
  const bench = benchWith({ rate: FAST }, [{ type: 'pause', why: 'lunch', index: 0 }]);
  const { decide, clock, snapshot } = bench;
  const lookup = { ...APP, stage: 'lookup' };
  expect(decide(APP, CDN, lookup, OUT, { ...API, abandoned: () => true })).toEqual([
    'out_of_scope',
  ]);
  expect(bench.batch.nextBatchMs).toBe(200);
  clock.now += 600_000;
  expect(decide()).toEqual(['stopped']);
  snapshot.controlState = controlStateOf([]);
  expect(decide()).toEqual(['ok', 'ok', 'ok']);
});

test('a named refusal is recorded once for each reason, and a permit every time', () => {
  const bench = benchWith({ rate: FAST });
  const once = (request) => ({ ...request, once: 'name' });
  bench.decide(APP, once(OUT), once(OUT), once(get('http://[')), once(APP), once(APP));
  expect(bench.batch.outcomes.map(({ admission }) => admission.index)).toEqual([0, 1, 1, 2, 3, 4]);
  expect(bench.turn.records).toHaveLength(5);
});

test("the client's headers go only to targets, and only a refused request's path is attached", () => {
  const bench = benchWith({ rate: FAST, required_headers: { 'X-Test': 'acme' } });
  const others = [get('https://out.lab.test/'), { ...OUT, stage: 'connect' }];
  bench.decide(APP, CDN, { ...APP, also: [CDN.target] }, OUT, ...others);
  const headers = bench.batch.outcomes.slice(0, 3).map(({ admission }) => admission.headers);
  expect(headers).toEqual([[['X-Test', 'acme']], [], []]);
  bench.snapshot.controlState = controlStateOf([{ type: 'close' }]);
  bench.decide(OUT);
  expect(bench.turn.records.map(({ attached }) => attached ?? '-').join('')).toBe('---/a---');
});

test('a record has every fact that its decision went by', () => {
  const { decide, turn } = benchWith();
  const answer = { address: parseAddress('192.0.2.1'), aliases: ['a.lab.test', 'edge.other.test'] };
  const also = ['api.lab.test:443', 'api.lab.test', 'http://['].map(parseTarget);
  decide(
    { ...APP, answer, also: also.slice(0, 1), tool: 'curl -u me:secret' },
    { ...OUT, stage: undefined, also, actor: 'agent', action: 'x'.repeat(300) },
    { ...OUT, answer: { address: null, aliases: ['a.lab.test'] } },
  );
  const [allowed, refused, aliased] = JSON.parse(JSON.stringify(turn.records));
  expect(allowed).toEqual({
    ...{ type: 'decision', door: 'proxy', run: 7, actor: 'person', tool: 'curl', action: 'probe' },
    ...{
      stage: 'request',
      host: 'app.lab.test',
      port: 443,
      method: 'GET',
      path: '/',
      path_digest: '0/a',
    },
    ...{ also: ['api.lab.test:443'], address: '192.0.2.1', aliases: answer.aliases },
    ...{ alias_elsewhere: true, reason: 'ok', role: 'target', rule: 'app.lab.test', roe: 'd' },
    scope_ref: `app.lab.test::probe::${turn.time}`,
  });
  expect(refused).toMatchObject({
    ...{ advisory: true, actor: 'agent', action: `${'x'.repeat(255)}…` },
    ...{ also: ['api.lab.test:443', 'api.lab.test', '?'], reason: 'malformed_target' },
  });
  expect(aliased).not.toHaveProperty('alias_elsewhere');
});

test('a clock more than 5 s behind the ledger refuses what would be allowed', () => {
  const { terms } = benchWith().snapshot;
  const at = (request, behind) => judge(terms, request, { now: Date.now() }, behind, () => null);
  const reasons = [at(APP, 5000), at(APP, 5001), at(OUT, 5001)].map(({ reason }) => reason);
  expect(reasons).toEqual(['ok', 'unrecordable', 'out_of_scope']);
});

test('only time spent waiting earns credit against the rate', () => {
  const bench = benchWith();
  const queued = { ...APP, since: bench.clock.now - 5000 };
  bench.decide(queued, APP, APP);
  expect(bench.batch.nextBatchMs).toBe(100);
  bench.turn.now += 5000;
  expect([bench.decide(), bench.batch.nextBatchMs]).toEqual([['ok'], 100]);
});

test('a newcomer cannot take the turn of one who waits', () => {
  const bench = benchWith({ rate: { per_host: '1000/s', burst: 9, concurrency: 1 } });
  bench.decide(APP, APP);
  const limiter = vi
    .spyOn(RateLimiter.prototype, 'spend')
    .mockReturnValueOnce(5)
    .mockReturnValue(0);
  onTestFinished(() => limiter.mockRestore());
  expect([bench.decide(APP), bench.room.size]).toEqual([[], 2]);
});
