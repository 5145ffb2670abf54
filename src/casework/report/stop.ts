// What a person needs at hand just after a stop: whom to call, and what to tell them.

import { setImmediate as yieldTurn } from 'node:timers/promises';
import { archivedRoe, type Engagement } from '../../base/engagement.js';
import { counted, table } from '../../base/text.js';
import { readText } from '../../base/text-file.js';
import { type Confirmation, confirm, type Hold, stateOf } from '../../control/confirm-stop.js';
import type { Running } from '../../control/running-doors.js';
import { recordStop, type Stopped } from '../../control/stop.js';
import { withReader } from '../../ledger/open.js';
import { Draft } from '../../policy/roe/draft.js';
import type { Roe } from '../../policy/roe/schema.js';
import { type ControlState, callFor } from '../../records/control-state.js';
import type { LedgerRecord } from '../../records/events.js';
import { isTraffic } from './traffic-rows.js';

/** About half a second's reading, so that no size of ledger keeps the contact waiting. */
const RECORDS_READ = 200_000;
const LATELY_MS = 15 * 60_000;
const HOSTS_SHOWN = 10;

type Contact = NonNullable<Roe['emergency_contact']>;

export interface Touched {
  readonly host: string;
  readonly last: string;
  readonly tools: readonly string[];
}

export interface StopReport {
  readonly folder: string;
  readonly engagement_id: string | null;
  /** Of the stop record. */
  readonly index: number;
  readonly time: string;
  readonly operator: string;
  readonly reason: string;
  /** False once the engagement has been resumed. */
  readonly in_force: boolean;
  readonly notified: string | null;
  readonly emergency_contact: Contact | null;
  /** Null where only a call was recorded. */
  readonly running: readonly Running[] | null;
  /** The latest first. Null where the ledger could not be read. */
  readonly hosts: readonly Touched[] | null;
  /** The time from which `hosts` is complete. */
  readonly hosts_since: string | null;
}

export const contactLine = (contact: Contact | null | undefined): string =>
  [contact?.name, contact?.phone, contact?.email].filter(Boolean).join(', ');

/** The archived ROE is the one that was signed. `roe.yaml` may be edited, broken or gone. */
export function contactOf(engagement: Engagement, controlState: ControlState): Contact | null {
  const digest = controlState.authorized.at(-1)?.roe;
  for (const path of [...(digest ? [archivedRoe(engagement, digest)] : []), engagement.roe]) {
    try {
      const contact = new Draft(path, readText(path)).roe.emergency_contact;
      if (contact) return contact;
    } catch {
      // The next file may still have it.
    }
  }
  return null;
}

/** Hosts that were sent traffic just before the stop, or by a run that was still going. */
async function touchedBefore({ engagement, stop, runningDoors }: Stopped) {
  const starts = (runningDoors ?? []).map(({ run }) => Date.parse(run.since));
  const since = Math.min(Date.parse(stop.time) - LATELY_MS, ...starts);
  const hosts = new Map<string, Touched & { tools: string[] }>();
  const from = await withReader(engagement, async (ledger) => {
    for await (const rows of ledger.scan(stop.index, { backwards: true })) {
      for (const { leaf } of rows) {
        const record = JSON.parse(leaf) as LedgerRecord;
        if (Date.parse(record.time) < since) return since;
        if (stop.index - record.index > RECORDS_READ) return Date.parse(record.time) + 1;
        if (record.type !== 'decision' || !isTraffic(record) || record.host === null) continue;
        const { host, time, door, tool = door } = record;
        const touched = hosts.get(host) ?? { host, last: time, tools: [] };
        if (!touched.tools.includes(tool)) touched.tools.push(tool);
        hosts.set(host, touched);
      }
      await yieldTurn();
    }
    return since;
  });
  return { hosts: [...hosts.values()], hosts_since: new Date(from).toISOString() };
}

