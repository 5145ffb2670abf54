import { DAY_MS } from '../../policy/roe/evidence-rules.js';
import type { Terms } from '../../policy/roe/terms.js';
import type { RetentionTerms } from '../../records/events.js';
import { dateOf } from '../../records/retention.js';

export const retentionTerms = ({ window, evidence }: Terms): RetentionTerms => ({
  window_end: dateOf(window.end),
  restricted_until: dateOf(evidence.restrictedUntil),
  redacted_tail_days: evidence.redactedTailMs / DAY_MS,
  ledger_years: evidence.ledgerYears,
});
