// Seeded mutation fuzzing. FUZZ_SEED picks other inputs, and FUZZ_SECONDS runs each test that long
// in place of its fixed number of rounds.
import { expect } from 'vitest';
import { InputError } from '../../src/base/errors.js';

export const SEED = Number(process.env.FUZZ_SEED ?? 1);
export const SECONDS = Number(process.env.FUZZ_SECONDS ?? 0);
export const PATIENCE = { timeout: 120_000 + SECONDS * 2000 };
/** Processor time, which a loaded machine does not stretch. No input here needs a tenth of it. */
const HANG_MICROSECONDS = 5_000_000;

export function randomFrom(seed) {
  let state = seed;
  const below = (count) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * count);
  };
  return { below, pick: (items) => items[below(items.length)] };
}

const EDGES = ['\0', '\x01', '\x7f', '\x80', '\xff', '\xff\xff\xff\xff', '\r\n', '\n', ' ', '0'];

/** One to three edits of a text, which may hold one byte in each character. */
export function mutate({ below, pick }, text, words = EDGES, maxRepeats = 3000) {
  let result = text;
  for (let edits = 1 + below(3); edits > 0; edits--) {
    const at = below(result.length + 1);
    const piece = result.slice(at, at + 1 + below(pick([1, 4, 24])));
    const [put, dropped] = pick([
      () => [String.fromCharCode(result.charCodeAt(at) ^ (1 << below(7))), 1],
      () => [pick(EDGES), below(2)],
      () => [pick(words), 0],
      () => [pick(words), 0],
      () => [pick(words), piece.length],
      () => ['', below(12) === 0 ? result.length : piece.length],
      () => [text.slice(below(text.length)).slice(0, 1 + below(40)), 0],
      () => [piece.repeat(below(8) === 0 ? below(maxRepeats) : 1), 0],
    ])();
    result = result.slice(0, at) + put + result.slice(at + dropped);
  }
  return result;
}

export const bytesOf = (text) => Buffer.from(text, 'latin1');

/**
 * Gives `check` each seed and then mutants. It throws at a fault, and otherwise names the outcome.
 * All of `outcomes` must be met, which shows that the mutants get past the first check.
 */
export async function fuzz({ seeds, words, rounds, outcomes, change = mutate }, check) {
  const random = randomFrom(SEED);
  const met = {};
  const end = performance.now() + SECONDS * 1000;
  for (let round = 0; round < rounds || performance.now() < end; round++) {
    const from = round < seeds.length ? round : random.below(seeds.length);
    const input = round < seeds.length ? seeds[from] : change(random, seeds[from], words);
    const began = process.cpuUsage();
    try {
      const outcome = await check(input, from, random);
      if (process.cpuUsage(began).user > HANG_MICROSECONDS) throw new Error('it hangs');
      if (round >= seeds.length) met[outcome] = (met[outcome] ?? 0) + 1;
    } catch (cause) {
      const shown = JSON.stringify(input).slice(0, 1500);
      throw new Error(`FUZZ_SEED=${SEED}, round ${round}: ${cause.message}\n${shown}`, { cause });
    }
  }
  if (SECONDS > 0) console.log(expect.getState().currentTestName, JSON.stringify(met));
  expect(Object.keys(met)).toEqual(expect.arrayContaining(outcomes));
}

/** A user's mistake is an outcome. Any other error is a crash. */
export function clearError(error) {
  if (error instanceof InputError && error.message.length > 0) return 'error';
  throw error;
}
