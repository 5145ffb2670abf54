// A TCP handshake, with a `Socket` only for one that succeeds. Most of a port scan's fail, and
// `net.connect` spends three times as long on each one's stream and error as on the dial itself.
// So this takes the same steps as `net.connect`, on the binding that is below it.
import { Socket, type SocketConstructorOpts } from 'node:net';
import { getSystemErrorName } from 'node:util';
import { type Address, isV6 } from '../../policy/scope/address.js';

/** Each number is 0, or a negative errno. */
interface Binding {
  TCPConnectWrap: new () => { oncomplete(status: number): void };
  TCP: new (
    type: number,
  ) => Record<'connect' | 'connect6', (request: object, host: string, port: number) => number> & {
    close(): void;
  };
  constants: { SOCKET: number };
}

const { TCP, TCPConnectWrap, constants } = (
  process as unknown as { binding(name: string): Binding }
).binding('tcp_wrap');

export class Handshake {
  /** The connection, or the code of what ended the attempt. */
  readonly outcome: Promise<Socket | string>;
  readonly #handle = new TCP(constants.SOCKET);
  readonly #timer: NodeJS.Timeout;
  #settle: ((outcome: Socket | string) => void) | null = null;

  constructor(address: Address, port: number, timeoutMs: number) {
    this.outcome = new Promise((resolve) => {
      this.#settle = resolve;
    });
    this.#timer = setTimeout(() => this.abort('ETIMEDOUT'), timeoutMs);
    const request = new TCPConnectWrap();
    request.oncomplete = (status) => this.#completed(status);
    const status = this.#handle[isV6(address) ? 'connect6' : 'connect'](
      request,
      address.text,
      port,
    );
    if (status !== 0) this.#completed(status);
  }

  /** No SYN leaves after this. False if the attempt was over already. */
  abort(code: string): boolean {
    if (!this.#settle) return false;
    this.#handle.close();
    this.#end(code);
    return true;
  }

  #completed(status: number): void {
    if (!this.#settle) return;
    if (status !== 0) this.abort(getSystemErrorName(status));
    else {
      const options = { handle: this.#handle, allowHalfOpen: true } as SocketConstructorOpts;
      this.#end(new Socket(options).setNoDelay());
    }
  }

  #end(outcome: Socket | string): void {
    clearTimeout(this.#timer);
    this.#settle?.(outcome);
    this.#settle = null;
  }
}
