// The client certificates that a person has given the gate, each for the hosts that it is meant for.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { Duplex } from 'node:stream';
import { createSecureContext, type SecureContextOptions, TLSSocket } from 'node:tls';
import { codeOf, InputError } from '../../base/errors.js';
import { quote } from '../../policy/scope/messages.js';
import { parseAuthority, type Target } from '../../policy/scope/target.js';

const [FLAG, VARIABLE] = ['--client-cert', 'REMIT_CLIENT_CERT'];
const PASSPHRASE = `${VARIABLE}_PASSPHRASE`;

export interface ClientCertificate {
  /** As it was given, such as `*.acme.example:8443`. */
  readonly hosts: string;
  readonly covers: (target: Target) => boolean;
  /** SHA-256 of the certificate. */
  readonly fingerprint: string;
  readonly secret: Pick<SecureContextOptions, 'pfx' | 'cert' | 'key' | 'passphrase'>;
}

type Secret = ClientCertificate['secret'];
type AskPassphrase = (prompt: string) => Promise<string | undefined>;

/** Those of the flags, or else of the variable, which has commas between them. The first that covers a host is used. */
export async function loadClientCertificates(
  flags: readonly string[] = [],
  ask?: AskPassphrase,
): Promise<ClientCertificate[]> {
  const source = flags.length > 0 ? FLAG : VARIABLE;
  const given = flags.length > 0 ? flags : (process.env[VARIABLE] || undefined)?.split(',');
  const [files, all] = [new Map<string, Secret>(), [] as ClientCertificate[]];
  for (const text of given ?? []) {
    const [, hosts = '', path = ''] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
    const covers = coverOf(hosts);
    // The text is not quoted, since curl's habit is to put the passphrase after the file.
    if (!covers) {
      throw new InputError(
        `${source} takes HOST=FILE, as in app.acme.example=client.p12. HOST may be an address, start with "*." or end with a port.`,
      );
    }
    const secret =
      files.get(path) ?? (await unlock(path, `The client certificate for ${hosts}`, ask));
    files.set(path, secret);
    all.push({ hosts, covers, secret, fingerprint: fingerprintOf(secret) as string });
  }
  return all;
}

function coverOf(hosts: string): ClientCertificate['covers'] | null {
  const below = hosts.startsWith('*.');
  const own = parseAuthority(below ? hosts.slice(2) : hosts, null);
  if (own.kind === 'malformed' || own.host.includes('*') || (below && own.address)) return null;
  return ({ kind, host, port }) =>
    (own.port ?? port) === port &&
    (below ? kind === 'name' && host.endsWith(`.${own.host}`) : host === own.host);
}

/** Old keys and signatures are taken too. Throws where OpenSSL cannot use it. */
function fingerprintOf(secret: Secret): string | undefined {
  const secureContext = createSecureContext({ ...secret, ciphers: 'ALL:@SECLEVEL=0' });
  const socket = new TLSSocket(new Duplex({ read() {} }), { secureContext });
  const certificate = socket.getX509Certificate();
  socket.destroy();
  return certificate?.fingerprint256.replaceAll(':', '').toLowerCase();
}

async function unlock(path: string, what: string, ask?: AskPassphrase): Promise<Secret> {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    const joined = path.includes(':')
      ? ` A passphrase goes in ${PASSPHRASE}, and not after the file.`
      : '';
    throw new InputError(
      `${what} cannot be read from ${quote(path.replace(/:.*/s, ':…'))} (${codeOf(error)}).${joined}`,
    );
  }
  const isPem = bytes.includes('-----BEGIN ');
  if (isPem && !(bytes.includes('PRIVATE KEY-----') && bytes.includes('CERTIFICATE-----'))) {
    throw new InputError(
      `${what} needs both the certificate and its key in ${quote(path)}. Join them with: cat CERT KEY > FILE`,
    );
  }
  const unusable = (why: string): InputError =>
    new InputError(
      `${what}, ${quote(path)}, cannot be used: ${why}. Give a PEM or PKCS#12 file with a certificate and its key.`,
    );
  const open = (passphrase: string): Secret | null => {
    const secret = { ...(isPem ? { cert: bytes, key: bytes } : { pfx: bytes }), passphrase };
    try {
      fingerprintOf(secret);
      return secret;
    } catch (error) {
      const { message } = error as Error;
      if (/mac verify|bad decrypt|bad password|interrupted/i.test(message)) return null;
      if (!isPem && /unsupported/i.test(message)) return converted(path, passphrase, what);
      throw unusable(message.replace(/.*::/, ''));
    }
  };
  const preset = process.env[PASSPHRASE];
  const secret = open(preset ?? '') ?? (preset ? open('') : null);
  if (secret) return secret;
  const typed = await ask?.(`Passphrase of ${quote(path)}`);
  const unlocked = typed !== undefined && open(typed);
  if (unlocked) return unlocked;
  throw new InputError(
    (typed ?? preset) === undefined
      ? `${what} has a passphrase. Set ${PASSPHRASE} to it.`
      : `${what} does not open with ${typed === undefined ? `the passphrase in ${PASSPHRASE}` : 'that passphrase'}.`,
  );
}

/** Windows, macOS and older tools encrypt PKCS#12 with RC2, which Node leaves out. */
function converted(path: string, passphrase: string, what: string): Secret {
  const args = ['pkcs12', '-legacy', '-nodes', '-passin', 'stdin', '-in', path];
  const { status, stdout } = spawnSync('openssl', args, { input: `${passphrase}\n` });
  if (status === 0) return { cert: stdout, key: stdout };
  throw new InputError(
    `${what} is encrypted with an old cipher, which takes the "openssl" command of OpenSSL 3 to read. Install that, or export it again with AES.`,
  );
}
