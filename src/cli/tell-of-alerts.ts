import { alertLine } from '../control/wording.js';
import type { Monitor } from '../monitor/monitor.js';
import type { AlertKind } from '../policy/scope/alert-kinds.js';
import { tell } from './output.js';

/** Prints each alert that this gate raises, but for kinds that the door has its own words for. */
export function tellOfAlerts(monitor: Monitor, toldAlready: readonly AlertKind[] = []): void {
  monitor.alerts.on('raised', (alert) => {
    if (alert.response !== 'tell' || !toldAlready.includes(alert.kind))
      tell(`ALERT ${alertLine(alert)}`);
  });
}
