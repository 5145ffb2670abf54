// What the client allowed: each ROE that was put in force, and the terms of the last.

import type { Engagement } from '../../../base/engagement.js';
import { counted, perSecond } from '../../../base/text.js';
import type { Draft } from '../../../policy/roe/draft.js';
import { DAY_MS } from '../../../policy/roe/evidence-rules.js';
import {
  healthLimits,
  healthLine,
  optionalRateRows,
  optionalRates,
} from '../../../policy/roe/optional-limits.js';
import type { Roe } from '../../../policy/roe/schema.js';
import { FLOOR } from '../../../policy/scope/actions.js';
import type { RuleIndex } from '../../../policy/scope/rule-index.js';
import type { AuthorizationEvent, LedgerRecord } from '../../../records/events.js';
import { signedDraft } from '../../evidence/last-roe.js';

export interface Link {
  readonly record: number;
  readonly time: string;
  readonly roe: string;
  /** 0 for the original ROE. */
  readonly amendment: number;
  readonly assurance: 'signed' | 'attested';
  readonly signer: string;
  readonly key: string;
  readonly attests: { readonly file: string; readonly sha256: string } | null;
}

export interface ScopeEntry {
  readonly host: string;
  readonly limits: string;
  readonly note: string;
}

export interface Rules {
  readonly in_scope: readonly ScopeEntry[];
  readonly out_of_scope: readonly ScopeEntry[];
  readonly supporting: readonly ScopeEntry[];
  readonly enforced: readonly { readonly name: string; readonly value: string }[];
  /** Signed, and left to the testers to keep. */
  readonly prose: readonly string[];
  readonly retention: {
    readonly restricted_until: string;
    readonly redacted_tail_days: number;
    readonly ledger_years: number;
  };
}

/** A resume puts the same ROE in force again, with the same signature. That is no new link. */
export function chainOf(
  engagement: Engagement,
  events: readonly LedgerRecord<AuthorizationEvent>[],
): Link[] {
  const chain: Link[] = [];
  for (const { index: record, time, roe, assurance, signer, key } of events) {
    const last = chain.at(-1);
    if (last?.roe === roe && last.key === key) continue;
    const amendment = last ? last.amendment + Number(last.roe !== roe) : 0;
    const attests = signedDraft(engagement, roe).roe.signature_block?.attests ?? null;
    chain.push({ record, time, roe, amendment, assurance, signer, key, attests });
  }
  return chain;
}

type Written = NonNullable<Roe['in_scope_targets']>[number] & {
  readonly except?: readonly { readonly host: string }[] | undefined;
  readonly permanent?: boolean | undefined;
};

const entriesOf = (entries: readonly Written[] = []): ScopeEntry[] =>
  entries.map(({ host, depth, ports, methods, resolves_to, except, permanent, notes, reason }) => ({
    host,
    limits: [
      depth && 'one level',
      permanent && 'permanent',
      ports && `port ${ports.join(', ')}`,
      methods && `${methods.join(', ')} only`,
      resolves_to && `at ${resolves_to.join(', ')}`,
      except && `except ${except.map((each) => each.host).join(', ')}`,
    ]
      .filter(Boolean)
      .join('; '),
    note: [reason, notes].filter(Boolean).join('; '),
  }));

const hostsIn = ({ rules }: RuleIndex): string =>
  [...new Set(rules.map(({ text }) => text))].join(', ');

