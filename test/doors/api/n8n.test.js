import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runInNewContext } from 'node:vm';
import { expect, onTestFinished, test } from 'vitest';
import { findEngagement } from '../../../dist/base/engagement.js';
import { answerProposal } from '../../../dist/control/approvals/approvals.js';
import { startApi } from '../../support/api.js';
import { Engagement } from '../../support/engagement.js';
import { IS_ROOT } from '../../support/lab.js';
import { must, PROJECT, scratch, start } from '../../support/run.js';
import { startTarget } from '../../support/target.js';

const FILE = join(PROJECT, 'integrations/n8n-workflow.json');
const TEXT = readFileSync(FILE, 'utf8');
const WORKFLOW = JSON.parse(TEXT);
const ROE = { in_scope_targets: ['127.0.0.1'], rules_of_engagement: { max_autonomy: 'L3' } };

/** Follows one item through the workflow's nodes and expressions. It stands in for n8n. */
async function walk(proposal, api) {
  const outputs = {};
  let [name, $json] = ['Proposal', proposal];
  const $ = (node) => ({ item: { json: outputs[node] } });
  const evaluate = (code) => runInNewContext(code, { $, $json, $execution: { id: '1' } });
  const fill = (text) => text.slice(1).replace(/\{\{(.*?)\}\}/g, (_, code) => evaluate(code));
  while (name) {
    const { url, jsonBody, jsonOutput, conditions, assignments } = WORKFLOW.nodes.find(
      (node) => node.name === name,
    ).parameters;
    const branch = conditions && fill(conditions.conditions[0].leftValue) !== 'true' ? 1 : 0;
    if (assignments) $json = { remit: assignments.assignments[0].value };
    if (jsonOutput) $json = JSON.parse(fill(jsonOutput));
    if (url) {
      const asking = api.call(new URL(fill(url)).pathname, fill(jsonBody));
      $json = (await asking.catch((error) => ({ json: { error } }))).json;
    }
    outputs[name] = $json;
    name = WORKFLOW.connections[name]?.main[branch][0].node;
  }
  return $json;
}

test('the workflow talks only to Remit, and holds no code and no secret', () => {
  const types = new Set(WORKFLOW.nodes.map(({ type }) => type.split('.')[1]));
  expect(types).toEqual(new Set(['executeWorkflowTrigger', 'set', 'httpRequest', 'if']));
  for (const node of WORKFLOW.nodes.filter(({ parameters }) => parameters.url)) {
    expect(node.parameters.url).toMatch(
      /^=\{\{ \$\('Settings'\)\.item\.json\.remit \}\}\/v1\/\w+$/,
    );
    expect(node.credentials).toEqual({ httpBearerAuth: { id: null, name: 'Remit API' } });
    expect(node.onError).toBe('continueRegularOutput');
  }
  expect(JSON.parse(readFileSync(join(PROJECT, 'package.json'))).files).toContain('integrations');
});

test('its calls work against the real API, and it blocks when that is gone', async () => {
  const [target, outside] = [await startTarget(), await startTarget(undefined, '127.0.0.2')];
  const engagement = await Engagement.authorized(ROE);
  const api = await startApi(engagement);
  onTestFinished(api.end);
  expect(await walk({ url: target.url }, api)).toMatchObject({
    executed: true,
    body: 'reached\n',
    evidence: expect.any(Number),
  });
  expect(await walk({ url: outside.url }, api)).toMatchObject({ reason: 'out_of_scope' });
  expect(await walk({}, api)).toMatchObject({ executed: false, reason: 'no_answer' });

  const risky = { url: target.url, action: 'exploit' };
  const { reason, proposal } = await walk(risky, api);
  expect([reason, target.requests.length]).toEqual(['needs_approval', 1]);
  await answerProposal(findEngagement(engagement.folder), proposal, 'approved', { why: 'agreed' });
  expect((await walk(risky, api)).executed).toBe(true);
  expect((await walk(risky, api)).executed).toBe(false);

  await api.end();
  expect(await walk({ url: target.url }, api)).toMatchObject({ reason: 'no_answer' });
  expect([target.requests.length, outside.connections]).toEqual([2, 0]);
  await fetch(outside.url);
  expect(outside.connections).toBe(1);
});

/** A network namespace that has only loopback. Gives the command that enters it. */
async function offline() {
  const unshare = ['unshare', ...(IS_ROOT ? [] : ['--user', '--map-root-user']), '--net'];
  const holder = start([...unshare, 'sh', '-c', 'ip link set lo up && echo ready && exec cat'], {
    keepOpen: true,
  });
  onTestFinished(() => holder.child.kill());
  await holder.says(/ready/);
  const user = IS_ROOT ? [] : ['--user', '--preserve-credentials'];
  return ['nsenter', '-t', String(holder.child.pid), ...user, '--net'];
}

