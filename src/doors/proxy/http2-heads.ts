// Keeps the fields of HTTP/2 messages as their senders wrote them. On the way in, node:http2 drops
// any field with an odd name or value, such as one that ends in a space. On the way out, it reorders
// repeated fields, and refuses some. So the header blocks are read here too, and added to.
import {
  constants,
  type Http2Stream,
  type OutgoingHttpHeaders,
  sensitiveHeaders,
} from 'node:http2';
import { HpackReader, literals } from './hpack.js';
import { type Fields, fieldsOf, sendable, valueIn } from './http2-fields.js';
import { IDLE_MS, MAX_RESPONSE_HEAD, MAX_STREAMS } from './limits.js';

// RFC 9113 sections 3.4, 4.1 and 6.
const [PREFACE, FRAME_HEAD, MAX_FRAME] = [24, 9, 16_384];
const [HEADERS, RST_STREAM, GOAWAY, CONTINUATION] = [1, 3, 7, 9];
const [END_HEADERS, PADDED, PRIORITY] = [0x4, 0x8, 0x20];
const WATCHED = [HEADERS, RST_STREAM, GOAWAY, CONTINUATION];
const REJECTIONS = [constants.NGHTTP2_PROTOCOL_ERROR, constants.NGHTTP2_ENHANCE_YOUR_CALM];

/** Heads that wait for node:http2 to give them. It gives none for a stream that it has closed. */
const MAX_WAITING = 2 * MAX_STREAMS;
const EMPTY: Buffer = Buffer.alloc(0);

const joined = (pieces: Buffer[]): Buffer =>
  pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces);

interface Frame {
  readonly type: number;
  readonly flags: number;
  readonly id: number;
  readonly payload: Buffer;
}

/** Follows one direction of a connection. `visit` may give bytes to pass in a frame's place. */
function watchFrames(
  preface: number,
  visit: (frame: Frame) => Buffer | undefined,
): (chunk: Buffer) => Buffer {
  let [toSkip, held] = [preface, EMPTY];
  return (chunk) => {
    const bytes = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
    const pieces: Buffer[] = [];
    let [at, passed] = [toSkip, 0];
    while (at + FRAME_HEAD <= bytes.length) {
      const [type, end] = [bytes.readUInt8(at + 3), at + FRAME_HEAD + bytes.readUIntBE(at, 3)];
      if (WATCHED.includes(type)) {
        if (end > bytes.length) break;
        const [flags, id] = [bytes.readUInt8(at + 4), bytes.readUInt32BE(at + 5) & 0x7fffffff];
        const instead = visit({ type, flags, id, payload: bytes.subarray(at + FRAME_HEAD, end) });
        if (instead) {
          pieces.push(bytes.subarray(passed, at), instead);
          passed = end;
        }
      }
      at = end;
    }
    [toSkip, held] = [Math.max(0, at - bytes.length), bytes.subarray(at)];
    const rest = bytes.subarray(passed, at);
    return pieces.length > 0 ? Buffer.concat([...pieces, rest]) : rest;
  };
}

/** The last frame of a header block, with `more` at the end of the block. */
function extended({ type, flags, id, payload }: Frame, more: Buffer): Buffer {
  const block = Buffer.concat([payload, more]);
  const frames: Buffer[] = [];
  for (let at = 0; at < block.length; at += MAX_FRAME) {
    const [head, part] = [Buffer.alloc(FRAME_HEAD), block.subarray(at, at + MAX_FRAME)];
    const ends = at + MAX_FRAME >= block.length ? END_HEADERS : 0;
    head.writeUIntBE(part.length, 0, 3);
    head.set(at === 0 ? [type, (flags & ~END_HEADERS) | ends] : [CONTINUATION, ends], 3);
    head.writeUInt32BE(id, 5);
    frames.push(head, part);
  }
  return Buffer.concat(frames);
}

const OF_HTTP1 =
  /^(?:(?:proxy-)?connection|keep-alive|transfer-encoding|upgrade|te|http2-settings)$/;

/** Whether node:http2 would send these as they are, and in this order. */
function isOrdinary(fields: Fields): boolean {
  const names = new Set<string>();
  return fields.every(([name, value], at) => {
    if (names.has(name)) return name.endsWith('cookie') && fields[at - 1]?.[0] === name;
    names.add(name);
    return /^:?[a-z][\w-]*$/.test(name) && !OF_HTTP1.test(name) && !value.includes('\0');
  });
}

