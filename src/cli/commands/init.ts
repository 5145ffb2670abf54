import { existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { AUTHORIZERS_TEMPLATE, roeTemplate } from '../../authoring/templates.js';
import { engagementAt } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { TYPES } from '../../policy/roe/schema.js';
import { quote } from '../../policy/scope/messages.js';
import { EXIT, print, printJson } from '../output.js';
import type { BountyFlags } from './renew.js';

interface Flags extends BountyFlags {
  readonly type?: string;
  readonly bounty?: string;
  readonly from?: string[];
  readonly attest?: string;
  readonly id?: string;
}

export async function init(flags: Flags, folder?: string): Promise<number> {
  const { bounty, type: asked = bounty === undefined ? 'web' : 'bounty' } = flags;
  const type = TYPES.find((each) => each === asked.toLowerCase());
  if (!type) throw new InputError(`--type ${quote(asked)} is not one of: ${TYPES.join(', ')}.`);
  const engagement = engagementAt(
    folder ?? flags.engagement ?? process.env.REMIT_ENGAGEMENT ?? '.',
  );
  if (statSync(engagement.folder, { throwIfNoEntry: false })?.isFile())
    throw new InputError(`${engagement.folder} is a file. Name a folder for the engagement.`);
  if (bounty !== undefined) {
    if (type !== 'bounty') throw new InputError('--bounty sets the type. Leave out --type.');
    if (flags.from ?? flags.attest)
      throw new InputError('--bounty imports and attests its file. Leave out --from and --attest.');
    return (await import('./init-bounty.js')).initBounty(engagement, flags, bounty);
  }
  if ((flags.key ?? flags.gpg ?? flags.signer) !== undefined && flags.attest === undefined)
    throw new InputError(
      '--key, --gpg and --signer go with --bounty or --attest. Otherwise use "remit sign".',
    );
  const template = roeTemplate(type, flags.id ?? basename(engagement.folder));
  if (flags.from)
    return (await import('./init-from.js')).initFrom(engagement, flags, flags.from, template);
  if ((flags.attest ?? flags.exclude ?? flags.answer) !== undefined)
    throw new InputError(
      '--attest, --exclude and --answer go with --from. Name the scope file with it.',
    );
  if (existsSync(engagement.roe)) {
    throw new InputError(`${engagement.roe} exists, and was left as it is. Name a new folder.`);
  }
  mkdirSync(engagement.folder, { recursive: true });
  writeFileSync(engagement.roe, template, { flag: 'wx' });
  if (!engagement.authorizers.some(existsSync))
    writeFileSync(engagement.authorizers[0], AUTHORIZERS_TEMPLATE);
  if (flags.json) {
    printJson({ folder: engagement.folder, type });
    return EXIT.yes;
  }
  print(
    `Started an engagement of type ${type} in ${engagement.folder}.`,
    'Fill in roe.yaml and allowed-authorizers there, then run "remit lint".',
  );
  return EXIT.yes;
}
