import { request } from 'node:http';
import { gzipSync } from 'node:zlib';
import Ajv from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { findEngagement } from '../../../dist/base/engagement.js';
import { answerProposal } from '../../../dist/control/approvals/approvals.js';
import { startApi } from '../../support/api.js';
import { Engagement } from '../../support/engagement.js';
import { jsonLines } from '../../support/run.js';
import { startTarget } from '../../support/target.js';
import { casesOf, SIGNABLE, scopeOf } from '../../support/vectors.js';

const ajv = formats(new Ajv({ strict: false, formats: { base64: true } }));
const answered = new Set();
let engagement;
let api;
let description;

beforeAll(async () => {
  engagement = await Engagement.authorized({
    in_scope_targets: ['127.0.0.1', 'app.lab.test', '192.0.2.0/28'],
    rules_of_engagement: { max_autonomy: 'L3', rate: { per_host: '100/s' } },
  });
  api = await startApi(engagement, { env: { REMIT_API_TOKEN: 't'.repeat(32) } });
  description = (await api.call('/v1/openapi.json')).json;
});
afterAll(() => api.end());

/** Calls the API, and holds the call and its answer to the description. */
async function call(path, body) {
  const { status, json } = await api.call(path, body);
  const [operation] = Object.values(
    description.paths[path.replace(/\/\d+/, '/{id}').split('?')[0]],
  );
  const faults = ({ content }, value) => {
    ajv.validate(
      { ...content['application/json'].schema, components: description.components },
      value,
    );
    return ajv.errors;
  };
  expect(faults(operation.responses[status], json)).toBeNull();
  if (status !== 200) return { ...json, http: status };
  if (typeof body === 'object') expect(faults(operation.requestBody, body)).toBeNull();
  answered.add(operation.operationId);
  return json;
}

const approve = (id) =>
  answerProposal(findEngagement(engagement.folder), id, 'approved', { why: 'agreed' });

test('the scope vectors get the answers of "check --json --agent"', async () => {
  const rules_of_engagement = { max_autonomy: 'L3' };
  const wide = await Engagement.authorized({ ...scopeOf(...SIGNABLE), rules_of_engagement });
  const other = await startApi(wide);
  onTestFinished(other.end);
  const cases = SIGNABLE.flatMap(casesOf);
  const answers = [];
  for (const [target] of cases) answers.push((await other.call('/v1/decisions', { target })).json);
  expect(answers.map(({ target, reason }) => [target, reason])).toEqual(cases);
  const input = cases.map(([target]) => target).join('\n');
  const { stdout } = await wide.start(['check', '--json', '--agent'], { input }).done;
  const timeless = ({ record: _, ...line }) => ({
    ...line,
    scope_ref: line.scope_ref?.slice(0, -24),
  });
  expect(answers.map(timeless)).toEqual(jsonLines(stdout).map(timeless));
});

test('only a local program with the token is answered', async () => {
  const authorization = `Bearer ${api.token}`;
  const statusWith = (headers) =>
    new Promise((resolve) =>
      request(`${api.url}/v1/status`, { headers }, (got) => resolve(got.resume().statusCode)).end(),
    );
  const tries = [
    { authorization },
    {},
    { authorization: `${authorization}x` },
    { authorization, host: `other.test:${api.port}` },
    { authorization, origin: 'https://other.test' },
  ];
  expect(await Promise.all(tries.map(statusWith))).toEqual([200, 401, 401, 403, 403]);
  expect((await call('/v1/requests', { url: `${api.url}/v1/status` })).outcome).toBe('refused');
});

test('bad input is named', async () => {
  const url = 'http://127.0.0.1:9/';
  for (const [path, body, http, error] of [
    ['/v1/decisions', '{', 400, 'not JSON'],
    ['/v1/decisions', [], 400, 'expected object'],
    ['/v1/decisions', { target: 7 }, 400, 'target: '],
    ['/v1/decisions', { target: 'app.lab.test', actor: 'person' }, 400, '"actor"'],
    ['/v1/decisions', { target: 'app.lab.test', action: '\ud800' }, 400, 'surrogate'],
    ['/v1/requests', { url: 'app.lab.test' }, 400, 'not an http'],
    ['/v1/requests', { url, body: '', body_base64: '' }, 400, 'not both'],
    ['/v1/requests', { url, headers: { a: 'b\nc' } }, 400, 'header'],
    ['/v1/proposals', { target: '192.0.2.0/29', action: 'exploit' }, 400, 'Name each address'],
    ['/v1/proposals/99999', undefined, 400, '99999'],
    ['/v1/proposals/1?wait=soon', undefined, 400, 'wait: '],
    ['/v1/evidence', { record: 0, name: 'a' }, 400, 'content'],
    ['/v1/evidence', 'x'.repeat(4_200_000), 413, '4 MiB'],
  ])
    expect(await call(path, body)).toEqual({ http, error: expect.stringContaining(error) });
  expect((await api.call('/v1/stop')).status).toBe(405);
  for (const path of ['/v1/resume', '/v1/proposals/1/approve'])
    expect((await api.call(path, {})).status).toBe(404);
});

