// OpenAI's Responses API and Google's Gemini API, as far as Codex and Gemini CLI use them, on a lab's
// far side. The model makes the calls in FOLDER/calls.json in turn, and each request is added to
// FOLDER/asked.jsonl. Usage: node scripted-providers.js FOLDER PORT
import { appendFileSync, readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { answerAsAnthropic } from './anthropic-mock.js';

const [folder, port] = process.argv.slice(2);
const read = (name) => JSON.parse(readFileSync(join(folder, name), 'utf8'));

/** Codex's default model calls its tools from JavaScript. */
const scriptFor = ({ name, args }) => `text(await tools.${name}(${JSON.stringify(args)}))`;

function openai({ input }) {
  const done = input.filter(({ type }) => /_call_output$/.test(type)).length;
  const call = read('calls.json')[done];
  const item = call
    ? { type: 'custom_tool_call', call_id: `c${done}`, name: 'exec', input: scriptFor(call) }
    : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'All done.' }] };
  return [
    { type: 'response.created', response: { id: `r${done}` } },
    { type: 'response.output_item.done', item },
    { type: 'response.completed', response: { id: `r${done}` } },
  ];
}

function gemini({ contents, tools }) {
  const done = contents
    .flatMap(({ parts }) => parts)
    .filter((part) => part.functionResponse).length;
  const functionCall = tools && read('calls.json')[done];
  const parts = [functionCall ? { functionCall } : { text: 'All done.' }];
  return [{ candidates: [{ content: { role: 'model', parts }, finishReason: 'STOP' }] }];
}

createServer(read('certificate.json'), async (request, response) => {
  const { method, url, headers } = request;
  const body = method === 'POST' ? JSON.parse(await text(request)) : null;
  appendFileSync(join(folder, 'asked.jsonl'), `${JSON.stringify({ url, headers, body })}\n`);
  if (headers.host === 'api.anthropic.com') return answerAsAnthropic(request, body, response);
  const answer = url.endsWith('/responses') ? openai : /generateContent/i.test(url) && gemini;
  if (!body || !answer) return response.writeHead(404).end();
  const events = answer(body).map((event) => JSON.stringify(event));
  if (url.endsWith(':generateContent')) return response.end(events[0]);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.end(events.map((event) => `data: ${event}\n\n`).join(''));
}).listen(Number(port), () => console.log('listening'));
process.stdin.on('end', () => process.exit()).resume();
