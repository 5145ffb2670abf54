// What an item of evidence holds, and its bytes: a line of JSON, and then each body in turn.
import { hash } from 'node:crypto';

/** The start of something that may be long. */
export interface Body {
  readonly kept: Buffer;
  /** The length and SHA-256 of the whole. */
  readonly length: number;
  readonly sha256: string;
}

/** A body that is stored whole needs no length or digest: both are worked out when it is read. */
type Storable = Body | Buffer;

export interface Message<B = Body> {
  /** The start line and headers, one byte to a character, with the blank line that ends them. */
  readonly head: string;
  /** Without chunked framing, and still in its Content-Encoding. */
  readonly body: B;
}

export interface HttpContent<B = Body> {
  readonly kind: 'http';
  readonly url: string;
  readonly started: string;
  readonly ms: number;
  /** The response did not come to its end, so lengths and digests are of what did pass. */
  readonly cutShort?: true | undefined;
  readonly request: Message<B>;
  /** Null where the target gave none. */
  readonly response: Message<B> | null;
}

export interface CommandContent<B = Body> {
  readonly kind: 'command';
  readonly command: readonly string[];
  /** Null for a part that a shell saved while the command ran. */
  readonly status: number | null;
  /** Standard output and standard error, in the order that they came. */
  readonly output: B;
}

export interface FileContent<B = Body> {
  readonly kind: 'file';
  readonly name: string;
  readonly note?: string | undefined;
  readonly body: B;
}

export type Content<B = Body> = HttpContent<B> | CommandContent<B> | FileContent<B>;

export const wholeBody = (bytes: Buffer): Body => ({
  kept: bytes,
  length: bytes.length,
  sha256: hash('sha256', bytes),
});

/** The same content, with `change` applied to each body in a fixed order. */
export function mapBodies<B, Other>(
  content: Content<B>,
  change: (body: B) => Other,
): Content<Other> {
  if (content.kind === 'command') return { ...content, output: change(content.output) };
  if (content.kind === 'file') return { ...content, body: change(content.body) };
  const { kind, url, started, ms, cutShort, request, response } = content;
  return {
    kind,
    url,
    started,
    ms,
    cutShort,
    request: { head: request.head, body: change(request.body) },
    response: response && { head: response.head, body: change(response.body) },
  };
}

/** How many bytes are stored, with the length and digest of the whole where those were given. */
type Outline = number | (Omit<Body, 'kept'> & { readonly kept: number });

export function packContent(content: Content<Storable>): Buffer {
  const bodies: Buffer[] = [];
  const outline = mapBodies(content, (body): Outline => {
    const whole = Buffer.isBuffer(body);
    bodies.push(whole ? body : body.kept);
    return whole
      ? body.length
      : { kept: body.kept.length, length: body.length, sha256: body.sha256 };
  });
  return Buffer.concat([Buffer.from(`${JSON.stringify(outline)}\n`), ...bodies]);
}

/** All but the bodies. */
export const outlineOf = (bytes: Buffer): Content<Outline> =>
  JSON.parse(bytes.toString('utf8', 0, bytes.indexOf(10) + 1));

export function unpackContent(bytes: Buffer): Content {
  let at = bytes.indexOf(10) + 1;
  const take = (count: number): Buffer => {
    at += count;
    return bytes.subarray(at - count, at);
  };
  return mapBodies(outlineOf(bytes), (body) =>
    typeof body === 'number' ? wholeBody(take(body)) : { ...body, kept: take(body.kept) },
  );
}
