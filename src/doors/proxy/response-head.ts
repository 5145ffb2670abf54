// Reads the head of a target's response. Targets are odd, so this is lenient: what it cannot frame
// is relayed until the connection closes, and no further request follows it.

import { disowned } from './disown.js';
import { MAX_RESPONSE_HEAD } from './limits.js';
import type { Reader } from './reader.js';
import type { Framing } from './request-head.js';

export interface ResponseHead {
  /** 0 where the answer is not HTTP/1, and then none of it has been taken. */
  readonly status: number;
  /** As the target wrote it, one character to a byte. */
  readonly text: string;
  /** As the tool is sent it. */
  readonly bytes: Buffer;
  readonly framing: Framing;
  readonly closes: boolean;
  readonly retryAfter?: string | undefined;
  /** Of a 3xx. */
  readonly location?: string | undefined;
  /** An event stream, which stays open and is no work in progress. */
  readonly endless?: boolean;
}

const STATUS_LINE = /^HTTP\/1\.([01]) +(\d{3})/;
const FRAMING_FIELDS = /\n(content-length|transfer-encoding|connection)[ \t]*:([^\n]*)/gi;
const UNREAD: ResponseHead = {
  status: 0,
  text: '',
  bytes: Buffer.alloc(0),
  framing: 'close',
  closes: true,
};

/** Null if the target closes without a byte. */
export async function readResponseHead(
  target: Reader,
  method: string,
): Promise<ResponseHead | null> {
  if (!(await target.some())) return null;
  for (;;) {
    const { data } = target;
    const end = endOfHead(data);
    if (end > 0) return parse(target, end, method);
    if (!'HTTP/'.startsWith(data.toString('latin1', 0, 5))) return UNREAD;
    if (data.length > MAX_RESPONSE_HEAD || !(await target.more())) return UNREAD;
  }
}

function endOfHead(data: Buffer): number {
  for (let at = 0; at < data.length; at++) {
    if (data[at] !== 10) continue;
    if (data[at + 1] === 10) return at + 2;
    if (data[at + 1] === 13 && data[at + 2] === 10) return at + 3;
  }
  return 0;
}

function parse(target: Reader, end: number, method: string): ResponseHead {
  const text = target.data.toString('latin1', 0, end);
  const [, minor, code] = STATUS_LINE.exec(text) ?? [];
  if (!code) return UNREAD;
  const bytes = target.take(end);
  const status = Number(code);
  let [length, coding, connection] = ['', '', ''];
  for (let found = FRAMING_FIELDS.exec(text); found; found = FRAMING_FIELDS.exec(text)) {
    const name = found[1] as string;
    const field = (found[2] as string).trim().toLowerCase();
    if (name.length === 'connection'.length) connection += field;
    else if (name.length === 'transfer-encoding'.length) coding = field;
    else length = length === '' || length === field ? field : 'conflict';
  }
  let framing: Framing = 'close';
  if (method === 'HEAD' || status < 200 || status === 204 || status === 304) framing = 0;
  else if (coding.endsWith('chunked')) framing = 'chunked';
  else if (coding === '' && /^\d{1,15}$/.test(length)) framing = Number(length);
  const closes = minor === '0' ? !connection.includes('keep-alive') : connection.includes('close');
  return {
    status,
    text,
    bytes: disowned(bytes, text),
    framing,
    closes: closes || framing === 'close',
    retryAfter: status >= 429 ? /\nretry-after:([^\n]*)/i.exec(text)?.[1]?.trim() : undefined,
    location: isRedirect(status) ? /\nlocation:([^\n]*)/i.exec(text)?.[1]?.trim() : undefined,
    endless: typeof framing !== 'number' && /\ncontent-type:[ \t]*text\/event-stream/i.test(text),
  };
}

export const isRedirect = (status: number): boolean => status >= 300 && status < 400;
