import { machineName } from '../base/machine.js';
import { counted, duration, perSecond, table } from '../base/text.js';
import type { Alerts } from '../casework/report/alerts.js';
import { closingsAfter, warningOf } from '../casework/report/closing.js';
import { type LedgerState, ledgerState } from '../casework/report/ledger-state.js';
import {
  type RetentionStatus,
  retentionRows,
  retentionStatus,
} from '../casework/report/retention.js';
import { contactLine, contactOf } from '../casework/report/stop.js';
import { describeDistress, standingText } from '../control/wording.js';
import type { Gate } from '../gate/gate.js';
import { describeStore } from '../ledger/location.js';
import {
  type HealthLimits,
  healthLimits,
  healthLine,
  type OptionalRates,
  optionalRateRows,
  optionalRates,
} from '../policy/roe/optional-limits.js';
import type { Roe } from '../policy/roe/schema.js';
import type { Reason } from '../policy/scope/decide.js';
import { nextBlackout } from '../policy/scope/window.js';
import { type Correction, describeCorrection } from '../records/clock.js';
import { type ControlState, callFor, listenersOn } from '../records/control-state.js';
import type { DistressEvent } from '../records/events.js';

interface Act {
  readonly time: string;
  readonly operator: string;
  readonly reason: string;
}

/** Null where there is no limit. */
type Limits<Key extends string> = Readonly<Record<Key, number | null>>;

export interface Status {
  readonly folder: string;
  readonly engagement_id: string | null;
  /** `ok`, or the reason that every request is refused with. */
  readonly state: Reason;
  readonly message: string;
  /** The first stop since the last resume, and the call that was recorded for it. */
  readonly stopped: (Act & { readonly notified: string | null }) | null;
  /** A stop whose grace is not over: what was running may go on `until` then. */
  readonly stopping: (Act & { readonly until: string }) | null;
  /** The other stops since the last resume, where they give another reason. */
  readonly other_stops: readonly Act[];
  readonly paused: Act | null;
  readonly clock_corrections: readonly (Act & Pick<Correction, 'from'>)[];
  /** Approvals for a length of time that are in force. */
  readonly standing_approvals: readonly {
    readonly proposal: number;
    readonly covers: string;
    readonly until: string;
    readonly by: readonly string[];
  }[];
  readonly distressed: readonly Omit<DistressEvent, 'type'>[];
  readonly rate:
    | (Limits<'per_host' | 'total' | 'connects' | 'burst' | 'concurrency' | 'total_concurrency'> &
        OptionalRates)
    | null;
  readonly health: HealthLimits | null;
  readonly deadlines: Limits<'approval_minutes' | 'max_pause_minutes'> | null;
  readonly caps: Limits<'requests' | 'bytes'> | null;
  readonly caps_reached: readonly ('requests' | 'bytes')[];
  /** The one under way, or else the next within the window. */
  readonly blackout: {
    readonly start: string;
    readonly end: string;
    readonly rule: string;
    readonly active: boolean;
  } | null;
  readonly warnings: readonly string[];
  readonly roe_digest: string | null;
  readonly assurance: string | null;
  readonly signer: string | null;
  readonly time_window: Roe['time_window'] | null;
  readonly seconds_left: number | null;
  readonly in_scope: number;
  readonly out_of_scope: number;
  readonly supporting_hosts: readonly { readonly host: string; readonly added_by: string | null }[];
  readonly emergency_contact: Roe['emergency_contact'] | null;
  readonly rules_not_enforced: readonly string[];
  readonly proxy_ports: readonly number[];
  readonly retention: RetentionStatus;
  /** The team's database, without its password. Null for SQLite. */
  readonly store: string | null;
  readonly machine: string;
  /** Null where the ledger cannot be read. */
  readonly records: number | null;
}

const limit = (value: number): number | null => (Number.isFinite(value) ? value : null);

