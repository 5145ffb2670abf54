// A gate's round of work. Everything that arrives in one turn of the event loop is decided in one
// transaction, which also reads the stop state and takes rate tokens. So nothing is admitted after
// a stop record, and nothing is admitted unrecorded.
import type { Enclosure } from '../ledger/evidence-events.js';
import type { Ledger, Turn } from '../ledger/ledger.js';
import { type Decision, refuse } from '../scope/decide.js';
import type { Request } from '../scope/request.js';
import type { Grants } from './approvals/grants.js';
import { metersFor } from './budget/budget.js';
import { Holdings } from './budget/holdings.js';
import { Purse } from './budget/purse.js';
import type { Origin } from './decision-event.js';
import { Enclosures, mayCapture } from './enclosures.js';
import type { Judgement } from './judge.js';
import type { Mandate, Warrant } from './mandate/mandate.js';
import { gateSays } from './messages.js';
import type { Permit, Refusal } from './permit.js';
import type { Recorder } from './recorder.js';
import { type Outcome, Sitting } from './sitting.js';
import { type Applicant, WaitingRoom } from './waiting-room.js';

const MAX_BATCH = 2000;

/** What the rounds need of their gate. */
export interface Court {
  warrant(): Warrant;
  adopt(warrant: Warrant): void;
  /** Null where there is no ledger. */
  grants(): Grants | null;
  origin(ledger: Ledger): Origin;
  judge(request: Request, turn: Turn): Judgement;
  review(request: Request): Decision;
  /** A turn has been committed after `ms`, and its applicants are about to be answered. */
  committed(proposed: Grants['asked'], ms: number): void;
  answered(outcome: Outcome): void;
}

export class Admissions {
  closing = false;
  readonly #recorder: Recorder;
  readonly #mandate: Mandate;
  readonly #court: Court;
  readonly #room = new WaitingRoom();
  readonly #holdings = new Holdings();
  readonly #enclosures = new Enclosures();
  /** The meters in which each unfinished request holds a slot. */
  readonly #slots = new Map<Permit, string[]>();
  readonly #arrivals: Applicant[] = [];
  #working: Promise<void> | null = null;
  #wanted = false;
  #queuedUnder: Warrant | null = null;
  #wake: NodeJS.Timeout | undefined;

  constructor(recorder: Recorder, mandate: Mandate, court: Court) {
    this.#recorder = recorder;
    this.#mandate = mandate;
    this.#court = court;
  }

  /** Whether slots or captures are waiting for a turn. */
  get unsaved(): boolean {
    return this.#holdings.unsaved || this.#enclosures.size > 0;
  }

  get losingSlots(): boolean {
    return this.#holdings.lapsing();
  }

  add(applicant: Applicant): void {
    this.#arrivals.push(applicant);
    if (this.#recorder.cutOff) this.#turnAway(this.#arrivals.splice(0));
    else this.work();
  }

  release(permit: Permit): void {
    const meters = this.#slots.get(permit);
    if (!meters) return;
    this.#slots.delete(permit);
    this.#holdings.release(meters);
    if (!this.#recorder.cutOff) this.work();
  }

  /** It goes with the next turn, whatever brings that about. */
  enclose(enclosure: Enclosure): Promise<number | null> {
    const written = this.#enclosures.add(enclosure);
    if (this.#recorder.cutOff) this.#enclosures.postpone();
    return written;
  }

  /** Asks for a turn. Resolves when the one that is under way, or else that one, is over. */
  work(): Promise<void> {
    this.#wanted = true;
    this.#working ??= new Promise((resolve) => setImmediate(resolve)).then(async () => {
      this.#wanted = false;
      const arrivals = this.#arrivals.splice(0, MAX_BATCH);
      // Whatever goes wrong closes the gate until a later turn succeeds, and nobody is left waiting.
      await this.#sit(arrivals).catch((error: unknown) => {
        this.#recorder.fail(error);
        this.#enclosures.postpone();
        this.#turnAway([...arrivals, ...this.#room.empty()]);
      });
      this.#working = null;
      if (this.#wanted || this.#arrivals.length > 0) this.work();
    });
    return this.#working;
  }

  /** Resolves when a turn that begins after this call is over. */
  async nextTurn(): Promise<void> {
    await this.#working;
    await this.work();
  }

