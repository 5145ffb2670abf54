// Feeds what this gate sees of each host to the controller, whose state all gates share in a
// meter, and records its verdicts. Every gate then goes by those records.
import type { HealthCheck } from '../../authority/health-terms.js';
import type { Turn } from '../../ledger/ledger.js';
import { alertMeter, raiseAlert } from '../alerts/alerts.js';
import { hostMeter, rateFor } from '../budget/budget.js';
import { holdBack } from '../budget/purse.js';
import type { Warrant } from '../mandate/mandate.js';
import type { Network } from '../network/network.js';
import { Absence } from './absence.js';
import { isTurnedAway, type Refusals, suspectsBlock } from './blocking.js';
import {
  confirmation,
  faultIn,
  freshHealth,
  type Health,
  heedsRetryAfter,
  lift,
  observe,
  observeCheck,
  type Pulse,
  type Sample,
  settle,
  slowAfterMs,
  type Verdict,
} from './health.js';
import { type KnownGood, sendAgain } from './known-good.js';

const FLUSH_MS = 100;
const MAX_HOSTS_REMEMBERED = 10_000;
const MAX_PORTS = 32;
/** How often the known-good request must be turned away for the host to count as blocking. */
const BLOCK_TRIES = 2;

export interface Sighting extends Sample {
  readonly port: number;
  /** A failure to connect. It counts only on a port that has served HTTP. */
  readonly connecting?: boolean | undefined;
  /** How to send it again, where that is safe. */
  readonly again?: KnownGood | undefined;
}

interface Chart {
  readonly health: Health;
  readonly ports: number[];
  /** The record that the known-good request is attached to, and whether its status was below 400. */
  knownGood?: { readonly index: number; readonly found: boolean };
  refusals?: Refusals;
  /** By the name of each scheduled check. */
  pulses?: Record<string, Pulse>;
}

const chartMeter = (host: string): string => `health ${host}`;

export class Distress {
  readonly absence = new Absence();
  readonly #network: Network;
  #pending = new Map<string, { sighting: Sighting; at: number }[]>();
  readonly #hasKnownGood = new Set<string>();
  readonly #tasks = new Set<Promise<void>>();
  #timer: NodeJS.Timeout | undefined;
  #closing = false;

  constructor(network: Network) {
    this.#network = network;
  }

  /** Whether a request that this host answers well is worth keeping. */
  wantsKnownGood(host: string): boolean {
    return !this.#hasKnownGood.has(host);
  }

  report(host: string, sighting: Sighting): void {
    if (sighting.kind !== 'answered' && !sighting.connecting && this.#network.gate.via) {
      void this.#network
        .routeIsUp()
        .then((up) => up && !this.#closing && this.#add(host, sighting));
    } else this.#add(host, sighting);
  }

  #add(host: string, sighting: Sighting): void {
    const seen = this.#pending.get(host) ?? [];
    this.#pending.set(host, seen);
    seen.push({ sighting, at: performance.now() });
    if (sighting.retryAfterMs !== undefined) this.#flush();
    else this.#timer ??= setTimeout(() => this.#flush(), FLUSH_MS).unref();
  }

