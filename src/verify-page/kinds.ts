// Tells the client's files apart by what they hold.
import { InputError } from '../base/errors.js';
import { decodeText } from '../base/text-file.js';
import { findCheckpoints } from '../verify/checkpoints.js';
import { Damaged } from '../verify/lines.js';
import { looksLikeLog } from '../verify/logs/read.js';
import { parseSigners } from '../verify/signers.js';
import { bytesOf, type Dropped, inputFile } from './files.js';

const START_BYTES = 65_536;
const MAX_SIGNERS_BYTES = 1024 * 1024;
const MAX_MAILBOX_BYTES = 128 * 1024 * 1024;
const BUNDLE = /^\s*\{.*"format":\s*"remit-(?:bundle|proof)"/;

export interface Sorted extends Dropped {
  readonly kind: 'bundle' | 'key' | 'checkpoint' | 'log' | 'damaged' | 'unused';
  /** Why it is damaged or not used. */
  readonly why?: string;
}

export const keyText = async (key: Dropped): Promise<{ name: string; text: string }> => ({
  name: key.name,
  text: decodeText(await bytesOf(key), key.name),
});

async function startOf(dropped: Dropped): Promise<Buffer> {
  let start = Buffer.alloc(0);
  try {
    for await (const chunk of inputFile(dropped).chunks) {
      start = Buffer.concat([start, chunk]);
      if (start.length >= START_BYTES) break;
    }
  } catch (error) {
    // Damage further on is for the verdict to report.
    if (start.length === 0) throw error;
  }
  return start;
}

async function kindOf(dropped: Dropped): Promise<Sorted['kind']> {
  const { name, file } = dropped;
  const start = await startOf(dropped);
  const text = new TextDecoder().decode(start).replaceAll('\0', '');
  if (BUNDLE.test(text)) return 'bundle';
  // A mailbox may quote a line of a log, and a request's path may hold a checkpoint.
  if (looksLikeLog(start, 0.5)) return 'log';
  if (file.size <= MAX_MAILBOX_BYTES && findCheckpoints(await bytesOf(dropped)).length > 0)
    return 'checkpoint';
  if (looksLikeLog(start)) return 'log';
  if (file.size <= MAX_SIGNERS_BYTES && /ssh-|ecdsa-|-----BEGIN|(?:[\dA-F]{4} *){10}/i.test(text)) {
    await parseSigners([await keyText(dropped)]);
    return 'key';
  }
  if (/^(?:PK\x03|%PDF)/.test(text)) {
    throw new InputError(
      `${name} is a document or a zip file. Unzip it, or paste its checkpoint as text.`,
    );
  }
  throw new InputError(`${name} is not a bundle, a public key, a checkpoint or a known log.`);
}

export async function sorted(dropped: Dropped): Promise<Sorted> {
  try {
    return { ...dropped, kind: await kindOf(dropped) };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return {
      ...dropped,
      kind: error instanceof Damaged ? 'damaged' : 'unused',
      why: error.message,
    };
  }
}
