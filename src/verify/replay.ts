// Decides every admitted request again, by the ROE and the control records that came before it.

import { InputError } from '../base/errors.js';
import { roeCharges } from '../policy/roe/charges.js';
import { wantsReason } from '../policy/roe/run-reason.js';
import type { Terms } from '../policy/roe/terms.js';
import { decide, type Facts } from '../policy/scope/decide.js';
import { isHostName } from '../policy/scope/domain.js';
import { partsToApprove } from '../policy/scope/gating.js';
import { portSuffix } from '../policy/scope/ports.js';
import type { Role } from '../policy/scope/reach.js';
import type { Request } from '../policy/scope/request.js';
import { extendScope } from '../policy/scope/scope.js';
import { parseAuthority } from '../policy/scope/target.js';
import type { Trust } from '../policy/signatures/approvers.js';
import { type AuthorizerList, parseAuthorizers } from '../policy/signatures/authorizers.js';
import type { Correction } from '../records/clock.js';
import {
  type ControlState,
  controlFacts,
  controlStateOf,
  graceStop,
} from '../records/control-state.js';
import {
  type ControlEvent,
  type DecisionEvent,
  FORMAT,
  isControl,
  type LedgerRecord,
  RECORD_TYPES,
} from '../records/events.js';
import { AuthorityChain, type RoeSummary, type Trusted } from './authority-chain.js';
import { type Fault, MAX_FAULTS } from './faults.js';
import type { RoeLookup } from './format.js';
import { Marks } from './marks.js';
import type { PeakSummary } from './peaks.js';
import { RateReplay, tooFast } from './rates.js';
import { recordedRequest } from './recorded-request.js';
import { SpentApprovals } from './spent-approvals.js';

type Decided = LedgerRecord<DecisionEvent>;

/** A correction of the clock, which is the operator's word. */
export interface SetBack extends Pick<Correction, 'index' | 'from' | 'time' | 'operator' | 'why'> {
  /** Whether the window had ended by the earlier date, and had not by the corrected one. */
  readonly reopened: boolean;
  /** How many lookups, connections and requests were let through after it. */
  admitted_after: number;
}

export interface Replayed {
  readonly roes: readonly RoeSummary[];
  /** Allowed lookups, connections and requests that Remit carried. */
  readonly admitted: number;
  /** Those of them that the replay found within the ROE. */
  readonly within: number;
  /** Questions that were answered with yes, where Remit carried nothing. */
  readonly advised: number;
  readonly refused: number;
  /** Records that failed the replay. Only the first are listed as faults. */
  readonly failed: number;
  readonly approvals: number;
  /** Those of them made with a key that the operator enrolled, since the ROE named no approver. */
  readonly operator_approvals: number;
  readonly added_hosts: readonly { index: number; host: string; why: string }[];
  readonly clock_corrections: readonly SetBack[];
  /** Each time that a gate found the ROE or the ledger tampered with. */
  readonly integrity_alerts: readonly { index: number; message: string }[];
  /** Connections that were carried without being read. */
  readonly unopened: number;
  /** Those that came sooner than a rate allows. */
  readonly too_fast: number;
  readonly peaks: PeakSummary;
  readonly from: string | null;
  readonly to: string | null;
  readonly closed: boolean;
}

interface Force {
  readonly terms: Terms;
  readonly trust: Trust & { authorization: NonNullable<Trust['authorization']> };
  readonly facts: Omit<Facts, 'now' | 'approval'>;
  readonly stopping: ControlState['stopping'];
}

/** In place of a cause that an earlier fault has given. */
const AGAIN = 'again';
const TYPES = new Set(RECORD_TYPES);
/** Control records that no verdict here depends on. */
const IDLE = new Set(['listen', 'unlisten', 'stop_notified']);

