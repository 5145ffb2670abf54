import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pathsOf } from '../../../src/casework/report/request-path.js';
import { decision } from '../../support/fill-ledger.js';
import { openGate } from '../../support/gate.js';

const SEGMENTS = [
  ...['api', 'users', 'reset', 'token', 'password', 'login.php', '.git', 'v2', '7', 'a1b2c3d4'],
  ...['123-45-6789', '4111111111111111', '9f86d081884c7d659a2feaa0c55ad015', 'eyJhbGciOiJI'],
  ...['ann@example.com', 'key="x', "'", '%0a', '?id=7', '-----BEGIN'],
];

test('a path is masked among others as it is alone', async () => {
  const { ledger } = (await openGate()).gate.state;
  const segments = fc.array(fc.constantFrom(...SEGMENTS), { minLength: 1, maxLength: 4 });
  const paths = fc.sample(segments, { numRuns: 1200, seed: 1 }).map((each) => `/${each.join('/')}`);
  const record = decision({ reason: 'out_of_scope' });
  const entries = await ledger.write((tx) =>
    paths.map((path) => ({ record: { ...record, index: tx.append(record, Buffer.from(path)) } })),
  );
  const alone = [];
  for (const entry of entries) alone.push(...(await pathsOf([entry], ledger)).values());
  expect([...(await pathsOf(entries, ledger)).values()]).toEqual(alone);
  expect(alone).toHaveLength(paths.length);
  expect(alone).toContain('/api');
  expect(alone.join()).not.toMatch(/123-45-6789|ann@|reset\/a1b2c3d4/);
});
