// Writes a bundle, or the proof of one record. Neither reads an attachment or a private key.

import { existsSync } from 'node:fs';
import { archivedRoe, type Engagement } from '../base/engagement.js';
import { InputError } from '../base/errors.js';
import { readText } from '../base/text-file.js';
import { publicKeysOf } from '../ledger/authority/public-keys.js';
import type { LedgerReader, RawRecord } from '../ledger/reader.js';
import { Draft } from '../policy/roe/draft.js';
import { checkSignature, isVerified, ROE_NAMESPACE } from '../policy/signatures/signature.js';
import { type Checkpoint, openCheckpoint } from '../records/checkpoint.js';
import type { LedgerRecord } from '../records/events.js';
import { InclusionPaths, leafHash, verifyInclusion } from '../records/merkle.js';
import { opening, type PackedRoe, type RoeLookup, VERSION } from '../verify/format.js';
import { keyIn } from '../verify/source.js';

export interface Packing {
  readonly ledger: LedgerReader;
  readonly findRoe: RoeLookup;
  /** A checkpoint of this ledger. Nothing later than it is packed. */
  readonly note: string;
  readonly progress?: ((done: number, total: number) => void) | undefined;
}

/** The ROEs that an engagement has archived. */
export const roeLookupOf =
  (engagement: Engagement): RoeLookup =>
  async (roe) => {
    const path = archivedRoe(engagement, roe);
    if (!/^[0-9a-f]{64}$/.test(roe) || !existsSync(path)) return undefined;
    const text = readText(path);
    if (!text.includes('PGP')) return { roe, text };
    const draft = new Draft(path, text);
    const signature = draft.roe.signature_block?.signature ?? '';
    const signedBy = await checkSignature(
      signature,
      draft.payload,
      ROE_NAMESPACE,
      publicKeysOf(engagement, { fresh: false }),
    );
    return { roe, text, public_key: (isVerified(signedBy) && signedBy.publicKey) || undefined };
  };

async function checkpointOf({ ledger, note }: Packing): Promise<Checkpoint> {
  const [first] = await ledger.page(0, 1);
  const checkpoint = openCheckpoint(note, keyIn(first?.leaf) ?? '');
  if (typeof checkpoint !== 'string') return checkpoint;
  throw new InputError(
    'That is not a checkpoint of this ledger. Use one that "remit checkpoint" wrote.',
  );
}

async function roesOf(records: readonly LedgerRecord[], findRoe: RoeLookup): Promise<PackedRoe[]> {
  const roes: PackedRoe[] = [];
  for (const digest of new Set(
    records.flatMap((each) => (each.type === 'authorization' ? each.roe : [])),
  )) {
    const packed = await findRoe(digest);
    if (!packed)
      throw new InputError(`.remit/roes/${digest}.yaml is missing. Restore it from a backup.`);
    roes.push(packed);
  }
  return roes;
}

async function* covered({ ledger, progress }: Packing, size: number): AsyncGenerator<RawRecord[]> {
  let done = 0;
  for await (const rows of ledger.scan(0)) {
    const page = rows.filter(({ index }) => index < size);
    yield page;
    done += page.length;
    progress?.(done, size);
    if (page.length < rows.length) return;
  }
}

/** A bundle's text, a piece at a time. */
export async function* bundleText(packing: Packing): AsyncGenerator<string> {
  const { ledger, findRoe, note } = packing;
  const { size } = await checkpointOf(packing);
  const authorized = await ledger.recordsOfType('authorization');
  const roes = await roesOf(
    authorized.filter(({ index }) => index < size),
    findRoe,
  );
  yield opening(
    { format: 'remit-bundle', version: VERSION, checkpoint: note, roes: roes.length },
    roes,
  );
  for await (const rows of covered(packing, size))
    yield rows.map(({ leaf }) => `${leaf}\n`).join('');
}

/** The records that this one rests on: its authority, and any added host or approval that it used. */
async function groundsOf(ledger: LedgerReader, record: LedgerRecord): Promise<LedgerRecord[]> {
  const earlier = async <Type extends LedgerRecord['type']>(...types: Type[]) =>
    (await ledger.recordsOfType(...types)).filter(({ index }) => index <= record.index);
  const grounds: LedgerRecord[] = [record, ...(await earlier('genesis', 'clock_correction'))];
  const authorization = (await earlier('authorization')).at(-1);
  const lists = (await earlier('authorizers')).filter(
    ({ index }) => index < (authorization?.index ?? 0),
  );
  if (authorization) grounds.push(authorization, ...lists.slice(-1));
  const source =
    record.type === 'capture' && record.of < record.index && (await ledger.recordAt(record.of));
  if (source) return [...grounds, ...(await groundsOf(ledger, source))];
  if (record.type !== 'decision') return grounds;
  const bare = (name: string | null): string | undefined => name?.replace(/:\d+$/, '');
  const names = [record.host, ...(record.also ?? [])].map(bare);
  grounds.push(...(await earlier('support')).filter(({ host }) => names.includes(bare(host))));
  if (record.approval === undefined) return grounds;
  const answers = await earlier('approval', 'approval_used');
  const wanted = new Set(
    answers
      .filter(
        (each) => each.index === record.approval || (record.also && each.type === 'approval_used'),
      )
      .map(({ proposal }) => proposal),
  );
  return [
    ...grounds,
    ...(await earlier('approver')),
    ...(await earlier('proposal')).filter(({ index }) => wanted.has(index)),
    ...answers.filter(({ proposal }) => wanted.has(proposal)),
  ];
}

/** The proof of one record. */
export async function proofText(packing: Packing, index: number): Promise<string> {
  const { ledger, findRoe, note } = packing;
  const { size, root } = await checkpointOf(packing);
  const record = index < size ? await ledger.recordAt(index) : null;
  if (!record)
    throw new InputError(
      `The checkpoint covers records 0 to ${size - 1}, and not ${index}. "remit log" lists them.`,
    );
  const grounds = await groundsOf(ledger, record);
  const wanted = new Set(grounds.map((each) => each.index));
  const paths = new InclusionPaths([...wanted], size);
  const rows: RawRecord[] = [];
  for await (const page of covered(packing, size)) {
    for (const row of page) {
      paths.append(leafHash(row.leaf));
      if (wanted.has(row.index)) rows.push(row);
    }
  }
  const inclusion: Record<number, string[]> = {};
  for (const { index: at, leaf } of rows) {
    if (!verifyInclusion(at, size, leafHash(leaf), paths.of(at), root))
      throw new InputError(
        'The ledger does not agree with the checkpoint. "remit verify" says where.',
      );
    inclusion[at] = paths.of(at).map((node) => node.toString('base64'));
  }
  const roes = await roesOf(grounds, findRoe);
  const head = { version: VERSION, checkpoint: note, roes: roes.length, index, inclusion } as const;
  return (
    opening({ format: 'remit-proof', ...head }, roes) + rows.map(({ leaf }) => `${leaf}\n`).join('')
  );
}
