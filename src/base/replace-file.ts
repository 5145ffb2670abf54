import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { codeOf } from './errors.js';

const PATIENCE_MS = 2000;
const IN_USE = ['EPERM', 'EACCES', 'EBUSY'];

/** Renames over a file. Windows refuses while a reader or a virus scanner has either open. */
export function replaceFile(draft: string, path: string): void {
  for (const deadline = performance.now() + PATIENCE_MS; ; ) {
    try {
      renameSync(draft, path);
      return;
    } catch (error) {
      const inUse = process.platform === 'win32' && IN_USE.includes(codeOf(error));
      if (!inUse || performance.now() > deadline) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    }
  }
}

/**
 * Writes over a file without replacing it, since a sandbox hides the file and not its name.
 * Until the write is done, the same text is in a copy beside it.
 */
export function overwrite(path: string, text: string): void {
  const copy = `${path}.${process.pid}.new`;
  writeFileSync(copy, text, { flag: 'wx', flush: true, mode: 0o600 });
  writeFileSync(path, text, { flush: true });
  rmSync(copy);
}
