// Sends one HTTP request through the proxy's own relay, over a pipe in memory. So it is judged,
// budgeted and captured by the same code as a tool's.
// biome-ignore lint/style/noRestrictedImports: The request goes to the relay, in memory.
import { type IncomingMessage, request, validateHeaderName, validateHeaderValue } from 'node:http';
import type { Socket } from 'node:net';
import { unescape as percentDecoded } from 'node:querystring';
import { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { InputError, messageOf } from '../../base/errors.js';
import type { ActiveRequest } from '../../gate/network/active-request.js';
import { quote } from '../../policy/scope/messages.js';
import type { Door } from '../proxy/door.js';
import { Reader } from '../proxy/reader.js';
import { Session } from '../proxy/session.js';
import { type CallFailure, type CallRefusal, callRefusal } from './outcomes.js';

export interface HttpCall {
  readonly url: string;
  /** GET by default. */
  readonly method?: string | undefined;
  readonly headers?: Readonly<Record<string, string>> | undefined;
  readonly body?: string | Uint8Array | undefined;
  readonly action?: string | undefined;
  /** The name of the identity that sends it. */
  readonly as?: string | undefined;
  /** For a proposal: what will be kept as evidence. */
  readonly evidence?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** A response whose body is still to be read or destroyed. Redirects are not followed. */
export interface Streamed {
  readonly outcome: 'answered';
  readonly response: IncomingMessage;
  readonly scope_ref: string;
  readonly record: number;
  /** Why the answer may differ from what it would have been without Remit. */
  readonly incomplete?: readonly string[] | undefined;
  /** The ID of its capture, once the body has ended. */
  readonly evidence: Promise<number | null>;
}

const URL_PARTS = /^(https?):\/\/(?:([^/?#]*)@)?([^/?#]*)([^#]*)/is;
/** Remit frames the body itself. */
const FRAMING = /^(?:content-length|transfer-encoding|connection|upgrade|expect)$/i;

/** Its headers, with the one by which the relay knows who sends it. */
export const headersOf = ({ headers = {}, as }: HttpCall): [string, string][] =>
  as === undefined
    ? Object.entries(headers)
    : [...Object.entries(headers).filter(([name]) => !/^remit-as$/i.test(name)), ['Remit-As', as]];

export function checkCall(call: HttpCall): void {
  const { url, method = 'GET' } = call;
  if (!URL_PARTS.test(url)) throw new InputError(`${quote(url)} is not an http or https URL.`);
  if (!/^[A-Za-z-]{1,32}$/.test(method) || method.toUpperCase() === 'CONNECT')
    throw new InputError(`${quote(method)} is not a method that can be sent.`);
  for (const [name, value] of headersOf(call)) {
    try {
      validateHeaderName(name);
      validateHeaderValue(name, value);
    } catch {
      throw new InputError(`The header ${quote(name)} has a character that HTTP does not allow.`);
    }
  }
}

/** Two ends of a connection. Each has what the relay and Node's client use of a socket. */
function pipeInMemory(): [Socket, Socket] {
  const wanted: ((() => void) | undefined)[] = [];
  const ends: Duplex[] = [0, 1].map((side) => {
    const other = (): Duplex => ends[1 - side] as Duplex;
    const end = new Duplex({
      read() {
        const resume = wanted[side];
        wanted[side] = undefined;
        resume?.();
      },
      write(chunk: Buffer, _, done) {
        if (other().push(chunk)) done();
        else wanted[1 - side] = done;
      },
      final(done) {
        other().push(null);
        done();
      },
      destroy(error, done) {
        if (!end.writableFinished || side === 0) other().destroy();
        done(error);
      },
    });
    return Object.assign(end, { resetAndDestroy: () => end.destroy() });
  });
  return ends as [Socket, Socket];
}

const percentEncoded = (path: string): string =>
  path.toWellFormed().replace(/[^!-~]+/g, encodeURIComponent);

export async function sendCall(
  door: Door,
  call: HttpCall,
): Promise<Streamed | CallRefusal | CallFailure> {
  const [, scheme, user, authority = '', rest = ''] = URL_PARTS.exec(call.url) ?? [];
  // A name that is not ASCII goes in its IDNA form. Anything else odd is left for the gate to refuse.
  const international = /[^\0-\x7f]/.test(authority) && URL.canParse(call.url);
  const host = international ? new URL(call.url).host : percentEncoded(authority);
  const given = headersOf(call).filter(([name]) => !FRAMING.test(name));
  const [near, far] = pipeInMemory();
  let active: ActiveRequest | undefined;
  const onRequest = (each: ActiveRequest): void => {
    active = each;
  };
  const session = new Session({ ...door, onRequest }, new Reader(far)).run('http');
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      session.catch(reject);
      const options = {
        method: call.method?.toUpperCase(),
        path: `${scheme}://${host}${percentEncoded(rest)}`,
        headers: { Host: host, Accept: '*/*', ...Object.fromEntries(given) },
        auth: user && percentDecoded(user.includes(':') ? user : `${user}:`),
        createConnection: () => near,
        signal: call.signal,
        insecureHTTPParser: true,
        maxHeaderSize: 256 * 1024,
      };
      const sent = request(options, resolve).on('error', reject);
      if (call.body !== undefined) sent.setHeader('Content-Length', Buffer.byteLength(call.body));
      sent.end(call.body);
    });
    const {
      'remit-refusal': reason,
      'remit-record': record,
      'remit-error': error,
    } = response.headers;
    if (active && !reason && !error) {
      const { scopeRef: scope_ref, index } = active.permit;
      return { outcome: 'answered', response, scope_ref, record: index, evidence: active.captured };
    }
    const message = (await text(response)).split('\n\n').at(-1)?.trim() || String(reason ?? error);
    if (!reason) return { outcome: 'failed', message };
    return callRefusal(reason as CallRefusal['reason'], message, record ? Number(record) : null);
  } catch (error) {
    near.destroy();
    const why = call.signal?.aborted ? 'it took too long, or was cancelled' : messageOf(error);
    return { outcome: 'failed', message: `No answer came: ${why}.` };
  }
}
