// A command's output: all of it if it is short, and else its start and its end.

import { type Body, packContent } from '../../records/content.js';
import type { Capture } from '../../records/evidence-events.js';
import { BodyTap } from '../proxy/capture-body.js';

export const MAX_OUTPUT = 1024 * 1024;
const HALF = MAX_OUTPUT / 2;
/** A cut moves this far to fall between lines, so that it leaves no half of a secret undetected. */
const MAX_LINE = 16 * 1024;

export class OutputTap {
  readonly #start = new BodyTap(HALF);
  /** A ring, in which the byte at offset `n` of the output is at `n % HALF`. */
  #end: Buffer | null = null;
  #length = 0;

  add(bytes: Buffer): void {
    this.#start.add(bytes);
    this.#length += bytes.length;
    if (this.#length <= HALF) return;
    this.#end ??= Buffer.alloc(HALF);
    const last = bytes.subarray(-HALF);
    const copied = last.copy(this.#end, (this.#length - last.length) % HALF);
    last.copy(this.#end, 0, copied);
  }

  get body(): Body {
    const { body } = this.#start;
    if (!this.#end) return body;
    const seam = this.#length % HALF;
    const ring = Buffer.concat([this.#end.subarray(seam), this.#end.subarray(0, seam)]);
    if (body.length <= MAX_OUTPUT)
      return { ...body, kept: Buffer.concat([body.kept, ring.subarray(HALF - body.length)]) };

    const lastLine = body.kept.lastIndexOf(10) + 1;
    const start = body.kept.subarray(0, HALF - lastLine <= MAX_LINE ? lastLine : HALF);
    const end = ring.subarray(ring.subarray(0, MAX_LINE).indexOf(10) + 1);
    const gap = `[Remit left out ${body.length - start.length - end.length} bytes here]\n`;
    return { ...body, kept: Buffer.concat([start, Buffer.from(gap), end]) };
  }
}

/** An agent's screen shows what Remit's tools gave it, whose end tags are no target's trick. */
const withoutOwnTags = (screen: Buffer): Buffer =>
  Buffer.from(screen.toString('latin1').replaceAll('</untrusted', ''), 'latin1');

/** The capture of the command that run `of` was for. With no status, it is still running. */
export const commandCapture = (
  of: number,
  command: readonly string[],
  status: number | null,
  output: Body,
  wholeAgent = false,
): Capture => ({
  about: { kind: 'command', of, status: status ?? undefined },
  bytes: packContent({ kind: 'command', command, status, output }),
  received:
    status === null
      ? undefined
      : {
          head: '',
          body: wholeAgent ? withoutOwnTags(output.kept) : output.kept,
          sent: () => command.join(' '),
        },
});