export class Replay {
  readonly faults: Fault[] = [];
  readonly #trusted: Trusted;
  readonly #chain: AuthorityChain;
  readonly #control: LedgerRecord<ControlEvent>[] = [];
  readonly #approvals = new SpentApprovals();
  readonly #operatorApprovals = new Set<number | undefined>();
  readonly #setBacks: SetBack[] = [];
  readonly #integrityAlerts: { index: number; message: string }[] = [];
  readonly #carried = new Marks();
  readonly #runs = new Marks();
  readonly #rates = new RateReplay();
  /** The meters that a fault names. Later records that are too fast for one are only counted. */
  readonly #exceeded = new Set<string>();
  readonly #counts = {
    admitted: 0,
    within: 0,
    advised: 0,
    refused: 0,
    failed: 0,
    unopened: 0,
    too_fast: 0,
  };
  /** What requests are judged by, or why none may pass. Null once a control record outdates it. */
  #force: Force | string | null = null;
  /** The last authorization failed, and that one fault stands for all that followed it. */
  #baseless = false;
  #towardsCap = 0;
  #from: string | null = null;
  #to: string | null = null;
  #now = Number.NEGATIVE_INFINITY;

  constructor(findRoe: RoeLookup, trusted: Trusted) {
    this.#trusted = trusted;
    this.#chain = new AuthorityChain(findRoe, trusted);
  }

  /** Takes records in order. It gives a promise only where there is something to wait for. */
  follow(record: LedgerRecord): Promise<void> | undefined {
    try {
      // a. Time goes back only at a recorded correction of the clock.
      this.#keepTime(record);
      // b. An ROE is unchanged, is signed with a trusted key, and supersedes the one before it.
      if (record.type === 'authorization')
        return this.#authorize(record).catch((error) => this.#unreadable(record, error));
      // c. What was allowed is decided again, under the ROE, stops, approvals and rates of that moment.
      if (record.type === 'decision') this.#decision(record);
      // d. A capture is of something that was allowed, and every record is of a known type.
      else this.#other(record);
    } catch (error) {
      this.#unreadable(record, error);
    }
    return undefined;
  }

  get summary(): Replayed {
    const added = this.#control.filter((record) => record.type === 'support');
    return {
      roes: this.#chain.roes,
      ...this.#counts,
      approvals: this.#approvals.relied.size,
      operator_approvals: this.#operatorApprovals.size,
      added_hosts: added.map(({ index, host, why }) => ({ index, host, why })),
      clock_corrections: this.#setBacks,
      integrity_alerts: this.#integrityAlerts,
      peaks: this.#rates.peaks,
      from: this.#from,
      to: this.#to,
      closed: this.#control.some(({ type }) => type === 'close'),
    };
  }

  #keepTime(record: LedgerRecord): void {
    if (record.type === 'clock_correction') this.#setBack(record);
    if (record.time === this.#to) return;
    const now = Date.parse(record.time);
    // Any other spelling could be read differently by another program. This throws on no time.
    if (new Date(now).toISOString() !== record.time) throw new RangeError('not a time');
    if (now < this.#now) {
      this.#fail('time', record, `is dated ${record.time}, before the record that it follows.`);
      this.#rates.restart();
    }
    this.#now = now;
    this.#from ??= record.time;
    this.#to = record.time;
  }

  /** The one place where time may go back. It must not understate how far. */
  #setBack(record: Correction): void {
    const { index, from, time, operator, why } = record;
    if (new Date(from).toISOString() !== from) throw new RangeError('not a time');
    if (Date.parse(from) < this.#now || from <= time)
      this.#fail('time', record, 'misstates the time from which it set the clock back.');
    const authorization = this.#chain.inForce(controlStateOf(this.#control));
    const end = typeof authorization === 'string' ? Number.NaN : authorization.terms.window.end;
    const reopened = Date.parse(time) <= end && end < Date.parse(from);
    this.#setBacks.push({ index, from, time, operator, why, reopened, admitted_after: 0 });
    this.#now = Date.parse(time);
    this.#rates.restart();
    if (this.#from && time < this.#from) this.#from = time;
  }

  async #authorize(record: LedgerRecord & { type: 'authorization' }): Promise<void> {
    this.#force = null;
    this.#baseless = true;
    if (record.roe !== this.#chain.roes.at(-1)?.digest) this.#rates.restart();
    const fault = await this.#chain.follow(record, controlStateOf(this.#control));
    this.#control.push(record);
    this.#baseless = fault !== null;
    if (fault)
      this.#fail(
        'authority',
        record,
        `puts ROE ${record.roe.slice(0, 12)} in force, but ${fault}.`,
      );
  }

  #other(record: LedgerRecord): void {
    if (record.type === 'genesis' && record.format > FORMAT)
      throw new InputError('The ledger was written by a newer Remit. Upgrade to verify it.');
    if (!TYPES.has(record.type)) {
      this.#fail('unreadable', record, 'is of a type that this Remit does not know. Upgrade.');
    } else if (record.type === 'alert' && record.kind === 'integrity') {
      this.#integrityAlerts.push({ index: record.index, message: record.message });
    } else if (record.type === 'run') {
      if (!record.refused) this.#run(record);
    } else if (record.type === 'capture') {
      if (!(record.kind === 'command' ? this.#runs : this.#carried).has(record.of))
        this.#fail(
          'capture',
          record,
          `is a capture of record ${record.of}, which allowed nothing.`,
        );
    } else if (record.type === 'support' && !isOneHost(record.host)) {
      this.#fail('replay', record, `adds ${record.host} as a supporting host: it is not one host.`);
    } else if (isControl(record) && !IDLE.has(record.type)) {
      // Throws here, and not at some later request, if the record is misshapen.
      controlStateOf([record]);
      this.#approvals.note(record);
      // The gates that wrote format 1 forgot a host's spent burst when they slowed it.
      const [first] = this.#control;
      if (record.type === 'distress' && first?.type === 'genesis' && first.format === 1)
        this.#rates.restartHost(record.host);
      this.#control.push(record);
      this.#force = null;
    }
  }

  #run(record: LedgerRecord & { type: 'run' }): void {
    this.#runs.add(record.index);
    if (this.#baseless) return;
    this.#force ??= this.#forceOf(controlStateOf(this.#control));
    // A run may begin during a pause, so the ROE is asked for even where nothing may pass.
    const authorization =
      typeof this.#force === 'string'
        ? this.#chain.inForce(controlStateOf(this.#control))
        : this.#force.trust.authorization;
    if (typeof authorization !== 'string' && wantsReason(authorization.roe, record))
      this.#fail('replay', record, 'starts a run without the reason that the ROE requires.');
  }

  #decision(record: Decided): void {
    const { reason, role, scope_ref, stage } = record;
    if (reason !== 'ok' && role === undefined && scope_ref === undefined) {
      this.#counts.refused++;
      return;
    }
    this.#counts[stage === 'ask' ? 'advised' : 'admitted']++;
    if (stage !== 'ask') {
      this.#carried.add(record.index);
      for (const each of this.#setBacks) each.admitted_after++;
    }
    if (stage === 'passthrough' || stage === 'stream' || stage === 'callback')
      this.#counts.unopened++;
    if (this.#baseless) return;
    this.#force ??= this.#forceOf(controlStateOf(this.#control));
    const why = typeof this.#force === 'string' ? this.#force : this.#cause(record, this.#force);
    if (why === null && stage !== 'ask') this.#counts.within++;
    if (why === null) return;
    if (why === AGAIN) return void this.#counts.failed++;
    const place = `${record.host}${portSuffix(record)}${record.path ?? ''}`;
    this.#fail('replay', record, `allowed ${place} at ${record.time}, and should not have. ${why}`);
  }

  #forceOf(controlState: ControlState): Force | string {
    if (controlState.closed)
      return `The engagement was closed by record ${controlState.closed.index}.`;
    if (controlState.stop) return `Testing was stopped by record ${controlState.stop.index}.`;
    if (controlState.pause) return `Testing was paused by record ${controlState.pause.index}.`;
    const authorization = this.#chain.inForce(controlState);
    if (typeof authorization === 'string') return authorization;
    const { roe, terms } = authorization;
    const added = roe.operator_may_add_supporting_hosts === false ? [] : controlState.supporting;
    // An approver whom a signed ROE names without a key is known by the client's keys alone.
    const client =
      this.#trusted !== 'pinned' && authorization.assurance === 'signed' && this.#trusted;
    const lists = client
      ? [{ digest: client.list.digest, lines: linesFor(client.list, controlState) }]
      : controlState.lists;
    return {
      terms: {
        ...terms,
        scope: extendScope(terms.scope, Object.fromEntries(controlState.excludedAddresses), added),
      },
      trust: { control: this.#control, authorization, history: { ...controlState, lists } },
      facts: controlFacts(controlState, terms.caps.bytes),
      stopping: controlState.stopping,
    };
  }

  #cause(record: Decided, { terms, trust, facts, stopping }: Force): string | null {
    if (graceStop(stopping, this.#now, record.run) !== undefined)
      return `Testing was stopping by record ${stopping?.index}, and it had no grace.`;
    const request = recordedRequest(record, () => [
      ...this.#approvals.words,
      ...terms.conduct.preapproved,
      ...terms.scope.included.rules.flatMap(({ hosts }) => ('id' in hosts ? hosts.id : [])),
    ]);
    if (!request) return 'Remit writes no such record.';
    if (record.roe !== trust.authorization.digest) return 'It names an ROE that was not in force.';
    const claims = record.approval !== undefined;
    if (
      claims &&
      !this.#approvals.standBehind(
        record,
        partsToApprove(terms.conduct, request),
        trust,
        terms.conduct,
      )
    )
      return `It rests on record ${record.approval}, which is no approval of it by a trusted key, or had ended.`;
    if (claims && !trust.authorization.roe.approvers?.length)
      this.#operatorApprovals.add(record.approval);
    const approval = claims ? 'approved' : undefined;
    // V8 is many times slower where keys are added after a spread.
    const decision = decide(terms, request, { now: this.#now, approval, ...facts });
    if (!decision.allowed) return `The ROE refuses it (${decision.reason}): ${decision.message}`;
    const { reason, role, stage, advisory = false, host, scope_ref: ref } = record;
    if (reason !== 'ok' || role !== decision.role || advisory !== (stage === 'ask'))
      return 'It misstates what was decided.';
    const action = record.action.endsWith('…') ? record.action.slice(0, -2) : `${record.action}::`;
    const refers = host?.endsWith('…') || ref?.startsWith(`${host}::${action}`);
    if (!refers || !ref?.endsWith(`::${record.time}`))
      return 'Its scope_ref is for another request.';
    const cap = terms.caps.requests;
    const counts = role === 'target' && stage === 'request' && Number.isFinite(cap);
    if (counts && ++this.#towardsCap > cap) return `The ROE's cap of ${cap} requests was spent.`;
    return this.#tooFast(request, decision.role, terms);
  }

  #tooFast(request: Request, role: Role, terms: Terms): string | null {
    const spent = this.#rates.spend(request, roeCharges(request, role, terms), this.#now);
    if (!spent) return null;
    this.#counts.too_fast++;
    if (this.#exceeded.has(spent.meter) || this.#exceeded.size >= MAX_FAULTS) return AGAIN;
    this.#exceeded.add(spent.meter);
    return tooFast(spent);
  }

  #unreadable(record: LedgerRecord, error: unknown): void {
    if (error instanceof InputError) throw error;
    this.#fail('unreadable', record, 'is not one that Remit writes.');
  }

  #fail(kind: Fault['kind'], { index }: LedgerRecord, text: string): void {
    if (this.faults.at(-1)?.first !== index) this.#counts.failed++;
    if (this.faults.length >= MAX_FAULTS) return;
    const message = `Record ${index} ${text}`.slice(0, 2000);
    this.faults.push({ kind, first: index, last: index, message });
  }
}

/** A key that the client gave bare is anyone's, so the ledger's list says which approver it is. */
function linesFor({ entries }: AuthorizerList, { lists }: ControlState): string[] {
  const pinned = parseAuthorizers('', lists.at(-1)?.lines.join('\n') ?? '').entries;
  return entries
    .flatMap((entry) => {
      const named = pinned.filter(({ key }) => key === entry.key);
      return entry.principals.join() === '*' && named.length > 0 ? named : entry;
    })
    .map(({ line }) => line);
}

function isOneHost(text: string): boolean {
  const target = parseAuthority(text, null);
  return target.kind !== 'malformed' && (target.address !== null || isHostName(target.host));
}
