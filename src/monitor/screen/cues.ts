// The screen's prefilter: one pass over bytes tells which rules could match at all.
// Each byte becomes five bits, so the last six fit in one integer. Letter case is lost, all digits
// are alike, and so are all other characters but "$".

const BITS = 5;
const [SHORTEST, LONGEST] = [4, 6];
const SLOT_BITS = 13;

const FOLDED = Uint8Array.from({ length: 256 }, (_, byte) => {
  const character = String.fromCharCode(byte);
  if (/[a-z]/i.test(character)) return byte & 31;
  if (/\d/.test(character)) return 27;
  return character === '$' ? 28 : 0;
});

/** Goes by the last `SHORTEST` characters, as the others are shifted out. */
const slotOf = (window: number): number =>
  Math.imul(window << (32 - BITS * SHORTEST), 0x9e3779b1) >>> (32 - SLOT_BITS);

/**
 * Takes each rule's cues, of four to six characters. Gives a function whose result has bit `n` set
 * where the bytes hold a cue of rule `n`.
 */
export function cueFinder(rules: readonly (readonly string[])[]): (bytes: Uint8Array) => number {
  /** Each slot starts a chain of cues. They are numbered from 1. */
  const slots = new Uint8Array(1 << SLOT_BITS);
  const cues = [{ window: 0, mask: 0, rule: 0, next: 0 }];
  for (const [rule, words] of rules.entries()) {
    for (const word of words) {
      if (word.length < SHORTEST || word.length > LONGEST || cues.length > 255 || rule > 30)
        throw new RangeError(`The cue "${word}" does not fit.`);
      const window = Buffer.from(word).reduce(
        (all, byte) => (all << BITS) | (FOLDED[byte] ?? 0),
        0,
      );
      const mask = (1 << (BITS * word.length)) - 1;
      const next = slots[slotOf(window)] as number;
      slots[slotOf(window)] = cues.push({ window, mask, rule: 1 << rule, next }) - 1;
    }
  }
  return (bytes) => {
    let found = 0;
    let window = 0;
    for (let at = 0, end = bytes.length; at < end; at++) {
      window = (window << BITS) | (FOLDED[bytes[at] as number] as number);
      for (let number = slots[slotOf(window)] as number; number !== 0; ) {
        const cue = cues[number] as (typeof cues)[number];
        if ((window & cue.mask) === cue.window) found |= cue.rule;
        number = cue.next;
      }
    }
    return found;
  };
}
