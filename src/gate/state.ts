// What a gate goes by at this moment: the signed ROE, the control records, the clock, and whether
// the ledger can be written. Whenever any of those changes, `#enforce` cuts what is now refused.
import { EventEmitter } from 'node:events';
import { type Engagement, exists } from '../base/engagement.js';
import { codeOf } from '../base/errors.js';
import { stopIsAnnounced } from '../control/stop-file.js';
import { PolicyLoader, type PolicySnapshot } from '../ledger/authority/policy-loader.js';
import type { Ledger, Transaction } from '../ledger/ledger.js';
import { unwritable } from '../ledger/messages.js';
import { openLedger } from '../ledger/open.js';
import { HUNG_UP, Overtaken } from '../ledger/store.js';
import {
  type Decision,
  type Facts,
  type RefusalCause,
  type Refused,
  refuse,
} from '../policy/scope/decide.js';
import type { Request } from '../policy/scope/request.js';
import { graceStop } from '../records/control-state.js';
import type { LedgerEvent } from '../records/events.js';
import { type Caller, factsFor, sentBy } from './caller.js';
import type { GateEvents } from './events.js';
import { Grants } from './grants.js';
import { closureAt, type Judgement, judge } from './judge.js';
import type { Permit } from './permit.js';
import { Pulse } from './pulse.js';
import type { InnerRuns, RunContext, Sent } from './run-context.js';
import { identityFault } from './secrets/identity.js';
import { StopSwitch } from './stop-switch.js';

/** Something that stays open only while the gate would still allow it. */
export interface Cuttable {
  readonly kind: 'connection' | 'tool';
  cutIfRefused(): void;
}

/** An event, or a way to make one with digests under its own record's key. */
export type Recordable = LedgerEvent | ((digest: (value: string) => string) => LedgerEvent);

export interface TransactOptions {
  /** Only then is a lost server tried. */
  readonly evenIfStoreLost?: boolean;
  /**
   * Lets the work be done on a guess, without the lock. If another process has written first, it is
   * done again, or else this is called and the transaction gives false.
   */
  readonly overtaken?: 'repeat' | (() => void) | undefined;
}

/** For work that changes nothing but its transaction. */
export const REPEATABLE: TransactOptions = { overtaken: 'repeat' };

export class GateState implements RunContext {
  readonly engagement: Engagement;
  caller: Caller;
  readonly events = new EventEmitter<GateEvents>();
  /** Every open connection to a target, and every running tool. */
  readonly cuttables = new Set<Cuttable>();
  snapshot!: PolicySnapshot;
  ledger: Ledger | null = null;
  /** The approvals that this gate has spent. Null where there is no ledger. */
  grants: Grants | null = null;
  /** Why the last attempt to use the ledger failed. */
  fault: string | null = null;
  /** The index of this gate's `run` record, once it has begun. */
  run: number | undefined;
  /** The commands of a shell. */
  inner: InnerRuns | undefined;
  /** Stops this gate for good, whatever the ledger says. */
  stoppedHere: string | undefined;
  readonly #loader: PolicyLoader;
  readonly #stopSwitch: StopSwitch;
  readonly #pulse = new Pulse();
  readonly #writes = new Set<Promise<unknown>>();
  /** The records of cuts that were made while the ledger could not be written. */
  readonly #unrecordedCuts: LedgerEvent[] = [];
  readonly #heldWrites: (() => void)[] = [];
  #catchingUp: Promise<unknown> | null = null;
  #lastClosure: string | undefined;
  #lastEnded: { readonly count: number; readonly snapshot: PolicySnapshot } | undefined;
  #stopAnnounced = false;
  #closed = false;

  private constructor(engagement: Engagement, caller: Caller) {
    this.engagement = engagement;
    this.caller = caller;
    this.#loader = new PolicyLoader(engagement);
    this.#stopSwitch = new StopSwitch(engagement);
  }

  static async open(engagement: Engagement, caller: Caller): Promise<GateState> {
    const state = new GateState(engagement, caller);
    if (exists(engagement)) await state.connect();
    await state.#loader.reload();
    state.snapshot = state.#latest;
    state.#stopSwitch.read();
    return state;
  }

  // Deciding

  /** The time to decide by: the store's, and never before the last record. */
  get now(): number {
    return this.ledger?.now ?? Date.now();
  }

