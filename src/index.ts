// The library. The gate and the store are loaded only when an engagement is opened.

import { findEngagement } from './base/engagement.js';
import { InputError } from './base/errors.js';
import { plainLines } from './base/text-file.js';
import type { OpenOptions, Remit } from './doors/library/handle.js';
import { inOneLine } from './policy/roe/diagnostic.js';
import { Draft } from './policy/roe/draft.js';
import type { Policy } from './policy/scope/decide.js';

export { isToolRefusal, RefusedError } from './doors/library/refusal.js';
export { untrusted } from './doors/toolbox/untrusted.js';
export { decide } from './policy/scope/decide.js';
export { parseTarget } from './policy/scope/target.js';
export { verifyConsistency, verifyInclusion } from './records/merkle.js';

/**
 * Compiles an ROE's text for `decide`, without verifying its signature, as `check --roe` does.
 * Throws if any part of it is not understood.
 */
export function readDraft(text: string, name = 'roe.yaml'): { policy: Policy } {
  const draft = new Draft(name, plainLines(text));
  if (draft.unreadable.length > 0) throw new InputError(draft.unreadable.map(inOneLine).join('\n'));
  return { policy: draft.terms };
}

/**
 * Opens the engagement in `folder`, or else the one that the `remit` command would find. With no ROE
 * in force it still opens, and then refuses every call with the reason.
 */
export async function openEngagement(folder?: string, options: OpenOptions = {}): Promise<Remit> {
  if (folder !== undefined && typeof folder !== 'string')
    throw new InputError("Give the engagement's folder first, and then the options.");
  const engagement = findEngagement(folder);
  const { openHandle } = await import('./doors/library/handle.js');
  return openHandle(engagement, options);
}
