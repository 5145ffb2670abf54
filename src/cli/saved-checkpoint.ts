import { readText } from '../base/text-file.js';
import type { SavedCheckpoint } from '../verify/verify-ledger.js';

/** A checkpoint as mail or an editor may have left it, or the one in an authorization record. */
export function readCheckpoint(name: string): SavedCheckpoint {
  let text = readText(name).trim();
  try {
    text = String(JSON.parse(text).checkpoint).trim();
  } catch {
    // It is a note, or else verification will say that it is not.
  }
  return { name, note: `${text.replace(/[ \t]+$/gm, '')}\n` };
}
