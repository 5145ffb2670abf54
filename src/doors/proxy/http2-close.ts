// Closes a server session without a use-after-free in node:http2. If a request arrives while a
// closed session's GOAWAY is still unsent, Node refuses it from inside nghttp2's parser. That sends
// the GOAWAY, which frees the stream that the parser is reading.
import type { Http2Stream, ServerHttp2Session } from 'node:http2';
import type { Duplex } from 'node:stream';

const LOOK_MS = 10;

/**
 * Makes `session.close`, which Node also calls on a peer's GOAWAY, send a GOAWAY and close only once
 * that is written and no stream is left. Gives a test of whether a stream came too late.
 */
export function closeAfterGoaway(
  session: ServerHttp2Session,
  socket: Duplex,
): (stream: Http2Stream) => boolean {
  const close = session.close.bind(session);
  let [open, closing] = [0, false];
  let lastStream = Number.POSITIVE_INFINITY;
  const look = (wasWritten: boolean): void => {
    if (session.destroyed || open > 0) return;
    const written = socket.writableLength === 0;
    if (written && wasWritten) close();
    else setTimeout(look, LOOK_MS, written);
  };
  session.on('stream', (stream) => {
    open++;
    stream.once('close', () => --open === 0 && closing && look(false));
  });
  session.close = () => {
    if (closing || session.destroyed) return;
    closing = true;
    lastStream = session.state.lastProcStreamID ?? 0;
    session.goaway();
    look(false);
  };
  return ({ id = 0 }) => id > lastStream;
}
