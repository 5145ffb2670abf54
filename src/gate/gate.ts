// The one gate: only `admit` makes a permit. It holds the warrant and the run, and leaves the
// transactions to admissions.ts, the ledger to recorder.ts, the clock to watch.ts and duties.ts,
// and alerts to alerter.ts.
import { EventEmitter, once } from 'node:events';
import { type Engagement, exists } from '../authority/engagement.js';
import type { AlertEvent } from '../ledger/alert-events.js';
import type { DecisionEvent } from '../ledger/events.js';
import type { Enclosure } from '../ledger/evidence-events.js';
import type { Ledger, Turn } from '../ledger/ledger.js';
import { onServer } from '../ledger/location.js';
import { graceStop } from '../ledger/standing.js';
import { suspendBetweenTransactions } from '../ledger/suspension.js';
import { type Decision, type Facts, type Objection, refuse } from '../scope/decide.js';
import type { Request } from '../scope/request.js';
import { toolName } from '../scope/tool-name.js';
import { Admissions } from './admissions.js';
import { Alerter } from './alerts/alerter.js';
import type { Alert } from './alerts/alerts.js';
import { type Asking, Grants } from './approvals/grants.js';
import type { Wish } from './approvals/proposal.js';
import { Reminders } from './approvals/reminders.js';
import { type Caller, factsFor, sentBy } from './caller.js';
import { Duties } from './control/duties.js';
import { Attendance } from './control/roll.js';
import { closureAt, type Judgement, judge } from './judge.js';
import { Mandate, type Warrant } from './mandate/mandate.js';
import { gateSays } from './messages.js';
import type { Admission, Permit } from './permit.js';
import { Pulse } from './pulse.js';
import { type Notable, Recorder } from './recorder.js';
import type { Outcome } from './sitting.js';
import { notableWait, type Wait } from './wait.js';
import type { Manner } from './waiting-room.js';
import { Watch } from './watch.js';

export type { Caller, Wait };

interface Events {
  wait: [Wait];
  decision: [DecisionEvent];
  /** One that this gate has raised. */
  alert: [AlertEvent];
  /** This run has asked to go to one more host. */
  proposal: [id: number, host: string];
  /** An item of evidence has been committed. */
  capture: [id: number, kind: Enclosure['about']['kind']];
  /** What was allowed a moment ago may not be now. */
  change: [];
}

export class Gate extends EventEmitter<Events> {
  readonly engagement: Engagement;
  readonly roll = new Attendance(this);
  readonly #caller: Caller;
  readonly #mandate: Mandate;
  readonly #recorder: Recorder;
  readonly #admissions: Admissions;
  readonly #watch: Watch;
  readonly #duties: Duties;
  readonly #alerter = new Alerter(this);
  readonly #reminders = new Reminders((meters, work) => this.transact(meters, work));
  #grants: Grants | null = null;
  #warrant!: Warrant;
  #run: number | undefined;
  #lastClosure: string | undefined;
  readonly #pulse = new Pulse();
  #catchingUp: Promise<void> | null = null;
  #nextChange: Promise<unknown> | null = null;

