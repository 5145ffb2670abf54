// One HTTP request and its response. Requests on a connection go strictly one after another.

import type { Gate } from '../../gate/gate.js';
import type { ActiveRequest } from '../../gate/network/active-request.js';
import type { Failure, Permit, Refusal } from '../../gate/permit.js';
import type { Request } from '../../policy/scope/request.js';
import { type Malformed, type Target, unreadable } from '../../policy/scope/target.js';
import { type Copied, copyBody } from './body.js';
import type { BodyTap } from './capture-body.js';
import { HttpCapture } from './capture-http.js';
import { copyDisowned, disownedLine } from './disown.js';
import type { Door } from './door.js';
import { keepWaiting } from './keep-waiting.js';
import { LAST_WORD_MS } from './limits.js';
import { type AbsoluteForm, hidesRequests, outgoingHead, urlOf } from './outgoing.js';
import { ownAnswer } from './own-answers.js';
import { type Reader, send } from './reader.js';
import type { RequestHead } from './request-head.js';
import { type ResponseHead, readResponseHead } from './response-head.js';
import { swapHead, swapRequest, swapResponse } from './secret-http1.js';
import { involvesIdentities, senderOf } from './secret-identity.js';
import { type Swap, swapFor } from './secret-swap.js';
import { byMessage } from './secret-websocket.js';
import { splice } from './splice.js';
import type { Upstream } from './upstream.js';

const UNREADABLE =
  'The target got the request. Its answer is damaged or is not HTTP, so Remit could not take secrets out of it, and did not pass it on.';

/** The same request, with something about it that could not be read. It is always refused. */
export const spoiled = (request: Request, fault: Malformed): Request => ({
  ...request,
  also: [...(request.also ?? []), fault],
});

/** Answers in the target's place. True if the connection can take another request. */
export async function decline(
  client: Reader,
  head: RequestHead | null,
  outcome: Refusal | Failure,
): Promise<boolean> {
  const closes = !head || head.closes || head.expectsContinue || head.method === 'CONNECT';
  const answer = ownAnswer(outcome, { method: head?.method, closes });
  if (closes) return end(client, answer);
  const whole =
    (await send(client.socket, answer)) &&
    (await client.paced(() => copyBody(client, null, head.framing))) === 'whole';
  return whole || end(client);
}

function end(client: Reader, last?: Buffer): false {
  client.finish(last);
  return false;
}

/** Judges a request and relays it. True if the connection can take another. */
export async function exchange(
  door: Door,
  client: Reader,
  upstream: Upstream,
  head: RequestHead,
  request: Request,
  proxied: AbsoluteForm | null,
  abandoned = client.impatience(),
): Promise<boolean> {
  const { network, onRequest } = door;
  const upload = typeof head.framing === 'number' ? head.framing : undefined;
  const url = (): string => urlOf(head, request.target as Target, upstream.secured);
  const { identity } = head;
  const asked = identity === undefined ? request : { ...request, identity };
  const turn = network.send(asked, { abandoned, upload, url });
  const active = await keepWaiting(client.socket, head, turn);
  if ('reason' in active) return decline(client, head, active);
  onRequest?.(active);
  try {
    const { permit } = active;
    const { secured } = upstream;
    const sender = involvesIdentities(permit)
      ? await senderOf(network.gate.state, permit, head, secured)
      : undefined;
    if (sender && 'failed' in sender) return await decline(client, head, sender);
    const trouble = upstream.ready
      ? null
      : ((await upstream.renew()) ?? (await network.recheck(permit)));
    if (trouble) return await decline(client, head, trouble);
    const swap = swapFor(door, permit, secured, sender?.secrets, sender?.learn);
    const outgoing = { text: outgoingHead(head, sender ?? permit, proxied), swap };
    return await relay(network.gate, client, upstream, head, active, proxied, abandoned, outgoing);
  } finally {
    active.finish();
  }
}

