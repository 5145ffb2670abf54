// The keys that a client trusts. They come from the client's own files, and never from a bundle.

import { InputError } from '../base/errors.js';
import { readText } from '../base/text-file.js';
import { inOneLine, isError } from '../policy/roe/diagnostic.js';
import { type AuthorizerList, parseAuthorizers } from '../policy/signatures/authorizers.js';
import { SSH_KEY_TYPE } from '../policy/signatures/sshsig.js';

export interface Signers {
  readonly list: AuthorizerList;
  /** The client's copies of OpenPGP keys, which know of revocations that a bundle's may not. */
  readonly armored: readonly string[];
}

const MAX_BYTES = 1024 * 1024;
const ARMORED = /-----BEGIN PGP PUBLIC KEY BLOCK-----.*?(?:-----END PGP PUBLIC KEY BLOCK-----|$)/gs;

async function fingerprintsIn(armoredKeys: string, path: string): Promise<string[]> {
  const { readKeys } = await import('openpgp');
  const keys = await readKeys({ armoredKeys }).catch(() => {
    throw new InputError(
      `The OpenPGP key in ${path} is damaged. Export it again with gpg --armor.`,
    );
  });
  return keys.map((key) => key.getFingerprint());
}

/** Each file is an `allowed-authorizers` list, an OpenSSH `.pub` file or an armored OpenPGP key. */
export async function readSigners(paths: readonly string[]): Promise<Signers> {
  const [lines, armored]: [string[], string[]] = [[], []];
  for (const path of paths) {
    const text = readText(path, MAX_BYTES);
    if (/^-----BEGIN .*PRIVATE KEY/m.test(text))
      throw new InputError(`${path} is a private key. Give its public key, such as ${path}.pub.`);
    const own = text
      .replace(ARMORED, (block) => block.replace(/.+/g, ''))
      .split('\n')
      .map((line) => (SSH_KEY_TYPE.test(line.trim().split(/\s/, 1).join()) ? `* ${line}` : line));
    for (const [block] of text.matchAll(ARMORED)) {
      armored.push(block);
      own.push(...(await fingerprintsIn(block, path)));
    }
    const { entries, remarks, departures = [] } = parseAuthorizers(path, own.join('\n'));
    const fault = [...remarks, ...departures].find(isError);
    if (fault) throw new InputError(inOneLine(fault));
    if (entries.length === 0)
      throw new InputError(
        `${path} names nobody. Put in it the public key of whoever signed the ROE.`,
      );
    for (const { line } of entries) lines.push(line);
  }
  return { list: parseAuthorizers('--signers', lines.join('\n')), armored };
}