function limitsOf({
  state: { snapshot },
}: Gate): Pick<Status, 'rate' | 'health' | 'deadlines' | 'caps' | 'caps_reached'> {
  if (!snapshot.authorization)
    return { rate: null, health: null, deadlines: null, caps: null, caps_reached: [] };
  const { roe, terms } = snapshot.authorization;
  const { rates, caps } = terms;
  const reached = snapshot.controlState.capsReached.filter((each) => each.limit >= caps[each.cap]);
  return {
    rate: {
      per_host: limit(rates.perHost),
      total: limit(rates.total),
      connects: limit(rates.connects),
      burst: rates.burst,
      concurrency: limit(rates.concurrency),
      total_concurrency: limit(rates.totalConcurrency),
      ...optionalRates(rates),
    },
    health: healthLimits(terms),
    deadlines: {
      approval_minutes: roe.rules_of_engagement?.approval_minutes ?? null,
      max_pause_minutes: terms.maxPauseMs / 60_000,
    },
    caps: { requests: limit(caps.requests), bytes: limit(caps.bytes) },
    caps_reached: [...new Set(reached.map(({ cap }) => cap))],
  };
}

function scheduleOf({ state: { snapshot, now } }: Gate): Pick<Status, 'blackout' | 'warnings'> {
  const terms = snapshot.authorization?.terms;
  if (!terms) return { blackout: null, warnings: [] };
  const next = nextBlackout(terms.blackouts, Math.max(now, terms.window.start));
  const blackout =
    next && Math.max(now, next.start) <= terms.window.end
      ? {
          start: new Date(next.start).toISOString(),
          end: new Date(next.end).toISOString(),
          rule: next.text,
          active: next.start <= now,
        }
      : null;
  return { blackout, warnings: closingsAfter(terms, now).map((each) => warningOf(each, now)) };
}

function standingOf({ state: { grants, snapshot, now } }: Gate): Status['standing_approvals'] {
  return (grants?.standing(snapshot, now).inForce(now) ?? []).map(({ proposal, status }) => {
    const approvals = [...status.approvals.values()];
    return {
      proposal: proposal.index,
      covers: standingText({ actor: proposal.actor, hosts: proposal.targets, approvals }),
      until: status.until as string,
      by: approvals.map(({ who }) => who),
    };
  });
}

const actOf = ({ time, operator, why }: Pick<Act, 'time' | 'operator'> & { why: string }): Act => ({
  time,
  operator,
  reason: why,
});

function stopsOf(
  controlState: ControlState,
  now: number,
): Pick<Status, 'stopped' | 'stopping' | 'other_stops'> {
  const { stops, stop, stopping } = controlState;
  const [first] = stops;
  if (!first) return { stopped: null, stopping: null, other_stops: [] };
  const other_stops = stops.filter(({ why }) => why !== first.why).map(actOf);
  if (stopping && now < Date.parse(stopping.until))
    return { stopped: null, stopping: { ...actOf(first), until: stopping.until }, other_stops };
  const time = stops.find(({ type }) => type === 'stop')?.time ?? stopping?.until ?? first.time;
  const notified = stop && callFor(controlState, stop.index);
  return { stopped: { ...actOf(first), time, notified }, stopping: null, other_stops };
}

/** The console asks for the status many times in this span, and the store is tried once. */
const RETRY_STORE_MS = 2000;
const tried = new WeakMap<Gate, { readonly at: number; readonly found: Promise<LedgerState> }>();

function tryStore(gate: Gate): Promise<LedgerState> {
  const last = tried.get(gate);
  if (last && performance.now() - last.at < RETRY_STORE_MS) return last.found;
  const found = ledgerState(gate.state.engagement);
  tried.set(gate, { at: performance.now(), found });
  return found;
}

/** How many records the ledger has. Null where it cannot be read. */
async function sizeOf({ state }: Gate): Promise<number | null> {
  try {
    return (await state.usableLedger?.size()) ?? (state.fault ? null : 0);
  } catch (error) {
    state.fail(error);
    return null;
  }
}

