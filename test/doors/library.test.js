import { join } from 'node:path';
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { generateText, stepCountIs, tool } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { z } from 'zod';
import { findEngagement } from '../../dist/base/engagement.js';
import { answerProposal } from '../../dist/control/approvals/approvals.js';
import { isToolRefusal, openEngagement, RefusedError } from '../../dist/index.js';
import { Engagement } from '../support/engagement.js';
import { PROJECT, run, scratch } from '../support/run.js';
import { startTarget } from '../support/target.js';

const OPTIONS = { resolver: '127.0.0.1:9' };
let engagement;
let remit;

beforeAll(async () => {
  engagement = await Engagement.authorized({
    in_scope_targets: ['127.0.0.1'],
    rules_of_engagement: { max_autonomy: 'L3', rate: { per_host: '500/s' } },
  });
  remit = await openEngagement(engagement.folder, OPTIONS);
});
afterAll(() => remit.close());

const approve = (id) =>
  answerProposal(findEngagement(engagement.folder), id, 'approved', { why: 'agreed' });
const rejection = (promise) => promise.catch((error) => error);

const CODINGS = {
  gzip: ['gzip', gzipSync],
  br: ['br', brotliCompressSync],
  deflate: ['deflate', deflateSync],
  raw: ['deflate', deflateRawSync],
  both: ['gzip, br', (text) => brotliCompressSync(gzipSync(text))],
  broken: ['gzip', (text) => text],
};
const LONG = 'héllo '.repeat(50_000);

function site(request, response) {
  const query = Object.fromEntries(new URL(request.url, 'http://site').searchParams);
  const { status = 200, to, coding, hang } = query;
  response.statusCode = Number(status);
  if (to !== undefined) response.setHeader('Location', to || request.url);
  if (hang) return hang === 'body' && response.write(LONG);
  if (!coding) return request.pipe(response.setHeader('X-Method', request.method));
  response.setHeader('Content-Encoding', CODINGS[coding][0]).end(CODINGS[coding][1](LONG));
}

test("fetch gives what Node's own fetch gives", async () => {
  const { url } = await startTarget(site);
  const post = { method: 'POST', body: new URLSearchParams({ a: 'é' }) };
  const seen = async (response) => [
    ...['status', 'statusText', 'ok', 'url', 'redirected'].map((key) => response.clone()[key]),
    response.headers.get('x-method'),
    await response.text(),
  ];
  for (const [query, init] of [
    ...['gzip', 'br', 'deflate', 'raw', 'both'].map((coding) => [`coding=${coding}`]),
    ...[301, 302, 303, 307, 308].map((status) => [`status=${status}&to=/next`, post]),
    ...[204, 304, 403, 999].map((status) => [`status=${status}#part`]),
    ['coding=gzip', { method: 'HEAD' }],
    ['status=302&to=/next', { redirect: 'manual' }],
  ]) {
    const asked = () => new Request(`${url}/?${query}`, init);
    expect(await seen(await remit.fetch(asked())), query).toEqual(await seen(await fetch(asked())));
  }
  await expect(remit.fetch(`${url}/?status=302&to=`)).rejects.toThrow('20 redirects');
  await expect(remit.fetch(`${url}/?status=302&to=/`, { redirect: 'error' })).rejects.toThrow(
    TypeError,
  );
  await expect((await remit.fetch(`${url}/?coding=broken`)).text()).rejects.toThrow(TypeError);
  const late = remit.fetch(`${url}/?hang=head`, { signal: AbortSignal.timeout(200) });
  expect((await rejection(late)).name).toBe('TimeoutError');
  const abort = new AbortController();
  const begun = await remit.fetch(`${url}/?hang=body`, abort);
  abort.abort();
  expect((await rejection(begun.text())).name).toBe('AbortError');
});

test('each redirect is judged, and credentials stay with their origin', async () => {
  const [target, second] = [await startTarget(site), await startTarget(site)];
  const outside = await startTarget(undefined, '127.0.0.2');
  const headers = { authorization: 'a', cookie: 'b', 'x-api-key': 'c', 'x-trace': 'd' };
  const via = (to) => `${target.url}/?status=302&to=${to}`;
  await remit.fetch(via('/same'), { headers });
  expect(target.requests[1].headers).toMatchObject(headers);
  await remit.fetch(via(second.url), { headers });
  expect(Object.keys(headers).filter((name) => second.requests[0].headers[name])).toEqual([
    'x-trace',
  ]);

  for (const url of [outside.url, via(outside.url)]) {
    const error = await rejection(remit.fetch(url));
    expect(error).toBeInstanceOf(RefusedError);
    expect(error).toMatchObject({ reason: 'out_of_scope', url: `${outside.url}/` });
  }
  expect(outside.connections).toBe(0);
  await fetch(via(outside.url));
  expect(outside.connections).toBe(1);
});

test('an approved request goes through once', async () => {
  const target = await startTarget();
  const send = () => rejection(remit.fetch(target.url, { action: 'exploit' }));
  const { proposal } = await send();
  await approve(proposal);
  expect((await remit.awaitAnswer(proposal)).state).toBe('approved');
  expect((await send()).scope_ref).toMatch(/^127\.0\.0\.1::exploit::/);
  expect([(await send()).reason, target.requests.length]).toEqual(['needs_approval', 1]);
});

