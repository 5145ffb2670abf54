// The two folders that only a shell's sandbox is shown. They are among the engagement's private
// files, which no other run can see, mount or write.

import {
  closeSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { createServer, type Server } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Engagement, shellHome } from '../../base/engagement.js';
import { shellWord } from '../../base/text.js';
import { HOME } from '../sandbox/system-files.js';
import type { Bind } from '../sandbox/view.js';
import { INSIDE, type Startup } from './startup.js';

const INNER_REMIT = fileURLToPath(new URL('./inner-remit.cjs', import.meta.url));
const MAX_CALLS = 256;

/** A new private folder for this process. Those of processes that have ended are removed. */
export function runFolder(engagement: Engagement): string {
  const cache = join(engagement.private, 'sandbox');
  mkdirSync(cache, { recursive: true, mode: 0o700 });
  for (const each of readdirSync(cache)) {
    const pid = /^shell-(\d+)-/.exec(each)?.[1];
    if (pid && !existsSync(`/proc/${pid}`)) remove(join(cache, each));
  }
  return mkdtempSync(join(cache, `shell-${process.pid}-`));
}

export class ShellFolders {
  /** What the sandbox shows at `INSIDE`. */
  readonly shown: string;
  readonly binds: readonly Bind[];
  /** Where the sandbox's `remit` calls. */
  readonly server: Server = createServer();
  readonly #own: string;
  readonly #opened: number;

  constructor(engagement: Engagement, { file: [name, text] }: Startup) {
    const home = shellHome(engagement);
    mkdirSync(home, { recursive: true, mode: 0o700 });
    this.#own = runFolder(engagement);
    this.shown = join(this.#own, 'shown');
    mkdirSync(join(this.shown, 'bin'), { recursive: true });
    writeFileSync(join(this.shown, name), text);
    copyFileSync(INNER_REMIT, join(this.shown, 'remit.cjs'));
    const script = `#!/bin/sh\nexec ${shellWord(process.execPath)} ${INSIDE}/remit.cjs "$@"\n`;
    writeFileSync(join(this.shown, 'bin', 'remit'), script, { mode: 0o700 });
    // A socket's path may have 107 bytes, and an engagement's may be longer.
    this.#opened = openSync(this.shown, 'r');
    this.server.maxConnections = MAX_CALLS;
    this.server.listen(`/proc/self/fd/${this.#opened}/socket`);
    this.binds = [
      { place: HOME, source: home, writable: true },
      { place: INSIDE, source: this.shown },
      { place: process.execPath, source: process.execPath },
    ];
  }

  /** Lends a new folder that the sandbox cannot see. */
  async withScratch<Result>(use: (folder: string) => Promise<Result>): Promise<Result> {
    const folder = mkdtempSync(join(this.#own, 'call-'));
    return use(folder).finally(() => remove(folder));
  }

  close(): void {
    this.server.close();
    closeSync(this.#opened);
    remove(this.#own);
  }
}

const remove = (folder: string): void => rmSync(folder, { recursive: true, force: true });
