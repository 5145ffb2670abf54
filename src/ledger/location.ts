// Where an engagement's ledger is kept. There is only ever one, so that nobody can step around a
// stop or a budget by naming another store.
import { createPrivateKey } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../base/errors.js';
import { CheckpointSigner } from '../records/checkpoint.js';
import { keepFirst, LedgerKeys } from './keys.js';
import { type Store, StoreFault } from './store.js';

/** What `.remit/store.json` holds for a ledger in PostgreSQL. */
export interface Pointer {
  /** With no password. */
  readonly url: string;
  /** Its name in the database: the origin of its checkpoints. */
  readonly ledger: string;
}

export const sqlitePath = (privateFolder: string): string => join(privateFolder, 'ledger.db');
export const pointerPath = (privateFolder: string): string => join(privateFolder, 'store.json');
/** See postgres/last-seen.ts. */
export const lastSeenPath = (privateFolder: string): string => `${pointerPath(privateFolder)}-seen`;

export function withoutPassword(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : null;
  // A password with a "/", "?" or "#" in it would read as a part of the address, which is printed.
  if (
    !url ||
    !/^postgres(?:ql)?:$/.test(url.protocol) ||
    url.hash ||
    `${url.pathname}${url.search}`.includes('@')
  ) {
    throw new InputError(
      'The store is not a PostgreSQL URL. Write postgres://USER@HOST/DATABASE, and put the password in PGPASSWORD.',
    );
  }
  url.password = '';
  for (const key of [...url.searchParams.keys()])
    if (/password/i.test(key)) url.searchParams.delete(key);
  return url.href;
}

export function readPointer(privateFolder: string): Pointer | null {
  const path = pointerPath(privateFolder);
  if (!existsSync(path)) return null;
  try {
    const { url, ledger } = JSON.parse(readFileSync(path, 'utf8')) as Pointer;
    if (typeof ledger === 'string') return { url: withoutPassword(url), ledger };
  } catch {
    // The fault below says it.
  }
  throw new StoreFault(`${path} is damaged`);
}

/** The store that `--store` or the environment names. */
const named = (): string | undefined => process.env.REMIT_STORE || undefined;

/** The team's database, with its password if that was given. Undefined for SQLite. */
export const storeUrl = (privateFolder: string): string | undefined =>
  named() ?? readPointer(privateFolder)?.url;

export const hasLedger = (privateFolder: string): boolean =>
  existsSync(pointerPath(privateFolder)) || existsSync(sqlitePath(privateFolder));

/** The store in words that can be printed. */
export function describeStore(privateFolder: string): string {
  try {
    if (existsSync(sqlitePath(privateFolder)) && !existsSync(pointerPath(privateFolder)))
      return privateFolder;
    return withoutPassword(named() ?? readPointer(privateFolder)?.url ?? '');
  } catch {
    return privateFolder;
  }
}

export const onServer = (privateFolder: string): boolean =>
  describeStore(privateFolder) !== privateFolder;

/** Undefined for a folder that has no key, whose ledger can still be read and verified. */
export function signerIn(privateFolder: string): CheckpointSigner | undefined {
  const path = join(privateFolder, 'keys', 'ledger.pem');
  return existsSync(path) ? new CheckpointSigner(createPrivateKey(readFileSync(path))) : undefined;
}

interface Access {
  readonly signer: CheckpointSigner | undefined;
  readonly create?: boolean;
  readonly lastSeen?: string;
}

/** Without the ledger's own key, the store can only be read, and shows all that the database holds. */
export async function openPostgres(
  url: string,
  name: string,
  { signer, create = false, lastSeen }: Access,
): Promise<Store> {
  withoutPassword(url);
  const [{ PostgresStore }, { AuthenticatedStore }, { LastSeen }] = await Promise.all([
    import('./postgres/postgres-store.js'),
    import('./postgres/authenticated-store.js'),
    import('./postgres/last-seen.js'),
  ]);
  if (signer?.origin !== name) return PostgresStore.open(url, name, false);
  // Read first, so that it cannot be later than what the database then shows.
  const seen = new LastSeen(lastSeen);
  const database = await PostgresStore.open(url, name, create, signer.derive('write key'));
  return new AuthenticatedStore(database, signer, seen);
}

/**
 * Opens the engagement's store, and starts one where it has none.
 * @package
 */
export async function openStore(privateFolder: string): Promise<Store> {
  const [pointer, url] = [readPointer(privateFolder), named()];
  const lastSeen = lastSeenPath(privateFolder);
  if (pointer)
    return openPostgres(url ?? pointer.url, pointer.ledger, {
      signer: signerIn(privateFolder),
      lastSeen,
    });
  if (url === undefined)
    return (await import('./sqlite/store.js')).SqliteStore.open(sqlitePath(privateFolder));
  if (existsSync(sqlitePath(privateFolder))) {
    throw new StoreFault(
      'it is kept in SQLite, and another store was named. "remit store move" takes it there',
    );
  }
  const { signer } = new LedgerKeys(join(privateFolder, 'keys'), true);
  const ledger = signer.origin;
  const store = await openPostgres(url, ledger, { signer, create: true, lastSeen });
  keepFirst(
    pointerPath(privateFolder),
    `${JSON.stringify({ url: withoutPassword(url), ledger }, null, 2)}\n`,
  );
  return store;
}
