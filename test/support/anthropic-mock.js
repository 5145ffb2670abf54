// Anthropic's Messages API, as far as Claude Code uses it. The prompt is the model's script: it
// makes each call in turn, and its last words are what the calls returned, as JSON.

const SCRIPT = /CALLS ([\w-]+)/;

/** A prompt that has the model make these calls, each `[tool, input]`. */
export const promptFor = (calls) =>
  `CALLS ${Buffer.from(JSON.stringify(calls)).toString('base64url')}`;

const blocksOf = (content) =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);
const textOf = (blocks) => blocks.map(({ text = '' }) => text).join('\n');

function nextBlock({ messages, tools = [] }) {
  const blocks = messages.flatMap(({ content }) => blocksOf(content));
  const [, script] = SCRIPT.exec(textOf(blocks)) ?? [];
  if (!script || tools.length === 0) return { type: 'text', text: 'ok' };
  const results = blocks
    .filter(({ type }) => type === 'tool_result')
    .map(({ content, is_error = false }) => ({ error: is_error, text: textOf(blocksOf(content)) }));
  const [name, input] = JSON.parse(Buffer.from(script, 'base64url'))[results.length] ?? [];
  return name
    ? { type: 'tool_use', id: `toolu_${results.length}`, name, input }
    : { type: 'text', text: JSON.stringify(results) };
}

/** Answers one request, whose JSON body is `asked`. */
export function answerAsAnthropic({ method, url }, asked, response) {
  if (method !== 'POST' || url.split('?')[0] !== '/v1/messages')
    return response.writeHead(404, { 'content-type': 'application/json' }).end('{}');
  const block = nextBlock(asked);
  const isCall = block.type === 'tool_use';
  const stop_reason = isCall ? 'tool_use' : 'end_turn';
  const usage = { input_tokens: 1, output_tokens: 1 };
  const id = `msg_${asked.messages.length}`;
  const message = { id, type: 'message', role: 'assistant', model: asked.model, usage };
  if (!asked.stream) {
    response.writeHead(200, { 'content-type': 'application/json' });
    return response.end(JSON.stringify({ ...message, content: [block], stop_reason }));
  }
  const [empty, delta] = isCall
    ? [{ input: {} }, { type: 'input_json_delta', partial_json: JSON.stringify(block.input) }]
    : [{ text: '' }, { type: 'text_delta', text: block.text }];
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const event of [
    { type: 'message_start', message: { ...message, content: [] } },
    { type: 'content_block_start', index: 0, content_block: { ...block, ...empty } },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason }, usage },
    { type: 'message_stop' },
  ])
    response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  response.end();
}
