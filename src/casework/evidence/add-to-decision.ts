// Keeps what a program made of a decision that it was given.

import { InputError } from '../../base/errors.js';
import type { Ledger } from '../../ledger/ledger.js';
import type { Content } from '../../records/content.js';
import type { DecisionEvent, Door, LedgerRecord } from '../../records/events.js';
import { Vault } from './vault.js';

/** The item is restricted. Only a decision that allowed a target, at the same door, will do. */
export async function addToDecision(
  ledger: Ledger,
  door: Door,
  of: number,
  content: Content,
): Promise<{ id: number; decision: LedgerRecord<DecisionEvent> }> {
  const decision = await ledger.recordAt(of);
  if (decision?.type !== 'decision' || decision.role !== 'target' || decision.door !== door) {
    throw new InputError(
      `Record ${of} is not a decision that allowed a target here. Give the "record" of an allowed answer.`,
    );
  }
  const vault = await Vault.open(ledger);
  const id = await vault.add(content, { class: 'restricted', of, host: decision.host as string });
  return { id, decision };
}
