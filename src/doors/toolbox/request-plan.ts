// What a person is asked to approve for one HTTP request.
import { hash } from 'node:crypto';
import type { RunPlan } from '../../gate/run.js';
import type { Request } from '../../policy/scope/request.js';
import type { HttpCall } from './http-call.js';

export function requestPlan(
  { url, headers = {}, body, evidence }: HttpCall,
  { target, method = 'GET' }: Request,
): RunPlan {
  const bytes = Buffer.from(body ?? '');
  const readable = Buffer.from(bytes.toString()).equals(bytes);
  const shown = readable ? bytes.toString() : `(binary, SHA-256 ${hash('sha256', bytes)})`;
  return {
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
