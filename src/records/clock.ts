// A wrong clock. Record times never go back, except at a `clock_correction`. Pure.
import { InputError } from '../base/errors.js';
import type { ControlEvent, LedgerRecord, Stamp } from './events.js';

export type Correction = LedgerRecord<ControlEvent & { type: 'clock_correction' }>;

export const correctionsIn = (control: readonly { readonly type: string }[]): Correction[] =>
  control.filter((record): record is Correction => record.type === 'clock_correction');

/** When a record was made, at the latest: a later correction shows that its own date is wrong. */
export const madeBy = (
  { index, time }: Pick<Stamp, 'index' | 'time'>,
  corrections: readonly Correction[],
): string =>
  corrections.reduce((by, each) => (each.index > index && each.time < by ? each.time : by), time);

export const describeCorrection = ({ from, time }: Pick<Correction, 'from' | 'time'>): string =>
  `the ledger's time was set back from ${from} to ${time}`;

/** Time servers step a clock by less than this. */
export const MAX_CLOCK_STEP_MS = 5000;

/** What to tell whoever finds the clock `behind` the ledger's last record, or null. */
export const clockBehind = (lastRecord: number, behind: number): string | null =>
  behind > MAX_CLOCK_STEP_MS
    ? `The clock of the machine that keeps the ledger is earlier than its last record (${new Date(lastRecord).toISOString()}). Set the clock right. If it is right, and was ahead before, run: remit resume --reason "the clock was ahead"`
    : null;

/** For what must not go by a record that is dated in the future: an authorization, or a destruction. */
export function requireSoundClock({ latest, clock }: { latest: number; clock: number }): void {
  const fault = clockBehind(latest, latest - clock);
  if (fault) throw new InputError(`Nothing was changed. ${fault}`);
}
