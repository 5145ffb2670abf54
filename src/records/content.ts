// What an item of evidence holds, and its bytes: a line of JSON, and then each body in turn.
import { hash } from 'node:crypto';

/** The start of something that may be long. */
export interface Body {
  readonly kept: Buffer;
  /** The length and SHA-256 of the whole. */
  readonly length: number;
  readonly sha256: string;
}

export interface Message {
  /** The start line and headers, one byte to a character, with the blank line that ends them. */
  readonly head: string;
  /** Without chunked framing, and still in its Content-Encoding. */
  readonly body: Body;
}

export interface HttpContent {
  readonly kind: 'http';
  readonly url: string;
  readonly started: string;
  readonly ms: number;
  /** The response did not come to its end, so lengths and digests are of what did pass. */
  readonly cutShort?: true | undefined;
  readonly request: Message;
  /** Null where the target gave none. */
  readonly response: Message | null;
}

export interface CommandContent {
  readonly kind: 'command';
  readonly command: readonly string[];
  /** Null for a part that a shell saved while the command ran. */
  readonly status: number | null;
  /** Standard output and standard error, in the order that they came. */
  readonly output: Body;
}

export interface FileContent {
  readonly kind: 'file';
  readonly name: string;
  readonly note?: string | undefined;
  readonly body: Body;
}

export type Content = HttpContent | CommandContent | FileContent;

export const wholeBody = (bytes: Buffer): Body => ({
  kept: bytes,
  length: bytes.length,
  sha256: hash('sha256', bytes),
});

/** The same content, with `change` applied to each body in a fixed order. */
export function mapBodies<Other>(content: Content, change: (body: Body) => Other): unknown {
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

export function packContent(content: Content): Buffer {
  const bodies: Buffer[] = [];
  const outline = mapBodies(content, ({ kept, length, sha256 }) => {
    bodies.push(kept);
    return { kept: kept.length, length, sha256 };
  });
  return Buffer.concat([Buffer.from(`${JSON.stringify(outline)}\n`), ...bodies]);
}

export function unpackContent(bytes: Buffer): Content {
  let at = bytes.indexOf(10) + 1;
  const outline = JSON.parse(bytes.toString('utf8', 0, at)) as Content;
  return mapBodies(outline, (body) => {
    const from = at;
    at += body.kept as unknown as number;
    return { ...body, kept: bytes.subarray(from, at) };
  }) as Content;
}
