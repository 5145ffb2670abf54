import canonicalize from 'canonicalize';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { leafOf } from '../../src/records/leaf.js';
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

test('a record is written as canonical JSON, whatever keys the records before it had', () => {
  const value = fc.oneof(fc.jsonValue({ stringUnit: 'binary', maxDepth: 2 }), fc.constant());
  const fields = fc.dictionary(fc.constantFrom('a', 'B', 'é', '10', '9', 'time', 'z'), value);
  const property = fc.property(fc.constantFrom('one', 'two'), fields, (type, event) => {
    const stamp = { index: 1, time: 'now', prev: null };
    expect(leafOf({ ...event, type }, stamp)).toBe(canonicalize({ ...event, type, ...stamp }));
  });
  fc.assert(property, { seed: 8, numRuns: 2000 });
  for (const port of [80, 443]) {
    const leaf = leafOf({ type: 'flat', port, host: 'a"\u2028\ud800' }, { index: 2 });
    expect(leaf).toBe(`{"host":"a\\"\u2028\\ud800","index":2,"port":${port},"type":"flat"}`);
  }
});
