// Fills a ledger with records, without the traffic.
import { findEngagement } from '../../dist/base/engagement.js';
import { withLedger } from '../../dist/ledger/open.js';

export const decision = (fields) => ({
  type: 'decision',
  door: 'sandbox',
  actor: 'person',
  tool: 'ffuf',
  action: 'probe',
  stage: 'request',
  method: 'GET',
  host: 'app.lab.test',
  port: 443,
  path: '/',
  reason: 'ok',
  role: 'target',
  rule: 'app.lab.test',
  roe: null,
  ...fields,
});

export const append = (engagement, count, eventAt) =>
  withLedger(findEngagement(engagement.folder), async (ledger) => {
    for (let at = 0; at < count; ) {
      await ledger.write((turn) => {
        for (const end = Math.min(count, at + 10_000); at < end; at++)
          turn.append(eventAt(at, turn, ledger));
      });
    }
  });
