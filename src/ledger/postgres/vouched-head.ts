// How far holders of an engagement's keys have written its ledger. Each of their commits leaves a
// meter with the ledger's head and a digest of all its control records, under an HMAC. So nobody
// else can add a record, or change, move or hide a control record, without that showing.
import { createHmac, hash, timingSafeEqual } from 'node:crypto';
import { type CheckpointSigner, openCheckpoint } from '../../records/checkpoint.js';
import { isControl, type LedgerRecord } from '../../records/events.js';
import { Frontier } from '../../records/merkle.js';
import { type Head, type Row, type Store, scanRows } from '../store.js';

export const VOUCHER = 'voucher';

export interface Vouched {
  readonly head: Head;
  /** Of every control record, in order. */
  readonly digest: string;
}

export const NOTHING: Vouched = {
  head: { size: 0, frontier: Buffer.alloc(0), last: '', time: 0 },
  digest: '',
};

export const digestAfter = (digest: string, { index, leaf }: Row): string =>
  hash('sha256', `${digest} ${index} ${leaf}`);

export const headText = ({ size, frontier, last, time }: Head): string =>
  `${size} ${frontier.toString('base64')} ${time} ${last}`;

const macOf = (key: Buffer, text: string): Buffer =>
  createHmac('sha256', key).update(text).digest();

export function voucherFor(key: Buffer, { head, digest }: Vouched): string {
  const text = `${digest} ${headText(head)}`;
  return `${macOf(key, text).toString('hex')} ${text}`;
}

/** Null unless it was made with this key. */
export function openVoucher(key: Buffer, voucher: string | null): Vouched | null {
  const [, mac, text = ''] = /^([0-9a-f]{64}) (.*)$/.exec(voucher ?? '') ?? [];
  if (!mac || !timingSafeEqual(Buffer.from(mac, 'hex'), macOf(key, text))) return null;
  const [digest = '', size, frontier = '', time, ...last] = text.split(' ');
  const head = { size: Number(size), frontier: Buffer.from(frontier, 'base64') };
  return { digest, head: { ...head, last: last.join(' '), time: Number(time) } };
}

export function recordIn({ leaf }: Row): LedgerRecord | null {
  try {
    return JSON.parse(leaf) as LedgerRecord | null;
  } catch {
    return null;
  }
}

/** Carries `start` forward over the records that follow on from it, while they are `wanted`. */
async function follow(
  store: Store,
  start: Vouched,
  wanted: (record: LedgerRecord) => boolean,
): Promise<Vouched> {
  const tree = new Frontier(start.head.size, start.head.frontier);
  let [{ last, time }, digest] = [start.head, start.digest];
  scan: for await (const rows of scanRows(store, tree.size)) {
    for (const row of rows) {
      const record = recordIn(row);
      const inPlace = record?.index === tree.size && row.index === tree.size;
      if (!inPlace || record.prev !== last || !wanted(record)) break scan;
      last = tree.appendRecord(row.leaf);
      time = Date.parse(record.time) || time;
      if (isControl(record)) digest = digestAfter(digest, row);
    }
  }
  return { head: { size: tree.size, frontier: tree.pack(), last, time }, digest };
}

/** A checkpoint vouches too, at the cost of reading all that it covers. Null if it does not agree. */
export async function toLastCheckpoint(
  store: Store,
  start: Vouched,
  { verifierKey }: CheckpointSigner,
): Promise<Vouched | null> {
  const stored = await store.lastCheckpoint();
  if (!stored || stored.size <= start.head.size) return start;
  const checkpoint = openCheckpoint(stored.note, verifierKey);
  if (typeof checkpoint === 'string' || checkpoint.size !== stored.size) return null;
  const reached = await follow(store, start, ({ index }) => index < checkpoint.size);
  const { size, frontier } = reached.head;
  return new Frontier(size, frontier).root().equals(checkpoint.root) ? reached : null;
}

/** The only control records that Remit 0.1 wrote without a checkpoint. None is a person's act. */
const UNCHECKPOINTED = new Set(['approval_used', 'cap_reached', 'distress', 'proposal']);

/** Remit 0.1 left no voucher, so a gate that was killed has left up to a second of unsigned records. */
export async function overOldTail(store: Store, start: Vouched): Promise<Vouched | null> {
  const [first] = await store.rows({ from: 0, limit: 1 });
  const genesis = first && recordIn(first);
  if (genesis?.type !== 'genesis' || genesis.format !== 1) return null;
  return follow(store, start, (record) => !isControl(record) || UNCHECKPOINTED.has(record.type));
}
