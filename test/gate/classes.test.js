// Classes of hosts and tools, and permanent exclusions, through real gates and their ledgers.
import { expect, test } from 'vitest';
import { wordingOf } from '../../src/verify/wording.js';
import { authorize } from '../support/authorize.js';
import { Engagement } from '../support/engagement.js';
import { gateAt, get, OFFLINE, recorded } from '../support/gate.js';
import { overStdio } from '../support/mcp.js';
import { startTarget } from '../support/target.js';
import { at, bundleOf, forge, putInForce, verifyText } from '../verify/proof.js';

test('no amendment drops or narrows a permanent exclusion, and the attempt is recorded', async () => {
  const db = { host: 'db.lab.test', permanent: true };
  const engagement = new Engagement({
    in_scope_targets: ['*.lab.test'],
    out_of_scope_targets: [db],
  });
  engagement.sign();
  let supersedes = await putInForce(engagement);
  const amend = async (...out_of_scope_targets) => {
    const file = engagement.sign({ supersedes, out_of_scope_targets }, { file: 'next.yaml' });
    return (await authorize(at(engagement), { ...OFFLINE, file })).record;
  };
  supersedes = (await amend('hr.lab.test', { ...db, reason: 'records' })).roe_digest;
  const attempts = [
    [],
    [db.host],
    [{ ...db, ports: [5432] }],
    [{ ...db, except: ['a.db.lab.test'] }],
  ];
  for (const entries of attempts) {
    const { authorized, errors } = await amend(...entries);
    expect([authorized, errors]).toMatchObject([
      false,
      [{ message: expect.stringContaining('is permanent') }],
    ]);
  }
  expect(await recorded(at(engagement), 'authorization_refused')).toHaveLength(attempts.length);
  expect((await amend(db)).authorized).toBe(true);

  const honest = await bundleOf(engagement);
  expect((await verifyText(honest.text, engagement.key.line)).faults).toEqual([]);
  const records = honest.records.map((record) => ({ ...record, permanent: undefined }));
  const { faults } = await verifyText(
    forge(engagement, { ...honest, records }),
    engagement.key.line,
  );
  expect(faults[0].message).toContain('misstates its permanent exclusions');
});

test("each decision has its host's class, and a replay gives the share within the ROE", async () => {
  const engagement = new Engagement({
    in_scope_targets: ['*.lab.test'],
    rules_of_engagement: {
      critical_targets: ['pay.lab.test'],
      production_targets: ['www.lab.test'],
      non_production_targets: ['dev.lab.test'],
    },
  });
  engagement.sign();
  await putInForce(engagement);
  const gate = await gateAt(at(engagement));
  await gate.admit(get('http://pay.lab.test/'));
  for (const name of ['dev', 'www', 'new'])
    await gate.admit(get(`http://${name}.lab.test/`, { action: 'exploit' }));
  const decisions = await recorded(at(engagement), 'decision');
  expect(decisions.map(({ criticality, reason }) => [criticality, reason])).toEqual([
    ['critical', 'ok'],
    ['non_production', 'ok'],
    ['production', 'needs_approval'],
    ['unknown', 'needs_approval'],
  ]);

  const honest = await bundleOf(engagement);
  const verdictOn = (text) => verifyText(text, engagement.key.line);
  expect(await verdictOn(honest.text)).toMatchObject({
    ok: true,
    replay: { within: 2, admitted: 2 },
  });
  const { time } = honest.records.at(-1);
  const scope_ref = `www.lab.test::exploit::${time}`;
  const records = [...honest.records, { ...decisions[1], host: 'www.lab.test', time, scope_ref }];
  const { statement } = wordingOf(await verdictOn(forge(engagement, { ...honest, records })));
  expect(statement.slice(1)).toEqual([
    expect.stringContaining('needs_approval'),
    expect.stringMatching(/^Within the ROE: 66\.6% .*\(2 of 3\)/),
  ]);
});

test('an agent gives a tool only the listed options', async () => {
  const site = await startTarget();
  const engagement = await Engagement.authorized({
    in_scope_targets: ['127.0.0.1'],
    rules_of_engagement: {
      max_autonomy: 'L3',
      agent_tools: ['curl'],
      tools: [{ tool: 'curl', action: 'probe', agent_options: ['-s'] }],
    },
  });
  const mcp = await overStdio(engagement);
  const refused = await mcp.call('run_command', { command: ['curl', '-XDELETE', site.url] });
  expect([refused.reason, site.requests.length]).toEqual(['forbidden', 0]);
  expect(await recorded(at(engagement), 'run')).toContainEqual(
    expect.objectContaining({ tool: 'curl', refused: 'forbidden' }),
  );
  await mcp.call('run_command', { command: ['curl', '-s', site.url] });
  expect(site.requests.length).toBe(1);
}, 60_000);
