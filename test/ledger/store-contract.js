import { expect, test } from 'vitest';

const headOf = (size) => ({
  size,
  frontier: Buffer.alloc(32, size),
  last: `hash ${size}`,
  time: 1.8e12 + size,
});

function append(store, count, more = {}) {
  return store.transact({ controlFrom: 0 }, ({ head }) => ({
    rows: Array.from({ length: count }, (_, at) => head.size + at).map((index) => ({
      index,
      leaf: `é${index}`,
      control: index % 3 === 0,
      filed: index % 2 ? 'odd' : null,
    })),
    head: headOf(head.size + count),
    ...more,
  }));
}

const indexes = (rows) => rows.map(({ index }) => index);

/** What every `Store` must do. `fresh` gives a function that connects to one new, empty store. */
export function storeContract(fresh) {
  test('keeps rows, the head and checkpoints for the next connection', async () => {
    const connect = await fresh();
    const first = await connect();
    expect(await first.head()).toEqual({ size: 0, frontier: Buffer.alloc(0), last: '', time: 0 });
    expect(await first.lastCheckpoint()).toBeNull();
    await append(first, 4, { checkpoint: { size: 4, note: 'four' } });
    await append(first, 4, { checkpoint: { size: 8, note: 'eight' } });
    await append(first, 0, { checkpoint: { size: 8, note: 'again' } });
    await first.close();

    const store = await connect();
    expect(await store.head()).toEqual(headOf(8));
    expect(await store.rows({ from: 3, limit: 1 })).toEqual([
      { index: 3, leaf: 'é3', control: true, filed: 'odd' },
    ]);
    expect(indexes(await store.rows({ from: 2, limit: 2, filed: 'odd' }))).toEqual([3, 5]);
    expect(indexes(await store.rows({ from: 5, limit: 3, backwards: true }))).toEqual([5, 4, 3]);
    expect(indexes(await store.rows({ from: 1, limit: 9, controlOnly: true }))).toEqual([3, 6]);
    expect(await store.checkpoints(0, 1)).toEqual([{ size: 4, note: 'four' }]);
    expect(await store.lastCheckpoint()).toEqual({ size: 8, note: 'eight' });
  });

  test("shows a transaction another connection's control rows and meters", async () => {
    const connect = await fresh();
    const [one, two] = [await connect(), await connect()];
    await append(one, 7, {
      meters: new Map([
        ['a', '1'],
        ['b', '2'],
      ]),
    });
    await two.transact({ controlFrom: 3, meters: ['a', 'c'] }, ({ head, control, meters }) => {
      expect([indexes(control), [...meters]]).toEqual([[3, 6], [['a', '1']]]);
      return { rows: [], head };
    });
  });

  test('commits all of a change or none, and never replaces a row', async () => {
    const store = await (await fresh())();
    await append(store, 1);
    const rows = [1, 0].map((index) => ({ index, leaf: 'other', control: false, filed: null }));
    await expect(append(store, 2, { rows })).rejects.toThrow();
    await expect(store.transact({ controlFrom: 0 }, () => JSON.parse('{'))).rejects.toThrow(
      SyntaxError,
    );
    await append(store, 1);
    expect((await store.rows({ from: 0, limit: 9 })).map(({ leaf }) => leaf)).toEqual(['é0', 'é1']);
  });

  test('keeps what is attached to a record', async () => {
    const store = await (await fresh())();
    const item = { index: 1, seed: Buffer.alloc(32, 7), sealed: Buffer.from([0, 255]) };
    await append(store, 2, { items: [item] });
    expect([await store.item(0), await store.item(1)]).toEqual([null, item]);
  });

  test('reseals an item in its class, and brings back none that is gone', async () => {
    const store = await (await fresh())();
    const item = { index: 1, seed: Buffer.of(0, 1), sealed: Buffer.alloc(0) };
    await append(store, 2, { items: [item], classes: new Map([[1, 'public']]) });
    expect(await store.item(1)).toEqual(item);
    const resealed = [0, 1].map((index) => ({ index, seed: Buffer.of(7), sealed: Buffer.of(8) }));
    await append(store, 0, { resealed });
    expect(await store.items(-1)).toEqual([{ ...resealed[1], class: 'public' }]);
  });

  test('gives the items that are asked for, in order', async () => {
    const store = await (await fresh())();
    const items = [0, 1, 2, 4].map((index) => ({
      index,
      seed: Buffer.of(1),
      sealed: Buffer.of(2),
    }));
    await append(store, 5, { items });
    expect(indexes(await store.items(-1, [4, 3, 0, 2]))).toEqual([0, 2, 4]);
    expect(indexes(await store.items(0, [0, 1]))).toEqual([1]);
  });

  test("finds refusals, whatever a tool's words in them say", async () => {
    const store = await (await fresh())();
    const leaves = [
      { reason: 'ok', type: 'decision' },
      { message: '"reason":"ok"', reason: 'out_of_scope', type: 'decision' },
      { message: '"type":"decision"', reason: 'stopped', type: 'cut' },
      { message: '"reason":"ok"', reason: 'out_of_scope', type: 'decision' },
      { message: '"reason":"ok"', reason: 'out_of_scope', type: 'decision' },
    ].map((record) => JSON.stringify(record));
    const rows = leaves.map((leaf, index) => ({ index, leaf, control: false, filed: null }));
    await append(store, 5, { rows });
    const refusals = async (query) => indexes(await store.rows({ ...query, refused: true }));
    expect(await refusals({ from: 0, limit: 9 })).toEqual([1, 3, 4]);
    expect(await refusals({ from: 3, limit: 1, backwards: true })).toEqual([3]);
  });

  test('destroys items by index and by class, in one commit with their record', async () => {
    const connect = await fresh();
    const [store, other] = [await connect(), await connect()];
    const all = [0, 1, 2, 3, 4];
    const items = all.map((index) => ({ index, seed: Buffer.alloc(32), sealed: Buffer.alloc(1) }));
    const classes = () => Promise.all(all.map((index) => other.classOf(index)));
    const given = { 1: 'public', 2: 'redacted', 3: 'redacted', 4: 'public', 9: 'public' };
    const mapOf = (each) => new Map(Object.entries(each).map(([at, name]) => [Number(at), name]));
    await append(store, 5, { items, classes: mapOf(given) });
    await append(store, 1, { classes: mapOf({ 4: 'restricted' }) });
    await other.transact({ controlFrom: 0, census: true }, ({ head, census }) => {
      expect(Object.fromEntries(census)).toEqual({ restricted: 2, redacted: 2, public: 1 });
      return { rows: [], head };
    });

    const destroy = { items: [2], classes: ['restricted'] };
    await expect(append(store, 1, { destroy, items: [items[1]] })).rejects.toThrow();
    expect(await classes()).toEqual(['restricted', 'public', 'redacted', 'redacted', 'restricted']);
    await append(store, 1, { destroy });
    await other.scrub();
    expect(await classes()).toEqual([null, 'public', null, 'redacted', null]);
    expect([await store.item(0), await store.item(1)]).toEqual([null, items[1]]);
    expect((await store.head()).size).toBe(7);
  });

  test('has writers take turns', async () => {
    const connect = await fresh();
    const stores = await Promise.all([connect(), connect(), connect()]);
    await Promise.all(Array.from({ length: 30 }, (_, at) => append(stores[at % 3], 2)));
    expect(indexes(await stores[0].rows({ from: 0, limit: 99 }))).toEqual([...Array(60).keys()]);
  });
}
