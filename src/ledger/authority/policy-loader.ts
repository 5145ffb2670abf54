import { Draft } from '../../policy/roe/draft.js';
import type { Engagement } from '../../base/engagement.js';
import { fileStamp, type Inspection, inspect } from '../../policy/signatures/inspect.js';
import { chainFaults, listFaults } from '../../policy/roe/messages.js';
import { inOneLine, isError, type Remark, remarkOn } from '../../policy/roe/diagnostic.js';
import type { Terms } from '../../policy/roe/terms.js';
import { type Authorization, verify } from '../../policy/signatures/verify.js';
import type { ControlEvent, LedgerRecord } from '../../records/events.js';
import type { Ledger } from '../ledger.js';
import { type Standing, standingFacts, standingOf } from '../../records/control-state.js';
import type { Facts, Unauthorized } from '../../policy/scope/decide.js';
import { codeOf } from '../../base/errors.js';
import type { Note } from '../../policy/scope/messages.js';
import { extendScope } from '../../policy/scope/scope.js';
import { type Adoption, adoptAuthority, lastChangeOfAuthority } from './adoption.js';

/** What a gate goes by at one moment. A new object whenever the files or the standing change. */
export interface Warrant {
  readonly terms: Terms | Unauthorized;
  readonly authorization: Authorization | null;
  readonly standing: Standing;
  readonly facts: Omit<Facts, 'now'>;
}

/** Joins what the engagement's files say to what its ledger has settled. */
export class Mandate {
  readonly #engagement: Engagement;
  #ledger: Ledger | null = null;
  #adoption: Adoption | null = null;
  /** How many control records there were when none was last found to be new authority. */
  #followed = -1;
  #stamp: string | null = null;
  #inspection: Inspection | null = null;
  #cache: { warrant: Warrant; records: number } | null = null;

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

  warrant(control: readonly LedgerRecord<ControlEvent>[]): Warrant {
    if (this.#cache?.records !== control.length) {
      const standing = standingOf(control);
      const fault = this.#adoption?.fault;
      const force = fault
        ? { terms: { unauthorized: fault }, authorization: null }
        : inForce(this.#inspection as Inspection, standing);
      const warrant = { ...force, standing, facts: factsOf(standing, force.terms) };
      this.#cache = { warrant, records: control.length };
    }
    return this.#cache.warrant;
  }
}

function factsOf(standing: Standing, terms: Warrant['terms']): Warrant['facts'] {
  const live = [...standing.listeners].filter(([, pid]) => isRunning(pid));
  return {
    ...standingFacts(standing, 'caps' in terms ? terms.caps.bytes : 0),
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
  standing: Standing,
): Pick<Warrant, 'terms' | 'authorization'> {
  const refuse = (remark: Remark): Pick<Warrant, 'terms' | 'authorization'> => ({
    terms: { unauthorized: inOneLine(remark) },
    authorization: null,
  });
  const about = (file: string, note: Note): Remark => remarkOn(file, 'error', note);
  const { draft, list } = inspection;
  const record = standing.authorized.at(-1);
  const current = draft instanceof Draft && record?.roe === draft.digest ? record : null;
  const time = current ? Date.parse(current.time) : Date.now();
  const { authorization, remarks } = verify(inspection, standing, time);
  if (!authorization) return refuse(remarks.find(isError) as Remark);

  const { terms } = authorization;
  if (!current) {
    if (time <= terms.window.end) return refuse(about('roe.yaml', chainFaults.notAuthorized));
    // It can never be authorized, and "expired" says why. No clock can fall within this window.
    const window = { start: terms.window.end + 1, end: terms.window.end };
    return { terms: { ...terms, window }, authorization: null };
  }
  if (standing.lists.at(-1)?.digest !== list.digest) {
    return refuse(about('allowed-authorizers', listFaults.unpinned));
  }
  if (current.key !== authorization.seal.key)
    return refuse(about('roe.yaml', chainFaults.notAuthorized));
  const added =
    authorization.roe.operator_may_add_supporting_hosts === false ? [] : standing.supporting;
  const scope = extendScope(terms.scope, Object.fromEntries(standing.excludedAddresses), added);
  return { terms: { ...terms, scope }, authorization };
}
