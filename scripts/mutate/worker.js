// Runs one test at a time, with one mutant switched on or with none.
import { join } from 'node:path';
import { newSuite, now, vi } from './stand-in.js';

const [later, cancel] = [setTimeout, clearTimeout];
const elapsed = performance.now.bind(performance);
/** The instrumented code reads its switch from here, and writes its coverage here. */
const stryker = { hitLimit: 20_000_000 };
globalThis.__stryker__ = stryker;

const loaded = new Map();
let [loads, fail] = [0, () => {}];
for (const event of ['uncaughtException', 'unhandledRejection']) process.on(event, (e) => fail(e));

/** Gives what went wrong, or nothing. */
function attempt(work, limit) {
  return new Promise((resolve) => {
    const timer = later(resolve, limit, 'timeout');
    const end = (result) => {
      cancel(timer);
      resolve(result);
    };
    fail = (error) => end(`failed: ${String(error?.message).slice(0, 200)}`);
    work().then(() => end(), fail);
  });
}

async function load(file) {
  Object.assign(now, { tests: [], suite: newSuite() });
  await import(`${join(process.argv[2], file)}.mjs?${loads++}`);
  return { tests: now.tests, started: [] };
}

const suitesOf = (suite) => (suite ? [...suitesOf(suite.parent), suite] : []);

async function start({ started }, { suite }) {
  for (const each of suitesOf(suite).filter((one) => !started.includes(one))) {
    started.push(each);
    for (const hook of each.before) {
      const undo = await hook();
      if (typeof undo === 'function') each.after.push(undo);
    }
  }
}

async function runTest({ body, suite }, limit) {
  const [finish, suites] = [[], suitesOf(suite)];
  now.finish = finish;
  let fault = await attempt(async () => {
    for (const hook of suites.flatMap(({ each }) => each)) await hook();
    await body({ onTestFinished: (hook) => finish.push(hook) });
  }, limit);
  now.finish = [];
  for (const hook of [...finish, ...suites.flatMap(({ afterEach }) => afterEach)].reverse()) {
    const more = await attempt(async () => hook(), fault ? 200 : limit);
    fault ??= more;
  }
  vi.useRealTimers();
  return fault;
}

const covering = async (work) => {
  stryker.currentTestId = 'now';
  stryker.mutantCoverage ??= { static: {}, perTest: {} };
  stryker.mutantCoverage.perTest = {};
  const result = await work();
  return { ...result, covers: Object.keys(stryker.mutantCoverage.perTest.now ?? {}) };
};

async function withMutant(mutant, work) {
  Object.assign(stryker, { activeMutant: mutant, hitCount: 0 });
  const result = await work();
  stryker.activeMutant = undefined;
  return result;
}

const COMMANDS = {
  /** Loads a file. What it covers in loading cannot be switched later. */
  open: ({ file }) =>
    covering(async () => {
      if (!loaded.has(file)) loaded.set(file, await load(file));
      return { names: loaded.get(file).tests.map(({ name }) => name) };
    }),
  async prepare({ file, index }) {
    await COMMANDS.open({ file });
    return covering(() => start(loaded.get(file), loaded.get(file).tests[index]));
  },
  async run({ file, index, mutant, limit, cover }) {
    const timed = async () => {
      const began = elapsed();
      const fault = await runTest(loaded.get(file).tests[index], limit);
      return { fault, time: elapsed() - began };
    };
    return cover ? covering(timed) : withMutant(mutant, timed);
  },
  /** Loads a file anew with the mutant on, and runs tests of it until one fails. */
  afresh: ({ file, tests, mutant }) =>
    withMutant(mutant, async () => {
      let copy;
      let fault = await attempt(async () => {
        copy = await load(file);
      }, 10_000);
      if (fault) return { fault };
      for (const { index, limit } of tests) {
        fault ??= await attempt(() => start(copy, copy.tests[index]), 10_000);
        fault ??= await runTest(copy.tests[index], limit);
      }
      for (const hook of copy.started.flatMap(({ after }) => after).reverse()) {
        await attempt(async () => hook(), 2000);
      }
      return { fault };
    }),
};

process.on('message', async ({ command, ...job }) => {
  const result = await COMMANDS[command](job).catch((error) => ({ fault: `failed: ${error}` }));
  process.send({ ...result, memory: process.memoryUsage.rss() });
});
process.send({});
