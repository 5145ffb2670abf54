// "Was that you?": what went to a host around a time, in words for whoever is on the phone.

import { counted, duration } from '../../base/text.js';
import { RUNNING_METER, runningDoorsOf } from '../../control/running-doors.js';
import type { LedgerReader } from '../../ledger/reader.js';
import { portSuffix } from '../../policy/scope/ports.js';
import type { Stage } from '../../policy/scope/request.js';
import type { LedgerEvent, LedgerRecord } from '../../records/events.js';
import { short } from './log.js';
import type { Range } from './log-entries.js';
import { NOUNS } from './stage-nouns.js';
import { type Authorizations, type Decided, isTraffic } from './traffic-rows.js';

const MAX_GROUPS = 20;
const MAX_PLACES = 6;
/** How far a "no" looks for traffic: enough for any mistake of time zone. */
const NEARBY_MS = 86_400_000;
/** A door is listed as running within this time of its run's record. */
const ENROL_MS = 10_000;

export interface Question extends Range {
  /** In words. */
  readonly target: string;
  readonly since: number;
  readonly until: number;
  /** Whether a record is about the target, whatever its time. */
  readonly concerns: (record: LedgerRecord) => boolean;
}

/** One operator's traffic with one tool, under one ROE. */
interface Group {
  readonly first: Decided;
  last: string;
  readonly counts: Map<Stage, number>;
  readonly places: Set<string>;
}

const clock = (time: number | string): string =>
  new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');

function who({ operator, actor, tool, door }: Decided): string {
  const means = tool ?? (door === 'proxy' ? 'the proxy' : 'an unnamed tool');
  return `${actor === 'agent' ? `an agent of ${operator}` : operator} with ${means}`;
}

export class Answer {
  readonly #groups = new Map<string, Group>();
  readonly #unsent = { refused: 0, advisory: 0, lookups: 0 };

  count(record: Decided): void {
    if (record.advisory) this.#unsent.advisory++;
    else if (record.reason !== 'ok') this.#unsent.refused++;
    else if (!isTraffic(record)) this.#unsent.lookups++;
    else {
      const key = `${record.roe} ${record.action} ${who(record)}`;
      const group = this.#groups.get(key) ?? {
        first: record,
        last: '',
        counts: new Map(),
        places: new Set(),
      };
      this.#groups.set(key, group);
      group.last = record.time;
      group.counts.set(record.stage, (group.counts.get(record.stage) ?? 0) + 1);
      const { host, address } = record;
      if (group.places.size <= MAX_PLACES)
        group.places.add(
          `${host}${portSuffix(record)}${address && !host?.includes(address) ? ` (${address})` : ''}`,
        );
    }
  }

  async lines(
    ledger: LedgerReader,
    question: Question,
    authorizations: Authorizations,
  ): Promise<string[]> {
    const { target, since, until } = question;
    const when = `${target} between ${clock(since)} and ${clock(until)}`;
    const groups = [...this.#groups.values()];
    if (groups.length === 0) {
      const [before, after] = [
        await nearest(ledger, question, true),
        await nearest(ledger, question, false),
      ];
      const lasting = await openStream(ledger, question);
      const open = !lasting && (await mayBeOpen(ledger, question));
      return [
        lasting
          ? `Yes. Nothing new was sent to ${when}, but a connection was open from ${clock(lasting.decision.time)} to ${clock(lasting.ended)}: ${who(lasting.decision)}.`
          : open
            ? `Possibly. Nothing new was sent to ${when}, but a connection made earlier may still have been open.`
            : `No. This engagement sent nothing through Remit to ${when}.`,
        ...this.#asides(),
        ...(before
          ? [
              `The last traffic to it was ${duration(since - Date.parse(before.time))} earlier, at ${clock(before.time)}: ${who(before)}.`,
            ]
          : []),
        ...(after
          ? [
              `The next traffic to it was ${duration(Date.parse(after.time) - until)} later, at ${clock(after.time)}: ${who(after)}.`,
            ]
          : []),
        'The ledger does not know of traffic that was sent around Remit.',
      ];
    }
    const more = groups.length - MAX_GROUPS;
    const roes = [...new Set(groups.map(({ first }) => first.roe))].flatMap(
      (roe) => authorizations.get(roe) ?? [],
    );
    return [
      `Yes. This engagement sent traffic to ${when}.`,
      ...groups.slice(0, MAX_GROUPS).flatMap(describeGroup),
      ...(more > 0 ? [`  and ${more} more. --csv lists everything.`] : []),
      ...roes.map(
        ({ engagement_id, roe, assurance, signer }) =>
          `Authorization: ${engagement_id}, ${assurance} by ${signer} (ROE ${short(roe)}).`,
      ),
      ...this.#asides(),
    ];
  }

  #asides(): string[] {
    const { refused, advisory, lookups } = this.#unsent;
    const parts = [
      refused > 0 && `${counted(refused, 'attempt')} that Remit refused`,
      lookups > 0 && counted(lookups, 'DNS lookup'),
    ].filter(Boolean);
    return [
      ...(parts.length > 0 ? [`Not sent to it: ${parts.join(', ')}.`] : []),
      ...(advisory > 0
        ? [
            `Remit answered ${counted(advisory, 'question')} about its scope. That is not traffic, and what the asker did next is not recorded.`,
          ]
        : []),
    ];
  }
}

