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
    if (!fault) tests.push({ file, index, name, time, covers });
  }
  cell.end();
  return { declared: names.length, loading, tests };
}

export class Hunt {
  #reaching = new Map();
  #loading = new Map();
  /** For each source file, the tests that killed its latest mutants. */
  #killers = new Map();
  #unsteady = new Set();
  #mutants;
  #budget;

  /** `budget` is the most test time, in milliseconds, to spend on a mutant in each of the two ways. */
  constructor(mutants, coverage, budget) {
    this.#mutants = mutants;
    this.#budget = budget;
    const fileOf = new Map(mutants.map(({ id, file }) => [id, file]));
    const add = (map, id, item) => (map.get(id) ?? map.set(id, []).get(id)).push(item);
    for (const [file, { loading, tests }] of Object.entries(coverage)) {
      for (const id of new Set(loading)) add(this.#loading, id, { file, tests });
      for (const test of tests) for (const id of test.covers) add(this.#reaching, id, test);
    }
    // A test is about a source file so far as it reaches code there that few others do.
    for (const test of Object.values(coverage).flatMap(({ tests }) => tests)) {
      test.focus = new Map();
      for (const id of test.covers) {
        const [source, share] = [fileOf.get(id), 1 / this.#reaching.get(id).length];
        test.focus.set(source, (test.focus.get(source) ?? 0) + share);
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

  /** First the quick tests that are about this file, and those that killed its latest mutants. */
  #order(source, candidates) {
    const killers = this.#killers.get(source) ?? [];
    const priced = candidates.map((each) => {
      const kills = killers.filter((key) => key === keyOf(each)).length;
      const promise = (each.focus.get(source) + 0.01) * (1 + 2 * kills);
      return { each, price: Math.sqrt(each.time + 5) / promise };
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
      // A busy machine, or an error that the last mutant left behind, can fail a test once.
      else if ((await run(each, id)).fault) {
        const killers = [key, ...(this.#killers.get(source) ?? [])];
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

  /** The tests that reach code inside the mutant; failing any, those that use its file or no file. */
  #testsAbout({ file, line, original }) {
    const last = line + original.split('\n').length - 1;
    const inside = this.#mutants.filter(
      (one) => one.file === file && one.line >= line && one.line <= last,
    );
    const near = new Set(inside.flatMap(({ id }) => this.#reaching.get(id) ?? []));
    return (test) =>
      near.size > 0 ? near.has(test) : test.focus.has(file) || test.focus.size === 0;
  }

  /** For code that runs as a module loads. */
  #afresh(cell, mutant, passed) {
    const isAbout = this.#loading.has(mutant.id) && this.#testsAbout(mutant);
    const batches = (this.#loading.get(mutant.id) ?? []).flatMap(({ file, tests: all }) => {
      const tests = all.filter((test) => isAbout(test) && test.time < 600);
      const time = tests.reduce((sum, test) => sum + test.time, 100);
      const focus = tests.reduce((sum, test) => sum + (test.focus.get(mutant.file) ?? 0), 0);
      const name = `${tests.length} tests, afresh`;
      return tests.length > 0
        ? { file, name, time, tests, focus: new Map([[mutant.file, focus]]) }
        : [];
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
