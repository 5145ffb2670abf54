// Puts on record that a target was found, or why it goes untested. None of it allows or refuses
// traffic. src/casework/report/coverage.ts reads it back.

import { InputError } from '../base/errors.js';
import type { Gate } from '../gate/gate.js';
import type { Admission } from '../gate/permit.js';
import { isHostName } from '../policy/scope/domain.js';
import { quote } from '../policy/scope/messages.js';
import { parseTarget } from '../policy/scope/target.js';
import { SKIP_REASONS, type SkipEvent, type SkipReason } from '../records/skip-events.js';

const MAX_NOTE = 500;

/** The record of one skip. A URL stands for its host. Throws an `InputError` for bad input. */
export function skipEvent(
  text: string,
  reason: string,
  by: SkipEvent['by'],
  note?: string,
): SkipEvent {
  const target = parseTarget(text);
  if (target.kind === 'malformed' || (target.kind === 'name' && !isHostName(target.host))) {
    throw new InputError(`${quote(text)} is not one host. Write a name, an address or a URL.`);
  }
  if (!SKIP_REASONS.includes(reason as SkipReason)) {
    throw new InputError(
      `--reason ${quote(reason)} is not one of: ${SKIP_REASONS.join(', ')}. Remit records refusals itself.`,
    );
  }
  if (note && note.length > MAX_NOTE) {
    throw new InputError(`The note is longer than ${MAX_NOTE} characters. Shorten it.`);
  }
  return { type: 'skip', host: target.host, reason: reason as SkipReason, by, note };
}

/**
 * Records a target that was found, and sends nothing. The gate's answer makes it pending, or skipped
 * under the refusal's reason. `skip` says why one that is allowed will not be tested.
 */
export async function recordDiscovery(
  gate: Gate,
  text: string,
  skip?: { readonly reason: SkipReason; readonly note?: string; readonly by?: SkipEvent['by'] },
): Promise<Admission> {
  const admission = await gate.admit({ target: parseTarget(text) }, { once: text });
  if (skip && admission.allowed) {
    await gate.state.record(skipEvent(text, skip.reason, skip.by ?? 'remit', skip.note));
  }
  return admission;
}
