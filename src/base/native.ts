// The C library, loaded at its first use, so that all but the sandbox runs where there is none.
import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import type Koffi from 'koffi';

let binding: typeof Koffi | undefined;
let libc: ReturnType<typeof Koffi.load> | undefined;

function koffi(): typeof Koffi {
  binding ??= createRequire(import.meta.url)('koffi') as typeof Koffi;
  return binding;
}

function find(signature: string) {
  libc ??= koffi().load('libc.so.6');
  return libc.func(signature);
}

export function cFunction(signature: string): (...args: unknown[]) => unknown {
  let call: ((...args: unknown[]) => unknown) | undefined;
  return (...args) => {
    call ??= find(signature);
    return call(...args);
  };
}

/** The same, called on another thread. */
export function blockingFunction(signature: string): (...args: unknown[]) => Promise<unknown> {
  let call: ((...args: unknown[]) => Promise<unknown>) | undefined;
  return (...args) => {
    call ??= promisify(find(signature).async) as () => Promise<unknown>;
    return call(...args);
  };
}

export const socket = cFunction('int socket(int, int, int)');
export const bind = cFunction('int bind(int, const void *, uint32_t)');
export const connect = cFunction('int connect(int, const void *, uint32_t)');
export const sendto = cFunction(
  'int sendto(int, const void *, size_t, int, const void *, uint32_t)',
);
export const getsockopt = cFunction('int getsockopt(int, int, int, void *, void *)');
export const setsockopt = cFunction('int setsockopt(int, int, int, const void *, uint32_t)');

/** Linux's `struct sockaddr` for an `Address.hex`. Its first byte is the family. */
export function socketAddress(address: string, port: number): Buffer {
  const [AF_INET, AF_INET6, v4] = [2, 10, address.length === 8];
  const bytes = Buffer.alloc(v4 ? 16 : 28);
  bytes[0] = v4 ? AF_INET : AF_INET6;
  bytes.writeUInt16BE(port, 2);
  bytes.write(address, v4 ? 4 : 8, 'hex');
  return bytes;
}

export const errno = (): number => koffi().errno();

/** Where a buffer's bytes lie, for a C structure that points to them. Keep the buffer alive. */
export const pointerTo = (buffer: Buffer): bigint => koffi().address(buffer);
