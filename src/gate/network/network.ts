// What doors have instead of the network. Each lookup, connection, flow and request is admitted here first.
// A new protocol needs a method here and a `Cuttable` for what it keeps open. Its `Stage` (request.ts)
// needs rules in decide.ts and reach.ts, and a row in budget.ts.

import type { Socket } from 'node:net';
import type { Answer as DnsRecord, RecordType } from 'dns-packet';
import { PassingMap } from '../../base/passing-map.js';
import { refuse } from '../../policy/scope/decide.js';
import type { Answer, Request } from '../../policy/scope/request.js';
import type { Malformed, Target } from '../../policy/scope/target.js';
import { ByteCap } from '../budget/byte-cap.js';
import { LongPolls } from '../budget/long-polls.js';
import type { AdmitOptions } from '../budget/queue.js';
import type { Gate } from '../gate.js';
import { gateSays } from '../messages.js';
import type { Failure, Permit, Refusal } from '../permit.js';
import { ActiveRequest } from './active-request.js';
import { Dialer } from './dialer.js';
import { ExcludedNames } from './excluded-names.js';
import type { Flow } from './flow.js';
import { Flows } from './flows/flows.js';
import { beginsQuic } from './flows/quic.js';
import type { Link } from './link.js';
import { Neighbours } from './neighbours.js';
import { addressIn, type MayAsk, type Resolution, type Resolver } from './resolver.js';
import { Search } from './search.js';

const DIAL_TIMEOUT_MS = 30_000;
/** The wait for one address of a name while others are still to be tried. */
const FALLBACK_TIMEOUT_MS = 5000;
const MAX_ADDRESSES_TRIED = 4;

export type Connection = Link | Refusal | Failure;

export const isLink = (connection: Connection): connection is Link => 'socket' in connection;

const unresolved = (host: string, error = 'it has no address'): string =>
  `${host} could not be resolved: ${error}.`;

export interface ConnectOptions extends AdmitOptions {
  readonly timeoutMs?: number | undefined;
  /** It is one of many, most of which will fail. On Linux alone, they are dialled more cheaply. */
  readonly mayBeScan?: boolean | undefined;
}

export interface FlowOptions {
  /** The first datagram, which shows whether it is QUIC. The caller still has to send it. */
  readonly first: Buffer;
  /** Names the tool's socket. Its flows share one source port. */
  readonly source: string;
  /** The names that have led the tool to the address. */
  readonly lookedUp?: readonly string[] | undefined;
}

const NO_JUMP = {
  cause: 'via_datagram',
  message:
    'UDP and pings were not sent, since a jump host carries only TCP. Use TCP, as with nmap -sT -Pn, or run Remit on the jump host.',
};

export class Network {
  readonly gate: Gate;
  readonly resolver: Resolver;
  readonly search: Search;
  readonly #dialer: Dialer;
  readonly #flows: Flows;
  readonly #neighbours: Neighbours;
  readonly #byteCap: ByteCap;
  readonly #excludedNames: ExcludedNames;
  readonly #active = new PassingMap<Permit, ActiveRequest>();
  #closed = false;

  constructor(gate: Gate, resolver: Resolver) {
    this.gate = gate;
    this.resolver = resolver;
    this.search = new Search(gate.state, resolver);
    this.#dialer = new Dialer(gate);
    this.#flows = new Flows(gate);
    this.#neighbours = new Neighbours(gate.state, resolver);
    new LongPolls(gate);
    this.#byteCap = new ByteCap(gate.state, this.#dialer, this.#flows);
    this.#excludedNames = new ExcludedNames(gate.state, resolver);
  }

