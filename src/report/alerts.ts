// Alerts as people read them: what to do about each kind, and which are still to be seen.
import type { AlertEvent } from '../ledger/alert-events.js';
import type { LedgerRecord } from '../ledger/events.js';
import type { Store } from '../ledger/store.js';
import type { AlertKind } from '../scope/alert-kinds.js';

/** How many of the latest alerts are read, so that the cost is the same on any ledger. */
const MAX_READ = 200;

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

export interface ShownAlert extends Omit<AlertEvent, 'type'> {
  readonly record: number;
  readonly time: string;
  readonly next_step: string;
  readonly dismissed: boolean;
}

/** The newest first. */
export async function latestAlerts(store: Store): Promise<ShownAlert[]> {
  const from = (await store.head()).size - 1;
  const latest = async <Type>(filed: Type & LedgerRecord['type']) =>
    (await store.rows({ from, limit: MAX_READ, backwards: true, filed })).map(
      ({ leaf }) => JSON.parse(leaf) as LedgerRecord & { type: Type },
    );
  const seen = Math.max(...(await latest('dismissal' as const)).map(({ through }) => through));
  return (await latest('alert' as const)).map(
    ({ index, time, kind, severity, host, about, message, response }) => ({
      ...{ record: index, time, kind, severity, host, about, message, response },
      next_step: nextStep(kind),
      dismissed: index <= seen,
    }),
  );
}
