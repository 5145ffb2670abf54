// Destroys every restricted item of a store, as `remit close` does, and times each part.
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SqliteStore } from '../dist/ledger/sqlite/store.js';

const BATCH = 10_000;
const leaf = 'x'.repeat(250);

async function seconds(work) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

async function measure(count) {
  const folder = mkdtempSync(join(tmpdir(), 'bench-'));
  const path = join(folder, 'ledger.db');
  const store = await SqliteStore.open(path);
  const change = (make) => store.transact({ controlFrom: count }, make);
  try {
    const sealed = randomBytes(400);
    const fill = await seconds(async () => {
      for (let from = 0; from < count; from += BATCH) {
        const indexes = Array.from({ length: BATCH }, (_, at) => from + at);
        await change(({ head }) => ({
          rows: indexes.map((index) => ({ index, leaf, control: false, filed: null })),
          items: indexes.map((index) => ({ index, seed: sealed.subarray(0, 32), sealed })),
          classes: new Map([[from, 'redacted']]),
          head: { ...head, size: from + BATCH },
        }));
      }
    });
    const megabytes = statSync(path).size / 1e6;
    const destroy = { items: [], classes: ['restricted'] };
    const remove = await seconds(() => change(({ head }) => ({ rows: [], head, destroy })));
    const scrub = await seconds(() => store.scrub());
    if ((await store.item(1)) || !(await store.item(0))) throw new Error('the wrong items went');
    const figures = [megabytes, fill, remove, scrub, (remove + scrub) / fill];
    console.log(
      `| ${count.toLocaleString('en')} | ${figures.map((each) => each.toFixed(1)).join(' | ')} |`,
    );
  } finally {
    await store.close();
    rmSync(folder, { recursive: true });
  }
}

export async function run() {
  console.log('| Items | Store, MB | Writing, s | Deleting, s | Erasing, s | Against writing |');
  console.log('| --- | --- | --- | --- | --- | --- |');
  for (const count of [100_000, 1_000_000]) await measure(count);
}
