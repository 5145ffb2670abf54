import { type Engagement, exists } from '../base/engagement.js';
import { InputError, messageOf } from '../base/errors.js';
import { fileFaults } from '../policy/roe/messages.js';
import { adoptAuthority } from './authority/adoption.js';
import { stopIfCopied } from './copy-guard.js';
import { Ledger } from './ledger.js';
import { describeStore, hasLedger, onServer, openStore } from './location.js';
import { unwritable } from './messages.js';
import { Notifier } from './outbox/notifier.js';
import { overdueWarning } from './overdue.js';
import { LedgerReader } from './reader.js';
import { isStoreFault, type Store } from './store.js';

export function requireEngagement(engagement: Engagement): void {
  if (exists(engagement)) return;
  const { message, fix } = fileFaults.noRoe(engagement.folder);
  throw new InputError(`${message.replace(/^t/, 'T')}. ${fix}`);
}

interface Opening {
  /** Does not first take up what other machines have authorized. */
  readonly urgent?: boolean;
  /** Words a failure of the store. */
  readonly say?: typeof unwritable | undefined;
}

/** The engagement's ledger, whose records reach its channels. */
export async function openLedger(
  engagement: Engagement,
  { urgent }: Opening = {},
): Promise<Ledger> {
  const ledger = await Ledger.open(engagement.private);
  try {
    // The channels are not told of this stop, since testing goes on in the original.
    await stopIfCopied(ledger, engagement.private);
    ledger.watchers.push(new Notifier(ledger, engagement.private));
    if (urgent) return ledger;
    await ledger.mend();
    await adoptAuthority(engagement, ledger);
  } catch (error) {
    await ledger.store.close();
    throw error;
  }
  return ledger;
}

/** For a reader that opens no ledger. If this fails, the reader finds the fault for itself. */
export async function catchUpWithTeam(engagement: Engagement): Promise<void> {
  if (onServer(engagement.private)) await withLedger(engagement, async () => {}).catch(() => {});
}

const warned = new Set<string>();

/** Once for each engagement in a process. */
async function warnOfOverdue({ folder }: Engagement, ledger: Ledger): Promise<void> {
  const warning = !warned.has(folder) && (await overdueWarning(ledger).catch(() => null));
  if (!warning) return;
  warned.add(folder);
  process.stderr.write(`remit: Warning: ${warning}\n`);
}

/** Runs `work` on the engagement's ledger, and turns the store's failures into a clear error. */
export async function withLedger<T>(
  engagement: Engagement,
  work: (ledger: Ledger) => Promise<T>,
  { say = unwritable, urgent = false }: Opening = {},
): Promise<T> {
  requireEngagement(engagement);
  const unrecordable = (error: unknown): InputError =>
    new InputError(say(engagement.private, error));
  const ledger = await openLedger(engagement, { urgent }).catch((error: unknown) => {
    throw unrecordable(error);
  });
  try {
    return await work(ledger);
  } catch (error) {
    throw isStoreFault(error) ? unrecordable(error) : error;
  } finally {
    if (!urgent) await warnOfOverdue(engagement, ledger);
    await ledger.close().catch(() => {});
  }
}

/**
 * Runs `work` on the store itself, and turns its failures into a clear error.
 * @package
 */
export async function withStore<T>(
  engagement: Engagement,
  work: (store: Store) => Promise<T>,
): Promise<T> {
  requireEngagement(engagement);
  const path = describeStore(engagement.private);
  if (!hasLedger(engagement.private)) {
    throw new InputError(`There is no ledger in ${path}. "remit authorize" starts one.`);
  }
  const unreadable = (error: unknown): DamagedStore =>
    new DamagedStore(
      `The ledger in ${path} cannot be read (${messageOf(error)}). Check its permissions, or restore it from a backup.`,
    );
  const store = await openStore(engagement.private).catch((error: unknown) => {
    throw unreadable(error);
  });
  try {
    return await work(store);
  } catch (error) {
    throw isStoreFault(error) || error instanceof SyntaxError ? unreadable(error) : error;
  } finally {
    await store.close();
  }
}

/** Runs `work` on a ledger that is only to be read. It needs no key, and never starts a ledger. */
export const withReader = <T>(
  engagement: Engagement,
  work: (ledger: LedgerReader) => Promise<T>,
): Promise<T> => withStore(engagement, (store) => work(new LedgerReader(store)));

export class DamagedStore extends InputError {}