  private constructor(engagement: Engagement, caller: Caller) {
    super();
    this.engagement = engagement;
    this.#caller = caller;
    this.#mandate = new Mandate(engagement);
    this.#recorder = new Recorder(
      engagement,
      () => this.#shut(),
      (alert) => {
        this.#alerter.afterAlert(alert);
        this.emit('alert', alert);
      },
    );
    this.#duties = new Duties(this, this.#recorder);
    this.#admissions = new Admissions(this.#recorder, this.#mandate, {
      warrant: () => this.#warrant,
      adopt: (warrant) => this.#adopt(warrant),
      grants: () => this.#grants,
      origin: ({ keys }) => ({ door: caller.door, run: this.#run, keys }),
      judge: (request, turn) => this.#judge(request, turn.now, turn),
      review: (request) => this.review(request),
      committed: (proposed, ms) => this.#committed(proposed, ms),
      answered: (outcome) => this.#announce(outcome),
    });
    this.#watch = new Watch(this.#recorder, {
      tick: () => this.#tick(),
      attend: (ledger) => this.#attend(ledger),
      losingSlots: () => this.#admissions.losingSlots,
      retry: () => this.#retry(),
    });
  }

  /** Always gives a gate. One with no ROE or no ledger refuses everything, and says why. */
  static async open(engagement: Engagement, caller: Caller): Promise<Gate> {
    const gate = new Gate(engagement, caller);
    if (exists(engagement)) await gate.#connect();
    await gate.#mandate.reload();
    gate.#warrant = gate.#mandate.warrant(gate.#ledger?.control ?? []);
    gate.#duties.glance();
    if (exists(engagement) && onServer(engagement.private)) gate.#watch.start(false);
    return gate;
  }

  get via(): Caller['via'] {
    return this.#caller.via;
  }

  get warrant(): Warrant {
    return this.#warrant;
  }

  /** Catches up with the ledger and the ROE's files, for a gate that has begun no run. */
  async refresh(): Promise<void> {
    try {
      if (!this.#recorder.cutOff) await this.#ledger?.catchUp();
    } catch (error) {
      if (!this.#ledger?.store.server) throw error;
      this.#recorder.fail(error);
    }
    await this.#duties.look();
    // Only under the lock are an amendment's file and its record seen together.
    if (this.#mandate.stale && this.#recorder.usable) await this.#admissions.nextTurn();
    if (this.#mandate.stale) await this.#mandate.reload();
    const warrant = this.#mandate.warrant(this.#ledger?.control ?? []);
    if (warrant !== this.#warrant) this.#adopt(warrant);
  }

  /** How many records the ledger has. Null where it cannot be read. */
  async size(): Promise<number | null> {
    try {
      if (!this.#ledger || this.#recorder.cutOff) return this.#recorder.fault ? null : 0;
      return (await this.#ledger.store.head()).size;
    } catch (error) {
      this.#recorder.fail(error);
      return null;
    }
  }

  /** Decides and records. The permit of an HTTP request must be released. */
  admit(request: Request, { abandoned, once, urgent, upload }: Manner = {}): Promise<Admission> {
    return new Promise((settle) => {
      const since = performance.now();
      if (this.#run === undefined) this.#duties.glance(since);
      const meter = once && `once ${this.#ledger?.keys.digest(-1, once).slice(0, 22)}`;
      const gone = abandoned && ((): boolean => this.#closing || abandoned());
      this.#admissions.add({
        request: sentBy(this.#caller, request),
        since,
        abandoned: gone,
        urgent,
        upload,
        once: meter,
        settle,
      });
    });
  }

  /** Says that a request has been answered or has failed, so that another may take its place. */
  release(permit: Permit): void {
    this.#admissions.release(permit);
  }

  /** The index of this gate's `run` record, once it has begun. */
  get run(): number | undefined {
    return this.#run;
  }

  /**
   * Keeps a capture, in the next transaction that decides or watches. Gives its ID, or null where
   * nothing may be kept any more or the ledger has failed. By then its alerts are on record.
   */
  async enclose(enclosure: Enclosure): Promise<number | null> {
    const written = this.#admissions.enclose(enclosure);
    if (this.#recorder.cutOff) return written;
    const signs = enclosure.screen?.(this.#caller.actor === 'agent');
    if (this.#run === undefined || this.#closing || signs?.length) this.#admissions.work();
    const id = await written;
    if (id !== null) this.emit('capture', id, enclosure.about.kind);
    if (signs?.length) await this.#alerter.afterCapture(signs, enclosure.about.host ?? null, id);
    return id;
  }

  /** The time to decide by: the store's, and never before the last record. */
  get now(): number {
    return this.#ledger?.now ?? Date.now();
  }

  /** The decision as things stand, with no record and no permit. */
  review(request: Request, now = this.now): Decision {
    const decision = this.#judge(sentBy(this.#caller, request), now);
    const { fault } = this.#recorder;
    if (!fault) return decision;
    // With no ledger, it is not known whether the ROE was authorized.
    const stands = !decision.allowed && (this.#ledger || decision.reason === 'malformed_target');
    return stands ? decision : refuse(['unrecordable', fault], decision.action);
  }

  /**
   * To be asked before any write to a target. Null means that `review` can be relied on now. In a
   * pause, or where this gate may have missed a record, it gives a promise: wait, and ask again.
   */
  hold(): Promise<unknown> | null {
    if (this.#catchingUp) return this.#catchingUp;
    const warrant = this.#mandate.warrant(this.#ledger?.control ?? []);
    const behind = this.#pulse.missed || warrant !== this.#warrant;
    if ((!behind && !warrant.standing.pause) || this.closure) return null;
    if (behind && !this.#recorder.closed) {
      this.#pulse.reset();
      this.#duties.glance();
      this.#catchingUp = this.#admissions.nextTurn().then(() => {
        this.#catchingUp = null;
      });
      return this.#catchingUp;
    }
    this.#nextChange ??= once(this, 'change').then(() => {
      this.#nextChange = null;
    });
    return this.#nextChange;
  }

  /** What would refuse every request now, or null. */
  get closure(): Objection | null {
    if (this.#recorder.fault) return ['unrecordable', this.#recorder.fault];
    const { now } = this;
    return closureAt(this.#warrant.terms, this.#facts(now), now - this.#clock);
  }

  /** Why this gate is stopped, where the ledger may have no stop record yet. */
  get stoppedUnrecorded(): string | undefined {
    return this.#duties.stopped ?? graceStop(this.#warrant.standing.stopping, this.now, this.#run);
  }

  /** Runs `work` on these meters under the lock. False if that failed, which closes the gate. */
  async transact(
    meters: readonly string[],
    work: (turn: Turn, warrant: Warrant) => void,
    { durable = false } = {},
  ): Promise<boolean> {
    const ledger = this.#recorder.usable;
    if (!ledger) return false;
    try {
      await ledger.write((turn) => work(turn, this.#mandate.warrant(ledger.control)), {
        meters,
        durable,
      });
      if (this.#mandate.warrant(ledger.control) !== this.#warrant) this.#admissions.work();
      return true;
    } catch (error) {
      this.#recorder.fail(error);
      return false;
    }
  }

  /** Tells people, and pauses or stops where the ROE says so. It may be called for every request. */
  alert(alert: Alert): Promise<void> {
    return this.#alerter.raise(alert);
  }

  /** Raises the alert for proposals that have gone unanswered. A gate with a run does it by itself. */
  async remind(): Promise<void> {
    const ledger = this.#recorder.usable;
    if (!ledger) return;
    await this.#reminders.attend(ledger, this.#warrant).catch((error: unknown) => {
      if (!this.#closing) this.#recorder.fail(error);
    });
  }

  /** What was attached to a record, if it can still be read. */
  async attachment(index: number): Promise<Buffer | null> {
    return (await this.#ledger?.attachment(index).catch(() => null)) ?? null;
  }

  /** Records something other than a decision. Null if that failed, which closes the gate. */
  note(event: Notable): Promise<number | null> {
    return this.#recorder.note(event);
  }

  /** Records the start of a run, and from then on keeps watch. Gives what stands in its way. */
  async begin(
    passthrough: boolean,
    command?: readonly string[],
    objection: Objection | null = null,
  ): Promise<Objection | null> {
    const { door, actor = 'person', tool } = this.#caller;
    const run = await this.note((digest) => {
      const command_digest = command && digest(JSON.stringify(command));
      return {
        type: 'run',
        door,
        actor,
        tool: tool && toolName(tool),
        command_digest,
        passthrough,
        why: this.#caller.reason,
        via: this.via?.name,
        refused: (this.closure ?? objection)?.[0],
      };
    });
    const refusal = this.closure ?? objection;
    if (refusal) return refusal;
    this.#run = run ?? undefined;
    // A program that only imported Remit must be able to end.
    this.#watch.start(door !== 'library');
    if (door !== 'library') suspendBetweenTransactions();
    this.enrol(this.#caller);
    return null;
  }

  /** Until it closes, this gate answers to a stop or pause, and raises the alerts of a watch. */
  enrol(caller: Caller): void {
    this.roll.join(caller);
    this.#duties.start();
  }

  /**
   * Spends the approval of proposal `id`, which must propose exactly `wish`. What it covers is then
   * allowed at this gate until it closes. Gives what stands in the way.
   */
  async claim(id: number, wish: Wish): Promise<Objection | null> {
    const [ledger, grants] = [this.#recorder.usable, this.#grants];
    if (!ledger || !grants) return this.closure ?? ['unrecordable', gateSays.closing];
    let undo = (): void => {};
    try {
      if (this.#mandate.stale) await this.#mandate.reload();
      const objection = await ledger.write(
        (turn) => {
          undo = grants.mark();
          return grants.claim(turn, this.#mandate.warrant(ledger.control), id, wish, this.#run);
        },
        { durable: true },
      );
      if (!this.#mandate.stale) this.#adopt(this.#mandate.warrant(ledger.control));
      return objection;
    } catch (error) {
      undo();
      this.#recorder.fail(error);
      return this.closure;
    }
  }

  /** After `begin`: from now on, a request that lacks approval proposes its host. */
  askByHost(about: Omit<Asking, 'run'>): void {
    if (this.#run !== undefined) this.#grants?.askByHost({ ...about, run: this.#run });
  }

  /** Refuses whatever still waits, ends the run with `status`, and signs a checkpoint. */
  async close(status = 0): Promise<void> {
    this.#duties.end();
    const finished = this.#admissions.finish();
    if (this.#recorder.cutOff) this.#ledger?.store.server?.hangUp();
    await finished;
    await this.#alerter.recorded;
    if (this.#run !== undefined) await this.note({ type: 'run_end', run: this.#run, status });
    await this.roll.leave(!this.#recorder.fault);
    const closed = this.#recorder.close();
    this.#admissions.abandon();
    // The lease is watched to the last, so that a silent database cannot hold up the end.
    await closed;
    this.#watch.stop();
    await this.#alerter.confirmed;
  }

  get #ledger(): Ledger | null {
    return this.#recorder.ledger;
  }

  get #closing(): boolean {
    return this.#admissions.closing;
  }

  get #clock(): number {
    return this.#ledger?.clock ?? Date.now();
  }

  #facts(now: number): Facts {
    return factsFor(this.#caller, this.#warrant, now, this.#run, this.#duties.stopped);
  }

  /** With a turn, the request is being admitted. Without, it is only reviewed. */
  #judge(request: Request, now: number, turn?: Turn): Judgement {
    const warrant = this.#warrant;
    return judge(warrant.terms, request, this.#facts(now), turn?.behind ?? now - this.#clock, () =>
      this.#grants?.consent(request, warrant, now, turn !== undefined),
    );
  }

  #committed(proposed: Grants['asked'], ms: number): void {
    if (this.#recorder.cutOff) queueMicrotask(() => this.emit('change'));
    this.#recorder.committed();
    this.#watch.renew();
    this.#alerter.afterTurn(ms);
    for (const { id, wish } of proposed) this.emit('proposal', id, wish.targets.join());
  }

  #announce(outcome: Outcome): void {
    if (outcome.event) this.emit('decision', outcome.event);
    this.#alerter.afterDecision(outcome);
    const wait = notableWait(outcome);
    if (wait) this.emit('wait', wait);
  }

  #adopt(warrant: Warrant): void {
    this.#warrant = warrant;
    queueMicrotask(() => this.emit('change'));
  }

  /** The ledger has failed. */
  #shut(): void {
    if (this.#recorder.cutOff) this.#admissions.abandon();
    this.emit('change');
  }

  /** Gives the milliseconds until the window ends. */
  #tick(): number {
    this.#pulse.beat();
    if (!this.#closing) void this.#duties.look();
    // A failed store or a broken ROE is the first reason, and must not hide a stop.
    const reason = this.stoppedUnrecorded === undefined ? this.closure?.[0] : 'stopped unrecorded';
    if (reason !== this.#lastClosure && !this.#closing) this.emit('change');
    this.#lastClosure = reason;
    const { terms } = this.#warrant;
    return 'window' in terms ? terms.window.end + 1 - this.now : -1;
  }

  #attend(ledger: Ledger): void {
    if (this.#closing) return;
    const warrant = this.#mandate.stale ? null : this.#mandate.warrant(ledger.control);
    if (warrant !== this.#warrant || this.#admissions.unsaved) this.#admissions.work();
    // A stop is acted on at once, without waiting for the write lock.
    if (warrant?.standing.stop && warrant !== this.#warrant) this.#adopt(warrant);
    if (this.#run !== undefined) void this.remind();
    void ledger.settle().catch((error: unknown) => this.#recorder.fail(error));
  }

  /** Only a whole turn opens the gate again, and that first reads what it has missed. */
  async #retry(): Promise<void> {
    if (!this.#ledger) await this.#connect();
    if (this.#closing || !this.#ledger) return;
    await this.#admissions.work();
  }

  async #connect(): Promise<void> {
    await this.#recorder.connect();
    this.#grants = this.#ledger && new Grants(this.#ledger);
    this.#mandate.follow(this.#ledger);
  }
}
