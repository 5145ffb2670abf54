// The engagement's certificate authority, which only the sandbox, or a user who chooses to, trusts.
import { readFileSync } from 'node:fs';
import { createSecureContext, DEFAULT_CIPHERS, type SecureContext } from 'node:tls';
import { type Engagement, privateFile } from '../../ledger/private-file.js';
import type { Target } from '../../policy/scope/target.js';
import type { Issue } from './issue.js';

const MAX_CACHED = 1000;
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/;

export class Certificates {
  /** The authority's certificate, in PEM. */
  readonly authority: string;
  readonly #keyAndCertificate: string;
  readonly #contexts = new Map<string, Promise<SecureContext>>();
  #issuer: Promise<Issue> | undefined;

  private constructor(keyAndCertificate: string) {
    this.#keyAndCertificate = keyAndCertificate;
    this.authority = `${CERTIFICATE.exec(keyAndCertificate)?.[0]}\n`;
  }

  static async open(engagement: Engagement): Promise<Certificates> {
    const make = async (): Promise<string> => (await import('./issue.js')).createAuthority();
    return new Certificates(
      readFileSync(await privateFile(engagement, 'keys/ca.pem', make), 'utf8'),
    );
  }

  /** The path of a file with the authority's certificate alone, to give to a tool. */
  publish(engagement: Engagement): Promise<string> {
    return privateFile(engagement, 'ca.crt', async () => this.authority);
  }

  /** What to answer a tool's TLS hello with, as `target` and as any `alsoAddress`. */
  contextFor(target: Target, alsoAddress?: string): Promise<SecureContext> {
    const key = `${target.host} ${alsoAddress}`;
    const cached = this.#contexts.get(key);
    if (cached) return cached;
    if (this.#contexts.size >= MAX_CACHED) this.#contexts.clear();
    this.#issuer ??= import('./issue.js').then(({ issuerFor }) =>
      issuerFor(this.#keyAndCertificate, this.authority),
    );
    const context = this.#issuer.then(async (issue) =>
      createSecureContext({
        ...(await issue(target, alsoAddress)),
        minVersion: 'TLSv1',
        ciphers: `${DEFAULT_CIPHERS}:@SECLEVEL=0`,
      }),
    );
    this.#contexts.set(key, context);
    return context;
  }
}
