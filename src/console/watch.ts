// Reads the end of the ledger, follows it, and says how things stand.
import { setImmediate as yieldTurn } from 'node:timers/promises';
import { InputError, messageOf } from '../base/errors.js';
import { type GraphNode, readGraph } from '../casework/evidence/graph.js';
import { type Alerts, readAlerts } from '../casework/report/alerts.js';
import { type StopReport, stopAndReport } from '../casework/report/stop.js';
import { RUNNING_METER, type Running, runningDoorsOf } from '../control/running-doors.js';
import { type Status, statusOf } from '../doors/status.js';
import type { Gate } from '../gate/gate.js';
import { withLedger } from '../ledger/open.js';
import type { LedgerReader } from '../ledger/reader.js';
import type { LedgerRecord } from '../records/events.js';
import { type Approvals, approvalsOf } from './approvals.js';
import { type Bounds, boundsOf } from './bounds.js';
import { type HostRow, hostRows } from './hosts.js';
import { type Series, Traffic } from './traffic.js';

/** How far back the counts start, so that opening costs the same on a ledger of any size. */
const TAIL = 50_000;
const PAGE = 500;
const FOLLOW_MS = 1000;

/** A stop or a pause that is in force. */
export interface Hold {
  readonly type: 'stop' | 'stopping' | 'pause';
  /** Of the latest record that holds testing. */
  readonly index: number;
}

export interface State {
  readonly now: number;
  readonly status: Status;
  readonly window: { readonly start: number; readonly end: number } | null;
  readonly hold: Hold | null;
  /** What was running, where the stop in force was made here. */
  readonly stopReport: StopReport | null;
  readonly approvals: Approvals;
  readonly alerts: Alerts;
  readonly running: readonly Running[];
  readonly bounds: Bounds | null;
  /** The time from which traffic is counted, or null if that is the ledger's start. */
  readonly countedFrom: number | null;
  readonly series: readonly Series[];
  readonly hosts: readonly HostRow[];
  readonly hostCount: number;
  /** Changes whenever the attack graph may have. */
  readonly graphVersion: number;
  /** Changes whenever the findings may have. */
  readonly findingsVersion: number;
}

export class Watch {
  readonly gate: Gate;
  readonly ledger: LedgerReader;
  #traffic = new Traffic();
  readonly #stopReports: StopReport[] = [];
  #alerts: Alerts = { open: 0, latest: [] };
  #alertsStale = true;
  #next = 0;
  #graphVersion = 0;
  #findingsVersion = 0;
  #lastRunEnd = 0;
  #reading: Promise<void> | null = null;
  #timer: NodeJS.Timeout | undefined;

  constructor(gate: Gate, ledger: LedgerReader) {
    this.gate = gate;
    this.ledger = ledger;
  }

  /** Keeps counting while no page is open. A failure is met again, and shown, by `state`. */
  start(): void {
    const follow = (): Promise<void> => this.#catchUp().catch(() => {});
    this.#timer = setInterval(follow, FOLLOW_MS);
    void follow();
  }

  async end(): Promise<void> {
    clearInterval(this.#timer);
    await this.#reading?.catch(() => {});
  }

  async stop(why: string): Promise<StopReport> {
    const report = await stopAndReport(this.gate.state.engagement, why);
    this.#stopReports.push(report);
    return report;
  }

  async state(): Promise<State> {
    let runningDoors: string | null;
    try {
      await this.#catchUp();
      runningDoors = await this.ledger.meter(RUNNING_METER);
      await this.gate.state.refresh();
    } catch (error) {
      throw new InputError(`The ledger cannot be read (${messageOf(error)}). Run "remit verify".`);
    }
    const doors = runningDoorsOf(runningDoors, this.gate.state.now);
    const runs = [this.#lastRunEnd, ...doors.map(({ id }) => id)].join();
    const approvals = await approvalsOf(this.gate, runs);
    const status = await statusOf(this.gate);
    const { snapshot, now } = this.gate.state;
    const { stops, pause } = snapshot.controlState;
    const held = stops.at(-1) ?? pause;
    const type = status.stopping ? 'stopping' : status.stopped ? 'stop' : 'pause';
    const firstStop = stops.find((each) => each.type === 'stop');
    const { first, hosts } = this.#traffic;
    const rows = hostRows(this.#traffic, snapshot, now);
    return {
      now,
      status,
      window: snapshot.authorization?.terms.window ?? null,
      hold: held && { type, index: held.index },
      stopReport: this.#stopReports.find(({ index }) => index === firstStop?.index) ?? null,
      approvals,
      alerts: this.#alerts,
      running: doors.map(({ run }) => run),
      bounds: boundsOf(snapshot),
      countedFrom: first && first.index > 0 ? first.time : null,
      series: this.#traffic.series(now),
      hosts: rows,
      hostCount: Math.max(hosts.size, rows.length),
      graphVersion: this.#graphVersion,
      findingsVersion: this.#findingsVersion,
    };
  }

  async graph(): Promise<{ version: number; nodes: GraphNode[] }> {
    const version = this.#graphVersion;
    return { version, nodes: await withLedger(this.gate.state.engagement, readGraph) };
  }

  #catchUp(): Promise<void> {
    this.#reading ??= this.#read().finally(() => {
      this.#reading = null;
    });
    return this.#reading;
  }

  async #read(): Promise<void> {
    const size = await this.ledger.size();
    if (size - this.#next > TAIL) {
      [this.#next, this.#traffic] = [size - TAIL, new Traffic()];
      this.#alertsStale = true;
      this.#graphVersion++;
      this.#findingsVersion++;
    }
    while (this.#next < size) {
      const rows = await this.ledger.page(this.#next, PAGE);
      if (rows.length === 0) throw new Error(`record ${this.#next} is missing`);
      for (const { index, leaf } of rows) {
        const record = JSON.parse(leaf) as LedgerRecord;
        this.#traffic.add(record);
        if (record.type === 'node') this.#graphVersion++;
        if (record.type === 'finding') this.#findingsVersion++;
        if (record.type === 'run_end') this.#lastRunEnd = index;
        if (record.type === 'alert' || record.type === 'dismissal') this.#alertsStale = true;
        this.#next = index + 1;
      }
      await yieldTurn();
    }
    if (this.#alertsStale) this.#alerts = await readAlerts(this.ledger);
    this.#alertsStale = false;
  }
}
