// Searches every folder that a tool is shown for engagements and Unix sockets, which are then
// covered. It goes on watching those folders, since a cover belongs to a file and not to its name.
// On the way it notes the trust stores that programs keep to themselves.
// It runs in the keeper, which has the tool's rights to files and is never suspended.
import {
  accessSync,
  constants,
  type Dirent,
  existsSync,
  readdirSync,
  type Stats,
  watch,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { codeOf } from '../../base/errors.js';
import { engagementAt, exists } from '../../ledger/private-file.js';
import { boundSockets, isWithin, real, statOf } from './paths.js';
import type { Folders, Found } from './protocol.js';
import { storesIn } from './trust-stores.js';
import { belongsToEngagement, ownFiles, papers } from './workspace.js';

/** Installed packages are most of the system. This far down, a folder is searched only if it is an engagement. */
const PACKAGE = /^\/usr\/(?:local\/)?(?:s?bin|lib\w*|include|share|src)\/[^/]+\/[^/]+$/;
/** The same, in /opt and in what the PATH leads to. */
const OWN_PACKAGE =
  /\/(?:(?:lib|lib64|libexec|include|share)\/[^/]+|node_modules|site-packages|gems|go\/(?:src|test))\/[^/]+$/;
/** Nobody can write these. */
const SEALED = ['/nix/store', '/snap', '/var/lib/snapd/snap'];
const SETTINGS =
  /^(?:\.(?:env|envrc|ssh|gnupg|aws|netrc|npmrc|pypirc|condarc|git-credentials)|pip\.conf)$/;
/** Packages ship files with such names too, but for anyone to read. */
const KEYS =
  /^id_\w+$|\.(?:pem|key|p12|pfx|kdbx|ovpn)$|^(?:credential|secret|token)s?(?:\.(?:json|toml|txt|ya?ml))?$/;
const MARKERS = ['.remit', 'roe.yaml'];
/** How often a folder is read again where the kernel has no more watches to give. */
const REREAD_MS = 1000;
/** A socket's file is made just before the kernel lists the socket. */
const LISTED_AFTER_MS = 20;

function can(path: string, access: number): boolean {
  try {
    accessSync(path, access);
    return true;
  } catch {
    return false;
  }
}

const identity = ({ dev, ino }: Stats): string => `${dev}:${ino}`;

export class FolderWatcher {
  readonly #stores = new Set<string>();
  #shown: readonly string[] = [];
  /** Folders of programs, as against those that a person works in. */
  #installed: readonly string[] = [];
  /** The covered paths, and the files that were there. */
  readonly #paths = new Set<string>();
  readonly #files = new Set<string>();
  readonly #unwatched = new Set<string>();
  readonly #watched = new Map<string, { close(): void }>();
  #onExposed: ((path: string) => void) | null = null;

  /** A later call searches only the folders that are new. */
  search({ shown, covered, installed }: Folders): void {
    const added = shown.filter((path) => !this.#shown.includes(path));
    this.#shown = shown;
    this.#installed = installed;
    for (const path of added) this.#paths.delete(path);
    for (const path of covered) this.#cover(path);
    for (const path of added) {
      if (!existsSync(path))
        throw new Error(
          `${path} is in another user's folder, where a tool has no rights. Name another`,
        );
      if (belongsToEngagement(path)) this.#cover(path);
      else if (statOf(path)?.isDirectory()) this.#search(path);
    }
  }

  /** Gives all that has been found. `onExposed` hears of what is found from now on. */
  settle(onExposed: (path: string) => void): Found {
    this.#reread();
    this.#onExposed = onExposed;
    setInterval(() => this.#reread(), REREAD_MS);
    return { covers: [...this.#paths], stores: [...this.#stores].filter(existsSync) };
  }

  #reread(): void {
    for (const folder of this.#unwatched) this.#search(folder);
  }

  #cover(named: string): void {
    const path = real(named);
    const stat = path ? statOf(path) : undefined;
    if (!path || !stat) return;
    if (!this.#onExposed) {
      this.#paths.add(path);
      this.#files.add(identity(stat));
    } else if (!this.#files.has(identity(stat))) this.#onExposed(path);
  }

  #search(folder: string): void {
    if (this.#paths.has(folder) || SEALED.includes(folder)) return;
    if (!this.#onExposed) for (const path of storesIn(folder)) this.#stores.add(path);
    if (this.#isPackage(folder) && !MARKERS.some((name) => existsSync(`${folder}/${name}`))) return;
    // The watch comes first, so that nothing falls between it and the listing.
    this.#watch(folder);
    let entries: Dirent[];
    try {
      entries = readdirSync(folder, { withFileTypes: true });
    } catch (error) {
      // What cannot be searched cannot be shown: a tool could still open a name that it knows.
      if (!this.#onExposed && codeOf(error) === 'EACCES')
        this.#cover(real(folder) ?? dirname(folder));
      return;
    }
    for (const { name } of entries) this.#recognise(folder, name);
    if (this.#paths.has(folder)) {
      this.#watched.get(folder)?.close();
      return;
    }
    for (const entry of entries) {
      const path = `${folder}/${entry.name}`;
      if (entry.isSocket()) this.#socket(path);
      else if (entry.isDirectory() && !this.#unwatched.has(path)) this.#search(path);
    }
  }

  #isPackage(folder: string): boolean {
    if (PACKAGE.test(folder)) return !this.#shown.includes(folder);
    if (!OWN_PACKAGE.test(folder)) return false;
    const root = this.#rootOf(folder);
    const installed = root === '/opt' || this.#installed.includes(root);
    return installed && OWN_PACKAGE.test(folder.slice(dirname(root).length));
  }

  /** The nearest of the shown folders. */
  #rootOf(folder: string): string {
    const above = this.#shown.filter((path) => isWithin(folder, path));
    return above.reduce((a, b) => (b.length > a.length ? b : a), '');
  }

  /** Nobody chose to show an installation, so the user's own settings and keys in it are covered. */
  #isSecret(folder: string, name: string): boolean {
    if (this.#installed.length === 0) return false;
    const isSetting = SETTINGS.test(name) || (name === 'state' && folder.endsWith('/conda-meta'));
    if (!isSetting && !KEYS.test(name)) return false;
    const stat = this.#installed.includes(this.#rootOf(folder)) && statOf(join(folder, name));
    return Boolean(stat && !stat.isSymbolicLink() && (isSetting || !(stat.mode & 0o004)));
  }

  /** An engagement is known by its files, so one that was copied or made by any release is found. */
  #recognise(folder: string, name: string): void {
    if (this.#isSecret(folder, name)) this.#cover(join(folder, name));
    if (name === 'ledger.pem' && basename(folder) === 'keys') this.#cover(dirname(folder));
    if (!MARKERS.includes(name)) return;
    const engagement = engagementAt(folder);
    if (name === '.remit' && !this.#shown.includes(folder)) this.#cover(folder);
    for (const path of ownFiles(engagement)) this.#cover(path);
    if (this.#onExposed) return;
    for (const path of papers(engagement)) if (statOf(path)?.isFile()) this.#cover(path);
  }

  /** The tool's own sockets are in this network namespace, and the host's are in the gate's. */
  #socket(path: string, again = true): void {
    const listed = (pid: number): boolean =>
      boundSockets(pid).some((each) =>
        each.startsWith('/') ? real(each) === path : basename(each) === basename(path),
      );
    if (!this.#onExposed || (listed(process.ppid) && !listed(process.pid))) this.#cover(path);
    else if (again) setTimeout(() => this.#socket(path, false), LISTED_AFTER_MS);
  }

  /** A folder that this user cannot write is the administrator's, and is not watched. */
  #watch(folder: string): void {
    if (!can(folder, constants.W_OK) && !this.#shown.includes(folder)) return;
    try {
      const watcher = watch(folder, (event, name) => {
        if (event === 'rename' && name) this.#appeared(folder, name);
      });
      this.#watched.get(folder)?.close();
      this.#watched.set(
        folder,
        watcher.on('error', () => this.#unwatched.add(folder)),
      );
    } catch {
      this.#unwatched.add(folder);
    }
  }

  #appeared(folder: string, name: string): void {
    const path = join(folder, name);
    const here = engagementAt(folder);
    const stat = statOf(path);
    if (!stat) {
      this.#watched.get(path)?.close();
      this.#watched.delete(path);
    } else if (stat.isSocket()) this.#socket(path);
    else if (this.#paths.has(path) || (ownFiles(here).includes(path) && exists(here)))
      this.#cover(path);
    else {
      this.#recognise(folder, name);
      if (stat.isDirectory()) this.#search(path);
    }
  }
}
