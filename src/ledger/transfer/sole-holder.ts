import { InputError } from '../../base/errors.js';
import type { Store } from '../store.js';
import { printableName, SQLITE } from './places.js';

/** Runs `work`, unless `place` has the engagement ID of `source` in a ledger other than `origin`. */
export async function asSoleHolder<T>(
  source: Store,
  place: string,
  origin: string,
  work: () => Promise<T>,
): Promise<T> {
  if (place === SQLITE) return work();
  const [latest] = await source.rows({
    from: (await source.head()).size,
    limit: 1,
    backwards: true,
    filed: 'authorization',
  });
  if (!latest) return work();
  const { engagement_id: id } = JSON.parse(latest.leaf) as { engagement_id: string };
  const { holdingEngagementId } = await import('../postgres/admin.js');
  return holdingEngagementId(place, id, origin, (taken) => {
    if (!taken) return work();
    throw new InputError(
      `${printableName(place)} already has another ledger for ${id}, and an engagement has only one, so nothing was changed. Choose another database, or use that ledger with "remit join".`,
    );
  });
}
