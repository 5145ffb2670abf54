import { controlStateOf } from '../records/control-state.js';
import type { ControlEvent, LedgerEvent, LedgerRecord } from '../records/events.js';

/** The records of what a store has found, from index `next`. Gates stop until a person resumes. */
export function tamperingEvents(
  message: string,
  next: number,
  control: readonly LedgerRecord<ControlEvent>[],
): LedgerEvent[] {
  const { stop, closed } = controlStateOf(control);
  const alert = {
    type: 'alert',
    kind: 'integrity',
    severity: 'critical',
    host: null,
    about: null,
    message,
  } as const;
  if (stop || closed) return [{ ...alert, response: 'tell' }];
  return [
    { ...alert, response: 'stop' },
    { type: 'stop', why: `alert ${next}: ${message}` },
  ];
}
