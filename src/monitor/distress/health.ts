// The distress controller for one host. It is pure: answers and the time go in, a verdict comes out.
// docs/limits.md gives the rules in words.
import { LONG_POLL_MS } from '../../gate/budget/long-polls.js';
import type { Signal } from '../../records/target-events.js';

export interface Sample {
  /** `silent` is a request with no answer yet, or one that its tool gave up on. */
  readonly kind: 'answered' | 'silent' | 'reset';
  readonly status?: number | undefined;
  /** Milliseconds until the answer began. */
  readonly ms: number;
  /** A number that tells paths apart. */
  readonly path: number;
  /** The same for whole URLs. Only a request with no body has one. */
  readonly url?: number | undefined;
  /** The folders that it is in, outermost first. */
  readonly folders?: readonly string[] | undefined;
  /** Its method is not GET or HEAD, so what it sent may be what the host failed on. */
  readonly submits?: boolean | undefined;
  readonly retryAfterMs?: number | undefined;
}

const SIGNALS: readonly Signal[] = ['throttling', 'errors', 'resets', 'timeouts', 'latency'];

type Counts = Record<Signal | 'all', number>;

interface Window {
  readonly start: number;
  last: number;
  readonly counts: Counts;
  /** The faults since the last sound answer. */
  run: Counts;
  /** Where the faults were that the request itself does not explain. */
  readonly faultyPaths: number[];
  /** How many of those were in each folder, and under `''` in all. */
  faultyFolders?: Record<string, number>;
  /** Faults on URLs that the host served earlier. */
  relapses: number;
  sumOfLogs: number;
}

/** A spike that waits for a check. */
interface Doubt {
  readonly signal: Signal;
  /** Whether it is on few paths, on most requests, and on URLs that were served earlier. */
  readonly few: boolean;
  readonly most: boolean;
  readonly relapsed: boolean;
  /** The requests themselves may explain all of it. */
  readonly explained: boolean;
  /** The one folder that it is in, where it is on more than a few paths. */
  readonly folder: string | undefined;
  /** Requests a second. */
  readonly observed: number;
  readonly since: number;
}

/** `unchecked` means that no check may be made, or that its answers prove nothing. */
export type Outcome = 'failed' | 'passed' | 'unchecked';

export interface Health {
  level: 'healthy' | 'slowed' | 'halted';
  /** While it is not healthy: the rate allowed now, and the rate before. */
  rate: number;
  formerRate: number;
  /** When the level or the rate last changed. */
  changedAt: number;
  troubledAt: number;
  /** Windows in a row with a spike, and when the first of them ended. */
  strikes: number;
  firstStrikeAt: number;
  readonly baseline: Counts;
  /** The usual time to answer: a geometric mean, and the first few answers that started it. */
  usualMs: number;
  readonly firstMs: number[];
  /** The ROE's: how many times that an answer may take. */
  slowFactor: number;
  window: Window | null;
  throttledInARow: number;
  /** The URLs that it served last. */
  servedUrls?: number[];
  /** The folders that all its sound answers were in. */
  soundIn?: readonly string[];
  /** The last paths that it left waiting, and when. */
  polls?: [path: number, at: number][];
  /** The folders that are slowed, and when each last had a fault. */
  slowedFolders?: Record<string, number>;
  doubt: Doubt | null;
  /** A spike that the check did not share. `local` is for one on few paths or in one folder. */
  excuse: { signal: Signal; local: boolean; until: number } | null;
  /** Since a person lifted a slowing: until when only a failed check or a relapse slows it again. */
  vouchedUntil?: number;
}

export type HealthChange =
  | { readonly next: 'slowed' | 'halted'; readonly signal: Signal }
  | { readonly next: 'recovering' | 'recovered' | 'confirm' }
  | {
      readonly next: 'slowed';
      readonly folder: string;
      readonly signal: Signal;
      readonly rate: number;
    }
  | { readonly next: 'recovered'; readonly folder: string };

