import type { Ledger } from '../../ledger/ledger.js';
import { latestVersions } from './versions.js';

/** Something that the test left on a target. Its text is masked before it is stored. */
export interface CleanupEntry {
  /** `C-1`. */
  readonly id: string;
  readonly host: string;
  readonly kind: 'account' | 'file' | 'other';
  readonly what: string;
  /** `handed_over` is left for the client to remove. */
  readonly state: 'open' | 'removed' | 'handed_over';
  readonly note?: string | undefined;
  readonly created: string;
  readonly updated: string;
}

export const readCleanup = (ledger: Ledger): Promise<CleanupEntry[]> =>
  latestVersions<CleanupEntry>(ledger, 'cleanup');
