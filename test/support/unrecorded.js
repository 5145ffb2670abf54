import { engagementAt } from '../../dist/base/engagement.js';
import { withLedger } from '../../dist/ledger/open.js';
import { scanRows } from '../../dist/ledger/store.js';

/**
 * Those of `paths` that no allowed record names by its digest. A record answers for one arrival.
 * Each digest has its own salt, so a long list is matched in groups, which `groupOf` gives.
 */
export const unrecorded = (folder, paths, groupOf = { path: () => '', record: () => '' }) =>
  withLedger(engagementAt(folder), async ({ store, keys }) => {
    const groups = new Map(paths.map((path) => [groupOf.path(path), []]));
    for (const path of paths) groups.get(groupOf.path(path)).push(path);
    for await (const rows of scanRows(store, 0)) {
      for (const record of rows.map(({ leaf }) => JSON.parse(leaf))) {
        if (record.reason !== 'ok' || record.stage !== 'request') continue;
        const group = groups.get(groupOf.record(record)) ?? [];
        const at = group.findIndex(
          (path) => keys.digest(record.index, path) === record.path_digest,
        );
        if (at >= 0) group.splice(at, 1);
      }
    }
    return [...groups.values()].flat();
  });
