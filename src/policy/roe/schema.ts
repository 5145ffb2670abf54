// The keys of an ROE and the shape of each value. What the values mean is in terms.ts.
import { z } from 'zod';
import { ALERTS, type AlertKind, RESPONSES } from '../scope/alert-kinds.js';
import { IMPACT_LEVELS } from '../scope/impact.js';
import { sshKeyType } from '../signatures/sshsig.js';

export const TYPES = [
  'web',
  'internal',
  'red-team',
  'purple-team',
  'cloud',
  'saas',
  'bounty',
  'lab',
] as const;

export type EngagementType = (typeof TYPES)[number];

const text = z.string();
const lower = (value: unknown): unknown =>
  typeof value === 'string' ? value.trim().toLowerCase() : value;
const email = z.preprocess(
  lower,
  z.string().regex(/^[^\s@<>]+@[^\s@<>]+$/, 'an email address, such as ciso@acme.example'),
);
const flag = z.preprocess(
  (value) => ({ true: true, yes: true, false: false, no: false })[String(lower(value))] ?? value,
  z.boolean(),
);

/** A list, where one value alone means a list of one. */
const listOf = <Item extends z.ZodType>(item: Item) =>
  z.preprocess(
    (value) => (Array.isArray(value) ? value : value === null ? null : [value]),
    z.array(item),
  );

/** A map, where text alone is the value of `key`. */
const shortFor = <Shape extends z.ZodType>(key: string, shape: Shape) =>
  z.preprocess((value) => (typeof value === 'string' ? { [key]: value } : value), shape);

const person = {
  name: text.optional(),
  email: email.optional(),
  phone: text.optional(),
  role: text.optional(),
  organization: text.optional(),
};
const contact = z.strictObject(person);
const signatory = shortFor('email', z.strictObject({ ...person, email }));
const isPublicKey = (line: string): boolean => {
  const [type, blob = ''] = line.trim().split(/\s+/);
  return !line.trim().includes('\n') && sshKeyType(Buffer.from(blob, 'base64')) === type;
};
const publicKey = text.refine(isPublicKey, 'an OpenSSH public key, such as ssh-ed25519 AAAA…');
const keyHolder = { ...person, email, key: publicKey.optional() };
const impactLevel = z.preprocess(lower, z.enum(IMPACT_LEVELS, 'low, medium, high or critical'));
const approver = shortFor('email', z.strictObject({ ...keyHolder, up_to: impactLevel.optional() }));

const place = {
  host: text,
  ports: listOf(z.union([z.number(), text], 'a port or a range of ports')).optional(),
  notes: text.optional(),
  reason: text.optional(),
};
const reachable = {
  ...place,
  depth: z.literal(1, '1, for one level').optional(),
  resolves_to: listOf(text).optional(),
  methods: listOf(text.regex(/^[A-Za-z-]{1,32}$/, 'an HTTP method, such as GET')).optional(),
};
const inclusion = shortFor('host', z.strictObject(reachable));
const exclusion = shortFor(
  'host',
  z.strictObject({
    ...place,
    except: listOf(shortFor('host', z.strictObject(place))).optional(),
    permanent: flag.optional(),
  }),
);

const side = z.enum(['in', 'out'], 'in or out').optional();
const asset = shortFor(
  'asset',
  z.strictObject({ asset: text.optional(), kind: text.optional(), side, notes: text.optional() }),
);
const review = shortFor(
  'text',
  z.strictObject({
    text: text.optional(),
    side,
    reason: text.optional(),
    source: text.optional(),
    meanwhile: listOf(text).optional(),
    blocks: flag.optional(),
  }),
);

const blackout = z.strictObject({
  days: listOf(text).optional(),
  from: text.optional(),
  to: text.optional(),
  zone: text.optional(),
  start: text.optional(),
  end: text.optional(),
  reason: text.optional(),
});

const count = z.number().int().positive();

const response = z.preprocess(lower, z.enum(RESPONSES, 'tell, pause or stop')).optional();
const responses = Object.fromEntries(Object.keys(ALERTS).map((kind) => [kind, response])) as Record<
  AlertKind,
  typeof response
>;

const toolClass = z.strictObject({
  tool: text,
  action: text,
  agent_options: listOf(z.union([z.number(), text], 'an option, such as -p')).optional(),
});

const upload = z.union([z.int().min(0), text], 'a size, such as 10 MB').optional();
const impactLimits = z
  .strictObject({ per_host: text.optional(), concurrency: count.optional(), max_upload: upload })
  .optional();

