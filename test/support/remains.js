import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';

/** Read by another process: closing a database's file here would drop this one's locks on it. */
const bytesOf = (path) => execFileSync('cat', [path], { maxBuffer: 2 ** 30 });

/** The needles that are in any byte of any file below `folder`. */
export function foundIn(folder, needles) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => bytesOf(join(entry.parentPath, entry.name)));
  return needles.filter((needle) => files.some((bytes) => bytes.includes(needle)));
}

/** The seed of each of these items or of its pack, and the start and end of its ciphertext. */
export async function tracesOf(store, ids) {
  const holderOf = async (id) => {
    const item = await store.item(id);
    return item.sealed.length > 0 ? item : store.item(id - item.seed.readUInt16BE());
  };
  const items = await Promise.all(ids.map(holderOf));
  return items.flatMap(({ seed, sealed }) => [seed, sealed.subarray(0, 12), sealed.subarray(-12)]);
}
