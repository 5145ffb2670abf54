// Streams one message body, byte for byte, and stops exactly at its end.
import type { Socket } from 'node:net';
import type { BodyTap } from './capture-body.js';
import { MAX_LINE, MAX_TRAILERS } from './limits.js';
import { type Reader, send } from './reader.js';
import { type Framing, isField } from './request-head.js';

/**
 * `cut` is a connection that ended early. After `malformed`, the bad line is still unread.
 * `oversize` is a chunked body that was stopped before the chunk that would pass its limit.
 */
export type Copied = 'whole' | 'cut' | 'malformed' | 'oversize';

// No quoted extensions: parsers disagree on where those end.
const CHUNK_SIZE = /^([0-9a-f]{1,12})(?:;[\w=;.+/-]*)?$/i;
/** Some servers merge trailers into the head. */
const NOT_A_TRAILER = /^(?:host|content-length|transfer-encoding):/i;

type Rewrite = (line: Buffer) => Buffer;
const asWritten: Rewrite = (line) => line;

/** With no `to`, the body is read and dropped. `tap` sees it without chunked framing, which goes to `lines`. */
export async function copyBody(
  from: Reader,
  to: Socket | null,
  framing: Framing,
  tap?: BodyTap,
  trailer = asWritten,
  limit = Number.POSITIVE_INFINITY,
  lines = to,
): Promise<Copied> {
  if (framing === 'chunked') return copyChunks(from, to, tap, trailer, limit, lines);
  let left = framing === 'close' ? Number.POSITIVE_INFINITY : framing;
  while (left > 0) {
    if (!(await from.some())) return framing === 'close' && !from.broken ? 'whole' : 'cut';
    const bytes = from.take(left);
    left -= bytes.length;
    tap?.add(bytes);
    if (to && !(await send(to, bytes))) return 'cut';
  }
  return 'whole';
}

async function copyChunks(
  from: Reader,
  to: Socket | null,
  tap: BodyTap | undefined,
  trailer: Rewrite,
  limit: number,
  lines: Socket | null,
): Promise<Copied> {
  /** Passes the next line on only if `sound` accepts it. */
  const copyLine = async (
    sound: (line: string) => boolean,
    rewrite = asWritten,
  ): Promise<string | { fault: Copied }> => {
    let end = from.data.indexOf(10);
    for (; end < 0 && from.data.length <= MAX_LINE; end = from.data.indexOf(10)) {
      if (!(await from.more())) return { fault: 'cut' };
    }
    if (end < 0 || end > MAX_LINE || from.data[end - 1] !== 13) return { fault: 'malformed' };
    const line = from.data.toString('latin1', 0, end - 1);
    if (!sound(line)) return { fault: 'malformed' };
    const bytes = rewrite(from.take(end + 1));
    if (lines && !lines.writableCorked) {
      lines.cork();
      setImmediate(() => lines.uncork());
    }
    return lines && !(await send(lines, bytes)) ? { fault: 'cut' } : line;
  };

  for (let room = limit; ; ) {
    const line = await copyLine((text) => CHUNK_SIZE.test(text));
    if (typeof line !== 'string') return line.fault;
    const size = Number.parseInt(line, 16);
    if (size === 0) break;
    room -= size;
    if (room < 0) return 'oversize';
    if ((await copyBody(from, to, size, tap)) !== 'whole') return 'cut';
    const after = await copyLine((text) => text === '');
    if (typeof after !== 'string') return after.fault;
  }
  for (let count = 0; count <= MAX_TRAILERS; count++) {
    const line = await copyLine(
      (text) => text === '' || (isField(text) && !NOT_A_TRAILER.test(text)),
      trailer,
    );
    if (typeof line !== 'string') return line.fault;
    if (line === '') return 'whole';
  }
  return 'malformed';
}
