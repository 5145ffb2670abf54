// HPACK (RFC 7541): reads any header block, and writes fields as literals. Text is one character to
// a byte.

export type Field = readonly [name: string, value: string];

/** Appendix A. */
const STATIC: readonly Field[] = (
  ':authority|:method=GET|:method=POST|:path=/|:path=/index.html|:scheme=http|:scheme=https|' +
  ':status=200|:status=204|:status=206|:status=304|:status=400|:status=404|:status=500|' +
  'accept-charset|accept-encoding=gzip, deflate|accept-language|accept-ranges|accept|' +
  'access-control-allow-origin|age|allow|authorization|cache-control|content-disposition|' +
  'content-encoding|content-language|content-length|content-location|content-range|content-type|' +
  'cookie|date|etag|expect|expires|from|host|if-match|if-modified-since|if-none-match|if-range|' +
  'if-unmodified-since|last-modified|link|location|max-forwards|proxy-authenticate|' +
  'proxy-authorization|range|referer|refresh|retry-after|server|set-cookie|' +
  'strict-transport-security|transfer-encoding|user-agent|vary|via|www-authenticate'
)
  .split('|')
  .map((entry) => {
    const [name = '', value = ''] = entry.split('=');
    return [name, value];
  });

/** The length of each byte's code in Appendix B, in base 36. The code is canonical, so that is all. */
const CODE_LENGTHS = [
  ...'dnsssssssoussussssssssusssssssss6aacd68baa8b8666555666666678f6ca',
  ...'d67777777777777777777777878djde6f56565666577666567655677777fbeds',
  ...'kmkkmmmnmnnnnnonoomnonnnnlmnmnnomlkmmnnlnmmolmnnllmlnmnnkmmmnmmn',
  ...'qqkjmnmpqqqrrqopjlqrrqrollqqsrrrkoklmllnmmppooqnqrqqrrrrrsrrrrrq',
].map((digit) => Number.parseInt(digit, 36));

/** For each length, the bytes that have a code of that length, in the order of their codes. */
const BY_LENGTH = Array.from({ length: 31 }, (_, bits) =>
  CODE_LENGTHS.flatMap((length, byte) => (length === bits ? byte : [])),
);

/** The default size of the table, which Remit never raises. */
const TABLE_SIZE = 4096;
const sizeOf = ([name, value]: Field): number => name.length + value.length + 32;

const SCRATCH = Buffer.alloc(4096);

function unpack(block: Buffer, start: number, end: number): string {
  const text = 2 * (end - start) > SCRATCH.length ? Buffer.allocUnsafe(2 * (end - start)) : SCRATCH;
  // `rank` counts from the first code of the length read so far.
  let [length, bits, rank] = [0, 0, 0];
  for (let at = start; at < end; at++) {
    const byte = block[at] as number;
    for (let shift = 7; shift >= 0; shift--) {
      rank = 2 * rank + ((byte >> shift) & 1);
      const candidates = BY_LENGTH[++bits];
      if (!candidates) throw new RangeError('no such code');
      if (rank >= candidates.length) rank -= candidates.length;
      else {
        text[length++] = candidates[rank] as number;
        bits = rank = 0;
      }
    }
  }
  return text.toString('latin1', 0, length);
}

/** Reads the blocks of one direction of a connection, all of them and in order. */
export class HpackReader {
  /** The newest first. */
  readonly #table: Field[] = [];
  #size = 0;
  #limit = TABLE_SIZE;
  #block: Buffer = Buffer.alloc(0);
  #at = 0;

  /** Null if the fields come to more than `maxBytes`. Throws if the block is not valid. */
  read(block: Buffer, maxBytes: number): Field[] | null {
    [this.#block, this.#at] = [block, 0];
    const fields: Field[] = [];
    let bytes = 0;
    while (this.#at < block.length) {
      const field = this.#next(block.readUInt8(this.#at));
      if (!field) continue;
      bytes += sizeOf(field);
      if (bytes <= maxBytes) fields.push(field);
    }
    return bytes <= maxBytes ? fields : null;
  }

  #next(first: number): Field | null {
    if (first & 0x80) return this.#entry(this.#integer(7));
    if (first >> 5 === 1) {
      this.#limit = Math.min(this.#integer(5), TABLE_SIZE);
      this.#evict();
      return null;
    }
    const indexed = (first & 0x40) !== 0;
    const index = this.#integer(indexed ? 6 : 4);
    const field: Field = [index === 0 ? this.#text() : this.#entry(index)[0], this.#text()];
    if (indexed) {
      this.#table.unshift(field);
      this.#size += sizeOf(field);
      this.#evict();
    }
    return field;
  }

  #evict(): void {
    while (this.#size > this.#limit) this.#size -= sizeOf(this.#table.pop() as Field);
  }

  #entry(index: number): Field {
    const field = STATIC[index - 1] ?? this.#table[index - 1 - STATIC.length];
    if (!field) throw new RangeError('no such entry');
    return field;
  }

  #integer(bits: number): number {
    const full = (1 << bits) - 1;
    let value = this.#block.readUInt8(this.#at++) & full;
    for (let more = value === full, scale = 1; more; scale *= 128) {
      if (scale > 2 ** 28) throw new RangeError('too long a number');
      const byte = this.#block.readUInt8(this.#at++);
      value += (byte & 0x7f) * scale;
      more = byte > 0x7f;
    }
    return value;
  }

  #text(): string {
    const packed = this.#block.readUInt8(this.#at) > 0x7f;
    const length = this.#integer(7);
    const start = this.#at;
    this.#at += length;
    if (this.#at > this.#block.length) throw new RangeError('short text');
    return packed
      ? unpack(this.#block, start, this.#at)
      : this.#block.toString('latin1', start, this.#at);
  }
}

function withLength(text: string): string {
  const bytes = [Math.min(text.length, 0x7f)];
  for (let rest = text.length - 0x7f; rest >= 0; rest = rest > 0x7f ? rest >> 7 : -1)
    bytes.push(rest > 0x7f ? (rest & 0x7f) | 0x80 : rest);
  return String.fromCharCode(...bytes) + text;
}

/** These leave the table as it is, so they can follow what another encoder wrote. */
export function literals(fields: readonly Field[], neverIndexed: readonly string[] = []): Buffer {
  const each = fields.map(
    ([name, value]) =>
      (neverIndexed.includes(name) ? '\x10' : '\0') + withLength(name) + withLength(value),
  );
  return Buffer.from(each.join(''), 'latin1');
}