function describeGroup({ first, last, counts, places }: Group): string[] {
  const amounts = [...counts].map(([stage, count]) => counted(count, NOUNS[stage]));
  const shown = [...places].slice(0, MAX_PLACES).join(', ');
  return [
    `  ${who(first)} (${first.action}): ${amounts.join(', ')}`,
    `    from ${clock(first.time)} to ${clock(last)}`,
    `    to ${shown}${places.size > MAX_PLACES ? ' and more' : ''}`,
  ];
}

async function nearest(
  ledger: LedgerReader,
  { from, end, since, until, concerns }: Question,
  backwards: boolean,
): Promise<Decided | null> {
  for await (const rows of ledger.scan(backwards ? from - 1 : end, { backwards })) {
    for (const { leaf } of rows) {
      const record = JSON.parse(leaf) as LedgerRecord;
      const time = Date.parse(record.time);
      if (time < since - NEARBY_MS || time > until + NEARBY_MS) return null;
      if (record.type === 'decision' && isTraffic(record) && concerns(record)) return record;
    }
  }
  return null;
}

/** An unopened stream that was allowed before the time asked about, and ended after it began. */
async function openStream(
  ledger: LedgerReader,
  { from, concerns }: Question,
): Promise<{ decision: Decided; ended: string } | null> {
  for await (const rows of ledger.scan(from, { type: 'stream_end' })) {
    for (const { leaf } of rows) {
      const record = JSON.parse(leaf) as LedgerRecord;
      if (record.type !== 'stream_end' || record.of >= from) continue;
      const decision = await ledger.recordAt(record.of);
      if (decision?.type === 'decision' && concerns(decision))
        return { decision, ended: record.time };
    }
  }
  return null;
}

/**
 * Only an unopened stream's end is recorded, but no connection outlives its run. So this asks whether
 * any run that was going had reached the target. A killed run has no end, and counts for a day.
 */
async function mayBeOpen(
  ledger: LedgerReader,
  { from, since, concerns }: Question,
): Promise<boolean> {
  const ends = await ledger.recordsOfType('run_end');
  const endOf = new Map<number | undefined, number>(
    ends.map(({ run, time }) => [run, Date.parse(time)]),
  );
  const doors = runningDoorsOf(await ledger.meter(RUNNING_METER), Date.now()).map(({ run }) => run);
  const runsNow = ({ machine, door, time }: LedgerRecord<LedgerEvent & { type: 'run' }>): boolean =>
    doors.some(
      (each) =>
        each.machine === machine &&
        each.door === door &&
        Date.parse(each.since) < Date.parse(time) + ENROL_MS,
    );
  const going = (await ledger.recordsOfType('run'))
    .filter((run) =>
      endOf.has(run.index)
        ? (endOf.get(run.index) as number) >= since
        : !run.refused && runsNow(run),
    )
    .map(({ index }) => index);
  for await (const rows of ledger.scan(from - 1, { backwards: true })) {
    for (const { leaf } of rows) {
      const record = JSON.parse(leaf) as LedgerRecord;
      const near = Date.parse(record.time) >= since - NEARBY_MS;
      if (!near && record.index < (going[0] ?? from)) return false;
      if (record.type !== 'decision' || !isTraffic(record) || !concerns(record)) continue;
      if ((near && !endOf.has(record.run)) || going.includes(record.run ?? -1)) return true;
    }
  }
  return false;
}
