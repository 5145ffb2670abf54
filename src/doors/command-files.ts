// The files that a command names, as its sandbox would show them, for an approval to cover.
// Nothing out of the sandbox's sight is read, since whoever proposes is shown each digest.
import { type BigIntStats, lstatSync, readdirSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { InputError } from '../base/errors.js';
import { type Cover, stampOf, stateOf } from '../control/approvals/covered-files.js';
import { type Engagement, engagementAt } from '../ledger/private-file.js';
import { matchesWildcards } from '../policy/scope/glob.js';
import { type NamedPath, namedPaths, type Use } from '../policy/scope/named-paths.js';
import type { Job } from './sandbox/launch.js';
import { homes, isProgram, isWithin, real } from './sandbox/paths.js';
import { type Sight, sightOf } from './sandbox/sight.js';
import { ownFiles, readMounts } from './sandbox/workspace.js';

/** `mounts` are those that this run adds. It starts in `folder`, or else in its work folder. */
export type CommandPlace = Job & {
  readonly mounts?: readonly string[] | undefined;
  readonly folder?: string | undefined;
};

/** Each path, with what the command does to it, in order. */
type Uses = Map<string, Use[]>;

const MAX_FILES = 1000;

const runs = (use: Use): boolean => use === 'program' || use === 'script';

function statsOf(path: string, stat: typeof statSync = statSync): BigIntStats | undefined {
  try {
    return stat(path, { bigint: true, throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

class Survey {
  readonly #engagement: Engagement;
  readonly #place: CommandPlace;
  readonly #listings = new Map<string, string[]>();
  readonly #sight: Sight;
  /** The folders that a person chose to show, as against the system's. */
  readonly #chosen: readonly string[];

  constructor(engagement: Engagement, place: CommandPlace) {
    const { command, work, home, mounts = [] } = place;
    const shown = [...readMounts(engagement), ...mounts].flatMap((path) => real(path) ?? []);
    this.#engagement = engagement;
    this.#place = place;
    this.#chosen = [...shown, work, ...(home ? [home] : [])];
    this.#sight = sightOf(engagement, command, { read: shown, work, home });
    const { view, installed } = this.#sight;
    view.hide([...homes(), real(engagement.folder) ?? work, ...installed.hidden], work);
  }

  find(): Uses {
    this.#listings.clear();
    const { work, variables, folder = work } = this.#place;
    const { command } = this.#sight;
    const settings = Object.values(variables).flatMap((value) => [...namedPaths(['', value])]);
    const [found, folders]: [Uses, string[]] = [new Map(), [folder]];
    const add = (path: string, use: Use): void => {
      found.set(path, [...new Set([...(found.get(path) ?? []), use])]);
    };
    for (const named of [...namedPaths(command), ...settings]) {
      const paths = this.#pathsFor(named, folders);
      const present = paths.filter((path) => statsOf(path) && this.#inSight(path));
      if (named.use === 'cd') folders.push(...present.filter((path) => !folders.includes(path)));
      else if (present.length > 0) for (const path of present) add(path, named.use);
      else if (runs(named.use) || named.use === 'write')
        for (const path of paths.slice(-1)) add(path, named.use);
    }
    for (const [path, uses] of found) if (!this.#counts(path, uses, folders)) found.delete(path);
    return found;
  }

  /** Of what is absent, only a program counts. Any other that appears makes the list another one. */
  #counts(path: string, uses: readonly Use[], folders: readonly string[]): boolean {
    const stats = statsOf(path);
    if (!stats) {
      const couldAppear =
        this.#sight.view.access(path) === 'write' && this.#inSight(dirname(path), true);
      return uses.some(runs) && !/[$*?]/.test(path) && couldAppear;
    }
    if (!this.#inSight(path)) return false;
    if (!stats.isDirectory()) return stats.isFile();
    const target = real(path) ?? path;
    return this.#isChosen(target) && !folders.some((folder) => isWithin(folder, target));
  }

  #isChosen(path: string): boolean {
    return this.#chosen.some((folder) => isWithin(path, folder));
  }

  #inSight(path: string, orAbove = false): boolean {
    const target = real(path);
    if (!target) return orAbove && this.#inSight(dirname(path), true);
    if (this.#sight.view.access(target) === 'nothing') return false;
    if (this.#isPrivate(target)) return false;
    if (this.#isChosen(target)) return true;
    if (this.#sight.installed.shown.some((folder) => isWithin(target, folder))) return true;
    // Root's tool is not shown what only root may read.
    for (let at = target; at !== '/'; at = dirname(at))
      if (((statsOf(at)?.mode ?? 0n) & 0o005n) === 0n) return false;
    return true;
  }

  /** A tool can make a `roe.yaml` and still read it, so that alone marks no engagement here. */
  #isPrivate(target: string): boolean {
    const engagements = [this.#engagement];
    for (let at = dirname(target); at !== '/'; at = dirname(at))
      if (statsOf(engagementAt(at).private)?.isDirectory()) engagements.push(engagementAt(at));
    return engagements.flatMap(ownFiles).some((own) => isWithin(target, real(own) ?? own));
  }

  #onPath(name: string, path = this.#sight.path.join(':')): string[] {
    const folders = path.split(':').map((folder) => resolve(this.#place.work, folder));
    return folders.map((folder) => join(folder, name)).filter(isProgram);
  }

  #pathsFor({ text, use }: NamedPath, folders: readonly string[]): string[] {
    const { home, variables } = this.#place;
    if (text === '' || text.length > 4096 || /^(?!file:)\w+:\/\//.test(text)) return [];
    if (use === 'program' && !/[/$]/.test(text))
      return this.#onPath(text, variables.PATH)
        .filter((path) => this.#inSight(path))
        .slice(0, 1);
    const known = new Map(Object.entries({ PWD: '.', HOME: home, ...variables }));
    const expanded = text
      .replace(/^~(?=\/)/, '$HOME')
      .replace(
        /\$(?:(\w+)|\{(\w+)\})/g,
        (whole, bare, braced) => known.get(bare ?? braced) ?? whole,
      );
    return folders.flatMap((folder) => [
      ...(expanded === text ? [] : [resolve(folder, text)]),
      ...this.#matching(resolve(folder, expanded)),
      resolve(folder, expanded),
    ]);
  }

  /** What the shell would make of `*` and `?`, outside the system's folders. */
  #matching(pattern: string): string[] {
    if (!/[*?]/.test(pattern)) return [];
    let paths = ['/'];
    for (const name of pattern.split('/').slice(1)) {
      paths = paths.flatMap((folder) => {
        if (!/[*?]/.test(name)) return join(folder, name);
        const names = this.#namesIn(folder).filter((each) => name[0] === '.' || each[0] !== '.');
        return names
          .filter((each) => matchesWildcards(name, each))
          .map((each) => join(folder, each));
      });
    }
    return paths;
  }

  #namesIn(folder: string): string[] {
    let names = this.#listings.get(folder) ?? [];
    if (this.#listings.has(folder)) return names;
    try {
      if (this.#isChosen(folder) && this.#inSight(folder)) names = readdirSync(folder).sort();
    } catch {
      // It is no folder, or the tool could not list it either.
    }
    this.#listings.set(folder, names);
    return names;
  }
}

/** A program is held unless the command writes it first. Other files are, unless it may write them. */
function isHeld(path: string, uses: readonly Use[]): boolean {
  const stats = statsOf(path);
  if (stats?.isDirectory()) return false;
  if (uses.some(runs)) return uses.find((use) => runs(use) || use === 'write') !== 'write';
  return !uses.includes('write') && stats?.size !== 0n;
}

/** Of a link as well as of what it leads to. */
const stampAt = (path: string, withCtime = true): string =>
  [statsOf(path, lstatSync), statsOf(path)]
    .map((stats) => stats && stampOf(stats, withCtime))
    .join();

const stampsOf = (found: Uses): Map<string, string> =>
  new Map(
    [...found.keys()].map((path) => [
      path,
      (statsOf(path)?.isDirectory() && stateOf(real(path) ?? path).digest) || stampAt(path),
    ]),
  );

type Only = 'programs' | 'held' | undefined;

function coverOf(survey: Survey, only: Only): Cover {
  const find = (): Uses =>
    new Map(
      [...survey.find()].filter(
        ([path, uses]) => !only || ((only === 'held' || uses.some(runs)) && isHeld(path, uses)),
      ),
    );
  const found = find();
  if (!only && found.size > MAX_FILES) {
    throw new InputError(
      `The command names ${found.size} files, and an approval covers at most ${MAX_FILES}. Name their folder, or fewer of them.`,
    );
  }
  // The stamps come first, so that a write while the files are read counts as a change.
  const stamps = stampsOf(found);
  const held = [...found].flatMap(([path, uses]) => {
    const withCtime = !uses.includes('chmod');
    return isHeld(path, uses) ? { path, withCtime, stamp: stampAt(path, withCtime) } : [];
  });
  const heldPaths = new Set(held.map(({ path }) => path));
  const files = [...found.keys()].map((path) => {
    const target = real(path);
    return {
      path,
      target: target === null || target === path ? undefined : target,
      ...(target === null ? ({ kind: 'absent' } as const) : stateOf(target)),
      held: heldPaths.has(path),
    };
  });
  let lapsed: string | undefined;
  return {
    files,
    changed(started) {
      const now = started ? stamps : stampsOf(find());
      if (!started)
        lapsed ??= [...stamps.keys(), ...now.keys()].find(
          (path) => stamps.get(path) !== now.get(path),
        );
      lapsed ??= held.find(
        ({ path, withCtime, stamp }) => stampAt(path, withCtime) !== stamp,
      )?.path;
      return lapsed;
    },
  };
}

/** Reads nothing until it is first asked, and then keeps its answer. */
export function commandFiles(
  engagement: Engagement,
  place: () => CommandPlace,
): (only?: Only) => Cover {
  const covers = new Map<Only, Cover>();
  return (only) => {
    const cover = covers.get(only) ?? coverOf(new Survey(engagement, place()), only);
    covers.set(only, cover);
    return cover;
  };
}
