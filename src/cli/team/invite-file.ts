// An invite is JSON in an OpenPGP message under a passphrase. Those of version 1 may be plain JSON,
// and have no expiry.
import { createPrivateKey } from 'node:crypto';
import { z } from 'zod';
import { InputError } from '../../base/errors.js';
import { readText } from '../../base/text-file.js';
import { encryptionOptions } from '../../ledger/transfer/encryption.js';

export const INVITE_VERSION = 2;
export const INVITE_LIFE_MS = 72 * 3_600_000;
const MAX_BYTES = 4 * 1024 * 1024;
const secret = z.string().regex(/^[0-9a-f]{64}$/);

function isSigningKey(pem: string): boolean {
  try {
    return createPrivateKey(pem).asymmetricKeyType === 'ed25519';
  } catch {
    return false;
  }
}

const invite = z.object({
  format: z.literal('remit-invite'),
  version: z.literal([1, INVITE_VERSION]),
  expires: z.iso.datetime().optional(),
  store: z.object({ url: z.string(), ledger: z.string() }),
  /** The files of `.remit/keys/` that all machines share. */
  keys: z.object({
    'ledger.pem': z.string().refine(isSigningKey),
    salt: secret,
    vault: secret,
    labels: secret.optional(),
  }),
  /** The lines of the list that was pinned at the anchor. */
  authorizers: z.array(z.string()),
  anchor: z.object({ index: z.int(), digest: secret }),
  /** So that a ledger that has been cut short since is noticed. */
  checkpoint: z.string(),
});

export type Invite = z.output<typeof invite>;

export async function inviteText(content: Invite, passphrase: string): Promise<string> {
  const { createMessage, encrypt } = await import('openpgp');
  const message = await createMessage({ text: `${JSON.stringify(content, null, 2)}\n` });
  return encrypt({ message, ...(await encryptionOptions(passphrase)) });
}

export async function readInvite(path: string, ask: () => Promise<string>): Promise<Invite> {
  const damaged = new InputError(
    `${path} is not an invite, or is damaged. "remit store invite --out FILE" writes one.`,
  );
  let text = readText(path, MAX_BYTES);
  if (text.trimStart().startsWith('-----BEGIN PGP MESSAGE')) {
    const { decrypt, readMessage } = await import('openpgp');
    const message = await readMessage({ armoredMessage: text.trim() }).catch(() => {
      throw damaged;
    });
    const passwords = (await ask()).normalize();
    const opened = await decrypt({ message, passwords }).catch(() => {
      throw new InputError(`The passphrase is wrong, or ${path} is damaged.`);
    });
    text = String(opened.data);
  }
  let data: { format?: unknown; version?: unknown } | null;
  try {
    data = JSON.parse(text);
  } catch {
    throw damaged;
  }
  if (data?.format === 'remit-invite' && Number(data.version) > INVITE_VERSION)
    throw new InputError(`${path} was written by a newer Remit. Upgrade.`);
  const parsed = invite.safeParse(data).data;
  if (!parsed || (parsed.version > 1 && !parsed.expires)) throw damaged;
  return parsed;
}
