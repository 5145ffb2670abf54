// Streamable HTTP. Before the revision of 2026-07-28, each client has a session, with its own runs.
// Since then there are no sessions, so those clients share their runs.
import { randomUUID } from 'node:crypto';
import {
  createMcpHandler,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport as Transport,
} from '@modelcontextprotocol/server';
import { Client, type McpOptions } from './client.js';
import { mcpServer } from './server.js';

export const MCP_PATH = '/mcp';
const MAX_SESSIONS = 64;
/** Few clients say goodbye. One with no request or stream open for this long is taken to have gone. */
const GONE_MS = 2000;

const rpcError = (status: number, message: string): Response =>
  Response.json({ jsonrpc: '2.0', error: { code: -32000, message }, id: null }, { status });

interface Handler {
  fetch(request: Request): Promise<Response>;
  close(): Promise<void>;
}

class Session {
  readonly #client: Client;
  readonly #handler: Handler;
  #open = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(client: Client, handler: Handler) {
    this.#client = client;
    this.#handler = handler;
  }

  get idle(): boolean {
    return this.#open === 0;
  }

  async answer(request: Request): Promise<Response> {
    clearTimeout(this.#timer);
    this.#open++;
    const over = (): void => {
      if (--this.#open === 0) this.#timer = setTimeout(() => this.#client.leave(), GONE_MS).unref();
    };
    const response = await this.#handler.fetch(request).catch((error: unknown) => {
      over();
      throw error;
    });
    if (!response.body) {
      over();
      return response;
    }
    const { readable, writable } = new TransformStream();
    response.body.pipeTo(writable, { signal: request.signal }).then(over, over);
    return new Response(readable, response);
  }

  async end(): Promise<void> {
    await this.#handler.close();
    await this.#client.leave();
  }
}

export class Sessions {
  readonly #options: McpOptions;
  /** The one that was least lately used comes first. */
  readonly #all = new Map<string, Session>();
  readonly #sessionless: Session;

  constructor(options: McpOptions) {
    this.#options = options;
    const client = new Client(options);
    // A stream is kept alive, so a client's fetch does not give up on a long call.
    const serving = { legacy: 'reject', responseMode: 'sse' } as const;
    this.#sessionless = new Session(
      client,
      createMcpHandler(() => mcpServer(client), serving),
    );
  }

  async answer(request: Request): Promise<Response> {
    if (new URL(request.url).pathname !== MCP_PATH) return rpcError(404, `MCP is at ${MCP_PATH}.`);
    if (!(await isLegacyRequest(request))) return this.#sessionless.answer(request);
    const id = request.headers.get('mcp-session-id');
    if (id === null) return this.#begin(request);
    const session = this.#all.get(id);
    if (!session) return rpcError(404, 'That session has ended. Initialize a new one.');
    this.#all.delete(id);
    this.#all.set(id, session);
    const response = await session.answer(request);
    if (request.method === 'DELETE' && response.ok) await this.#end(id);
    return response;
  }

  async close(): Promise<void> {
    await Promise.all([this.#sessionless, ...this.#all.values()].map((session) => session.end()));
  }

  async #begin(request: Request): Promise<Response> {
    if (this.#all.size >= MAX_SESSIONS) {
      const [spare] = [...this.#all].find(([, { idle }]) => idle) ?? [];
      if (!spare) return rpcError(503, `${MAX_SESSIONS} clients are connected. Close one first.`);
      await this.#end(spare);
    }
    const client = new Client(this.#options);
    const transport = new Transport({ sessionIdGenerator: randomUUID });
    await mcpServer(client).connect(transport);
    const session = new Session(client, {
      fetch: (each) => transport.handleRequest(each),
      close: () => transport.close(),
    });
    const response = await session.answer(request);
    if (transport.sessionId !== undefined) this.#all.set(transport.sessionId, session);
    return response;
  }

  async #end(id: string): Promise<void> {
    await this.#all.get(id)?.end();
    this.#all.delete(id);
  }
}
