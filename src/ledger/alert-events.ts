// Records of what people were told.
import type { AlertKind, AlertResponse, AlertSeverity } from '../scope/alert-kinds.js';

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
}
