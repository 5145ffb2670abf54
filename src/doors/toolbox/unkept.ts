// A caller of the toolbox may read more than the capture keeps. That part is screened here.
import { rawHead } from '../../base/http-head.js';
import type { Gate } from '../../gate/gate.js';
import { alertsOf } from '../../monitor/alerts/sign-alerts.js';
import type { Monitor } from '../../monitor/monitor.js';
import { screen } from '../../monitor/screen/screen.js';
import type { Actor } from '../../policy/scope/request.js';
import { parseTarget, type Target } from '../../policy/scope/target.js';
import type { Received } from '../../records/evidence-events.js';
import type { CommandCall, Ran } from './command-call.js';
import type { HttpCall } from './http-call.js';

interface Watched {
  readonly gate: Gate;
  readonly monitor: Monitor;
}

/** `kept` is how much of the body the capture has screened, or null where there is no capture. */
async function screenUnkept(
  toolbox: Watched,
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
  await Promise.all(alertsOf(news, host, null).map((alert) => toolbox.monitor.alerts.raise(alert)));
}

export function screenAnswer(
  toolbox: Watched,
  actor: Actor,
  call: HttpCall,
  answer: { headers: readonly string[]; body: Buffer; evidence: number | null },
): Promise<void> {
  const { host } = parseTarget(call.url) as Target;
  const sent = (): string => [call.url, ...Object.values(call.headers ?? {}), call.body].join(' ');
  const received = { head: rawHead('', answer.headers), body: answer.body, sent };
  const { maxBody = null } = toolbox.gate.state.snapshot.authorization?.terms.evidence ?? {};
  return screenUnkept(toolbox, actor, host, received, answer.evidence === null ? null : maxBody);
}

export async function screenOutput(
  toolbox: Watched,
  actor: Actor,
  call: CommandCall,
  ran: Pick<Ran, 'output' | 'evidence'>,
): Promise<void> {
  const received = { head: '', body: ran.output, sent: () => call.command.join(' ') };
  if (ran.evidence === null) await screenUnkept(toolbox, actor, null, received, null);
}
