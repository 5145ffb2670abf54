import { findEngagement } from '../../base/engagement.js';
import { Certificates } from '../../doors/proxy/certificates.js';
import { requireEngagement } from '../../ledger/open.js';
import type { Common } from '../options.js';
import { EXIT, emit } from '../output.js';

export async function ca(flags: Common): Promise<number> {
  const engagement = findEngagement(flags.engagement);
  requireEngagement(engagement);
  emit((await Certificates.open(engagement)).authority, flags.out);
  return EXIT.yes;
}
