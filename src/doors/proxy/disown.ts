// A target's header that could pass for one of Remit's own is renamed. Tools are lenient about what
// a response is and where a line ends, so this covers all that Remit does not know to be a body.
import type { Socket } from 'node:net';
import type { BodyTap } from './capture-body.js';
import { type Reader, send } from './reader.js';

const OURS = /(?<=[\r\n])remit-/gi;
/** The end of a piece, where the next piece could complete such a name. */
const UNFINISHED = /[\r\n](r|re|rem|remi|remit)$/i;

const renamed = (text: string): string => text.replace(OURS, 'X-Target-$&');

export function disowned(bytes: Buffer, text = bytes.toString('latin1')): Buffer {
  if (!/remit-/i.test(text)) return bytes;
  const safe = renamed(text);
  return safe.length === text.length ? bytes : Buffer.from(safe, 'latin1');
}

/** The same, for bytes that begin a line. */
export const disownedLine = (bytes: Buffer): Buffer =>
  Buffer.from(renamed(`\n${bytes.toString('latin1')}`).slice(1), 'latin1');

/** Relays what could not be framed, until the target closes. */
export async function copyDisowned(from: Reader, to: Socket, tap?: BodyTap): Promise<void> {
  // The last character sent, then any that are held back.
  let carried = '\n';
  while (await from.some()) {
    const bytes = from.take();
    tap?.add(bytes);
    const text = renamed(carried + bytes.toString('latin1'));
    const end = text.length - (UNFINISHED.exec(text.slice(-6))?.[1]?.length ?? 0);
    carried = text.slice(end - 1);
    if (!(await send(to, Buffer.from(text.slice(1, end), 'latin1')))) return;
  }
  await send(to, Buffer.from(carried.slice(1), 'latin1'));
}
