// A stand-in for a model: an OpenAI-compatible server on loopback whose replies come from a script.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { messageOf } from '../base/errors.js';
import { listenOnLoopback } from '../base/listen.js';
import { SCRIPTED } from '../records/agent-events.js';

/** One request, with the brief of `remit run` taken apart for a script's convenience. */
export interface Asked {
  readonly messages: readonly { readonly role: string; readonly content: string }[];
  /** The reader is offered none. */
  readonly tools: readonly string[];
  /** The last message. */
  readonly text: string;
  /** `reader` for a request with no tools. */
  readonly phase: string;
  readonly node: {
    readonly id: string;
    readonly state: string;
    readonly target: string;
    readonly hypothesis: string;
    readonly evidence: readonly number[];
  } | null;
  /** How many nodes are in each state. */
  readonly graph: Readonly<Record<string, number>>;
  /** The last few steps on this node, or outside any. */
  readonly steps: readonly { readonly did: string; readonly result: string }[];
  /** What is inside each `<untrusted>`. */
  readonly untrusted: readonly string[];
}

/** An `input` that is a string is sent as it is, so that it can be broken. */
interface ScriptedCall {
  readonly tool: string;
  readonly input: unknown;
}

type Said = ScriptedCall | { readonly calls: readonly ScriptedCall[] } | { readonly text: string };

export type Scripted =
  /** `stop` is a `finish_reason`, such as `length`. */
  | (Said & { readonly stop?: string })
  | { readonly status: number; readonly error: string; readonly headers?: Record<string, string> };

const setAside = (option: string, category: string) => ({
  option,
  expected: 'nothing new',
  confidence: 0.1,
  cost: 'one step',
  category,
  why: 'A script has no other move.',
});

/** What a script gives for the reasoning that each move needs. It has none, and says so. */
export const NO_REASONING = {
  confidence: 0.9,
  factors: [{ factor: 'a fixed script', weight: 1 }],
  risk: 'not weighed',
  fallback: 'the script’s next line',
  alternatives: [setAside('wait', 'lower_priority'), setAside('give up', 'not_applicable')],
} as const;

export type Script = (asked: Asked) => Scripted | Promise<Scripted>;

export interface ScriptedModel {
  /** For `--model`. */
  readonly model: string;
  /** For `--base-url`. */
  readonly url: string;
  close(): void;
}

interface Body {
  readonly messages: Asked['messages'];
  readonly tools?: readonly { readonly function: { readonly name: string } }[];
}

const WRAPPED = /<untrusted [^>]*>\n(.*?)\n<\/untrusted>/gs;

export function askedOf(messages: Asked['messages'], tools: readonly string[]): Asked {
  const text = messages.at(-1)?.content ?? '';
  const lines = text.replace(WRAPPED, '').split('\n');
  const all = (label: string): string[] =>
    lines.flatMap((line) => (line.startsWith(`${label}: `) ? line.slice(label.length + 2) : []));
  return {
    messages,
    tools,
    text,
    phase: all('Phase')[0] ?? 'reader',
    node: JSON.parse(all('Current')[0] ?? 'null'),
    graph: JSON.parse(all('Graph')[0] ?? '{}'),
    steps: all('Step').map((step) => JSON.parse(step)),
    untrusted: [...text.matchAll(WRAPPED)].map(([, inside]) => inside as string),
  };
}

/** A streamed reply. It counts no tokens, so Remit estimates them. */
function events(reply: Exclude<Scripted, { status: number }>): string {
  const calls = 'tool' in reply ? [reply] : 'calls' in reply ? reply.calls : [];
  const tool_calls = calls.map(({ tool: name, input }, index) => ({
    index,
    id: `scripted-${index}`,
    type: 'function',
    function: { name, arguments: typeof input === 'string' ? input : JSON.stringify(input) },
  }));
  const delta = { role: 'assistant', content: 'text' in reply ? reply.text : null, tool_calls };
  const finish_reason = reply.stop ?? (calls.length > 0 ? 'tool_calls' : 'stop');
  const choices = [{ index: 0, delta, finish_reason }];
  const chunk = { id: 'scripted', object: 'chat.completion.chunk', model: 'scripted', choices };
  return `data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`;
}

export async function startScriptedModel(script: Script, port = 0): Promise<ScriptedModel> {
  const server = createServer(async (request, response) => {
    let reply: Scripted = { status: 404, error: 'Only POST /v1/chat/completions is served.' };
    try {
      if (request.method === 'POST' && request.url === '/v1/chat/completions') {
        const { messages, tools = [] } = (await json(request)) as Body;
        const names = tools.map((tool) => tool.function.name);
        reply = await script(askedOf(messages, names));
      }
    } catch (error) {
      reply = { status: 400, error: `The script failed: ${messageOf(error)}` };
    }
    if ('status' in reply) {
      response.writeHead(reply.status, { 'content-type': 'application/json', ...reply.headers });
      response.end(JSON.stringify({ error: { message: reply.error } }));
    } else response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events(reply));
  });
  const url = `http://127.0.0.1:${await listenOnLoopback(server, port)}/v1`;
  return { model: SCRIPTED, url, close: () => server.close().closeAllConnections() };
}
