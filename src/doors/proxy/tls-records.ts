// Takes what a tool sends over unopened TLS record by record (RFC 8446 section 5.1). Remit cannot see
// requests there, so each record of data stands for one.
import type { Reader } from './reader.js';

const [CHANGE_CIPHER_SPEC, HANDSHAKE] = [20, 22];
const HEAD = 5;
/** A closing alert, which TLS 1.3 sends as data. */
const CLOSE_NOTIFY = HEAD + 19;

/** Gives a way to take the next piece from `client`, which waits for `turn` before each record of data. */
export function byRecord(client: Reader, turn: () => Promise<unknown>): () => Promise<Buffer> {
  /** What is left of the record under way. */
  let left = 0;
  let [first, closed] = [true, false];
  return async () => {
    if (left === 0) {
      const whole = await client.fill(HEAD);
      const { data } = client;
      const type = data[0] as number;
      // An SSLv2 hello has a head of two bytes. All that is not TLS goes as it comes, a piece a turn.
      const isOldHello = first && whole && type > 0x7f;
      const framed = whole && data[1] === 3;
      if (isOldHello) left = 2 + (data.readUInt16BE() & 0x7fff);
      else left = framed ? HEAD + data.readUInt16BE(3) : data.length;
      first = false;
      const isData = !isOldHello && !(framed && type >= CHANGE_CIPHER_SPEC && type <= HANDSHAKE);
      if (isData && left === CLOSE_NOTIFY && !closed) closed = true;
      else if (isData) await turn();
    }
    const piece = client.take(left);
    left -= piece.length;
    return piece;
  };
}
