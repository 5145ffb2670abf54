import { expect, test } from 'vitest';
import { PassingMap } from '../../src/base/passing-map.js';

test('what stays keeps its value and its order, however much passes through', () => {
  const map = new PassingMap();
  for (let key = 0; key < 5000; key++) {
    map.set(key, -key);
    if (key % 2000 !== 1) map.delete(key);
  }
  expect([...map].flat()).toEqual([1, -1, 2001, -2001, 4001, -4001]);
  expect([map.get(2001), map.get(2002)]).toEqual([-2001, undefined]);
});
