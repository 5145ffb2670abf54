import { archivedRoe, type Engagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { readText } from '../../base/text-file.js';
import type { Ledger } from '../../ledger/ledger.js';
import { Draft } from '../../policy/roe/draft.js';
import type { Roe } from '../../policy/roe/schema.js';
import type { Terms } from '../../policy/roe/terms.js';
import { extendScope } from '../../policy/scope/scope.js';

/** An ROE as it was signed, from the archive. */
export function signedDraft(engagement: Engagement, digest: string): Draft {
  const path = archivedRoe(engagement, digest);
  const draft = new Draft(path, readText(path));
  if (draft.digest === digest) return draft;
  throw new InputError(`${path} is not the ROE that was authorized. Restore it from a backup.`);
}

/** The ROE that was authorized last, even if it has since ended or `roe.yaml` has been edited. */
export function lastAuthorized(engagement: Engagement, ledger: Ledger): { roe: Roe; terms: Terms } {
  const record = ledger.control.findLast((each) => each.type === 'authorization');
  if (!record) throw new InputError('No ROE has been authorized here. Run "remit authorize".');
  const { roe, terms } = signedDraft(engagement, record.roe);
  const scope = extendScope(terms.scope, record.excluded_addresses, []);
  return { roe, terms: { ...terms, scope } };
}
