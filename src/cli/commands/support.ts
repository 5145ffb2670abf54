import { findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { addSupportingHost } from '../../control/controls.js';
import type { Common } from '../options.js';
import { EXIT, print, printJson } from '../output.js';

interface Flags extends Common {
  readonly reason: string;
  readonly resolvesTo?: string[];
}

export async function addSupport(flags: Flags, text: string): Promise<number> {
  if (flags.reason.trim() === '')
    throw new InputError('--reason is blank. The client will read it: say why the host is needed.');
  const host = await addSupportingHost(
    findEngagement(flags.engagement),
    text,
    flags.reason,
    flags.resolvesTo,
  );
  if (flags.json) printJson({ host });
  else
    print(
      `${host} is now a supporting host: for ordinary web use, and never to be tested. The ledger records that you added it.`,
    );
  return EXIT.yes;
}
