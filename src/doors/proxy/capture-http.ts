// One HTTP exchange, noted as it passes.

import type { BodyLimit } from '../../gate/network/active-request.js';
import { packContent } from '../../records/content.js';
import type { Capture } from '../../records/evidence-events.js';
import { BodyTap } from './capture-body.js';
import type { Replacer } from './secret-replacer.js';

export class HttpCapture {
  readonly requestBody: BodyTap;
  readonly responseBody: BodyTap;
  /** Whether the response was relayed to its end. */
  whole = false;
  readonly #url: string;
  readonly #head: string;
  readonly #hide: Replacer | undefined;
  readonly #started = Date.now();
  #response: { head: string; status: number } | null = null;

  /** A request is noted as the tool wrote it. `hide` is for a secret that the tool itself had. */
  constructor(url: string, head: string, maxBody: number, hide?: Replacer) {
    this.#url = hide?.orWithheld(url) ?? url;
    this.#head = hide?.orWithheld(head) ?? head;
    this.#hide = hide;
    this.requestBody = new BodyTap(maxBody);
    this.responseBody = new BodyTap(maxBody);
  }

  /** An answer that is not HTTP has status 0 and no head, and is all body. */
  answered(status: number, head: string): void {
    this.#response = { status, head };
  }

  toCapture(of: number, host: string, limit: BodyLimit): Capture {
    const response = this.#response;
    const [asked, answered] = [this.requestBody.kept, this.responseBody.kept];
    const most = limit(this.#head, response?.head ?? '', [asked.length, answered.length]);
    const body = this.requestBody.upTo(most);
    const bytes = packContent({
      kind: 'http',
      url: this.#url,
      started: new Date(this.#started).toISOString(),
      ms: Math.max(Date.now() - this.#started, 0),
      cutShort: this.whole ? undefined : true,
      request: {
        head: this.#head,
        body:
          this.#hide && Buffer.isBuffer(body)
            ? Buffer.from(this.#hide.orWithheld(body.toString('latin1')), 'latin1')
            : body,
      },
      response: response && { head: response.head, body: this.responseBody.upTo(most) },
    });
    const sent = (): string => this.#head + asked;
    return {
      about: { kind: 'http', of, host, status: response?.status || undefined },
      bytes,
      received: { head: response?.head ?? '', body: answered, sent },
    };
  }
}
