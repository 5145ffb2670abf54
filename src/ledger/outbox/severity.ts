// How grave a record is, which decides who is told of it.

import { ALERT_SEVERITIES, type AlertSeverity } from '../../policy/scope/alert-kinds.js';
import type { LedgerEvent } from '../../records/events.js';

const OF_TYPE: {
  [Type in LedgerEvent['type'] | 'refusal_burst' | 'checkpoint' | 'test']?: AlertSeverity;
} = {
  stop: 'critical',
  // Whoever heard of a stop must hear of its end.
  resume: 'critical',
  pause: 'high',
  proposal: 'high',
  cap_reached: 'high',
  refusal_burst: 'medium',
  lift: 'medium',
  approval: 'low',
  rejection: 'low',
};

const OF_DISTRESS = {
  halted: 'high',
  slowed: 'medium',
  recovered: 'low',
  recovering: null,
} as const;

/** Null for what is routine. */
export function severityOf(
  event: LedgerEvent | { readonly type: 'refusal_burst' | 'checkpoint' | 'test' },
): AlertSeverity | null {
  if (event.type === 'alert') return event.severity;
  return event.type === 'distress' ? OF_DISTRESS[event.state] : (OF_TYPE[event.type] ?? null);
}

export const isAtLeast = (severity: AlertSeverity | null, least: AlertSeverity = 'low'): boolean =>
  severity !== null && ALERT_SEVERITIES.indexOf(severity) >= ALERT_SEVERITIES.indexOf(least);
