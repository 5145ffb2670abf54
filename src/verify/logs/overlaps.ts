// Finds a log that repeats part of another, as one does that was copied while it grew.
// Each file leaves a mark at some of its runs of lines. The lines choose which, so a copy has the same.

import type { LogLine } from './line.js';

/** Lines with different paths. Two servers may well log the same few at the same time. */
const RUN = 16;
/** One run in 32 is marked, and each file's first. */
const SAMPLE_SHIFT = 27;

function hashOf(text: string, seed: number): number {
  let hash = seed;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x1000193);
  return hash;
}

export class Overlaps {
  /** The first that was found, as a sentence. */
  found: string | undefined;
  readonly #marks = new Map<number, { time: number; file: { name: string } }>();

  /** Gives a function that takes the file's lines in order. */
  follow(file: { name: string }): (line: LogLine) => void {
    const recent: number[] = [];
    let run = 0;
    return ({ host, address, port, clientPort, path, time, number }) => {
      const what = hashOf(`${host} ${address} ${port} ${clientPort} ${path}`, 1);
      if (this.found || recent.includes(what)) return;
      // After 16 shifts nothing is left of a line.
      run = ((run << (32 / RUN)) + hashOf(String(time), what)) | 0;
      const length = recent.push(what);
      if (length < RUN) return;
      if (length > RUN) recent.shift();
      else if (!this.#marks.has(run)) this.#marks.set(run, { time, file });
      const mark = this.#marks.get(run);
      if (!mark && run >>> SAMPLE_SHIFT === 0) this.#marks.set(run, { time, file });
      if (mark?.time === time && mark.file !== file)
        this.found = `${file.name} repeats lines of ${mark.file.name}, around its line ${number}.`;
    };
  }
}
