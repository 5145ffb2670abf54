// What doors have instead of the network: lookups and connections, each admitted first.
import { EventEmitter } from 'node:events';
import type { Answer as DnsRecord, RecordType } from 'dns-packet';
import type { TlsEvent } from '../../ledger/events.js';
import type { Answer, Request } from '../../scope/request.js';
import type { Malformed, Target } from '../../scope/target.js';
import { ByteCap } from '../budget/byte-cap.js';
import { Distress } from '../distress/distress.js';
import type { HealthChecks } from '../distress/health-checks.js';
import { Prober } from '../distress/prober.js';
import type { Gate } from '../gate.js';
import type { Permit, Refusal } from '../permit.js';
import type { Manner } from '../waiting-room.js';
import { Answers } from './answers.js';
import { Contacts } from './contacts.js';
import { Dialer, type Failure } from './dialer.js';
import { ExcludedNames } from './excluded-names.js';
import type { Link } from './link.js';
import { Neighbours } from './neighbours.js';
import { Redirects } from './redirects.js';
import { addressIn, type MayAsk, type Resolution, type Resolver } from './resolver.js';
import { Visit } from './visit.js';
import { Visits } from './visits.js';

const DIAL_TIMEOUT_MS = 30_000;
/** The wait for one address of a name while others are still to be tried. */
const FALLBACK_TIMEOUT_MS = 5000;
const STALL_WATCH_MS = 250;
const MAX_ADDRESSES_TRIED = 4;

export type Connection = Link | Refusal | Failure;

export const isLink = (connection: Connection): connection is Link => 'socket' in connection;

const unresolved = (host: string, error = 'it has no address'): string =>
  `${host} could not be resolved: ${error}.`;

export interface Dialling extends Manner {
  readonly timeoutMs?: number | undefined;
}

interface Events {
  cut: [host: string, message: string];
  tls: [TlsEvent];
  failure: [host: string, failure: Failure];
}

