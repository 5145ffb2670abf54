// Serves HTTP to programs on this machine: on loopback, behind a token, and on record as one of
// Remit's own listeners, which no tool can reach as a target. The token travels in a header and never
// in a cookie, since a browser sends a cookie to every port of 127.0.0.1, where a target may listen.
import { createServer } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { isToken, listenOnLoopback } from '../base/listen.js';
import type { Gate } from '../gate/gate.js';
import { recordListener } from '../gate/own-listeners.js';
import { requireEngagement } from '../ledger/open.js';

export interface LocalOptions {
  readonly service: 'mcp' | 'api' | 'console';
  /** 0 takes any free one. */
  readonly port: number;
  /** From `tokenFrom`. */
  readonly token: string;
  /** Is given only what has passed the guard. */
  readonly fetch: (request: Request, address: string) => Response | Promise<Response>;
  /** Paths that need no token: the files of a page, which hold nothing of the engagement. */
  readonly open?: readonly string[];
  /** Is told of each request that was turned away. */
  readonly onRefused?: (address: string) => void;
  /** For every answer, refusals too. */
  readonly headers?: Readonly<Record<string, string>>;
  readonly onBug: (error: unknown) => void;
}

export interface LocalServer {
  readonly port: number;
  close(): Promise<void>;
}

/** `Host` keeps out a name that was pointed at loopback, and `Origin` keeps out other pages. */
function turnAway(
  { headers, url }: Request,
  port: number,
  { token, open }: LocalOptions,
): Response | null {
  const hosts = ['127.0.0.1', 'localhost'].map((name) => new URL(`http://${name}:${port}`).host);
  const host = headers.get('host')?.toLowerCase() ?? '';
  if (!hosts.includes(host))
    return Response.json(
      { error: `Remit answers only as ${hosts.join(' or ')}.` },
      { status: 403 },
    );
  if (![null, `http://${host}`].includes(headers.get('origin')))
    return Response.json({ error: 'Remit does not answer web pages.' }, { status: 403 });
  if (open?.includes(new URL(url).pathname)) return null;
  const [, given = ''] = /^bearer +(.*)$/i.exec(headers.get('authorization') ?? '') ?? [];
  if (isToken(given, token)) return null;
  return Response.json(
    { error: 'Send the token in the header "Authorization: Bearer TOKEN".' },
    { status: 401, headers: { 'WWW-Authenticate': 'Bearer' } },
  );
}

/** Nothing is answered before the port is on record. */
export async function serveLocally(gate: Gate, options: LocalOptions): Promise<LocalServer> {
  const { service, fetch, onRefused, onBug } = options;
  requireEngagement(gate.state.engagement);
  const server = createServer();
  const port = await listenOnLoopback(server, options.port);
  const unlisten = await recordListener(gate, { port, service }).catch((error: unknown) => {
    server.close().closeAllConnections();
    throw error;
  });
  const errorHandler = (error: unknown): Response => {
    // A request that is not even a URL is the sender's fault.
    const unreadable = error instanceof Error && error.name === 'RequestError';
    if (!unreadable) onBug(error);
    return new Response(null, { status: unreadable ? 400 : 500 });
  };
  const answer = getRequestListener(
    (request, { incoming }) => {
      const address = incoming.socket.remoteAddress ?? 'unknown';
      const refusal = turnAway(request, port, options);
      if (refusal) onRefused?.(address);
      return refusal ?? fetch(request, address);
    },
    { errorHandler, overrideGlobalObjects: false },
  );
  const headers = new Map(Object.entries(options.headers ?? {}));
  server.on('request', (incoming, outgoing) => answer(incoming, outgoing.setHeaders(headers)));
  server.on('error', onBug);
  return {
    port,
    async close() {
      server.close().closeAllConnections();
      await unlisten();
    },
  };
}
