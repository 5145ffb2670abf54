// Records of what people were told.
import type { AlertKind, AlertResponse, AlertSeverity } from '../policy/scope/alert-kinds.js';

export interface AlertEvent {
  readonly type: 'alert';
  readonly kind: AlertKind;
  readonly severity: AlertSeverity;
  readonly host: string | null;
  /** The index of the record that it is about, such as a decision or a capture. */
  readonly about: number | null;
  /** Remit's own words. A target's text never enters it. */
  readonly message: string;
  /** Unless this is `tell`, the next record is the pause or the stop. */
  readonly response: AlertResponse;
  /** Ten of its kind had just been told, so it was neither printed nor sent to a channel. */
  readonly quiet?: true | undefined;
}

/** One notice has left by one channel, or was given up. It holds nothing of the channel's URL. */
export interface DeliveryEvent {
  readonly type: 'delivery';
  /** Its ID in `remit notify list`, on this record's machine. */
  readonly channel: string;
  readonly by: 'webhook' | 'email';
  /** The addresses that the mail server accepted. */
  readonly to?: readonly string[] | undefined;
  /** The index of the record that was told of. Null for a test. */
  readonly about: number | null;
  /** When the last try ended, which is before this record's time. */
  readonly at: string;
  /** Null where the other end took it. */
  readonly error: string | null;
}

export type OversightEvent =
  | DeliveryEvent
  /** A person has seen every alert up to this index. */
  | { readonly type: 'dismissal'; readonly through: number; readonly why: string }
  | { readonly type: 'console_visit'; readonly address: string }
  | { readonly type: 'console_visit_end'; readonly visit: number; readonly seconds: number }
  /** Requests that were turned away since the last such record, and the latest one's address. */
  | { readonly type: 'console_refused'; readonly address: string; readonly count: number }
  /** The same for callbacks that have no decision of their own, with the port that the latest called. */
  | {
      readonly type: 'callback_refused';
      readonly address: string;
      readonly port: number;
      readonly count: number;
    }
  /** The same for connections to the proxy, with the latest one's user ID where that is known. */
  | { readonly type: 'proxy_refused'; readonly uid: number | null; readonly count: number };
