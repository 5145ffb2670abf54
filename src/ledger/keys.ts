import { createPrivateKey, generateKeyPairSync, hash, randomBytes } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { codeOf } from '../base/errors.js';
import { CheckpointSigner } from '../records/checkpoint.js';

/** Writes a private file unless it exists. Of two processes that race, both read the winner's. */
export function keepFirst(path: string, content: string | Buffer): string {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${randomBytes(6).toString('hex')}`;
  try {
    writeFileSync(draft, content, { mode: 0o600, flush: true });
    linkSync(draft, path);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  } finally {
    rmSync(draft, { force: true });
  }
  return readFileSync(path, 'utf8');
}

/** The keys that sign a ledger's checkpoints, salt its digests and seal its attachments. */
export class LedgerKeys {
  readonly signer: CheckpointSigner;
  readonly vault: Buffer;
  readonly #secret: string;
  readonly #labels: string;

  /** With `create`, makes whichever is missing. */
  constructor(folder: string, create: boolean) {
    const load = (name: string, make: () => string): string => {
      const path = join(folder, name);
      return create && !existsSync(path) ? keepFirst(path, make()) : readFileSync(path, 'utf8');
    };
    const pem = load('ledger.pem', () =>
      String(generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' })),
    );
    this.signer = new CheckpointSigner(createPrivateKey(pem));
    this.#labels = join(folder, 'labels');
    this.#secret = load('salt', () => randomBytes(32).toString('hex'));
    this.vault = Buffer.from(
      load('vault', () => randomBytes(32).toString('hex')),
      'hex',
    );
  }

  /** Each record has its own salt, so that one value can be disclosed without the others. */
  digest(index: number, value: string): string {
    return hash('sha256', this.#saltOf(index) + value, 'base64');
  }

  digestOfBytes(index: number, bytes: Buffer): string {
    return this.digest(index, hash('sha256', bytes));
  }

  /**
   * The key of the labels that stand for secrets, made at need with `create`. With it a guess could
   * be checked against a label, so it lasts only as long as the secrets themselves.
   */
  labelKey(create: boolean): string | null {
    if (existsSync(this.#labels)) return readFileSync(this.#labels, 'utf8');
    return create ? keepFirst(this.#labels, randomBytes(32).toString('hex')) : null;
  }

  destroyLabelKey(): void {
    rmSync(this.#labels, { force: true });
  }

  #saltOf(index: number): string {
    return hash('sha256', `${this.#secret}:${index}`);
  }
}