export async function statusOf(gate: Gate): Promise<Status> {
  const records = await sizeOf(gate);
  const { fault, warnings } = records ? await tryStore(gate) : { fault: null, warnings: [] };
  const { authorization, controlState, facts } = gate.state.snapshot;
  const [state, message] =
    gate.state.closure ??
    (fault ? (['unrecordable', fault] as const) : (['ok', 'The gate is open.'] as const));
  const schedule = scheduleOf(gate);
  const last = controlState.authorized.at(-1);
  const roe = authorization?.roe ?? {};
  const { pause } = controlState;
  const store = describeStore(gate.state.engagement.private);
  const added = roe.operator_may_add_supporting_hosts === false ? [] : controlState.supporting;
  return {
    folder: gate.state.engagement.folder,
    engagement_id: last?.engagement_id ?? null,
    state,
    message,
    ...stopsOf(controlState, gate.state.now),
    paused: pause && actOf(pause),
    clock_corrections: controlState.corrections.map(({ time, from, operator, why }) => ({
      time,
      from,
      operator,
      reason: why,
    })),
    standing_approvals: standingOf(gate),
    distressed: [...controlState.distressed.values()].map(
      ({ host, state, signal, rate, folder, example }) => ({
        folder,
        example,
        host,
        state,
        signal,
        rate,
      }),
    ),
    ...limitsOf(gate),
    blackout: schedule.blackout,
    warnings: [...warnings.filter((each) => !message.includes(each)), ...schedule.warnings],
    roe_digest: last?.roe ?? null,
    assurance: last?.assurance ?? null,
    signer: last?.signer ?? null,
    time_window: roe.time_window ?? null,
    seconds_left:
      authorization &&
      Math.max(0, Math.floor((authorization.terms.window.end - gate.state.now) / 1000)),
    in_scope: roe.in_scope_targets?.length ?? 0,
    out_of_scope: roe.out_of_scope_targets?.length ?? 0,
    supporting_hosts: [
      ...(roe.supporting_hosts ?? []).map(({ host }) => ({ host, added_by: null })),
      ...added.map(({ host, operator }) => ({ host, added_by: operator })),
    ],
    emergency_contact:
      authorization || !last
        ? (roe.emergency_contact ?? null)
        : contactOf(gate.state.engagement, controlState),
    rules_not_enforced: roe.rules ?? [],
    proxy_ports: [...(facts.listeners ?? [])].filter((port) =>
      listenersOn(controlState, machineName()).proxyPorts.has(port),
    ),
    retention: retentionStatus(controlState.retention),
    store: store === gate.state.engagement.private ? null : store,
    machine: machineName(),
    records,
  };
}

type Row = [name: string, value: string | null | undefined];

function limitRows({ rate, health, deadlines, caps, caps_reached: reached }: Status): Row[] {
  if (!rate || !health || !deadlines || !caps) return [];
  const { approval_minutes: proposal, max_pause_minutes: pause } = deadlines;
  const pace = (value: number | null): string => (value === null ? 'unlimited' : perSecond(value));
  const set = (['requests', 'bytes'] as const).flatMap((cap) => {
    const most = caps[cap]?.toLocaleString('en');
    return most ? `${most} ${cap}${reached.includes(cap) ? ' (REACHED)' : ''}` : [];
  });
  return [
    [
      'Rate',
      `${pace(rate.per_host)} a host, ${pace(rate.total)} in all, connects ${pace(rate.connects)}, burst ${rate.burst}`,
    ],
    [
      'At once',
      `${rate.concurrency ?? 'unlimited'} a host, ${rate.total_concurrency ?? 'unlimited'} in all`,
    ],
    ...Object.entries(optionalRateRows(rate)),
    ['Caps', set.join(', ')],
    ['Health', healthLine(health)],
    [
      'Deadlines',
      `${proposal ? `${proposal} min for a proposal, ` : ''}${pause} min for connections in a pause`,
    ],
  ];
}

