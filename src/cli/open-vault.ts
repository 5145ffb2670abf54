import { findEngagement } from '../base/engagement.js';
import { InputError } from '../base/errors.js';
import { Vault } from '../casework/evidence/vault.js';
import { withLedger } from '../ledger/open.js';
import { quote } from '../policy/scope/messages.js';
import type { Common } from './options.js';

export const withVault = <T>(flags: Common, work: (vault: Vault) => Promise<T>): Promise<T> =>
  withLedger(findEngagement(flags.engagement), async (ledger) => work(await Vault.open(ledger)));

export function itemId(text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new InputError(
    `${quote(text)} is not the ID of an item. Give a number from "remit evidence list".`,
  );
}
