// Compiles the classes that an ROE gives its hosts and its tools.
import { foldAction, foldTool, KNOWN_ACTIONS, type ToolClass } from '../scope/actions.js';
import type { Classes } from '../scope/criticality.js';
import { compileScope, type Scope, type ValueDiagnostic } from '../scope/scope.js';
import { isWrapper } from '../scope/tool-in.js';
import type { Report } from './diagnostic.js';
import { termFaults as faults } from './messages.js';
import type { Roe } from './schema.js';

type Rules = NonNullable<Roe['rules_of_engagement']>;

const ENFORCED = 'rules_of_engagement';

export function compileClasses(rules: Rules, report: Report): Classes {
  const compile = (
    key: 'critical_targets' | 'production_targets' | 'non_production_targets',
    readAs: 'in_scope_targets' | 'out_of_scope_targets',
  ): Scope => {
    const diagnostics: ValueDiagnostic[] = [];
    const scope = compileScope({ [readAs]: rules[key] }, diagnostics);
    for (const { severity, at, ...note } of diagnostics)
      report(severity, [ENFORCED, key, ...at.slice(1)], note);
    return scope;
  };
  const critical = compile('critical_targets', 'out_of_scope_targets').excluded;
  if (!rules.production_targets && !rules.non_production_targets)
    return { critical, environments: null };
  const production = compile('production_targets', 'out_of_scope_targets').excluded;
  const nonProduction = compile('non_production_targets', 'in_scope_targets');
  // The ledger keeps only as much of a path as the scope tells apart, so a replay could not tell.
  for (const { path, text, order } of nonProduction.included.rules) {
    if (path)
      report('error', [ENFORCED, 'non_production_targets', order], faults.classedPath(text));
  }
  return { critical, environments: { production, nonProduction } };
}

export function compileTools(rules: Rules, report: Report): Map<string, ToolClass> {
  const tools = new Map<string, ToolClass>();
  rules.tools?.forEach(({ tool, action: word, agent_options }, order) => {
    const at = [ENFORCED, 'tools', order];
    const [name, action] = [foldTool(tool), foldAction(word)];
    if (!KNOWN_ACTIONS.includes(action))
      report('error', [...at, 'action'], faults.toolAction(word, KNOWN_ACTIONS));
    const options = agent_options?.map((option) => String(option).trim());
    for (const option of options ?? []) {
      if (!/^-[^\s,]+$/.test(option))
        report('error', [...at, 'agent_options'], faults.notAnOption(option));
    }
    if (options && (rules.agent_tools?.map(foldTool).some(isWrapper) ?? true))
      report('warning', [...at, 'agent_options'], faults.looseOptions);
    if (tools.has(name)) report('error', at, faults.toolTwice(tool));
    else tools.set(name, { action, agentOptions: options ? new Set(options) : null });
  });
  return tools;
}