  /** What would refuse every request now, or null. */
  get closure(): RefusalCause | null {
    if (this.fault) return ['unrecordable', this.fault];
    const { now } = this;
    return closureAt(this.snapshot.terms, this.#facts(now), now - this.#clock);
  }

  /** Why the engagement is stopped. A broken ROE or ledger comes first in `closure`, and hides this. */
  get stopped(): string | undefined {
    const { stop, stopping } = this.snapshot.controlState;
    return stop?.why ?? this.#switchedOff ?? graceStop(stopping, this.now, this.run);
  }

  /** The run that this comes from. */
  runOf(sent: Sent): RunContext {
    return this.inner?.of(sent) ?? this;
  }

  /** The decision as things stand, with no record and no permit. */
  review(request: Request): Decision {
    const decision = this.judge(sentBy(this.runOf(request).caller, request, this.snapshot));
    if (!this.fault) return decision;
    // With no ledger, it is not known whether the ROE was authorized.
    const stands = !decision.allowed && (this.ledger || decision.reason === 'malformed_target');
    return stands ? decision : refuse(['unrecordable', this.fault], decision.action);
  }

  /** `decide`, with this gate's facts. In a transaction, the request is being admitted. */
  judge(request: Request, tx?: Transaction): Judgement {
    // A gate with no run has no watch to do this.
    if (this.run === undefined) this.#stopSwitch.readIfDue();
    const { snapshot } = this;
    const now = tx?.now ?? this.now;
    const { run, grants } = this.runOf(request);
    const judgement = judge(
      snapshot.terms,
      request,
      this.#facts(now, run),
      tx?.behind ?? now - this.#clock,
      () => grants?.consent(request, snapshot, now, tx !== undefined),
    );
    const open = judgement.allowed || judgement.reason === 'needs_approval';
    const fault = open && identityFault(request, snapshot.controlState);
    return fault ? refuse(fault, judgement.action, judgement.rule) : judgement;
  }

  /** Why a permit would no longer be given. That takes a new snapshot, a closure or an approval's end. */
  lapsed({ request, snapshot }: Permit): Refused | null {
    if (snapshot === this.snapshot && !this.closure && this.#endedApprovals === 0) return null;
    const decision = this.review(request);
    return decision.allowed ? null : decision;
  }

  /**
   * To be asked before any write to a target. Null means that `lapsed` can be relied on now. In a
   * pause, while a stop is on its way, or where this gate may have missed a record, it gives a
   * promise: wait, and ask again.
   */
  hold(): Promise<unknown> | null {
    if (this.#catchingUp) return this.#catchingUp;
    const behind = this.#pulse.missed || this.#latest !== this.snapshot;
    const paused = this.#stopAnnounced || this.snapshot.controlState.pause;
    if ((!behind && !paused) || this.closure) return null;
    if (!behind || this.#closed) return new Promise<void>((go) => this.#heldWrites.push(go));
    this.#pulse.reset();
    this.#stopSwitch.read();
    this.#catchingUp = this.transact([], () => {}).then(() => {
      this.#catchingUp = null;
    });
    return this.#catchingUp;
  }

  // Keeping up to date

  /** Whether the ROE's files or the control records have changed since `snapshot` was made. */
  get outdated(): boolean {
    return this.#loader.stale || this.#latest !== this.snapshot;
  }

  /** Catches up, for a gate that has begun no run. */
  async refresh(): Promise<void> {
    try {
      await this.usableLedger?.catchUp();
    } catch (error) {
      if (!this.ledger?.onServer) throw error;
      this.fail(error);
    }
    await this.#heedStopSwitch();
    // Only under the lock are an amendment's file and its record seen together.
    if (this.#loader.stale) await this.transact([], () => {});
    if (this.#loader.stale) await this.#loader.reload();
    this.#adopt(this.#latest);
  }

  /** Acts on all that needs no lock: the time, the stop file, and a stop record that has been read. */
  tick(): void {
    this.#pulse.beat();
    void this.#heedStopSwitch();
    if (this.#latest.controlState.stop && !this.#loader.stale) this.#adopt(this.#latest);
    const closure = this.stopped === undefined ? this.closure?.[0] : 'stopped';
    const ended = this.#endedApprovals;
    const approvalEnded =
      ended > 0 && (ended !== this.#lastEnded?.count || this.snapshot !== this.#lastEnded.snapshot);
    const wasAnnounced = this.#stopAnnounced;
    this.#stopAnnounced = stopIsAnnounced(this.engagement);
    const withdrawn = wasAnnounced && !this.#stopAnnounced;
    if (closure !== this.#lastClosure || approvalEnded || withdrawn) this.#enforce();
    this.#lastClosure = closure;
    if (approvalEnded) this.#lastEnded = { count: ended, snapshot: this.snapshot };
  }

  #adopt(snapshot: PolicySnapshot): void {
    if (snapshot === this.snapshot) return;
    this.snapshot = snapshot;
    // This may be inside a transaction, and a cut writes a record of its own.
    queueMicrotask(() => this.#enforce());
  }

  /** This is what cuts connections and ends tools after a stop, an amendment or a failure. */
  #enforce(): void {
    for (const each of this.cuttables) each.cutIfRefused();
    for (const go of this.#heldWrites.splice(0)) go();
    this.events.emit('change');
  }

  // Recording

  /** The database server is lost. Until the watch has it back, nothing else waits for it. */
  get storeLost(): boolean {
    return this.fault !== null && this.ledger?.onServer === true;
  }

  get usableLedger(): Ledger | null {
    return this.#closed || this.storeLost ? null : this.ledger;
  }

  /** Records something other than a decision. Null if that failed, which closes the gate. */
  async record(event: Recordable): Promise<number | null> {
    let index: number | null = null;
    const append = (tx: Transaction): void => {
      const digest = (value: string): string => (this.ledger as Ledger).keys.digest(tx.next, value);
      index = tx.append(typeof event === 'function' ? event(digest) : event);
    };
    if (await this.transact([], append, REPEATABLE)) return index;
    if (typeof event !== 'function' && event.type === 'cut') this.#unrecordedCuts.push(event);
    return null;
  }

  /**
   * Runs `work` under the ledger's lock, with these meters and with every control record read. False
   * if that failed, which closes the gate until a later transaction succeeds.
   */
  transact(
    meters: readonly string[],
    work: (tx: Transaction, snapshot: PolicySnapshot) => void,
    { evenIfStoreLost, overtaken }: TransactOptions = {},
  ): Promise<boolean> {
    const { ledger } = this;
    if (!ledger || this.#closed || (this.storeLost && !evenIfStoreLost))
      return Promise.resolve(false);
    const writing = this.#write(ledger, meters, work, overtaken).finally(() =>
      this.#writes.delete(writing),
    );
    this.#writes.add(writing);
    return writing;
  }

  async #write(
    ledger: Ledger,
    meters: readonly string[],
    work: (tx: Transaction, snapshot: PolicySnapshot) => void,
    overtaken?: TransactOptions['overtaken'],
  ): Promise<boolean> {
    let [done, recovering] = [false, false];
    let cuts: LedgerEvent[] = [];
    const attempt = (tx: Transaction): void => {
      // Checked under the lock, where an amendment swaps the file and its record together.
      if (this.#loader.stale) return;
      this.#adopt(this.#latest);
      recovering = this.fault !== null;
      // A transaction that writes nothing would succeed on a full disk.
      if (recovering) tx.setMeter('recovered', tx.time);
      cuts = this.#unrecordedCuts.splice(0);
      for (const cut of cuts) tx.append(cut);
      work(tx, this.snapshot);
      done = true;
    };
    try {
      await ledger.write(attempt, { meters, guess: overtaken !== undefined && !this.fault });
      for (; !done; await ledger.write(attempt, { meters })) await this.#loader.reload();
    } catch (error) {
      this.#unrecordedCuts.unshift(...cuts);
      if (!(error instanceof Overtaken)) this.fail(error);
      else if (overtaken === 'repeat') return this.#write(ledger, meters, work);
      else overtaken?.();
      return false;
    }
    if (this.#latest !== this.snapshot && !this.#loader.stale) this.#adopt(this.#latest);
    if (recovering && this.fault) {
      this.fault = null;
      this.#enforce();
    }
    return true;
  }

  /** Closes the gate because the ledger cannot be used. Hanging up fails all that waits for a server. */
  fail(error: unknown): void {
    const first = this.fault === null;
    if (!first && codeOf(error) === HUNG_UP) return;
    this.fault = unwritable(this.engagement.private, error);
    if (!first) return;
    this.ledger?.hangUp();
    if (!this.#closed) this.#enforce();
  }

  /** Opens the ledger, or notes why it cannot be. */
  async connect(): Promise<void> {
    try {
      const ledger = await openLedger(this.engagement);
      if (this.#closed) return await ledger.close();
      ledger.watchers.push({ committed: (records) => this.events.emit('committed', records) });
      this.ledger = ledger;
      this.grants = new Grants(ledger);
      this.#loader.follow(ledger);
    } catch (error) {
      this.fault = unwritable(this.engagement.private, error);
    }
  }

  /** Finishes the transactions that are under way, and signs a checkpoint. */
  async close(): Promise<void> {
    while (this.#writes.size > 0) await Promise.all(this.#writes);
    this.#closed = true;
    await (this.storeLost ? this.ledger?.abandon() : this.ledger?.close())?.catch(() => {});
  }

  async #heedStopSwitch(): Promise<void> {
    this.#stopSwitch.read();
    const due =
      this.#stopSwitch.inFile ?? graceStop(this.snapshot.controlState.stopping, this.now, 0);
    const ledger = this.usableLedger;
    if (due !== undefined && ledger) await this.#stopSwitch.record(ledger);
  }

  get #latest(): PolicySnapshot {
    return this.#loader.snapshot(this.ledger?.control ?? []);
  }

  /** How many standing approvals have run out under this snapshot. */
  get #endedApprovals(): number {
    const { now } = this;
    return this.grants?.standing(this.snapshot, now).ended(now) ?? 0;
  }

  get #switchedOff(): string | undefined {
    return this.stoppedHere ?? this.#stopSwitch.inFile;
  }

  get #clock(): number {
    return this.ledger?.clock ?? Date.now();
  }

  #facts(now: number, run = this.run): Facts {
    return factsFor(this.caller, this.snapshot, now, run, this.#switchedOff);
  }
}
