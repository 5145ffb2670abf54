// The keys that a client trusts. They come from the client's own files, and never from a bundle.

import { InputError } from '../base/errors.js';
import { inOneLine, isError } from '../policy/roe/diagnostic.js';
import { type AuthorizerList, parseAuthorizers } from '../policy/signatures/authorizers.js';
import { SSH_KEY_TYPE } from '../policy/signatures/sshsig.js';

export interface Signers {
  readonly list: AuthorizerList;
  /** The client's copies of OpenPGP keys, which know of revocations that a bundle's may not. */
  readonly armored: readonly string[];
}

/** An ROE is signed, and the client gave no key to check it with. */
export class KeyNeeded extends InputError {}

const ARMORED = /-----BEGIN PGP PUBLIC KEY BLOCK-----.*?(?:-----END PGP PUBLIC KEY BLOCK-----|$)/gs;

async function fingerprintsIn(armoredKeys: string, name: string): Promise<string[]> {
  const { readKeys } = await import('openpgp');
  const keys = await readKeys({ armoredKeys }).catch(() => {
    throw new InputError(
      `The OpenPGP key in ${name} is damaged. Export it again with gpg --armor.`,
    );
  });
  return keys.map((key) => key.getFingerprint());
}

/** Each file is an `allowed-authorizers` list, an OpenSSH `.pub` file or an armored OpenPGP key. */
export async function parseSigners(
  files: readonly { name: string; text: string }[],
): Promise<Signers> {
  const [lines, armored]: [string[], string[]] = [[], []];
  for (const { name, text } of files) {
    if (/^-----BEGIN .*PRIVATE KEY/m.test(text))
      throw new InputError(`${name} is a private key. Give its public key, such as ${name}.pub.`);
    const own = text
      .replace(ARMORED, (block) => block.replace(/.+/g, ''))
      .split('\n')
      .map((line) => (SSH_KEY_TYPE.test(line.trim().split(/\s/, 1).join()) ? `* ${line}` : line));
    for (const [block] of text.matchAll(ARMORED)) {
      armored.push(block);
      own.push(...(await fingerprintsIn(block, name)));
    }
    const { entries, diagnostics, departures = [] } = parseAuthorizers(name, own.join('\n'));
    const fault = [...diagnostics, ...departures].find(isError);
    if (fault) throw new InputError(inOneLine(fault));
    if (entries.length === 0)
      throw new InputError(
        `${name} names nobody. Put in it the public key of whoever signed the ROE.`,
      );
    for (const { line } of entries) lines.push(line);
  }
  return { list: parseAuthorizers('--signers', lines.join('\n')), armored };
}
