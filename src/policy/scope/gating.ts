// Why something needs a person's approval. `byCaller` and `byTarget` give the message, or null.
import {
  actionsOf,
  type Conduct,
  foldTool,
  isHarsh,
  listsAsUnclassified,
  needsApproval,
} from './actions.js';
import { criticalityOf } from './criticality.js';
import { refusals as say } from './refusals.js';
import type { Request } from './request.js';
import { parseTarget } from './target.js';

export type Caller = Pick<Request, 'actor' | 'action' | 'tool'>;

export function byCaller(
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

export function byTarget(
  conduct: Conduct,
  request: Request,
  actions: readonly string[],
): string | null {
  const harsh = conduct.environments && actions.find(isHarsh);
  if (!harsh) return null;
  const criticality = criticalityOf(conduct, request);
  return criticality === 'production' || criticality === 'unknown'
    ? say.production(harsh, criticality === 'production')
    : null;
}

/** Whether a run is known, before it starts, to need approval. A wildcard is judged on the wire. */
export function isGated(conduct: Conduct, caller: Caller, targets: readonly string[]): boolean {
  const actions = actionsOf(caller.action, caller.tool);
  const gated = (text: string): boolean =>
    !text.includes('*') &&
    byTarget(conduct, { target: parseTarget(text), stage: 'lookup' }, actions) !== null;
  return byCaller(conduct, caller, actions) !== null || targets.some(gated);
}
