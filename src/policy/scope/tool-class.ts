// What the ROE says of a tool, whatever its target. Each function gives the refusal's message.
import { type Conduct, foldTool, isHarsh, lists, listsAsUnclassified } from './actions.js';
import { refusals as say } from './refusals.js';

/** A tool's class is not added to the actions unseen: the caller declares it, and so approves it. */
export function toolFault(
  conduct: Conduct,
  tool: string,
  actions: readonly string[],
): string | null {
  if (conduct.forbiddenTools.has(tool)) return say.forbiddenTool(tool);
  if (listsAsUnclassified(conduct.forbidden, conduct, tool)) return say.unclassifiedTool(tool);
  const action = conduct.tools.get(tool)?.action;
  if (action === undefined || actions.includes(action)) return null;
  if (lists(conduct.forbidden, action)) return say.forbiddenAction(action, conduct.forbidden);
  return isHarsh(action) ? say.undeclared(tool, action) : null;
}

/**
 * No tool's grammar is assumed: any word that starts with `-` counts as an option, even where the
 * tool would take it as a value. Only a long option may have a value joined to it, with `=`.
 */
export function strayOption({ tools }: Conduct, command: readonly string[]): string | null {
  const tool = foldTool(command[0] ?? '');
  const allowed = tools.get(tool)?.agentOptions;
  if (!allowed) return null;
  const at = command.findIndex(
    (word, position) =>
      position > 0 &&
      /^\s*-./s.test(word) &&
      !allowed.has(word) &&
      !(word.startsWith('--') && allowed.has(word.split('=', 1)[0] as string)),
  );
  return at < 0 ? null : say.strayOption(tool, at, [...allowed]);
}
