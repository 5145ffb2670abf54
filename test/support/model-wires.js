// The three wire formats that `remit run` speaks, as their providers stream them. A reply is
// `{ text, calls, stop }`, where `stop` is `length`, `refusal` or `filter`.
import { json } from 'node:stream/consumers';
import { openModel } from '../../dist/agent/models.js';
import { askedOf } from '../../dist/demo/scripted-model.js';
import { startTarget } from './target.js';

export const KEY = 'plainwordkey';

const pieces = (text) => text.match(/.{1,200}/gs) ?? [];
const named = (type, fields) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
const textOf = (content) => (Array.isArray(content) ? content[0].text : content);

function* messages({ text, calls, stop }) {
  const usage = { input_tokens: 20, cache_read_input_tokens: 50, output_tokens: 1 };
  const message = { id: 'msg_1', type: 'message', role: 'assistant', content: [], usage };
  yield named('message_start', { message: { ...message, model: 'm', stop_reason: null } });
  yield named('ping');
  const blocks = [
    ...(text ? [[{ type: 'text', text: '' }, text, 'text_delta', 'text']] : []),
    ...calls.map(({ tool: name, input }, at) => [
      { type: 'tool_use', id: `toolu_${at}`, name, input: {} },
      JSON.stringify(input),
      'input_json_delta',
      'partial_json',
    ]),
  ];
  for (const [index, [content_block, whole, type, field]] of blocks.entries()) {
    yield named('content_block_start', { index, content_block });
    for (const piece of pieces(whole))
      yield named('content_block_delta', { index, delta: { type, [field]: piece } });
    yield named('content_block_stop', { index });
  }
  const usual = calls.length > 0 ? 'tool_use' : 'end_turn';
  const stop_reason = { length: 'max_tokens', filter: 'refusal' }[stop] ?? stop ?? usual;
  const delta = { stop_reason, stop_sequence: null };
  yield named('message_delta', { delta, usage: { output_tokens: 30 } }) + named('message_stop');
}

function* responses({ text, calls, stop }) {
  const response = { id: 'resp_1', object: 'response', created_at: 1, model: 'm' };
  yield named('response.created', { response });
  if (text) {
    const item = { type: 'message', id: 'msg_1', role: 'assistant' };
    const at = { item_id: item.id, output_index: 0, content_index: 0 };
    yield named('response.output_item.added', { output_index: 0, item });
    for (const delta of pieces(text))
      yield named(`response.${stop === 'refusal' ? stop : 'output_text'}.delta`, { ...at, delta });
    yield named('response.output_item.done', { output_index: 0, item });
  }
  for (const [at, { tool: name, input }] of calls.entries()) {
    const output_index = at + (text ? 1 : 0);
    const item = { type: 'function_call', id: `fc_${at}`, call_id: `call_${at}`, name };
    const whole = JSON.stringify(input);
    yield named('response.output_item.added', { output_index, item: { ...item, arguments: '' } });
    const about = { item_id: item.id, output_index };
    for (const delta of pieces(whole))
      yield named('response.function_call_arguments.delta', { ...about, delta });
    const done = { ...item, arguments: whole, status: 'completed' };
    yield named('response.output_item.done', { output_index, item: done });
  }
  const reason = { length: 'max_output_tokens', filter: 'content_filter' }[stop];
  const usage = {
    input_tokens: 70,
    input_tokens_details: { cached_tokens: 50 },
    output_tokens: 30,
  };
  yield named(reason ? 'response.incomplete' : 'response.completed', {
    response: { ...response, incomplete_details: reason ? { reason } : null, usage },
  });
}

function* completions({ text = '', calls, stop }) {
  const chunk = (fields) =>
    `data: ${JSON.stringify({ id: 'chatcmpl-1', object: 'chat.completion.chunk', ...fields })}\n\n`;
  const choice = (delta, finish_reason = null) =>
    chunk({ choices: [{ index: 0, delta, finish_reason }] });
  yield choice({ role: 'assistant', content: null });
  for (const piece of pieces(text))
    yield choice({ [stop === 'refusal' ? stop : 'content']: piece });
  for (const [index, { tool: name, input }] of calls.entries()) {
    const start = { id: `call_${index}`, type: 'function', function: { name, arguments: '' } };
    yield choice({ tool_calls: [{ index, ...start }] });
    for (const piece of pieces(JSON.stringify(input)))
      yield choice({ tool_calls: [{ index, function: { arguments: piece } }] });
  }
  const usual = calls.length > 0 ? 'tool_calls' : 'stop';
  const end = choice({}, { length: 'length', filter: 'content_filter' }[stop] ?? usual);
  const details = { prompt_tokens_details: { cached_tokens: 50 } };
  const usage = { prompt_tokens: 70, completion_tokens: 30, ...details };
  yield `${end}${chunk({ choices: [], usage })}data: [DONE]\n\n`;
}

/** `prefix` is the part of a request that the provider can cache. */
export const WIRES = {
  anthropic: {
    variable: 'ANTHROPIC_API_KEY',
    seen: { url: '/v1/messages', headers: { 'x-api-key': KEY } },
    prefix: ({ tools, system }) => [tools, system],
    stream: messages,
    error: named('error', { error: { type: 'overloaded_error', message: 'Overloaded' } }),
  },
  openai: {
    variable: 'OPENAI_API_KEY',
    seen: { url: '/v1/responses', headers: { authorization: `Bearer ${KEY}` } },
    prefix: ({ tools, input, prompt_cache_key }) => [tools, input[0], prompt_cache_key],
    stream: responses,
    error: named('error', { sequence_number: 9, code: 'server_error', message: 'Overloaded' }),
  },
  local: {
    variable: 'REMIT_MODEL_KEY',
    seen: { url: '/v1/chat/completions', headers: { authorization: `Bearer ${KEY}` } },
    prefix: ({ tools, messages }) => [tools, messages[0]],
    stream: completions,
    error: `data: ${JSON.stringify({ error: { message: 'Overloaded' } })}\n\n`,
  },
};

const whole = (events, response) => response.end(events.join(''));

/**
 * Serves a script over a provider's wire, for one test. `bodies` holds what was sent to it.
 * A reply's `send` is given its events, to write them in its own way.
 */
export async function modelOver(provider, script, name = 'scripted') {
  const wire = WIRES[provider];
  const bodies = [];
  const api = await startTarget(async (request, response) => {
    const body = await json(request);
    bodies.push(body);
    const said = (body.messages ?? body.input).map((m) => ({ ...m, content: textOf(m.content) }));
    const tools = (body.tools ?? []).map((tool) => tool.name ?? tool.function.name);
    const reply = await script(askedOf(said, tools), body);
    const { calls = reply.tool ? [reply] : [], send = whole } = reply;
    response.setHeader('Content-Type', 'text/event-stream');
    await send([...wire.stream({ ...reply, calls })], response);
  });
  const model = await openModel(`${provider}:${name}`, api.url, { [wire.variable]: KEY });
  return { model, bodies, requests: api.requests, url: api.url };
}
