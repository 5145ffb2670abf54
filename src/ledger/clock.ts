// A wrong clock. Record times never go back, except at a `clock_correction`. Pure.

/** Time servers step a clock by less than this. */
export const MAX_CLOCK_STEP_MS = 5000;

/** What to tell whoever finds the clock `behind` the ledger's last record, or null. */
export const clockBehind = (lastRecord: number, behind: number): string | null =>
  behind > MAX_CLOCK_STEP_MS
    ? `The clock of the machine that keeps the ledger is earlier than its last record (${new Date(lastRecord).toISOString()}). Set the clock right. If it is right, and was ahead before, run: remit resume --reason "the clock was ahead"`
    : null;
