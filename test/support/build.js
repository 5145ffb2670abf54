import { execFileSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { PROJECT } from './run.js';

/** The last file that the build writes. */
const BUILT = 'dist/roe.schema.json';

const changedAt = (path) => statSync(join(PROJECT, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
const allIn = (folder) => [
  folder,
  ...readdirSync(join(PROJECT, folder), { recursive: true }).map((name) => join(folder, name)),
];

/** Most tests run the built command, so it is built again if any of its sources is newer. */
export default function setup() {
  const sources = [...allIn('src'), ...allIn('scripts'), 'package-lock.json', 'tsconfig.json'];
  const built = changedAt(BUILT);
  if (sources.some((path) => changedAt(path) > built))
    execFileSync(process.execPath, ['scripts/build.js'], { cwd: PROJECT, stdio: 'inherit' });
}
