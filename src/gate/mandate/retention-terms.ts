import { DAY_MS } from '../../authority/evidence-rules.js';
import type { Terms } from '../../authority/terms.js';
import { dateOf, type RetentionTerms } from '../../ledger/retention.js';

export const retentionTerms = ({ window, evidence }: Terms): RetentionTerms => ({
  window_end: dateOf(window.end),
  restricted_until: dateOf(evidence.restrictedUntil),
  redacted_tail_days: evidence.redactedTailMs / DAY_MS,
  ledger_years: evidence.ledgerYears,
});
