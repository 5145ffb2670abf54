// Fetches pages, scripts and maps as text, through the toolbox and within the limits.

import { codingsIn, decompress } from '../../base/content-encoding.js';
import { headerValues } from '../../base/http-head.js';
import type { Toolbox } from '../../doors/toolbox/toolbox.js';
import { LIMITS } from './limits.js';

export interface Unread {
  readonly url: string;
  readonly why: string;
  /** Nothing is lost by it: a dead link, a link that leaves the site, or a map that is not served. */
  readonly absent?: boolean;
  readonly status?: number;
  /** The proposal that waits for a person. */
  readonly proposal?: number | undefined;
}

export interface Fetched {
  readonly url: string;
  readonly text: string;
  readonly type: string;
  /** From the SourceMap header. */
  readonly map: string | undefined;
}

export interface FetchOptions {
  readonly action?: string | undefined;
  readonly signal?: AbortSignal | undefined;
  /** Waits for a person to answer a proposal. The request is then made again, once. */
  readonly wait?: ((proposal: number, url: string) => Promise<unknown>) | undefined;
}

/** Not `decodeBody`: minified scripts hold control characters, which that takes for binary data. */
function textOf(body: Buffer, codings: readonly string[]): string | null {
  try {
    return new TextDecoder().decode(decompress(body, codings, LIMITS.fileBytes));
  } catch {
    return null;
  }
}

export class Fetcher {
  readonly #toolbox: Toolbox;
  readonly #options: FetchOptions;
  #bytes = 0;

  constructor(toolbox: Toolbox, options: FetchOptions) {
    this.#toolbox = toolbox;
    this.#options = options;
  }

  #request(url: string) {
    const { action, signal } = this.#options;
    const signals = [AbortSignal.timeout(LIMITS.requestMs), ...(signal ? [signal] : [])];
    return this.#toolbox.request(
      { url, action, signal: AbortSignal.any(signals) },
      LIMITS.fileBytes,
    );
  }

  async get(url: string): Promise<Fetched | Unread | { readonly location: string }> {
    const { signal, wait } = this.#options;
    if (signal?.aborted) return { url, why: 'cancelled' };
    if (this.#bytes > LIMITS.totalBytes) return { url, why: 'the run has read its 128 MiB' };
    let answer = await this.#request(url);
    if (
      wait &&
      answer.outcome === 'refused' &&
      answer.reason === 'needs_approval' &&
      answer.proposal !== undefined
    ) {
      await wait(answer.proposal, url);
      answer = await this.#request(url);
    }
    if (answer.outcome === 'failed') return { url, why: answer.message };
    if (answer.outcome === 'refused')
      return { url, why: `[${answer.reason}] ${answer.message}`, proposal: answer.proposal };
    const { status, headers, body, whole } = answer;
    const fields = headers.flatMap((name, at) =>
      at % 2 ? [] : { name, value: headers[at + 1] ?? '' },
    );
    const head = { start: ['', '', ''], headers: fields } as const;
    const header = (name: string): string | undefined => headerValues(head, name)[0];
    const location = header('location');
    if (status >= 300 && status < 400 && location) return { location };
    if (status >= 300) return { url, why: `status ${status}`, status };
    if (!whole) return { url, why: 'cut off, or over 16 MiB' };
    const text = textOf(body, codingsIn(headerValues(head, 'content-encoding')));
    if (text === null)
      return { url, why: 'in an unreadable encoding, or over 16 MiB once decoded' };
    this.#bytes += text.length;
    return {
      url,
      text,
      type: header('content-type') ?? '',
      map: header('sourcemap') ?? header('x-sourcemap'),
    };
  }
}
