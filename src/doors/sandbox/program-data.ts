// The folders of /var/lib in which installed programs keep their data, such as nikto's. The rest of
// it is the state of services, which is no tool's business.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { entriesOf, statOf } from './paths.js';

/** Debian's folder for Ruby's packages, which is as public as /usr/lib and too large to look through. */
const GEMS = 'gems';
const LISTS = ['wordlists', 'seclists', 'mibs'];

const isService = (name: string): boolean =>
  [`/usr/sbin/${name}`, `/etc/init.d/${name}`]
    .concat(['/etc', '/lib'].map((at) => `${at}/systemd/system/${name}.service`))
    .some(existsSync);

/** Whether all of it is root's, for anyone to read, with no socket. A service's soon fails this. */
function isPublic(folder: string): boolean {
  let seen = 0;
  // A whole level comes before the next is listed: dpkg's lock is beside a folder of thousands.
  for (let level = [folder]; level.length > 0; ) {
    const folders: string[] = [];
    for (const path of level) {
      const stat = statOf(path);
      if (!stat || stat.isSymbolicLink()) continue;
      if (stat.uid !== 0 || !(stat.mode & 0o004) || !(stat.isFile() || stat.isDirectory()))
        return false;
      if (stat.isDirectory()) folders.push(path);
    }
    level = folders.flatMap((path) => entriesOf(path).map(({ name }) => `${path}/${name}`));
    seen += level.length;
  }
  return seen > 0;
}

/** `folders` are those of the PATH. */
export function programData(folders: readonly string[]): string[] {
  const isUsed = (name: string): boolean =>
    LISTS.includes(name) || ['/usr/share', ...folders].some((at) => existsSync(join(at, name)));
  return entriesOf('/var/lib')
    .map(({ name }) => [name, join('/var/lib', name)] as const)
    .filter(([name, path]) => name === GEMS || (isUsed(name) && !isService(name) && isPublic(path)))
    .map(([, path]) => path);
}
