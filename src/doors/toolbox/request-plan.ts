// What a person is asked to approve for one HTTP request.
import { hash } from 'node:crypto';
import type { RunPlan } from '../../gate/run.js';
import type { Request } from '../../policy/scope/request.js';
import { type HttpCall, headersOf } from './http-call.js';

export function requestPlan(call: HttpCall, { target, method = 'GET' }: Request): RunPlan {
  const { url, body, evidence } = call;
  const bytes = Buffer.from(body ?? '');
  const readable = Buffer.from(bytes.toString()).equals(bytes);
  const shown = readable ? bytes.toString() : `(binary, SHA-256 ${hash('sha256', bytes)})`;
  return {
    evidence,
    targets: target.kind === 'malformed' ? [] : [`${target.host}:${target.port}`],
    request: {
      method,
      url,
      headers: headersOf(call),
      body: body === undefined ? undefined : shown,
    },
    setting: readable ? [] : ['binary body'],
  };
}
