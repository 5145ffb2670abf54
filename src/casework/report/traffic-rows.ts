// A decision as one flat row, for a spreadsheet or a SIEM. docs/ledger.md lists the columns.

import type { Stage } from '../../policy/scope/request.js';
import type { AuthorizationEvent, DecisionEvent, LedgerRecord } from '../../records/events.js';
import { csvLine } from './csv.js';
import type { Entry } from './log-entries.js';

export type Decided = LedgerRecord<DecisionEvent>;
/** Each ROE's authorization, by its digest. */
export type Authorizations = ReadonlyMap<string | null, LedgerRecord<AuthorizationEvent>>;

const TO_THE_HOST: readonly Stage[] = [
  'connect',
  'request',
  'stream',
  'passthrough',
  'callback',
  'datagram',
];

/** Whether Remit let something go to the host. A lookup goes to a name server, and advice nowhere. */
export const isTraffic = ({ reason, stage }: DecisionEvent): boolean =>
  reason === 'ok' && TO_THE_HOST.includes(stage);

export const COLUMNS = [
  'time',
  'index',
  'sent',
  'reason',
  'stage',
  'host',
  'address',
  'port',
  'method',
  'path',
  'status',
  'tool',
  'action',
  'actor',
  'operator',
  'door',
  'engagement_id',
  'roe',
  'scope_ref',
  'evidence',
  'protocol',
  'identity',
] as const;

type Cell = string | number | boolean | null;
export type TrafficRow = Record<(typeof COLUMNS)[number], Cell>;

export function trafficRow(
  record: Decided,
  capture: Entry['capture'],
  path: string | undefined,
  authorizations: Authorizations,
): TrafficRow {
  const cells: Partial<Record<keyof TrafficRow, Cell | undefined>> = {
    ...record,
    sent: isTraffic(record),
    protocol: record.protocol ?? (record.port && record.stage !== 'datagram' ? 'tcp' : null),
    path: path ?? (record.path && `${record.path}…`),
    status: capture?.status,
    engagement_id: authorizations.get(record.roe)?.engagement_id,
    evidence: capture?.index,
  };
  return Object.fromEntries(COLUMNS.map((name) => [name, cells[name] ?? null])) as TrafficRow;
}

export const csvRow = (row: TrafficRow): string =>
  csvLine(COLUMNS.map((name) => String(row[name] ?? '')));
