import { counted } from '../../../base/text.js';
import { checkpointCode } from '../../../records/checkpoint-code.js';
import type { Account } from '../model/report.js';
import { code, grid, type Section, section, text } from './blocks.js';
import { notableEvents } from './conduct.js';
import { day } from './words.js';

const STATE = { open: 'Still there', removed: 'Removed', handed_over: 'For you to remove' };

export const cleanup = ({ cleanup }: Account): Section | null =>
  cleanup.length === 0
    ? null
    : section(
        'Cleanup register',
        text('The testers recorded these accounts, files and other changes on your systems.'),
        grid(
          ['ID', 'Host', 'Kind', 'What', 'State', 'Note'],
          cleanup.map(({ id, host, kind, what, state, note = '' }) => [
            id,
            { code: host },
            kind,
            what,
            STATE[state],
            note,
          ]),
        ),
      );

export const destruction = ({ rules: { retention }, custody, destroyed }: Account): Section =>
  section(
    'Evidence',
    text(
      `Raw evidence is kept encrypted. It is destroyed when the engagement is closed, and is due for destruction by ${day(retention.restricted_until)}, unless a legal hold applies.`,
      `Masked evidence is kept for ${counted(retention.redacted_tail_days, 'day')} after the engagement, and the signed rules and the ledger for ${counted(retention.ledger_years, 'year')}.`,
      destroyed && `${counted(destroyed, 'item')} had been destroyed when this report was written.`,
      'Closing the engagement produces a certificate of destruction.',
    ),
    notableEvents(custody),
  );

export const verification = ({ records, checkpoint }: Account): Section =>
  section(
    'How to verify this record',
    text(
      `This report was drawn from a ledger of ${counted(records, 'record')}. Keep the signed checkpoint below, and any later change to them can be detected. The ledger covers only what went through Remit, and the tester holds its key.`,
    ),
    code(checkpoint.trimEnd()),
    text('From paper, type these two lines instead. Capitals and spaces do not matter.'),
    code(checkpointCode(checkpoint)),
    text(
      'To check the signatures, and replay every allowed request against the rules, ask the testers for the proof bundle and remit-verify.html. Open that page in a browser, and give it the bundle, your public key and the checkpoint. Or put the checkpoint in a text file, and run:',
    ),
    code('remit-verify BUNDLE --signers YOUR-KEYS --checkpoint THAT-FILE'),
  );
