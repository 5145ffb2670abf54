// Which test account a request is sent as, and whether it can be.
import { credentialsOf, identitiesOf, noSuchIdentity } from '../../control/identities.js';
import type { Ledger } from '../../ledger/ledger.js';
import type { RefusalCause } from '../../policy/scope/decide.js';
import type { Request } from '../../policy/scope/request.js';
import type { ControlState } from '../../records/control-state.js';
import { NOBODY } from '../../records/identity-events.js';
import { covers, placeholderFor } from './secret.js';

/** What an agent may know of an identity. */
export interface Account {
  readonly name: string;
  readonly hosts: readonly string[];
  readonly username?: string | undefined;
  /** The placeholder to write where the password goes. */
  readonly password?: string | undefined;
  /** The names of the headers that are sent for it. */
  readonly headers: readonly string[];
}

export const passwordPlaceholder = (name: string): string => placeholderFor(`${name} password`);

/** Those whose credentials are destroyed or locked are left out. */
export async function accountsOf(ledger: Ledger): Promise<Account[]> {
  await ledger.catchUp();
  const accounts: Account[] = [];
  for (const identity of identitiesOf(ledger).values()) {
    const { name, hosts } = identity;
    const credentials = await credentialsOf(ledger, identity);
    if (!credentials) continue;
    const { username, password, headers } = credentials;
    const shown = { username, password: password && passwordPlaceholder(name) };
    accounts.push({ name, hosts, ...shown, headers: headers.map(([header]) => header) });
  }
  return accounts;
}

/** A password that pages hold by chance: a plain word, a short number, or the login name. */
export const isWord = (password: string, username?: string): boolean =>
  password === username || /^(?:\p{L}\p{Ll}{0,11}|\d{1,6}|.{1,3})$/u.test(password);

/** The one that it names, or else its run's, which holds only on that identity's own hosts. */
export function identityOf(
  request: Request,
  ofRun: string | undefined,
  { identities }: ControlState,
): string | undefined {
  if (request.identity !== undefined || ofRun === undefined || request.stage !== 'request')
    return request.identity;
  const hosts = identities.get(ofRun)?.hosts;
  return !hosts || covers(hosts, request) ? ofRun : undefined;
}

/** Sent without its credentials, such a request would pass for what that account is shown. */
export function identityFault(request: Request, { identities }: ControlState): RefusalCause | null {
  const { identity: name = NOBODY } = request;
  if (name === NOBODY) return null;
  const hosts = identities.get(name)?.hosts;
  if (!hosts) return ['forbidden', noSuchIdentity(name, identities)];
  if (covers(hosts, request)) return null;
  return [
    'forbidden',
    `${name} is an identity for ${hosts.join(', ')} only. Send this as ${NOBODY}, or have the operator add ${name} again with this host too.`,
  ];
}