const SPIKE = 0.25;
const MIN_FAULTS = 3;
const FEW_PATHS = 3;
/** The share of the faults that puts a spike in one folder. */
const IN_FOLDER = 0.8;
const MAX_FOLDERS = 32;
/** Long polls keep to a few paths. A host that stalls does so on any. */
const POLLS = { paths: 8, forMs: 120_000 } as const;
const VOUCH_MS = 1_800_000;
const SERVED_URLS = 64;
const FIRST_ANSWERS = 5;
const BASELINE_SIZE = 2000;
const IDLE_MS = 120_000;
const PERSIST_MS = 5000;
const EXCUSE_MS = 15_000;
const DOUBT_MS = 60_000;
const RECOVERY = { everyMs: 30_000, factor: 1.25 } as const;
/** What counts as slow for a host that has never answered. */
const UNKNOWN_SLOW_MS = 10_000;
const CONFIRMATIONS = 5;

const none = (): Counts => ({
  all: 0,
  throttling: 0,
  errors: 0,
  resets: 0,
  timeouts: 0,
  latency: 0,
});

export const freshHealth = (): Health => ({
  level: 'healthy',
  rate: 0,
  formerRate: 0,
  changedAt: 0,
  troubledAt: 0,
  strikes: 0,
  firstStrikeAt: 0,
  baseline: none(),
  usualMs: 0,
  firstMs: [],
  slowFactor: 4,
  window: null,
  throttledInARow: 0,
  doubt: null,
  excuse: null,
});

type Usual = Pick<Health, 'usualMs' | 'slowFactor'>;

export function faultIn(
  { kind, status = 0, ms, retryAfterMs }: Sample,
  health: Usual,
): Signal | null {
  if (kind === 'reset') return 'resets';
  if (status === 429 || (status === 503 && retryAfterMs !== undefined)) return 'throttling';
  if (status >= 500) return 'errors';
  if (ms <= slowAfterMs(health)) return null;
  return kind === 'silent' ? 'timeouts' : 'latency';
}

export const slowAfterMs = ({ usualMs, slowFactor }: Usual): number =>
  usualMs > 0 ? Math.max(slowFactor * usualMs, usualMs + 200) : UNKNOWN_SLOW_MS;

export const isSlowness = (signal: Signal | null): boolean =>
  signal === 'latency' || signal === 'timeouts';

/** Whether a fault may be no more than input that the host chokes on, or a long poll. */
function explains(health: Health, sample: Sample, fault: Signal, now: number): boolean {
  if (!isSlowness(fault)) return sample.submits === true && [500, 501].includes(sample.status ?? 0);
  if (sample.ms < LONG_POLL_MS) return false;
  const others = health.polls?.filter(
    ([path, at]) => path !== sample.path && now - at < POLLS.forMs,
  );
  health.polls = [...(others ?? []).slice(-POLLS.paths), [sample.path, now]];
  return health.polls.length <= POLLS.paths;
}

function locate(window: Window, { path, folders = [] }: Sample): void {
  const { faultyPaths, faultyFolders: counts = {} } = window;
  if (faultyPaths.length <= FEW_PATHS && !faultyPaths.includes(path)) faultyPaths.push(path);
  const room = Object.keys(counts).length < MAX_FOLDERS;
  for (const [depth, folder] of ['', ...folders].entries()) {
    const key = folder && `${depth} ${folder}`;
    if (room || key in counts) counts[key] = (counts[key] ?? 0) + 1;
  }
  window.faultyFolders = counts;
}

/** The deepest folder that holds nearly all of the faults. */
function folderOf({ faultyFolders: counts = {} }: Window): string | undefined {
  const holding = Object.keys(counts).filter(
    (key) => (counts[key] ?? 0) >= IN_FOLDER * (counts[''] ?? 0),
  );
  return holding.sort().at(-1)?.split(' ')[1];
}

