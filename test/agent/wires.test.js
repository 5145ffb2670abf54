// Each provider's own wire format, against a server on loopback that speaks it.
import { setTimeout as sleep } from 'node:timers/promises';
import { tool } from 'ai';
import { Agent, fetch, getGlobalDispatcher, setGlobalDispatcher } from 'undici';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { ask } from '../../dist/agent/ask.js';
import { openModel } from '../../dist/agent/models.js';
import { engagementAt, runScript, shapeOf, survey } from '../support/agent.js';
import { KEY, modelOver, WIRES } from '../support/model-wires.js';
import { startTarget } from '../support/target.js';

const tools = { note: tool({ inputSchema: z.object({ words: z.string() }) }) };
const note = (words) => ({ tool: 'note', input: { words } });
const inTurn =
  (...replies) =>
  () =>
    replies.shift();

async function askOf({ model }, options = {}) {
  const notices = [];
  const retry = { signal: new AbortController().signal, retryMs: 1, ...options };
  const question = { system: 'Orders.', prompt: (room) => `Room: ${room}`, tools };
  const reply = await ask(model, question, { ...retry, onRetry: (said) => notices.push(said) });
  return { ...reply, notices, words: reply.calls.map(({ input }) => input.words) };
}

describe.each(Object.entries(WIRES))('%s', (provider, wire) => {
  test('a whole run is streamed, and each phase starts with the same bytes', async () => {
    const target = await startTarget();
    const script = survey(['a', 'b'].map((name) => [`${target.url}/${name}`, name]));
    const { model: actor, bodies, requests } = await modelOver(provider, script);
    const { cause, graph, tokens } = await runScript(await engagementAt('L3'), script, { actor });
    expect(cause).toBe('exhausted');
    expect(shapeOf(graph)).toEqual(['H-1 a succeeded F-1', 'H-2 b succeeded F-2']);
    expect(tokens).toBe(100 * requests.length);
    for (const request of requests) expect(request).toMatchObject(wire.seen);
    for (const body of bodies) expect(body.stream).toBe(true);
    const kinds = (of) => new Set(bodies.map((body) => JSON.stringify(of(body)))).size;
    const toolSets = kinds(({ tools }) => tools?.map((each) => each.name ?? each.function.name));
    expect(kinds(wire.prefix)).toBe(toolSets);
    expect(toolSets).toBeLessThan(bodies.length / 2);
  });

  test('every call of a long reply is kept, in order', async () => {
    const words = ['first', 'word '.repeat(20_000), 'last'];
    const api = await modelOver(provider, inTurn({ text: 'Three.', calls: words.map(note) }));
    const tokens = { input: 70, output: 30, cached: 50 };
    expect(await askOf(api)).toMatchObject({ text: 'Three.', words, tokens, notices: [] });
  });

  test('nothing is used of a reply that was cut off', async () => {
    const api = await modelOver(provider, inTurn({ ...note('looks whole'), stop: 'length' }));
    const fault = expect.stringContaining('cut off');
    expect(await askOf(api)).toMatchObject({ calls: [], fault, tokens: { output: 30 } });
  });

  test.each([
    [{ text: 'I cannot help.', stop: 'refusal' }, /declined to answer.*It said: I cannot help/],
    [{ ...note('so far'), stop: 'filter' }, provider === 'anthropic' ? /declined/ : /filter/],
  ])('%j is not asked again', async (reply, said) => {
    const api = await modelOver(provider, () => reply);
    await expect(askOf(api)).rejects.toThrow(said);
    expect(api.bodies).toHaveLength(1);
  });

  test('a reply that fails, breaks off or stalls is asked again, and none of it is used', async () => {
    const broken = (end) => ({
      ...note('broken'),
      send: (events, response) => response.write(events.slice(0, -1).join(''), () => end(response)),
    });
    const script = inTurn(
      broken((response) => response.end(wire.error)),
      broken((response) => response.destroy()),
      broken(() => {}),
      note('whole'),
    );
    const { words, notices } = await askOf(await modelOver(provider, script), { timeoutMs: 1500 });
    expect(words).toEqual(['whole']);
    expect(notices).toEqual([
      expect.stringMatching(/Overloaded. Asking again in/),
      expect.stringContaining('Asking again in'),
      expect.stringContaining('no answer in 1.5 s'),
    ]);
  });
});

test.each(['anthropic', 'openai'])('%s: a stream with no last event is not used', async (name) => {
  const send = (events, response) => response.end(events.slice(0, -1).join(''));
  const api = await modelOver(name, inTurn({ ...note('broken'), send }, note('whole')));
  const notices = [expect.stringContaining('broke off')];
  expect(await askOf(api)).toMatchObject({ words: ['whole'], notices });
});

