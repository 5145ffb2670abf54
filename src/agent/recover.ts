// What became of a call whose run died. Nothing is sent unrecorded, so the ledger can tell.
import { readProposal } from '../control/approvals/approvals.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Engagement } from '../ledger/private-file.js';
import type { LedgerRecord } from '../records/events.js';
import type { Call } from './moves.js';

export type Recovery =
  | { readonly recovery: 'again' | 'lost' | 'interrupted' }
  | { readonly recovery: 'captured'; readonly evidence: number };

const methodOf = ({ method = 'GET' }: { method?: string | undefined }) => method.toUpperCase();

/** The same for two calls that would do the same to a target, whatever they are declared as. */
export const effectOf = (call: Call): string =>
  JSON.stringify(call.name === 'command' ? call.command : [methodOf(call), call.url, call.body]);

async function proposes(engagement: Engagement, id: number, call: Call): Promise<boolean> {
  const { command, request, intact } = await readProposal(engagement, id);
  const effect = command ?? (request && [methodOf(request), request.url, request.body]);
  return !intact || JSON.stringify(effect) === effectOf(call);
}

export async function recoveryOf(
  engagement: Engagement,
  ledger: Ledger,
  step: number,
  call: Call,
): Promise<Recovery> {
  let approved = false;
  let sent = false;
  /** The run that used the approval, and its decisions. */
  const sources = new Set<number | undefined>();
  for await (const rows of ledger.scan(step)) {
    for (const { leaf } of rows) {
      const record = JSON.parse(leaf) as LedgerRecord;
      if (record.type === 'approval_used' && (await proposes(engagement, record.proposal, call))) {
        approved = true;
        sources.add(record.run);
      } else if (record.type === 'decision' && record.door === 'run' && !record.advisory) {
        sent ||= record.reason === 'ok';
        if (call.name === 'request' && sources.has(record.run)) sources.add(record.index);
      } else if (record.type === 'capture' && sources.has(record.of)) {
        return { recovery: 'captured', evidence: record.index };
      }
    }
  }
  return { recovery: approved ? 'lost' : sent ? 'interrupted' : 'again' };
}
