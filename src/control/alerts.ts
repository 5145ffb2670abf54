// Records an alert, and with it the pause or stop that the ROE attaches to its kind.

import type { Engagement } from '../base/engagement.js';
import { PolicyLoader, type PolicySnapshot } from '../ledger/authority/policy-loader.js';
import type { Transaction } from '../ledger/ledger.js';
import { withLedger } from '../ledger/open.js';
import { ALERTS, type AlertKind, type AlertResponse } from '../policy/scope/alert-kinds.js';

/** Within a span an alert is not repeated, and one kind is told at most `MAX_IN_SPAN` times. */
export const ALERT_SPAN_MS = 10 * 60_000;
const MAX_IN_SPAN = 10;
/** Of a flood's quiet alerts, only the latest are kept in the meter. An earlier one may repeat. */
const MAX_QUIET_KEPT = 200;
const FORGET_MS = 1000;

export interface Alert {
  readonly kind: AlertKind;
  /** Remit's own words, since nothing can be removed from the ledger. */
  readonly message: string;
  readonly host?: string | null | undefined;
  readonly about?: number | null | undefined;
  /** What makes it the same alert as an earlier one of its kind. The host, unless given. */
  readonly subject?: string | undefined;
}

type Raised = readonly [subject: string, time: number, quiet?: boolean];

/** A grave alert is recorded however many came before it: it may be the only trace of what was seen. */
const isGrave = (kind: AlertKind): boolean => ['high', 'critical'].includes(ALERTS[kind]);

/** Holds what every process has raised of this kind in the last span. */
export const alertMeter = (kind: AlertKind): string => `alerts ${kind}`;

/** A pause or stop that is in force already is not recorded again. */
export function responseTo(
  kind: AlertKind,
  { terms, controlState }: PolicySnapshot,
): AlertResponse {
  const wanted = 'onAlert' in terms ? terms.onAlert[kind] : undefined;
  if (!wanted || controlState.stop || controlState.closed) return 'tell';
  return wanted === 'pause' && controlState.pause ? 'tell' : wanted;
}

/**
 * `tx` must have asked for `alertMeter(kind)`. Gives the record's index, or null where the
 * alert repeats an earlier one. So whoever resumes after an alert has answered it for that span.
 */
export function raiseAlert(tx: Transaction, snapshot: PolicySnapshot, alert: Alert): number | null {
  const { kind, message, host = null, about = null, subject = host ?? '' } = alert;
  const all = JSON.parse(tx.meter(alertMeter(kind)) ?? '[]') as Raised[];
  const recent = all.filter(([, time]) => tx.now - time < ALERT_SPAN_MS);
  const response = responseTo(kind, snapshot);
  if (recent.some(([earlier]) => earlier === subject)) return null;
  const told = recent.filter(([, , quiet]) => !quiet);
  const quiet = response === 'tell' && told.length >= MAX_IN_SPAN;
  if (quiet && !isGrave(kind)) return null;
  const untold = recent.filter(([, , quiet]) => quiet).slice(-MAX_QUIET_KEPT);
  tx.setMeter(alertMeter(kind), JSON.stringify([...told, ...untold, [subject, tx.now, quiet]]));
  const event = { kind, severity: ALERTS[kind], host, about, message, response };
  const index = tx.append({ type: 'alert', ...event, ...(quiet && { quiet }) });
  if (response !== 'tell') tx.append({ type: response, why: `alert ${index}: ${message}` });
  return index;
}

/** For a process that has no gate. */
export function recordAlert(engagement: Engagement, alert: Alert): Promise<number | null> {
  return withLedger(engagement, async (ledger) => {
    const loader = new PolicyLoader(engagement).follow(ledger);
    await loader.reload();
    return ledger.write((tx) => raiseAlert(tx, loader.snapshot(ledger.control), alert), {
      meters: [alertMeter(alert.kind)],
    });
  });
}

/** What one process has raised in the last second, so that a flood costs few transactions. */
export class JustAlerted {
  readonly #kinds = new Map<AlertKind, Set<string>>();
  #forgetAt = 0;

  /** As in the ledger, the count holds back only a slight alert that would merely tell. */
  admits({ kind, host, subject = host ?? '' }: Alert, response: AlertResponse = 'tell'): boolean {
    if (performance.now() >= this.#forgetAt) {
      this.#kinds.clear();
      this.#forgetAt = performance.now() + FORGET_MS;
    }
    const subjects = this.#kinds.get(kind) ?? new Set();
    const tooMany = response === 'tell' && !isGrave(kind) && subjects.size >= MAX_IN_SPAN;
    if (subjects.has(subject) || tooMany) return false;
    this.#kinds.set(kind, subjects.add(subject));
    return true;
  }
}
