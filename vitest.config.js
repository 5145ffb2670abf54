import { readdirSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const ALL = readdirSync(`${import.meta.dirname}/test`, { recursive: true })
  .filter((name) => name.endsWith('.test.js'))
  .map((name) => `test/${name}`);

/**
 * Files that get a process of their own and a quiet machine: those that replace a module, and those
 * whose opening comment has the word `@timed`, since they measure a rate or a delay.
 */
const APART = ALL.filter((path) =>
  /\bvi\.mock\(|@timed\b/.test(readFileSync(`${import.meta.dirname}/${path}`, 'utf8')),
);

const common = {
  setupFiles: 'test/support/each-file.js',
  // Most tests start the real command several times. These limits only catch a hang.
  testTimeout: 120_000,
  hookTimeout: 120_000,
  expect: { requireAssertions: true, poll: { timeout: 30_000, interval: 25 } },
  // Node loads what is built as it is.
  server: { deps: { external: [/\/dist\//] } },
};

export default defineConfig({
  test: {
    globalSetup: ['test/support/build.js', 'test/support/scratch-root.js'],
    // Tests spend much of their time waiting, so there are more workers than cores.
    maxWorkers: Math.min(2 * availableParallelism(), 12),
    projects: [
      {
        test: {
          ...common,
          name: 'shared',
          include: ALL.filter((path) => !APART.includes(path)),
          // Loading Remit takes a second, so each worker does it once for all of its files.
          isolate: false,
        },
      },
      {
        test: {
          ...common,
          name: 'apart',
          include: APART,
          maxWorkers: 2,
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
