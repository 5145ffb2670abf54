// What an ROE must have, and what it probably should.
import { ACTION_CLASSES, foldAction, KNOWN_ACTIONS } from '../scope/actions.js';
import { fragilePorts, overlappingRanges, privateRanges } from '../scope/hints.js';
import type { Place, Scope, ValueDiagnostic } from '../scope/scope.js';
import type { Report } from './diagnostic.js';
import { compileEvidenceRules } from './evidence-rules.js';
import { lintFaults as faults, shapeFaults } from './messages.js';
import type { Roe } from './schema.js';
import { nearest } from './shape.js';

const isBlank = (value: unknown): boolean =>
  value === undefined || (Array.isArray(value) && value.length === 0);

/** Whether an item of `needs_review` stops the ROE from being signed, authorized or exported. */
export const blocksUse = ({ side, blocks }: NonNullable<Roe['needs_review']>[number]): boolean =>
  blocks ?? side === 'out';

/** Required fields that are not there. The signature block is the signature's concern. */
export function missingFields(roe: Roe): ValueDiagnostic[] {
  const required: [Place, unknown][] = [
    [['engagement_id'], roe.engagement_id],
    [['authorizer', 'name'], roe.authorizer?.name],
    [['authorizer', 'email'], roe.authorizer?.email],
    [['in_scope_targets'], roe.in_scope_targets],
    [['time_window', 'start'], roe.time_window?.start],
    [['time_window', 'end'], roe.time_window?.end],
  ];
  const contact = (key: 'emergency_contact' | 'coordination_contact'): void => {
    required.push(
      [[key, 'name'], roe[key]?.name],
      [[key, 'phone'], roe[key]?.phone ?? roe[key]?.email],
    );
  };
  if (roe.type !== 'bounty' && roe.type !== 'lab') contact('emergency_contact');
  if (roe.type === 'purple-team') contact('coordination_contact');
  return required
    .filter(([, value]) => isBlank(value))
    .map(([at]) => ({ ...shapeFaults.missing(at.join('.')), severity: 'error', at }));
}

type Enforced = NonNullable<Roe['rules_of_engagement']>;

const forbids = (action: string) => (rules: Enforced) =>
  rules.forbidden?.some((word) => foldAction(word) === action);

/** Words in a prose rule, the key that could enforce it, and whether that key is set. */
const TWINS: readonly [RegExp, string, (rules: Enforced) => unknown][] = [
  [
    /blackout|(?:business|office|working|peak) hours|weekends?|maintenance window|\d:\d\d/i,
    'blackouts',
    (rules) => rules.blackouts?.length,
  ],
  [/rate.?limit|per (?:second|minute)|\brps\b|req\w*\/s|throttl/i, 'rate', (rules) => rules.rate],
  [/\bheaders?\b|user.agent/i, 'required_headers', (rules) => rules.required_headers],
  [/\bd?dos\b|denial.of.service/i, 'forbidden: [dos]', forbids('dos')],
  [/social.engineering|phishing/i, 'forbidden: [socialeng]', forbids('socialeng')],
  [/exfiltrat/i, 'forbidden: [exfil]', forbids('exfil')],
  [/brute.?forc/i, 'forbidden: [bruteforce]', forbids('bruteforce')],
  [/approval|sign.?off before/i, 'require_approval', (rules) => rules.require_approval?.length],
];

const WORDS = [...KNOWN_ACTIONS, ...ACTION_CLASSES];
const isKnown = (word: string): boolean => WORDS.includes(foldAction(word));

const FROM_INSIDE = new Set(['internal', 'red-team', 'purple-team', 'lab']);

/** What only `remit lint` shows, since a sound ROE can have any of it. */
export const hintsOn = ({ type = 'web' }: Roe, scope: Scope): ValueDiagnostic[] => [
  ...(FROM_INSIDE.has(type) ? [] : privateRanges(scope)),
  ...overlappingRanges(scope),
  ...(type === 'lab' ? [] : fragilePorts(scope)),
];

const SCREENED = ['compromise', 'credentials', 'sensitive_data', 'suspect_text'] as const;

/** At the proxy and in the sandbox, the screen sees only what is captured. */
function checkScreen(roe: Roe, report: Report): void {
  const { capture, maxBody } = compileEvidenceRules(roe, 0, () => {});
  for (const kind of capture && maxBody > 0 ? [] : SCREENED) {
    const response = roe.rules_of_engagement?.on_alert?.[kind] ?? 'tell';
    if (response === 'tell') continue;
    report('warning', ['rules_of_engagement', 'on_alert', kind], {
      message: `no body is captured, so none that "exec" or "proxy" carries can ${response} testing`,
      fix: 'In "evidence_rules", turn "capture" on, with a "max_body" above 0.',
    });
  }
}

export function advise(roe: Roe): ValueDiagnostic[] {
  const diagnostics: ValueDiagnostic[] = [];
  const report: Report = (severity, at, note) => diagnostics.push({ ...note, severity, at });
  const enforced = roe.rules_of_engagement ?? {};
  roe.rules?.forEach((rule, at) => {
    for (const [words, key, isSet] of TWINS) {
      if (words.test(rule) && !isSet(enforced)) report('warning', ['rules', at], faults.twin(key));
    }
  });
  for (const key of ['forbidden', 'require_approval'] as const) {
    enforced[key]?.forEach((word, at) => {
      if (isKnown(word) || /[,;]/.test(word)) return;
      const meant = nearest(foldAction(word), WORDS);
      const place = ['rules_of_engagement', key, at];
      if (word.trim().split(/\s+/).every(isKnown)) report('error', place, faults.actions(word));
      else if (meant) report('warning', place, faults.action(word, meant));
    });
  }
  enforced.forbidden_tools?.forEach((name, at) => {
    if (!/^[\w.-]+(?:\s+[\w.-]+)+$/.test(name.trim())) return;
    report('warning', ['rules_of_engagement', 'forbidden_tools', at], faults.tools(name));
  });
  roe.needs_review?.forEach((review, at) => {
    const { text = '' } = review;
    if (blocksUse(review)) report('error', ['needs_review', at], faults.unreadExclusion(text));
    else report('warning', ['needs_review', at], faults.unreviewed(text));
  });
  checkScreen(roe, report);
  if (roe.type === 'saas' && !roe.vendor_notification) report('warning', ['type'], faults.vendor);
  if (roe.hop_limit !== undefined) report('warning', ['hop_limit'], faults.hopLimit);
  return diagnostics;
}
