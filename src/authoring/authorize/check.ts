import type { Engagement } from '../../base/engagement.js';
import { inspect } from '../../ledger/authority/inspect.js';
import { unreached } from '../../ledger/outbox/checkpoints.js';
import { type Diagnostic, diagnosticOn, isError } from '../../policy/roe/diagnostic.js';
import { Draft } from '../../policy/roe/draft.js';
import { chainFaults, lintFaults, listFaults } from '../../policy/roe/messages.js';
import type { ValueDiagnostic } from '../../policy/scope/scope.js';
import type { Consent } from '../../policy/signatures/list-change.js';
import type { Inspection } from '../../policy/signatures/verify.js';
import { type Authorization, ownerMismatch, verify } from '../../policy/signatures/verify.js';
import type { ControlState } from '../../records/control-state.js';
import { checkAttested } from './attestation.js';
import { consentTo } from './cosignatures.js';

export interface Check {
  readonly inspection: Inspection;
  readonly controlState: ControlState;
  readonly diagnostics: Diagnostic[];
  /** To a change of the authorizer list, if there is one. */
  readonly consent: Consent | null;
  /** Null if any diagnostic is an error. */
  readonly authorization: Authorization | null;
}

/** Every fault of the ROE at `path`, its signature and the authorizer list, all at once. */
export async function checkAll(
  engagement: Engagement,
  path: string,
  controlState: ControlState,
  now: number,
): Promise<Check> {
  const inspection = await inspect(engagement, { path, fresh: true });
  const { draft, list } = inspection;
  const verified = verify(inspection, controlState, now);
  const all = [...verified.diagnostics];
  if (draft instanceof Draft) {
    const problems = [...windowAndOwner(draft, now), ...checkAttested(engagement, draft.roe)];
    for (const recipient of unreached(draft.roe, engagement.private))
      problems.push({
        ...lintFaults.unreached(recipient),
        severity: 'error',
        at: ['checkpoints_to'],
      });
    for (const diagnostic of draft.lint()) all.push(diagnostic);
    all.push(...problems.map((problem) => draft.file.locate(problem)));
  }
  let consent: Consent | null = null;
  const pinned = controlState.lists.at(-1);
  if (pinned && pinned.digest !== list.digest && !list.diagnostics.some(isError)) {
    consent = await consentTo(engagement, controlState, list);
    const { counted, enough } = consent;
    if (!enough)
      all.push(
        diagnosticOn(
          'allowed-authorizers',
          'error',
          listFaults.changed(Math.min(counted.length, 1)),
        ),
      );
  }
  const diagnostics = [
    ...new Map(all.map((diagnostic) => [JSON.stringify(diagnostic), diagnostic])).values(),
  ];
  // What has no line comes last: after an edit, "the signature does not match" is the cause.
  const lineOf = ({ line }: Diagnostic): number => line ?? Number.MAX_SAFE_INTEGER;
  diagnostics.sort((a, b) => b.file.localeCompare(a.file) || lineOf(a) - lineOf(b));
  const authorization = diagnostics.some(isError) ? null : verified.authorization;
  return { inspection, controlState, diagnostics, consent, authorization };
}

function windowAndOwner({ roe, terms: { window } }: Draft, now: number): ValueDiagnostic[] {
  const problems: ValueDiagnostic[] = [];
  if (Number.isFinite(window.end) && now > window.end) {
    problems.push({
      ...chainFaults.closed(window.end),
      severity: 'error',
      at: ['time_window', 'end'],
    });
  } else if (Number.isFinite(window.start) && now < window.start) {
    problems.push({
      ...chainFaults.notOpen(window.start),
      severity: 'warning',
      at: ['time_window', 'start'],
    });
  }
  const mismatch = ownerMismatch(roe);
  if (mismatch) problems.push({ ...mismatch, severity: 'warning', at: ['asset_owner'] });
  return problems;
}
