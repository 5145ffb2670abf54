import { type Reader, send } from './reader.js';

/** Decides, before each piece is sent, whether the stream may go on. */
export type Guard = (bytes: Buffer) => boolean;

export interface Checks {
  readonly guard?: Guard;
  /** Takes the next piece, and may first wait. */
  readonly take?: () => Promise<Buffer>;
}

async function pump(from: Reader, to: Reader, { guard, take }: Checks = {}): Promise<void> {
  while (await from.some()) {
    const bytes = take ? await take() : from.take();
    if (guard && !guard(bytes)) {
      from.socket.destroy();
      to.socket.destroy();
      return;
    }
    if (!(await send(to.socket, bytes))) return from.finish();
  }
  if (from.broken) to.finish();
  else to.socket.end();
}

/** Relays both ways, unread, until both have ended. A half-close is passed on. `checks` are on the client. */
export async function splice(
  client: Reader,
  target: Reader,
  checks?: Checks,
  onTarget?: Checks,
): Promise<void> {
  await Promise.all([pump(client, target, checks), pump(target, client, onTarget)]);
}
