// Undoes an HTTP body's Content-Encoding with Node's zlib, all at once or as the body arrives.
import type { IncomingMessage } from 'node:http';
import { pipeline, type Transform } from 'node:stream';
import zlib, { type ZlibOptions } from 'node:zlib';

export const MAX_CODINGS = 4;

interface Codec {
  readonly whole: (bytes: Buffer, options: ZlibOptions) => Buffer;
  readonly stream: () => Transform;
  /** The flush that gives all that a stream holds, even where it is cut off. */
  readonly flush?: number;
}

const { Z_SYNC_FLUSH: flush, BROTLI_OPERATION_FLUSH } = zlib.constants;
const GZIP: Codec = { whole: zlib.gunzipSync, stream: zlib.createGunzip, flush };
const RAW_DEFLATE: Codec = { whole: zlib.inflateRawSync, stream: zlib.createInflateRaw, flush };
const CODECS = new Map<string, Codec>([
  ['gzip', GZIP],
  ['x-gzip', GZIP],
  ['deflate', { whole: zlib.inflateSync, stream: zlib.createInflate, flush }],
  [
    'br',
    {
      whole: zlib.brotliDecompressSync,
      stream: zlib.createBrotliDecompress,
      flush: BROTLI_OPERATION_FLUSH,
    },
  ],
]);
// Browsers ask for zstd, which Node reads from 22.15 on.
const { zstdDecompressSync: whole, createZstdDecompress: stream } = zlib as {
  zstdDecompressSync?: Codec['whole'];
  createZstdDecompress?: Codec['stream'];
};
if (whole && stream) CODECS.set('zstd', { whole, stream });

function codecOf(coding: string, [first = 0]: Buffer): Codec {
  // Some servers leave out the zlib wrapper (RFC 9110, 8.4.1.2).
  const codec = coding === 'deflate' && (first & 15) !== 8 ? RAW_DEFLATE : CODECS.get(coding);
  if (!codec) throw new Error('unknown coding');
  return codec;
}

/** The codings that these header values list, in the order in which they were applied. */
export const codingsIn = (values: readonly string[]): string[] =>
  values
    .flatMap((value) => value.toLowerCase().split(/[ \t,]+/))
    .filter((coding) => !['', 'identity', 'chunked'].includes(coding));

/** Throws for unknown or too many codings, for damaged data, and past `maxOutputLength` bytes. */
export function decompress(
  body: Buffer,
  codings: readonly string[],
  maxOutputLength: number,
): Buffer {
  if (codings.length > MAX_CODINGS) throw new Error('too many codings');
  return codings.reduceRight((bytes, coding) => {
    const codec = codecOf(coding, bytes);
    return codec.whole(bytes, { maxOutputLength, finishFlush: codec.flush });
  }, body);
}

async function* through(source: AsyncIterable<Buffer>, coding: string): AsyncGenerator<Buffer> {
  const chunks = source[Symbol.asyncIterator]();
  const first = await chunks.next();
  if (first.done) return;
  async function* all(): AsyncGenerator<Buffer> {
    yield first.value;
    yield* { [Symbol.asyncIterator]: () => chunks };
  }
  // The pipeline's errors reach whoever reads from its end.
  yield* pipeline(all(), codecOf(coding, first.value).stream(), () => {});
}

export const canDecode = (codings: readonly string[]): boolean =>
  codings.length <= MAX_CODINGS && codings.every((each) => CODECS.has(each));

export const decoded = (
  body: AsyncIterable<Buffer>,
  codings: readonly string[],
): AsyncIterable<Buffer> => codings.reduceRight<AsyncIterable<Buffer>>(through, body);

/** A body in a coding that is not known here comes as it is. The caller destroys `response`. */
export function decompressed(response: IncomingMessage): AsyncIterable<Buffer> {
  const codings = codingsIn([response.headers['content-encoding'] ?? '']);
  return canDecode(codings) ? decoded(response, codings) : response;
}
