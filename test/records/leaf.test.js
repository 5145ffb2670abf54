import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Frontier, leafHash } from '../../src/records/merkle.js';

test('a record is hashed as any other leaf', () => {
  const [quick, plain] = [new Frontier(), new Frontier()];
  const property = fc.property(fc.string({ unit: 'binary' }), (leaf) => {
    plain.append(leafHash(leaf));
    expect(quick.appendRecord(leaf)).toBe(leafHash(leaf).toString('base64'));
    expect(quick.root()).toEqual(plain.root());
  });
  fc.assert(property, { seed: 8, numRuns: 1000 });
});
