// One request through the gate, with its answer as JSON.
import type { IncomingMessage } from 'node:http';
import type { z } from 'zod';
import { decompressed } from '../../base/content-encoding.js';
import { headerPairs } from '../../base/http-head.js';
import { compareAnswers } from '../toolbox/identities.js';
import type { Toolbox } from '../toolbox/toolbox.js';
import type { Compared, Comparison, HttpRequest, Sent } from './schemas.js';

async function readUpTo(response: IncomingMessage, most: number): Promise<[Buffer, boolean]> {
  const chunks: Buffer[] = [];
  let [length, whole] = [0, true];
  try {
    for await (const chunk of decompressed(response)) {
      chunks.push(chunk);
      length += chunk.length;
      if (length > most) break;
    }
  } catch {
    whole = false;
  }
  response.destroy();
  return [Buffer.concat(chunks, Math.min(length, most)), whole && length <= most];
}

function textOf(bytes: Buffer, whole: boolean): string | null {
  try {
    const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
    return decoder.decode(bytes, { stream: !whole });
  } catch {
    return null;
  }
}

export async function send(
  toolbox: Toolbox,
  { body, body_base64, timeout, max_bytes, ...call }: z.output<typeof HttpRequest>,
  signal: AbortSignal,
): Promise<z.input<typeof Sent>> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), timeout * 1000);
  try {
    const sent = await toolbox.stream({
      ...call,
      body: body_base64 === undefined ? body : Buffer.from(body_base64, 'base64'),
      signal: AbortSignal.any([signal, late.signal]),
    });
    if (sent.outcome === 'failed') return sent;
    if (sent.outcome === 'refused') return { ...sent, proposal: sent.proposal ?? null };
    const { response, evidence, ...allowed } = sent;
    response.on('error', () => {});
    const [bytes, whole] = await readUpTo(response, max_bytes);
    const text = textOf(bytes, whole);
    return {
      ...allowed,
      status: response.statusCode ?? 0,
      headers: headerPairs(response.rawHeaders),
      body: text,
      body_base64: text === null ? bytes.toString('base64') : null,
      whole,
      evidence: await evidence,
    };
  } finally {
    clearTimeout(timer);
  }
}

export async function compare(
  toolbox: Toolbox,
  { as: names, ...call }: z.output<typeof Comparison>,
  signal: AbortSignal,
): Promise<z.input<typeof Compared>> {
  const answers = await compareAnswers(
    names,
    (as) => send(toolbox, { ...call, as }, signal),
    (sent) =>
      sent.outcome === 'answered'
        ? {
            ...sent,
            text: sent.body ?? Buffer.from(sent.body_base64 ?? '', 'base64').toString('latin1'),
          }
        : null,
  );
  return { answers };
}
