// Finds which tests reach each mutant, and then looks among them for one that it fails.
const SLOWEST_TEST = 6000;
const limitOf = ({ time }) => Math.round(time * 4 + 700);

/** Runs a file's tests with no mutant. Those that fail or are slow here take no part. */
export async function cover(cell, file) {
  const { names = [], covers: loading = [] } = await cell.ask({ command: 'open', file });
  const tests = [];
  for (const [index, name] of names.entries()) {
    const ready = await cell.ask({ command: 'prepare', file, index });
    if (ready.fault) break;
    loading.push(...ready.covers);
    const job = { command: 'run', file, index, limit: SLOWEST_TEST, cover: true };
    const { fault, time, covers } = await cell.ask(job);
    if (!fault && covers.length > 0) tests.push({ file, index, name, time, covers });
  }
  cell.end();
  return { declared: names.length, loading, tests };
}

export class Hunt {
  #reaching = new Map();
  #loading = new Map();
  /** For each source file, the tests and test files that killed its latest mutants. */
  #killers = new Map();
  #unsteady = new Set();
  #fileOf;
  #budget;

  /** `budget` is the most test time, in milliseconds, to spend on a mutant in each of the two ways. */
  constructor(mutants, coverage, budget) {
    this.#budget = budget;
    this.#fileOf = new Map(mutants.map(({ id, file }) => [id, file]));
    const add = (map, id, item) => (map.get(id) ?? map.set(id, []).get(id)).push(item);
    for (const [file, { loading, tests }] of Object.entries(coverage)) {
      for (const id of new Set(loading)) add(this.#loading, id, { file, tests });
      for (const test of tests) {
        test.sources = new Set(test.covers.map((id) => this.#fileOf.get(id)));
        for (const id of test.covers) add(this.#reaching, id, test);
      }
    }
  }

  /** `passed` holds the tests that the mutant has already got through, and is added to. */
  async judge(cell, mutant, passed) {
    const { id } = mutant;
    if (!this.#reaching.has(id) && !this.#loading.has(id)) return { outcome: 'unreached' };
    const kill =
      (await this.#switched(cell, mutant, passed)) ?? (await this.#afresh(cell, mutant, passed));
    if (!kill) return { outcome: 'survived' };
    return { outcome: kill.fault === 'timeout' ? 'timeout' : 'killed', by: kill.by };
  }

  /** The cheapest first, favouring the latest killers and test files not yet tried. */
  #order(source, candidates) {
    const [killers, seen] = [this.#killers.get(source) ?? [], new Map()];
    const priced = candidates
      .toSorted((a, b) => a.time - b.time)
      .map((each) => {
        seen.set(each.file, (seen.get(each.file) ?? 0) + 1);
        const kills = killers.filter(({ file }) => file === each.file).length;
        const own = killers.some(({ key }) => key === keyOf(each))
          ? 0.05
          : Math.sqrt(seen.get(each.file));
        return { each, price: ((each.time + 3) * own) / (1 + kills) };
      });
    return priced.sort((a, b) => a.price - b.price).map(({ each }) => each);
  }

  async #search({ file: source, id }, candidates, passed, run) {
    const untried = (each) => !passed.has(keyOf(each)) && !this.#unsteady.has(keyOf(each));
    let left = this.#budget;
    for (const each of this.#order(source, candidates.filter(untried))) {
      if (each.time > left) continue;
      left -= each.time + 1;
      const [{ fault }, key] = [await run(each, id), keyOf(each)];
      if (!fault) passed.add(key);
      else if (!(await this.#passesWithout(each, run))) this.#unsteady.add(key);
      // An error that the last mutant left behind can fail a test once.
      else if (fault === 'timeout' || (await run(each, id)).fault) {
        const killers = [{ key, file: each.file }, ...(this.#killers.get(source) ?? [])];
        this.#killers.set(source, killers.slice(0, 40));
        return { fault, by: key };
      }
    }
  }

  /** A failure counts only if the test passes without the mutant, at worst in a new worker. */
  async #passesWithout(each, run) {
    if (!(await run(each)).fault) return true;
    return !(await run(each, undefined, true)).fault;
  }

  #switched(cell, mutant, passed) {
    return this.#search(
      mutant,
      this.#reaching.get(mutant.id) ?? [],
      passed,
      async (test, id, anew) => {
        const [{ file, index }, limit] = [test, limitOf(test)];
        if (anew) cell.end();
        await cell.ask({ command: 'prepare', file, index });
        return cell.ask({ command: 'run', file, index, limit, mutant: id }, limit + 4000);
      },
    );
  }

  /** For code that runs as a module loads. The tests are those that use the same source file. */
  #afresh(cell, mutant, passed) {
    const batches = (this.#loading.get(mutant.id) ?? []).map(({ file, tests: all }) => {
      const using = all.filter(({ sources }) => sources.has(mutant.file));
      const tests = (using.length > 0 ? using : all).filter(({ time }) => time < 300);
      const time = tests.reduce((sum, test) => sum + test.time, using.length > 0 ? 100 : 400);
      return { file, name: `${tests.length} tests, afresh`, time, tests };
    });
    return this.#search(mutant, batches, passed, (batch, id, anew) => {
      const tests = batch.tests.map((test) => ({ index: test.index, limit: limitOf(test) }));
      if (anew) cell.end();
      const job = { command: 'afresh', file: batch.file, tests, mutant: id };
      return cell.ask(job, limitOf(batch) + 15_000);
    });
  }
}

const keyOf = ({ file, index = '', name }) => `${file} ${index} ${name}`;
