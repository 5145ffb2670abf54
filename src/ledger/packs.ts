// Sealing a small capture costs far more than its bytes do, so those of consecutive records are
// sealed as one pack: each one's length in four bytes, and then its content. The first one's item
// holds the pack, and has a byte more in its seed. Each other's item is empty, and its seed is its
// place in the pack. So a store counts, copies and destroys a class of them like any others.
import { InputError } from '../base/errors.js';
import { SEED_BYTES, seal, unseal } from './seal.js';
import type { Item, Store } from './store.js';

export class DamagedItem extends InputError {}

const PACK_BYTES = 65_536;
const LENGTH_BYTES = 4;
const PLACE_BYTES = 2;
const EMPTY = Buffer.alloc(0);

/** The meter that names the last pack to have been taken apart. A backup must not hold half of each form. */
export const SEPARATED = 'separated';

export interface Unsealed {
  readonly index: number;
  readonly content: Buffer;
}

const holdsPack = ({ seed }: Item): boolean => seed.length === SEED_BYTES + 1;
const placeOf = ({ seed }: Item): number => (seed.length === PLACE_BYTES ? seed.readUInt16BE() : 0);

function sealPack(vaultKey: Buffer, members: readonly Unsealed[], bytes: number): Item[] {
  const [first] = members as [Unsealed];
  if (members.length === 1) return [seal(vaultKey, first.index, first.content)];
  const pack = Buffer.allocUnsafe(bytes);
  let at = 0;
  for (const { content } of members) {
    at = pack.writeUInt32BE(content.length, at);
    at += content.copy(pack, at);
  }
  return members.map(({ index }, place) => {
    if (place === 0) return seal(vaultKey, index, pack, SEED_BYTES + 1);
    const seed = Buffer.allocUnsafe(PLACE_BYTES);
    seed.writeUInt16BE(place);
    return { index, seed, sealed: EMPTY };
  });
}

/** For attachments of one class, in order. */
export function sealInPacks(vaultKey: Buffer, all: readonly Unsealed[]): Item[] {
  const items: Item[] = [];
  let [start, bytes] = [0, 0];
  for (const [at, { index, content }] of all.entries()) {
    bytes += LENGTH_BYTES + content.length;
    const next = all[at + 1];
    if (next?.index === index + 1 && bytes + next.content.length < PACK_BYTES) continue;
    items.push(...sealPack(vaultKey, all.slice(start, at + 1), bytes));
    [start, bytes] = [at + 1, 0];
  }
  return items;
}

/** Opens a store's items, whether they are in packs or not. */
export class ItemOpener {
  readonly #store: Store;
  readonly #key: Buffer;
  #lastPack: readonly Unsealed[] = [];

  constructor(store: Store, vaultKey: Buffer) {
    this.#store = store;
    this.#key = vaultKey;
  }

  /** Null if it has been destroyed since it was read. Throws a `DamagedItem`. */
  async open(item: Item): Promise<Buffer | null> {
    const packed = (await this.#packOf(item))?.[placeOf(item)];
    if (packed) return packed.content;
    // Its pack may have been taken apart meanwhile.
    const alone = placeOf(item) === 0 ? item : await this.#store.item(item.index);
    return alone && this.#unseal(alone);
  }

  /** All the items of this one's pack, each sealed alone. None if it is in no pack. */
  async separated(item: Item): Promise<Item[]> {
    const pack = (await this.#packOf(item)) ?? [];
    return pack.map(({ index, content }) => seal(this.#key, index, content));
  }

  #unseal(item: Item): Buffer {
    try {
      return unseal(this.#key, item);
    } catch {
      throw new DamagedItem(
        `What the vault holds for record ${item.index} is damaged, or .remit/keys/vault is not its key. To read it, restore a backup into a new folder.`,
      );
    }
  }

  async #packOf(item: Item): Promise<readonly Unsealed[] | null> {
    const first = item.index - placeOf(item);
    const inPack = first !== item.index;
    if (inPack && this.#lastPack[0]?.index === first) return this.#lastPack;
    const holder = inPack ? await this.#store.item(first) : item;
    if (!holder || !holdsPack(holder)) return null;
    const bytes = this.#unseal(holder);
    const pack: Unsealed[] = [];
    for (let at = 0; at < bytes.length; ) {
      const start = at + LENGTH_BYTES;
      at = start + bytes.readUInt32BE(at);
      pack.push({ index: first + pack.length, content: bytes.subarray(start, at) });
    }
    this.#lastPack = pack;
    return pack;
  }
}
