// The Fetch Standard's `fetch`, with every request, redirects too, sent through the gate.
import { hash } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { decompressed } from '../../base/content-encoding.js';
import { headerPairs } from '../../base/http-head.js';
import { covers } from '../../gate/secrets/secret.js';
import { parseTarget } from '../../policy/scope/target.js';
import { type Compared, compareAnswers } from '../toolbox/identities.js';
import type { Toolbox } from '../toolbox/toolbox.js';
import { RefusedError } from './refusal.js';

export interface GuardedInit extends RequestInit {
  /** What is being done: `recon`, `probe` (the default), `exploit`, … */
  readonly action?: string | undefined;
  /** The test account to send it as. A redirect away from that one's hosts is followed as nobody. */
  readonly as?: string | undefined;
  /** For a proposal: what will be kept as evidence. */
  readonly evidence?: string | undefined;
}

export interface GuardedResponse extends Response {
  readonly scope_ref: string;
  /** The index of the decision that allowed it. */
  readonly record: number;
  /** Why the answer may differ from what it would have been without Remit. */
  readonly incomplete: readonly string[];
}

export type GuardedFetch = (
  input: string | URL | Request,
  init?: GuardedInit,
) => Promise<GuardedResponse>;

interface Sender extends Pick<Toolbox, 'stream' | 'identities'> {
  awaitAnswer(proposal: number, options: { signal: AbortSignal }): Promise<{ state: string }>;
}

interface Hop {
  readonly url: URL;
  readonly method: string;
  readonly headers: Record<string, string>;
  readonly body: Buffer | undefined;
}

const MAX_REDIRECTS = 20;
const MAX_BODY = 64 * 1024 * 1024;
const REDIRECTS = [301, 302, 303, 307, 308];
const BODILESS = [101, 204, 205, 304];
/** Wider than the standard's `Authorization`, since a key is as often sent in a header of its own. */
const CREDENTIAL = /^host$|auth|cookie|token|key|secret|session|passw|credential|[cx]srf|jwt/;

const failed = (why: string): TypeError => new TypeError(`fetch failed: ${why}`);

/** It is read whole, since an approval names it and a redirect may send it again. */
async function bodyOf({ body, signal }: Request): Promise<Buffer | undefined> {
  if (!body) return undefined;
  const chunks: Uint8Array[] = [];
  let length = 0;
  const write = (chunk: Uint8Array): void => {
    length += chunk.length;
    if (length > MAX_BODY) throw failed("the request's body is over 64 MiB.");
    chunks.push(chunk);
  };
  await body.pipeTo(new WritableStream({ write }), { signal });
  return Buffer.concat(chunks);
}

/** A form gets a random boundary. One made from its content lets an approval name the same form again. */
function withSteadyBoundary(hop: Hop): Hop {
  const type = hop.headers['content-type'] ?? '';
  const random = /boundary=(.+)$/.exec(type)?.[1];
  if (!random || !hop.body) return hop;
  const parts = hop.body.toString('latin1').split(random);
  const steady = hash('sha256', JSON.stringify(parts));
  const headers = { ...hop.headers, 'content-type': type.replace(random, steady) };
  return { ...hop, headers, body: Buffer.from(parts.join(steady), 'latin1') };
}

function redirected(from: Hop, status: number, location: string): Hop {
  const text = Buffer.from(location, 'latin1').toString();
  const url = URL.canParse(text, from.url.href) ? new URL(text, from.url) : null;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw failed('the redirect is not to a plain http or https URL.');
  const { method } = from;
  const toGet = status === 303 ? method !== 'HEAD' : status < 303 && method === 'POST';
  const leaves = url.origin !== from.url.origin;
  const kept = Object.entries(from.headers).filter(
    ([name]) => !(leaves && CREDENTIAL.test(name)) && !(toGet && name.startsWith('content-')),
  );
  const headers = Object.fromEntries(kept);
  return { url, headers, method: toGet ? 'GET' : method, body: toGet ? undefined : from.body };
}

function streamOf(response: IncomingMessage, signal: AbortSignal): ReadableStream<Uint8Array> {
  const chunks = decompressed(response)[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      try {
        const { done, value } = await chunks.next();
        if (done) controller.close();
        else controller.enqueue(new Uint8Array(value));
      } catch (cause) {
        response.destroy();
        throw signal.aborted ? signal.reason : new TypeError('terminated', { cause });
      }
    },
    cancel: () => void response.destroy(),
  });
}