  /** Gives up every slot, and records what is left to record. */
  async finish(): Promise<void> {
    this.closing = true;
    this.#holdings.releaseAll();
    this.#slots.clear();
    if (this.unsaved || this.#room.size > 0) this.work();
    while (this.#working) await this.#working;
  }

  /** Refuses, without a record, all who wait. */
  abandon(): void {
    clearTimeout(this.#wake);
    this.#enclosures.postpone();
    this.#turnAway([...this.#arrivals.splice(0), ...this.#room.empty()]);
  }

  async #sit(arrivals: Applicant[]): Promise<void> {
    const [recorder, court] = [this.#recorder, this.#court];
    const [ledger, grants] = [recorder.ledger, court.grants()];
    if (!ledger || !grants || recorder.closed || (this.closing && recorder.cutOff)) {
      this.#enclosures.postpone();
      return this.#turnAway(arrivals);
    }
    const origin = court.origin(ledger);
    const touched = this.#holdings.toSave();
    let sitting: Sitting | undefined;
    let undo = (): void => {};
    const asked = grants.asked.length;
    const began = performance.now();
    try {
      while (!sitting) {
        // Under new terms, those who wait may draw on other meters, so they queue afresh.
        if (this.#queuedUnder !== court.warrant()) arrivals.unshift(...this.#room.empty());
        this.#queuedUnder = court.warrant();
        await ledger.write(
          (turn) => {
            // Checked under the lock, where an amendment swaps the file and its record together.
            if (this.#mandate.stale) return;
            const warrant = this.#mandate.warrant(ledger.control);
            if (warrant !== court.warrant()) return court.adopt(warrant);
            if (warrant !== this.#queuedUnder) return;
            recorder.repay(turn);
            this.#enclosures.write(turn, ledger.keys, mayCapture(warrant, turn.now));
            const purse = new Purse(turn, this.#holdings, touched);
            const judge = (request: Request): Judgement => court.judge(request, turn);
            undo = grants.mark();
            grants.collect(turn, warrant);
            sitting = new Sitting({ turn, warrant, origin, purse, grants, judge });
            sitting.hear(this.#room, arrivals);
          },
          { meters: [...touched, ...this.#metersOf(arrivals)] },
        );
        if (!sitting && this.#mandate.stale) await this.#mandate.reload();
      }
    } catch (error) {
      undo();
      recorder.fail(error);
      this.#enclosures.postpone();
      const heard = sitting?.outcomes.map(({ applicant }) => applicant) ?? [];
      return this.#turnAway([...new Set([...heard, ...arrivals, ...this.#room.empty()])]);
    }
    this.#holdings.saved();
    this.#enclosures.settle();
    court.committed(grants.asked.slice(asked), performance.now() - began);
    for (const outcome of sitting.outcomes) this.#deliver(outcome);
    clearTimeout(this.#wake);
    if (this.#room.size > 0) {
      const ms = Math.min(sitting.nextTurn, 1000) - (performance.now() - sitting.began);
      this.#wake = setTimeout(() => this.work(), Math.max(Math.ceil(ms), 0));
    }
  }

  #metersOf(arrivals: readonly Applicant[]): string[] {
    const applicants = [...this.#room.fronts(), ...arrivals];
    const requests = applicants.map(({ request }) => request);
    const meters = metersFor(requests, this.#court.warrant());
    for (const { once } of applicants) if (once) meters.push(once);
    return meters;
  }

  #deliver(outcome: Outcome): void {
    const { applicant, admission, charges } = outcome;
    const held = charges.flatMap(({ meter, slots }) => (Number.isFinite(slots) ? meter : []));
    if (admission.allowed && held.length > 0) {
      this.#holdings.take(held);
      this.#slots.set(admission, held);
    }
    applicant.settle(admission);
    this.#court.answered(outcome);
  }

  #turnAway(applicants: readonly Applicant[]): void {
    for (const { request, settle } of applicants) {
      const decision = this.#court.review(request);
      const refused = decision.allowed
        ? refuse(['unrecordable', gateSays.closing], decision.action)
        : decision;
      settle({ ...refused, index: null } satisfies Refusal);
    }
  }
}
