// What one command is shown of this machine. Its sandbox and its approval both go by this.
import { resolve } from 'node:path';
import type { Engagement } from '../../ledger/private-file.js';
import { findInstalled, hostPath, type Installed } from './installed.js';
import { isProgram, real, trace } from './paths.js';
import { SYSTEM_PATH } from './protocol.js';
import { View } from './view.js';

export interface Sight {
  /** Nothing in it is covered yet. */
  readonly view: View;
  readonly installed: Installed;
  /** The folders of the tool's PATH. */
  readonly path: readonly string[];
  readonly command: readonly string[];
}

export function sightOf(
  engagement: Engagement,
  [name = '', ...args]: readonly string[],
  folders: {
    readonly read: readonly string[];
    readonly work: string;
    readonly home?: string | undefined;
  },
): Sight {
  const view = new View();
  for (const path of folders.read) view.show(path, 'read');
  view.show(folders.work, 'write');
  if (folders.home) view.show(folders.home, 'write');
  const installed = findInstalled(engagement, view, name);
  for (const path of installed.shown) view.show(path, 'read');
  view.link(installed.links);

  // A folder whose programs are shown one by one is not itself in sight.
  const leadsThere = (folder: string): boolean => {
    const { links, end } = trace(folder);
    return links.every(([link]) => view.access(link) !== 'nothing') && view.reaches(end);
  };
  const path = [...new Set([...hostPath().filter(leadsThere), ...SYSTEM_PATH.split(':')])];
  // The tool may start in another folder than the one from which its program was named.
  const elsewhere = name.includes('/') && real('.') !== folders.work && isProgram(name);
  const program = elsewhere && view.access(resolve(name)) !== 'write' ? resolve(name) : name;
  return { view, installed, path, command: [program, ...args] };
}
