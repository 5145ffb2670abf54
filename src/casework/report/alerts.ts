// The latest alerts, and which of them are still to be seen.

import { alertSentence, nextStep } from '../../control/wording.js';
import type { LedgerReader } from '../../ledger/reader.js';
import { ALERT_SEVERITIES } from '../../policy/scope/alert-kinds.js';
import type { AlertEvent } from '../../records/alert-events.js';
import type { LedgerRecord } from '../../records/events.js';

/** How many alerts of each severity are shown, so that slight ones never crowd out a grave one. */
const MAX_SHOWN = 25;

export interface ShownAlert extends Omit<AlertEvent, 'type' | 'message'> {
  readonly record: number;
  readonly time: string;
  readonly sentence: string;
  readonly next_step: string;
  readonly dismissed: boolean;
}

export interface Alerts {
  /** How many have not been dismissed. */
  readonly open: number;
  /** Those first; then the gravest, and then the newest. */
  readonly latest: readonly ShownAlert[];
}

async function* filed<Type extends LedgerRecord['type']>(ledger: LedgerReader, type: Type) {
  for await (const rows of ledger.scan(0, { type }))
    for (const { leaf } of rows) yield JSON.parse(leaf) as LedgerRecord & { type: Type };
}

export async function readAlerts(ledger: LedgerReader): Promise<Alerts> {
  let [seen, open] = [-1, 0];
  for await (const { through } of filed(ledger, 'dismissal')) seen = Math.max(seen, through);
  const kept = new Map(ALERT_SEVERITIES.map((each) => [each, [] as LedgerRecord<AlertEvent>[]]));
  for await (const alert of filed(ledger, 'alert')) {
    if (alert.index > seen) open++;
    const peers = kept.get(alert.severity) ?? [];
    if (peers.push(alert) > MAX_SHOWN) peers.shift();
  }
  const latest = [...kept.values()]
    .flat()
    .reverse()
    .map((alert): ShownAlert => {
      const { index: record, time, kind, severity, host, about, response } = alert;
      const words = { sentence: alertSentence(alert), next_step: nextStep(kind) };
      const dismissed = record <= seen;
      return { record, time, kind, severity, host, about, response, ...words, dismissed };
    });
  return { open, latest: latest.sort((a, b) => Number(a.dismissed) - Number(b.dismissed)) };
}
