// Compiles an ROE into what gates go by. A value that cannot be read is an error, and meanwhile
// takes the meaning that allows least.
import { type Conduct, FLOOR, foldAction, foldTool, type Level } from '../scope/actions.js';
import { isPrivate } from '../scope/address.js';
import type { AlertKind, AlertResponse } from '../scope/alert-kinds.js';
import type { Policy } from '../scope/decide.js';
import { compileScope, type Scope, type ValueDiagnostic } from '../scope/scope.js';
import { compileClasses, compileTools } from './classes.js';
import type { Report } from './diagnostic.js';
import { compileEvidenceRules, type EvidenceRules } from './evidence-rules.js';
import { compileHealth, type HealthTerms } from './health-terms.js';
import { termFaults as faults } from './messages.js';
import { checkQuorum } from './quorum.js';
import { type Caps, compileCaps, compileRates, type Rates } from './rates.js';
import { compileBlackouts, compileWindow } from './schedule.js';
import type { Roe } from './schema.js';

export interface Terms extends Policy {
  readonly rates: Rates;
  readonly caps: Caps;
  readonly health: HealthTerms;
  /** How long a pause keeps connections open. */
  readonly maxPauseMs: number;
  readonly evidence: EvidenceRules;
  readonly onAlert: { readonly [Kind in AlertKind]?: AlertResponse | undefined };
  readonly requiredHeaders: readonly (readonly [name: string, value: string])[];
}

const ENFORCED = 'rules_of_engagement';

export function compileTerms(roe: Roe, diagnostics: ValueDiagnostic[] = []): Terms {
  const report: Report = (severity, at, note) => diagnostics.push({ ...note, severity, at });
  const scope = compileScope(roe, diagnostics);
  const window = compileWindow(roe, report);
  checkQuorum(roe, report);
  return {
    scope,
    conduct: compileConduct(roe, scope, report),
    window,
    evidence: compileEvidenceRules(roe, window.end, report),
    blackouts: compileBlackouts(roe, report),
    waitAfterBlackout: roe.rules_of_engagement?.wait_after_blackout ?? false,
    maxPauseMs: (roe.rules_of_engagement?.max_pause_minutes ?? 240) * 60_000,
    rates: compileRates(roe, report),
    caps: compileCaps(roe, report),
    health: compileHealth(roe, scope, report),
    onAlert: roe.rules_of_engagement?.on_alert ?? {},
    requiredHeaders: compileHeaders(roe, report),
  };
}

function compileConduct(roe: Roe, scope: Scope, report: Report): Conduct {
  const rules = roe.rules_of_engagement ?? {};
  let level = (rules.max_autonomy?.toUpperCase() ?? 'L2') as Level;
  if (level === 'L4' && !(roe.type === 'lab' && isAllPrivate(scope))) {
    report('error', [ENFORCED, 'max_autonomy'], faults.levelFour);
    level = 'L2';
  }
  rules.preapproved?.forEach((word, at) => {
    if (FLOOR.has(foldAction(word)))
      report('error', [ENFORCED, 'preapproved', at], faults.floor(word));
  });
  // `forbidden: dos, exfil` is one string to YAML, and must not read as one unknown action.
  const words = (list: readonly string[] = []): string[] =>
    list
      .flatMap((item) => item.replace(/[\p{Cf}\p{Pi}\p{Pf}]/gu, '').split(/[,;]/))
      .filter((word) => word.trim());
  return {
    forbidden: new Set(words(rules.forbidden).map(foldAction)),
    forbiddenTools: new Set(words(rules.forbidden_tools).map(foldTool)),
    agentTools: rules.agent_tools ? new Set(words(rules.agent_tools).map(foldTool)) : null,
    tools: compileTools(rules, report),
    ...compileClasses(rules, report),
    requireApproval: new Set(words(rules.require_approval).map(foldAction)),
    preapproved: new Set(words(rules.preapproved).map(foldAction)),
    level,
  };
}

function isAllPrivate({ included }: Scope): boolean {
  return included.rules.every(({ hosts, resolvesTo }) =>
    hosts.kind === 'addresses' ? isPrivate(hosts.range) : (resolvesTo?.every(isPrivate) ?? false),
  );
}

/** Headers that say where a request goes or where it ends. */
const FRAMING = /^(?:host|content-length|transfer-encoding|connection|upgrade|expect|te|trailer)$/i;

function compileHeaders(roe: Roe, report: Report): Terms['requiredHeaders'] {
  return Object.entries(roe.rules_of_engagement?.required_headers ?? {}).filter(([name, value]) => {
    const sound =
      /^[\w!#$%&'*+.^`|~-]+$/.test(name) && /^[ -~]+$/.test(value) && !FRAMING.test(name);
    if (!sound) report('error', [ENFORCED, 'required_headers', name], faults.header(name));
    return sound;
  });
}
