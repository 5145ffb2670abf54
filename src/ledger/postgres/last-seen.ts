// A database that is rolled back holds only genuine records, and may have lost a stop. So each
// folder notes the digest of the last control record that it has seen.
import { readFileSync, writeFileSync } from 'node:fs';
import { replaceFile } from '../../base/replace-file.js';

export class LastSeen {
  /** What was noted before this process began, until the ledger is found to have it. */
  awaited: string | null = null;
  readonly #path: string | undefined;
  #noted: string | null = null;

  /** With no path, nothing is noted. */
  constructor(path?: string) {
    this.#path = path;
    try {
      this.#noted = path ? (/^[0-9a-f]{64}/.exec(readFileSync(path, 'utf8'))?.[0] ?? null) : null;
    } catch {
      // This folder has seen nothing yet.
    }
    this.awaited = this.#noted;
  }

  get any(): boolean {
    return this.#noted !== null;
  }

  note(digest: string): void {
    if (!this.#path || !digest || this.awaited || digest === this.#noted) return;
    this.#noted = digest;
    const draft = `${this.#path}.${process.pid}`;
    try {
      writeFileSync(draft, `${digest}\n`, { mode: 0o600 });
      replaceFile(draft, this.#path);
    } catch {
      // A folder that cannot be written must still be able to stop the team.
    }
  }
}