/** Sets what the constructor cannot, and keeps it through `clone`. */
function withFacts(response: Response, facts: object): GuardedResponse {
  const clone = (): Response => withFacts(Response.prototype.clone.call(response), facts);
  for (const [name, value] of Object.entries({ ...facts, clone }))
    Object.defineProperty(response, name, { value, configurable: true });
  return response as GuardedResponse;
}

function responseOf(message: IncomingMessage, method: string, signal: AbortSignal, facts: object) {
  const { statusCode: status = 0, statusMessage: statusText = '' } = message;
  const headers = new Headers();
  for (const [name, value] of headerPairs(message.rawHeaders)) {
    try {
      headers.append(name, value);
    } catch {
      // `Headers` cannot hold a field that HTTP forbids. The capture has it.
    }
  }
  const bodiless = method === 'HEAD' || BODILESS.includes(status);
  if (bodiless) message.resume();
  const body = bodiless ? null : streamOf(message, signal);
  // The constructor takes only 200 to 599, and a target may answer with any three digits.
  const init = { headers, status: status >= 200 && status <= 599 ? status : 599 };
  return withFacts(new Response(body, init), { ...facts, status, statusText });
}

export async function fetchThrough(
  toolbox: Sender,
  input: string | URL | Request,
  init: GuardedInit = {},
): Promise<GuardedResponse> {
  const request = new Request(input, init);
  // A Request's own signal stops following the caller's once that Request is collected.
  const signal = init.signal ?? (input instanceof Request ? input : request).signal;
  if (request.integrity) throw failed('"integrity" is not supported. Check the body yourself.');
  let hop: Hop = {
    url: new URL(request.url),
    method: request.method,
    headers: { 'accept-encoding': 'gzip, deflate, br', ...Object.fromEntries(request.headers) },
    body: await bodyOf(request),
  };
  if (!/^https?:$/.test(hop.url.protocol)) throw failed('only http and https URLs are sent.');
  if (init.body instanceof FormData) hop = withSteadyBoundary(hop);
  const { action, evidence } = init;
  let { as } = init;
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    signal.throwIfAborted();
    const url = hop.url.href.replace(/#.*/s, '');
    const send = () => toolbox.stream({ ...hop, url, action, as, evidence, signal });
    let sent = await send();
    // A caller who tried again after the approval would send the earlier requests a second time.
    if (
      hops > 0 &&
      sent.outcome === 'refused' &&
      sent.reason === 'needs_approval' &&
      sent.proposal
    ) {
      const { state } = await toolbox.awaitAnswer(sent.proposal, { signal });
      signal.throwIfAborted();
      if (state === 'approved' || state === 'rejected') sent = await send();
    }
    if (sent.outcome === 'refused') throw new RefusedError(url, sent);
    if (sent.outcome === 'failed') throw signal.aborted ? signal.reason : failed(sent.message);
    const { response, scope_ref, record, incomplete = [] } = sent;
    const { statusCode: status = 0, headers } = response.on('error', () => {});
    const location = REDIRECTS.includes(status) ? headers.location : undefined;
    if (location === undefined || request.redirect === 'manual') {
      const facts = { url, redirected: hops > 0, scope_ref, record, incomplete };
      return responseOf(response, hop.method, signal, facts);
    }
    if (response.complete) response.resume();
    else response.destroy();
    if (request.redirect === 'error') throw failed('it was redirected, and "redirect" is "error".');
    hop = redirected(hop, status, location);
    if (init.as) {
      const { hosts = [] } =
        (await toolbox.identities()).find(({ name }) => name === init.as) ?? {};
      as = covers(hosts, { target: parseTarget(hop.url.origin) }, hop.url.protocol === 'https:')
        ? init.as
        : undefined;
    }
  }
  throw failed(`there were over ${MAX_REDIRECTS} redirects.`);
}

/** Redirects are not followed, since one to a login page is itself the answer. */
export function compareThrough(
  toolbox: Sender,
  url: string | URL,
  names: readonly string[],
  init: Omit<GuardedInit, 'as' | 'redirect'> = {},
): Promise<Compared<GuardedResponse>[]> {
  return compareAnswers(
    names,
    (as) => fetchThrough(toolbox, url, { ...init, as, redirect: 'manual' }),
    async (response) => ({
      status: response.status,
      headers: [...response.headers],
      text: await response.clone().text(),
      whole: true,
    }),
  );
}
