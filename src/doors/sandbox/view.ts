// The file system that a tool sees, as bubblewrap's options. Mounts are laid from the root down, and
// the deepest one over a path decides what is there.
import { existsSync, lstatSync, readdirSync, readlinkSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { entriesOf, isWithin, type Link, real, statOf, trace } from './paths.js';
import { HOME } from './system-files.js';

const SYSTEM = [
  '/usr',
  '/bin',
  '/sbin',
  '/lib',
  '/lib32',
  '/lib64',
  '/etc',
  '/opt',
  '/nix/store',
  '/snap',
  '/var/lib/snapd/snap',
  '/var/cache/fontconfig',
  '/sys/devices/system/cpu',
];
/**
 * The kernel drops a mount when the host replaces the file under it, as a VPN does resolv.conf. So the
 * host's /etc is mounted here, and the sandbox's is a folder of links to it and of supplied files.
 */
const HOST_ETC = '/.etc';
const placeOf = (path: string): string => path.replace(/^\/etc(?=\/|$)/, HOST_ETC);
const SCRATCH_BYTES = 2 * 1024 ** 3;

interface Layer {
  readonly path: string;
  readonly shows: 'nothing' | 'read' | 'write';
  readonly options: readonly string[];
  /** An empty folder that is made read-only once everything below it is in place. */
  readonly sealed?: boolean;
  readonly scratch?: boolean;
}

export interface Bind {
  readonly place: string;
  readonly source: string;
  readonly writable?: boolean;
}

export class View {
  readonly #layers = new Map<string, Layer>();
  /** The source of each file that is supplied in /etc itself. */
  readonly #etc = new Map<string, string>();

  constructor() {
    for (const path of SYSTEM.filter(existsSync)) this.#carryOver(path);
    this.#lay({ path: '/proc', shows: 'nothing', options: ['--proc', '/proc'] });
    this.#lay({ path: '/dev', shows: 'nothing', options: ['--dev', '/dev'] });
    for (const path of ['/tmp', '/var/tmp', '/dev/shm', HOME]) {
      this.#lay({
        path,
        shows: 'nothing',
        options: ['--tmpfs', path],
        scratch: true,
      });
    }
  }

  /** What the tool can do with the host's file at this real path. */
  access(path: string): Layer['shows'] {
    for (let at = path; at !== '/'; at = dirname(at)) {
      const layer = this.#layers.get(at);
      if (layer) return layer.shows;
    }
    return 'nothing';
  }

  /** The host's folders and files that are in sight. */
  get shown(): string[] {
    const mounted = [...this.#layers.values()].filter(({ shows }) => shows !== 'nothing');
    return mounted.map(({ path }) => path).filter((path) => real(path) === path);
  }

  /** Whether this real path, or anything below it, is in sight. */
  reaches(folder: string): boolean {
    const below = ({ path, shows }: Layer): boolean =>
      shows !== 'nothing' && isWithin(path, folder);
    return this.access(folder) !== 'nothing' || [...this.#layers.values()].some(below);
  }

  get writable(): string[] {
    return [...this.#layers.values()].flatMap(({ path, shows }) => (shows === 'write' ? path : []));
  }

  /** Repeats those of the host's links that would be missing. */
  link(links: readonly Link[]): void {
    for (const [path, text] of links) {
      if (this.access(path) !== 'nothing' || /^\/(?:proc|dev)\//.test(path)) continue;
      if ([...this.#layers.keys()].some((other) => isWithin(other, path))) continue;
      this.#lay({ path, shows: 'read', options: ['--symlink', text, path] });
    }
  }

  show(path: string, shows: 'read' | 'write'): void {
    this.#lay({ path, shows, options: [shows === 'write' ? '--bind' : '--ro-bind', path, path] });
  }

  /** Shows a file or folder of Remit's own at `place`. */
  bind({ place: path, source, writable }: Bind): void {
    this.#lay({
      path,
      shows: 'nothing',
      options: [writable ? '--bind' : '--ro-bind', source, path],
    });
  }

  /** Covers each path that would be in sight. */
  hide(paths: readonly string[], work: string): void {
    for (const path of [...paths].sort((a, b) => a.length - b.length)) {
      const stat = statSync(path, { throwIfNoEntry: false });
      if (!stat || path === work || this.access(path) === 'nothing') continue;
      this.#fixParents(path);
      if (stat.isDirectory()) this.#empty(path);
      // Bubblewrap mounts without devices, so this cannot even be opened.
      else this.#lay({ path, shows: 'nothing', options: ['--ro-bind', '/dev/null', path] });
    }
  }

  /** Remit's own code is read-only, or a tool could change what the next run enforces. */
  protectRemit(): void {
    const code = resolve(fileURLToPath(import.meta.url), '../../..');
    const paths = [code, join(code, '../package.json'), process.execPath];
    for (let at = dirname(code); at !== '/'; at = dirname(at)) paths.push(join(at, 'node_modules'));
    this.protect(paths);
  }

  /** Makes read-only each path that the tool could otherwise write. */
  protect(paths: readonly string[]): void {
    for (const path of paths.flatMap((each) => real(each) ?? [])) {
      if (this.access(path) !== 'write' || this.#layers.has(path)) continue;
      this.#fixParents(path);
      this.show(path, 'read');
    }
  }

  /** Puts `source` at `place`. A browser's policy goes in only where that browser has a folder. */
  supply(place: string, source: string): void {
    if (dirname(place) === '/etc') {
      this.#etc.set(place, source);
      if (statOf(place)?.isFile()) this.hide([place], '');
      return;
    }
    const { links, end: path } = trace(place);
    this.link(links);
    if (!existsSync(path) && isWithin(path, '/etc')) {
      let parent = dirname(path);
      while (!existsSync(parent)) parent = dirname(parent);
      if (parent === '/etc' || this.access(parent) !== 'read') return;
      // Nothing can be made in a read-only folder, so it is rebuilt from its entries.
      const entries = readdirSync(parent).map((name) => join(parent, name));
      this.#empty(parent);
      for (const entry of entries) if (!this.#layers.has(entry)) this.#carryOver(entry);
    }
    this.#lay({ path, shows: 'nothing', options: ['--ro-bind', source, path] });
  }

  /** `sized` says that this bubblewrap can limit the size of a scratch folder. */
  options(sized: boolean): string[] {
    const depth = ({ path }: Layer): number => path.split('/').length;
    const layers = [...this.#layers.values()].sort((a, b) => depth(a) - depth(b));
    const sealed = layers.filter((layer) => layer.sealed).map(({ path }) => placeOf(path));
    return [
      ...layers.flatMap(({ options, path, scratch }) => [
        ...(scratch && sized ? ['--size', `${SCRATCH_BYTES}`] : []),
        ...options.with(-1, placeOf(path)),
      ]),
      ...entriesOf('/etc').flatMap((entry) => {
        const path = join('/etc', entry.name);
        if (this.#etc.has(path)) return [];
        return [
          '--symlink',
          entry.isSymbolicLink() ? readlinkSync(path) : `..${placeOf(path)}`,
          path,
        ];
      }),
      ...[...this.#etc].flatMap(([place, source]) => ['--ro-bind', source, place]),
      ...['/', ...sealed].flatMap((path) => ['--remount-ro', path]),
    ];
  }

  #lay(layer: Layer): void {
    this.#layers.set(layer.path, layer);
  }

  #empty(path: string): void {
    this.#lay({ path, shows: 'nothing', options: ['--tmpfs', path], sealed: true });
  }

  #carryOver(path: string): void {
    if (!lstatSync(path).isSymbolicLink()) this.show(path, 'read');
    else this.#lay({ path, shows: 'read', options: ['--symlink', readlinkSync(path), path] });
  }

  /** A mount point cannot be renamed. So a tool cannot move a protected path and put its own there. */
  #fixParents(path: string): void {
    for (
      let at = dirname(path);
      this.access(at) === 'write' && !this.#layers.has(at);
      at = dirname(at)
    ) {
      this.show(at, 'write');
    }
  }
}
