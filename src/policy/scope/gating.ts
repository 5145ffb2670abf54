// Why something needs a person's approval. `whyGated` gives the message, or null.
import {
  actionsOf,
  type Conduct,
  classesOf,
  foldTool,
  isHarsh,
  listsAsUnclassified,
  needsApproval,
} from './actions.js';
import { criticalityOf } from './criticality.js';
import { answerableIn } from './programs.js';
import { refusals as say } from './refusals.js';
import type { Request } from './request.js';
import { parseTarget } from './target.js';

export type Caller = Pick<Request, 'actor' | 'action' | 'tool'>;

function byCaller(
  conduct: Conduct,
  { actor = 'person', tool }: Caller,
  actions: readonly string[],
): string | null {
  const gated = actions.find((action) => needsApproval(conduct, actor, action));
  if (gated) return say.needsApproval(gated, actor, conduct.level);
  return listsAsUnclassified(conduct.requireApproval, conduct, tool)
    ? say.unclassifiedNeedsApproval(foldTool(tool as string))
    : null;
}

function byTarget(conduct: Conduct, request: Request, actions: readonly string[]): string | null {
  const harsh = conduct.environments && actions.find(isHarsh);
  if (!harsh) return null;
  const criticality = criticalityOf(conduct, request);
  return criticality === 'production' || criticality === 'unknown'
    ? say.production(harsh, criticality === 'production')
    : null;
}

/** For a request with one caller. */
export function whyGated(conduct: Conduct, request: Request): string | null {
  const actions = actionsOf(request.action, request.tool);
  // What comes in may be a shell on the target, which no class of tool or action foretells.
  if (request.stage === 'callback' && request.actor === 'agent' && conduct.level !== 'L4')
    return say.agentCallback;
  return byCaller(conduct, request, actions) ?? byTarget(conduct, request, actions);
}

/**
 * The request as made by each caller that needs an approval of its own: any of its programs, and
 * last its run. A lookup is the run's alone, since a tool's resolver would not wait for a person.
 */
export function gatedCallers(conduct: Conduct, request: Request): Request[] {
  const { programs, stage } = request;
  const run = programs ? { ...request, programs: undefined } : request;
  const own = stage === 'lookup' ? [] : answerableIn(conduct, request);
  const callers = [...own.map(({ tool, action }) => ({ ...run, tool, action })), run];
  return callers.filter((caller) => whyGated(conduct, caller) !== null);
}

/** What approvals must cover between them: each name of the request, for each of those callers. */
export function partsToApprove(conduct: Conduct, request: Request): Request[] {
  const callers = gatedCallers(conduct, request);
  return (callers.length > 0 ? callers : [request]).flatMap((caller) =>
    [request.target, ...(request.also ?? [])].map((target) => ({ ...caller, target, also: [] })),
  );
}

/** Whether it is only recon or a probe, by all that is known of it. A callback may be a shell. */
export function isRoutine(
  conduct: Conduct,
  { action, tool, stage }: Caller & Pick<Request, 'stage'>,
): boolean {
  const classes = tool === undefined ? [] : classesOf(conduct, foldTool(tool));
  return (
    stage !== 'callback' &&
    ![...actionsOf(action, tool), ...classes].some(isHarsh) &&
    !listsAsUnclassified(conduct.requireApproval, conduct, tool)
  );
}

/** Whether a run is known, before it starts, to need approval. A wildcard is judged on the wire. */
export function isGated(conduct: Conduct, caller: Caller, targets: readonly string[]): boolean {
  const actions = actionsOf(caller.action, caller.tool);
  const gated = (text: string): boolean =>
    !text.includes('*') &&
    byTarget(conduct, { target: parseTarget(text), stage: 'lookup' }, actions) !== null;
  return byCaller(conduct, caller, actions) !== null || targets.some(gated);
}
