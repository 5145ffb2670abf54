// Keeps a bounded part of a stream, with the length and SHA-256 of all of it.
import { createHash, type Hash } from 'node:crypto';
import { type Body, wholeBody } from '../../records/content.js';

const NOTHING: Buffer = Buffer.alloc(0);

/** The start of a stream. Bytes are copied, so that no socket's buffer is held on to. */
export class BodyTap {
  readonly #limit: number;
  #kept = NOTHING;
  #length = 0;
  /** Begun only once the limit is passed: a short body is hashed in one call. */
  #hash: Hash | null = null;

  constructor(limit: number) {
    this.#limit = limit;
  }

  add(bytes: Buffer): void {
    const at = this.#length;
    this.#length += bytes.length;
    const needed = Math.min(this.#length, this.#limit);
    if (needed > this.#kept.length) {
      const larger = Buffer.allocUnsafe(Math.min(Math.max(needed, at * 2), this.#limit));
      this.#kept.copy(larger, 0, 0, at);
      this.#kept = larger;
    }
    if (at < needed) bytes.copy(this.#kept, at);
    if (this.#length <= this.#limit) return;
    this.#hash ??= createHash('sha256').update(this.#kept.subarray(0, at));
    this.#hash.update(bytes);
  }

  get kept(): Buffer {
    return this.#kept.length > this.#length ? this.#kept.subarray(0, this.#length) : this.#kept;
  }

  /** No more than `most` bytes, for `packContent`. A body that fits is spared its hash. */
  upTo(most: number): Body | Buffer {
    const { kept } = this;
    if (!this.#hash && kept.length <= most) return kept;
    return { ...this.body, kept: kept.subarray(0, most) };
  }

  /** What has passed so far. */
  get body(): Body {
    if (!this.#hash) return wholeBody(this.kept);
    return { kept: this.#kept, length: this.#length, sha256: this.#hash.copy().digest('hex') };
  }
}
