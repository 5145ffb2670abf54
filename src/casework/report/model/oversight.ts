// The alerts that were raised, and when and how people were told of things.

import { alertSentence } from '../../../control/wording.js';
import { ALERT_SEVERITIES, type AlertSeverity } from '../../../policy/scope/alert-kinds.js';
import type { LedgerRecord } from '../../../records/events.js';
import { describeChannel } from '../oversight-log.js';
import { type Listed, list, listed, MAX_LISTED } from './bounded.js';

export interface Raised {
  readonly record: number;
  readonly time: string;
  readonly kind: string;
  readonly severity: AlertSeverity;
  readonly what: string;
}

export interface Notification {
  readonly time: string;
  /** The record that was told of. */
  readonly about: number;
  readonly channel: string;
  readonly error: string | null;
}

export interface Oversight {
  /** The gravest first, so that no flood of slight ones crowds them out. */
  readonly alerts: Listed<Raised>;
  readonly notifications: Listed<Notification>;
}

export class OversightFold {
  readonly #alerts = new Map(ALERT_SEVERITIES.toReversed().map((each) => [each, listed<Raised>()]));
  readonly #notifications = listed<Notification>();

  add(record: LedgerRecord): void {
    if (record.type === 'alert') {
      const { index, time, kind, severity } = record;
      const peers = this.#alerts.get(severity);
      if (peers) list(peers, { record: index, time, kind, severity, what: alertSentence(record) });
    } else if (record.type === 'delivery' && record.about !== null) {
      const { at: time, about, error } = record;
      list(this.#notifications, { time, about, channel: describeChannel(record), error });
    }
  }

  result(): Oversight {
    const lists = [...this.#alerts.values()];
    const items = lists.flatMap((each) => each.items);
    const more = lists.reduce((sum, each) => sum + each.more, items.splice(MAX_LISTED).length);
    return { alerts: { items, more }, notifications: this.#notifications };
  }
}
