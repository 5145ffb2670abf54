// What the tests import from Vitest, with its own matchers and spies, and with no runner behind it.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { format } from 'node:util';
import * as matchers from '@vitest/expect';
import { fn, restoreAllMocks, spyOn } from '@vitest/spy';
import * as chai from 'chai';

const timers = createRequire(join(process.argv[2], 'tools/index.js'))('@sinonjs/fake-timers');

export const newSuite = (parent) => ({ parent, before: [], after: [], each: [], afterEach: [] });
/** `tests` and `suite` are filled as a file loads. `finish` belongs to the test that is running. */
export const now = { tests: [], suite: newSuite(), finish: [] };

function declarer(declare) {
  const rows =
    (call) =>
    (table) =>
    (name, ...rest) => {
      const body = rest.find((each) => typeof each === 'function');
      for (const row of table) {
        declare(format(name, ...[row].flat().slice(0, name.split('%').length - 1)), () =>
          call(body, row),
        );
      }
    };
  const plain = (name, ...rest) =>
    declare(
      name,
      rest.find((each) => typeof each === 'function'),
    );
  return Object.assign(plain, {
    each: rows((body, row) => (Array.isArray(row) ? body(...row) : body(row))),
    for: rows((body, row) => body(row, { expect })),
    skipIf: (skip) => (skip ? () => {} : plain),
  });
}

export const test = declarer((name, body) => now.tests.push({ name, body, suite: now.suite }));
export const describe = declarer((_, body) => {
  now.suite = newSuite(now.suite);
  body();
  now.suite = now.suite.parent;
});
export const beforeAll = (hook) => now.suite.before.push(hook);
export const afterAll = (hook) => now.suite.after.push(hook);
export const beforeEach = (hook) => now.suite.each.push(hook);
export const afterEach = (hook) => now.suite.afterEach.push(hook);
export const onTestFinished = (hook) => now.finish.push(hook);

/** Tries until `attempt` does not throw, or its test is over. */
async function retry(attempt) {
  for (const { finish } = now; ; await sleep(10)) {
    try {
      return await attempt();
    } catch (error) {
      if (now.finish !== finish) throw error;
    }
  }
}

chai.use(matchers.JestExtend).use(matchers.JestChaiExpect).use(matchers.JestAsymmetricMatchers);
export const expect = Object.assign((value) => chai.expect(value), chai.expect);
const polled = (value, steps) =>
  new Proxy(() => {}, {
    get: (_, step) => polled(value, [...steps, step]),
    apply: (_, __, args) =>
      retry(async () => {
        const assertion = steps.slice(0, -1).reduce((at, step) => at[step], expect(await value()));
        return assertion[steps.at(-1)](...args);
      }),
  });
Object.assign(expect, {
  soft: expect,
  poll: (value) => polled(value, []),
  unreachable: chai.assert.fail,
  getState: () => matchers.getState(expect),
  extend: (more) => chai.expect.extend(expect, more),
});
Object.defineProperty(globalThis, matchers.GLOBAL_EXPECT, { value: expect });
matchers.setState({ assertionCalls: 0 }, expect);
expect.extend(matchers.customMatchers);

let clock;
const variables = new Map();
const setVariable = (name, value) => {
  if (value === undefined) delete process.env[name];
  else process.env[name] = value;
};
export const vi = {
  fn,
  spyOn,
  restoreAllMocks,
  setConfig: () => {},
  waitFor: retry,
  stubEnv(name, value) {
    if (!variables.has(name)) variables.set(name, process.env[name]);
    setVariable(name, value);
  },
  unstubAllEnvs() {
    for (const [name, value] of variables) setVariable(name, value);
    variables.clear();
  },
  useFakeTimers(options) {
    const toFake = Object.keys(timers.timers).filter((name) => !/nextTick|Microtask/.test(name));
    clock ??= timers.install({ now: Date.now(), toFake, ...options });
  },
  useRealTimers() {
    clock?.uninstall();
    clock = undefined;
  },
  advanceTimersByTime: (time) => clock.tick(time),
  advanceTimersByTimeAsync: (time) => clock.tickAsync(time),
  getTimerCount: () => clock.countTimers(),
};