async function relay(
  gate: Gate,
  client: Reader,
  upstream: Upstream,
  head: RequestHead,
  active: ActiveRequest,
  proxied: AbsoluteForm | null,
  abandoned: () => boolean,
  { text: outgoing, swap }: { text: string; swap: Swap | null },
): Promise<boolean> {
  const { reader: target, used, link, secured: tls } = upstream;
  const { permit } = active;
  const swapped = swap && (await swapRequest(swap, client, head, outgoing));
  if (swap && !swapped) return end(client);
  link.carry(permit);
  upstream.used = true;
  target.socket.write(swapped?.head ?? outgoing, 'latin1');
  const { maxBody } = active;
  const capture =
    maxBody === null
      ? null
      : new HttpCapture(urlOf(head, permit.request.target, tls), outgoing, maxBody, swap?.out);
  active.recording = capture;

  let sent = null as Copied | null;
  let overflow = null as Promise<Refusal> | null;
  const afterBody = async (copied: Copied): Promise<void> => {
    sent = copied;
    if (copied === 'oversize') {
      overflow = active.overflowed();
      return upstream.close();
    }
    if (copied === 'malformed' || (copied === 'cut' && client.ended)) {
      active.givenUp();
      return upstream.close();
    }
    if (copied !== 'whole') return;
    const plain = head.framing === 0 && head.upgrade === null;
    const line = plain ? outgoing.slice(0, outgoing.indexOf(' HTTP/')) : undefined;
    active.sent({ protocol: tls ? 'https' : 'http', connection: link.permit, line });
    if (await client.some()) return;
    active.givenUp();
    if (client.broken) return upstream.close();
    // The tool's own end of the connection is passed on, so that a target does not wait for nobody.
    const patience = LAST_WORD_MS[abandoned() ? 'givenUp' : 'halfClosed'];
    target.socket.end().setTimeout(patience, () => link.socket.destroy());
  };
  void (head.framing === 0
    ? afterBody('whole')
    : client
        .paced(
          () =>
            swapped?.upload?.(target.socket, capture?.requestBody, active.maxUpload) ??
            copyBody(
              client,
              target.socket,
              head.framing,
              capture?.requestBody,
              undefined,
              active.maxUpload,
            ),
        )
        .then(afterBody));

  let response = await readResponseHead(target, head.method);
  while (response && response.status >= 100 && response.status < 200 && response.status !== 101) {
    await send(client.socket, (swap ? swapHead(swap, response) : response).bytes);
    response = await readResponseHead(target, head.method);
  }
  if (response) active.answered(response);
  else active.dropped();
  const redirected = (): void => {
    const location = response?.location;
    if (location)
      active.redirected(
        urlOf(head, permit.request.target, tls),
        swap?.out.orWithheld(location) ?? location,
      );
  };
  if (!swap) redirected();
  if (swap && response?.status === 101) {
    await swap.learn(response.text, null);
    response = swapHead(swap, response);
  }
  if (response && capture && (!swap || response.status === 101)) {
    capture.answered(response.status, response.text);
    capture.whole = response.status === 101;
  }
  if (response?.status === 101) active.finish();
  else if (response?.endless) active.end();
  const refusal =
    sent === 'malformed' &&
    (await gate.admit(spoiled(permit.request, unreadable('its chunked body is not valid'))));
  if (!response) {
    if (overflow) return end(client, ownAnswer(await overflow, { closes: true, begun: true }));
    if (refusal && !refusal.allowed) return decline(client, null, refusal);
    if (upstream.rejection) return decline(client, null, upstream.rejection);
    // A tool knows to retry when a kept-alive connection closes, and in a tunnel it sees the truth.
    if (used || !proxied) return end(client);
    const { host, port } = permit.request.target;
    return decline(client, null, {
      failed: 'closed',
      message: `${host}:${port} closed the connection without answering.`,
    });
  }
  if (response.status === 101)
    return switchProtocols(gate, client, upstream, head, permit, response, swap);

  // A tool may find an end where Remit cannot, and send its next request. The target is then told
  // that no more is coming, so that the connection closes and the tool tries a new one.
  const closeAtNextRequest = async (): Promise<void> => {
    if (sent === 'whole' && client.data.length === 0 && (await client.more())) target.socket.end();
  };
  const copied = await (swap
    ? swapResponse(swap, client, target, head.version, response, capture)
    : relayResponse(client, target, response, closeAtNextRequest, capture?.responseBody));
  if (swap) redirected();
  if (copied === 'unreadable') {
    upstream.close();
    return decline(client, null, { failed: 'closed', message: UNREADABLE });
  }
  if (capture) capture.whole = copied !== 'cut';
  // Past a response that came before its request ended, the two sides could disagree on what is next.
  if (copied === 'whole' && sent === 'whole' && !response.closes && !head.closes) return true;
  upstream.close();
  if (copied === 'cut' && target.broken && response.framing === 'close') upstream.link.onCut?.();
  return end(client);
}

let ending: Promise<void> | null = null;

/** Answers that come together are passed on together, so that a tool is woken once for them all. */
function endOfTurn(): Promise<void> {
  ending ??= new Promise((resolve) =>
    setImmediate(() => {
      ending = null;
      resolve();
    }),
  );
  return ending;
}

async function relayResponse(
  client: Reader,
  target: Reader,
  { status, bytes, framing }: ResponseHead,
  onEndUnknown: () => void,
  tap: BodyTap | undefined,
): Promise<Copied> {
  if (typeof framing === 'number' && target.data.length >= framing) {
    const body = target.take(framing);
    tap?.add(body);
    await endOfTurn();
    return (await send(client.socket, Buffer.concat([bytes, body]))) ? 'whole' : 'cut';
  }
  if (framing === 'close') onEndUnknown();
  if (status !== 0) {
    if (!(await send(client.socket, bytes))) return 'cut';
    const copied = await copyBody(target, client.socket, framing, tap, disownedLine);
    // A last line with no end is still unread, and is the tool's to see.
    if (copied === 'whole' || framing !== 'chunked' || target.data.length === 0) return copied;
    onEndUnknown();
  }
  await copyDisowned(target, client.socket, tap);
  return target.broken ? 'cut' : 'malformed';
}

/** A WebSocket stays under its request's permit. Any other protocol is an unopened stream. */
async function switchProtocols(
  gate: Gate,
  client: Reader,
  upstream: Upstream,
  head: RequestHead,
  permit: Permit,
  response: ResponseHead,
  swap: Swap | null,
): Promise<false> {
  if (head.upgrade !== 'websocket' || head.framing !== 0) {
    const { request } = upstream.link.permit;
    const hidden = head.upgrade === null || hidesRequests(head) || head.framing !== 0;
    const stream = await gate.admit(
      hidden
        ? spoiled(permit.request, unreadable('the target switched protocols unasked'))
        : { ...request, stage: 'stream' },
    );
    if (!stream.allowed) {
      upstream.close();
      await decline(client, null, stream);
      return false;
    }
    if (swap?.sendsSecrets) {
      upstream.close();
      await decline(client, null, { failed: 'closed', message: UNREADABLE });
      return false;
    }
    upstream.link.carry(stream);
  }
  await send(client.socket, response.bytes);
  const read = swap && head.upgrade === 'websocket';
  await splice(
    client,
    upstream.reader,
    {},
    read ? { take: byMessage(upstream.reader, swap.out) } : {},
  );
  return false;
}
