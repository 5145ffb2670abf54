// Frees the buffers of a large transfer while they are young. Each read allocates outside V8's heap
// and little inside it, so V8 by itself would walk the whole heap every few megabytes.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const EVERY_BYTES = 4 * 1024 * 1024;
/** Smaller pieces come with enough other garbage for V8 to notice. */
const LARGE_PIECE = 4096;

let collect: ((options: { type: 'minor' }) => void) | undefined;
let bytes = 0;

export function noteRelayed({ length }: Buffer): void {
  if (length >= LARGE_PIECE) bytes += length;
  if (bytes < EVERY_BYTES) return;
  bytes = 0;
  if (!collect) {
    setFlagsFromString('--expose-gc');
    collect = runInNewContext('gc');
    setFlagsFromString('--no-expose-gc');
  }
  collect?.({ type: 'minor' });
}
