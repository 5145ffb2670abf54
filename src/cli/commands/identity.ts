import { validateHeaderName, validateHeaderValue } from 'node:http';
import { findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { table } from '../../base/text.js';
import { addIdentity, checkNewName, removeIdentity } from '../../control/identities.js';
import { type Account, accountsOf, isWord } from '../../gate/secrets/identity.js';
import { withLedger } from '../../ledger/open.js';
import { quote } from '../../policy/scope/messages.js';
import { parseAuthority } from '../../policy/scope/target.js';
import type { Common } from '../options.js';
import { EXIT, print, printJson, tell } from '../output.js';
import { readPassphrases } from '../passphrase.js';

interface Flags extends Common {
  readonly host: string[];
  readonly username?: string;
  readonly header?: string[];
}

const MAX_VALUE = 16_384;
/** These frame a request, or are Remit's own. */
const RESERVED =
  /^(?:host|content-length|transfer-encoding|connection|upgrade|expect|te|remit-.*)$/i;

/** A URL stands for its origin. */
function hostOf(text: string): string {
  const [, scheme = '', star = '', authority = ''] =
    /^(?:(https?):\/\/)?(\*\.)?([^/?#]*)(?:(?<=\/\/.*)[/?#].*|\/)?$/is.exec(text.trim()) ?? [];
  const secure = scheme.toLowerCase() === 'https';
  const own = parseAuthority(authority, scheme && !secure ? 80 : null);
  if (own.kind === 'malformed' || own.host.includes('*') || (star && own.address)) {
    throw new InputError(
      `--host ${quote(text.replace(/[^/]*@/s, ''))} is not a host. Write it as app.acme.example, *.acme.example, 192.0.2.7:8443 or https://app.acme.example.`,
    );
  }
  return `${secure ? 'https://' : ''}${star}${own.host}${own.port === null ? '' : `:${own.port}`}`;
}

function checkHeader(name: string): void {
  try {
    validateHeaderName(name);
  } catch {
    // It is not quoted, since it most likely holds the value too.
    throw new InputError(
      '--header takes only a name, as in --header Authorization. Its value is then asked for.',
    );
  }
  if (RESERVED.test(name)) throw new InputError(`An identity cannot set the header ${name}.`);
}

/** Each from its variable, or else from the terminal or the next line of standard input. */
async function valuesOf(labels: readonly string[]): Promise<string[]> {
  const preset = labels.map(
    (label) => process.env[`REMIT_IDENTITY_${label.toUpperCase().replace(/\W/g, '_')}`],
  );
  const missing = labels.filter((_, at) => !preset[at]);
  const typed = missing.length > 0 ? await readPassphrases(missing) : [];
  return labels.map((label, at) => {
    const value = preset[at] || (typed.shift() as string).replace(/^\uFEFF/, '');
    if (value.length <= MAX_VALUE && !/\p{Cc}/u.test(value)) return value;
    throw new InputError(`${label}: give one line of at most ${MAX_VALUE} characters.`);
  });
}

/** A whole line that was copied from a browser's tools begins with the name. */
function headerOf(name: string, given: string): [string, string] {
  const named = given.toLowerCase().startsWith(`${name.toLowerCase()}:`);
  const value = given.slice(named ? name.length + 1 : 0).trim();
  try {
    validateHeaderValue(name, value);
  } catch {
    throw new InputError(`The value of ${name} has a character that HTTP does not allow.`);
  }
  if (!value || (/^cookie$/i.test(name) && !value.includes('=')))
    throw new InputError(`${name}: give its whole value. For a cookie, that is NAME=VALUE.`);
  return [name, value];
}

const rowsOf = (accounts: readonly Account[]): string[] =>
  table([
    ['NAME', 'HOSTS', 'USERNAME', 'TYPE AS THE PASSWORD', 'HEADERS'],
    ...accounts.map(({ name, hosts, username = '-', password = '-', headers }) => [
      name,
      hosts.join(', '),
      username,
      password,
      headers.join(', ') || '-',
    ]),
  ]);

export async function add(flags: Flags, given: string): Promise<number> {
  const engagement = findEngagement(flags.engagement);
  const [name, { username, header = [] }] = [given.toLowerCase(), flags];
  const hosts = [...new Set(flags.host.flatMap((each) => each.split(',')).map(hostOf))];
  for (const each of header) checkHeader(each);
  await withLedger(engagement, async (ledger) => checkNewName(ledger, name));
  const values = await valuesOf([...(username === undefined ? [] : ['Password']), ...header]);
  const password = username === undefined ? undefined : values.shift();
  const headers = header.map((each, at) => headerOf(each, values[at] as string));
  const account = await withLedger(engagement, async (ledger) => {
    await addIdentity(ledger, { name, hosts }, { username, password, headers });
    return (await accountsOf(ledger)).find((each) => each.name === name) as Account;
  });
  if (flags.json) printJson(account);
  else {
    print(
      ...rowsOf([account]),
      '',
      `Send as ${name} with "remit exec --as ${name} -- COMMAND", or with the header "Remit-As: ${name}".`,
    );
  }
  if (password && isWord(password, username))
    tell(
      'This password is a plain word or number, so Remit cannot hide it where a page happens to hold it. Give the account a stronger one if you can.',
    );
  return EXIT.yes;
}

export async function list(flags: Common): Promise<number> {
  const accounts = await withLedger(findEngagement(flags.engagement), accountsOf);
  if (flags.json) printJson(accounts);
  else if (accounts.length > 0) print(...rowsOf(accounts));
  else print('There are none. "remit identity add NAME --host HOST --username LOGIN" adds one.');
  return EXIT.yes;
}

export async function remove(flags: Common, given: string): Promise<number> {
  const name = given.toLowerCase();
  const destroyed = await withLedger(findEngagement(flags.engagement), (ledger) =>
    removeIdentity(ledger, name),
  );
  print(
    destroyed
      ? `Removed ${name}, and destroyed its secrets and cookies.`
      : `Removed ${name}. The legal hold keeps its secrets, which go with the other restricted items.`,
  );
  return EXIT.yes;
}
