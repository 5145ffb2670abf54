// Moves a body between two HTTP/2 streams, so that it ends on one side as it ended on the other.
import { constants, type Http2Stream } from 'node:http2';
import { PassThrough } from 'node:stream';
import type { BodyTap } from './capture-body.js';
import { type Fields, sendable } from './http2-fields.js';
import { IDLE_MS } from './limits.js';

/** By END_STREAM, or by a reset with NO_ERROR, which many clients take for an end. */
type Ending = 'end' | 'reset';

/** Changes a body on its way. */
export type Rewrite = (body: AsyncIterable<Buffer>) => AsyncIterable<Buffer>;

export const isOver = (stream: Http2Stream): boolean => stream.closed || stream.destroyed;

/** A body and its trailers, on their way from one stream to another. */
export class Flow {
  readonly #from: Http2Stream;
  readonly #onUnsendable: () => void;
  #trailers: Fields = [];
  #to: Http2Stream | null = null;
  #ending: Ending = 'end';
  #tap: BodyTap | undefined;
  /** Writes that the reader has yet to take. */
  #unread = 0;
  #room = Number.POSITIVE_INFINITY;
  #onOverflow: (() => void) | undefined;
  #patience: NodeJS.Timeout | undefined;
  /** What waits to be rewritten. */
  #input: PassThrough | null = null;
  /** Where the body is rewritten, resolves once that is over: true if all of it could be. */
  rewritten: Promise<boolean> | undefined;

  constructor(from: Http2Stream, trailersOf: (raw: string[]) => Fields, onUnsendable: () => void) {
    this.#from = from;
    this.#onUnsendable = onUnsendable;
    from.on('trailers', (_: unknown, __: unknown, raw: string[]) => {
      this.#trailers = trailersOf(raw);
    });
  }

  /**
   * `to` must wait for trailers. Otherwise node:http2 ends it cleanly just before any reset.
   * `onUnread` is called if its reader takes none of what waits for `IDLE_MS`.
   */
  start(
    to: Http2Stream | null,
    tap: BodyTap | undefined,
    onUnread: () => void,
    rewrite?: Rewrite,
  ): void {
    this.direct(to, tap);
    if (to && rewrite) this.rewritten = this.#rewrite(to, rewrite);
    if (to && !to.destroyed) {
      this.#patience = setTimeout(() => this.#unread > 0 && onUnread(), IDLE_MS).unref();
      to.once('close', () => clearTimeout(this.#patience));
    }
    this.#from.on('data', this.#pass);
    const resume = (): void => void this.#from.resume();
    (this.#input ?? to)?.on('drain', resume).on('close', resume);
    to?.once('wantTrailers', () => {
      try {
        if (this.#ending === 'reset') setImmediate(() => to.close());
        else to.sendTrailers(sendable(this.#trailers));
      } catch {
        if (!isOver(to)) this.#onUnsendable();
        to.close(constants.NGHTTP2_INTERNAL_ERROR);
      }
    });
  }

  /** In place of `start`, for a body that has all arrived. `finish` then passes it. */
  direct(to: Http2Stream | null, tap: BodyTap | undefined): void {
    [this.#to, this.#tap] = [to, tap];
  }

  /** Passes no more than `bytes`. `onOverflow` is called once, and must reset both streams. */
  limit(bytes: number, onOverflow: () => void): void {
    [this.#room, this.#onOverflow] = [bytes, onOverflow];
  }

  /** All has arrived. Some may be unread, if the connection closed while the reader was slow. */
  finish(ending: Ending): void {
    this.#ending = ending;
    this.#from.off('data', this.#pass);
    for (let rest = this.#from.read(); rest; rest = this.#from.read()) this.#pass(rest);
    if (this.#input) this.#input.end();
    else if (this.#to && !isOver(this.#to)) this.#to.end();
  }

  async #rewrite(to: Http2Stream, rewrite: Rewrite): Promise<boolean> {
    const input = new PassThrough();
    this.#input = input;
    let taken = (): void => {};
    to.once('close', () => {
      input.destroy();
      taken();
    });
    try {
      for await (const piece of rewrite(input)) {
        if (isOver(to)) return false;
        if (this.#write(to, piece)) continue;
        await new Promise<void>((resolve) => {
          taken = resolve;
          to.once('drain', resolve);
        });
      }
      if (!isOver(to)) to.end();
      return true;
    } catch {
      if (!isOver(to)) to.close(constants.NGHTTP2_INTERNAL_ERROR);
      return false;
    }
  }

  #write(to: Http2Stream, chunk: Buffer): boolean {
    if (this.#unread++ === 0) this.#patience?.refresh();
    return to.write(chunk, this.#taken);
  }

  readonly #pass = (chunk: Buffer): void => {
    if (this.#room < 0) return;
    this.#room -= chunk.length;
    if (this.#room < 0) {
      this.#onOverflow?.();
      return;
    }
    this.#tap?.add(chunk);
    if (!this.#to || isOver(this.#to)) return;
    if (!(this.#input?.write(chunk) ?? this.#write(this.#to, chunk))) this.#from.pause();
  };

  readonly #taken = (): void => {
    if (--this.#unread > 0) this.#patience?.refresh();
  };
}

/**
 * Gives a way to ask how the peer has ended the stream. The `end` event does not tell: it also
 * follows a cancel, and never comes if the connection closes with data unread.
 */
export function watchForEnd(stream: Http2Stream): () => Ending | null {
  let ending: Ending | null = null;
  const push = stream.push.bind(stream);
  stream.push = (chunk: Buffer | null): boolean => {
    if (chunk === null && !stream.destroyed && !stream.rstCode)
      ending ??= stream.closed ? 'reset' : 'end';
    return push(chunk);
  };
  return () => ending;
}
