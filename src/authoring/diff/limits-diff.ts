// How the limits and safeguards of two ROEs differ. Each is a number, of which more allows more.

import { counted } from '../../base/text.js';
import type { Draft } from '../../policy/roe/draft.js';
import { optionalRates } from '../../policy/roe/optional-limits.js';
import { ALERTS, type AlertKind } from '../../policy/scope/alert-kinds.js';
import { IMPACT_LEVELS } from '../../policy/scope/impact.js';
import { diffSet, moved } from './changes.js';
import type { Change } from './scope-diff.js';

const ENFORCED = 'rules_of_engagement';

type Show = (value: number) => string;

const plain: Show = (value) => value.toLocaleString('en');
const rate: Show = (value) => `${Number(value.toPrecision(4))}/s`;
const unit =
  (noun: string): Show =>
  (value) =>
    counted(value, noun);

export function diffLimits(a: Draft, b: Draft): Change[] {
  const limit = (
    key: string,
    subject: string,
    show: Show,
    of: (draft: Draft) => number | undefined,
  ) =>
    moved(`${ENFORCED}.${key}`, subject, [of(a) ?? Infinity, of(b) ?? Infinity], (value) =>
      value === Infinity ? 'no limit' : show(value),
    );
  /** `words` run from the strictest. */
  const choice = (
    key: string,
    subject: string,
    words: readonly string[],
    of: (draft: Draft) => string,
  ) =>
    limit(
      key,
      subject,
      (at) => words[at] as string,
      (draft) => words.indexOf(of(draft)),
    );
  const flag = (key: 'require_reason' | 'wait_after_blackout', subject: string) =>
    choice(key, subject, ['yes', 'no'], ({ roe }) => (roe[ENFORCED]?.[key] ? 'yes' : 'no'));
  const set = ({ terms }: Draft) => optionalRates(terms.rates);
  const checks = ({ terms }: Draft): string[] =>
    terms.health.checks.map(({ host, port, url }) => url ?? `${host}:${port}`);
  const ranges = new Set([a, b].flatMap((draft) => Object.keys(set(draft).per_range ?? {})));
  return [
    ...limit('rate.per_host', 'Requests to one host', rate, (d) => d.terms.rates.perHost),
    ...limit('rate.total', 'Requests in all', rate, (d) => d.terms.rates.total),
    ...limit('rate.connects', 'Connections', rate, (d) => d.terms.rates.connects),
    ...limit('rate.burst', 'The burst', plain, (d) => d.terms.rates.burst),
    ...limit('rate.race', 'Requests together in a race test', plain, (d) => d.terms.rates.race),
    ...limit('rate.concurrency', 'At once to one host', plain, (d) => d.terms.rates.concurrency),
    ...limit(
      'rate.total_concurrency',
      'At once in all',
      plain,
      (d) => d.terms.rates.totalConcurrency,
    ),
    ...limit('rate.per_subnet', 'Traffic to one subnet', rate, (d) => set(d).per_subnet),
    ...[...ranges].flatMap((range) =>
      limit('rate.per_range', `Traffic to ${range}`, rate, (d) => set(d).per_range?.[range]),
    ),
    ...limit('rate.bandwidth', 'Bytes a second', plain, (d) => set(d).bandwidth),
    ...limit('rate.max_upload', 'The largest upload', unit('byte'), (d) => set(d).max_upload),
    ...IMPACT_LEVELS.slice(1).flatMap((level) => {
      const [key, from] = [`rate.from_impact.${level}`, `from ${level} impact`];
      const own = (draft: Draft) => set(draft).from_impact?.[level];
      // A level's upload limit replaces the one below, so what holds is compared.
      const upload = [a, b].some((draft) => own(draft)?.max_upload !== undefined);
      return [
        ...limit(`${key}.per_host`, `Traffic to one host ${from}`, rate, (d) => own(d)?.per_host),
        ...limit(
          `${key}.concurrency`,
          `At once to one host ${from}`,
          plain,
          (d) => own(d)?.concurrency,
        ),
        ...limit(`${key}.max_upload`, `The largest upload ${from}`, unit('byte'), ({ terms }) =>
          upload ? terms.rates.layers?.byImpact[level].maxUpload : undefined,
        ),
      ];
    }),
    ...limit('caps.requests', 'The cap on requests', plain, (d) => d.terms.caps.requests),
    ...limit('caps.bytes', 'The cap on bytes', plain, (d) => d.terms.caps.bytes),
    ...diffSet(
      `${ENFORCED}.health.checks`,
      'narrows',
      ['Now checked for health', 'No longer checked for health'],
      checks(a),
      checks(b),
    ),
    ...limit(
      'health.every_seconds',
      'The time between health checks',
      unit('second'),
      (d) => d.terms.health.everyMs / 1000,
    ),
    ...limit(
      'health.halt_after',
      'Failed checks before a halt',
      plain,
      (d) => d.terms.health.haltAfter,
    ),
    ...limit(
      'health.slow_factor',
      'Times the usual that an answer may take',
      plain,
      (d) => d.terms.health.slowFactor,
    ),
    ...limit(
      'approval_minutes',
      'The longest that a proposal lasts',
      unit('minute'),
      ({ roe }) => roe[ENFORCED]?.approval_minutes,
    ),
    ...limit(
      'max_pause_minutes',
      'How long a pause keeps connections',
      unit('minute'),
      (d) => d.terms.maxPauseMs / 60_000,
    ),
    ...choice(
      'two_approvers_from',
      'The impact that needs two approvers',
      [...IMPACT_LEVELS, 'none'],
      ({ roe }) => roe[ENFORCED]?.two_approvers_from ?? 'none',
    ),
    ...flag('require_reason', 'Whether a run needs a reason'),
    ...flag('wait_after_blackout', 'Whether testing waits for a person after a blackout'),
    ...(Object.keys(ALERTS) as AlertKind[]).flatMap((kind) =>
      choice(
        `on_alert.${kind}`,
        `On a ${kind} alert`,
        ['stop', 'pause', 'tell'],
        (d) => d.terms.onAlert[kind] ?? 'tell',
      ),
    ),
    ...diffCeilings(a, b),
  ];
}

type Approver = NonNullable<Draft['roe']['approvers']>[number];

/** One who is listed twice with the same key has the higher ceiling. -1 for one who is not listed. */
export const ceilingOf = ({ roe }: Draft, { email, key }: Approver): number =>
  Math.max(
    -1,
    ...(roe.approvers ?? [])
      .filter((each) => each.email === email && each.key === key)
      .map(({ up_to = 'critical' }) => IMPACT_LEVELS.indexOf(up_to)),
  );

function diffCeilings(a: Draft, b: Draft): Change[] {
  const kept = (b.roe.approvers ?? []).filter((each) => ceilingOf(a, each) >= 0);
  return kept.flatMap((each) =>
    moved(
      'approvers.up_to',
      `The highest impact that ${each.email} may approve`,
      [ceilingOf(a, each), ceilingOf(b, each)],
      (at) => IMPACT_LEVELS[at] as string,
    ),
  );
}
