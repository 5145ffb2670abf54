import { findEngagement } from '../../base/engagement.js';
import { counted } from '../../base/text.js';
import { withLedger } from '../../ledger/open.js';
import type { Common } from '../options.js';
import { EXIT, emit, print } from '../output.js';

export async function checkpoint(flags: Common): Promise<number> {
  const note = await withLedger(findEngagement(flags.engagement), (ledger) => ledger.checkpoint());
  emit(note, flags.out, true);
  if (flags.out !== undefined) {
    print(
      `${flags.out} covers ${counted(Number(note.split('\n')[1]), 'record')}. Send it to the client now: it proves most in their hands.`,
    );
  }
  return EXIT.yes;
}
