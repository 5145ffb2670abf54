// A record of traffic repeats most of a recent one, its base, so only the difference is stored.
// That patch is a series of runs: how many characters to keep, how many to replace, and their
// replacement. Each count is one character, 32 higher than its value.
import { isRefusal } from '../store.js';

const ZERO = 32;
/** Fewer equal characters than this are cheaper to repeat than to keep. */
const SHORTEST_KEPT = 3;
export const LONGEST_PATCHED = 4000;

/** Reading a string character by character is several times slower than copying it here first. */
const scratch = [0, 1].map(() => new Uint16Array(LONGEST_PATCHED)) as [Uint16Array, Uint16Array];
const scratchBytes = scratch.map(({ buffer }) => Buffer.from(buffer)) as [Buffer, Buffer];

/** For two texts of one length. Null where they differ too much for it to be worth while. */
export function patchOf(base: string, leaf: string): string | null {
  const [old, now] = scratch;
  scratchBytes[0].write(base, 'utf16le');
  scratchBytes[1].write(leaf, 'utf16le');
  const { length } = leaf;
  let patch = '';
  for (let at = 0, end = 0; at < length; at++) {
    if (now[at] === old[at]) continue;
    const [kept, start] = [at - end, at];
    for (end = at + 1; at + 1 < length && at + 1 < end + SHORTEST_KEPT; at++) {
      if (now[at + 1] !== old[at + 1]) end = at + 2;
    }
    patch += String.fromCharCode(ZERO + kept, ZERO + end - start) + leaf.slice(start, end);
  }
  // Half of a surrogate pair would not survive as UTF-8, and the index of refusals reads patches too.
  return patch.length < length / 2 && patch.isWellFormed() && !isRefusal(patch) ? patch : null;
}

/** Gives some text for any input. Whether that is the record is for the verifier to say. */
export function patched(base: string, patch: string): string {
  let [leaf, end] = ['', 0];
  for (let at = 0; at < patch.length; ) {
    const start = end + patch.charCodeAt(at++) - ZERO;
    const count = Math.max(patch.charCodeAt(at++) - ZERO, 0);
    leaf += base.slice(end, Math.max(start, end)) + patch.slice(at, at + count);
    end = Math.max(start, end) + count;
    at += count;
  }
  return leaf + base.slice(end);
}
