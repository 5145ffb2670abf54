// Whatever the real gate admits, the replay admits.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { answerProposal, propose } from '../../src/control/approvals/approvals.js';
import { Gate } from '../../src/gate/gate.js';
import { withLedger } from '../../src/ledger/open.js';
import { parseAddress } from '../../src/policy/scope/address.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { Engagement, UNLIMITED } from '../support/engagement.js';
import { claim } from '../support/gate.js';
import { at, bundleOf, putInForce, verifyText } from './proof.js';

const one = (...values) => fc.constantFrom(...values);
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const pathOf = (segment, minLength, maxLength) =>
  fc
    .array(segment, { minLength, maxLength })
    .map((parts) => parts.map((each) => `/${each}`).join(''));

const LONG = 'x'.repeat(300);
const TENANT = `tenant:idp/${LONG}`;
const NAMES = ['a.lab.test', 'b.lab.test', 'cdn.lab.test'];
const ruled = (hosts, least) =>
  fc
    .tuple(one(...hosts), pathOf(one('api', 'v1', 'Admin', '*', 'v*', 'reports'), least, 3))
    .map((parts) => parts.join(''));
const inclusion = fc.record({
  host: ruled([...NAMES, '*.lab.test', '192.0.2.7'], 0),
  methods: maybe(one(['GET'], ['POST'])),
});
const exclusion = fc
  .tuple(
    one(...NAMES),
    one('/Admin', '/*/reports', '/api/v1'),
    maybe(one('/admin', '/api', '/*/v1')),
  )
  .map(([host, path, except]) => ({ host: host + path, except: except && [host + except] }));

const segment = one(
  'api',
  'v1',
  'vSECRET',
  'admin',
  'Admin',
  'reports',
  'SECRET',
  '..',
  '%61pi',
  '',
  'é;x',
);
const request = fc.record({
  host: one(
    ...NAMES,
    ...NAMES,
    '192.0.2.7',
    '192.0.2.128/26',
    'idp.test',
    'added.test',
    'as1',
    TENANT,
  ),
  path: fc.option(pathOf(segment, 1, 4), { freq: 6 }),
  also: maybe(one(...NAMES, 'idp.test')),
  address: maybe(one('192.0.2.7', '192.0.2.130', '10.0.0.1')),
  aliases: fc.subarray(NAMES, { maxLength: 1 }),
  stage: one('ask', 'lookup', 'connect', 'request', 'request', 'request', 'stream', 'passthrough'),
  method: one('GET', 'POST'),
  actor: one('person', 'agent'),
  action: one(undefined, undefined, 'Scanning', 'exploit', 'exploit', 'dos', LONG),
  tool: one(undefined, undefined, undefined, 'sqlmap', `/${LONG}/nmap`, LONG),
});

function requestOf({ host, path, also, address, aliases, ...rest }) {
  if (/\/|^as1$/.test(host)) return { ...rest, stage: 'ask', target: parseTarget(host) };
  const named = (name) => ({ ...parseTarget(`${name}:443`), path });
  const answer = address && { address: parseAddress(address), aliases };
  return { ...rest, target: named(host), also: also && [named(also)], answer };
}

const LIMITS = { ...UNLIMITED.rules_of_engagement, max_autonomy: 'L3', preapproved: [LONG] };
const plain = (value) => JSON.parse(JSON.stringify(value));

async function admitAll(engagement, requests, before = () => {}) {
  const gate = await Gate.open(at(engagement), { door: 'proxy' });
  await before(gate);
  const admissions = await Promise.all(requests.map((each) => gate.admit(each)));
  await gate.close();
  return admissions.filter(({ allowed }) => allowed).length;
}

test('an honest ledger replays, under random ROEs and requests', async () => {
  const seen = { allowed: 0, approved: 0, clipped: 0, also: 0 };
  const scenario = fc.record({
    included: fc.array(inclusion, { minLength: 3, maxLength: 8 }),
    excluded: fc.array(exclusion, { maxLength: 2 }),
    requests: fc.array(request, { minLength: 400, maxLength: 400 }),
  });
  let authorized = 0;
  for (const { included, excluded, requests } of fc.sample(scenario, { seed: 5, numRuns: 25 })) {
    const engagement = new Engagement({
      type: 'lab',
      in_scope_targets: plain([...included, '192.0.2.128/25', 'AS1', TENANT]),
      supporting_hosts: ['idp.test/api'],
      rules_of_engagement: LIMITS,
    });
    engagement.sign({ out_of_scope_targets: plain(excluded) });
    // An ROE that contradicts itself is never put in force.
    if (!(await putInForce(engagement).catch(() => null))) continue;
    authorized++;
    const added = { type: 'support', host: 'added.test', why: 'fonts' };
    await withLedger(at(engagement), (ledger) => ledger.record(added));
    const wish = { actor: 'agent', action: 'exploit', targets: ['a.lab.test/api', 'b.lab.test'] };
    const { id } = await propose(at(engagement), wish);
    await answerProposal(at(engagement), id, 'approved', { why: 'agreed' });
    const allowed = await admitAll(engagement, requests.map(requestOf), (gate) =>
      claim(gate, id, wish),
    );

    const { text, records } = await bundleOf(engagement);
    const { faults, replay } = await verifyText(text, engagement.key.line);
    expect(faults).toEqual([]);
    expect(replay.admitted + replay.advised).toBe(allowed);
    expect(text).not.toContain('SECRET');
    for (const record of records.filter(({ reason }) => reason === 'ok')) {
      seen.allowed++;
      if (record.approval) seen.approved++;
      if (record.also) seen.also++;
      if (JSON.stringify(record).includes('…')) seen.clipped++;
    }
  }
  expect(authorized).toBeGreaterThan(12);
  for (const count of Object.values(seen)) expect(count).toBeGreaterThan(20);
}, 180_000);

test.each([
  [
    'two globs with their own methods',
    [
      { host: 'a.lab.test/*/reports', methods: ['GET'] },
      { host: 'a.lab.test/api', methods: ['POST'] },
    ],
    {},
    '/api',
  ],
  [
    'another name with a rule of its own',
    ['a.lab.test', 'b.lab.test/api'],
    { also: 'b.lab.test' },
    '/api',
  ],
])('the ledger keeps a path that replays, and no more of it: %s', async (_, scope, more, kept) => {
  const engagement = new Engagement({ in_scope_targets: scope });
  engagement.sign();
  await putInForce(engagement);
  const asked = {
    host: 'a.lab.test',
    path: '/api/reports/SECRET',
    stage: 'request',
    method: 'POST',
  };
  expect(await admitAll(engagement, [requestOf({ ...asked, ...more })])).toBe(1);
  const { text, records } = await bundleOf(engagement);
  expect(records.at(-1).path).toBe(kept);
  expect((await verifyText(text, engagement.key.line)).faults).toEqual([]);
});
