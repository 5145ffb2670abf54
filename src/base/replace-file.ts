import { renameSync } from 'node:fs';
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