/** One connection's heads. All that node:http2 reads and writes must pass `incoming` and `outgoing`. */
export class Heads {
  readonly incoming: (bytes: Buffer) => unknown;
  readonly outgoing: (bytes: Buffer) => Buffer;
  readonly #onRejected: () => void;
  /** Null after a block that is not valid, for which node:http2 ends the connection. */
  #reader: HpackReader | null = new HpackReader();
  #fragments: Buffer[] = [];
  /** By stream. Null stands for a head that is too large. */
  readonly #received = new Map<number, (Fields | null)[]>();
  /** By stream: what to add to each of its next heads. */
  readonly #additions = new Map<number, Buffer[]>();

  /** `onRejected` hears of each message that node:http2 will not take at all. */
  constructor(peer: 'tool' | 'target', onRejected: () => void) {
    this.incoming = watchFrames(peer === 'tool' ? PREFACE : 0, (frame) => void this.#read(frame));
    this.outgoing = watchFrames(peer === 'tool' ? 0 : PREFACE, (frame) => this.#write(frame));
    this.#onRejected = onRejected;
  }

  /** All the fields of the head or trailers that node:http2 has just given as `raw`. */
  take({ id = 0 }: Pick<Http2Stream, 'id'>, raw: readonly string[]): Fields {
    const waiting = this.#received.get(id);
    const fields = waiting?.shift();
    if (waiting?.length === 0) this.#received.delete(id);
    let matched = 0;
    for (const [name, value] of fields ?? [])
      if (raw[matched] === name && raw[matched + 1] === value) matched += 2;
    return fields && matched === raw.length ? fields : fieldsOf(raw);
  }

  /** Whether a head or trailers have arrived that node:http2 has yet to give. */
  hasMore({ id = 0 }: Pick<Http2Stream, 'id'>): boolean {
    return this.#received.has(id);
  }

  /** `submit` gives node:http2 what it can send of a head, and the rest is added on the way out. */
  send<Stream extends Http2Stream>(
    fields: Fields,
    received: object,
    submit: (headers: OutgoingHttpHeaders) => Stream,
  ): Stream {
    // An interim answer is counted even so, or it would get what is meant for the final one.
    if (isOrdinary(fields) && !valueIn(fields, ':status')?.startsWith('1'))
      return submit(sendable(fields, received));
    // Given neither an authority nor a host, node:http2 would make one up.
    const host =
      valueIn(fields, ':authority') === undefined && fields.find(([name]) => name === 'host');
    const given = fields.filter((field) => field === host || /^:[a-z]+$/.test(field[0]));
    const rest = fields.filter((field) => !given.includes(field));
    const stream = submit(sendable(given, received));
    const { id = 0 } = stream;
    const addition = literals(rest, Reflect.get(received, sensitiveHeaders));
    this.#additions.set(id, [...(this.#additions.get(id) ?? []), addition]);
    // The head may still be on its way out when its stream closes, or may never go.
    stream.once('close', () => {
      if (this.#additions.has(id))
        setTimeout(() => this.#additions.delete(id), 2 * IDLE_MS).unref();
    });
    return stream;
  }

  #read({ type, flags, id, payload }: Frame): void {
    if (!this.#reader || (type !== HEADERS && type !== CONTINUATION)) return;
    const has = (flag: number): boolean => type === HEADERS && (flags & flag) !== 0;
    const start = (has(PADDED) ? 1 : 0) + (has(PRIORITY) ? 5 : 0);
    const padding = has(PADDED) ? (payload[0] ?? 0) : 0;
    this.#fragments.push(payload.subarray(start, payload.length - padding));
    if (!(flags & END_HEADERS)) return;
    try {
      const fields = this.#reader.read(joined(this.#fragments.splice(0)), MAX_RESPONSE_HEAD);
      const waiting = this.#received.get(id) ?? [];
      if (waiting.length < MAX_STREAMS) this.#received.set(id, [...waiting, fields]);
    } catch {
      this.#reader = null;
    }
    if (this.#received.size > MAX_WAITING)
      this.#received.delete(this.#received.keys().next().value as number);
  }

  #write(frame: Frame): Buffer | undefined {
    const { type, flags, id, payload } = frame;
    if (type === RST_STREAM || type === GOAWAY) {
      const unread = type === GOAWAY ? this.#received.size > 0 : this.#received.delete(id);
      if (unread && REJECTIONS.includes(payload.readUInt32BE(type === GOAWAY ? 4 : 0)))
        this.#onRejected();
      return undefined;
    }
    const additions = flags & END_HEADERS ? this.#additions.get(id) : undefined;
    const addition = additions?.shift();
    if (additions?.length === 0) this.#additions.delete(id);
    return addition && extended(frame, addition);
  }
}