/** `allowed` is the ROE's rate for the host. */
export function observe(
  health: Health,
  sample: Sample,
  now: number,
  allowed: number,
): HealthChange | null {
  const fault = faultIn(sample, health);
  if (health.level === 'halted' || (!fault && sample.kind === 'silent')) return null;
  if (!health.window || now - health.window.last > IDLE_MS) {
    health.window = {
      start: now,
      last: now,
      counts: none(),
      run: none(),
      faultyPaths: [],
      relapses: 0,
      sumOfLogs: 0,
    };
  }
  const { window } = health;
  const { counts } = window;
  const { folders = [] } = sample;
  window.last = now;
  counts.all++;
  health.throttledInARow = fault === 'throttling' ? health.throttledInARow + 1 : 0;
  const servedBefore = sample.url !== undefined && health.servedUrls?.includes(sample.url);
  if (fault) {
    if (servedBefore) window.relapses++;
    for (const each of [counts, window.run]) each[fault]++;
    window.run.all++;
    if (!explains(health, sample, fault, now)) locate(window, sample);
    for (const each of folders) if (health.slowedFolders?.[each]) health.slowedFolders[each] = now;
  } else {
    if (health.soundIn?.length !== 0)
      health.soundIn = folders.filter((each) => health.soundIn?.includes(each) ?? true);
    if (window.run.all > 0) window.run = none();
    if (sample.url !== undefined && !servedBefore)
      health.servedUrls = [...(health.servedUrls ?? []).slice(1 - SERVED_URLS), sample.url];
    window.sumOfLogs += Math.log(Math.max(sample.ms, 1));
    if (health.firstMs.length < FIRST_ANSWERS) {
      health.firstMs.push(Math.max(sample.ms, 1));
      health.usualMs = geometricMean(health.firstMs);
    }
  }
  const age = now - window.start;
  if (!((counts.all >= 20 && age >= 1000) || (counts.all >= MIN_FAULTS && age >= 5000)))
    return null;
  health.window = null;
  return conclude(health, window, now, allowed);
}

const geometricMean = (values: readonly number[]): number =>
  Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);

const faultsIn = (counts: Counts): number => SIGNALS.reduce((sum, each) => sum + counts[each], 0);

/** Whether the host's Retry-After is about the host, and not about one path that is being tested. */
export const heedsRetryAfter = (health: Health): boolean =>
  health.excuse?.signal !== 'throttling' &&
  (health.level !== 'healthy' || health.throttledInARow >= MIN_FAULTS);

function conclude(
  health: Health,
  window: Window,
  now: number,
  allowed: number,
): HealthChange | null {
  const { baseline } = health;
  const { counts, run } = window;
  const first = baseline.all === 0;
  if (first) {
    // The first window is its own baseline, up to where it began to fail without a break.
    const tail = run.all >= MIN_FAULTS ? run : none();
    baseline.all = Math.max(1, counts.all - tail.all);
    for (const each of SIGNALS)
      baseline[each] = Math.min(counts[each] - tail[each], baseline.all / 2);
  }
  const excess = (faults: number, usual: number): number => {
    const share = Math.min(usual / baseline.all, 0.5);
    const noise = 3 * Math.sqrt((share * (1 - share)) / counts.all);
    return faults < MIN_FAULTS
      ? -1
      : faults / counts.all - Math.min(share + Math.max(SPIKE, noise), 0.99);
  };
  const [signal] = SIGNALS.toSorted(
    (a, b) =>
      counts[b] / counts.all -
      baseline[b] / baseline.all -
      counts[a] / counts.all +
      baseline[a] / baseline.all,
  ) as [Signal];
  const spike =
    excess(counts[signal], baseline[signal]) > 0 ||
    excess(faultsIn(counts), faultsIn(baseline)) > 0;
  if (!spike) {
    if (!first) learn(health, window);
    // The host passed its check while it was slowed, so those faults were the requests' own.
    return health.level === 'slowed' && health.excuse ? recover(health) : calm(health, now);
  }

  const few = window.faultyPaths.length <= FEW_PATHS;
  const folder = few ? undefined : folderOf(window);
  const local = few || folder !== undefined || now < (health.vouchedUntil ?? 0);
  const { excuse } = health;
  const excused = excuse?.signal === signal && (local || !excuse.local);
  if (excused && now < excuse.until) return calm(health, now);
  health.excuse = null;
  health.troubledAt = now;
  if (health.strikes++ === 0) health.firstStrikeAt = now;
  const observed = ((counts.all - 1) * 1000) / (now - window.start);
  const persists =
    health.level === 'slowed' && health.strikes > 2 && now - health.firstStrikeAt >= PERSIST_MS;
  const slowsAgain = !excused && health.strikes === 1 && now - health.changedAt >= RECOVERY.everyMs;
  if (!persists && !(local && health.level === 'healthy')) {
    return health.level === 'healthy' || slowsAgain
      ? slow(health, signal, observed, now, allowed)
      : null;
  }
  if (health.doubt && now - health.doubt.since < DOUBT_MS) return null;
  const most = faultsIn(counts) >= counts.all / 2;
  const relapsed = window.relapses >= Math.max(MIN_FAULTS, SPIKE * counts.all);
  const explained = window.faultyPaths.length === 0;
  health.doubt = { signal, few, most, relapsed, explained, folder, observed, since: now };
  return { next: 'confirm' };
}