function gateLine({ state, message, stopped, stopping, paused }: Status): string {
  if (state === 'closed') return `closed. ${message}`;
  if (stopping && state === 'stopped')
    return `stopping. Nothing new starts, and what runs may send until ${stopping.until}.`;
  if (paused && !stopped && (state === 'ok' || state === 'stopped'))
    return 'paused. New traffic waits until "remit resume".';
  return state === 'ok' ? 'open' : `closed (${state}). ${message}`;
}

const MAX_ALERT_ROWS = 5;

function alertRows({ open, latest }: Alerts): Row[] {
  const shown = latest.slice(0, Math.min(open, MAX_ALERT_ROWS));
  const more = open - shown.length;
  return [
    ...shown.map(
      ({ time, severity, sentence, next_step }): Row => [
        'Alert',
        `${time} (${severity}) ${sentence} ${next_step}`,
      ],
    ),
    ['Alert', more > 0 ? `and ${more} more: remit log --type alert` : null],
  ];
}

export function statusLines(
  status: Status,
  alerts?: Alerts | null,
  incomplete?: string | null,
): string[] {
  const { time_window: window, seconds_left: left, stopped, stopping, paused, blackout } = status;
  const told = ({ time, operator, reason }: Act): string => `${time} by ${operator}: ${reason}`;
  const rows: Row[] = [
    ['Engagement', [status.engagement_id, status.folder].filter(Boolean).join(' in ')],
    ['Gate', gateLine(status)],
    ['Stopping', stopping && told(stopping)],
    ['Stopped', stopped && told(stopped)],
    ...status.other_stops.map((each): Row => ['And again', told(each)]),
    [
      'Notified',
      stopped &&
        (stopped.notified ??
          'NOT YET. Call the emergency contact, then: remit stop --notified "who, how"'),
    ],
    ['Paused', paused && told(paused)],
    ...status.clock_corrections.map(
      (each): Row => ['Clock', `${describeCorrection(each)} by ${each.operator}: ${each.reason}`],
    ),
    ...(alerts ? alertRows(alerts) : []),
    ...status.warnings.map((warning): Row => ['Warning', warning]),
    ...status.distressed.map(
      (each): Row => ['Distress', describeDistress({ type: 'distress', ...each })],
    ),
    ...status.standing_approvals.map(
      ({ proposal, covers, until, by }): Row => [
        'Approved',
        `${covers}, until ${until} (proposal ${proposal}, by ${by.join(' and ')})`,
      ],
    ),
    ['Incomplete', incomplete && `the results of ${incomplete}: remit log --type incomplete`],
    ['ROE', status.roe_digest],
    ['Assurance', status.assurance && `${status.assurance} by ${status.signer}`],
    [
      'Window',
      window && `${window.start} to ${window.end}${left ? `, ${duration(left * 1000)} left` : ''}`,
    ],
    [
      'Blackout',
      blackout &&
        `${blackout.active ? 'now' : `next from ${blackout.start}`}, until ${blackout.end} (${blackout.rule})`,
    ],
    ...limitRows(status),
    [
      'Scope',
      window &&
        `${counted(status.in_scope, 'inclusion')}, ${counted(status.out_of_scope, 'exclusion')}`,
    ],
    ...status.supporting_hosts.map(
      ({ host, added_by }): Row => [
        'Supporting',
        added_by ? `${host} (added by ${added_by})` : host,
      ],
    ),
    ['Emergency', contactLine(status.emergency_contact)],
    ...status.rules_not_enforced.map((rule): Row => ['Not enforced', rule]),
    ['Proxy', status.proxy_ports.map((port) => `127.0.0.1:${port}`).join(', ')],
    ...retentionRows(status.retention),
    ['Store', status.store && `${status.store}, from ${status.machine}`],
    ['Ledger', status.records === null ? 'cannot be read' : counted(status.records, 'record')],
  ];
  return table(rows.flatMap(([name, value]) => (value ? [[name, value]] : [])));
}