export async function reportStop(stopped: Stopped): Promise<StopReport> {
  const { engagement, stop, controlState, runningDoors } = stopped;
  return {
    folder: engagement.folder,
    engagement_id: controlState.authorized.at(-1)?.engagement_id ?? null,
    index: stop.index,
    time: stop.time,
    operator: stop.operator,
    reason: stop.why,
    in_force: controlState.stop !== null,
    notified: callFor(controlState, stop.index),
    emergency_contact: contactOf(engagement, controlState),
    running: runningDoors?.map(({ run }) => run) ?? null,
    ...(await touchedBefore(stopped).catch(() => ({ hosts: null, hosts_since: null }))),
  };
}

/** Null where only a call was recorded. */
export const holdOf = ({ engagement, stop, runningDoors }: Stopped): Hold | null =>
  runningDoors && { engagement, type: 'stop', index: stop.index, runningDoors };

/** For a process that stays: writes the stop record, gives the report, and leaves it to be confirmed. */
export async function stopAndReport(engagement: Engagement, why: string): Promise<StopReport> {
  const stopped = await recordStop(engagement, why);
  const hold = holdOf(stopped);
  if (hold?.runningDoors.length) void confirm(hold).catch(() => {});
  return reportStop(stopped);
}

function section(title: string, rows: readonly string[][], otherwise: string): string[] {
  if (rows.length === 0) return ['', otherwise];
  return ['', title, ...table(rows).map((line) => `  ${line}`)];
}

export function stopLines(report: StopReport): string[] {
  const { folder, index, time, notified, running, hosts, hosts_since } = report;
  if (running === null) {
    const state = report.in_force ? 'It is still stopped.' : 'It has been resumed since.';
    return [`Recorded the call about the stop of ${folder} at ${time}: ${notified}`, state];
  }
  const contact = contactLine(report.emergency_contact);
  const call = [
    contact ? `CALL NOW: ${contact}` : 'No emergency contact could be read from the ROE.',
    'Then record the call: remit stop --notified "who, how"',
  ];
  const more = (hosts?.length ?? 0) - HOSTS_SHOWN;
  return [
    `Stopped ${folder} at ${time} (record ${index}). Nothing is admitted until "remit resume".`,
    '',
    ...(notified === null ? call : [`Recorded the call: ${notified}`]),
    ...section(
      'Was running:',
      running.map(({ door, tool, actor, operator, since }) => [
        `${tool ?? door}${actor === 'agent' ? ' (agent)' : ''}`,
        `by ${operator}`,
        `since ${since}`,
      ]),
      'Nothing was running.',
    ),
    ...section(
      `Hosts touched since ${hosts_since}:`,
      (hosts ?? [])
        .slice(0, HOSTS_SHOWN)
        .map(({ host, last, tools }) => [host, `last at ${last}`, `by ${tools.join(', ')}`]),
      hosts
        ? `No host was touched since ${hosts_since}.`
        : 'The ledger could not be read for the hosts touched.',
    ),
    ...(more > 0 ? [`  … and ${counted(more, 'other')}. "remit log --allowed" lists them.`] : []),
  ];
}

export function confirmationLines({ type, runningDoors }: Hold, outcome: Confirmation): string[] {
  const { time, unconfirmed, connections, tools } = outcome;
  if (runningDoors.length === 0) return [];
  if (unconfirmed.length === 0) {
    const state =
      type === 'stop'
        ? 'No connection is open, and no sandboxed tool is running.'
        : `Kept: ${counted(connections, 'connection')} and ${counted(tools, 'sandboxed tool')}.`;
    return ['', `Confirmed by every door at ${time}. ${state}`];
  }
  return section(
    'NOT CONFIRMED. These are admitted nothing, but what they have open may go on. End them:',
    unconfirmed.map((door) => [
      door.tool ?? door.door,
      `process ${door.pid} on ${door.machine}`,
      stateOf(door),
    ]),
    '',
  );
}
