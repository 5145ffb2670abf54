// An opened connection on which the target chose HTTP/2. Remit is a server to the tool and a client
// to the target, so no frame passes from one to the other: only streams that the gate has admitted.
import {
  // biome-ignore lint/style/noRestrictedImports: It runs over a connection of the gate.
  connect,
  constants,
  type Http2Session,
  performServerHandshake,
  type ServerHttp2Session,
  type ServerHttp2Stream,
} from 'node:http2';
import { type Bridge, bridge } from '../../gate/network/http2-bridge.js';
import type { Failure, Refusal } from '../../gate/permit.js';
import { closeAfterGoaway } from './http2-close.js';
import type { Fields } from './http2-fields.js';
import { Heads } from './http2-heads.js';
import { limitRemainder, watchForIdle } from './http2-patience.js';
import { type Carrier, declineStream, StreamExchange } from './http2-stream.js';
import {
  CONNECTION_WINDOW,
  HANDSHAKE_MS,
  LAST_WORD_MS,
  LINGER_MS,
  MAX_FIELDS,
  MAX_RESPONSE_HEAD,
  MAX_STREAMS,
  STREAM_WINDOW,
} from './limits.js';
import { type Reader, send } from './reader.js';
import type { Upstream } from './upstream.js';

const SESSION = {
  maxHeaderListPairs: MAX_FIELDS,
  maxSendHeaderBlockLength: 2 * MAX_RESPONSE_HEAD,
  /** In megabytes. The default would reset streams that merely wait for a slow reader. */
  maxSessionMemory: 64,
};

const SETTINGS = { initialWindowSize: STREAM_WINDOW, maxHeaderListSize: MAX_RESPONSE_HEAD };

/** With room for all that flow control allows, two peers that both write cannot block each other. */
function bridged(reader: Reader, lingerMs: number, heads: Heads): Bridge {
  const made = bridge(reader.release(), {
    lingerMs,
    readAhead: 2 * CONNECTION_WINDOW,
    send: (socket, bytes) => send(socket, heads.outgoing(bytes)),
  });
  // Unlike `on`, this does not start the flow before the session is there to read it.
  made.stream.prependListener('data', heads.incoming);
  return made;
}

function serve(
  client: Reader,
  heads: Heads,
  onStream: (stream: ServerHttp2Stream, fields: Fields, received: object) => void,
): { session: ServerHttp2Session; closed: Promise<void> } {
  const { stream: socket, closed } = bridged(client, LAST_WORD_MS.halfClosed, heads);
  const settings = { ...SETTINGS, maxConcurrentStreams: MAX_STREAMS };
  const session = performServerHandshake(socket, { ...SESSION, settings });
  const isLate = closeAfterGoaway(session, socket);
  session.setLocalWindowSize(CONNECTION_WINDOW);
  // The size of a head is not enforced while it arrives until the tool has acknowledged the settings.
  const silence = setTimeout(() => socket.destroy(), HANDSHAKE_MS);
  session.on('error', () => {}).once('localSettings', () => clearTimeout(silence));
  watchForIdle(session, () => {
    session.close();
    setTimeout(() => socket.destroy(), LINGER_MS).unref();
  });
  session.on('stream', (stream: ServerHttp2Stream, received: object, _: number, raw: string[]) => {
    stream.on('error', () => {});
    const fields = heads.take(stream, raw);
    if (isLate(stream)) stream.close(constants.NGHTTP2_REFUSED_STREAM);
    else onStream(stream, fields, received);
  });
  return { session, closed: closed.then(() => clearTimeout(silence)) };
}

const isOpen = (session: Http2Session): boolean => !session.closed && !session.destroyed;

/** Resolves when both connections have closed. */
export async function relayHttp2(
  client: Reader,
  { link, reader }: Upstream,
  { door, request }: Pick<Carrier, 'door' | 'request'>,
): Promise<void> {
  if (client.ended || reader.ended) return;
  const { host, port } = link.permit.request.target;
  const onUncarried = (): void =>
    void door.network.gate.state.events.emit('incomplete', {
      cause: 'http2_field',
      message: `An HTTP/2 message to or from ${host} broke the protocol's rules for headers, and Remit could not pass it on whole. Have the tool use HTTP/1.1, or run it with --passthrough.`,
      host,
      port: port as number,
    });
  const heads = { tool: new Heads('tool', onUncarried), target: new Heads('target', onUncarried) };
  const { stream: socket, closed } = bridged(reader, LINGER_MS, heads.target);
  // The URL is never used: the socket is the gate's, and each request names its own host.
  const target = connect('https://target.invalid', {
    ...SESSION,
    createConnection: () => socket,
    settings: { ...SETTINGS, enablePush: false },
  });
  target.on('error', () => {}).setLocalWindowSize(CONNECTION_WINDOW);

  const carrier = { door, request, link, session: target, heads, onUncarried };
  const bugs: unknown[] = [];
  const tool = serve(client, heads.tool, (stream, fields, received) => {
    new StreamExchange(carrier, stream, fields, received).run().then(
      () => limitRemainder(stream),
      (error: unknown) => {
        bugs.push(error);
        for (const each of [socket, client.socket]) each.destroy();
      },
    );
  });
  target.on('remoteSettings', ({ maxConcurrentStreams = MAX_STREAMS }) => {
    const wanted = Math.min(maxConcurrentStreams, MAX_STREAMS);
    if (isOpen(tool.session) && wanted !== tool.session.localSettings.maxConcurrentStreams)
      tool.session.settings({ maxConcurrentStreams: wanted });
  });
  for (const [from, to] of [
    [target, tool.session],
    [tool.session, target],
  ] as const) {
    from.on('goaway', (code: number, _: number, reason?: Buffer) => {
      // A tool that leaves in good order may have streams that still wait for their permits.
      if (!isOpen(to) || (to === target && code === 0)) return;
      if (code !== 0) to.goaway(code, 0, reason);
      to.close();
    });
  }
  await Promise.all([
    closed.then(() => tool.session.close()),
    tool.closed.then(() => {
      target.close();
      setTimeout(() => socket.destroy(), LINGER_MS).unref();
    }),
  ]);
  if (bugs.length > 0) throw bugs[0];
}

/** Gives the first streams of a refused connection an answer that the tool can show. */
export async function explainHttp2(client: Reader, outcome: Refusal | Failure): Promise<void> {
  if (client.ended) return;
  const { session, closed } = serve(client, new Heads('tool', () => {}), (stream, fields) => {
    declineStream(stream, fields, outcome);
    stream.once('close', () => session.close());
  });
  await client.within(HANDSHAKE_MS, closed);
}
