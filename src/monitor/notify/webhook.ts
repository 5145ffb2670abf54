// Posts one notice to a webhook.
// biome-ignore lint/style/noRestrictedImports: A webhook is no target.
import { request as http } from 'node:http';
// biome-ignore lint/style/noRestrictedImports: A webhook is no target.
import { request as https } from 'node:https';
import { codeOf } from '../../base/errors.js';
import { retryAfterMs } from '../../base/retry-after.js';
import { type Attempt, NO_ANSWER, TIMEOUT_MS } from '../../ledger/outbox/attempt.js';
import type { Settings } from '../../ledger/outbox/channels.js';
import type { Notice } from '../../ledger/outbox/outbox.js';
import { messageFor } from './message.js';

const MAX_RETRY_AFTER_MS = 60_000;
/** Too Many Requests, Bad Gateway and Service Unavailable. */
const DOWN = [429, 502, 503];

function outcomeOf(status: number, retryAfter?: string): Attempt {
  if (status >= 200 && status < 300) return { error: null };
  if (status < 400) return { error: `HTTP ${status}, and redirects are not followed` };
  const passing = status >= 500 || status === 408 || status === 429;
  const waitMs = passing ? Math.min(retryAfterMs(retryAfter), MAX_RETRY_AFTER_MS) : undefined;
  return { error: `HTTP ${status}`, waitMs, down: DOWN.includes(status) };
}

export function post({ url, format }: Settings, notice: Notice): Promise<Attempt> {
  return new Promise((resolve) => {
    const headers = { 'content-type': 'application/json', 'user-agent': 'remit' };
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const request = url.startsWith('https:') ? https : http;
    let sent = false;
    request(url, { method: 'POST', headers, signal, agent: false }, (response) => {
      resolve(outcomeOf(response.statusCode ?? 500, response.headers['retry-after']));
      response.destroy();
    })
      .on('error', (failure) => {
        const error = signal.aborted ? NO_ANSWER : codeOf(failure);
        resolve({ error: error || 'no connection', waitMs: 0, down: !sent });
      })
      .on('finish', () => {
        sent = true;
      })
      .end(JSON.stringify(messageFor(notice, format)));
  });
}
