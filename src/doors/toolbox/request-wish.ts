// What a person is asked to approve for one HTTP request.
import { hash } from 'node:crypto';
import type { Wish } from '../../gate/approvals/approvals.js';
import type { Actor, Request } from '../../scope/request.js';
import type { HttpCall } from './http-call.js';

export function requestWish(
  actor: Actor,
  { url, headers = {}, body, evidence }: HttpCall,
  { target, method = 'GET', action }: Request,
): Wish {
  const bytes = Buffer.from(body ?? '');
  const readable = Buffer.from(bytes.toString()).equals(bytes);
  const shown = readable ? bytes.toString() : `(binary, SHA-256 ${hash('sha256', bytes)})`;
  return {
    actor,
    action,
    evidence,
    targets: target.kind === 'malformed' ? [] : [`${target.host}:${target.port}`],
    request: {
      method,
      url,
      headers: Object.entries(headers),
      body: body === undefined ? undefined : shown,
    },
    setting: readable ? [] : ['binary body'],
  };
}
