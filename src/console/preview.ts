// The report, for a frame of the page. A frame sends no token, so it is fetched once, by a ticket.
import type { Engagement } from '../base/engagement.js';
import { newToken } from '../base/listen.js';
import { gatherReport } from '../casework/report/model/report.js';
import { renderHtml } from '../casework/report/render/html.js';
import { withLedger } from '../ledger/open.js';
import { PREVIEW_HEADERS } from './headers.js';

export const PREVIEW_PATH = '/preview';
const TICKET_MS = 60_000;

export class Previews {
  readonly #waiting = new Map<string, string>();

  /** Writes no file. */
  async make(engagement: Engagement): Promise<{ url: string }> {
    const report = await withLedger(engagement, (ledger) => gatherReport(engagement, ledger));
    const ticket = newToken();
    this.#waiting.set(ticket, renderHtml(report));
    setTimeout(() => this.#waiting.delete(ticket), TICKET_MS).unref();
    return { url: `${PREVIEW_PATH}?${new URLSearchParams({ ticket })}` };
  }

  take(ticket = ''): Response {
    const html = this.#waiting.get(ticket);
    this.#waiting.delete(ticket);
    return new Response(html ?? 'Preview the report again from the console.', {
      status: html === undefined ? 404 : 200,
      headers: PREVIEW_HEADERS,
    });
  }
}
