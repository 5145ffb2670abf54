import { chmodSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Engagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { adoptAuthority } from '../../ledger/authority/adoption.js';
import { anchorAt, saveAnchor } from '../../ledger/authority/anchor.js';
import {
  type AuthorizationRecord,
  factsOf,
  saveRecord,
} from '../../ledger/authority/authorization-record.js';
import { archiveShared, installRoe } from '../../ledger/authority/install.js';
import { retentionTerms } from '../../ledger/authority/retention-terms.js';
import { packAuthority, type SharedRoe } from '../../ledger/authority/shared-authority.js';
import { type Ledger, operatorName, type Transaction } from '../../ledger/ledger.js';
import { withLedger } from '../../ledger/open.js';
import { isError } from '../../policy/roe/diagnostic.js';
import { Draft } from '../../policy/roe/draft.js';
import { permanentExclusions } from '../../policy/roe/permanent.js';
import { linesOf } from '../../policy/signatures/list-change.js';
import { requireSoundClock } from '../../records/clock.js';
import { type ControlState, controlStateOf } from '../../records/control-state.js';
import { type Check, checkAll } from './check.js';
import { type NameResolver, resolveExclusions } from './exclusion-addresses.js';
import { asSoleLedger } from './sole-ledger.js';

export interface AuthorizeOptions {
  readonly resolver: NameResolver;
  /** A signed amendment kept beside the ROE. If it passes, it becomes `roe.yaml`. */
  readonly file?: string | undefined;
  /** Lifts the stop in the same transaction, for this reason. */
  readonly resume?: string | undefined;
}

export interface Authorized {
  readonly record: AuthorizationRecord;
  /** Where the record was written. */
  readonly path: string;
  readonly stopped: boolean;
}

/** Checks the whole chain of authority, records the outcome, and on success puts the ROE in force. */
export function authorize(engagement: Engagement, options: AuthorizeOptions): Promise<Authorized> {
  const path = resolve(options.file ?? engagement.roe);
  return asSoleLedger(engagement, path, () => authorizeFile(engagement, path, options));
}

function authorizeFile(
  engagement: Engagement,
  path: string,
  options: AuthorizeOptions,
): Promise<Authorized> {
  const { resolver } = options;
  return withLedger(engagement, async (ledger) => {
    const { fault, displaced } = await adoptAuthority(engagement, ledger);
    if (fault) throw new InputError(fault);
    if (displaced.length > 0)
      throw new InputError(
        'Another machine amended the engagement first, so nothing was authorized. "remit amend" starts from the ROE that is now in force.',
      );
    requireSoundClock(ledger);
    // Gates go by a database's clock, and a signature was dated by a machine's.
    const now = Math.max(Date.now(), ledger.now);
    const check = await checkAll(engagement, path, controlStateOf(ledger.control), now);
    const { inspection, diagnostics, authorization } = check;
    const draft =
      inspection.draft instanceof Draft && inspection.draft.file.data ? inspection.draft : null;
    let excluded: Record<string, string[]> = {};
    if (authorization && draft) {
      const { addresses, problems } = await resolveExclusions(authorization, resolver, ledger);
      excluded = addresses;
      diagnostics.push(...problems.map((problem) => draft.file.locate(problem)));
      await archiveShared(engagement, [{ authorization, text: draft.file.text }]);
    }
    const errors = diagnostics.filter(isError);
    const [index, time] = await ledger.write((tx) => {
      if (!authorization || !draft) {
        const refused = { roe: draft?.digest ?? null, errors: errors.length };
        return [tx.append({ type: 'authorization_refused', ...refused }), tx.time] as const;
      }
      const { text } = draft.file;
      const index = putInForce(
        ledger,
        tx,
        check,
        { authorization, text },
        excluded,
        options.resume,
      );
      if (path !== engagement.roe) installRoe(engagement, text, check.controlState);
      return [index, tx.time] as const;
    });
    if (authorization) {
      rmSync(engagement.cosignatures, { force: true });
      saveAnchor(engagement, anchorAt(ledger.control, index));
    }
    chmodSync(engagement.private, 0o700);

    const record: AuthorizationRecord = {
      authorized: authorization !== null,
      checked_at: time,
      operator: operatorName(),
      ...factsOf(inspection, draft),
      assurance: authorization?.assurance ?? null,
      excluded_addresses: excluded,
      errors,
      warnings: diagnostics.filter((diagnostic) => !isError(diagnostic)),
      ledger_index: index,
      checkpoint: await ledger.checkpoint(),
    };
    return {
      record,
      path: saveRecord(engagement, record),
      stopped: controlStateOf(ledger.control).stop !== null,
    };
  });
}

function putInForce(
  ledger: Ledger,
  tx: Transaction,
  { controlState, inspection: { list }, consent }: Check,
  { authorization, text }: Pick<SharedRoe, 'authorization' | 'text'>,
  excluded: Record<string, string[]>,
  resume: string | undefined,
): number {
  const { digest, roe, assurance, signer, signedBy, terms } = authorization;
  const marks = (each: ControlState): string =>
    [
      each.authorized.at(-1)?.roe,
      each.lists.at(-1)?.digest,
      each.revoked.size,
      each.closed?.time,
      resume && each.stop?.index,
      resume && each.pause?.index,
      resume && each.stopping?.index,
    ].join();
  const latest = controlStateOf(ledger.control);
  if (marks(latest) !== marks(controlState)) {
    throw new InputError(
      'Someone authorized, revoked or stopped while this was checked. Run it again.',
    );
  }
  if (latest.lists.at(-1)?.digest !== list.digest) {
    tx.append(
      {
        type: 'authorizers',
        digest: list.digest,
        lines: linesOf(list),
        signatures: consent?.counted ?? [],
      },
      consent?.keys.length ? packAuthority({ keys: consent.keys }) : undefined,
    );
  }
  const index = tx.append(
    {
      type: 'authorization',
      roe: digest,
      engagement_id: roe.engagement_id as string,
      assurance,
      signer,
      key: signedBy.key,
      authorizers: list.digest,
      excluded_addresses: excluded,
      permanent: permanentExclusions(roe),
      retention: retentionTerms(terms),
    },
    packAuthority({ text, keys: signedBy.publicKey ? [signedBy.publicKey] : [] }),
  );
  if (resume !== undefined) tx.append({ type: 'resume', why: resume });
  return index;
}
