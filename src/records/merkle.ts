// The Merkle tree of RFC 9162 section 2.1, with SHA-256.
import { hash } from 'node:crypto';

const sha256 = (data: string | Buffer): Buffer => hash('sha256', data, 'buffer');

export const leafHash = (leaf: string): Buffer => sha256(`\0${leaf}`);

const pair = Buffer.alloc(65, 1);

function nodeHash(left: Buffer, right: Buffer): Buffer {
  left.copy(pair, 1);
  right.copy(pair, 33);
  return sha256(pair);
}

const odd = (value: number): boolean => value % 2 === 1;
const half = (value: number): number => Math.floor(value / 2);

/** `nodeHash` on hashes held as Latin-1 text, which costs far less to make than a Buffer. */
function joined(left: string, right: string): string {
  pair.write(left + right, 1, 'latin1');
  return hash('sha256', pair, 'binary');
}

/** The roots of the full subtrees along a tree's right edge: all that appending needs. */
export class Frontier {
  size: number;
  readonly #roots: string[] = [];

  constructor(size = 0, packed: Buffer = Buffer.alloc(0)) {
    this.size = size;
    const text = packed.toString('latin1');
    for (let at = 0; at < text.length; at += 32) this.#roots.push(text.slice(at, at + 32));
  }

  append(leaf: Buffer): void {
    this.#add(leaf.toString('latin1'));
  }

  /** Appends a record, and gives its leaf hash in base64. */
  appendRecord(leaf: string): string {
    const node = hash('sha256', `\0${leaf}`, 'binary');
    this.#add(node);
    pair.write(node, 1, 'latin1');
    return pair.toString('base64', 1, 33);
  }

  root(): Buffer {
    if (this.#roots.length === 0) return sha256('');
    return Buffer.from(
      this.#roots.reduceRight((right, left) => joined(left, right)),
      'latin1',
    );
  }

  pack(): Buffer {
    return Buffer.from(this.#roots.join(''), 'latin1');
  }

  #add(leaf: string): void {
    let node = leaf;
    for (let size = this.size; odd(size); size = half(size))
      node = joined(this.#roots.pop() as string, node);
    this.#roots.push(node);
    this.size++;
  }
}

/**
 * Walks a proof from node `start` of a level whose last node is `end`, saying on which side each
 * hash joins. False if the proof is not exactly as long as the tree is high.
 */
function climb(
  start: number,
  end: number,
  proof: readonly Buffer[],
  join: (sibling: Buffer, onLeft: boolean) => void,
): boolean {
  let [node, last] = [start, end];
  for (const sibling of proof) {
    if (last === 0 || sibling.length !== 32) return false;
    const onLeft = odd(node) || node === last;
    join(sibling, onLeft);
    while (onLeft && !odd(node) && node !== 0) [node, last] = [half(node), half(last)];
    [node, last] = [half(node), half(last)];
  }
  return last === 0;
}

/** RFC 9162 section 2.1.3.2: whether `leaf` (a leaf hash) is at `index` in the tree. */
export function verifyInclusion(
  index: number,
  size: number,
  leaf: Buffer,
  proof: readonly Buffer[],
  root: Buffer,
): boolean {
  if (!(index >= 0 && index < size) || leaf.length !== 32) return false;
  let node = leaf;
  const whole = climb(index, size - 1, proof, (sibling, onLeft) => {
    node = onLeft ? nodeHash(sibling, node) : nodeHash(node, sibling);
  });
  return whole && node.equals(root);
}

/** RFC 9162 section 2.1.4.2: whether the new tree only added to the old, non-empty one. */
export function verifyConsistency(
  oldSize: number,
  newSize: number,
  proof: readonly Buffer[],
  oldRoot: Buffer,
  newRoot: Buffer,
): boolean {
  if (!(oldSize > 0 && oldSize <= newSize)) return false;
  if (oldSize === newSize) return proof.length === 0 && oldRoot.equals(newRoot);
  let [node, last] = [oldSize - 1, newSize - 1];
  while (odd(node)) [node, last] = [half(node), half(last)];
  const [seed, ...rest] = node === 0 ? [oldRoot, ...proof] : proof;
  if (seed?.length !== 32) return false;
  let [before, after] = [seed, seed];
  const whole = climb(node, last, rest, (sibling, onLeft) => {
    if (onLeft) before = nodeHash(sibling, before);
    after = onLeft ? nodeHash(sibling, after) : nodeHash(after, sibling);
  });
  return whole && before.equals(oldRoot) && after.equals(newRoot);
}

/** The subtrees, as `[from, to)`, whose roots are the path of a leaf: RFC 9162 section 2.1.3.1. */
function siblings(index: number, from: number, to: number): [number, number][] {
  if (to - from < 2) return [];
  let left = 1;
  while (left * 2 < to - from) left *= 2;
  const middle = from + left;
  return index < middle
    ? [...siblings(index, from, middle), [middle, to]]
    : [...siblings(index, middle, to), [from, middle]];
}

/** Makes the inclusion proofs of some leaves in one pass over all of them. */
export class InclusionPaths {
  readonly #size: number;
  readonly #subtrees = new Map<string, { from: number; to: number; tree: Frontier }>();
  #next = 0;

  constructor(indexes: readonly number[], size: number) {
    this.#size = size;
    for (const [from, to] of indexes.flatMap((index) => siblings(index, 0, size))) {
      this.#subtrees.set(`${from},${to}`, { from, to, tree: new Frontier() });
    }
  }

  append(leaf: Buffer): void {
    const at = this.#next++;
    for (const { from, to, tree } of this.#subtrees.values()) {
      if (at >= from && at < to) tree.append(leaf);
    }
  }

  of(index: number): Buffer[] {
    return siblings(index, 0, this.#size).flatMap(
      (range) => this.#subtrees.get(range.join())?.tree.root() ?? [],
    );
  }
}
