// An agent's folder of settings. Its own state lasts from run to run, and what Remit writes is laid
// over that, read-only.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { statOf } from '../../doors/sandbox/paths.js';
import type { Bind } from '../../doors/sandbox/view.js';
import type { Setup } from './programs.js';

export function layHome(
  { files, firstRun = {} }: Pick<Setup, 'files' | 'firstRun'>,
  { place, kept, scratch }: Record<'place' | 'kept' | 'scratch', string>,
): Bind[] {
  mkdirSync(kept, { recursive: true, mode: 0o700 });
  for (const [name, text] of Object.entries(firstRun))
    if (!statOf(join(kept, name))) writeFileSync(join(kept, name), text, { flag: 'wx' });
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(scratch, name)), { recursive: true });
    writeFileSync(join(scratch, name), text);
  }
  const tops = new Set(Object.keys(files).map((name) => name.replace(/\/.*/s, '')));
  // Mounting would follow a link that the agent had left there.
  for (const name of tops) if (statOf(join(kept, name))?.isSymbolicLink()) rmSync(join(kept, name));
  return [
    { place, source: kept, writable: true },
    ...[...tops].map((name) => ({ place: join(place, name), source: join(scratch, name) })),
  ];
}
