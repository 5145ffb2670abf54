// Alerts, distress and proposals in the words that the terminal, the report and notifications share.
import { perSecond } from '../base/text.js';
import type { AlertKind } from '../policy/scope/alert-kinds.js';
import type { AlertEvent } from '../records/alert-events.js';
import type { DistressEvent } from '../records/events.js';
import type { Signal } from '../records/target-events.js';

const NEXT_STEP: Record<AlertKind, string> = {
  refusal: 'Nothing was sent. Find out what tried it: "remit log --refused".',
  third_party: 'Ask the client whether that organisation has agreed to be tested.',
  redirects: 'See where they lead before you go on with that path.',
  dns: 'Ask the client whether the host has moved. If so, have the ROE amended.',
  suspect_text: 'Read the evidence, and check what the agent did next.',
  credentials: 'Do not use them unless the ROE allows it. Tell the client.',
  sensitive_data: 'Fetch no more of it, and tell the client.',
  compromise: 'Stop, change nothing on that host, and call the emergency contact.',
  finding: 'Check it, and tell the client without waiting for the report.',
  distress: 'Ask the client how the host is before you lift the halt.',
  blocked: 'Do not work around it. Ask the client whether it is meant.',
  low_confidence: 'Read the step, and steer or stop the agent.',
  unanswered: 'Approve or reject it: "remit approvals".',
  window: 'Finish what is running, or have an extension signed.',
  long_pause: 'Resume or stop.',
  unstopped: 'End that process by hand, and tell the emergency contact.',
  slow_decision: 'Check the load on this machine and on the store.',
  integrity: 'Run "remit verify", and keep the folder as it is.',
};

/** A newer Remit in the team may raise kinds that this one does not know. */
export const nextStep = (kind: AlertKind): string => NEXT_STEP[kind] ?? 'See "remit log".';

const EFFECT = { tell: '', pause: ' Testing was paused.', stop: ' Testing was stopped.' };

export const alertSentence = ({ message, response }: Pick<AlertEvent, 'message' | 'response'>) =>
  `${message.replace(/(?<![.?!])$/, '.')}${EFFECT[response]}`;

export const alertLine = (alert: Omit<AlertEvent, 'type'>): string =>
  `(${alert.severity}, ${alert.kind}) ${alertSentence(alert)} ${nextStep(alert.kind)}`;

export const SIGNS: Record<Signal, string> = {
  errors: 'a spike of 5xx answers',
  resets: 'reset or refused connections',
  timeouts: 'requests that time out',
  latency: 'rising latency',
  throttling: '429 or Retry-After',
};

export function describeDistress(event: DistressEvent): string {
  const { host, state, signal, rate = 0, folder, example } = event;
  const sign = signal && SIGNS[signal];
  const which = example === undefined ? '' : ` (that of record ${example})`;
  const place = folder === undefined ? host : `one folder of ${host}${which}`;
  if (state === 'slowed')
    return `${place} shows distress (${sign}): slowed to ${perSecond(rate)}. Lift that with "remit resume --host ${host}"`;
  if (state === 'halted')
    return `${host} is HALTED (${sign}). Lift that with "remit resume --host ${host}"`;
  return state === 'recovering'
    ? `${host} is recovering: now ${perSecond(rate)}`
    : `${place} has recovered`;
}

/** The commands that answer a proposal, with the flag that both require. */
export const answerCommands = (id: number): string =>
  `"remit approve ${id} --reason …" or "remit reject ${id} --reason …"`;

export const STANDING_OFFER =
  'With "--for 30m", the approval covers all recon and probes there for that long.';

/** What a standing approval covers. */
export function standingText({ actor, hosts, approvals }: Standing): string {
  const narrowed = new Set(approvals.flatMap(({ only }) => only?.join(', ') ?? []));
  const where = [...narrowed].join(', as far as within ') || hosts.join(', ');
  return `all recon and probes by ${actor === 'agent' ? 'agents' : 'people'} on ${where}`;
}

interface Standing {
  readonly actor: string;
  readonly hosts: readonly string[];
  readonly approvals: readonly { readonly only?: readonly string[] | null | undefined }[];
}
