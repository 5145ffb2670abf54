// Which tool a command runs. It sees through shells and wrappers as far as their words tell.
import { actionsOf, type Conduct, foldTool, strictness } from './actions.js';
import { toolName } from './tool-name.js';

const WRAPPERS =
  /^(?:(?:ba|da|z|k|a|fi)?sh|env|timeout|nice|nohup|setsid|stdbuf|time|xargs|parallel|sudo|busybox|proxychains4?|(?:python|perl|ruby)[\d.]*)$/;

/**
 * A forbidden tool among a wrapper's words, or else the one with the strictest profile. A wrapper
 * that is not among the `allowed` is named itself, so that an allowed word cannot stand in for it.
 */
export function toolIn(
  command: readonly string[],
  forbidden: ReadonlySet<string> = new Set(),
  allowed: ReadonlySet<string> | null = null,
  classes?: Conduct['tools'],
): string {
  const program = toolName(foldTool(command[0] ?? ''));
  if (!WRAPPERS.test(program) || forbidden.has(program) || allowed?.has(program) === false)
    return program;
  const words = command
    .slice(1)
    .flatMap((argument) => argument.replace(/["'\\]/g, '').split(/[\s;|&()<>`{}]+/))
    .filter((word) => !word.includes('://'))
    .map(foldTool);
  const weight = (tool: string): number =>
    Math.max(...actionsOf(classes?.get(tool)?.action, tool).map(strictness));
  return (
    words.find((word) => forbidden.has(word)) ??
    words.reduce(
      (strictest, word) => (weight(word) > weight(strictest) ? word : strictest),
      program,
    )
  );
}
