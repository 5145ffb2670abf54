// Picks records out of the ledger, and puts each into one line.

import { counted } from '../../base/text.js';
import { describeDistress, SIGNS } from '../../control/wording.js';
import type { DecisionEvent, LedgerRecord } from '../../records/events.js';
import type { CaptureEvent } from '../../records/evidence-events.js';
import { whereIncomplete } from '../../records/incomplete.js';
import { describeAgentRecord } from './agent-log.js';
import { describeOversight } from './oversight-log.js';
import { describeVaultRecord } from './vault-log.js';

export interface LogFilter {
  /** A host and all below it, an address, or an identifier. */
  readonly host?: string | undefined;
  readonly port?: number | undefined;
  /** Whether a record's path digest is that of the path sought. */
  readonly path?: ((index: number, digest: string) => boolean) | undefined;
  readonly allowed?: boolean | undefined;
  readonly reason?: string | undefined;
  readonly tool?: string | undefined;
  readonly door?: string | undefined;
  readonly type?: string | undefined;
  readonly since?: number | undefined;
  readonly until?: number | undefined;
}

export function matches(record: LedgerRecord, filter: LogFilter): boolean {
  const fields = record as Partial<Omit<DecisionEvent, 'type'>> & { type: string };
  const { host, path, allowed, since, until } = filter;
  for (const key of ['port', 'reason', 'tool', 'door', 'type'] as const) {
    if (filter[key] !== undefined && fields[key] !== filter[key]) return false;
  }
  if (allowed !== undefined && (record.type !== 'decision' || (record.reason === 'ok') !== allowed))
    return false;
  if (path && !(fields.path_digest && path(record.index, fields.path_digest))) return false;
  if (host !== undefined) {
    const address = fields.address?.includes(':') ? `[${fields.address}]` : fields.address;
    const names = [
      fields.host,
      address,
      ...(fields.also ?? []).map((name) => name.replace(/:\d+$/, '')),
    ];
    if (!names.some((name) => name === host || name?.endsWith(`.${host}`))) return false;
  }
  if (since === undefined && until === undefined) return true;
  const time = Date.parse(record.time);
  return time >= (since ?? time) && time <= (until ?? time);
}

export const short = (digest: string | null): string => digest?.slice(0, 12) ?? 'unreadable';

/** What is known of a request beyond its own record. */
export interface RequestDetails {
  /** The whole path, masked. */
  readonly path?: string | undefined;
  readonly capture?: LedgerRecord<CaptureEvent> | undefined;
}

export function describeDecision(
  event: DecisionEvent,
  { path: whole, capture }: RequestDetails = {},
): string {
  const { reason, stage, method, host, port, path, address, also, tool, role, message, advisory } =
    event;
  const place =
    stage === 'callback'
      ? `from ${host} to port ${port}`
      : `${host ?? '(malformed)'}${port === undefined ? '' : `:${port}`}${whole ?? (path ? `${path}…` : '')}`;
  const details = [
    capture && `→ ${capture.status ?? 'no HTTP answer'}`,
    also && `as ${also.join(', ')}`,
    address && `at ${address}`,
    event.identity && `sent as ${event.identity}`,
    event.door === 'health' ? 'by Remit, as a health check' : tool && `by ${tool}`,
    role === 'supporting' && '(supporting host)',
    event.criticality === 'critical' && '(critical host)',
    event.alias_elsewhere && `(alias of ${event.aliases?.at(-1)})`,
    capture && `(evidence ${capture.index})`,
    advisory && '(advisory)',
    message && `[${reason}] ${message}`,
  ];
  const verdict = reason === 'ok' ? 'allowed' : 'REFUSED';
  return [verdict, (method ?? stage).padEnd(7), place, ...details.filter(Boolean)].join(' ');
}

