// Feeds what this gate sees of each host to the controller, whose state all gates share in a
// meter, and records its verdicts. Every gate then goes by those records.

import { alertMeter, raiseAlert } from '../../control/alerts.js';
import { rateFor } from '../../gate/budget/budget.js';
import { holdBack } from '../../gate/budget/rate-limiter.js';
import type { Network } from '../../gate/network/network.js';
import { REPEATABLE, type TransactOptions } from '../../gate/state.js';
import type { PolicySnapshot } from '../../ledger/authority/policy-loader.js';
import type { Transaction } from '../../ledger/ledger.js';
import { hostMeter } from '../../policy/roe/charges.js';
import type { HealthCheck } from '../../policy/roe/health-terms.js';
import { distressKey } from '../../records/control-state.js';
import type { Alerter } from '../alerts/alerter.js';
import { isTurnedAway, type Refusals, suspectsBlock } from './blocking.js';
import {
  type CheckHistory,
  confirmation,
  faultIn,
  freshHealth,
  type Health,
  type HealthChange,
  heedsRetryAfter,
  lift,
  type Outcome,
  observe,
  observeCheck,
  type Sample,
  settle,
  slowAfterMs,
  usualMsOf,
  vouch,
} from './health.js';
import type { Probe } from './probe.js';
import type { Prober } from './prober.js';
import {
  noteRoot,
  type Route,
  rootOf,
  type Service,
  wantsRoot,
  weighFailedRoot,
} from './service.js';

const FLUSH_MS = 100;
const MAX_PORTS = 32;
/** How often a check must be turned away for the host to count as blocking. */
const BLOCK_TRIES = 2;
/** How much longer than a slow answer takes a check is waited for. */
const SPARE_MS = 2000;

export interface Observation extends Sample {
  readonly port: number;
  /** A failure to connect. It counts only on a port that has served HTTP. */
  readonly connecting?: boolean | undefined;
  readonly route?: Route | undefined;
  /** Whether the request was for `/`. */
  readonly root?: boolean | undefined;
  /** The index of its decision. */
  readonly request?: number | undefined;
}

interface Timed {
  readonly observation: Observation;
  readonly at: number;
}

interface HostHealth {
  readonly health: Health;
  readonly ports: number[];
  service?: Service;
  refusals?: Refusals;
  /** By the name of each scheduled check. */
  pulses?: Record<string, CheckHistory>;
}

/** What a host is checked by. `service` is there where that is its root. */
interface Check {
  readonly probe: Probe;
  readonly usualMs: number;
  readonly service?: Service;
}

type ChartWork = (
  host: string,
  chart: HostHealth,
  tx: Transaction,
  snapshot: PolicySnapshot,
) => void;

export const checkName = ({ host, port, url }: HealthCheck): string => url ?? `${host}:${port}`;
const chartMeter = (host: string): string => `health ${host}`;

export class Distress {
  readonly #prober: Prober;
  readonly #alerts: Alerter;
  readonly #network: Network;
  #pending = new Map<string, Timed[]>();
  readonly #tasks = new Set<Promise<void>>();
  #timer: NodeJS.Timeout | undefined;
  #writing = 0;
  #closing = false;

  constructor(network: Network, prober: Prober, alerts: Alerter) {
    this.#prober = prober;
    this.#alerts = alerts;
    this.#network = network;
  }

  report(host: string, observation: Observation): void {
    if (
      observation.kind !== 'answered' &&
      !observation.connecting &&
      this.#network.gate.state.caller.via
    ) {
      void this.#network
        .routeIsUp()
        .then((up) => up && !this.#closing && this.#add(host, observation));
    } else this.#add(host, observation);
  }

  #add(host: string, observation: Observation): void {
    const seen = this.#pending.get(host) ?? [];
    this.#pending.set(host, seen);
    seen.push({ observation, at: performance.now() });
    if (observation.retryAfterMs !== undefined) this.#flush();
    else this.#flushSoon();
  }

  /** One flush waits for the ledger at a time, so that a busy team's do not pile up. */
  #flushSoon(): void {
    if (this.#writing > 0 || this.#pending.size === 0) return;
    this.#timer ??= setTimeout(() => this.#flush(), FLUSH_MS).unref();
  }

