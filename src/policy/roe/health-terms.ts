// What the ROE says of watching over its targets' health.
import { reach } from '../scope/reach.js';
import type { Scope } from '../scope/scope.js';
import { parseTarget } from '../scope/target.js';
import type { Report } from './diagnostic.js';
import { termFaults as faults } from './messages.js';
import type { Roe } from './schema.js';

export interface HealthCheck {
  readonly host: string;
  readonly port: number;
  /** Null where the port need only take a connection. */
  readonly url: string | null;
}

export interface HealthTerms {
  readonly checks: readonly HealthCheck[];
  readonly everyMs: number;
  /** Failures of one check in a row. */
  readonly haltAfter: number;
  /** How many times the usual time an answer may take. */
  readonly slowFactor: number;
}

function parseCheck(text: string, scope: Scope): HealthCheck | null {
  const url = /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : null;
  if (url ? url.username || url.password : /[/*]/.test(text)) return null;
  const target = parseTarget(url ? url.origin + url.pathname : text);
  if (target.kind === 'malformed' || target.port === null || target.protocol) return null;
  const reached = reach(scope, target, url ? 'request' : 'connect');
  if (reached.role !== 'target' || (url && reached.methods?.includes('GET') === false)) return null;
  return { host: target.host, port: target.port, url: url?.href ?? null };
}

export function compileHealth(roe: Roe, scope: Scope, report: Report): HealthTerms {
  const health = roe.rules_of_engagement?.health ?? {};
  const checks = (health.checks ?? []).flatMap((text, at) => {
    const check = parseCheck(text.trim(), scope);
    if (!check)
      report('error', ['rules_of_engagement', 'health', 'checks', at], faults.check(text));
    return check ?? [];
  });
  return {
    checks,
    everyMs: (health.every_seconds ?? 60) * 1000,
    haltAfter: health.halt_after ?? 3,
    slowFactor: health.slow_factor ?? 4,
  };
}
