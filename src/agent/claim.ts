// Which run works on which hypothesis. A killed run writes no last record, so this is a meter that
// each run renews, and a claim ends with its process.

import { randomUUID } from 'node:crypto';
import { machineName } from '../base/machine.js';
import { isRunning } from '../ledger/authority/policy-loader.js';
import type { Ledger, Transaction } from '../ledger/ledger.js';

export const CLAIMS = { meters: ['agent claims'] } as const;
const [METER] = CLAIMS.meters;
const RENEW_MS = 10_000;
/** For a process on another machine, or one whose ID has gone to another. */
const LAPSE_MS = 120_000;

interface Held {
  readonly node: string | null;
  readonly run: string;
  readonly machine: string;
  readonly pid: number;
  readonly renewed: number;
}

/** One run's hold on one node at a time. The node `null` is the work outside any hypothesis. */
export class Claim {
  readonly #ledger: Ledger;
  readonly #own = { run: randomUUID(), machine: machineName(), pid: process.pid };
  readonly #timer = setInterval(() => this.#renew().catch(() => {}), RENEW_MS).unref();
  #node: string | null | undefined;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  /**
   * Takes a node from the first rank that has one free, and lets go of any other. Within a rank, it
   * keeps the one that it has. Undefined if none is free.
   */
  take(...ranks: (readonly (string | null)[])[]): Promise<string | null | undefined> {
    return this.#ledger.write((tx) => {
      const others = this.#others(tx);
      const isFree = (node: string | null): boolean => !others.some((held) => held.node === node);
      const free = ranks.find((rank) => rank.some(isFree))?.filter(isFree) ?? [];
      if (!free.some((node) => node === this.#node)) this.#node = free[0];
      this.#save(tx, others);
      return this.#node;
    }, CLAIMS);
  }

  /** False if the claim lapsed and another run took the node. `tx` must have `CLAIMS`. */
  holds(tx: Transaction): boolean {
    return !this.#others(tx).some(({ node }) => node === this.#node);
  }

  async release(): Promise<void> {
    clearInterval(this.#timer);
    await this.take();
  }

  #renew(): Promise<void> {
    return this.#ledger.write((tx) => {
      if (this.holds(tx)) this.#save(tx, this.#others(tx));
    }, CLAIMS);
  }

  #others(tx: Transaction): Held[] {
    return (JSON.parse(tx.meter(METER) ?? '[]') as Held[]).filter(
      ({ run, machine, pid, renewed }) =>
        run !== this.#own.run &&
        tx.now - renewed < LAPSE_MS &&
        (machine !== this.#own.machine || isRunning(pid)),
    );
  }

  #save(tx: Transaction, others: readonly Held[]): void {
    const node = this.#node;
    const own = node === undefined ? [] : [{ ...this.#own, node, renewed: tx.now }];
    tx.setMeter(METER, JSON.stringify([...others, ...own]));
  }
}
