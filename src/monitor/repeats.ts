// Tells whether one run has seen a target before.
import { hash, randomUUID } from 'node:crypto';
import type { Gate } from '../gate/gate.js';
import type { ScratchSet } from '../ledger/scratch-set.js';

export class Repeats {
  readonly #gate: Gate;
  /** Never stored, so the temporary file gives no URL away. */
  readonly #salt = randomUUID();
  #seen: Promise<ScratchSet> | undefined;

  constructor(gate: Gate) {
    this.#gate = gate;
  }

  /** A host's first repeat in the engagement is recorded. */
  async seen(identity: string, host: string): Promise<boolean> {
    this.#seen ??= import('../ledger/scratch-set.js').then(({ ScratchSet }) => new ScratchSet());
    const seen = await this.#seen;
    if (seen.add(hash('sha256', this.#salt + identity, 'base64').slice(0, 22))) return false;
    const meter = `repeat ${host}`;
    if (!seen.add(meter)) return true;
    return this.#gate.state.transact([meter], (tx) => {
      if (tx.meter(meter)) return;
      tx.append({ type: 'skip', host, reason: 'duplicate', by: 'remit', repeat: true });
      tx.setMeter(meter, '1');
    });
  }
}
