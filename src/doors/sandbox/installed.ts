// What a tool is shown, read-only, so that programs run from where they were installed: all that the
// PATH leads to, by folders, links and `#!` lines, with the installation that each belongs to.
import { closeSync, existsSync, openSync, readFileSync, readSync, statfsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { type Engagement, engagementAt } from '../../ledger/private-file.js';
import { entriesOf, homes, isProgram, isWithin, type Link, real, statOf, trace } from './paths.js';
import { programData } from './program-data.js';
import { SYSTEM_PATH } from './protocol.js';
import type { View } from './view.js';
import { belongsToEngagement } from './workspace.js';
import { Written } from './written.js';

const PROGRAMS = /^(?:s?bin|shims|condabin)$/;
/** The folder above a `bin` is all one installation if it has one of these: a venv, conda, pyenv, a JDK, Go. */
const MARKERS = ['pyvenv.cfg', 'conda-meta', 'shims', 'lib/jrt-fs.jar', 'go.env'];
/** Of any other, such as ~/.local or ~/.cargo, only these hold code. */
const PARTS = ['lib', 'lib64', 'libexec', 'share'];
/** Settings and caches, which hold tokens. */
const LEFT_OUT = /^(?:\.(?!git(?:ignore|attributes|hub)$|lock$).*|pkgs|pip\.conf|condarc)$/;
/** A venv in a work folder leads to one of these, by a link that is not followed. */
const INTERPRETERS = ['.local/share/uv/python', '.pyenv/versions'];
/** A home's own data and keys. They are known by where they really are, since a link may lead there. */
const PERSONAL = ['.local/share', '.local/state', '.config', '.ssh', '.gnupg'];
const PERSONAL_VARIABLES = ['XDG_DATA_HOME', 'XDG_STATE_HOME', 'XDG_CONFIG_HOME', 'GNUPGHOME'];
const NEVER_SHOWN = /^\/(?:proc|sys|dev|run|boot|etc)(?:\/|$)/;
/** The system's packages need nothing from elsewhere, but a person may have put a link among them. */
const PACKAGED = /^\/(?:usr\/(?!local\/)|s?bin\/|nix\/store\/|snap\/)/;
/** WSL puts Windows's folders on the PATH. */
const WINDOWS_DRIVES = [0x01021997, 0x53464846];

export interface Installed {
  /** Real paths to show, and the parts of them to cover. */
  readonly shown: readonly string[];
  readonly hidden: readonly string[];
  /** The symbolic links on the way, so that a program keeps the name that it is called by. */
  readonly links: readonly Link[];
  readonly variables: Readonly<Record<string, string>>;
}

export const hostPath = (): string[] =>
  (process.env.PATH ?? '').split(':').filter((folder) => folder.startsWith('/'));

function interpreterOf(program: string): string | undefined {
  const start = Buffer.alloc(512);
  try {
    const file = openSync(program, 'r');
    readSync(file, start);
    closeSync(file);
  } catch {
    return undefined;
  }
  // pip starts a script through sh where the path of its interpreter is long.
  return /^#!(?:\/bin\/sh\n'''exec' ["']?| *)(\/[^\s"'\0]+)/.exec(start.toString())?.[1];
}

function linesOf(path: string): string[] {
  try {
    return readFileSync(path, 'utf8').split('\n');
  } catch {
    return [];
  }
}

class Finder {
  readonly #engagement: Engagement;
  readonly #view: View;
  readonly #written: Written;
  readonly #homes = homes();
  readonly #shown = new Set<string>();
  readonly #personal: readonly string[];
  readonly #hidden: Set<string>;
  readonly #links = new Map<string, string>();
  readonly #followed = new Set<string>();
  readonly #installations = new Map<string, 'whole' | 'parts' | null>();

  constructor(engagement: Engagement, view: View) {
    this.#engagement = engagement;
    this.#view = view;
    this.#written = new Written(engagement, view.writable);
    this.#personal = this.#homes
      .flatMap((home) => PERSONAL.map((at) => join(home, at)))
      .concat(PERSONAL_VARIABLES.flatMap((name) => process.env[name] || []))
      .flatMap((path) => real(path) ?? [])
      .filter((path) => view.access(path) === 'nothing');
    this.#hidden = new Set(this.#personal);
  }

  find(program: string): Installed {
    const folders = [...new Set([...hostPath(), ...SYSTEM_PATH.split(':')])];
    for (const folder of folders) this.#addFolder(folder);
    // An agent may name any path, so that shows no folder that might hold more than code.
    if (program.includes('/')) this.#addProgram(resolve(program), true);
    const interpreters = this.#homes.flatMap((home) => INTERPRETERS.map((at) => join(home, at)));
    for (const path of [...interpreters, ...programData(folders)]) this.#show(this.#follow(path));

    const shown = [...this.#shown].filter((path) => !this.#has(dirname(path)));
    const base = this.#homes.map((home) => join(home, '.local'))[0] ?? '';
    const user = this.#has(join(base, 'lib')) && this.#sitePackages(base).length > 0;
    const variables: Installed['variables'] = user ? { PYTHONUSERBASE: base } : {};
    return { shown, hidden: [...this.#hidden], links: [...this.#links], variables };
  }

  #addFolder(named: string): void {
    const folder = this.#follow(named);
    if (!folder || this.#followed.has(folder) || this.#view.access(folder) === 'write') return;
    this.#followed.add(folder);
    const entries = WINDOWS_DRIVES.includes(statfsSync(folder).type) ? [] : entriesOf(folder);
    if (entries.length === 0 || this.#addInstallation(folder) === 'whole') return;
    const packaged = PACKAGED.test(`${folder}/`);
    for (const entry of entries) {
      const path = join(folder, entry.name);
      if (!packaged || (entry.isSymbolicLink() && !PACKAGED.test(real(path) ?? path)))
        this.#addProgram(path);
    }
  }

  #addProgram(named: string, wholeOnly = false): void {
    if (this.#followed.has(named) || !isProgram(named)) return;
    this.#followed.add(named);
    const program = this.#follow(named);
    // A venv's interpreter is a link, and finds its packages beside that link.
    const beside = this.#follow(dirname(named));
    if (beside && existsSync(join(beside, '../pyvenv.cfg'))) this.#addInstallation(beside, true);
    if (!program || PACKAGED.test(program)) return;
    this.#addInstallation(dirname(program), wholeOnly);
    this.#show(program);
    const interpreter = !this.#written.holds(program) && interpreterOf(program);
    if (interpreter) this.#addProgram(interpreter);
  }

  /** Shows what the programs in this folder belong to, if that can be told. */
  #addInstallation(folder: string, wholeOnly = false): 'whole' | 'parts' | null {
    let found = this.#installations.get(folder);
    if (found !== undefined) return found;
    this.#installations.set(folder, null);
    const prefix = dirname(folder);
    const isBin = PROGRAMS.test(basename(folder));
    const modules = /^.*?\/node_modules(?=\/)/.exec(folder)?.[0];
    found = 'parts';
    if (isBin && this.#isOwn(prefix) && MARKERS.some((name) => existsSync(join(prefix, name)))) {
      found = 'whole';
      this.#showFolder(prefix);
      this.#addBaseOfVenv(prefix);
    } else if (modules) this.#show(modules);
    else if (wholeOnly) found = null;
    else if (isBin) {
      this.#showFolder(folder);
      // Another user's ~/.local/share is their data too.
      const data = basename(prefix) === '.local' && join(prefix, 'share');
      for (const part of this.#isOwn(prefix) ? PARTS.map((name) => join(prefix, name)) : [])
        if (part !== data) this.#show(this.#follow(part));
    } else if (this.#isProject(folder)) this.#showFolder(folder);
    else found = null;
    this.#installations.set(folder, found);
    return found;
  }

  /** The interpreter that a venv was made from, and the packages that pipx shares between venvs. */
  #addBaseOfVenv(venv: string): void {
    const settings = join(venv, 'pyvenv.cfg');
    if (this.#written.holds(settings) || !existsSync(settings)) return;
    const base = linesOf(settings).flatMap((line) => /^home *= *(\/.*)/.exec(line)?.[1] ?? []);
    for (const folder of [join(venv, 'bin'), ...base]) this.#addProgram(join(folder, 'python3'));
    for (const packages of this.#sitePackages(venv)) {
      const list = join(packages, 'pipx_shared.pth');
      const [shared = ''] = this.#written.holds(list) ? [] : linesOf(list);
      if (/^\/.*\/site-packages$/.test(shared)) this.#show(this.#follow(shared));
    }
  }

  #sitePackages(prefix: string): string[] {
    return entriesOf(join(prefix, 'lib'))
      .filter(({ name }) => name.startsWith('python'))
      .map(({ name }) => join(prefix, 'lib', name, 'site-packages'));
  }

  /** A clone or an unpacked release, whose scripts need the files beside them. */
  #isProject(folder: string): boolean {
    const has = (at: string, name: string): boolean =>
      this.#isOwn(at) && existsSync(join(at, name));
    if (/dotfiles/i.test(folder)) return false;
    if (has(folder, '.git') || has(dirname(folder), '.git')) return true;
    return !this.#homes.includes(dirname(folder)) && has(folder, 'LICENSE');
  }

  /** Whether a folder could be one program's, unlike a home or /srv. */
  #isOwn(folder: string): boolean {
    const general = ['/', '/home'].includes(dirname(folder));
    return !general && !this.#homes.some((home) => isWithin(home, folder));
  }

  /** The real path, unless the way there is by a link that a tool may have made. */
  #follow(path: string): string | null {
    const { links, end } = trace(path);
    if (!existsSync(path) || links.some(([link]) => this.#written.holds(link))) return null;
    for (const [link, text] of links) this.#links.set(link, text);
    return end;
  }

  /** Shows a folder without its settings, and what its owner keeps closer than the rest. */
  #showFolder(folder: string): void {
    if (!this.#show(folder)) return;
    const open = (statOf(folder)?.mode ?? 0) & 0o004;
    for (const entry of entriesOf(folder)) {
      const path = join(folder, entry.name);
      if (entry.isSymbolicLink() || this.#view.access(path) !== 'nothing') continue;
      const closed = open && !((statOf(path)?.mode ?? open) & open) && !isProgram(path);
      if (!this.#shown.has(path) && (closed || LEFT_OUT.test(entry.name))) this.#hidden.add(path);
    }
  }

  #show(path: string | null): boolean {
    if (!path || this.#has(path) || this.#view.access(path) !== 'nothing') return false;
    if (this.#personal.includes(path)) return false;
    if (NEVER_SHOWN.test(path) || this.#homes.some((home) => isWithin(home, path))) return false;
    if (this.#written.couldSwap(path) || belongsToEngagement(path, this.#engagement)) return false;
    const own = real(this.#engagement.folder);
    for (let at = path; at !== '/'; at = dirname(at)) {
      if (at !== own && existsSync(engagementAt(at).private)) return false;
      // Root's tool has no rights in a folder that another user has closed.
      const { uid = 0, mode = 0 } = (process.getuid?.() === 0 && statOf(at)) || {};
      if (uid !== 0 && !(mode & 0o001)) return false;
    }
    this.#hidden.delete(path);
    this.#shown.add(path);
    return true;
  }

  #has(path: string): boolean {
    for (let at = path; at !== '/' && !this.#hidden.has(at); at = dirname(at))
      if (this.#shown.has(at)) return true;
    return false;
  }
}

/** `view` has the system and the run's own folders. `program` is the first word of its command. */
export const findInstalled = (engagement: Engagement, view: View, program: string): Installed =>
  new Finder(engagement, view).find(program);