/** Only calm windows teach, and the usual time may at most double, so a slow decline still shows. */
function learn(health: Health, { counts, sumOfLogs }: Window): void {
  const { baseline } = health;
  const keep = Math.min(1, BASELINE_SIZE / baseline.all);
  for (const each of [...SIGNALS, 'all'] as const)
    baseline[each] = baseline[each] * keep + counts[each];
  const sound = counts.all - faultsIn(counts);
  if (sound === 0) return;
  const blend = Math.exp(0.8 * Math.log(health.usualMs) + (0.2 * sumOfLogs) / sound);
  health.usualMs = Math.min(blend, 2 * geometricMean(health.firstMs));
}

function calm(health: Health, now: number): HealthChange | null {
  health.strikes = 0;
  for (const [folder, troubledAt] of Object.entries(health.slowedFolders ?? {})) {
    if (now - troubledAt < RECOVERY.everyMs) continue;
    delete health.slowedFolders?.[folder];
    return { next: 'recovered', folder };
  }
  const quiet = now - Math.max(health.changedAt, health.troubledAt);
  if (health.level !== 'slowed' || quiet < RECOVERY.everyMs) return null;
  health.changedAt = now;
  health.rate *= RECOVERY.factor;
  return health.rate < health.formerRate ? { next: 'recovering' } : recover(health);
}

function recover(health: Health): HealthChange {
  Object.assign(health, { level: 'healthy', strikes: 0, excuse: null });
  return { next: 'recovered' };
}

/** A tool that runs below the ROE's rate would not notice half of that. */
const runningRate = (observed: number, allowed: number): number =>
  Math.min(allowed, Math.max(observed, 2));

function slow(
  health: Health,
  signal: Signal,
  observed: number,
  now: number,
  allowed: number,
): HealthChange {
  if (health.level === 'healthy') health.formerRate = runningRate(observed, allowed);
  health.rate = (health.level === 'healthy' ? health.formerRate : health.rate) / 2;
  health.level = 'slowed';
  health.excuse = null;
  health.changedAt = now;
  health.firstStrikeAt = now;
  return { next: 'slowed', signal };
}

/** What these answers to a check show. Null while more of them could change that. */
export function confirmation(
  health: Health,
  answers: readonly Sample[],
): 'failed' | 'passed' | null {
  const { baseline } = health;
  const usual = Math.round((CONFIRMATIONS * faultsIn(baseline)) / Math.max(1, baseline.all));
  const faults = answers.flatMap((answer) => faultIn(answer, health) ?? []);
  const broken = faults.filter((fault) => fault !== 'latency').length;
  // Any host is slow now and then, so slow answers take more to convince.
  const enough = (more: number): boolean =>
    broken + more >= 2 + usual || faults.length + more >= Math.min(4 + usual, CONFIRMATIONS);
  if (enough(0)) return 'failed';
  return enough(CONFIRMATIONS - answers.length) ? null : 'passed';
}

