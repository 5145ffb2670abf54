import { createHash, createPublicKey, generateKeyPairSync, verify } from 'node:crypto';
import { expect, test } from 'vitest';
import { CheckpointSigner, openCheckpoint } from '../../src/records/checkpoint.js';
import {
  Frontier,
  leafHash,
  verifyConsistency,
  verifyInclusion,
} from '../../src/records/merkle.js';
import { jsonLines } from '../support/run.js';
import { testWithShared } from '../support/shared.js';

const bytes = (text) => Buffer.from(text ?? '', 'base64');
const sha256 = (...parts) =>
  parts.reduce((hash, part) => hash.update(part), createHash('sha256')).digest();

// The recursive definitions of RFC 9162 sections 2.1.1, 2.1.3.1 and 2.1.4.1.
const split = (count) => 2 ** Math.ceil(Math.log2(count) - 1);

function rootOf(leaves) {
  if (leaves.length < 2) return leaves.length ? sha256('\0', leaves[0]) : sha256();
  const k = split(leaves.length);
  return sha256('\x01', rootOf(leaves.slice(0, k)), rootOf(leaves.slice(k)));
}

function pathOf(index, leaves) {
  if (leaves.length === 1) return [];
  const k = split(leaves.length);
  const [left, right] = [leaves.slice(0, k), leaves.slice(k)];
  return index < k
    ? [...pathOf(index, left), rootOf(right)]
    : [...pathOf(index - k, right), rootOf(left)];
}

function proofOf(size, leaves, whole = true) {
  if (size === leaves.length) return whole ? [] : [rootOf(leaves)];
  const k = split(leaves.length);
  const [left, right] = [leaves.slice(0, k), leaves.slice(k)];
  return size <= k
    ? [...proofOf(size, left, whole), rootOf(right)]
    : [...proofOf(size - k, right, false), rootOf(left)];
}

const LEAVES = Array.from({ length: 35 }, (_, at) => `leaf ${at} é`);
const damaged = (proof) => [
  [...proof, sha256('x')],
  ...proof.flatMap((_, at) => [proof.with(at, sha256('x')), proof.toSpliced(at, 1)]),
];

test('appending to a stored frontier gives the root of the definition', () => {
  let tree = new Frontier();
  for (const [size, leaf] of LEAVES.entries()) {
    expect(tree.root()).toEqual(rootOf(LEAVES.slice(0, size)));
    tree = new Frontier(size, tree.pack());
    tree.append(leafHash(leaf));
  }
});

test('every proof verifies, and none does with a hash changed, dropped or added', () => {
  for (let size = 1; size <= LEAVES.length; size++) {
    const leaves = LEAVES.slice(0, size);
    const root = rootOf(leaves);
    for (let at = 0; at < size; at++) {
      const included = (proof) => verifyInclusion(at, size, leafHash(leaves[at]), proof, root);
      const oldRoot = rootOf(leaves.slice(0, at + 1));
      const consistent = (proof) => verifyConsistency(at + 1, size, proof, oldRoot, root);
      for (const [holds, proof] of [
        [included, pathOf(at, leaves)],
        [consistent, proofOf(at + 1, leaves)],
      ]) {
        expect(holds(proof)).toBe(true);
        expect(damaged(proof).some(holds)).toBe(false);
      }
    }
  }
});

testWithShared('the inclusion vectors', 'vectors/merkle-inclusion.jsonl', (text) => {
  for (const { leafIdx, treeSize, leafHash: leaf, proof, root, wantErr, desc } of jsonLines(text)) {
    expect(
      verifyInclusion(leafIdx, treeSize, bytes(leaf), (proof ?? []).map(bytes), bytes(root)),
      desc,
    ).toBe(!wantErr);
  }
});

testWithShared('the consistency vectors', 'vectors/merkle-consistency.jsonl', (text) => {
  for (const { size1, size2, root1, root2, proof, wantErr, desc } of jsonLines(text)) {
    expect(
      verifyConsistency(size1, size2, (proof ?? []).map(bytes), bytes(root1), bytes(root2)),
      desc,
    ).toBe(!wantErr);
  }
});

test('a checkpoint is a signed note that another verifier can read', () => {
  const newSigner = () => {
    const { privateKey } = generateKeyPairSync('ed25519');
    return [new CheckpointSigner(privateKey), createPublicKey(privateKey)];
  };
  const [signer, publicKey] = newSigner();
  const root = sha256('root');
  const note = signer.sign(7, root);
  const [text, signatureLine] = note.split('\n\n');
  const [dash, name, encoded] = signatureLine.trimEnd().split(' ');
  const typedKey = Buffer.concat([
    Buffer.from([1]),
    publicKey.export({ type: 'spki', format: 'der' }).subarray(-32),
  ]);
  const id = sha256(name, '\n', typedKey).subarray(0, 4);
  expect([dash, text]).toEqual(['—', `${name}\n7\n${root.toString('base64')}`]);
  expect(signer.verifierKey).toBe(`${name}+${id.toString('hex')}+${typedKey.toString('base64')}`);
  expect(bytes(encoded).subarray(0, 4)).toEqual(id);
  expect(verify(null, Buffer.from(`${text}\n`), publicKey, bytes(encoded).subarray(4))).toBe(true);

  expect(openCheckpoint(`${note}— witness.test AAAAAAAA\n`, signer.verifierKey)).toEqual({
    origin: name,
    size: 7,
    root,
  });
  expect(openCheckpoint(note.replace('\n7\n', '\n8\n'), signer.verifierKey)).toBe('bad_signature');
  expect(openCheckpoint(note, newSigner()[0].verifierKey)).toBe('other_key');
  expect(openCheckpoint(text, signer.verifierKey)).toBe('unreadable');
});