  /** Records the outcome of a scheduled check, and what follows from it. */
  checked(check: HealthCheck, sample: Sample): Promise<void> {
    const [{ host, port }, name] = [check, checkName(check)];
    return this.#withCharts([host], (_, chart, tx, snapshot) => {
      if (!('health' in snapshot.terms)) return;
      const pulse = chart.pulses?.[name] ?? { firstMs: [], failures: 0 };
      chart.pulses = { ...chart.pulses, [name]: pulse };
      const { signal, change } = observeCheck(chart.health, pulse, sample, {
        now: tx.now,
        allowed: signedRate(snapshot),
        haltAfter: snapshot.terms.health.haltAfter,
      });
      const { ms, status } = sample;
      tx.append({
        type: 'health_check',
        host,
        port,
        ms: Math.round(ms),
        status,
        signal: signal ?? undefined,
      });
      record(tx, snapshot, host, chart.health, change);
    });
  }

  /** Hands in what was seen, and finishes a confirmation that it calls for. */
  async close(): Promise<void> {
    if (this.#closing) return;
    this.#closing = true;
    this.#flush();
    while (this.#tasks.size > 0) await Promise.all(this.#tasks);
  }

  #flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const batch = this.#pending;
    if (batch.size === 0) return;
    this.#pending = new Map();
    /** The checks that each host calls for, to be made once this is written. */
    const due = new Map<string, (() => Promise<void>)[]>();
    const weigh: ChartWork = (host, chart, tx, snapshot) => {
      const checks: (() => Promise<void>)[] = [];
      due.set(host, checks);
      const flushedAt = performance.now();
      const seen = batch.get(host) ?? [];
      for (const { observation, at } of seen) {
        const now = tx.now - (flushedAt - at);
        const change = this.#take(host, chart, observation, tx, () =>
          observe(chart.health, observation, now, signedRate(snapshot)),
        );
        if (change?.next === 'confirm') checks.push(() => this.#confirm(host, chart, seen));
        else record(tx, snapshot, host, chart.health, change);
        if (!chart.service?.served || observation.status === undefined) continue;
        if (observation.submits && observation.status < 400 && wantsRoot(chart.service))
          checks.push(() => this.#learnRoot(host, chart));
        chart.refusals ??= { answers: 0, turnedAway: 0, askedAt: 0 };
        if (suspectsBlock(chart.refusals, observation.status, now))
          checks.push(() => this.#confirmBlock(host, chart));
      }
    };
    this.#writing++;
    const work = this.#withCharts([...batch.keys()], weigh, REPEATABLE).then(async () => {
      this.#writing--;
      this.#flushSoon();
      await Promise.all([...due.values()].flat().map((check) => check()));
      this.#tasks.delete(work);
    });
    this.#tasks.add(work);
  }

  #take(
    host: string,
    chart: HostHealth,
    observation: Observation,
    tx: Transaction,
    judge: () => HealthChange | null,
  ): HealthChange | null {
    const { health, ports } = chart;
    const { port, route, status = 0, retryAfterMs } = observation;
    if (observation.connecting && !ports.includes(port)) return null;
    if (status > 0 && !ports.includes(port) && ports.length < MAX_PORTS) ports.push(port);
    const served = status > 0 && status < 400;
    if (route && status > 0 && (!chart.service || (served && !chart.service.served))) {
      if (chart.service?.port === port) chart.service.served = served;
      else chart.service = { ...route, port, served };
    }
    // An answer in a time of trouble is not how the root usually answers.
    const calm = health.strikes === 0 && !health.window?.run.all && !chart.refusals?.turnedAway;
    if (observation.root && calm && chart.service?.port === port)
      noteRoot(chart.service, observation);
    const change = judge();
    if (retryAfterMs && heedsRetryAfter(health)) holdBack(tx, hostMeter(host), retryAfterMs);
    return change;
  }

  /** A URL that the ROE names for the host, or else its root. Null where neither may be asked for. */
  async #checkFor(host: string, { health, service, pulses }: HostHealth): Promise<Check | null> {
    const { terms } = this.#network.gate.state.snapshot;
    const named = 'health' in terms ? terms.health.checks : [];
    const checks: Check[] = named
      .filter((check) => check.host === host && check.url !== null)
      .map((probe) => ({ probe, usualMs: usualMsOf(pulses?.[checkName(probe)]) }));
    if (service)
      checks.push({ probe: rootOf(host, service), usualMs: service.root?.ms ?? 0, service });
    for (const check of checks) {
      if (await this.#prober.allows(check.probe))
        return { ...check, usualMs: Math.max(check.usualMs, health.usualMs) };
    }
    return null;
  }

  async #learnRoot(host: string, chart: HostHealth): Promise<void> {
    const check = await this.#checkFor(host, chart);
    const answer =
      check?.service &&
      (await this.#prober.send(check.probe, slowAfterMs(chart.health) + SPARE_MS));
    if (answer)
      await this.#withCharts([host], (_, { service }) => service && noteRoot(service, answer));
  }

  async #confirm(host: string, seen: HostHealth, latest: readonly Timed[]): Promise<void> {
    const folder = seen.health.doubt?.folder ?? '';
    const example = latest.findLast(({ observation }) => observation.folders?.includes(folder));
    const check = await this.#checkFor(host, seen);
    const outcome = check ? await this.#make(check, seen.health) : 'unchecked';
    await this.#withCharts([host], (_, { health, service }, tx, snapshot) => {
      if (service && check?.service?.root) service.root ??= check.service.root;
      // A check that could not be sent now proves nothing. The next spike asks again.
      if (outcome === null) health.doubt = null;
      else
        record(
          tx,
          snapshot,
          host,
          health,
          settle(health, outcome, tx.now, signedRate(snapshot)),
          example?.observation.request,
        );
    });
  }

  async #make({ probe, usualMs, service }: Check, seen: Health): Promise<Outcome | null> {
    const health = { ...seen, usualMs };
    for (const answers: Sample[] = []; ; ) {
      const answer = await this.#prober.send(probe, slowAfterMs(health) + SPARE_MS);
      if (!answer) return null;
      answers.push(answer);
      const outcome = confirmation(health, answers);
      if (outcome === 'failed' && service) return weighFailedRoot(service, health, answers);
      if (outcome === 'passed' && service && !faultIn(answer, health)) noteRoot(service, answer);
      if (outcome) return outcome;
    }
  }

  async #confirmBlock(host: string, chart: HostHealth): Promise<void> {
    const check = await this.#checkFor(host, chart);
    if (!check || isTurnedAway(check.service?.root?.status)) return;
    const patienceMs = slowAfterMs({ ...chart.health, usualMs: check.usualMs }) + SPARE_MS;
    for (let tries = 0; tries < BLOCK_TRIES; tries++) {
      if (!isTurnedAway((await this.#prober.send(check.probe, patienceMs))?.status)) return;
    }
    const message = `${host} now turns most requests away, and Remit's own health check too. A firewall or a lock-out may be hiding results`;
    await this.#alerts.raise({ kind: 'blocked', host, message });
  }

  async #withCharts(
    hosts: readonly string[],
    work: ChartWork,
    options?: TransactOptions,
  ): Promise<void> {
    const meters = hosts.flatMap((host) => [chartMeter(host), hostMeter(host)]);
    meters.push(alertMeter('distress'));
    await this.#network.gate.state.transact(
      meters,
      (tx, snapshot) => {
        if (!('rates' in snapshot.terms)) return;
        for (const host of hosts) {
          const stored = tx.meter(chartMeter(host));
          const chart: HostHealth = stored
            ? (JSON.parse(stored) as HostHealth)
            : { health: freshHealth(), ports: [] };
          const { health } = chart;
          health.slowFactor = snapshot.terms.health.slowFactor;
          if (health.level === 'halted' && !snapshot.facts.halted?.has(host)) lift(health, tx.now);
          const slowed = [
            ...(health.level === 'slowed' ? [host] : []),
            ...Object.keys(health.slowedFolders ?? {}).map((folder) =>
              distressKey({ host, folder }),
            ),
          ];
          if (slowed.some((key) => !snapshot.controlState.distressed.has(key)))
            vouch(health, tx.now);
          if (health.level === 'slowed')
            health.rate = Math.min(health.rate, rateFor(host, snapshot));
          work(host, chart, tx, snapshot);
          if (stored || health.window || chart.ports.length > 0 || chart.pulses)
            tx.setMeter(chartMeter(host), JSON.stringify(chart));
        }
      },
      options,
    );
  }
}

const signedRate = ({ terms }: PolicySnapshot): number =>
  'rates' in terms ? terms.rates.perHost : 0;

function record(
  tx: Transaction,
  snapshot: PolicySnapshot,
  host: string,
  health: Health,
  change: HealthChange | null,
  example?: number,
): void {
  if (!change || change.next === 'confirm') return;
  if ('folder' in change) {
    const { next: state, ...about } = change;
    const rate = 'rate' in change ? Number(change.rate.toPrecision(3)) : undefined;
    tx.append({ type: 'distress', host, state, ...about, rate, example });
    return;
  }
  health.rate = Number(health.rate.toPrecision(3));
  const about = tx.append({
    type: 'distress',
    host,
    state: change.next,
    signal: 'signal' in change ? change.signal : undefined,
    rate: change.next === 'recovered' ? undefined : health.rate,
  });
  if (change.next !== 'halted') return;
  const message = `${host} showed distress (${change.signal}) and is halted`;
  raiseAlert(tx, snapshot, { kind: 'distress', host, about, message, subject: String(about) });
}