test('an approved form goes through, and is sent once though its redirect needs approval too', async () => {
  const bodies = [];
  const target = await startTarget(async (request, response) => {
    if (request.method === 'GET') return response.end('done');
    bodies.push(await new Response(request, { headers: request.headers }).formData());
    response.writeHead(303, { location: '/done' }).end();
  });
  const send = () => {
    const body = new FormData();
    body.set('file', new Blob([Uint8Array.of(0xff, 0)]), 'a.bin');
    return rejection(remit.fetch(target.url, { method: 'POST', body, action: 'exploit' }));
  };
  const { proposal } = await send();
  await approve(proposal);
  const sending = send();
  const next = async () =>
    (await engagement.log('--type', 'proposal')).find(({ index }) => index > proposal);
  await expect.poll(next, { timeout: 20_000 }).toBeDefined();
  await approve((await next()).index);
  expect(await sending).toMatchObject({ status: 200, redirected: true });
  expect(target.requests.map(({ url }) => url)).toEqual(['/', '/done']);
  expect([...Buffer.from(await bodies[0].get('file').arrayBuffer())]).toEqual([0xff, 0]);
});

/** Runs the real loop with a model that calls the tool once. Gives what the model is then shown. */
async function shownAfter(visit, input) {
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
  const call = {
    type: 'tool-call',
    toolCallId: '1',
    toolName: 'visit',
    input: JSON.stringify(input),
  };
  const steps = [
    { content: [call], finishReason: { unified: 'tool-calls' } },
    { content: [{ type: 'text', text: 'done' }], finishReason: { unified: 'stop' } },
  ];
  const model = new MockLanguageModelV3({
    doGenerate: async () => ({ ...steps.shift(), usage, warnings: [] }),
  });
  await generateText({ model, tools: { visit }, prompt: 'go', stopWhen: stepCountIs(2) });
  return model.doGenerateCalls[1].prompt.at(-1).content[0].output.value;
}

test('a guarded tool runs only when every target is allowed', async () => {
  const [target, outside] = [await startTarget(), await startTarget(undefined, '127.0.0.2')];
  const bare = tool({
    inputSchema: z.object({ urls: z.array(z.string()), action: z.string().optional() }),
    execute: ({ urls }) => Promise.all(urls.map(async (url) => (await fetch(url)).status)),
    toModelOutput: ({ output }) => ({ type: 'text', value: output.join() }),
  });
  const guard = { name: 'visit', targets: ({ urls }) => urls, action: ({ action }) => action };
  const visit = remit.guardTool(bare, guard);
  expect(await shownAfter(visit, { urls: [target.url] })).toBe('200');
  const mixed = { urls: [target.url, outside.url] };
  const refusal = await shownAfter(visit, mixed);
  expect(refusal).toMatchObject({ reason: 'out_of_scope', target: outside.url });
  expect(isToolRefusal(refusal)).toBe(true);
  expect((await shownAfter(visit, { urls: [] })).reason).toBe('malformed_target');

  const risky = { urls: [target.url], action: 'exploit' };
  await approve((await shownAfter(visit, risky)).proposal);
  expect((await shownAfter(visit, { ...risky, urls: [`${target.url}/b`] })).reason).toBe(
    'needs_approval',
  );
  expect(await shownAfter(visit, risky)).toBe('200');
  expect((await shownAfter(visit, risky)).reason).toBe('needs_approval');
  expect([target.requests.length, outside.connections]).toEqual([2, 0]);
  await shownAfter(bare, mixed);
  expect(outside.connections).toBe(1);

  async function* execute() {
    yield* [[1], [2]];
  }
  const streaming = remit.guardTool({ ...bare, execute }, guard);
  expect(await shownAfter(streaming, { urls: [target.url] })).toBe('2');
  expect((await shownAfter(streaming, mixed)).reason).toBe('out_of_scope');
});

test('with no ROE all is refused, and a closed handle does nothing', async () => {
  const target = await startTarget();
  const none = await openEngagement(scratch(), OPTIONS);
  expect(await none.check(target.url)).toMatchObject({ allowed: false, reason: 'unauthorized' });
  expect((await rejection(none.fetch(target.url))).reason).toBe('unauthorized');
  await none.close();
  const closed = await openEngagement(engagement.folder, OPTIONS);
  expect((await closed.check(target.url)).allowed).toBe(true);
  await Promise.all([closed.close(), closed.close()]);
  await expect(closed.fetch(target.url)).rejects.toThrow('closed');
  expect(target.connections).toBe(0);
});

test('a program that never closes its handle ends, with its run and captures on record', async () => {
  const { url } = await startTarget(site);
  const own = await Engagement.authorized({ in_scope_targets: ['127.0.0.1'] });
  const program = `
    import { openEngagement } from ${JSON.stringify(join(PROJECT, 'dist/index.js'))};
    const loaded = () => process.report.getReport().sharedObjects.some((each) => /sqlite3\\.node/.test(each));
    const before = loaded();
    const { fetch } = await openEngagement(process.argv[1], { actor: 'person', resolver: '127.0.0.1:9' });
    for (const body of ['a', 'b']) console.log(await (await fetch('${url}', { method: 'PUT', body })).text());
    await fetch('${url}/?coding=broken');
    console.log(before, loaded());`;
  const result = await run([process.execPath, '--input-type=module', '-e', program, own.folder]);
  expect(result).toMatchObject({ status: 0, output: 'a\nb\nfalse true\n' });
  const types = (await own.log()).map(({ type }) => type);
  expect(types.filter((type) => /^(?:run|capture)/.test(type))).toEqual([
    'run',
    ...Array(3).fill('capture'),
    'run_end',
  ]);
});
