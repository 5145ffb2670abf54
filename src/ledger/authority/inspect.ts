// Reads all that a verification needs from an engagement's files. This is the slow, asynchronous
// half; policy/signatures/verify.ts is the pure one.
import { existsSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { authorizerLists, type Engagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { readText } from '../../base/text-file.js';
import { type Diagnostic, diagnosticOn } from '../../policy/roe/diagnostic.js';
import { Draft } from '../../policy/roe/draft.js';
import { fileFaults as faults, signatureFaults } from '../../policy/roe/messages.js';
import type { DiagnosticText } from '../../policy/scope/messages.js';
import { type AuthorizerList, parseAuthorizers } from '../../policy/signatures/authorizers.js';
import { checkSignature, ROE_NAMESPACE } from '../../policy/signatures/signature.js';
import type { Inspection } from '../../policy/signatures/verify.js';
import { publicKeysOf } from './public-keys.js';

const MAX_LIST_BYTES = 1024 * 1024;

/** Reads a file, or says why it could not be. */
function load<T>(path: string, missing: DiagnosticText, parse: () => T): T | Diagnostic {
  if (!existsSync(path)) return diagnosticOn(basename(path), 'error', missing);
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return diagnosticOn(basename(path), 'error', { message: 'cannot be read', fix: error.message });
  }
}

export function readAuthorizers(engagement: Engagement): AuthorizerList {
  const [path = engagement.authorizers[0], other] = authorizerLists(engagement);
  const name = basename(path);
  const list = other
    ? diagnosticOn(name, 'error', faults.twoLists)
    : load(path, faults.noList, () => parseAuthorizers(name, readText(path, MAX_LIST_BYTES)));
  return 'entries' in list ? list : { entries: [], digest: '', diagnostics: [list] };
}

export async function inspect(
  engagement: Engagement,
  { path = engagement.roe, fresh = false } = {},
): Promise<Inspection> {
  const draft = load(
    path,
    faults.noRoe(engagement.folder),
    () => new Draft(basename(path), readText(path)),
  );
  const signature = draft instanceof Draft && draft.roe.signature_block?.signature;
  const signedBy = signature
    ? await checkSignature(
        signature,
        draft.payload,
        ROE_NAMESPACE,
        publicKeysOf(engagement, { fresh }),
      )
    : signatureFaults.unsigned;
  return { draft, list: readAuthorizers(engagement), signedBy };
}

/** A value that changes whenever a file that `inspect` reads does. */
export function fileStamp({ roe, authorizers }: Engagement): string {
  let stamp = '';
  for (const path of [roe, ...authorizers]) {
    try {
      const stat = statSync(path, { throwIfNoEntry: false });
      stamp += stat ? `${stat.ino}:${stat.size}:${stat.ctimeMs} ` : '- ';
    } catch {
      stamp += '? ';
    }
  }
  return stamp;
}
