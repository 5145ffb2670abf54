// Hands what this process has committed to the channels that want it. It never throws: a channel is
// no reason to close the gate.

import type { AlertSeverity } from '../../policy/scope/alert-kinds.js';
import type { DecisionEvent, LedgerEvent, LedgerRecord } from '../../records/events.js';
import type { Committed, Ledger, Watcher } from '../ledger.js';
import { channelsOf, type Topic } from './channels.js';
import { checkpointChannels, checkpointNotice, engagementId, sentMeter } from './checkpoints.js';
import { type Burst, type Notice, Outbox } from './outbox.js';
import { isAtLeast, severityOf } from './severity.js';

const TOPIC_OF: { [Type in LedgerEvent['type']]?: Topic } = {
  alert: 'alerts',
  proposal: 'approvals',
  approval: 'approvals',
  rejection: 'approvals',
  distress: 'distress',
  lift: 'distress',
  stop: 'stops',
  pause: 'stops',
  resume: 'stops',
  cap_reached: 'caps',
};

/** A burst begins at `BURST` refusals within `SPAN_MS`, and is over at fewer than `CALM`. */
const BURST = 20;
const CALM = 5;
const SPAN_MS = 60_000;
const BURST_METER = 'refusal burst';
/** How long it is trusted that no channel wants refusals, and how often traffic is noted. */
const RECHECK_MS = 1000;

export interface Refusals {
  /** The latest times, in milliseconds. */
  times: number[];
  told: boolean;
}

/** Counts one refusal, and says whether a burst begins with it. */
export function beginsBurst(refusals: Refusals, now: number): boolean {
  refusals.times = refusals.times.filter((time) => now - time < SPAN_MS).slice(1 - BURST);
  if (refusals.times.length < CALM) refusals.told = false;
  if (refusals.times.push(now) < BURST || refusals.told) return false;
  refusals.told = true;
  return true;
}

/** Dropping lines is `filter`'s job, a stop has its own notice, scanners look up every address, and anybody can connect in. */
const isAlarming = ({ reason, door, stage, host }: DecisionEvent): boolean =>
  reason !== 'ok' &&
  reason !== 'stopped' &&
  door !== 'filter' &&
  stage !== 'callback' &&
  !(stage === 'lookup' && host?.endsWith('.arpa'));

/** A halt's alert is in the same transaction, and is sent unless there have been too many. */
const isAlerted = ({ type, index }: LedgerRecord, tx: readonly Committed[]): boolean =>
  type === 'distress' &&
  tx.some(({ event }) => event.type === 'alert' && !event.quiet && event.about === index);

export class Notifier implements Watcher {
  readonly #ledger: Ledger;
  readonly #folder: string;
  readonly #uncounted: LedgerRecord<DecisionEvent>[] = [];
  #working: Promise<unknown> = Promise.resolve();
  #unwantedUntil = 0;
  #trafficTimer: NodeJS.Timeout | undefined;
  #unnoted = false;
  #noChannelUntil = 0;

  constructor(ledger: Ledger, privateFolder: string) {
    this.#ledger = ledger;
    this.#folder = privateFolder;
  }

  committed(records: readonly Committed[]): void {
    let wanted: boolean | undefined;
    for (const { event, leaf } of records) {
      if (event.type === 'alert' && event.quiet) continue;
      if (event.type === 'decision' && !event.advisory) this.#sawTraffic();
      if (event.type === 'authorization') this.#later(() => this.#sendCheckpoints());
      const topic = TOPIC_OF[event.type];
      if (topic) {
        const record = JSON.parse(leaf) as LedgerRecord;
        this.#post(topic, record, isAlerted(record, records) ? 'alerts' : undefined);
      }
      if (event.type !== 'decision' || !isAlarming(event)) continue;
      wanted ??= this.#wantsRefusals();
      if (wanted && this.#uncounted.push(JSON.parse(leaf)) === 1) this.#later(() => this.#count());
    }
  }

  async settled(): Promise<void> {
    clearTimeout(this.#trafficTimer);
    if (this.#unnoted) this.#noteTraffic();
    await this.#working;
  }

  #later(work: () => Promise<void>): void {
    this.#working = this.#working.then(work).catch(() => {});
  }

  /** Notes the first traffic at once, and the rest each second. */
  #sawTraffic(): void {
    this.#unnoted = true;
    if (this.#trafficTimer || performance.now() < this.#noChannelUntil) return;
    if (!this.#noteTraffic()) {
      this.#noChannelUntil = performance.now() + RECHECK_MS;
      return;
    }
    this.#trafficTimer = setTimeout(() => {
      this.#trafficTimer = undefined;
      if (this.#unnoted) this.#sawTraffic();
    }, RECHECK_MS).unref();
  }

  /** False if no channel takes checkpoints. */
  #noteTraffic(): boolean {
    this.#unnoted = false;
    try {
      const channels = checkpointChannels(this.#folder);
      for (const { folder } of channels) {
        const outbox = new Outbox(folder);
        outbox.noteTraffic();
        outbox.wake();
      }
      return channels.length > 0;
    } catch {
      // It was removed meanwhile, or the disk is full.
      return true;
    }
  }

  async #sendCheckpoints(): Promise<void> {
    for (const { folder, settings } of checkpointChannels(this.#folder)) {
      const [outbox, meter] = [new Outbox(folder), sentMeter(this.#ledger, settings)];
      outbox.put(await checkpointNotice(this.#ledger, 'authorization'));
      await this.#ledger.write((tx) => tx.setMeter(meter, String(tx.now)));
      outbox.wake();
    }
  }

  #wantsRefusals(): boolean {
    if (performance.now() < this.#unwantedUntil) return false;
    if (this.#outboxes('refusals', severityOf({ type: 'refusal_burst' })).length > 0) return true;
    this.#unwantedUntil = performance.now() + RECHECK_MS;
    return false;
  }

  /** The count is a meter, so that of all processes just one sees a burst begin. */
  async #count(): Promise<void> {
    const batch = this.#uncounted.splice(0);
    const first = await this.#ledger.write(
      (tx) => {
        const refusals: Refusals = JSON.parse(tx.meter(BURST_METER) ?? '{"times":[]}');
        const [first] = batch.filter(() => beginsBurst(refusals, tx.now));
        tx.setMeter(BURST_METER, JSON.stringify(refusals));
        return first;
      },
      { meters: [BURST_METER] },
    );
    if (!first) return;
    const { index, time, host, reason } = first;
    const size = { count: BURST, seconds: SPAN_MS / 1000 };
    const burst: Burst = { type: 'refusal_burst', index, time, host, reason, ...size };
    this.#post('refusals', burst);
  }

  #outboxes(topic: Topic, severity: AlertSeverity | null, unless?: Topic): Outbox[] {
    try {
      const wanting = channelsOf(this.#folder).filter(
        ({ settings }) =>
          settings?.on.includes(topic) &&
          !(unless && settings.on.includes(unless)) &&
          isAtLeast(severity, settings.min_severity),
      );
      return wanting.map(({ folder }) => new Outbox(folder));
    } catch {
      return [];
    }
  }

  /** A channel that has the topic `unless` hears of it there. */
  #post(topic: Topic, subject: Notice['subject'], unless?: Topic): void {
    for (const outbox of this.#outboxes(topic, severityOf(subject), unless)) {
      try {
        outbox.put({ engagement: engagementId(this.#ledger), subject });
        outbox.wake();
      } catch {
        // It was removed meanwhile, or the disk is full. The record stands either way.
      }
    }
  }
}
