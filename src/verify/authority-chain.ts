// Which ROE was in force at each point of a ledger, judged by the `verify` that gates use.

import { isError } from '../policy/roe/diagnostic.js';
import { Draft } from '../policy/roe/draft.js';
import { signatureFaults } from '../policy/roe/messages.js';
import { permanentExclusions } from '../policy/roe/permanent.js';
import { parseAuthorizers, trustsKey } from '../policy/signatures/authorizers.js';
import type { Assurance } from '../policy/signatures/history.js';
import { checkSignature, isVerified, ROE_NAMESPACE } from '../policy/signatures/signature.js';
import { type Authorization, type Inspection, verify } from '../policy/signatures/verify.js';
import type { ControlState } from '../records/control-state.js';
import type { AuthorizationEvent, LedgerRecord } from '../records/events.js';
import type { RoeLookup } from './format.js';
import { KeyNeeded, type Signers } from './signers.js';

/** The client's keys; or `pinned`, the ledger's own list; or null where the client gave none. */
export type Trusted = Signers | 'pinned' | null;

export interface RoeSummary {
  readonly digest: string;
  readonly engagement_id: string;
  readonly assurance: Assurance;
  readonly signer: string;
  readonly key: string;
  readonly attests: { readonly file: string; readonly sha256: string } | null;
  /** The record that first put it in force, and its time. */
  readonly index: number;
  readonly time: string;
}

export class AuthorityChain {
  readonly roes: RoeSummary[] = [];
  readonly #findRoe: RoeLookup;
  readonly #trusted: Trusted;
  #current: { inspection: Inspection; time: number } | null = null;

  constructor(findRoe: RoeLookup, trusted: Trusted) {
    this.#findRoe = findRoe;
    this.#trusted = trusted;
  }

  /** Puts a record's ROE in force, or says what is wrong with it. `before` is what preceded it. */
  async follow(
    record: LedgerRecord<AuthorizationEvent>,
    before: ControlState,
  ): Promise<string | null> {
    this.#current = null;
    const packed = await this.#findRoe(record.roe);
    if (!packed) return 'its text is missing';
    const draft = new Draft('the ROE', packed.text);
    if (draft.digest !== record.roe) return 'its text was changed';
    const { signature, signer = '', attests } = draft.roe.signature_block ?? {};
    const client = this.#trusted === 'pinned' ? null : this.#trusted;
    if (!attests && !this.#trusted) {
      throw new KeyNeeded(
        `The ROE says that ${signer} signed it. To check that, give your own copy of their public key: --signers FILE`,
      );
    }
    const keys = [...(client?.armored ?? []), packed.public_key ?? ''];
    const signedBy = signature
      ? await checkSignature(signature, draft.payload, ROE_NAMESPACE, keys)
      : signatureFaults.unsigned;
    if (!isVerified(signedBy)) return signedBy.message;
    const time = Date.parse(record.time);
    // An attested ROE is the operator's word, whatever keys the client holds.
    const own = attests ? null : client?.list;
    if (own && !trustsKey(own.entries, signer, signedBy, ROE_NAMESPACE, time))
      return `it is signed with the key ${signedBy.key}, which --signers does not give for ${signer}`;
    const list = own ?? parseAuthorizers('', before.lists.at(-1)?.lines.join('\n') ?? '');
    const inspection = { draft, list, signedBy };
    const { authorization, diagnostics } = verify(inspection, before, time);
    if (!authorization) return diagnostics.find(isError)?.message ?? 'it does not verify';
    const { digest, assurance, roe } = authorization;
    const named = {
      engagement_id: roe.engagement_id as string,
      assurance,
      signer,
      key: signedBy.key,
    };
    for (const field of ['engagement_id', 'assurance', 'signer', 'key'] as const) {
      if (record[field] !== named[field]) return `the record misstates its ${field}`;
    }
    if (JSON.stringify(record.permanent) !== JSON.stringify(permanentExclusions(roe)))
      return 'the record misstates its permanent exclusions';
    this.#current = { inspection, time };
    if (this.roes.at(-1)?.digest !== digest) {
      const { index } = record;
      this.roes.push({ digest, ...named, attests: attests ?? null, index, time: record.time });
    }
    return null;
  }

  /** The ROE in force, or why there is none. A revocation ends one. */
  inForce(controlState: ControlState): Authorization | string {
    if (!this.#current) return 'No ROE that verifies was in force.';
    const { authorization, diagnostics } = verify(
      this.#current.inspection,
      controlState,
      this.#current.time,
    );
    return authorization ?? `No ROE was in force: ${diagnostics.find(isError)?.message}.`;
  }
}
