// Which meters a request draws on, under limits by subnet, range and impact.
import { expect, test } from 'vitest';
import { chargesFor, laneFor } from '../../src/gate/budget/budget.js';
import { ActiveRequest } from '../../src/gate/network/active-request.js';
import { compileTerms } from '../../src/policy/roe/terms.js';
import { parseAddress } from '../../src/policy/scope/address.js';
import { roeWith } from '../support/engagement.js';
import { get, openGate } from '../support/gate.js';

function warrantWith(rate) {
  const rules_of_engagement = { rate: { per_host: 'unlimited', connects: 'unlimited', ...rate } };
  const terms = compileTerms(roeWith({ type: 'lab', rules_of_engagement }));
  return { terms, controlState: { distressed: new Map() } };
}

/** All but the meters that every request draws on. */
const layered = (rate, request, role = 'target') =>
  chargesFor(request, role, warrantWith(rate))
    .filter(({ meter }) => / (subnet|range|high) /.test(meter))
    .map(({ meter, perSecond, slots }) => `${meter}: ${Math.min(perSecond, slots)}`);
const leadingTo = (text) => ({ answer: { address: parseAddress(text), aliases: [] } });

test.each([
  [get('http://10.1.2.3/'), ['requests subnet 0a0102: 5']],
  [get('http://[fd00:1:2:3:4::5]/'), ['requests subnet fd00000100020003: 5']],
  [get('http://[64:ff9b::10.1.2.3]/'), ['requests subnet 0a0102: 5']],
  [get('http://a.test/', leadingTo('10.1.2.9')), ['requests subnet 0a0102: 5']],
  [get('http://a.test/', { answer: { address: null, aliases: [] } }), []],
  [get('http://a.test/'), []],
  [get('http://['), []],
])('a subnet is that of the address that is dialled: %#', (request, meters) => {
  expect(layered({ per_subnet: '5/s' }, request)).toEqual(meters);
});

test('a range counts its own addresses, also inside IPv6 ones', () => {
  const rate = { per_range: { '10.1.0.0/16': '7/s', '64:ff9b::/96': '9/s' } };
  const rates = (host) => layered(rate, get(`http://${host}/`)).map((each) => each.at(-1));
  expect(
    ['10.1.255.1', '10.2.0.0', '[64:ff9b::10.1.0.1]', '[64:ff9b::10.2.0.1]'].map(rates),
  ).toEqual([['7'], [], ['7', '9'], ['9']]);
});

const HIGH = { from_impact: { high: { per_host: '2/s', concurrency: 1 } } };
const SLOT = 'at once high a.test: 1';

test.each([
  ['request', ['requests high a.test: 2', SLOT]],
  ['connect', ['connects high a.test: 2']],
  ['passthrough', ['connects high a.test: 2', SLOT]],
  ['stream', [SLOT]],
  ['lookup', []],
])("at the stage %s, a level's limits draw on %j", (stage, meters) => {
  const request = get('http://a.test/', { stage, action: 'dos' });
  expect(layered(HIGH, request)).toEqual(meters);
  expect(layered(HIGH, { ...request, action: 'recon' })).toEqual([]);
  expect(layered(HIGH, request, 'supporting')).toEqual([]);
  expect(layered(HIGH, { ...request, target: get('http://[').target })).toEqual([]);
});

test('a level with only a rate takes no slot, and one with only slots has no rate', () => {
  const request = get('http://a.test/', { action: 'dos' });
  expect(layered({ from_impact: { high: { concurrency: 1 } } }, request)).toEqual([SLOT]);
  expect(layered({ from_impact: { high: { per_host: '2/s' } } }, request)).toEqual([
    'requests high a.test: 2',
  ]);
});

test('with such limits, requests to one host wait apart unless they share every meter', () => {
  const lanes = (rate) => {
    const snapshot = warrantWith(rate);
    const laneOf = (more) =>
      laneFor(chargesFor(get('http://a.test/', more), 'target', snapshot), snapshot);
    expect([laneOf({ stage: 'lookup' }), laneOf({})]).toEqual([undefined, expect.any(String)]);
    return new Set(['recon', 'probe', 'dos'].map((action) => laneOf({ action }))).size;
  };
  expect([lanes({}), lanes(HIGH)]).toEqual([1, 2]);
});

test('the limits on uploads are for targets, and not for a supporting host', async () => {
  const { gate } = await openGate({
    supporting_hosts: ['login.idp.test'],
    rules_of_engagement: { rate: { max_upload: 1000 } },
  });
  const post = (host) => gate.admit(get(`https://${host}/`, { method: 'POST' }), { upload: 1001 });
  const [target, supporting] = [await post('app.lab.test'), await post('login.idp.test')];
  expect([target.reason, supporting.allowed]).toEqual(['over_budget', true]);
  expect(new ActiveRequest(gate, supporting).maxUpload).toBe(Number.POSITIVE_INFINITY);
});
