// What `remit init` writes. Required values are left blank, so that nothing is signed by accident.
import type { EngagementType } from '../policy/roe/schema.js';

interface Variant {
  readonly about: string;
  readonly included: readonly string[];
  readonly excluded: readonly string[];
  readonly forbidden: string;
  readonly extra?: string;
  /** In place of the comment that gives the default rates. */
  readonly rate?: string;
}

const WEB = [
  'app.acme.example                # that host, on any port',
  '"*.staging.acme.example"        # every host below it; the quotes are needed',
  'https://api.acme.example/v2/    # that path and below, on ports 80 and 443',
];
const NETWORK = ['10.20.0.0/24', '10.20.1.5-10.20.1.9'];
const BILLING = ['billing.staging.acme.example    # that host and all below it'];
const DEFAULT_RATE =
  '# rate: {per_host: 10/s, total: 50/s, concurrency: 4}   # these are the defaults';
const ZONES = `# Names here may be looked up, and reached where their address is in scope.
resolvable_zones:
  # - corp.acme.example`;

const VARIANTS: Record<EngagementType, Variant> = {
  web: {
    about: 'a web application test',
    included: WEB,
    excluded: BILLING,
    forbidden: 'dos, exfil, socialeng',
  },
  internal: {
    about: 'an internal network test',
    included: NETWORK,
    excluded: ['10.20.0.5                       # also when reached by a name'],
    forbidden: 'dos, destructive, exfil, socialeng',
    extra: ZONES,
    rate: 'rate: {connects: 1000/s, per_host: 10/s, total: 50/s}   # scans draw on connects: about a minute for all ports of a host',
  },
  'red-team': {
    about: 'a red-team exercise',
    included: [...WEB.slice(0, 2), ...NETWORK],
    excluded: BILLING,
    forbidden: 'dos, destructive',
    extra: `${ZONES}

# Who agreed, since the defenders will not know.
sign_offs:
  operational_owner:
  security:
  legal:
  executive:`,
  },
  'purple-team': {
    about: 'a purple-team exercise',
    included: NETWORK,
    excluded: ['10.20.0.5'],
    forbidden: 'dos, destructive',
    extra: `# Required: the defender whom you work with.
coordination_contact:
  name:
  phone:`,
  },
  cloud: {
    about: 'a cloud test',
    included: [
      'aws:123456789012                # an account: it opens no network path',
      ...WEB.slice(0, 1),
    ],
    excluded: ['aws:210987654321'],
    forbidden: 'dos, destructive, exfil',
    extra: `# The provider's own testing policy applies as well. Say where it was checked.
blanket_authorization:`,
  },
  saas: {
    about: "a test of the client's tenant in a vendor's service",
    included: [
      'tenant:vendor/acme              # it opens no network path',
      'https://acme.vendor.example',
    ],
    excluded: ['https://acme.vendor.example/billing'],
    forbidden: 'dos, exfil, socialeng',
    extra: `# The client cannot give the vendor's permission. Say when and how the vendor agreed.
vendor_notification:`,
  },
  bounty: {
    about:
      "a bug-bounty programme, transcribed from its page. The authorizer is the programme's contact",
    included: WEB,
    excluded: BILLING,
    forbidden: 'dos, exfil, socialeng',
    extra: `# The programme's safe-harbour terms, or where to find them.
safe_harbor:`,
  },
  lab: {
    about: 'a lab of your own',
    included: ['127.0.0.1:3000', '{host: shop.lab.test, resolves_to: [10.0.0.0/24]}'],
    excluded: ['10.0.0.1'],
    forbidden: '',
  },
};

/** An imported draft forbids what the web template does, as well as what its source does. */
export function withDefaultRules<Roe extends Record<string, unknown>>(roe: Roe): Roe {
  const rules = (roe.rules_of_engagement ?? {}) as { forbidden?: string[] };
  const forbidden = new Set([...VARIANTS.web.forbidden.split(', '), ...(rules.forbidden ?? [])]);
  return { ...roe, rules_of_engagement: { ...rules, forbidden: [...forbidden] } };
}

const examples = (entries: readonly string[]): string =>
  entries.map((entry) => `  # - ${entry}`).join('\n');

export function roeTemplate(type: EngagementType, id: string): string {
  const { about, included, excluded, forbidden, extra, rate = DEFAULT_RATE } = VARIANTS[type];
  const optional = type === 'bounty' || type === 'lab';
  return `# Rules of engagement for ${about}.
# Fill in the blanks, then run: remit lint, remit sign, remit authorize.
# Comments and layout are not signed. Every value is.
engagement_id: ${JSON.stringify(id)}
type: ${type}

# Who gives permission. They must be in allowed-authorizers too.
authorizer:
  name:
  email:
  role:
  organization:

# The organisation that owns the targets.
asset_owner:

# Inclusions are read narrowly. An entry can also be {host: …, ports: [443], notes: …}.
in_scope_targets:
${examples(included)}

# Exclusions are read widely, and always win. No amendment can drop a {host: …, permanent: true}.
out_of_scope_targets:
${examples(excluded)}

# Needed to use the targets, and never tested.
supporting_hosts:
  # - {host: login.idp.example, reason: single sign-on}
${extra ? `\n${extra}\n` : ''}
# With a zone, as in 2026-06-01T00:00:00Z. Both ends are included.
time_window:
  start:
  end:

# Whom to call if something breaks${optional ? ' (optional)' : ''}. Put the number in quotes.
emergency_contact:
  name:
  phone:

# Who is sent proof of the record as it grows: the client's mailbox, or their webhook's host.
# checkpoints_to: soc@acme.example

# Prose for people. Remit shows it, and cannot enforce it.
rules:
  # - All findings are confidential until the report is delivered.

# Enforced by the gate.
rules_of_engagement:
  forbidden: [${forbidden}]
  # forbidden_tools: [hydra]
  # require_approval: [irreversible]
  # critical_targets: [pay.acme.example]                  # only probed
  # non_production_targets: ["*.staging.acme.example"]    # elsewhere, more than a probe needs approval
  ${rate}
  # blackouts: [{days: [mon, tue, wed, thu, fri], from: "09:00", to: "17:00", zone: Europe/Berlin}]
  # required_headers: {X-Pentest: ${JSON.stringify(id)}}
`;
}

export const AUTHORIZERS_TEMPLATE = `# Who may authorise this engagement, one to a line. Confirm each key by a second channel.
#
#   ciso@acme.example ssh-ed25519 AAAA…        an OpenSSH key
#   ciso@acme.example 40-HEX-DIGITS            an OpenPGP fingerprint
#   ciso@acme.example                          no key: enough only for "remit sign --attest"
#
# The list is pinned at the first authorization. After that, a change needs two people's signatures.
`;
