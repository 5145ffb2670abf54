// A second ledger for one engagement would have its own budget, and would not hear of a stop.
import { existsSync } from 'node:fs';
import type { Engagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { readText } from '../../base/text-file.js';
import { readAnchor } from '../../ledger/authority/anchor.js';
import { readPointer, sqlitePath, storeUrl } from '../../ledger/location.js';
import { unwritable } from '../../ledger/messages.js';
import { isStoreFault } from '../../ledger/store.js';
import { Draft } from '../../policy/roe/draft.js';

function idIn(path: string): string | undefined {
  try {
    return new Draft(path, readText(path)).roe.engagement_id;
  } catch {
    // The check of authorization says what is wrong with the file.
    return undefined;
  }
}

/** Runs a folder's authorization, unless it is the first and the team's database has that ID. */
export async function asSoleLedger<T>(
  engagement: Engagement,
  roe: string,
  work: () => Promise<T>,
): Promise<T> {
  try {
    const [url, pointer] = [storeUrl(engagement.private), readPointer(engagement.private)];
    const settled = pointer
      ? readAnchor(engagement, [])
      : existsSync(sqlitePath(engagement.private));
    const id = url && !settled ? idIn(roe) : undefined;
    if (!url || !id) return await work();
    const { holdingEngagementId } = await import('../../ledger/postgres/admin.js');
    return await holdingEngagementId(url, id, pointer?.ledger, (taken) => {
      if (!taken) return work();
      throw new InputError(
        `That database already has a ledger for ${id}, and an engagement has only one. Run "remit store invite --out FILE" on a machine that uses it, and "remit join FILE" here.`,
      );
    });
  } catch (error) {
    throw isStoreFault(error) ? new InputError(unwritable(engagement.private, error)) : error;
  }
}
