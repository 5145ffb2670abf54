// One HTTP/2 stream: judged as one request, then relayed on a stream of its own to the target.
import {
  type ClientHttp2Session,
  type ClientHttp2Stream,
  constants,
  type OutgoingHttpHeaders,
  type ServerHttp2Stream,
} from 'node:http2';
import { codeOf } from '../../base/errors.js';
import type { ActiveRequest } from '../../gate/network/active-request.js';
import type { Link } from '../../gate/network/link.js';
import type { Failure, Refusal } from '../../gate/permit.js';
import type { Request } from '../../policy/scope/request.js';
import type { Malformed, Target } from '../../policy/scope/target.js';
import { HttpCapture } from './capture-http.js';
import type { Door } from './door.js';
import {
  disownedFields,
  type Fields,
  fieldsOf,
  isGrpc,
  isOneField,
  ownFields,
  requestHeadOf,
  requestText,
  responseText,
  sendable,
  valueIn,
  withRequired,
} from './http2-fields.js';
import { Flow, isOver, watchForEnd } from './http2-flow.js';
import type { Heads } from './http2-heads.js';
import { ANY_PACE, keepPace } from './http2-patience.js';
import { BODY_PACE } from './limits.js';
import { pathOf, urlOf } from './outgoing.js';
import type { RequestHead } from './request-head.js';
import { isRedirect } from './response-head.js';
import { swapAnswer, swapFields, swapStream } from './secret-http2.js';
import { involvesIdentities, senderOf } from './secret-identity.js';
import { type Swap, swapFor } from './secret-swap.js';

const { NGHTTP2_CANCEL, NGHTTP2_FLAG_END_STREAM, NGHTTP2_INTERNAL_ERROR, NGHTTP2_REFUSED_STREAM } =
  constants;

/** The connection that a stream arrived on. */
export interface Carrier {
  readonly door: Door;
  readonly link: Link;
  readonly session: ClientHttp2Session;
  readonly heads: { readonly tool: Heads; readonly target: Heads };
  /** Says that a field, or the message that held it, could not be passed on. */
  onUncarried(): void;
  /** The request for these hosts, with the names that the connection has already been given. */
  request(hosts: (string | null | undefined)[], path: string | Malformed, method?: string): Request;
}

/** Answers in the target's place. */
export function declineStream(
  tool: ServerHttp2Stream,
  request: Fields,
  outcome: Refusal | Failure,
): void {
  if (isOver(tool)) return;
  const { fields, body } = ownFields(outcome, request);
  tool.resume().respond(sendable(fields), { endStream: body === null });
  if (body) tool.end(body);
}

export class StreamExchange {
  readonly #carrier: Carrier;
  readonly #tool: ServerHttp2Stream;
  readonly #fields: Fields;
  readonly #received: object;
  readonly #upload: Flow;
  #answeredInGrpc = false;
  #swap: Swap | null = null;

  constructor(carrier: Carrier, tool: ServerHttp2Stream, fields: Fields, received: object) {
    this.#carrier = carrier;
    this.#tool = tool;
    this.#fields = fields;
    this.#received = received;
    const trailersOf = (raw: string[]): Fields => {
      const trailers = carrier.heads.tool.take(tool, raw);
      if (trailers.every(isOneField)) return trailers;
      carrier.onUncarried();
      return fieldsOf(raw);
    };
    this.#upload = new Flow(tool, trailersOf, carrier.onUncarried);
    if (tool.endAfterHeaders) tool.resume();
    // A reset with no error does not close a stream that has writes waiting.
    tool.once('aborted', () => tool.rstCode || setImmediate(() => tool.destroy()));
  }