/** Long polls, or one slow folder of a host that has answered well outside it. */
function isLocalSlowness({ soundIn }: Health, doubt: Doubt): boolean {
  const { signal, folder, explained, most, observed } = doubt;
  if (!isSlowness(signal)) return false;
  return folder ? soundIn?.includes(folder) === false : explained && (!most || observed < 2);
}

/** Settles a doubt. */
export function settle(
  health: Health,
  outcome: Outcome,
  now: number,
  allowed: number,
): HealthChange | null {
  const { doubt } = health;
  health.doubt = null;
  if (!doubt || health.level === 'halted') return null;
  const { signal, few, most, relapsed, folder, observed } = doubt;
  const healthy = health.level === 'healthy';
  const vouched = healthy && now < (health.vouchedUntil ?? 0);
  // Unchecked, the tools' own requests must show that the fault is the host's.
  const shown = outcome === 'failed' || relapsed;
  if (outcome === 'passed' || (healthy && !shown && (vouched || isLocalSlowness(health, doubt)))) {
    const local = few || folder !== undefined || vouched;
    health.excuse = { signal, local, until: now + EXCUSE_MS };
    health.strikes = 0;
    if (!folder || !healthy || vouched || health.slowedFolders?.[folder]) return null;
    health.slowedFolders = { ...health.slowedFolders, [folder]: now };
    return { next: 'slowed', folder, signal, rate: runningRate(observed, allowed) / 2 };
  }
  if (healthy) return slow(health, signal, observed, now, allowed);
  const proven = shown || (!few && most && health.firstMs.length > 0);
  if (!proven) return null;
  health.level = 'halted';
  health.changedAt = now;
  return { next: 'halted', signal };
}

/** One scheduled check's own history. */
export interface CheckHistory {
  readonly firstMs: number[];
  failures: number;
}

export const usualMsOf = ({ firstMs }: Pick<CheckHistory, 'firstMs'> = { firstMs: [] }): number =>
  firstMs.toSorted((a, b) => a - b)[firstMs.length >> 1] ?? 0;

const FIRST_CHECKS = 10;
/** What a lab's host with no limit is taken to be sent. */
const UNLIMITED_RATE = 200;

/** The first failure slows the host, and `haltAfter` in a row halt it. */
export function observeCheck(
  health: Health,
  pulse: CheckHistory,
  sample: Sample,
  { now, allowed, haltAfter }: Record<'now' | 'allowed' | 'haltAfter', number>,
): { signal: Signal | null; change: HealthChange | null } {
  const usualMs = usualMsOf(pulse);
  const signal =
    sample.kind === 'silent'
      ? 'timeouts'
      : faultIn(sample, { usualMs, slowFactor: health.slowFactor });
  if (health.level === 'halted') return { signal, change: null };
  if (!signal) {
    pulse.failures = 0;
    if (pulse.firstMs.length < FIRST_CHECKS) pulse.firstMs.push(Math.max(sample.ms, 1));
    // A check that passes does not answer for faults in the test's own traffic.
    return { signal, change: health.strikes === 0 ? calm(health, now) : null };
  }
  health.troubledAt = now;
  const running = Number.isFinite(allowed) ? allowed : UNLIMITED_RATE;
  const slowed = health.level === 'healthy' ? slow(health, signal, running, now, allowed) : null;
  if (++pulse.failures < haltAfter) return { signal, change: slowed };
  pulse.failures = 0;
  health.level = 'halted';
  health.changedAt = now;
  return { signal, change: { next: 'halted', signal } };
}

/** A person has lifted the halt. The host starts again at its lowered rate. */
export function lift(health: Health, now: number): void {
  Object.assign(health, { level: 'slowed', changedAt: now, strikes: 0, window: null, doubt: null });
}

/** A person has lifted a slowing, of the host or of its folders. */
export function vouch(health: Health, now: number): void {
  recover(health);
  Object.assign(health, {
    slowedFolders: {},
    vouchedUntil: now + VOUCH_MS,
    window: null,
    doubt: null,
  });
}
