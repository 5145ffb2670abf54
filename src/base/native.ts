// The C library, loaded at its first use, so that all but the sandbox runs where there is none.
import { createRequire } from 'node:module';
import type Koffi from 'koffi';

let binding: typeof Koffi | undefined;
let libc: ReturnType<typeof Koffi.load> | undefined;

function koffi(): typeof Koffi {
  binding ??= createRequire(import.meta.url)('koffi') as typeof Koffi;
  return binding;
}

export function cFunction(signature: string): (...args: unknown[]) => unknown {
  let call: ((...args: unknown[]) => unknown) | undefined;
  return (...args) => {
    libc ??= koffi().load('libc.so.6');
    call ??= libc.func(signature);
    return call(...args);
  };
}

export const errno = (): number => koffi().errno();

/** Where a buffer's bytes lie, for a C structure that points to them. Keep the buffer alive. */
export const pointerTo = (buffer: Buffer): bigint => koffi().address(buffer);
