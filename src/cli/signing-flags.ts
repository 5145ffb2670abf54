import { resolve } from 'node:path';
import type { SignatureSource } from '../authoring/signing.js';
import type { Engagement } from '../base/engagement.js';
import { InputError } from '../base/errors.js';
import { quote } from '../policy/scope/messages.js';
import type { Common } from './options.js';

export interface SigningFlags extends Common, SignatureSource {
  readonly signer?: string;
  readonly payload?: boolean;
}

export function checkSigningFlags(flags: SigningFlags): void {
  const given = (['key', 'gpg', 'payload', 'signature'] as const).filter(
    (name) => flags[name] !== undefined,
  );
  if (given.length > 1)
    throw new InputError(`Give only one of ${given.map((name) => `--${name}`).join(' and ')}.`);
  if (flags.out !== undefined && !flags.payload) throw new InputError('--out goes with --payload.');
  if (flags.signer !== undefined && !/^[^\s@<>]+@[^\s@<>]+$/.test(flags.signer)) {
    throw new InputError(`--signer ${quote(flags.signer)} is not an email address.`);
  }
}

/** The payload must not be written over a file that it was made from. */
export function checkOut({ out }: SigningFlags, engagement: Engagement, ...others: string[]): void {
  const sources = [engagement.roe, ...engagement.authorizers, ...others];
  if (out !== undefined && sources.some((path) => resolve(path) === resolve(out))) {
    throw new InputError(`--out would write over ${out}. Name a new file, such as payload.json.`);
  }
}
