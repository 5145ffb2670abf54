import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findEngagement } from '../../base/engagement.js';
import { codeOf, InputError, messageOf } from '../../base/errors.js';
import { adoptAuthority } from '../../ledger/authority/adoption.js';
import { anchorAt } from '../../ledger/authority/anchor.js';
import { readPointer, storeUrl, withoutPassword } from '../../ledger/location.js';
import { requireEngagement, withLedger } from '../../ledger/open.js';
import { isStoreFault } from '../../ledger/store.js';
import { randomPassphrase } from '../../ledger/transfer/encryption.js';
import { controlStateOf } from '../../records/control-state.js';
import type { Common } from '../options.js';
import { EXIT, print } from '../output.js';
import { askForNewPassphrase } from '../passphrase.js';
import { INVITE_LIFE_MS, INVITE_VERSION, type Invite, inviteText } from '../team/invite-file.js';

/** Turns the database's failures into a clear error. */
export async function atDatabase<T>(url: string, work: () => Promise<T>): Promise<T> {
  const shown = withoutPassword(url);
  try {
    return await work();
  } catch (error) {
    if (!isStoreFault(error)) throw error;
    const advice =
      codeOf(error) === '42501'
        ? ' The owner of the database runs "remit store init" and "remit store grant ROLE".'
        : codeOf(error) || /password/.test(messageOf(error))
          ? ' Check the address, the network and the password (PGPASSWORD or ~/.pgpass).'
          : '';
    throw new InputError(`${shown}: ${messageOf(error)}.${advice}`);
  }
}

function urlFor(flags: Common, given?: string): string {
  const url = given ?? storeUrl(findEngagement(flags.engagement).private);
  if (url) return url;
  throw new InputError('Name the database: --store postgres://OWNER@HOST/DATABASE');
}

export async function init(flags: Common, given?: string): Promise<number> {
  const url = urlFor(flags, given);
  const { initDatabase } = await import('../../ledger/postgres/admin.js');
  const version = await atDatabase(url, () => initDatabase(url));
  const shown = withoutPassword(url);
  print(
    `${shown} is ready, at schema version ${version}.`,
    `Next: remit store grant ROLE --store ${shown}`,
  );
  return EXIT.yes;
}

export async function grant(flags: Common, role: string): Promise<number> {
  const url = urlFor(flags);
  const { grantGateRole } = await import('../../ledger/postgres/admin.js');
  await atDatabase(url, () => grantGateRole(url, role));
  print(
    `${role} can now run gates. It reaches only engagements whose keys it has, and cannot change a record.`,
  );
  return EXIT.yes;
}

export async function invite(
  flags: Common & { out: string; passphrase?: boolean },
): Promise<number> {
  const engagement = findEngagement(flags.engagement);
  requireEngagement(engagement);
  const { out } = flags;
  const store = readPointer(engagement.private);
  if (!store) {
    throw new InputError(
      'Only an engagement in PostgreSQL can be joined. "remit store move" takes it there.',
    );
  }
  if (existsSync(out)) throw new InputError(`${out} exists. Choose another name with --out.`);
  const content = await withLedger(engagement, async (ledger): Promise<Invite> => {
    const { fault } = await adoptAuthority(engagement, ledger);
    if (fault) throw new InputError(fault);
    const { authorized, lists } = controlStateOf(ledger.control);
    const current = authorized.at(-1);
    if (!current) throw new InputError('No ROE has been authorized here. Run "remit authorize".');
    const labels = ledger.keys.labelKey(!ledger.overdue.includes('restricted'));
    const key = (name: string): string =>
      readFileSync(join(engagement.private, 'keys', name), 'utf8');
    return {
      format: 'remit-invite',
      version: INVITE_VERSION,
      expires: new Date(ledger.clock + INVITE_LIFE_MS).toISOString(),
      store: { url: store.url, ledger: store.ledger },
      keys: {
        'ledger.pem': key('ledger.pem'),
        salt: key('salt'),
        vault: key('vault'),
        ...(labels && { labels }),
      },
      authorizers: [...(lists.at(-1)?.lines ?? [])],
      anchor: anchorAt(ledger.control, current.index),
      checkpoint: await ledger.checkpoint(),
    };
  });
  const [passphrase] = flags.passphrase ? await askForNewPassphrase(false) : [randomPassphrase()];
  writeFileSync(out, await inviteText(content, passphrase), { mode: 0o600, flag: 'wx' });
  print(
    `Wrote ${out}, encrypted. On the other machine, before ${content.expires}: remit join ${out}`,
    ...(flags.passphrase ? [] : [`Passphrase: ${passphrase}`]),
    'Send the passphrase another way than the file. Remit keeps no copy of it.',
  );
  return EXIT.yes;
}
