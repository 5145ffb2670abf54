import { findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import {
  readControlState,
  revoke as record,
  roeToRevoke,
  signerToRevoke,
} from '../../control/controls.js';
import type { Common } from '../options.js';
import { confirm, EXIT, print, printJson, tell } from '../output.js';

interface Flags extends Common {
  readonly signer?: string;
  readonly reason: string;
}

export async function revoke(flags: Flags, digest?: string): Promise<number> {
  if (digest !== undefined && flags.signer !== undefined)
    throw new InputError('Revoke an ROE or a signer, one at a time.');
  const engagement = findEngagement(flags.engagement);
  const controlState = await readControlState(engagement);
  const revoked =
    flags.signer === undefined
      ? [roeToRevoke(controlState, digest)]
      : signerToRevoke(controlState, flags.signer);
  const what = flags.signer === undefined ? `the ROE ${revoked.join()}` : revoked.join(' and ');
  if (!(await confirm(`Revoke ${what}? This cannot be undone.`, flags.yes))) {
    tell('Nothing was revoked.');
    return EXIT.no;
  }
  const index = await record(engagement, revoked, flags.reason);
  if (flags.json) printJson({ revoked, index });
  else print(`Revoked ${what} (record ${index}).`);
  return EXIT.yes;
}
