import { beforeAll, expect, test } from 'vitest';
import { openModel } from '../../dist/agent/models.js';
import { engagementAt, move, runScript } from '../support/agent.js';
import { startTarget } from '../support/target.js';

const KEY = 'plainwordkey';
const NOTHING = move('hypothesize', { hypotheses: [] });

let engagement;
beforeAll(async () => {
  engagement = await engagementAt('L3');
});

const inTurn =
  (...replies) =>
  (asked) =>
    replies.shift() ?? (asked.phase === 'report' ? move('report') : NOTHING);

test('faults that may pass are asked again', async () => {
  const script = inTurn(
    { status: 429, error: 'slow down', headers: { 'retry-after': '0.05' } },
    new Promise(() => {}),
    { status: 529, error: 'overloaded' },
    { tool: 'request', input: '{"url": "http' },
    { tool: 'approve', input: {} },
    { text: 'Let me think.' },
  );
  const { cause, progress } = await runScript(engagement, script, { modelMs: 3000 });
  expect(cause).toBe('exhausted');
  expect(progress.flatMap(({ message }) => message ?? [])).toEqual([
    expect.stringMatching(/HTTP 429.* in 0.05 s/),
    expect.stringContaining('no answer in 3 s'),
    expect.stringContaining('HTTP 529'),
  ]);
  expect(progress.filter(({ outcome }) => outcome === 'invalid')).toHaveLength(3);
});

test('a full context is asked again with less', async () => {
  const target = await startTarget((_, response) => response.end('some words. '.repeat(900)));
  const rest = inTurn(move('request', { url: target.url }));
  const script = (asked) =>
    asked.text.length > 3000 ? { status: 400, error: 'prompt is too long' } : rest(asked);
  const { cause, asked } = await runScript(engagement, script, { reader: false });
  expect(cause).toBe('exhausted');
  expect(asked.some(({ text }) => text.length > 3000)).toBe(true);
});

test.each([
  [{ status: 429, error: 'slow down' }, 5, 'HTTP 429'],
  [{ status: 401, error: 'bad key' }, 1, 'HTTP 401'],
  [{ status: 400, error: 'maximum context length is 8' }, 4, 'context length'],
  [{ text: 'no' }, 5, 'unusable replies'],
  [{ text: 'So', stop: 'length' }, 5, 'cut off'],
])('%j for ever ends the run cleanly', async (reply, times, said) => {
  const { cause, message, asked } = await runScript(engagement, () => reply);
  expect([cause, asked.length]).toEqual(['model_error', times]);
  expect(message).toContain(said);
});

test('a filtered reply ends the run at once, and its tokens are counted', async () => {
  const ending = await runScript(engagement, () => ({ text: '', stop: 'content_filter' }));
  expect([ending.cause, ending.asked.length]).toEqual(['model_error', 1]);
  expect(ending.message).toContain('content filter');
  expect(ending.tokens).toBeGreaterThan(0);
});

test("a reader that fails ends the run, and the actor is not shown the target's text", async () => {
  const target = await startTarget((_, response) => response.end('MARKER'));
  const failed = await runScript(
    engagement,
    inTurn(move('request', { url: target.url }), { status: 401, error: 'bad key' }),
  );
  const { asked } = await runScript(engagement, inTurn());
  expect([failed.cause, target.requests.length]).toEqual(['model_error', 1]);
  expect(asked[0].steps.at(-1).result).toContain('The reader gave no fields');
  expect(asked[0].text).not.toContain('MARKER');
});

test('a redirect is not followed, and an echoed key is not shown', async () => {
  const elsewhere = await startTarget();
  const replies = [
    (response) => response.writeHead(307, { location: elsewhere.url }).end(),
    (response) => response.writeHead(401).end(JSON.stringify({ error: { message: `not ${KEY}` } })),
  ];
  const api = await startTarget((_, response) => replies.shift()(response));
  const actor = await openModel('openai:scripted', api.url, { OPENAI_API_KEY: KEY });
  expect((await runScript(engagement, inTurn(), { actor })).message).toContain('never followed');
  expect((await runScript(engagement, inTurn(), { actor })).message).toContain('not [key]');
  expect(elsewhere.connections).toBe(0);
});

test.each([
  ['scripted', undefined, 'is not a model'],
  ['local:scripted', undefined, '--base-url'],
  ['local:scripted', 'localhost:1', 'http or https'],
  ['anthropic:scripted', 'http://127.0.0.1:9', 'Set ANTHROPIC_API_KEY'],
  ['openai:scripted', 'http://models.example', 'unencrypted'],
])('%s at %s is refused before anything is sent', (name, url, said) =>
  expect(openModel(name, url, {})).rejects.toThrow(said),
);
