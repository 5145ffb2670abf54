// The names that a process goes by, from its arguments and its files. An argument can be a secret,
// so only a program's or a script's name is taken.
import { readlinkSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { foldTool } from '../../policy/scope/actions.js';
import { type Family, familyOf } from '../../policy/scope/tool-in.js';
import { toolName } from '../../policy/scope/tool-name.js';

interface Grammar {
  /** Options after which no word is a script: the code is inline, or on standard input. */
  readonly inline?: RegExp;
  /** Options whose value is the next word. */
  readonly valued?: RegExp;
  /** The option whose value is what runs, with any value that is joined to it. */
  readonly named?: RegExp;
}

const GRAMMARS: Record<Family, Grammar> = {
  sh: { inline: /^-[a-z]*[cs]|^--command/i, valued: /^[-+][a-z]*o$|^--(?:rcfile|init-file)$/i },
  python: { inline: /^-[a-bd-lA-Vn-z]*c/, valued: /^-[a-z]*[WX]$/, named: /^-[a-lA-Vn-z]*m(.*)/ },
  perl: { inline: /^-[\dalnpstuwTW]*[eE]/, valued: /^-I$/ },
  ruby: { inline: /^-[\dalnpsw]*e/, valued: /^-[CEIr]$/ },
  node: {
    inline: /^-[ep]|^--(?:eval|print)/,
    valued: /^-[rC]$|^--(?:require|import|loader|conditions|env-file|title)$/,
  },
  php: { inline: /^-[arBRE]/, valued: /^-[cdStz]$/ },
  java: { valued: /^-(?:cp|p)$|^--(?:add-|.*-path$)[^=]*$|^-classpath$/, named: /^-jar$/ },
  loader: { valued: /^--(?:library-path|preload|argv0|audit)$/ },
};

const MAX_LINKS = 8;
const MAX_NAME = 64;

/** The script, module or archive that an interpreter was given. */
function scriptIn({ inline, valued, named }: Grammar, args: readonly string[]): string | undefined {
  for (let at = 0; at < args.length; at++) {
    const word = args[at] as string;
    if (word === '--') return args[at + 1];
    if (word === '-' || inline?.test(word)) return undefined;
    const name = named?.exec(word);
    // A module goes by its package: `-m sqlmap.sqlmap` is sqlmap.
    if (name) return word === '-jar' ? args[at + 1] : (name[1] || args[at + 1])?.split('.')[0];
    if (valued?.test(word)) at++;
    else if (!/^[-+]/.test(word)) return word;
  }
  return undefined;
}

export function linkAt(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}

/** `path` and each name that it is a symbolic link to, as the process at `proc` sees its files. */
function linksFrom(proc: string, path: string): string[] {
  const paths = [resolve(linkAt(`${proc}/cwd`) ?? '/', path)];
  while (paths.length < MAX_LINKS) {
    const last = paths.at(-1) as string;
    const next = linkAt(`${proc}/root${last}`);
    if (next === undefined) break;
    paths.push(resolve(dirname(last), next));
  }
  return paths;
}

/** A login shell's name starts with a dash, and a process that has set its title adds words. */
export const nameIn = (word: string): string =>
  toolName(foldTool(word).replace(/^[-(]|[\s:)].*/gs, '')).slice(0, MAX_NAME);

/** What a process was called by, and what its file is called. */
function ownNames(proc: string, first = ''): string[] {
  const file = linkAt(`${proc}/exe`)?.replace(/ \(deleted\)$/, '');
  // A title such as "chromium --type=utility --dir=/x" holds the arguments too.
  const called = file && first.startsWith(`${file} `) ? file : first.replace(/\s.*/s, '');
  return [called, file ?? ''].filter(Boolean).map(nameIn);
}

/** Null for a process that is no interpreter, and undefined for one that was given no script. */
export function scriptOf(
  proc: string,
  [first, ...args]: readonly string[],
  own = ownNames(proc, first),
): string | null | undefined {
  const family = familyOf(own[0] ?? '') ?? (own[1] === 'busybox' ? null : familyOf(own[1] ?? ''));
  return family ? scriptIn(GRAMMARS[family], args) : null;
}

/** The name that a person would call it comes first: `sqlmap` for `python3 sqlmap.py`. */
export function namesOfProcess(proc: string, words: readonly string[]): string[] {
  const own = ownNames(proc, words[0]);
  const script = scriptOf(proc, words, own);
  // `bash <(…)` and `python3 /dev/stdin` name no script.
  const scripts = script && !/^\/(?:dev|proc)\/(?!shm)/.test(script) ? linksFrom(proc, script) : [];
  const names = scripts
    .map(nameIn)
    .flatMap((name) => [name, name.replace(/\.(?:[cm]?js|jar|php)$/, '')]);
  return [...new Set([...names, ...own])].filter((name) => name !== 'unnamed');
}