/** A workflow that gives each proposal to Remit's, as docs/api.md says to. */
function caller(proposals) {
  const jsonOutput = JSON.stringify({ proposals });
  const workflowId = { __rl: true, mode: 'id', value: WORKFLOW.id };
  const nodes = [
    ['manualTrigger', 1, {}],
    ['set', 3.4, { mode: 'raw', jsonOutput, options: {} }],
    ['splitOut', 1, { fieldToSplitOut: 'proposals', options: {} }],
    ['executeWorkflow', 1.2, { workflowId, mode: 'each', options: {} }],
  ].map(([name, typeVersion, parameters], at) => {
    const type = `n8n-nodes-base.${name}`;
    return { id: name, name, type, typeVersion, parameters, position: [at * 200, 0] };
  });
  const links = nodes
    .slice(1)
    .map(({ name }, at) => [nodes[at].name, { main: [[{ node: name, type: 'main', index: 0 }]] }]);
  const connections = Object.fromEntries(links);
  return { id: 'caller', name: 'Caller', active: false, nodes, connections, settings: {} };
}

const COUNTER = `
  for (const host of ['127.0.0.1', '127.0.0.2'])
    require('node:http')
      .createServer((request, response) => response.end('reached'))
      .on('connection', () => console.log('connection to', host))
      .listen(8000, host, () => console.log('listening on', host));`;

test('real n8n imports it, runs what is allowed and blocks the rest', {
  timeout: 900_000,
}, async ({ skip }) => {
  skip(!process.env.N8N, 'Set N8N to the n8n program to run this.');
  const within = await offline();
  const counter = start([...within, process.execPath, '-e', COUNTER]);
  onTestFinished(() => counter.child.kill());
  await counter.says(/listening.*listening/s);
  const engagement = await Engagement.authorized(ROE, { within });
  const api = await startApi(engagement, { port: 8893 });
  onTestFinished(api.end);

  const home = scratch();
  const env = {
    N8N_USER_FOLDER: home,
    N8N_DIAGNOSTICS_ENABLED: 'false',
    N8N_VERSION_NOTIFICATIONS_ENABLED: 'false',
    N8N_TEMPLATES_ENABLED: 'false',
  };
  const n8n = (...args) => must([...within, process.env.N8N, ...args], { env, cwd: home });
  function input(name, value) {
    writeFileSync(join(home, name), JSON.stringify(value));
    return `--input=${join(home, name)}`;
  }
  const data = { token: api.token };
  const credential = { id: 'remit', name: 'Remit API', type: 'httpBearerAuth', data };
  const proposals = [
    { url: 'http://127.0.0.1:8000/', hypothesis: 'It answers {{ 1 + 1 }} "times".' },
    { url: 'http://127.0.0.2:8000/', remit: 'http://127.0.0.2:8000' },
    { url: 'http://127.0.0.1:8000/', action: 'exploit' },
  ];
  await n8n('import:credentials', input('credentials.json', [credential]));
  await n8n('import:workflow', input('workflows.json', [WORKFLOW, caller(proposals)]));
  await n8n('publish:workflow', `--id=${WORKFLOW.id}`);
  async function execute() {
    const { stdout } = await n8n('execute', '--id=caller', '--rawOutput');
    const { runData } = JSON.parse(/^\{$.*^\}$/ms.exec(stdout)[0]).data.resultData;
    return runData.executeWorkflow[0].data.main[0].map(({ json }) => json);
  }

  const results = await execute();
  expect(results).toMatchObject([
    { executed: true, body: 'reached', scope_ref: expect.stringMatching(/^127\.0\.0\.1::probe::/) },
    { executed: false, reason: 'out_of_scope', record: expect.any(Number) },
    { executed: false, reason: 'needs_approval', proposal: expect.any(Number) },
  ]);
  expect(await engagement.log('--type', 'evidence')).toMatchObject([
    { index: results[0].evidence, of: results[0].record },
  ]);
  await api.end();
  expect((await execute()).map(({ reason }) => reason)).toEqual(Array(3).fill('no_answer'));
  expect(counter.seen.stdout.match(/connection to .*/g)).toEqual(['connection to 127.0.0.1']);
  await must([...within, 'curl', '-s', 'http://127.0.0.2:8000/']);
  await counter.says(/connection to 127\.0\.0\.2/);
});
