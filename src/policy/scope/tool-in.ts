// Which tool a command runs. It sees through shells and wrappers as far as their words tell.
// A program that this misses is still judged as it connects (programs.ts).
import { actionsOf, type Conduct, foldTool, listsAsUnclassified, strictness } from './actions.js';
import { namedPaths } from './named-paths.js';
import type { Actor } from './request.js';
import { toolName } from './tool-name.js';

const WRAPPERS =
  /^(?:(?:ba|da|z|k|a|fi)?sh|env|timeout|nice|nohup|setsid|stdbuf|time|xargs|parallel|sudo|busybox|proxychains4?|(?:python|perl|ruby)[\d.]*)$/;

export const isWrapper = (tool: string): boolean => WRAPPERS.test(tool);

const INTERPRETERS = {
  sh: /^(?:ba|da|z|k|a|fi)?sh$/,
  python: /^(?:python|pypy)[\d.]*$/,
  perl: /^perl[\d.]*$/,
  ruby: /^ruby[\d.]*$/,
  node: /^node(?:js)?$/,
  php: /^php[\d.]*$/,
  java: /^java$/,
  loader: /^(?:busybox$|ld-(?:linux|musl))/,
};

export type Family = keyof typeof INTERPRETERS;

/** Which kind of interpreter a program is, if it runs a file that it is given. */
export const familyOf = (tool: string): Family | undefined =>
  (Object.keys(INTERPRETERS) as Family[]).find((family) => INTERPRETERS[family].test(tool));

/** A shell or an interpreter runs whatever it is told to, so its name says nothing of what it runs. */
export const runsAnything = (tool: string): boolean =>
  isWrapper(tool) || familyOf(tool) !== undefined;

/**
 * A forbidden tool among those that a wrapper runs, or else the one with the strictest class. A wrapper
 * that may not run is named itself, so that an allowed word cannot stand in for it.
 */
export function toolIn(command: readonly string[], conduct?: Conduct, actor?: Actor): string {
  const program = toolName(foldTool(command[0] ?? ''));
  const refused =
    conduct &&
    (conduct.forbiddenTools.has(program) ||
      listsAsUnclassified(conduct.forbidden, conduct, program) ||
      (actor === 'agent' && conduct.agentTools?.has(program) === false));
  if (refused || !isWrapper(program)) return program;
  const words = [...namedPaths([program, ...command.slice(1)])]
    .filter(({ use }) => use === 'program' || use === 'script' || use === 'module')
    .filter(({ text }) => !text.includes('://'))
    .map(({ text }) => foldTool(text));
  const weight = (tool: string): number =>
    Math.max(...actionsOf(conduct?.tools.get(tool)?.action, tool).map(strictness));
  return (
    words.find((word) => conduct?.forbiddenTools.has(word)) ??
    words.reduce(
      (strictest, word) => (weight(word) > weight(strictest) ? word : strictest),
      program,
    )
  );
}