export class Network extends EventEmitter<Events> {
  readonly gate: Gate;
  readonly neighbours: Neighbours;
  readonly distress = new Distress(this);
  readonly prober: Prober;
  readonly redirects: Redirects;
  readonly #resolver: Resolver;
  readonly #dialer: Dialer;
  readonly #answers: Answers;
  readonly #byteCap: ByteCap;
  readonly #contacts: Contacts;
  readonly #excludedNames: ExcludedNames;
  readonly #visits = new Visits();
  readonly #stallWatch = setInterval(() => {
    for (const visit of this.#visits) visit.checkForStall(performance.now());
  }, STALL_WATCH_MS).unref();
  readonly #tlsSeen = new Set<string>();
  #checks: Promise<HealthChecks> | undefined;

  /** Without `checking`, it leaves the ROE's scheduled checks to others. */
  constructor(gate: Gate, resolver: Resolver, checking = true) {
    super();
    this.gate = gate;
    this.#resolver = resolver;
    this.neighbours = new Neighbours(gate, resolver);
    this.prober = new Prober(gate, (own) => new Network(own, resolver, false));
    this.redirects = new Redirects(gate);
    this.#answers = new Answers(gate);
    this.#contacts = new Contacts(gate);
    this.#excludedNames = new ExcludedNames(gate, resolver);
    this.#dialer = new Dialer(gate, (host, message) => this.emit('cut', host, message));
    this.#byteCap = new ByteCap(gate, this.#dialer);
    if (!checking) return;
    gate.on('change', this.#startChecks);
    this.#startChecks();
  }

  /** Follows an admitted HTTP request. It holds its slot until the visit is ended. */
  visit(permit: Permit): Visit {
    const visit = new Visit(this, permit);
    this.#visits.add(visit);
    return visit;
  }

  /** Judges a permit again after a wait, and waits out a pause. Gives its recorded refusal, or null. */
  async recheck(permit: Permit): Promise<Refusal | null> {
    return (await this.#stillAllowed(permit)) ? null : this.#objection(permit.request);
  }

  /** A tool's own lookup. Addresses that the name may not lead to are taken out, and recorded. */
  async lookup(name: Target | Malformed, type: RecordType | null): Promise<Resolution | Refusal> {
    const permit = await this.gate.admit({ target: name, stage: 'lookup' });
    if (!permit.allowed) return permit;
    if (type === null) return { status: 'NOERROR', aliases: [], records: [] };
    const mayAsk = (): Promise<boolean> => this.#stillAllowed(permit);
    const resolution = await this.#resolver.resolve(permit.request.target.host, type, mayAsk);
    const lapsed = resolution.error && (await this.recheck(permit));
    if (lapsed) return lapsed;
    await this.#answers.note(permit.request.target, type, resolution);
    const { aliases } = resolution;
    const check = (address: Answer['address']): Promise<Refusal | null> =>
      this.#objection({ target: name, stage: 'lookup', answer: { address, aliases } });

    let refusal = aliases.length > 0 ? await check(null) : null;
    if (refusal) return refusal;
    if (permit.role !== 'supporting')
      await this.#noteLookup(permit.request.target.host, type, resolution);
    const records: DnsRecord[] = [];
    for (const record of resolution.records) {
      const address = addressIn(record);
      const refused = address && (await check(address));
      refusal ??= refused;
      if (!refused) records.push(record);
    }
    return refusal && !records.some(addressIn) ? refusal : { ...resolution, records };
  }

  /**
   * Connects for `purpose`: a bare connection, or the HTTP request that the connection is for.
   * Nothing is dialled for a purpose that would be refused, and no name out of scope is looked up.
   */
  async connect(purpose: Request, manner: Dialling = {}): Promise<Connection> {
    const { target } = purpose;
    if (target.kind !== 'name') await this.#excludedNames.refresh();
    if (target.kind !== 'name' || purpose.answer) return this.#dial(purpose, manner);

    const lookup: Request = { ...purpose, stage: 'lookup' };
    if (!this.gate.review(lookup).allowed) {
      const admission = await this.gate.admit(purpose);
      if (!admission.allowed) return admission;
      this.gate.release(admission);
    }
    let mayAsk: MayAsk | undefined;
    if (!this.#resolver.knows(target.host, 'A') || !this.#resolver.knows(target.host, 'AAAA')) {
      const admission = await this.gate.admit({
        target: { ...target, path: null },
        stage: 'lookup',
      });
      if (!admission.allowed) return admission;
      mayAsk = () => this.#stillAllowed(admission);
    }
    const { records, aliases, error } = await this.#resolver.addresses(
      target.host,
      (type, family) => this.#answers.note(target, type, family),
      mayAsk,
    );
    const attempts = records
      .flatMap((record) => addressIn(record) ?? [])
      .map((address) => ({ ...purpose, answer: { address, aliases } }));
    const allowed = attempts.filter((attempt) => this.gate.review(attempt).allowed);
    const tried = allowed.length > 0 ? allowed.slice(0, MAX_ADDRESSES_TRIED) : attempts.slice(0, 1);

    const decision = this.gate.review({ ...lookup, answer: { address: null, aliases } });
    const isTarget = decision.allowed && decision.role !== 'supporting';
    if (isTarget) this.#contacts.noteAliases(target.host, aliases);

    let first: Connection | undefined;
    for (const attempt of tried) {
      const timeoutMs = attempt === tried.at(-1) ? manner.timeoutMs : FALLBACK_TIMEOUT_MS;
      const connection = await this.#dial(
        attempt,
        { ...manner, timeoutMs },
        attempt !== tried.at(-1),
      );
      if (!('failed' in connection)) return connection;
      first ??= connection;
    }
    if (first) return first;
    const message = unresolved(target.host, error);
    if (isTarget) this.#contacts.dead(target.host, message);
    return { failed: 'unresolved', message };
  }

  /** False where a connection that broke or stalled may have done so at the jump host. */
  async routeIsUp(): Promise<boolean> {
    return !this.gate.via || this.#dialer.jumpHostAnswers(this.gate.via);
  }

  /** Records a target's TLS, once for each certificate and version. */
  noteTls(facts: Omit<TlsEvent, 'type'>): void {
    const event: TlsEvent = { type: 'tls', ...facts };
    const key = JSON.stringify(event);
    if (this.#tlsSeen.has(key)) return;
    this.#tlsSeen.add(key);
    this.emit('tls', event);
    void this.gate.note(event);
  }

  /** Lets what a tool has already sent go out, for up to `graceMs`, then closes every connection. */
  async close(graceMs = 0): Promise<void> {
    this.gate.off('change', this.#startChecks);
    await this.#dialer.drained(graceMs);
    clearInterval(this.#stallWatch);
    await this.distress.close();
    const noted = this.#contacts.close();
    const ended = this.#dialer.closeAll();
    for (const visit of this.#visits) visit.finish();
    await noted;
    await ended;
    await this.#byteCap.close();
    await (await this.#checks)?.close();
    await this.prober.close();
  }

  readonly #startChecks = (): void => {
    const { terms } = this.gate.warrant;
    if (!('health' in terms) || terms.health.checks.length === 0) return;
    this.#checks ??= import('../distress/health-checks.js').then(
      ({ HealthChecks }) => new HealthChecks(this),
    );
  };

  /** Records a name that a tool's lookup shows to be parked or dead. It sends nothing itself. */
  async #noteLookup(host: string, type: RecordType, resolution: Resolution): Promise<void> {
    this.#contacts.noteAliases(host, resolution.aliases);
    if ((type !== 'A' && type !== 'AAAA') || resolution.records.some(addressIn)) return;
    if (this.#resolver.knows(host, 'A') && this.#resolver.knows(host, 'AAAA')) {
      if ((await this.#resolver.addresses(host)).records.some(addressIn)) return;
    } else if (resolution.status === 'NOERROR') return;
    this.#contacts.dead(host, unresolved(host, resolution.error));
  }

  /** With `othersLeft`, a failure says nothing yet about the host. */
  async #dial(purpose: Request, manner: Dialling, othersLeft = false): Promise<Connection> {
    let request = purpose;
    if (purpose.stage === 'request' && purpose.target.kind !== 'malformed') {
      const refusal = await this.#objection(purpose);
      if (refusal) return refusal;
      request = {
        target: { ...purpose.target, path: null },
        stage: 'connect',
        answer: purpose.answer,
      };
    }
    const permit = await this.gate.admit(request, manner);
    if (!permit.allowed) return permit;
    const refusal = await this.recheck(permit);
    if (refusal) {
      this.gate.release(permit);
      return refusal;
    }
    const began = performance.now();
    const dial = this.#dialer.dial(permit, manner.timeoutMs ?? DIAL_TIMEOUT_MS);
    const connection = await this.#contacts.follow(permit, dial, othersLeft);
    if ('failed' in connection && connection.inconclusive) {
      if (!othersLeft) this.emit('failure', `${this.gate.via?.name}`, connection);
    } else if (
      'failed' in connection &&
      permit.role === 'target' &&
      !othersLeft &&
      !manner.urgent
    ) {
      const { host, port } = permit.request.target;
      const kind = connection.failed === 'silent' ? 'silent' : 'reset';
      const ms = performance.now() - began;
      // No path is to blame, so each failure counts as one on a path of its own.
      this.distress.report(host, {
        kind,
        ms,
        port: port ?? 0,
        path: -permit.index,
        connecting: true,
      });
    }
    return connection;
  }

  async #stillAllowed({ request }: Permit): Promise<boolean> {
    for (let wait = this.gate.hold(); wait; wait = this.gate.hold()) await wait;
    return this.gate.review(request).allowed;
  }

  /** The recorded refusal of a request, or null, with no record, where it would be allowed. */
  async #objection(request: Request): Promise<Refusal | null> {
    if (this.gate.review(request).allowed) return null;
    const admission = await this.gate.admit(request);
    if (!admission.allowed) return admission;
    this.gate.release(admission);
    return null;
  }
}
