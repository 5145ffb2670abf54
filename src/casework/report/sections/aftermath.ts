import { counted } from '../../../base/text.js';
import type { Account } from '../model/report.js';
import { code, facts, grid, note, type Section, section, text } from './blocks.js';
import { notableEvents } from './conduct.js';
import { day } from './words.js';

const STATE = { open: 'Still there', removed: 'Removed', handed_over: 'For you to remove' };

export const cleanup = ({ cleanup }: Account): Section =>
  section(
    'Cleanup register',
    cleanup.length > 0
      ? text('The testers recorded these accounts, files and other changes on your systems.')
      : text('The testers recorded no accounts, files or other changes left on your systems.'),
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
    'Evidence and its destruction',
    text(
      'Evidence is kept encrypted, and is restricted until it has been redacted. Nothing restricted is printed here.',
      destroyed > 0
        ? `${counted(destroyed, 'item')} had been destroyed when this report was written.`
        : 'Nothing had been destroyed when this report was written.',
      'Closing the engagement produces a certificate of destruction.',
    ),
    facts({
      Restricted: `Destroyed when the engagement is closed, and by ${day(retention.restricted_until)} at the latest, unless a legal hold applies.`,
      Redacted: `Kept for ${counted(retention.redacted_tail_days, 'day')} after the engagement.`,
      Public: 'Kept.',
      'ROE and ledger': `Kept for ${counted(retention.ledger_years, 'year')}.`,
    }),
    notableEvents(custody),
  );

export const verification = ({ records, checkpoint }: Account): Section =>
  section(
    'How to verify this account',
    text(
      `This report was drawn from a ledger of ${counted(records, 'record')}. The signed checkpoint below commits to all of them: keep it, and any later change to those records can be detected.`,
    ),
    code(checkpoint.trimEnd()),
    text(
      'Ask for the proof bundle, and check it offline against your own public keys. That verifies the signatures and the ledger, and replays every allowed request against the ROE in force at the time.',
    ),
    code('remit-verify BUNDLE --signers YOUR-KEYS --checkpoint THIS-CHECKPOINT'),
    note(
      'The ledger covers only what went through Remit, and cannot show that nothing was sent by another route. The tester holds its key, so it is proof against rewriting only from the first checkpoint that you keep.',
    ),
  );
