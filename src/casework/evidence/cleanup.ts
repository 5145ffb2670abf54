// The register of what a test left on its targets.

import { InputError } from '../../base/errors.js';
import type { Ledger } from '../../ledger/ledger.js';
import { quote } from '../../policy/scope/messages.js';
import { parseTarget } from '../../policy/scope/target.js';
import { type CleanupEntry, readCleanup } from './cleanup-entry.js';
import { maskNote } from './secrets.js';
import { appendVersion } from './versions.js';

const MAX_TEXT = 2000;
const COUNTER = 'cleanup entries';

function masked(what: string, text: string): Promise<string> {
  if (!text.trim() || text.length > MAX_TEXT) {
    throw new InputError(`${what} must be 1 to ${MAX_TEXT} characters. Nothing was recorded.`);
  }
  return maskNote(text.trim());
}

export async function addCleanup(
  ledger: Ledger,
  entry: Pick<CleanupEntry, 'host' | 'kind' | 'what'>,
): Promise<CleanupEntry> {
  const target = parseTarget(entry.host);
  if (target.kind === 'malformed') {
    throw new InputError(
      `${quote(entry.host)} is not a host. Write: remit cleanup add app.acme.example "what was left".`,
    );
  }
  const what = await masked('What was left', entry.what);
  const known = new Set((await ledger.recordsOfType('cleanup')).map(({ id }) => id)).size;
  return ledger.write(
    (tx) => {
      // The meter numbers those that were added at the same moment.
      const number = Math.max(known, Number(tx.meter(COUNTER) ?? 0)) + 1;
      tx.setMeter(COUNTER, String(number));
      const added: CleanupEntry = {
        id: `C-${number}`,
        host: target.host,
        kind: entry.kind,
        what,
        state: 'open',
        created: tx.time,
        updated: tx.time,
      };
      appendVersion(ledger, tx, 'cleanup', added);
      return added;
    },
    { meters: [COUNTER] },
  );
}

/** Settles all of these entries, or none. */
export async function settleCleanup(
  ledger: Ledger,
  ids: readonly string[],
  state: 'removed' | 'handed_over',
  note?: string,
): Promise<CleanupEntry[]> {
  const all = await readCleanup(ledger);
  const entries = ids.map((id) => {
    const found = all.find((each) => each.id === `C-${id.replace(/^c-?/i, '')}`);
    if (found) return found;
    throw new InputError(
      `There is no entry ${quote(id)}, so nothing was changed. "remit cleanup list" shows them.`,
    );
  });
  const noted = note === undefined ? {} : { note: await masked('--note', note) };
  return ledger.write((tx) =>
    [...new Set(entries)].map((entry) => {
      const settled = { ...entry, ...noted, state, updated: tx.time };
      appendVersion(ledger, tx, 'cleanup', settled);
      return settled;
    }),
  );
}
