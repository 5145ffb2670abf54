import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Engagement, exists, findEngagement } from '../base/engagement.js';
import { InputError } from '../base/errors.js';
import { jumpHostOf } from '../gate/network/jump-host.js';
import type { Common, GateFlags } from './options.js';

export function existingEngagement({ engagement: named }: Common): Engagement {
  const engagement = findEngagement(named);
  if (exists(engagement)) return engagement;
  throw new InputError(`There is no engagement at ${engagement.folder}. Name one with -C.`);
}

/** These words are shown and saved, so they hold no login. */
function routeWords(flag: string | undefined): string[] {
  const via = jumpHostOf(flag);
  if (flag?.includes('@')) {
    throw new InputError(
      "A login in --via would be saved in the client's files. Leave it out, and set REMIT_VIA to the whole URL where the client runs.",
    );
  }
  return via ? ['--via', via.name] : [];
}

/** The words that run a command of this very Remit, from any folder and with any PATH. */
export const ownCommand = (
  name: string,
  { folder }: Engagement,
  { resolver, hosts, via }: GateFlags,
): string[] => [
  process.execPath,
  fileURLToPath(new URL('./main.cjs', import.meta.url)),
  ...[name, '-C', folder],
  ...(resolver === undefined ? [] : ['--resolver', resolver]),
  ...(hosts === undefined ? [] : ['--hosts', resolve(hosts)]),
  ...routeWords(via),
];
