// What a person should hear of at once. The ROE's `on_alert` says which kinds also pause or stop.

export const ALERT_SEVERITIES = ['low', 'medium', 'high', 'critical'] as const;
export type AlertSeverity = (typeof ALERT_SEVERITIES)[number];

/** Each kind of alert, and how grave it is. docs/roe-keys.md says what raises each. */
export const ALERTS = {
  refusal: 'medium',
  third_party: 'medium',
  redirects: 'low',
  dns: 'high',
  suspect_text: 'high',
  credentials: 'high',
  sensitive_data: 'high',
  compromise: 'critical',
  finding: 'high',
  distress: 'high',
  blocked: 'medium',
  low_confidence: 'low',
  unanswered: 'medium',
  window: 'medium',
  long_pause: 'medium',
  unstopped: 'critical',
  slow_decision: 'low',
  integrity: 'critical',
} as const satisfies Record<string, AlertSeverity>;

export type AlertKind = keyof typeof ALERTS;

export const RESPONSES = ['tell', 'pause', 'stop'] as const;
export type AlertResponse = (typeof RESPONSES)[number];
