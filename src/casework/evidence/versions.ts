// Things that are edited: each change appends a whole new version, as an attachment that is kept.
import type { Ledger, Transaction } from '../../ledger/ledger.js';

type Versioned = 'finding' | 'cleanup' | 'node' | 'service';

export async function latestVersions<T>(ledger: Ledger, type: Versioned): Promise<T[]> {
  const records = await ledger.recordsOfType(type);
  const latest = new Map(records.map(({ id, index }) => [id, index]));
  const versions = await Promise.all([...latest.values()].map((index) => ledger.attachment(index)));
  return versions.flatMap((bytes) => (bytes ? [JSON.parse(bytes.toString()) as T] : []));
}

export function appendVersion(
  ledger: Ledger,
  tx: Transaction,
  type: Versioned,
  version: { readonly id: string },
): number {
  const bytes = Buffer.from(JSON.stringify(version));
  const digest = ledger.keys.digestOfBytes(tx.next, bytes);
  return tx.append({ type, id: version.id, digest }, bytes);
}