  /** A tool's own lookup. Addresses that the name may not lead to are taken out, and recorded. */
  async lookup(
    name: Target | Malformed,
    type: RecordType | null,
    programs?: Request['programs'],
  ): Promise<Resolution | Refusal> {
    const { gate } = this;
    const permit = await gate.admit({ target: name, stage: 'lookup', programs });
    if (!permit.allowed) return permit;
    if (type === null) return { status: 'NOERROR', aliases: [], records: [] };
    const { target } = permit.request;
    const resolution = await this.resolver.resolve(target.host, type, () => this.#holds(permit));
    const lapsed = resolution.error && (await this.recheck(permit));
    if (lapsed) return lapsed;
    gate.state.events.emit('resolved', target, type, resolution);

    const { aliases } = resolution;
    const refusalAt = (address: Answer['address']): Promise<Refusal | null> =>
      gate.refusalOf({ target, stage: 'lookup', answer: { address, aliases }, programs });
    let refusal = aliases.length > 0 ? await refusalAt(null) : null;
    if (refusal) return refusal;
    if (permit.role !== 'supporting') {
      const dead = await this.resolver.showsNoAddress(target.host, type, resolution);
      const why = dead ? unresolved(target.host, resolution.error) : undefined;
      gate.state.events.emit('located', target.host, aliases, why);
    }
    const records: DnsRecord[] = [];
    for (const record of resolution.records) {
      const address = addressIn(record);
      const refused = address && (await refusalAt(address));
      refusal ??= refused;
      if (!refused) records.push(record);
    }
    return refusal && !records.some(addressIn) ? refusal : { ...resolution, records };
  }

  /**
   * Asks `name`, under in-addr.arpa or ip6.arpa, as a lookup of the target that `about` has at that
   * address. Null where the address is no target's, so that `name` must be judged by itself.
   */
  async reverse(name: Target, about: Request): Promise<Resolution | Refusal | null> {
    const decision = this.gate.state.review(about);
    if (decision.allowed ? decision.role !== 'target' : decision.reason === 'out_of_scope')
      return null;
    const permit = await this.gate.admit(about);
    if (!permit.allowed) return permit;
    // It was judged during a pause, and has turned out to be a supporting host or a zone's.
    if (permit.role !== 'target') return null;
    return this.resolver.resolve(name.host, 'PTR', () => this.#holds(permit));
  }

  /**
   * Connects for `purpose`: a bare connection, or the HTTP request that the connection is for.
   * Nothing is dialled for a purpose that would be refused, and no name out of scope is looked up.
   */
  async connect(purpose: Request, options: ConnectOptions = {}): Promise<Connection> {
    const { target } = purpose;
    if (target.kind !== 'name' && !(await this.#excludedNames.refresh()))
      return this.#unrecordable(purpose);
    const found = target.kind === 'name' && !purpose.answer ? await this.#find(purpose) : [purpose];
    if (!Array.isArray(found)) return found;
    let firstFailure: Failure | undefined;
    for (const attempt of found) {
      const connection = await this.#dial(attempt, options, attempt !== found.at(-1));
      if (!('failed' in connection)) return connection;
      firstFailure ??= connection;
    }
    return firstFailure as Failure;
  }

  /**
   * Opens a flow of UDP or pings to an address, or to a name with its `answer`. A tool sends again
   * and again to a place that is refused, so that is recorded once in a run.
   */
  async openFlow(purpose: Request, options: FlowOptions): Promise<Flow | Refusal | Failure> {
    const { gate } = this;
    const { caller, events } = gate.state;
    const { run } = gate.state.runOf(purpose);
    const target = purpose.target as Target;
    if (target.kind !== 'name' && !(await this.#excludedNames.refresh()))
      return this.#unrecordable(purpose);
    const request = await this.#asFlow(purpose, options);
    if (caller.via && gate.state.review(request).allowed) {
      events.emit('incomplete', { ...NO_JUMP, host: target.host });
      return { failed: 'jump_host', inconclusive: true, message: NO_JUMP.message };
    }
    const { host, port, protocol } = target;
    const once = [run, request.programs?.[0]?.name, request.stage, host, port, protocol].join();
    const permit = await gate.admit(request, { once });
    if (!permit.allowed) return permit;
    const lapsed = await this.recheck(permit);
    if (!lapsed && !this.#closed && !caller.via) return this.#flows.open(permit, options.source);
    gate.release(permit);
    return lapsed ?? { failed: 'unreachable', message: 'This could not be sent.' };
  }

  /** Admits a connection that a host has made to this machine, and of which nothing has been read. */
  async accept(socket: Socket, request: Request): Promise<Connection> {
    if (!(await this.#excludedNames.refresh())) return this.#unrecordable(request);
    const permit = await this.gate.admit(request);
    if (!permit.allowed) return permit;
    const lapsed = await this.recheck(permit);
    if (!lapsed && !this.#closed && !socket.destroyed) return this.#dialer.adopt(socket, permit);
    return lapsed ?? { failed: 'closed', message: 'The call ended before it was answered.' };
  }

  /** Admits one HTTP request. It holds its slot until it is ended, and a `Link` must `carry` it. */
  async send(request: Request, options: AdmitOptions): Promise<ActiveRequest | Refusal> {
    const permit = await this.gate.admit(request, options);
    if (!permit.allowed) return permit;
    const active = new ActiveRequest(this.gate, permit);
    this.#active.set(permit, active);
    void active.captured.then(() => this.#active.delete(permit));
    return active;
  }

  /** Judges a permit again after a wait, and waits out a pause. Gives its recorded refusal, or null. */
  async recheck(permit: Permit): Promise<Refusal | null> {
    return (await this.#holds(permit)) ? null : this.gate.refusalOf(permit.request);
  }

  /** False where a connection that broke or stalled may have done so at the jump host. */
  async routeIsUp(): Promise<boolean> {
    const { via } = this.gate.state.caller;
    return !via || this.#dialer.jumpHostAnswers(via);
  }

  /** Lets what a tool has already sent go out, for up to `graceMs`, then closes every connection. */
  async close(graceMs = 0): Promise<void> {
    await Promise.all([this.#dialer.drained(graceMs), this.#flows.drained(graceMs)]);
    this.#closed = true;
    this.gate.state.events.emit('closing');
    const ended = Promise.all([this.#dialer.closeAll(), this.#flows.closeAll()]);
    for (const [, active] of this.#active) active.finish();
    await ended;
    await this.#byteCap.close();
  }

  #unrecordable(purpose: Request): Refusal {
    const { action } = this.gate.state.review(purpose);
    const cause = this.gate.state.closure ?? ['unrecordable', gateSays.closing];
    return { ...refuse(cause, action), index: null };
  }

  /** QUIC is HTTP that cannot be opened. It could name any host at its address, so all are judged. */
  async #asFlow(purpose: Request, { first, lookedUp = [] }: FlowOptions): Promise<Request> {
    const { port, protocol, address: own } = purpose.target as Target;
    const address = own ?? purpose.answer?.address;
    if (!address) throw new Error('a flow names no address');
    if (protocol !== 'udp' || !beginsQuic(first)) return { ...purpose, stage: 'datagram' };
    const request = { ...purpose, stage: 'passthrough' } as const;
    if (!this.gate.state.review(request).allowed) return request;
    const others = await this.#neighbours.at(address, port as number, lookedUp);
    const answer = purpose.answer ?? { address, aliases: [] };
    return others.length > 0 ? { ...request, also: others, answer } : request;
  }

  /** Locates the first name that the target may stand for and that has an address. */
  async #find(purpose: Request): Promise<Request[] | Refusal | Failure> {
    let firstFailure: Failure | undefined;
    for (const candidate of this.search.requestsFor(purpose)) {
      const found = await this.#locate(candidate, candidate.target as Target);
      if (!('failed' in found)) return found;
      firstFailure ??= found;
    }
    return firstFailure as Failure;
  }

  /** `purpose` at each allowed address of its name, or at the first one if none is allowed. */
  async #locate(purpose: Request, name: Target): Promise<Request[] | Refusal | Failure> {
    const { gate, resolver } = this;
    const { state } = gate;
    const lookup: Request = { ...purpose, stage: 'lookup' };
    const refusal = !state.review(lookup).allowed && (await gate.refusalOf(purpose));
    if (refusal) return refusal;
    let mayAsk: MayAsk | undefined;
    if (!resolver.knows(name.host, 'A') || !resolver.knows(name.host, 'AAAA')) {
      const permit = await gate.admit({
        target: { ...name, path: null },
        stage: 'lookup',
        programs: purpose.programs,
      });
      if (!permit.allowed) return permit;
      mayAsk = () => this.#holds(permit);
    }
    const { records, aliases, error } = await resolver.addresses(
      name.host,
      (type, family) => state.events.emit('resolved', name, type, family),
      mayAsk,
    );
    const attempts = records
      .flatMap((record) => addressIn(record) ?? [])
      .map((address) => ({ ...purpose, answer: { address, aliases } }));
    const message = attempts.length === 0 ? unresolved(name.host, error) : undefined;
    if (message || aliases.length > 0) {
      const decision = state.review({ ...lookup, answer: { address: null, aliases } });
      if (decision.allowed && decision.role !== 'supporting')
        state.events.emit('located', name.host, aliases, message);
    }
    if (message) return { failed: 'unresolved', message };
    if (attempts.length === 1) return attempts;
    const allowed = attempts.filter((attempt) => state.review(attempt).allowed);
    return allowed.length > 0 ? allowed.slice(0, MAX_ADDRESSES_TRIED) : attempts.slice(0, 1);
  }

  async #dial(purpose: Request, options: ConnectOptions, othersLeft: boolean): Promise<Connection> {
    const { gate } = this;
    const { events, caller } = gate.state;
    let request = purpose;
    if (purpose.stage === 'request' && purpose.target.kind !== 'malformed') {
      const refusal = await gate.refusalOf(purpose);
      if (refusal) return refusal;
      const target = { ...purpose.target, path: null };
      request = { target, stage: 'connect', answer: purpose.answer, programs: purpose.programs };
    }
    const permit = await gate.admit(request, options);
    if (!permit.allowed) return permit;
    const lapsed = await this.recheck(permit);
    if (lapsed || this.#closed) {
      gate.release(permit);
      return lapsed ?? { failed: 'unreachable', message: 'The run ended before this was dialled.' };
    }
    const timeoutMs = othersLeft ? FALLBACK_TIMEOUT_MS : (options.timeoutMs ?? DIAL_TIMEOUT_MS);
    const dial = this.#dialer.dial(permit, timeoutMs, options.mayBeScan);
    const failure = dial.then((outcome) => ('failed' in outcome ? outcome : null));
    events.emit('dial', { permit, failure, othersLeft });
    const failed = await failure;
    if (failed?.inconclusive && !othersLeft) events.emit('failure', `${caller.via?.name}`, failed);
    return dial;
  }

  /** Whether a permit still holds, once this gate is up to date and not paused. */
  async #holds(permit: Permit): Promise<boolean> {
    const { state } = this.gate;
    for (let wait = state.hold(); wait; wait = state.hold()) await wait;
    return state.lapsed(permit) === null;
  }
}
