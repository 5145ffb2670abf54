// The `unanswered` alert, at half of a proposal's time and at its end. There is no daemon, so
// whichever process is there raises it: a gate with a run, one that waits or proposes, the console.

import type { PolicySnapshot } from '../../ledger/authority/policy-loader.js';
import type { Ledger, Transaction } from '../../ledger/ledger.js';
import { quorumFor } from '../../policy/roe/quorum.js';
import { approvalStatusOf } from '../../policy/signatures/approval.js';
import { alertMeter, raiseAlert } from '../alerts.js';
import { type ProposalRecord, proposalsIn, trustIn } from './proposal.js';

/** Holds the time up to which people have been told. */
const TOLD = 'reminded';
/** An alert that was held back, as one of too many, is tried again after this. */
const RETRY_MS = 30_000;
const MAX_NAMED = 10;

type Transact = (
  meters: readonly string[],
  work: (tx: Transaction, snapshot: PolicySnapshot) => void,
) => Promise<unknown>;

const halfTime = ({ time, expires }: ProposalRecord): number =>
  (Date.parse(time) + Date.parse(expires)) / 2;
const endTime = ({ expires }: ProposalRecord): number => Date.parse(expires) + 1;

/** The proposals under the ROE in force that end after `since`, and that lack an answer. */
function unanswered(ledger: Ledger, snapshot: PolicySnapshot, since: number): ProposalRecord[] {
  const used = new Set(
    ledger.control.flatMap((record) => (record.type === 'approval_used' ? record.proposal : [])),
  );
  return proposalsIn(ledger.control).filter(
    (record) =>
      record.roe === snapshot.authorization?.digest &&
      endTime(record) > since &&
      !used.has(record.index) &&
      approvalStatusOf(record, trustIn(ledger, snapshot), Date.parse(record.time)).state ===
        'pending',
  );
}

function named(records: readonly ProposalRecord[], one: string, many: string): string {
  const ids = records.slice(0, MAX_NAMED).map(({ index }) => index);
  const more = records.length > MAX_NAMED ? ` and ${records.length - MAX_NAMED} more` : '';
  return ids.length === 1 ? `Proposal ${ids} ${one}` : `Proposals ${ids.join(', ')}${more} ${many}`;
}

/** False if the alert was held back. All that is due goes into one. */
function remind(tx: Transaction, ledger: Ledger, snapshot: PolicySnapshot): boolean {
  const since = Number(tx.meter(TOLD) ?? 0);
  const open = unanswered(ledger, snapshot, since);
  const over = open.filter((record) => endTime(record) <= tx.now);
  const late = open.filter(
    (record) => !over.includes(record) && halfTime(record) > since && halfTime(record) <= tx.now,
  );
  const [first] = [...late, ...over];
  if (!first || !snapshot.authorization) return true;
  const { roe } = snapshot.authorization;
  const able = [...new Set(late.flatMap((record) => quorumFor(roe, record).able ?? []))];
  const message = [
    late.length > 0 &&
      `${named(late, 'is', 'are')} not approved at half-time, and silence is a no after ${first.expires}.`,
    able.length > 0 && `Who can approve: ${able.slice(0, MAX_NAMED).join(', ')}.`,
    over.length > 0 && `${named(over, 'has', 'have')} expired without approval, which is a no.`,
  ]
    .filter(Boolean)
    .join(' ');
  const alert = { kind: 'unanswered', message, about: first.index, subject: tx.time } as const;
  if (raiseAlert(tx, snapshot, alert) === null) return false;
  tx.setMeter(TOLD, String(tx.now));
  return true;
}

export class Reminders {
  readonly #transact: Transact;
  #snapshot: PolicySnapshot | null = null;
  #lookAt = 0;
  #busy = false;

  constructor(transact: Transact) {
    this.#transact = transact;
  }

  /** Raises what is due. It may be called on every tick. */
  async attend(ledger: Ledger, snapshot: PolicySnapshot): Promise<void> {
    const { now } = ledger;
    if (this.#busy || (snapshot === this.#snapshot && now < this.#lookAt)) return;
    this.#snapshot = snapshot;
    this.#lookAt = Number.POSITIVE_INFINITY;
    if (!ledger.control.some(({ type }) => type === 'proposal')) return;
    this.#busy = true;
    try {
      const since = Number((await ledger.meter(TOLD)) ?? 0);
      this.#lookAt = unanswered(ledger, snapshot, since)
        .flatMap((record) => [halfTime(record), endTime(record)])
        .reduce((soonest, time) => (time > since ? Math.min(soonest, time) : soonest), Infinity);
      if (now < this.#lookAt) return;
      await this.#transact([TOLD, alertMeter('unanswered')], (tx, latest) => {
        if (!remind(tx, ledger, latest)) this.#lookAt = now + RETRY_MS;
      });
    } finally {
      this.#busy = false;
    }
  }
}
