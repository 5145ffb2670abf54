// Reads the head of an HTTP/1 request (RFC 9112), and keeps its bytes. It is strict on purpose:
// where servers would disagree on a request's end, host or path, the request is not sent.
import { type Malformed, unreadable } from '../../policy/scope/target.js';
import { HANDSHAKE_MS, MAX_REQUEST_HEAD } from './limits.js';
import type { Reader } from './reader.js';

/** A length in bytes, chunked coding, or until the connection closes. */
export type Framing = number | 'chunked' | 'close';

export interface RequestHead {
  readonly kind: 'head';
  readonly method: string;
  /** The request target, one character to a byte. */
  readonly target: string;
  readonly version: string;
  /** Each header's line, as written. */
  readonly lines: readonly string[];
  /** Each header's name, in lower case. */
  readonly names: readonly string[];
  readonly host: string | null;
  /** From `Remit-As`: the name of the test account to send it as. */
  readonly identity: string | undefined;
  readonly framing: Framing;
  readonly upgrade: string | null;
  readonly closes: boolean;
  readonly expectsContinue: boolean;
}

const REQUEST_LINE = /^([\w!#$%&'*+.^`|~-]{1,32}) ([!-~\x80-\xff]+) (HTTP\/1\.[01])$/;
const FIELD = /^[\w!#$%&'*+.^`|~-]+:[^\0\r\n]*$/;

export const isField = (line: string): boolean => FIELD.test(line);

/** Null when the client ends the connection instead. */
export async function readRequestHead(client: Reader): Promise<RequestHead | Malformed | null> {
  client.idle = true;
  for (;;) {
    if (!(await client.some())) return null;
    // RFC 9112 section 2.2: empty lines may come before a request.
    let blank = 0;
    while (client.data[blank] === 13 || client.data[blank] === 10) blank++;
    if (blank > 0) client.take(blank);
    if (client.data.length === 0) continue;
    client.idle = false;
    return takeHead(client) ?? client.within(HANDSHAKE_MS, awaitHead(client));
  }
}

async function awaitHead(client: Reader): Promise<RequestHead | Malformed | null> {
  for (;;) {
    const text = client.data.toString('latin1', 0, MAX_REQUEST_HEAD);
    if (text.length >= MAX_REQUEST_HEAD)
      return unreadable(`its head is over ${MAX_REQUEST_HEAD} bytes`);
    if (!/^[\w!#$%&'*+.^`|~-]/.test(text)) return unreadable('it is not HTTP');
    if (/[^\r]\n/.test(text)) return unreadable('a line of its head does not end in CRLF');
    if (!(await client.more())) return null;
    const head = takeHead(client);
    if (head) return head;
  }
}

function takeHead(client: Reader): RequestHead | Malformed | null {
  const end = client.data.indexOf('\r\n\r\n');
  if (end < 0 || end + 4 > MAX_REQUEST_HEAD) return null;
  return parseRequestHead(client.take(end + 4).toString('latin1', 0, end));
}

export function parseRequestHead(text: string): RequestHead | Malformed {
  const lines = text.split('\r\n');
  const first = lines.shift() as string;
  const [, method, target, version] = REQUEST_LINE.exec(first) ?? [];
  if (!method || !target || !version) {
    return unreadable(
      first.startsWith('PRI * ') ? 'it is HTTP/2' : 'its request line is not valid HTTP/1',
    );
  }
  if (!lines.every(isField)) return unreadable('one of its headers is not valid HTTP');
  const names = lines.map((line) => line.slice(0, line.indexOf(':')).toLowerCase());
  const values = (name: string): string[] =>
    names.includes(name)
      ? lines
          .filter((_, at) => names[at] === name)
          .map((line) => trimField(line.slice(name.length + 1)))
      : [];

  const hosts = values('host');
  if (hosts.length > 1) return unreadable('it has two Host headers');
  const framing = framingOf(version, values('content-length'), values('transfer-encoding'));
  if (framing === null)
    return unreadable('its Content-Length and Transfer-Encoding leave its end in doubt');
  const connection = [...values('connection'), ...values('proxy-connection')].join().toLowerCase();
  return {
    kind: 'head',
    method,
    target,
    version,
    lines,
    names,
    host: hosts[0] ?? null,
    identity: names.includes('remit-as') ? values('remit-as').join().toLowerCase() : undefined,
    framing,
    upgrade: values('upgrade').join().toLowerCase() || null,
    closes:
      version === 'HTTP/1.0' ? !connection.includes('keep-alive') : connection.includes('close'),
    expectsContinue: names.includes('expect'),
  };
}

/** Only spaces and tabs are optional white space. `trim` would take more than a server does. */
function trimField(value: string): string {
  let [start, end] = [0, value.length];
  while (value[start] === ' ' || value[start] === '\t') start++;
  while (end > start && (value[end - 1] === ' ' || value[end - 1] === '\t')) end--;
  return value.slice(start, end);
}

function framingOf(version: string, lengths: string[], codings: string[]): Framing | null {
  if (lengths.length + codings.length > 1) return null;
  const [length = '0'] = lengths;
  const [coding] = codings;
  if (coding !== undefined)
    return version === 'HTTP/1.1' && /^chunked$/i.test(coding) ? 'chunked' : null;
  return /^\d{1,15}$/.test(length) ? Number(length) : null;
}