const enforced = z.strictObject({
  forbidden: listOf(text).optional(),
  forbidden_tools: listOf(text).optional(),
  agent_tools: listOf(text).optional(),
  tools: listOf(toolClass).optional(),
  critical_targets: listOf(text).optional(),
  production_targets: listOf(text).optional(),
  non_production_targets: listOf(text).optional(),
  require_approval: listOf(text).optional(),
  preapproved: listOf(text).optional(),
  two_approvers_from: impactLevel.optional(),
  approval_minutes: count.max(1440, 'at most 1440, which is a day').optional(),
  require_reason: flag.optional(),
  max_autonomy: z
    .preprocess(lower, z.enum(['l0', 'l1', 'l2', 'l3', 'l4'], 'L0, L1, L2, L3 or L4'))
    .optional(),
  rate: z
    .strictObject({
      per_host: text.optional(),
      total: text.optional(),
      connects: text.optional(),
      burst: count.optional(),
      race: count.optional(),
      concurrency: z.union([count, text], 'a whole number above 0').optional(),
      total_concurrency: z.union([count, text], 'a whole number above 0').optional(),
      per_subnet: text.optional(),
      per_range: z.record(text, text).optional(),
      bandwidth: text.optional(),
      max_upload: upload,
      from_impact: z
        .strictObject({ medium: impactLimits, high: impactLimits, critical: impactLimits })
        .optional(),
    })
    .optional(),
  health: z
    .strictObject({
      checks: listOf(text).optional(),
      every_seconds: count.optional(),
      halt_after: count.optional(),
      slow_factor: z.number('a number above 1, such as 2').gt(1, 'a number above 1').optional(),
    })
    .optional(),
  caps: z
    .strictObject({
      requests: count.optional(),
      bytes: z.union([count, text], 'a size, such as 500 MB').optional(),
    })
    .optional(),
  on_alert: z.strictObject(responses).optional(),
  blackouts: listOf(blackout).optional(),
  wait_after_blackout: flag.optional(),
  max_pause_minutes: count.optional(),
  required_headers: z.record(text, text).optional(),
});

/** The ROE goes into the bundle, and the rest of a webhook's URL is often its password. */
const recipient = z.preprocess(
  lower,
  z
    .string()
    .regex(
      /^(?:[^\s@<>/:,;]+@[a-z\d.-]+|(?:https?:\/\/)?(?:[a-z\d.-]+|\[[\da-f:]+\])(?::\d+)?\/?)$/,
      "one email address, or only a webhook's host, such as hooks.slack.com (the rest of its URL is a secret)",
    ),
);

/** Signed and shown, with no form that Remit asks for. */
const prose = z.unknown().optional();

export const roeSchema = z.strictObject({
  engagement_id: z.preprocess((id) => (typeof id === 'number' ? String(id) : id), text).optional(),
  type: z.preprocess(lower, z.enum(TYPES, TYPES.join(', '))).optional(),
  authorizer: contact.optional(),
  asset_owner: shortFor('organization', contact).optional(),
  delegates: listOf(signatory).optional(),
  cosigners: listOf(shortFor('email', z.strictObject(keyHolder))).optional(),
  approvers: listOf(approver).optional(),
  in_scope_targets: listOf(inclusion).optional(),
  out_of_scope_targets: listOf(exclusion).optional(),
  supporting_hosts: listOf(inclusion).optional(),
  operator_may_add_supporting_hosts: flag.optional(),
  resolvable_zones: listOf(text).optional(),
  callback_sources: listOf(text).optional(),
  alias_domains: listOf(text).optional(),
  time_window: z.strictObject({ start: text.optional(), end: text.optional() }).optional(),
  emergency_contact: contact.optional(),
  coordination_contact: contact.optional(),
  checkpoints_to: listOf(recipient).optional(),
  rules: listOf(text).optional(),
  rules_of_engagement: enforced.optional(),
  hop_limit: z.number().int().nonnegative().optional(),
  sign_offs: prose,
  blanket_authorization: prose,
  vendor_notification: prose,
  safe_harbor: prose,
  evidence_rules: shortFor(
    'notes',
    z.preprocess(
      (value) => (Array.isArray(value) ? { notes: value } : value),
      z.strictObject({
        capture: flag.optional(),
        max_body: z
          .union([z.number().int().nonnegative(), text], 'a size, such as 16 KB')
          .optional(),
        destroy_restricted_by: text.optional(),
        redacted_tail_days: z.number().int().nonnegative().optional(),
        ledger_years: count.optional(),
        notes: prose,
      }),
    ),
  ).optional(),
  disclosure: prose,
  non_network_assets: listOf(asset).optional(),
  needs_review: listOf(review).optional(),
  supersedes: text
    .regex(/^(?:sha256:)?[0-9a-f]{64}$/i, 'the 64 hex digits of an ROE digest')
    .optional(),
  signature_block: z
    .strictObject({
      signer: email.optional(),
      signed_at: text.optional(),
      attests: z
        .strictObject({ file: text, sha256: text.regex(/^[0-9a-f]{64}$/, 'a SHA-256') })
        .optional(),
      signature: text.optional(),
    })
    .optional(),
});

/** An ROE whose values have the right shapes. Which of them must be there is checked apart. */
export type Roe = z.output<typeof roeSchema>;
