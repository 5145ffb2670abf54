// Takes a terminal's echo of what was typed out of its output. A password that is typed before its
// prompt appears is echoed like any other text, and must not become evidence.

/** A shorter echo is recognised only at the very start of the output that follows it. */
const DISTINCT_BYTES = 4;
const MAX_EXPECTED = 1024 * 1024;

export class EchoFilter {
  /** The runs of printable text that have yet to be echoed, in order. */
  #expected: string[] = [];

  expect(input: Buffer): void {
    const runs = input.toString('latin1').match(/[^\x00-\x1f\x7f]+[\r\n]?|[\r\n]/g) ?? [];
    if (this.#expected.length < MAX_EXPECTED)
      this.#expected = this.#expected.concat(runs.map((run) => run.replace('\r', '\n')));
  }

  /** `output` has plain newlines. Each echoed one is replaced by `newline`. */
  remove(output: Buffer, newline: string): Buffer {
    if (this.#expected.length === 0) return output;
    let [kept, rest] = ['', output.toString('latin1')];
    let done = 0;
    for (const run of this.#expected) {
      if (run.length > rest.length && run.startsWith(rest)) {
        this.#expected = [run.slice(rest.length), ...this.#expected.slice(done + 1)];
        return Buffer.from(kept, 'latin1');
      }
      done++;
      const at = run.length >= DISTINCT_BYTES ? rest.indexOf(run) : rest.startsWith(run) ? 0 : -1;
      if (at < 0) continue;
      kept += rest.slice(0, at) + (run.endsWith('\n') ? newline : '');
      rest = rest.slice(at + run.length);
    }
    this.#expected = [];
    return Buffer.from(kept + rest, 'latin1');
  }
}
