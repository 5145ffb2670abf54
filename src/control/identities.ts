// The test accounts that the operator has added. Their credentials are restricted items of the vault.
import { randomBytes } from 'node:crypto';
import { InputError } from '../base/errors.js';
import type { Ledger, Transaction } from '../ledger/ledger.js';
import { quote } from '../policy/scope/messages.js';
import { controlStateOf } from '../records/control-state.js';
import type { LedgerRecord } from '../records/events.js';
import { type IdentityEvent, NOBODY } from '../records/identity-events.js';

export type Identity = LedgerRecord<IdentityEvent>;

export interface Credentials {
  readonly username?: string | undefined;
  readonly password?: string | undefined;
  readonly headers: readonly (readonly [name: string, value: string])[];
  /** Encrypts its cookies and tokens, so that they are destroyed with it. */
  readonly key: string;
}

export const identitiesOf = (ledger: Ledger): ReadonlyMap<string, Identity> =>
  controlStateOf(ledger.control).identities;

export const noSuchIdentity = (name: string, known: ReadonlyMap<string, Identity>): string =>
  `There is no identity ${quote(name)}. ${
    known.size > 0
      ? `Use one of: ${[...known.keys(), NOBODY].join(', ')}.`
      : 'The operator adds one with "remit identity add".'
  }`;

export function requireIdentity(
  name: string | undefined,
  known: ReadonlyMap<string, Identity>,
): void {
  if (name !== undefined && name !== NOBODY && !known.has(name))
    throw new InputError(noSuchIdentity(name, known));
}

/** The meter that holds an identity's cookies and tokens. */
export const sessionMeter = ({ index }: Identity): string => `identity ${index}`;

export function checkNewName(ledger: Ledger, name: string): void {
  if (!/^[a-z][a-z\d_-]{0,31}$/.test(name) || name === NOBODY) {
    throw new InputError(
      `${quote(name)} cannot name an identity. Use a short word such as alice or admin-2, other than "${NOBODY}". The login name goes in --username.`,
    );
  }
  if (identitiesOf(ledger).has(name))
    throw new InputError(`${name} exists already. "remit identity remove ${name}" makes room.`);
  if (ledger.retention.closed || ledger.locked.includes('restricted'))
    throw new InputError('The time for restricted data is over, so no credentials can be stored.');
}

export function addIdentity(
  ledger: Ledger,
  { name, hosts }: Omit<IdentityEvent, 'type'>,
  credentials: Omit<Credentials, 'key'>,
): Promise<number> {
  const key = randomBytes(32).toString('base64');
  return ledger.write((tx) => {
    checkNewName(ledger, name);
    const attached = Buffer.from(JSON.stringify({ ...credentials, key }));
    return tx.append({ type: 'identity', name, hosts }, attached);
  });
}

/** Destroys its credentials, unless a legal hold keeps them. Gives whether it did. */
export async function removeIdentity(ledger: Ledger, name: string): Promise<boolean> {
  const identity = identitiesOf(ledger).get(name);
  if (!identity) throw new InputError(noSuchIdentity(name, identitiesOf(ledger)));
  const stored = (await ledger.classOf(identity.index)) !== null;
  const remove = (tx: Transaction): boolean => {
    tx.append({ type: 'identity_removed', name });
    if (ledger.retention.hold) return false;
    tx.setMeter(sessionMeter(identity), '');
    const why = `the identity ${name} was removed`;
    if (stored)
      tx.append({ type: 'destruction', cause: 'asked', why, count: 1, items: [identity.index] });
    return true;
  };
  await ledger.separate([identity.index]);
  const destroyed = await ledger.write(remove);
  await ledger.scrub();
  return destroyed;
}

/** Null once they are destroyed, and while they are locked. */
export async function credentialsOf(
  ledger: Ledger,
  { index }: Identity,
): Promise<Credentials | null> {
  const bytes = await ledger.attachment(index);
  return bytes && JSON.parse(String(bytes));
}
