import type { Engagement } from '../../base/engagement.js';
import { codeOf } from '../../base/errors.js';
import { machineName } from '../../base/machine.js';
import { type Diagnostic, diagnosticOn, inOneLine, isError } from '../../policy/roe/diagnostic.js';
import { Draft } from '../../policy/roe/draft.js';
import { chainFaults, listFaults } from '../../policy/roe/messages.js';
import type { Terms } from '../../policy/roe/terms.js';
import type { Facts, Unauthorized } from '../../policy/scope/decide.js';
import type { DiagnosticText } from '../../policy/scope/messages.js';
import { extendScope } from '../../policy/scope/scope.js';
import type { Inspection } from '../../policy/signatures/verify.js';
import { type Authorization, verify } from '../../policy/signatures/verify.js';
import {
  type ControlState,
  controlFacts,
  controlStateOf,
  listenersOn,
} from '../../records/control-state.js';
import type { ControlEvent, LedgerRecord } from '../../records/events.js';
import type { Ledger } from '../ledger.js';
import { type Adoption, adoptAuthority, lastChangeOfAuthority } from './adoption.js';
import { fileStamp, inspect } from './inspect.js';

/** What a gate goes by at one moment. A new object whenever the files or the standing change. */
export interface PolicySnapshot {
  readonly terms: Terms | Unauthorized;
  readonly authorization: Authorization | null;
  readonly controlState: ControlState;
  readonly facts: Omit<Facts, 'now'>;
}

/** Joins what the engagement's files say to what its ledger has settled. */
export class PolicyLoader {
  readonly #engagement: Engagement;
  #ledger: Ledger | null = null;
  #adoption: Adoption | null = null;
  /** How many control records there were when none was last found to be new authority. */
  #followed = -1;
  #stamp: string | null = null;
  #inspection: Inspection | null = null;
  #cache: { snapshot: PolicySnapshot; records: number } | null = null;

  constructor(engagement: Engagement) {
    this.#engagement = engagement;
  }

  /** From now on, a reload first takes up what other machines have authorized in this ledger. */
  follow(ledger: Ledger | null): this {
    this.#ledger = ledger;
    return this;
  }

  /** Whether the files, or the authority in the ledger, have changed since they were read. */
  get stale(): boolean {
    const ledger = this.#ledger;
    if (ledger && ledger.control.length !== this.#followed) {
      if (lastChangeOfAuthority(ledger) !== this.#adoption?.upTo) return true;
      this.#followed = ledger.control.length;
    }
    return fileStamp(this.#engagement) !== this.#stamp;
  }

  async reload(): Promise<void> {
    const adoption = this.#ledger && (await adoptAuthority(this.#engagement, this.#ledger));
    const stamp = fileStamp(this.#engagement);
    this.#inspection = await inspect(this.#engagement);
    this.#stamp = stamp;
    this.#adoption = adoption;
    this.#cache = null;
  }

  snapshot(control: readonly LedgerRecord<ControlEvent>[]): PolicySnapshot {
    if (this.#cache?.records !== control.length) {
      const controlState = controlStateOf(control);
      const fault = this.#adoption?.fault;
      const force = fault
        ? { terms: { unauthorized: fault }, authorization: null }
        : inForce(this.#inspection as Inspection, controlState);
      const snapshot = { ...force, controlState, facts: factsOf(controlState, force.terms) };
      this.#cache = { snapshot, records: control.length };
    }
    return this.#cache.snapshot;
  }
}

function factsOf(
  controlState: ControlState,
  terms: PolicySnapshot['terms'],
): PolicySnapshot['facts'] {
  const { listeners } = listenersOn(controlState, machineName());
  const live = [...listeners].filter(([, pid]) => isRunning(pid));
  return {
    ...controlFacts(controlState, 'caps' in terms ? terms.caps.bytes : 0),
    listeners: new Set(live.map(([port]) => port)),
  };
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

function inForce(
  inspection: Inspection,
  controlState: ControlState,
): Pick<PolicySnapshot, 'terms' | 'authorization'> {
  const refuse = (diagnostic: Diagnostic): Pick<PolicySnapshot, 'terms' | 'authorization'> => ({
    terms: { unauthorized: inOneLine(diagnostic) },
    authorization: null,
  });
  const about = (file: string, note: DiagnosticText): Diagnostic =>
    diagnosticOn(file, 'error', note);
  if (controlState.closed) {
    const { message, fix } = chainFaults.ended(controlState.closed.time);
    const unauthorized = `${message.replace(/^t/, 'T')}. ${fix}`;
    return { terms: { unauthorized, closed: true }, authorization: null };
  }
  const { draft, list } = inspection;
  const record = controlState.authorized.at(-1);
  const current = draft instanceof Draft && record?.roe === draft.digest ? record : null;
  const time = current ? Date.parse(current.time) : Date.now();
  const { authorization, diagnostics } = verify(inspection, controlState, time);
  if (!authorization) return refuse(diagnostics.find(isError) as Diagnostic);

  const { terms } = authorization;
  if (!current) {
    if (time <= terms.window.end) return refuse(about('roe.yaml', chainFaults.notAuthorized));
    // It can never be authorized, and "expired" says why. No clock can fall within this window.
    const window = { start: terms.window.end + 1, end: terms.window.end };
    return { terms: { ...terms, window }, authorization: null };
  }
  if (controlState.lists.at(-1)?.digest !== list.digest) {
    return refuse(about('allowed-authorizers', listFaults.unpinned));
  }
  if (current.key !== authorization.signedBy.key)
    return refuse(about('roe.yaml', chainFaults.notAuthorized));
  const added =
    authorization.roe.operator_may_add_supporting_hosts === false ? [] : controlState.supporting;
  const scope = extendScope(terms.scope, Object.fromEntries(controlState.excludedAddresses), added);
  return { terms: { ...terms, scope }, authorization };
}
