import { type Engagement, findEngagement } from '../../base/engagement.js';
import { InputError, messageOf } from '../../base/errors.js';
import { counted } from '../../base/text.js';
import { isStoreFault } from '../../ledger/store.js';
import { backUp } from '../../ledger/transfer/backup.js';
import { isEncrypted } from '../../ledger/transfer/encryption.js';
import { type Moved, moveStore } from '../../ledger/transfer/move.js';
import { printableName, SQLITE } from '../../ledger/transfer/places.js';
import { type Restored, restore as restoreBackup } from '../../ledger/transfer/restore.js';
import {
  backupPassphrase,
  passphraseFile,
  savedPassphrase,
} from '../../ledger/transfer/saved-passphrase.js';
import type { Common } from '../options.js';
import { EXIT, print, printJson, tell } from '../output.js';
import { askForNewPassphrase, readPassphrases } from '../passphrase.js';
import { withProgress } from '../progress.js';

const moveTo = (engagement: Engagement, place: string, named?: string): Promise<Moved> =>
  withProgress('Moving', (progress) => moveStore(engagement, place, { named, progress })).catch(
    (error: unknown) => {
      if (!isStoreFault(error) && !(error instanceof Error && 'syscall' in error)) throw error;
      throw new InputError(
        `The move did not finish (${messageOf(error)}). Nothing is lost: run "remit store move ${printableName(place)}" again.`,
      );
    },
  );

export async function move(flags: Common, place: string): Promise<number> {
  const named = process.env.REMIT_STORE || undefined;
  const moved = await moveTo(findEngagement(flags.engagement), place, named);
  const { outcome, from, to, records, root, notes } = moved;
  const shared = `${counted(records, 'record')}, Merkle root ${root}`;
  if (flags.json) printJson(moved);
  else if (outcome === 'stayed') print(`The ledger is in ${to}: ${shared}.`, ...notes);
  else {
    print(
      outcome === 'moved'
        ? `Moved the ledger from ${from} to ${to}.`
        : `This folder now uses the ledger in ${to}.`,
      `Verified there. Both stores share ${shared}.`,
      'The old store admits nothing, and its evidence is deleted. Start running gates again.',
      ...(from === SQLITE
        ? []
        : ["That database's own files and backups may still hold it, sealed."]),
      ...(named && printableName(named) !== to
        ? ['REMIT_STORE or --store names the old store. Stop setting it.']
        : []),
      ...notes,
    );
  }
  return EXIT.yes;
}

/** A new one is shown even to a script, whose machine may not outlast its backup. */
async function usualPassphrase(): Promise<string> {
  const known = savedPassphrase();
  const passphrase = backupPassphrase();
  if (passphrase !== known) {
    tell(
      `Made a passphrase for your backups, and saved it in ${passphraseFile()}:`,
      `  ${passphrase}`,
      'Put it in a password manager now. If this machine is lost, nothing else opens them.',
    );
  }
  return passphrase;
}

export async function backup(
  flags: Common & { out: string; passphrase?: boolean },
): Promise<number> {
  const ask = async (): Promise<string> => (await askForNewPassphrase(false))[0];
  const engagement = findEngagement(flags.engagement);
  const made = await backUp(engagement, flags.out, flags.passphrase ? ask : usualPassphrase);
  const passphrase_file = flags.passphrase ? null : passphraseFile();
  if (flags.json) printJson({ ...made, passphrase_file });
  else {
    print(
      `Wrote ${made.file}, as of ${made.time}.`,
      `${counted(made.records, 'record')}, Merkle root ${made.root}; ${counted(made.items, 'item')} (${made.restricted} restricted); ${counted(made.files, 'file')}.`,
      "It holds the engagement's keys and its evidence, encrypted.",
      passphrase_file
        ? `Its passphrase is in ${passphrase_file}. Keep a copy off this machine, apart from the backup.`
        : 'Remit has not saved its passphrase, and cannot restore it without.',
      'Destruction does not reach it, so delete it when the evidence is due to go.',
      ...made.skipped.map((path) => `Left out, as it is not a plain file: ${path}`),
    );
  }
  return EXIT.yes;
}

function restoredLines(folder: string, result: Restored): string[] {
  if (result.outcome !== 'restored') {
    const controlState =
      result.ahead > 0 ? `${counted(result.ahead, 'record')} ahead of` : 'level with';
    return [
      `The ledger in ${result.store} is sound, and ${controlState} the backup.`,
      result.outcome === 'files'
        ? `It was left as it is. The keys and files that ${folder} lacked are back.`
        : 'Nothing was changed. If keys or files are lost, --files-only brings back just those.',
    ];
  }
  const { as_of, records, root, restricted, destroyed, overdue, checked, aside, notes } = result;
  const doubt =
    checked.length > 0
      ? `Checked against the later ledger in ${checked.join(' and ')}.`
      : 'No sound later ledger is within reach, so some may have been destroyed since: see "remit evidence list".';
  return [
    `Restored ${folder} as of ${as_of}.`,
    `Verified ${counted(records, 'record')}, Merkle root ${root}.`,
    `${counted(restricted, 'restricted item')} came back, as of that time. ${doubt}`,
    ...(destroyed > 0
      ? [`Not brought back: ${counted(destroyed, 'item')} destroyed since the backup.`]
      : []),
    ...(overdue > 0 ? [`Locked, since their date has passed: ${counted(overdue, 'item')}.`] : []),
    ...(aside
      ? [`What was there is in ${aside}. Destruction does not reach it: delete it when you can.`]
      : []),
    ...notes,
    'The engagement is stopped, since a later stop, revocation or use of a cap may have been lost.',
    'Check with the client, then run "remit resume".',
  ];
}

export async function restore(
  flags: Common & { filesOnly?: boolean },
  file: string,
): Promise<number> {
  const engagement = findEngagement(flags.engagement);
  const named = process.env.REMIT_STORE || undefined;
  // The scratch ledger is in SQLite, wherever the restored one is to go.
  delete process.env.REMIT_STORE;
  const result = await restoreBackup(file, engagement, {
    named,
    filesOnly: flags.filesOnly,
    askPassphrase: async () => (await readPassphrases(['Passphrase'])).join(),
  });
  if (!(await isEncrypted(file))) {
    tell(
      `${file} is not encrypted, so anyone could have read or forged it. Check the ledger with "remit verify --checkpoint FILE", and make a new backup.`,
    );
  }
  if (flags.json) printJson(result);
  else print(...restoredLines(engagement.folder, result));
  if (result.outcome === 'restored') {
    const { to } = named ? await moveTo(engagement, named) : { to: 'SQLite' };
    if (!flags.json) print(`The ledger is in ${to}.`);
  }
  return result.outcome === 'current' ? EXIT.no : EXIT.yes;
}
