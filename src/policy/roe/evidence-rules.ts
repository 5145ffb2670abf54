// What an ROE says about capturing evidence and keeping it.
import { parseMoment } from '../scope/window.js';
import type { Report } from './diagnostic.js';
import { termFaults as faults } from './messages.js';
import { parseSize } from './rates.js';
import type { Roe } from './schema.js';

export interface EvidenceRules {
  readonly capture: boolean;
  /** How much of each body is kept. */
  readonly maxBody: number;
  /** How much is kept even of a sender that has used up its allowance, as a fuzzer does. */
  readonly minBody: number;
  /** The last moment at which restricted evidence may exist, if the report is not submitted sooner. */
  readonly restrictedUntil: number;
  /** How long redacted evidence outlasts the engagement. */
  readonly redactedTailMs: number;
  readonly ledgerYears: number;
}

export const DAY_MS = 86_400_000;
const DEFAULT = {
  maxBody: 1024 * 1024,
  minBody: 16 * 1024,
  reportDays: 30,
  tailDays: 90,
  ledgerYears: 7,
} as const;
const MAX_BODY = 16 * 1024 * 1024;

export function compileEvidenceRules(roe: Roe, windowEnd: number, report: Report): EvidenceRules {
  const rules = roe.evidence_rules ?? {};
  const { max_body: size = DEFAULT.maxBody, destroy_restricted_by: date } = rules;
  let maxBody = typeof size === 'number' ? size : parseSize(size);
  if (!(maxBody <= MAX_BODY)) {
    report('error', ['evidence_rules', 'max_body'], faults.bodySize(String(size)));
    maxBody = 0;
  }
  let restrictedUntil = windowEnd + DEFAULT.reportDays * DAY_MS;
  if (date !== undefined) {
    const at = ['evidence_rules', 'destroy_restricted_by'];
    const moment = parseMoment(date, 'end');
    if (moment.time === null) report('error', at, faults.time(date, moment.flaw));
    else restrictedUntil = moment.time;
    if (restrictedUntil < windowEnd) report('warning', at, faults.destroyedEarly);
  }
  return {
    capture: rules.capture ?? true,
    maxBody,
    minBody: rules.max_body === undefined ? DEFAULT.minBody : maxBody,
    restrictedUntil,
    redactedTailMs: (rules.redacted_tail_days ?? DEFAULT.tailDays) * DAY_MS,
    ledgerYears: rules.ledger_years ?? DEFAULT.ledgerYears,
  };
}
