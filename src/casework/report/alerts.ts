// Alerts as people read them: what to do about each kind, and which are still to be seen.

import { type Store, scanRows } from '../../ledger/store.js';
import { ALERT_SEVERITIES, type AlertKind } from '../../policy/scope/alert-kinds.js';
import type { AlertEvent } from '../../records/alert-events.js';
import type { LedgerRecord } from '../../records/events.js';

/** How many alerts of each severity are shown, so that slight ones never crowd out a grave one. */
const MAX_SHOWN = 25;

const NEXT_STEP: Record<AlertKind, string> = {
  refusal: 'Nothing was sent. Find out what tried it: "remit log --refused".',
  third_party: 'Ask the client whether that organisation has agreed to be tested.',
  redirects: 'See where they lead before you go on with that path.',
  dns: 'Ask the client whether the host has moved. If so, have the ROE amended.',
  suspect_text: 'Read the evidence, and check what the agent did next.',
  credentials: 'Do not use them unless the ROE allows it. Tell the client.',
  sensitive_data: 'Fetch no more of it, and tell the client.',
  compromise: 'Stop, change nothing on that host, and call the emergency contact.',
  finding: 'Check it, and tell the client without waiting for the report.',
  distress: 'Ask the client how the host is before you lift the halt.',
  blocked: 'Do not work around it. Ask the client whether it is meant.',
  low_confidence: 'Read the step, and steer or stop the agent.',
  unanswered: 'Approve or reject it: "remit approvals".',
  window: 'Finish what is running, or have an extension signed.',
  long_pause: 'Resume or stop.',
  unstopped: 'End that process by hand, and tell the emergency contact.',
  slow_decision: 'Check the load on this machine and on the store.',
  integrity: 'Run "remit verify", and keep the folder as it is.',
};

/** A newer Remit in the team may raise kinds that this one does not know. */
export const nextStep = (kind: AlertKind): string => NEXT_STEP[kind] ?? 'See "remit log".';

const EFFECT = { tell: '', pause: ' Testing was paused.', stop: ' Testing was stopped.' };

export const alertSentence = ({ message, response }: Pick<AlertEvent, 'message' | 'response'>) =>
  `${message.replace(/(?<![.?!])$/, '.')}${EFFECT[response]}`;

export const alertLine = (alert: Omit<AlertEvent, 'type'>): string =>
  `(${alert.severity}, ${alert.kind}) ${alertSentence(alert)} ${nextStep(alert.kind)}`;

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

async function* filed<Type extends LedgerRecord['type']>(store: Store, type: Type) {
  for await (const rows of scanRows(store, 0, { filed: type }))
    for (const { leaf } of rows) yield JSON.parse(leaf) as LedgerRecord & { type: Type };
}

export async function readAlerts(store: Store): Promise<Alerts> {
  let [seen, open] = [-1, 0];
  for await (const { through } of filed(store, 'dismissal')) seen = Math.max(seen, through);
  const kept = new Map(ALERT_SEVERITIES.map((each) => [each, [] as LedgerRecord<AlertEvent>[]]));
  for await (const alert of filed(store, 'alert')) {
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
