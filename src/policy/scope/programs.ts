// What the programs behind a connection add to the rules for their run. They never take a rule away.
import { actionsOf, type Conduct, classesOf, lists, strictness } from './actions.js';
import { refusals as say } from './refusals.js';
import type { Program, Request } from './request.js';
import { runsAnything } from './tool-in.js';

type Caller = Pick<Request, 'actor' | 'action' | 'tool' | 'programs'>;

const namesOf = ({ name, also = [] }: Program): string[] => [name, ...also];

/** Every name of the programs, the nearest to the connection first, and last the run's own tool. */
export function toolsOf({ tool, programs = [] }: Caller): string[] {
  const names = new Set<string>();
  for (const program of programs) for (const name of namesOf(program)) names.add(name);
  return [...(tool === undefined ? names : names.add(tool))];
}

const subprocessesOf = (caller: Caller): string[] =>
  toolsOf(caller).filter((name) => name !== caller.tool);

/** The run's actions and those that its programs are classed as, the strictest first. */
export function actionsIn(conduct: Conduct | undefined, caller: Caller): readonly string[] {
  const declared = actionsOf(caller.action, caller.tool);
  if (!caller.programs || !conduct) return declared;
  const added = subprocessesOf(caller).flatMap((name) => classesOf(conduct, name));
  if (added.length === 0) return declared;
  const [own, all] = [new Set(added), [...new Set([...declared, ...added])]];
  // Among equals, the program's class says more of its traffic than the run's does.
  const weight = (action: string): number => strictness(action) + (own.has(action) ? 0.5 : 0);
  return all.sort((a, b) => weight(b) - weight(a));
}

/** Why the ROE's lists of tools forbid these programs, or null. */
export function programFault(conduct: Conduct, caller: Caller): string | null {
  const { programs, actor } = caller;
  if (!programs) return null;
  const banned = toolsOf(caller).find((name) => conduct.forbiddenTools.has(name));
  if (banned) return say.forbiddenTool(banned);
  const listed = actor === 'agent' ? conduct.agentTools : null;
  const byClass = [conduct.forbidden, conduct.requireApproval].some((words) =>
    words.has('unclassified'),
  );
  if (programs[0]?.unknown)
    return conduct.forbiddenTools.size + conduct.tools.size > 0 || listed || byClass
      ? say.unknownProgram
      : null;
  const unclassified = conduct.forbidden.has('unclassified') && unclassifiedIn(conduct, programs);
  if (unclassified) return say.unclassifiedTool(unclassified);
  const unlisted = listed && unlistedIn(conduct, listed, programs);
  return unlisted ? say.unlistedTool(unlisted) : null;
}

/**
 * The programs that a person may have to approve by themselves, each as a caller of its own. An
 * ordinary helper, such as curl in a script, is none of them: what holds for its run holds for it.
 */
export function answerableIn(
  conduct: Conduct,
  caller: Caller,
): { tool: string; action?: string }[] {
  const { programs, tool } = caller;
  if (!programs) return [];
  const declared = actionsOf(caller.action, tool);
  const adds = (action: string): boolean =>
    strictness(action) > 1 ||
    (!declared.includes(action) && lists(conduct.requireApproval, action));
  const classed = subprocessesOf(caller).flatMap((name) => {
    const action = conduct.tools.get(name)?.action;
    return classesOf(conduct, name).some(adds) ? { tool: name, ...(action && { action }) } : [];
  });
  // Whoever approved an unclassified run has approved what it starts.
  const runIsClassed = tool === undefined || isClassed(conduct, tool);
  const unclassified =
    conduct.requireApproval.has('unclassified') &&
    runIsClassed &&
    unclassifiedIn(conduct, programs);
  return unclassified ? [...classed, { tool: unclassified }] : classed;
}

const isClassed = (conduct: Conduct, name: string): boolean => classesOf(conduct, name).length > 0;

/** Whether the first program has a name that `counts`, or is a helper of one that has. */
function covered(
  conduct: Conduct,
  programs: readonly Program[],
  counts: (name: string) => boolean,
): boolean {
  const [own, ...ancestors] = programs;
  if (!own || namesOf(own).some(counts)) return true;
  return ancestors.some((ancestor) =>
    namesOf(ancestor).some((name) => {
      // An agent chooses what it runs, apart from its own parts, as git has git-remote-https.
      const helps = !ancestor.agent || isClassed(conduct, name) || own.name.startsWith(`${name}-`);
      return helps && counts(name) && !runsAnything(name);
    }),
  );
}

/** A tool that has a class is nobody's helper, and must be listed itself. */
function unlistedIn(
  conduct: Conduct,
  listed: ReadonlySet<string>,
  programs: readonly Program[],
): string | undefined {
  const known = toolsOf({ programs }).find((name) => isClassed(conduct, name) && !listed.has(name));
  return (
    known ??
    (covered(conduct, programs, (name) => listed.has(name)) ? undefined : programs[0]?.name)
  );
}

/** Names the program that was asked for, such as git, and not its helper. */
function unclassifiedIn(conduct: Conduct, programs: readonly Program[]): string | undefined {
  if (covered(conduct, programs, (name) => isClassed(conduct, name))) return undefined;
  const started = programs.findLast(({ name, agent }) => !agent && !runsAnything(name));
  return (started ?? programs[0])?.name;
}