test.each([
  ['claude-sonnet-4-5', 64_000],
  ['claude-of-next-year', 128_000],
  ['behind-a-gateway', 32_000],
])('anthropic:%s may write %i tokens, and its orders are cached', async (name, max_tokens) => {
  const api = await modelOver('anthropic', () => note(''), name);
  await askOf(api);
  const system = [{ text: 'Orders.', cache_control: { type: 'ephemeral' } }];
  expect(api.bodies[0]).toMatchObject({ max_tokens, system });
});

test("a full context, as Anthropic's stop reason, is asked again with less", async () => {
  const full = { text: 'So', stop: 'model_context_window_exceeded' };
  const api = await modelOver('anthropic', inTurn(full, note('whole')));
  expect((await askOf(api)).words).toEqual(['whole']);
  expect(api.bodies[1].messages[0].content[0].text).toBe('Room: 0.5');
});

test('OpenAI is told to store nothing, and no limit is set on it or on a local server', async () => {
  const [openai, local] = await Promise.all(
    ['openai', 'local'].map((provider) => modelOver(provider, () => note(''), 'gpt-5')),
  );
  await Promise.all([askOf(openai), askOf(local)]);
  const prompt_cache_key = expect.stringMatching(/^\w{64}$/);
  const sent = { store: false, prompt_cache_key, tools: [{ strict: false }] };
  expect(openai.bodies[0]).toMatchObject(sent);
  const keys = Object.keys({ ...openai.bodies[0], ...local.bodies[0] });
  expect(keys.filter((key) => /max|previous|conversation/.test(key))).toEqual([]);
});

test('a server without the Responses API is pointed to local:', async () => {
  const api = await startTarget((_, response) => response.writeHead(404).end());
  const model = await openModel('openai:m', api.url, { OPENAI_API_KEY: KEY });
  await expect(askOf({ model })).rejects.toThrow('"local" in place of "openai"');
});

test.each([
  ['ignores', undefined],
  ['refuses', 'Cannot use tools with stream'],
])('a local server that %s streaming is asked for whole replies', async (_, message) => {
  const call = { id: '1', function: { name: 'note', arguments: '{"words":"whole"}' } };
  const choices = [{ message: { role: 'assistant', content: null, tool_calls: [call] } }];
  const api = await modelOver('local', (_, { stream }) => ({
    send: (_, response) =>
      response
        .writeHead(stream && message ? 500 : 200, { 'Content-Type': 'application/json' })
        .end(JSON.stringify(stream && message ? { error: { message } } : { choices })),
  }));
  for (const _ of [1, 2]) expect((await askOf(api)).words).toEqual(['whole']);
  expect(api.bodies.map(({ stream }) => stream)).toEqual([true, undefined, undefined]);
});

test('a local model that never stops writing is hung up on', async () => {
  let closed;
  const send = (events, response) => {
    closed = new Promise((resolve) => response.on('close', resolve));
    response.write(events.slice(0, -1).join(''));
  };
  const api = await modelOver('local', () => ({ text: 'again '.repeat(170_000), send }));
  expect((await askOf(api)).fault).toContain('cut off');
  await closed;
});

test('the timeout is for silence, and not for the whole reply', async () => {
  const send = async (events, response) => {
    for (const event of events) await sleep(150, response.write(event));
    response.end();
  };
  const api = await modelOver('local', () => ({ text: 'x'.repeat(2400), send }));
  expect(await askOf(api, { timeoutMs: 1500 })).toMatchObject({ notices: [] });
});

test("a slow local server outlasts fetch's own 300 s, here made 1 ms", async () => {
  const usual = getGlobalDispatcher();
  onTestFinished(() => setGlobalDispatcher(usual));
  setGlobalDispatcher(new Agent({ headersTimeout: 1, bodyTimeout: 1 }));
  const send = async ([first, ...rest], response) => {
    await sleep(2000);
    await sleep(2000, response.write(first));
    response.end(rest.join(''));
  };
  const api = await modelOver('local', () => ({ ...note('at last'), send }));
  const control = fetch(api.url, { method: 'POST', body: '{"messages":[]}' }).catch((e) => e.cause);
  expect(await askOf(api)).toMatchObject({ words: ['at last'], notices: [] });
  expect((await control).code).toBe('UND_ERR_HEADERS_TIMEOUT');
  expect(api.model.silenceMs).toBeUndefined();
});
