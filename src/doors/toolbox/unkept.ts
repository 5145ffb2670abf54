// A caller of the toolbox may read more than the capture keeps. That part is screened here.
import { type Received, screen } from '../../evidence/screen.js';
import type { Gate } from '../../gate/gate.js';
import { alertsOf } from '../../gate/sign-alerts.js';
import type { Actor } from '../../scope/request.js';

/** `kept` is how much of the body the capture has screened, or null where there is no capture. */
export async function screenUnkept(
  gate: Gate,
  actor: Actor,
  host: string | null,
  received: Received,
  kept: number | null,
): Promise<void> {
  if (kept !== null && received.body.length <= kept) return;
  const signsIn = (body: Buffer) => screen({ ...received, body }, actor === 'agent');
  const all = signsIn(received.body);
  const told = kept === null || all.length === 0 ? [] : signsIn(received.body.subarray(0, kept));
  const news = all.filter(({ name }) => !told.some((sign) => sign.name === name));
  await Promise.all(alertsOf(news, host, null).map((alert) => gate.alert(alert)));
}
