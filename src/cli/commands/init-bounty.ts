import { appendFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, parse } from 'node:path';
import { draftText } from '../../authoring/import/import.js';
import { AUTHORIZERS_TEMPLATE, withDefaultRules } from '../../authoring/templates.js';
import type { Engagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import type { Data } from '../../policy/roe/roe-file.js';
import { keepBasis, PENDING } from '../programme-files.js';
import { importWithAnswers } from '../questions.js';
import { checkSigningFlags } from '../signing-flags.js';
import { attestProgramme, type BountyFlags, windowFor } from './renew.js';

/** A programme names no signer. This address stands for it, and can never receive mail. */
const PROGRAMME = 'programme@bounty.invalid';

export async function initBounty(
  engagement: Engagement,
  flags: BountyFlags & { readonly id?: string },
  file: string,
): Promise<number> {
  checkSigningFlags(flags);
  if (existsSync(engagement.roe)) {
    throw new InputError(
      `${engagement.roe} exists, and was left as it is. Update it with "remit renew ${file}", or name a new folder.`,
    );
  }
  const imported = await importWithAnswers([file], flags);
  const { roe, programme } = imported;
  if (imported.fates.length === 0)
    throw new InputError(`${file} holds no entries. Save the programme's scope in it.`);
  const name = programme?.name ?? parse(file).name;
  const authorizer = {
    name,
    email: PROGRAMME,
    organization: programme?.name,
    ...(roe.authorizer as Data),
  };
  const text = draftText({
    ...withDefaultRules(roe),
    engagement_id: flags.id ?? roe.engagement_id ?? programme?.name ?? basename(engagement.folder),
    type: 'bounty',
    authorizer,
    time_window: windowFor(imported, file),
  });
  mkdirSync(engagement.folder, { recursive: true });
  keepBasis(engagement, PENDING, imported);
  const heading = `# Imported from a bounty programme. After an edit, "remit renew FILE" attests it again.\n`;
  writeFileSync(engagement.roe, text.replace(/^(?:#.*\n)*/, heading), { flag: 'wx' });
  const list = engagement.authorizers.find(existsSync);
  appendFileSync(
    list ?? engagement.authorizers[0],
    `${list ? '' : AUTHORIZERS_TEMPLATE}\n${authorizer.email}\n`,
  );
  return attestProgramme(engagement, flags, file, imported);
}
