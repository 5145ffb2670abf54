// What a gate does unasked: it heeds the stop file, records a stop that has come due, counts down
// to the window's end, and keeps an eye on the ROE and the ledger.
import { graceStop } from '../../ledger/standing.js';
import { alertMeter, raiseAlert } from '../alerts/alerts.js';
import type { Gate } from '../gate.js';
import type { Warrant } from '../mandate/mandate.js';
import { withLedger } from '../open-ledger.js';
import type { Recorder } from '../recorder.js';
import { COUNTDOWN_METERS, countdownsAt, raiseCountdowns } from './countdowns.js';
import { recordDueStop } from './due-stop.js';
import { LedgerCheck } from './ledger-check.js';
import { readStopFile } from './stop-file.js';

const GLANCE_MS = 20;
const RETRY_MS = 1000;
const CLOCK_MS = 1000;
const LEDGER_MS = 5000;

export class Duties {
  /** Why this gate is stopped, whatever the ledger says. */
  stopped: string | undefined;
  readonly #gate: Gate;
  readonly #recorder: Recorder;
  readonly #check = new LedgerCheck();
  readonly #timers: NodeJS.Timeout[] = [];
  #inFile: string | undefined;
  #lost: string | undefined;
  #glanceAt = 0;
  #recordAt = 0;
  #counted = '';
  #checking = false;
  #toldOfBreak = false;
  /** The last warrant with an ROE in force, while this gate keeps watch and has not yet lost it. */
  #sound: Warrant | null = null;

  constructor(gate: Gate, recorder: Recorder) {
    this.#gate = gate;
    this.#recorder = recorder;
  }

  /** Looks for the stop file. Given `performance.now()`, only if it has not just done so. */
  glance(now?: number): void {
    if (now !== undefined && now < this.#glanceAt) return;
    this.#glanceAt = (now ?? 0) + GLANCE_MS;
    this.#inFile = readStopFile(this.#gate.engagement);
    this.stopped = this.#lost ?? this.#inFile;
  }

  /** `stopped` is up to date at once. Resolves when a stop that is due has been recorded, or not. */
  async look(): Promise<void> {
    this.glance();
    if (this.#timers.length > 0) this.#watchRoe();
    const { engagement, warrant, now } = this.#gate;
    const due = this.#inFile ?? graceStop(warrant.standing.stopping, now, 0);
    const ledger = this.#recorder.usable;
    if (due === undefined || !ledger || performance.now() < this.#recordAt) return;
    this.#recordAt = Number.POSITIVE_INFINITY;
    await recordDueStop(engagement, ledger).catch(() => {});
    this.#recordAt = performance.now() + RETRY_MS;
  }

  start(): void {
    if (this.#timers.length > 0) return;
    this.#timers.push(
      setInterval(() => this.#countDown(), CLOCK_MS).unref(),
      setInterval(() => void this.#watchLedger(), LEDGER_MS).unref(),
    );
    this.#watchRoe();
    this.#countDown();
    void this.#watchLedger(false);
  }

  end(): void {
    for (const timer of this.#timers.splice(0)) clearInterval(timer);
  }

  #countDown(): void {
    const gate = this.#gate;
    const steps = countdownsAt(gate.warrant, gate.now).map(({ step }) => step);
    if (steps.join() === this.#counted || this.#recorder.fault) return;
    this.#counted = steps.join();
    if (steps.length === 0) return;
    void gate.transact(COUNTDOWN_METERS, raiseCountdowns, { durable: true }).then((written) => {
      if (!written) this.#counted = '';
    });
  }

  #watchRoe(): void {
    const { warrant } = this.#gate;
    const sound = this.#sound;
    if (warrant.authorization) this.#sound = warrant;
    if (warrant.authorization || !sound || this.#recorder.fault) return;
    this.#sound = null;
    const message =
      'The ROE or its list of authorizers was changed, or no longer verifies, while testing ran. Nothing is sent. "remit status" says what is wrong.';
    void this.#gate.transact(
      [alertMeter('integrity')],
      (turn, { authorization, standing, facts }) => {
        // A revocation or the close is an operator's own act, and is on record.
        if (authorization || standing.closed) return;
        if (standing.revoked.size > sound.standing.revoked.size) return;
        // Only the ROE that was signed can say what this alert does.
        const alert = { kind: 'integrity', message, subject: 'roe' } as const;
        raiseAlert(turn, { ...sound, standing, facts }, alert);
      },
      { durable: true },
    );
  }

  async #watchLedger(readPage = true): Promise<void> {
    const store = this.#recorder.usable?.store;
    if (!store || this.#checking || this.#lost) return;
    this.#checking = true;
    try {
      const lost = await this.#check.lost(store);
      if (lost !== null) return await this.#giveUpLedger(lost);
      const about = readPage && !this.#toldOfBreak ? await this.#check.broken(store) : null;
      if (about === null) return;
      this.#toldOfBreak = true;
      const message = `The ledger was changed at record ${about} or the next. Run "remit verify".`;
      await this.#gate.alert({ kind: 'integrity', message, about, subject: 'chain' });
    } catch {
      // A store that cannot be read closes the gate by itself.
    } finally {
      this.#checking = false;
    }
  }

  /** This gate's place in the ledger means nothing now, so it could miss a stop. It stays stopped. */
  async #giveUpLedger(index: number): Promise<void> {
    const { engagement, warrant } = this.#gate;
    this.#lost = `the ledger has lost record ${index}: run remit verify, and start this process again`;
    this.glance();
    const message = `The ledger was cut short or rewritten: record ${index} is no longer what a running gate saw. That gate has stopped. Run "remit verify".`;
    const alert = { kind: 'integrity', message, subject: 'lost' } as const;
    const options = { meters: [alertMeter('integrity')], durable: true };
    await withLedger(engagement, (fresh) =>
      fresh.write((turn) => raiseAlert(turn, warrant, alert), options),
    );
  }
}
