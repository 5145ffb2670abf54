// An HTTP/1 exchange with secrets. A value and its placeholder differ in length, so each body is
// framed anew: by its length where it is small, and otherwise in chunks as it arrives.
import type { Socket } from 'node:net';
import { PassThrough } from 'node:stream';
import { canDecode, codingsIn, decoded } from '../../base/content-encoding.js';
import { headerValues, parseHead } from '../../base/http-head.js';
import { type Copied, copyBody } from './body.js';
import type { BodyTap } from './capture-body.js';
import type { HttpCapture } from './capture-http.js';
import { disowned } from './disown.js';
import { MAX_GATHERED } from './limits.js';
import { type Reader, send } from './reader.js';
import type { Framing, RequestHead } from './request-head.js';
import type { ResponseHead } from './response-head.js';
import type { Swap } from './secret-swap.js';

/** Sends a request's body to the target. */
type Upload = (to: Socket, tap: BodyTap | undefined, limit: number) => Promise<Copied>;

const CRLF = Buffer.from('\r\n');
const LAST_CHUNK = Buffer.from('0\r\n\r\n');
const chunkOf = (bytes: Buffer): Buffer =>
  Buffer.concat([Buffer.from(bytes.length.toString(16)), CRLF, bytes, CRLF]);

/** A body without its framing or trailers. `copied` is known once `pieces` has ended. */
function bodyOf(from: Reader, framing: Framing, tap?: BodyTap, limit?: number) {
  const pieces = new PassThrough();
  const to = pieces as unknown as Socket;
  const copied = copyBody(from, to, framing, tap, undefined, limit, null);
  return { pieces, copied: copied.finally(() => pieces.end()) };
}

/**
 * The head to send in place of `outgoing`, and the way to send the body if that changes too.
 * Null if the tool left before the end of its body.
 */
export async function swapRequest(
  swap: Swap,
  client: Reader,
  { framing, expectsContinue }: RequestHead,
  outgoing: string,
): Promise<{ head: string; upload?: Upload } | null> {
  const [first = '', ...lines] = outgoing.slice(0, -4).split('\r\n');
  const headers = lines.flatMap((line) => {
    const name = line.slice(0, line.indexOf(':'));
    const value = swap.header(name.toLowerCase(), line.slice(name.length + 1));
    return value === null ? [] : `${name}:${value}`;
  });
  const head = [swap.target(first), ...headers, '', ''].join('\r\n');
  const putIn = framing !== 0 && swap.body(headerValues(parseHead(outgoing), 'content-type')[0]);
  if (!putIn) return { head };
  if (typeof framing !== 'number') {
    const upload: Upload = async (to, tap, limit) => {
      const { pieces, copied } = bodyOf(client, framing, tap, limit);
      for await (const piece of putIn.stream(pieces)) if (!(await send(to, chunkOf(piece)))) break;
      const ending = await copied;
      return ending !== 'whole' || (await send(to, LAST_CHUNK)) ? ending : 'cut';
    };
    return { head, upload };
  }
  if (framing > MAX_GATHERED) return { head };
  if (expectsContinue) client.socket.write('HTTP/1.1 100 Continue\r\n\r\n');
  if (!(await client.paced(() => client.fill(framing)))) return null;
  const written = client.take(framing);
  const body = putIn.bytes(written);
  return {
    head: head.replace(/(?<=\ncontent-length:[ \t]*)\d+/i, String(body.length)),
    upload: async (to, tap) => {
      tap?.add(written);
      return (await send(to, body)) ? 'whole' : 'cut';
    },
  };
}

/** A head that has no body, as the tool is sent it. */
export function swapHead(swap: Swap, response: ResponseHead): ResponseHead {
  const text = swap.out.orWithheld(response.text);
  return { ...response, text, bytes: disowned(Buffer.from(text, 'latin1'), text) };
}

/** Reads ahead. Gives all of `source` again, and the same as one piece if it is small. */
export async function gather(
  source: AsyncIterable<Buffer>,
): Promise<[AsyncIterable<Buffer>, Buffer?]> {
  const iterator = source[Symbol.asyncIterator]();
  const pieces: Buffer[] = [];
  async function* again(): AsyncGenerator<Buffer> {
    yield* pieces;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  for (let size = 0; size <= MAX_GATHERED; ) {
    const { done, value } = await iterator.next();
    if (done) return [again(), Buffer.concat(pieces)];
    pieces.push(value);
    size += value.length;
  }
  return [again()];
}

const without = (head: string, names: string): string =>
  head.replace(new RegExp(`\\n(?:${names})[ \\t]*:[^\\n]*(?:\\n[ \\t][^\\n]*)*`, 'gi'), '');

/**
 * Relays an answer with its secrets taken out. A compressed one is passed on decoded. `malformed`
 * says that the connection must close to end it, and `unreadable` that none of it was sent.
 */
export async function swapResponse(
  swap: Swap,
  client: Reader,
  target: Reader,
  version: string,
  response: ResponseHead,
  capture: HttpCapture | null,
): Promise<Copied | 'unreadable'> {
  const { status, text, framing } = response;
  const parsed = parseHead(text);
  const values = (name: string): string[] => headerValues(parsed, name);
  const codings = codingsIn([...values('content-encoding'), ...values('transfer-encoding')]);
  const decodes = framing !== 0 && canDecode(codings);
  const awaited = swap.awaits(values('content-type')[0]);
  const { pieces, copied } = bodyOf(target, framing);
  let begun = false;
  const pass = (bytes: Buffer): boolean | Promise<boolean> => {
    begun = true;
    return send(client.socket, bytes);
  };
  try {
    const plain = decodes ? decoded(pieces, codings) : pieces;
    const small = typeof framing === 'number' ? framing <= MAX_GATHERED : awaited;
    const [source, all] = small ? await gather(plain) : [plain];
    const whole = all && (await copied) === 'whole' ? all : null;
    await swap.learn(text, whole ?? null);

    const body = whole && swap.out.bytes(whole);
    const chunked =
      !body && framing !== 'close' && version === 'HTTP/1.1' && parsed.start[0] === version;
    let head = swap.out.text(decodes ? without(text, 'content-encoding') : text);
    const keepsLength = framing === 0 || (body?.length === framing && head === text);
    if (!keepsLength) {
      const framed = chunked ? 'Transfer-Encoding: chunked' : 'Connection: close';
      const line = body ? `Content-Length: ${body.length}` : framed;
      const stale = `content-length|transfer-encoding${body || chunked ? '' : '|connection'}`;
      head = without(head, stale).replace(/\r?\n$/, `${line}\r\n\r\n`);
    }
    capture?.answered(status, head);
    const start = disowned(Buffer.from(head, 'latin1'), head);
    if (body) {
      capture?.responseBody.add(body);
      return (await pass(Buffer.concat([start, body]))) ? 'whole' : 'cut';
    }
    // What is not HTTP could be taken for a head of Remit's own.
    if (status === 0) return 'unreadable';
    if (!(await pass(start))) return 'cut';
    for await (const piece of swap.out.stream(source)) {
      capture?.responseBody.add(piece);
      if (!(await pass(chunked ? chunkOf(piece) : piece))) return 'cut';
    }
    if ((await copied) !== 'whole') return 'cut';
    if (!chunked) return 'malformed';
    return (await pass(LAST_CHUNK)) ? 'whole' : 'cut';
  } catch (error) {
    // zlib's errors have a number.
    if (!(error instanceof RangeError) && !Object.hasOwn(error as object, 'errno')) throw error;
    return begun ? 'cut' : 'unreadable';
  } finally {
    pieces.destroy();
  }
}
