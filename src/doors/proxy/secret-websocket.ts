// Takes secrets out of a target's WebSocket messages (RFC 6455 section 5.2).
import { MAX_MESSAGE } from './limits.js';
import type { Reader } from './reader.js';
import type { Replacer } from './secret-replacer.js';

const [FIN, CONTROL, MASKED] = [0x80, 0x08, 0x80];

function frameOf(first: number, payload: Buffer): Buffer {
  const { length } = payload;
  const extra = length < 126 ? 0 : length < 65_536 ? 2 : 8;
  const head = Buffer.alloc(2 + extra);
  head.set([first | FIN, extra === 0 ? length : extra === 2 ? 126 : 127]);
  if (extra === 2) head.writeUInt16BE(length, 2);
  if (extra === 8) head.writeBigUInt64BE(BigInt(length), 2);
  return Buffer.concat([head, payload]);
}

/** Gives each message as one frame, once it is whole. One that cannot be read ends the connection. */
export function byMessage(target: Reader, out: Replacer): () => Promise<Buffer> {
  let [opening, size] = [0, 0];
  const fragments: Buffer[] = [];
  const next = async (): Promise<Buffer | null> => {
    if (!(await target.fill(2))) return null;
    const [first = 0, second = 0] = target.take(2);
    const extra = second === 126 ? 2 : second === 127 ? 8 : 0;
    if (second & MASKED || !(await target.fill(extra))) return null;
    const length = extra ? target.take(extra).reduce((sum, byte) => sum * 256 + byte, 0) : second;
    if (size + length > MAX_MESSAGE || !(await target.fill(length))) return null;
    const payload = target.take(length);
    if (first & CONTROL) return frameOf(first, out.bytes(payload).subarray(0, 125));
    if (fragments.push(payload) === 1) opening = first;
    size += length + 2;
    if (!(first & FIN)) return Buffer.alloc(0);
    size = 0;
    return frameOf(opening, out.bytes(Buffer.concat(fragments.splice(0))));
  };
  return async () => {
    const bytes = await next().catch(() => null);
    if (bytes) return bytes;
    target.socket.destroy();
    target.take();
    return Buffer.alloc(0);
  };
}
