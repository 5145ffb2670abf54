// How long an HTTP/2 peer may keep a stream or a connection waiting.
import { constants, type Http2Stream, type ServerHttp2Session } from 'node:http2';
import { IDLE_MS } from './limits.js';

export interface Pace {
  readonly bytesPerSecond: number;
  readonly behindMs: number;
}

/** One byte makes up for any wait, so only `IDLE_MS` of silence falls behind this. */
export const ANY_PACE: Pace = { bytesPerSecond: 1000 / IDLE_MS, behindMs: IDLE_MS };

/** Calls `onBehind` if a body falls behind `pace`. The time that it is paused for is not charged. */
export function keepPace(body: Http2Stream, pace: Pace, onBehind: () => void): void {
  let creditMs = pace.behindMs;
  let since: number | null = null;
  let timer: NodeJS.Timeout | undefined;
  const reckon = (bytes: number): void => {
    const now = performance.now();
    const earnedMs = (bytes * 1000) / pace.bytesPerSecond;
    creditMs = Math.min(creditMs - (now - (since ?? now)) + earnedMs, pace.behindMs);
    since = body.isPaused() || body.readableEnded || body.destroyed ? null : now;
    clearTimeout(timer);
    if (since !== null) timer = setTimeout(onBehind, Math.max(creditMs, 1)).unref();
  };
  body.on('data', (chunk: Buffer) => reckon(chunk.length));
  for (const event of ['pause', 'resume', 'end', 'close']) body.on(event, () => reckon(0));
  reckon(0);
}

/** Gives a tool `IDLE_MS` to read and end a stream that Remit has nothing more to add to. */
export function limitRemainder(tool: Http2Stream): void {
  if (tool.destroyed) return;
  const timer = setTimeout(() => tool.close(constants.NGHTTP2_CANCEL), IDLE_MS).unref();
  tool.once('close', () => clearTimeout(timer));
}

/** Calls `onIdle` after `IDLE_MS` with no stream. Pings and an unfinished head do not count. */
export function watchForIdle(session: ServerHttp2Session, onIdle: () => void): void {
  let open = 0;
  const timer = setTimeout(() => open === 0 && onIdle(), IDLE_MS).unref();
  session.once('close', () => clearTimeout(timer));
  session.on('stream', (stream) => {
    open++;
    stream.once('close', () => {
      if (--open === 0 && !session.destroyed) timer.refresh();
    });
  });
}
