// What the operator's test accounts add to one request, and learn from its answer.
import { parseHead } from '../../base/http-head.js';
import type { Failure, Permit } from '../../gate/permit.js';
import { passwordPlaceholder } from '../../gate/secrets/identity.js';
import { covers, type Secret } from '../../gate/secrets/secret.js';
import { tokensIn } from '../../gate/secrets/tokens.js';
import type { GateState } from '../../gate/state.js';
import { NOBODY } from '../../records/identity-events.js';
import { urlOf } from './outgoing.js';
import type { RequestHead } from './request-head.js';
import type { Learn } from './secret-swap.js';

export interface Sender {
  /** All that take the place of the tool's own: the identity's, and then the ROE's. */
  readonly headers: Permit['headers'];
  readonly secrets: readonly Secret[];
  readonly learn?: Learn;
}

/** A person's own request, and an agent's to its model, keep their bytes. */
export const involvesIdentities = ({ request, role, snapshot }: Permit): boolean =>
  request.identity !== undefined ||
  (request.actor === 'agent' && role === 'target' && snapshot.controlState.identities.size > 0);

/**
 * Every identity's secrets are taken out of the answer. Only those of the one that sends are put
 * in, so that no request gets a session other than the one that its record names.
 */
export async function senderOf(
  state: GateState,
  { request, snapshot, headers: required }: Permit,
  head: RequestHead,
  secure: boolean,
): Promise<Sender | Failure> {
  const { identity: name = NOBODY } = request;
  const unsent = (why: string): Failure => ({
    failed: 'closed',
    message: `Nothing was sent. ${why}`,
  });
  const { Session } = await import('../../gate/secrets/session.js');
  const sessions = await Promise.all(
    [...snapshot.controlState.identities.values()].map((each) => Session.read(state, each)),
  ).catch(() => null);
  if (!sessions) return unsent('The identities cannot be read from the store. Try "remit doctor".');
  const own = sessions.find((each) => each?.identity.name === name);
  const others = sessions.flatMap((each) => (each && each !== own ? each.hiddenOnly : []));
  if (name === NOBODY) return { headers: required, secrets: others };
  if (!own) return unsent(`The secrets of ${name} are destroyed, or past their retention date.`);
  const { hosts } = own.identity;
  if (!covers(hosts, request, secure)) return unsent(`${name} is for ${hosts.join(', ')} only.`);

  const url = urlOf(head, request.target, secure);
  const headers = own
    .headersFor(url, parseHead(['', ...head.lines].join('\r\n')))
    .filter(
      ([header]) => !required.some(([other]) => other.toLowerCase() === header.toLowerCase()),
    );
  const learn: Learn = (text, bytes, filled) => {
    const answer = parseHead(text);
    const body = /^\s*[{[]/.test(bytes?.toString('utf8', 0, 64) ?? '') ? String(bytes) : '';
    // In any other answer, a token may be a page's cursor, or somebody else's.
    const isLogin =
      filled.some((each) => each === passwordPlaceholder(name) || /refresh/i.test(each)) ||
      (head.method === 'POST' && /"access_?token"/i.test(body));
    return own.learn(url, answer, isLogin ? tokensIn(answer, body) : []);
  };
  return { headers: [...headers, ...required], secrets: [...others, ...own.secrets], learn };
}
