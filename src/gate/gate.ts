// The one gate: only `admit` makes a permit. What carries traffic on a permit is network/network.ts.
// A request goes from here to admission.ts, decision-batch.ts, judge.ts and `decide`.
import { type Engagement, exists } from '../base/engagement.js';
import { onServer } from '../ledger/location.js';
import type { Request } from '../policy/scope/request.js';
import type { Capture } from '../records/evidence-events.js';
import { Admissions } from './admission.js';
import { BodyAllowance } from './body-allowance.js';
import type { AdmitOptions } from './budget/queue.js';
import { type Caller, sentBy } from './caller.js';
import type { Admission, Permit, Refusal } from './permit.js';
import { GateState } from './state.js';
import { Watch } from './watch.js';

export class Gate {
  readonly state: GateState;
  readonly allowance = new BodyAllowance();
  readonly #admissions: Admissions;
  readonly #watch: Watch;

  private constructor(state: GateState) {
    this.state = state;
    this.#admissions = new Admissions(state);
    this.#watch = new Watch(state, this.#admissions);
  }

  /** Always gives a gate. One with no ROE or no ledger refuses everything, and says why. */
  static async open(engagement: Engagement, caller: Caller): Promise<Gate> {
    const gate = new Gate(await GateState.open(engagement, caller));
    if (exists(engagement) && onServer(engagement.private)) gate.watch(false);
    return gate;
  }

  /** From now on it follows the ledger and the clock by itself, as a gate with connections must. */
  watch(holdsProcess: boolean): void {
    this.#watch.start(holdsProcess);
  }

  /** Decides, waits for budget, and records. The permit of an HTTP request must be released. */
  admit(
    request: Request,
    { abandoned, once, urgent, upload, url, repeats }: AdmitOptions = {},
  ): Promise<Admission> {
    const { ledger } = this.state;
    const { caller } = this.state.runOf(request);
    return new Promise((settle) => {
      this.#admissions.add({
        request: sentBy(caller, request, this.state.snapshot),
        since: performance.now(),
        abandoned: abandoned && ((): boolean => this.#admissions.closing || abandoned()),
        urgent,
        upload,
        url,
        repeats,
        once: once && `once ${ledger?.keys.digest(-1, once).slice(0, 22)}`,
        settle,
      });
    });
  }

  /**
   * If the request would be refused, records and gives the refusal. Otherwise it gives null and
   * records nothing, as it does for a reason that `counts` rejects.
   */
  async refusalOf(
    request: Request,
    counts: (reason: Refusal['reason']) => boolean = () => true,
  ): Promise<Refusal | null> {
    const decision = this.state.review(request);
    if (decision.allowed || !counts(decision.reason)) return null;
    const admission = await this.admit(request);
    if (!admission.allowed) return admission;
    this.release(admission);
    return null;
  }

  /** Says that a request has been answered or has failed, so that another may take its slot. */
  release(permit: Permit): void {
    this.#admissions.release(permit);
  }

  /** Keeps evidence. Gives its ID, or null where nothing may be kept or the ledger has failed. */
  capture(capture: Capture): Promise<number | null> {
    const id = this.#admissions.capture(capture);
    this.state.events.emit('capture', capture, id);
    return id;
  }

  /** Writes the captures that wait, which would otherwise go with the next tick. */
  flush(): void {
    if (!this.state.storeLost) void this.#admissions.run();
  }

  /** Refuses whatever still waits. It is the first step of `close`, and may be taken ahead of it. */
  drain(): Promise<void> {
    const finished = this.#admissions.finish();
    if (this.state.storeLost) this.state.ledger?.hangUp();
    return finished;
  }

  /** Refuses whatever still waits, ends any run with `status`, and signs a checkpoint. */
  async close(status = 0): Promise<void> {
    const { state } = this;
    await this.drain();
    if (state.run !== undefined) await state.record({ type: 'run_end', run: state.run, status });
    // The lease is watched to the last, so that a silent database cannot hold up the end.
    await state.close();
    this.#admissions.abandon();
    this.#watch.stop();
  }
}