function enforcedBy({ roe, terms }: Draft): Rules['enforced'] {
  const { two_approvers_from, approval_minutes, require_reason } = roe.rules_of_engagement ?? {};
  const { conduct, rates, caps, blackouts, requiredHeaders } = terms;
  const limits = (...all: [limit: number, text: string][]): string =>
    all.flatMap(([limit, text]) => (Number.isFinite(limit) ? text : [])).join('; ');
  const words = (all: Iterable<string>): string =>
    [...all]
      .join(', ')
      .replaceAll('_', ' ')
      .replace(/\bdos\b/, 'denial of service');
  const alertsThat = (response: string): string =>
    words(Object.entries(terms.onAlert).flatMap(([kind, its]) => (its === response ? kind : [])));
  const { environments } = conduct;
  const gated = [...FLOOR, ...conduct.requireApproval].filter((a) => !conduct.forbidden.has(a));
  return Object.entries({
    Scope: 'Only the targets listed. An exclusion always wins.',
    'May connect in, besides the targets': hostsIn(terms.scope.callbackSources),
    'Time window': 'Nothing before it opens or after it closes.',
    Blackouts: blackouts.map(({ text }) => text).join('; '),
    'After a blackout': terms.waitAfterBlackout ? 'Testing waits until a person resumes it' : '',
    Rate: limits(
      [rates.perHost, `${perSecond(rates.perHost)} requests to each host`],
      [rates.total, `${perSecond(rates.total)} in all`],
      [rates.connects, `${perSecond(rates.connects)} new connections`],
      [rates.concurrency, `${rates.concurrency} requests at once to each host`],
      [rates.totalConcurrency, `${rates.totalConcurrency} at once in all`],
      [rates.burst, `bursts of ${rates.burst}`],
    ),
    ...optionalRateRows(optionalRates(rates)),
    'Health of targets': healthLine(healthLimits(terms)),
    Caps: limits(
      [caps.requests, `${caps.requests.toLocaleString('en')} requests`],
      [caps.bytes, `${caps.bytes.toLocaleString('en')} bytes`],
    ),
    'Forbidden actions': words(conduct.forbidden),
    'Forbidden tools': [...conduct.forbiddenTools].join(', '),
    'Classes of tools': [...conduct.tools]
      .map(
        ([tool, { action, agentOptions: only }]) =>
          `${tool} is ${words([action])}${only ? ` (options for agents: ${[...only].join(', ') || 'none'})` : ''}`,
      )
      .join('; '),
    'Tools of agents': conduct.agentTools ? [...conduct.agentTools].join(', ') || 'None' : '',
    'Critical, so only probed': hostsIn(conduct.critical),
    'Attacked only with approval': conduct.environments
      ? 'Every host that is production, or not listed as non-production'
      : '',
    Production: environments ? hostsIn(environments.production) : '',
    'Non-production': environments ? hostsIn(environments.nonProduction.included) : '',
    'Needs approval': words(new Set(gated)),
    'Approved in advance': words(conduct.preapproved),
    Approvers: (roe.approvers ?? [])
      .map(({ email, up_to }) => (up_to ? `${email} (up to ${up_to} impact)` : email))
      .join(', '),
    'Two approvers': two_approvers_from ? `From ${two_approvers_from} impact up` : '',
    'A proposal lasts': approval_minutes ? `At most ${counted(approval_minutes, 'minute')}` : '',
    Reasons: require_reason ? 'A person gives one for each run' : '',
    'Alerts that pause testing': alertsThat('pause'),
    'Alerts that stop testing': alertsThat('stop'),
    'A pause keeps connections': `At most ${counted(terms.maxPauseMs / 60_000, 'minute')}`,
    'Autonomy of agents': `At most ${conduct.level}`,
    // A header's value may be a credential.
    'Identifying headers': requiredHeaders.map(([name]) => name).join(', '),
  }).flatMap(([name, value]) => (value ? { name, value } : []));
}

export function rulesOf(draft: Draft): Rules {
  const { roe, terms } = draft;
  return {
    in_scope: entriesOf(roe.in_scope_targets),
    out_of_scope: entriesOf(roe.out_of_scope_targets),
    supporting: entriesOf(roe.supporting_hosts),
    enforced: enforcedBy(draft),
    prose: roe.rules ?? [],
    retention: {
      restricted_until: new Date(terms.evidence.restrictedUntil).toISOString(),
      redacted_tail_days: terms.evidence.redactedTailMs / DAY_MS,
      ledger_years: terms.evidence.ledgerYears,
    },
  };
}
