import { describeDistress } from '../control/wording.js';
import type { Run } from '../doors/run.js';
import type { Gate } from '../gate/gate.js';
import { unreached } from '../ledger/outbox/checkpoints.js';
import { countdownsAt } from '../monitor/countdowns.js';
import { lintFaults } from '../policy/roe/messages.js';
import { quote } from '../policy/scope/messages.js';
import { tell } from './output.js';
import { tellOfAlerts } from './tell-of-alerts.js';

const LOOK_AHEAD_EVERY_MS = 1000;

/** Keeps the person at a running door informed. */
export function announce({ gate, monitor }: Run): void {
  tellOfAlerts(monitor, ['refusal', 'distress', 'window', 'long_pause']);
  gate.state.events.on('notice', (message) => tell(message));
  explainHoldUps(gate);
  warnOfClosings(gate);
  warnOfUnreached(gate);
}

/** Channels belong to one machine, so a team's other machines need their own. */
function warnOfUnreached({ state: { snapshot, engagement } }: Gate): void {
  const roe = snapshot.authorization?.roe;
  for (const recipient of roe ? unreached(roe, engagement.private) : []) {
    const { message, fix } = lintFaults.unreached(recipient);
    tell(`Warning: ${message}. ${fix}`);
  }
}

/** One gate raises each of these as an alert, and every terminal shows it. */
function warnOfClosings(gate: Gate): void {
  const told = new Set<string>();
  const look = (): void => {
    for (const { step, message } of countdownsAt(gate.state.snapshot, gate.state.now)) {
      if (!told.has(step)) tell(`Warning: ${message}`);
      told.add(step);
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
    const { pause, stop, distressed } = gate.state.snapshot.controlState;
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
  gate.state.events.on('change', look);
  look();
}
