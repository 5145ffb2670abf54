import type { Caller, Gate } from '../gate/gate.js';
import { answerRoll } from '../gate/roll.js';
import { closingsAfter, warningOf } from '../report/closing.js';
import { describeDistress } from '../report/log.js';
import { quote } from '../scope/messages.js';
import { tell } from './output.js';
import { tellOfAlerts } from './tell-of-alerts.js';

const LOOK_AHEAD_EVERY_MS = 1000;
const LAST_WARNING_MS = 60_000;

/** Makes a running door known to `remit stop`, and keeps the person at it informed. */
export function announce(gate: Gate, caller: Caller): void {
  answerRoll(gate, caller);
  tellOfAlerts(gate, ['refusal', 'distress', 'window']);
  explainHoldUps(gate);
  warnOfClosings(gate);
}

/** Warns once when the window's end or a blackout draws near, and again in the last minute. */
function warnOfClosings(gate: Gate): void {
  const told = new Set<string>();
  const look = (): void => {
    const { now, warrant } = gate;
    if (!warrant.authorization) return;
    for (const closing of closingsAfter(warrant.authorization.terms, now)) {
      const key = `${closing.blackout} ${closing.time} ${closing.time - now <= LAST_WARNING_MS}`;
      if (!told.has(key)) tell(`Warning: ${warningOf(closing, now)}`);
      told.add(key);
    }
  };
  setInterval(look, LOOK_AHEAD_EVERY_MS).unref();
  look();
}

/** Says why traffic slows or stands still. */
function explainHoldUps(gate: Gate): void {
  let paused = false;
  const told = new Set<number>();
  const look = (): void => {
    const { pause, stop, distressed } = gate.warrant.standing;
    if (pause && !paused)
      tell(`Paused: ${quote(pause.why)}. New traffic waits until "remit resume".`);
    if (!pause && paused && !stop) tell('Resumed.');
    paused = pause !== null;
    for (const record of distressed.values()) {
      if (told.has(record.index) || record.state === 'recovering') continue;
      told.add(record.index);
      tell(`${describeDistress(record)}.`);
    }
  };
  gate.on('change', look);
  look();
}