export function describe(record: LedgerRecord): string {
  switch (record.type) {
    case 'decision':
      return describeDecision(record);
    case 'genesis':
      return `ledger started by ${record.operator}`;
    case 'authorization':
      return `ROE ${short(record.roe)} authorized: ${record.assurance} by ${record.signer}`;
    case 'authorization_refused':
      return `ROE ${short(record.roe)} not authorized: ${counted(record.errors, 'error')}`;
    case 'authorizers':
      return [
        'authorizer list pinned',
        ...record.signatures.map(({ signer }) => `signed by ${signer}`),
      ].join(', ');
    case 'proposal':
      return `PROPOSED ${record.action} on ${record.targets.join(', ') || 'anything in scope'}${record.tool ? ` with ${record.tool}` : ''}, until ${record.expires}`;
    case 'approval':
      return `proposal ${record.proposal} approved by ${record.who}${record.only ? `, only for ${record.only.join(', ')}` : ''}${record.until ? `, for all recon and probes there until ${record.until}` : ''}: ${record.why}`;
    case 'rejection':
      return `proposal ${record.proposal} rejected by ${record.who}: ${record.why}`;
    case 'approval_used':
      return `the approval of proposal ${record.proposal} was used`;
    case 'approver':
      return `approver's key ${record.key} enrolled${record.passphrase ? ', with a passphrase' : ''}`;
    case 'exclusion_lookup':
      return `looked up ${counted(record.names.length, 'name')} of the ROE`;
    case 'exclusion_moved':
      return `the excluded ${record.name} is now also at ${record.addresses.join(', ')}`;
    case 'revocation':
      return `revoked ${record.revoked.join(', ')}: ${record.why}`;
    case 'stop':
    case 'resume':
      return `${record.type === 'stop' ? 'STOPPED' : 'resumed'} by ${record.operator}: ${record.why}`;
    case 'clock_correction':
      return `CLOCK CORRECTED by ${record.operator}, back from ${record.from}: ${record.why}`;
    case 'stopping':
      return `STOPPING by ${record.operator}, with grace until ${record.until}: ${record.why}`;
    case 'stop_notified':
      return `${record.operator} reported stop ${record.stop}: ${record.call}`;
    case 'pause':
      return `PAUSED by ${record.operator}: ${record.why}`;
    case 'distress':
      return describeDistress(record);
    case 'lift':
      return `halt or slowing of ${record.host} lifted by ${record.operator}: ${record.why}`;
    case 'cap_reached':
      return `the cap of ${record.limit.toLocaleString('en')} ${record.cap} was reached`;
    case 'health_check': {
      const outcome = record.signal ? `FAILED (${SIGNS[record.signal]})` : 'passed';
      return `health check of ${record.host}:${record.port} ${outcome} in ${record.ms} ms`;
    }
    case 'resolution': {
      const addresses = record.addresses.map((each) =>
        record.refused?.includes(each) ? `${each} (refused)` : each,
      );
      return `${record.host} is at ${addresses.join(', ')}, for ${record.ttl} s${record.dnssec ? ', by DNSSEC' : ''}`;
    }
    case 'stream_end': {
      const { of, host, port, callback } = record;
      const what = callback ? `callback ${of} from ${host}` : `stream ${of} to ${host}:${port}`;
      return `${what} ended after ${record.ms} ms: ${counted(record.sent, 'byte')} sent, ${counted(record.received, 'byte')} received`;
    }
    case 'known_good':
      return `saved a health-check request for ${record.host}:${record.port}`;
    case 'close':
      return `engagement CLOSED by ${record.operator}, with report ${short(record.report)}`;
    case 'capture':
    case 'evidence':
    case 'classification':
    case 'reveal':
    case 'destruction':
    case 'restore':
    case 'hold':
    case 'hold_lifted':
    case 'finding':
    case 'cleanup':
    case 'service':
    case 'node':
      return describeVaultRecord(record);
    case 'step':
    case 'step_end':
    case 'phase':
    case 'steer':
    case 'agent_end':
      return describeAgentRecord(record);
    case 'alert':
      return `ALERT [${record.kind}] ${record.message}`;
    case 'delivery':
    case 'dismissal':
    case 'console_visit':
    case 'console_visit_end':
    case 'console_refused':
    case 'proxy_refused':
    case 'callback_refused':
      return describeOversight(record);
    case 'support':
      return `supporting host ${record.host} added by ${record.operator}: ${record.why}`;
    case 'identity':
      return `identity ${record.name} added by ${record.operator}, for ${record.hosts.join(', ')}`;
    case 'identity_removed':
      return `identity ${record.name} removed by ${record.operator}`;
    case 'listen':
    case 'unlisten':
      return `${record.type === 'listen' ? 'opened' : 'closed'} port ${record.port} for the ${record.service ?? 'proxy'}`;
    case 'run': {
      const manner = [
        record.actor === 'agent' && ' as an agent',
        record.passthrough && ' with passthrough',
        record.via && ` via ${record.via}`,
        record.why && `: ${record.why}`,
      ];
      const outcome = record.refused ? `not started (${record.refused})` : 'started';
      return `${record.tool ?? record.door} ${outcome} by ${record.operator}${manner.filter(Boolean).join('')}`;
    }
    case 'run_end':
      return `run ${record.run} ended with status ${record.status}`;
    case 'tls':
      return `${record.host}:${record.port} spoke ${record.version}, certificate ${record.untrusted ?? 'verified'}`;
    case 'reached':
      return `${record.host} answered`;
    case 'skip':
      return `skipped ${record.repeat ? 'repeats of ' : ''}${record.host} [${record.reason}] ${record.note ?? ''}`.trimEnd();
    case 'incomplete': {
      const lost = record.evidence === undefined ? '' : ` (lost: evidence ${record.evidence})`;
      return `INCOMPLETE run ${record.run ?? '-'} (${whereIncomplete(record)}) [${record.cause}] ${record.message}${lost}`;
    }
    case 'cut':
      return `CUT ${record.host}:${record.port} [${record.reason}] ${record.message}`;
  }
}

export function logLine(record: LedgerRecord, sequel: RequestDetails = {}): string {
  const text =
    record.type === 'decision'
      ? describeDecision(record, sequel)
      : describe(record) + (sequel.path ? `: ${sequel.path}` : '');
  return `${String(record.index).padStart(6)} ${record.time} ${text}`;
}
