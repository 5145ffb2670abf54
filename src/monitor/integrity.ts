// Raises the `integrity` alert when the ROE or the ledger is changed under a running gate.
import { alertMeter, raiseAlert } from '../control/alerts.js';
import type { GateState } from '../gate/state.js';
import type { PolicySnapshot } from '../ledger/authority/policy-loader.js';
import { withLedger } from '../ledger/open.js';
import type { Alerter } from './alerts/alerter.js';
import { LedgerCheck } from './ledger-check.js';

export class Integrity {
  readonly #state: GateState;
  readonly #alerts: Alerter;
  readonly #check = new LedgerCheck();
  #checking = false;
  #toldOfBreak = false;
  /** The last snapshot with an ROE in force, until the loss of that has been told. */
  #sound: PolicySnapshot | null = null;

  constructor(state: GateState, alerts: Alerter) {
    this.#state = state;
    this.#alerts = alerts;
  }

  checkRoe(): void {
    const { snapshot, fault } = this.#state;
    const sound = this.#sound;
    if (snapshot.authorization) this.#sound = snapshot;
    if (snapshot.authorization || !sound || fault) return;
    this.#sound = null;
    const message =
      'The ROE or its list of authorizers was changed, or no longer verifies, while testing ran. Nothing is sent. "remit status" says what is wrong.';
    void this.#state.transact([alertMeter('integrity')], (tx, latest) => {
      const { authorization, controlState, facts } = latest;
      // A revocation or the close is an operator's own act, and is on record.
      if (authorization || controlState.closed) return;
      if (controlState.revoked.size > sound.controlState.revoked.size) return;
      // Only the ROE that was signed can say what this alert does.
      const alert = { kind: 'integrity', message, subject: 'roe' } as const;
      raiseAlert(tx, { ...sound, controlState, facts }, alert);
    });
  }

  async checkLedger(readPage = true): Promise<void> {
    const ledger = this.#state.usableLedger;
    if (!ledger || this.#checking || this.#state.stoppedHere) return;
    this.#checking = true;
    try {
      const lost = await this.#check.lost(ledger);
      if (lost !== null) return await this.#giveUpLedger(lost);
      const about = readPage && !this.#toldOfBreak ? await this.#check.broken(ledger) : null;
      if (about === null) return;
      this.#toldOfBreak = true;
      const message = `The ledger was changed at record ${about} or the next. Run "remit verify".`;
      await this.#alerts.raise({ kind: 'integrity', message, about, subject: 'chain' });
    } catch {
      // A store that cannot be read closes the gate by itself.
    } finally {
      this.#checking = false;
    }
  }

  /** This gate's place in the ledger means nothing now, so it could miss a stop. It stays stopped. */
  async #giveUpLedger(index: number): Promise<void> {
    const { engagement, snapshot } = this.#state;
    this.#state.stoppedHere = `the ledger has lost record ${index}: run remit verify, and start this process again`;
    const message = `The ledger was cut short or rewritten: record ${index} is no longer what a running gate saw. That gate has stopped. Run "remit verify".`;
    const alert = { kind: 'integrity', message, subject: 'lost' } as const;
    await withLedger(engagement, (fresh) =>
      fresh.write((tx) => raiseAlert(tx, snapshot, alert), {
        meters: [alertMeter('integrity')],
      }),
    );
  }
}
