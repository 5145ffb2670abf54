import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalJson } from '../../src/base/canonical-json.js';
import { leafOf } from '../../src/records/leaf.js';
import { Frontier, leafHash } from '../../src/records/merkle.js';

test('a leaf is the canonical JSON of its record, and is hashed as any other', () => {
  const value = fc.oneof(fc.jsonValue(), fc.string({ unit: 'binary' }), fc.constant(undefined));
  const key = fc.constantFrom('a', 'B', 'time', 'é', '10', '9', 'z"');
  const event = fc.dictionary(key, value).map((fields) => ({ ...fields, type: 'any' }));
  const [quick, plain] = [new Frontier(), new Frontier()];
  const property = fc.property(event, fc.string({ unit: 'binary' }), (each, operator) => {
    const stamp = { index: quick.size, time: 'now', prev: '', operator };
    const leaf = leafOf(each, stamp);
    expect(leaf).toBe(canonicalJson({ ...each, ...stamp }));
    plain.append(leafHash(leaf));
    expect(quick.appendRecord(leaf)).toBe(leafHash(leaf).toString('base64'));
    expect(quick.root()).toEqual(plain.root());
  });
  fc.assert(property, { seed: 8, numRuns: 1000 });
});