  /** Records the outcome of a scheduled check, and what follows from it. */
  checked({ host, port }: HealthCheck, name: string, sample: Sample): Promise<void> {
    return this.#withCharts([host], (_, chart, turn, warrant) => {
      if (!('health' in warrant.terms)) return;
      const pulse = chart.pulses?.[name] ?? { firstMs: [], failures: 0 };
      chart.pulses = { ...chart.pulses, [name]: pulse };
      const { signal, verdict } = observeCheck(chart.health, pulse, sample, {
        now: turn.now,
        allowed: signedRate(warrant),
        haltAfter: warrant.terms.health.haltAfter,
      });
      const { ms, status } = sample;
      turn.append({
        type: 'health_check',
        host,
        port,
        ms: Math.round(ms),
        status,
        signal: signal ?? undefined,
      });
      record(turn, warrant, host, chart.health, verdict);
    });
  }

  /** Hands in what was seen, and finishes a confirmation that it calls for. */
  async close(): Promise<void> {
    this.absence.close();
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
    const doubted: [string, Chart][] = [];
    const suspected: [string, Chart][] = [];
    const work = this.#withCharts([...batch.keys()], (host, chart, turn, warrant) => {
      const flushedAt = performance.now();
      for (const { sighting, at } of batch.get(host) ?? []) {
        const now = turn.now - (flushedAt - at);
        const verdict = this.#take(host, chart, sighting, turn, () =>
          observe(chart.health, sighting, now, signedRate(warrant)),
        );
        if (verdict?.next === 'confirm') doubted.push([host, chart]);
        else record(turn, warrant, host, chart.health, verdict);
        if (!chart.knownGood?.found || sighting.status === undefined) continue;
        chart.refusals ??= { answers: 0, turnedAway: 0, askedAt: 0 };
        if (suspectsBlock(chart.refusals, sighting.status, now)) suspected.push([host, chart]);
      }
    }).then(async () => {
      await Promise.all([
        ...doubted.map(([host, chart]) => this.#confirm(host, chart)),
        ...suspected.map(([host, chart]) => this.#confirmBlock(host, chart)),
      ]);
      this.#tasks.delete(work);
    });
    this.#tasks.add(work);
  }

  #take(
    host: string,
    chart: Chart,
    sighting: Sighting,
    turn: Turn,
    judge: () => Verdict | null,
  ): Verdict | null {
    const { health, ports } = chart;
    const { port, again, status = 0, retryAfterMs } = sighting;
    if (sighting.connecting && !ports.includes(port)) return null;
    if (status > 0 && !ports.includes(port) && ports.length < MAX_PORTS) ports.push(port);
    const found = status < 400;
    const better = !chart.knownGood || (found && !chart.knownGood.found);
    if (again && better && !faultIn(sighting, health)) {
      const index = turn.append(
        { type: 'known_good', host, port },
        Buffer.from(JSON.stringify(again)),
      );
      chart.knownGood = { index, found };
    }
    if (chart.knownGood?.found && this.#hasKnownGood.size < MAX_HOSTS_REMEMBERED)
      this.#hasKnownGood.add(host);
    const verdict = judge();
    if (retryAfterMs && heedsRetryAfter(health)) holdBack(turn, hostMeter(host), retryAfterMs);
    return verdict;
  }

  async #confirm(host: string, { health, knownGood }: Chart): Promise<void> {
    const { gate } = this.#network;
    const bytes = knownGood && (await gate.attachment(knownGood.index));
    const outcome = bytes
      ? await this.#tryAgain(JSON.parse(bytes.toString()) as KnownGood, health)
      : 'untried';
    await this.#withCharts([host], (_, chart, turn, warrant) => {
      // A request that could not be sent now proves nothing. The next spike asks again.
      if (bytes && outcome === 'untried') chart.health.doubt = null;
      record(
        turn,
        warrant,
        host,
        chart.health,
        settle(chart.health, outcome, turn.now, signedRate(warrant)),
      );
    });
  }

  async #confirmBlock(host: string, { health, knownGood }: Chart): Promise<void> {
    const { gate } = this.#network;
    const bytes = knownGood && (await gate.attachment(knownGood.index));
    if (!bytes) return;
    const known = JSON.parse(bytes.toString()) as KnownGood;
    for (let tries = 0; tries < BLOCK_TRIES; tries++) {
      const answer = await sendAgain(this.#network, known, slowAfterMs(health) + 500);
      if (!isTurnedAway(answer?.status)) return;
    }
    const message = `${host} turns most requests away, and now also one that it served earlier. A firewall or a lock-out may be hiding results`;
    await gate.alert({ kind: 'blocked', host, about: knownGood.index, message });
  }

  async #tryAgain(known: KnownGood, health: Health): Promise<'failed' | 'passed' | 'untried'> {
    for (const answers: Sample[] = []; ; ) {
      const answer = await sendAgain(this.#network, known, slowAfterMs(health) + 500);
      if (!answer) return 'untried';
      answers.push(answer);
      const outcome = confirmation(health, answers);
      if (outcome) return outcome;
    }
  }

  async #withCharts(
    hosts: readonly string[],
    work: (host: string, chart: Chart, turn: Turn, warrant: Warrant) => void,
  ): Promise<void> {
    const meters = hosts.flatMap((host) => [chartMeter(host), hostMeter(host)]);
    meters.push(alertMeter('distress'));
    await this.#network.gate.transact(meters, (turn, warrant) => {
      if (!('rates' in warrant.terms)) return;
      for (const host of hosts) {
        const stored = turn.meter(chartMeter(host));
        const chart: Chart = stored
          ? (JSON.parse(stored) as Chart)
          : { health: freshHealth(), ports: [] };
        const { health } = chart;
        health.slowFactor = warrant.terms.health.slowFactor;
        if (health.level === 'halted' && !warrant.facts.halted?.has(host)) lift(health, turn.now);
        if (health.level === 'slowed') health.rate = Math.min(health.rate, rateFor(host, warrant));
        work(host, chart, turn, warrant);
        if (stored || health.window || chart.ports.length > 0 || chart.pulses)
          turn.setMeter(chartMeter(host), JSON.stringify(chart));
      }
    });
  }
}

const signedRate = ({ terms }: Warrant): number => ('rates' in terms ? terms.rates.perHost : 0);

function record(
  turn: Turn,
  warrant: Warrant,
  host: string,
  health: Health,
  verdict: Verdict | null,
): void {
  if (!verdict || verdict.next === 'confirm') return;
  health.rate = Number(health.rate.toPrecision(3));
  const about = turn.append({
    type: 'distress',
    host,
    state: verdict.next,
    signal: 'signal' in verdict ? verdict.signal : undefined,
    rate: verdict.next === 'recovered' ? undefined : health.rate,
  });
  if (verdict.next !== 'halted') return;
  const message = `${host} showed distress (${verdict.signal}) and is halted`;
  raiseAlert(turn, warrant, { kind: 'distress', host, about, message, subject: String(about) });
}