test('a request goes through the gate, and evidence is tied to an allowed decision', async () => {
  const target = await startTarget((asked, response) => {
    if (asked.url === '/zip') response.setHeader('Content-Encoding', 'gzip').end(gzipSync('héllo'));
    else if (asked.url !== '/hang') asked.pipe(response);
  });
  const outside = await startTarget(undefined, '127.0.0.2');
  const send = (path, more) => call('/v1/requests', { url: target.url + path, ...more });
  const zip = await send('/zip');
  expect(zip).toMatchObject({
    status: 200,
    body: 'héllo',
    whole: true,
    evidence: expect.any(Number),
  });
  expect(await send('/zip', { max_bytes: 2 })).toMatchObject({ body: 'h', whole: false });
  const binary = await send('/', { method: 'post', body_base64: '/wD+' });
  expect(binary).toMatchObject({ body: null, body_base64: '/wD+' });
  expect((await send('/hang', { timeout: 0.2 })).outcome).toBe('failed');
  const refused = await call('/v1/requests', { url: outside.url });
  expect([refused.reason, outside.connections]).toEqual(['out_of_scope', 0]);
  await fetch(outside.url);
  expect(outside.connections).toBe(1);

  const keep = ({ record }) => call('/v1/evidence', { record, name: 'out.txt', content: 'seen' });
  const asked = await call('/v1/decisions', { target: 'app.lab.test' });
  const kept = await keep(asked);
  expect(kept).toMatchObject({ scope_ref: asked.scope_ref, advisory: true });
  expect((await engagement.must('evidence', 'show', String(kept.id))).stdout).toContain('seen');
  expect(await keep(zip)).toMatchObject({ scope_ref: zip.scope_ref, advisory: false });
  expect((await keep(refused)).http).toBe(400);
});

test.each(['https://app.lab.test/a?b=c', '192.0.2.1'])(
  'an approval for %s is spent once, on what was proposed',
  async (target) => {
    const asked = { target, action: 'exploit', tool: 'sqlmap', details: 'one parameter' };
    expect(await call('/v1/proposals', { target })).toEqual({ outcome: 'not_needed' });
    const hopeless = await call('/v1/proposals', { ...asked, target: 'other.test' });
    expect(hopeless).toMatchObject({ outcome: 'refused', reason: 'out_of_scope' });
    const { id } = (await call('/v1/proposals', asked)).proposal;
    const use = async (more) =>
      (await call(`/v1/proposals/${id}/use`, { ...asked, ...more })).reason;
    expect(await use()).toBe('needs_approval');
    expect((await call(`/v1/proposals/${id}`)).state).toBe('pending');
    const waiting = call(`/v1/proposals/${id}?wait=60`);
    await approve(id);
    expect((await waiting).state).toBe('approved');
    expect(await use({ details: 'all of them' })).toBe('needs_approval');
    expect((await Promise.all([use(), use()])).sort()).toEqual(['needs_approval', 'ok']);
    expect((await call('/v1/decisions', { target, action: 'exploit' })).allowed).toBe(false);
  },
);

test('a comparison keeps the answers that came, beside a refusal', async () => {
  const target = await startTarget();
  expect(await call('/v1/identities')).toEqual({ identities: [] });
  const { url } = target;
  const { answers } = await call('/v1/comparisons', { url, as: ['nobody', 'alice'] });
  expect(answers.map(({ result }) => result.reason ?? result.status)).toEqual([200, 'forbidden']);
  expect(target.requests.length).toBe(1);
});

test('a stop needs no valid body, and the proof of it all verifies', async () => {
  expect((await call('/v1/status')).state).toBe('ok');
  expect(await call('/v1/stop', 'not JSON')).toMatchObject({ in_force: true });
  expect((await call('/v1/status')).state).toBe('stopped');
  expect((await call('/v1/decisions', { target: 'app.lab.test' })).reason).toBe('stopped');
  const described = Object.values(description.paths).flatMap(Object.values);
  expect(answered).toEqual(new Set(described.map(({ operationId }) => operationId)));
  const { status, output } = await api.end();
  expect([status, output.includes(api.token)]).toEqual([0, false]);
  await engagement.must('bundle', '--out', 'proof.zip');
  await engagement.must('verify', 'proof.zip', '--signers', engagement.path('allowed-authorizers'));
});
