// Posts one notice to a webhook.
// biome-ignore lint/style/noRestrictedImports: A webhook is no target.
import { request as http, type IncomingMessage } from 'node:http';
// biome-ignore lint/style/noRestrictedImports: A webhook is no target.
import { request as https } from 'node:https';
import { codeOf } from '../../base/errors.js';
import { retryAfterMs } from '../../base/retry-after.js';
import { type Attempt, NO_ANSWER, TIMEOUT_MS, UNVERIFIED } from '../../ledger/outbox/attempt.js';
import type { Settings } from '../../ledger/outbox/channels.js';
import type { Notice } from '../../ledger/outbox/outbox.js';
import { fieldsOf } from './message.js';
import { SERVICES, type Service } from './services.js';

const MAX_RETRY_AFTER_MS = 60_000;
const MAX_REPLY = 65_536;
/** Too Many Requests, Bad Gateway and Service Unavailable. */
const DOWN = [429, 502, 503];

function outcomeOf(status: number, retryAfter?: string): Attempt {
  if (status >= 200 && status < 300) return { error: null };
  if (status < 400) return { error: `HTTP ${status}, and redirects are not followed` };
  const passing = status >= 500 || status === 408 || status === 429;
  const waitMs = passing ? Math.min(retryAfterMs(retryAfter), MAX_RETRY_AFTER_MS) : undefined;
  return { error: `HTTP ${status}`, waitMs, down: DOWN.includes(status) };
}

async function outcomeAt({ verdict }: Service, response: IncomingMessage): Promise<Attempt> {
  const { statusCode: status = 500, headers } = response;
  if (!verdict || status >= 300) return outcomeOf(status, headers['retry-after']);
  let reply = '';
  for await (const chunk of response.setEncoding('utf8')) {
    reply += chunk;
    if (reply.length > MAX_REPLY) break;
  }
  const meant = verdict(status, reply);
  if (meant === null) return { error: `HTTP ${status}, but the reply did not confirm the message` };
  return outcomeOf(meant, headers['retry-after']);
}

export function post({ url: saved, format, ca }: Settings, notice: Notice): Promise<Attempt> {
  const service = SERVICES[format as keyof typeof SERVICES] ?? SERVICES.json;
  const url = new URL(saved);
  const body = JSON.stringify(service.body(fieldsOf(notice), url));
  service.address?.(url);
  return new Promise((resolve) => {
    const headers = { 'content-type': 'application/json', 'user-agent': 'remit' };
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const request = url.protocol === 'https:' ? https : http;
    let sent = false;
    const fail = (failure: Error): void => {
      const code = /certificate/i.test(failure.message) ? UNVERIFIED : codeOf(failure);
      const error = signal.aborted ? NO_ANSWER : code;
      resolve({ error: error || 'no connection', waitMs: 0, down: !sent });
    };
    request(url, { method: 'POST', headers, signal, agent: false, ca }, (response) => {
      void outcomeAt(service, response)
        .then(resolve, fail)
        .finally(() => response.destroy());
    })
      .on('error', fail)
      .on('finish', () => {
        sent = true;
      })
      .end(body);
  });
}
