import { createPrivateKey } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync } from 'node:fs';
import { join as pathTo } from 'node:path';
import { type Engagement, engagementAt } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { machineName } from '../../base/machine.js';
import { counted, table } from '../../base/text.js';
import { anchorAt, saveAnchor } from '../../ledger/authority/anchor.js';
import { archiveShared, installAuthority } from '../../ledger/authority/install.js';
import { keepFirst } from '../../ledger/keys.js';
import { hasLedger, openPostgres, pointerPath, withoutPassword } from '../../ledger/location.js';
import { LedgerReader } from '../../ledger/reader.js';
import { CheckpointSigner } from '../../records/checkpoint.js';
import { controlStateOf } from '../../records/control-state.js';
import type { Common } from '../options.js';
import { EXIT, print, printJson, tell } from '../output.js';
import { readPassphrases } from '../passphrase.js';
import { withProgress } from '../progress.js';
import { type Invite, readInvite } from '../team/invite-file.js';
import { type Vetted, vet } from '../team/vet.js';
import { readSigners } from '../verifier/files.js';
import { atDatabase } from './store-team.js';

function requireVacant({ folder, private: own }: Engagement, { keys }: Invite): void {
  const hasKeys = Object.keys(keys).some((name) => existsSync(pathTo(own, 'keys', name)));
  if (hasLedger(own) || hasKeys)
    throw new InputError(
      `${folder} has a ledger already. Name another folder: remit join FILE DIR`,
    );
}

/** Gives where files that were there already have been archived. */
async function furnish(
  engagement: Engagement,
  invite: Invite,
  url: string,
  { control, roes, inForce }: Vetted,
): Promise<string[]> {
  mkdirSync(engagement.folder, { recursive: true });
  mkdirSync(engagement.private, { recursive: true, mode: 0o700 });
  chmodSync(engagement.private, 0o700);
  // First, so that a folder left half made can never start a ledger of its own.
  const pointer = { url, ledger: invite.store.ledger };
  keepFirst(pointerPath(engagement.private), `${JSON.stringify(pointer, null, 2)}\n`);
  await archiveShared(engagement, roes);
  const displaced = installAuthority(
    engagement,
    inForce.text,
    controlStateOf([]),
    controlStateOf(control),
  );
  saveAnchor(engagement, anchorAt(control, inForce.record.index));
  for (const [name, content] of Object.entries(invite.keys))
    keepFirst(pathTo(engagement.private, 'keys', name), content);
  return displaced;
}

export async function join(
  flags: Common & { signers?: string[] },
  file: string,
  folder = flags.engagement,
): Promise<number> {
  const signers = flags.signers && (await readSigners(flags.signers));
  const invite = await readInvite(file, async () => (await readPassphrases(['Passphrase'])).join());
  if (folder !== undefined) requireVacant(engagementAt(folder), invite);
  const url = process.env.REMIT_STORE || invite.store.url;
  const vetted = await atDatabase(url, async () => {
    const signer = new CheckpointSigner(createPrivateKey(invite.keys['ledger.pem']));
    const store = await openPostgres(url, invite.store.ledger, { signer });
    return withProgress('Verifying', (progress) =>
      vet(new LedgerReader(store), invite, signers, progress),
    ).finally(() => store.close());
  });
  if (typeof vetted === 'string') {
    tell(vetted, 'Not joined, and nothing was written.');
    if (flags.json) printJson({ joined: false, message: vetted });
    return EXIT.no;
  }
  const { engagement_id: id, roe, assurance, signer, key } = vetted.inForce.record;
  const engagement = engagementAt(folder ?? id.toLowerCase().replace(/^\W|[^\w.-]/g, '_'));
  requireVacant(engagement, invite);
  const store = withoutPassword(url);
  for (const path of await furnish(engagement, invite, store, vetted))
    tell(`A file that was in the way is kept as ${path}.`);
  const machine = machineName();
  if (flags.json) {
    const facts = { engagement_id: id, roe_digest: roe, assurance, signer, key, store, machine };
    printJson({ joined: true, folder: engagement.folder, ...facts, records: vetted.records });
    return EXIT.yes;
  }
  const rows = [
    ['Assurance', `${assurance} by ${signer}`],
    ['Key', `${key}${signers ? ', which --signers gives' : ''}`],
    ['ROE', roe],
    ['Ledger', `${counted(vetted.records, 'record')} verified, in ${store}`],
    ['Machine', machine],
  ];
  print(`Joined ${id} in ${engagement.folder}.`, ...table(rows).map((line) => `  ${line}`));
  if (!signers) print(`That key came with the invite. Compare it with the one that ${signer} has.`);
  print(`Delete ${file}: it holds the engagement's keys.`);
  return EXIT.yes;
}
