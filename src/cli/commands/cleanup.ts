import { findEngagement } from '../../base/engagement.js';
import { addCleanup, settleCleanup } from '../../casework/evidence/cleanup.js';
import { type CleanupEntry, readCleanup } from '../../casework/evidence/cleanup-entry.js';
import { cleanupLines } from '../../casework/report/retention.js';
import { withLedger } from '../../ledger/open.js';
import { type Common, oneOf } from '../options.js';
import { EXIT, print, printJson } from '../output.js';

function show(flags: Common, entries: readonly CleanupEntry[], none = ''): number {
  if (flags.json) printJson(entries);
  else print(...(entries.length > 0 ? cleanupLines(entries) : [none]));
  return EXIT.yes;
}

export async function add(
  flags: Common & { kind: string },
  host: string,
  what: string,
): Promise<number> {
  const kind = oneOf('--kind', flags.kind, ['account', 'file', 'other']) as CleanupEntry['kind'];
  const entry = await withLedger(findEngagement(flags.engagement), (ledger) =>
    addCleanup(ledger, { host, kind, what }),
  );
  if (!flags.json) return show(flags, [entry]);
  printJson(entry);
  return EXIT.yes;
}

export async function list(flags: Common & { open?: boolean }): Promise<number> {
  const all = await withLedger(findEngagement(flags.engagement), readCleanup);
  return flags.open
    ? show(
        flags,
        all.filter(({ state }) => state === 'open'),
        'Nothing is open.',
      )
    : show(flags, all, 'The register is empty. "remit cleanup add HOST WHAT" adds to it.');
}

export async function done(
  flags: Common & { handedOver?: boolean; note?: string },
  ids: string[],
): Promise<number> {
  const state = flags.handedOver ? 'handed_over' : 'removed';
  const settled = await withLedger(findEngagement(flags.engagement), (ledger) =>
    settleCleanup(ledger, ids, state, flags.note),
  );
  return show(flags, settled);
}