  async run(): Promise<void> {
    const { door, link, session, request } = this.#carrier;
    const [tool, fields] = [this.#tool, this.#fields];
    const head = requestHeadOf(fields);
    const hosts = [valueIn(fields, ':authority'), valueIn(fields, 'host')?.trim()];
    const named =
      head.kind === 'head' ? request(hosts, pathOf(head, null), head.method) : request(hosts, head);
    const identity = head.kind === 'head' ? head.identity : undefined;
    const asked = identity === undefined ? named : { ...named, identity };
    const abandoned = (): boolean =>
      isOver(tool) || session.closed || session.destroyed || link.socket.destroyed;
    const upload = tool.endAfterHeaders ? 0 : Number(valueIn(fields, 'content-length') ?? 0);
    const url = (): string => urlOf(head as RequestHead, asked.target as Target, true);
    const active = await door.network.send(asked, { abandoned, upload, url });
    if (abandoned()) {
      if (!('reason' in active)) active.finish();
      // This code tells the tool that it may safely try again on a new connection.
      return tool.close(NGHTTP2_REFUSED_STREAM);
    }
    if ('reason' in active) return declineStream(tool, fields, active);
    door.onRequest?.(active);
    try {
      await this.#relay(head as RequestHead, active);
    } finally {
      link.endStream(active.permit);
      active.finish();
    }
  }

  async #relay(head: RequestHead, active: ActiveRequest): Promise<void> {
    const { door, link, session, heads } = this.#carrier;
    const { permit, maxBody } = active;
    const tool = this.#tool;
    const sender = involvesIdentities(permit)
      ? await senderOf(door.network.gate.state, permit, head, true)
      : undefined;
    if (sender && 'failed' in sender) return declineStream(tool, this.#fields, sender);
    if (sender && isOver(tool)) return;
    const fields = withRequired(this.#fields, sender ?? permit);
    const endStream = tool.endAfterHeaders;
    this.#swap = swapFor(door, permit, true, sender?.secrets, sender?.learn);
    const swapped = this.#swap && (await swapStream(this.#swap, tool, fields));
    if (this.#swap && (!swapped || isOver(tool))) return tool.close(NGHTTP2_CANCEL);
    let target: ClientHttp2Stream;
    try {
      target = heads.target.send(swapped?.fields ?? fields, this.#received, (headers) =>
        session.request(headers, { endStream, waitForTrailers: !endStream }),
      );
    } catch (error) {
      return this.#uncarried('request', error);
    }
    const capture =
      maxBody === null
        ? null
        : new HttpCapture(
            urlOf(head, permit.request.target, true),
            requestText(head, fields),
            maxBody,
            this.#swap?.out,
          );
    active.recording = capture;
    const cut = (): void => {
      active.end();
      for (const stream of [target, tool]) stream.close(NGHTTP2_CANCEL);
    };
    link.beginStream(permit, cut);

    if (endStream) {
      active.sent({
        protocol: 'h2',
        connection: link.permit,
        line: `${head.method} ${valueIn(fields, ':path')}`,
      });
    } else {
      this.#upload.limit(active.maxUpload, () => {
        void active.overflowed();
        cut();
      });
      this.#upload.start(target, capture?.requestBody, () => link.held || cut(), swapped?.rewrite);
      // A gRPC call sends when it has something to say. Only the target's answer can make it a
      // lasting stream, which like a WebSocket needs no slot.
      if (isGrpc(fields))
        keepPace(tool, ANY_PACE, () => (this.#answeredInGrpc ? active.end() : cut()));
      else keepPace(tool, BODY_PACE, cut);
      tool.once('end', () => {
        if (tool.aborted || tool.destroyed || tool.rstCode) return;
        this.#upload.finish('end');
        active.sent({ protocol: 'h2', connection: link.permit });
      });
    }
    tool.once('close', () => {
      if (!link.socket.destroyed) active.givenUp();
      // After a clean end, the last of the request may still be on its way to the target.
      if (tool.aborted || tool.rstCode || !target.writableEnded || !target.readableEnded)
        target.close(tool.rstCode || NGHTTP2_CANCEL);
    });

    if (await this.#relayResponse(head, target, active, capture, cut)) return;
    // A target that refuses a stream has not looked at it, which is how it winds a connection down.
    if (target.rstCode !== NGHTTP2_REFUSED_STREAM) active.dropped();
    const lost = session.destroyed && target.rstCode === NGHTTP2_CANCEL;
    if (!tool.headersSent || !tool.writableEnded)
      tool.close((!lost && target.rstCode) || NGHTTP2_INTERNAL_ERROR);
  }

  /** Resolves when the target's stream has closed: true if the response came to an end. */
  #relayResponse(
    head: RequestHead,
    target: ClientHttp2Stream,
    active: ActiveRequest,
    capture: HttpCapture | null,
    cut: () => void,
  ): Promise<boolean> {
    const tool = this.#tool;
    const { heads, onUncarried } = this.#carrier;
    const swap = this.#swap;
    const take = (raw: string[]): Fields => {
      const fields = heads.target.take(target, raw);
      if (swap?.learns) void swap.learn(responseText(0, fields), null);
      return swap ? swapFields(swap, fields) : fields;
    };
    const trailersOf = (raw: string[]): Fields => disownedFields(take(raw));
    const download = new Flow(target, trailersOf, onUncarried);
    const endingOf = watchForEnd(target);
    const pass = (
      fields: Fields,
      received: object,
      submit: (headers: OutgoingHttpHeaders) => void,
    ): void => {
      try {
        if (isOver(tool)) return;
        heads.tool.send(disownedFields(fields), received, (headers) => {
          submit(headers);
          return tool;
        });
      } catch (error) {
        this.#uncarried('response', error);
        target.close(NGHTTP2_CANCEL);
      }
    };
    target.on('headers', (received: object, _: number, raw: string[]) =>
      pass(take(raw), received, (headers) => tool.additionalHeaders(headers)),
    );
    target.on('response', (received: object, flags: number, raw: string[]) => {
      const endStream = (flags & NGHTTP2_FLAG_END_STREAM) !== 0;
      const written = take(raw);
      const swapped = swap && !endStream && swapAnswer(swap, written, capture?.responseBody);
      const fields = swapped ? swapped.fields : written;
      const status = Number(valueIn(fields, ':status'));
      active.answered({ status, retryAfter: valueIn(fields, 'retry-after') });
      const location = isRedirect(status) && valueIn(fields, 'location');
      if (location) active.redirected(urlOf(head, active.permit.request.target, true), location);
      this.#answeredInGrpc = isGrpc(fields);
      capture?.answered(status, responseText(status, fields));
      if (/^text\/event-stream/i.test(valueIn(fields, 'content-type') ?? '')) active.end();
      // Most answers arrive in one piece. Waiting for trailers would cost a turn and a frame.
      const arrived = !swap && endingOf() === 'end' && !heads.target.hasMore(target);
      const options = { endStream, waitForTrailers: !endStream && !arrived, sendDate: false };
      pass(fields, received, (headers) => tool.respond(headers, options));
      const to = tool.writableEnded || (swapped && isOver(tool)) ? null : tool;
      if (swapped) download.start(to, undefined, cut, swapped.rewrite);
      else if (!arrived || !tool.headersSent) download.start(to, capture?.responseBody, cut);
      else {
        download.direct(to, capture?.responseBody);
        conclude();
      }
    });
    let whole = false;
    const conclude = (): void => {
      const ending = endingOf();
      if (whole || !ending || !tool.headersSent) return;
      whole = true;
      download.finish(ending);
      if (capture) capture.whole = ending === 'end';
      active.end();
    };
    target.on('error', () => {});
    target.once('end', () => {
      conclude();
      // After a reset with no error, node:http2 would wait for ever on writes that cannot finish.
      if (target.closed && !target.rstCode) target.destroy();
    });
    return new Promise((resolve) => {
      target.once('close', async () => {
        conclude();
        if (whole && download.rewritten && !(await download.rewritten) && capture)
          capture.whole = false;
        resolve(whole);
      });
    });
  }

  #uncarried(what: 'request' | 'response', error: unknown): void {
    if (this.#tool.headersSent) this.#tool.close(NGHTTP2_INTERNAL_ERROR);
    else {
      declineStream(this.#tool, this.#fields, {
        failed: 'closed',
        message: `The ${what} cannot be passed on in HTTP/2 (${codeOf(error)}). Have the tool use HTTP/1.1.`,
      });
    }
  }
}
