// Everything that the scope says to people. Each message gives the cause and what to do.
import { describePorts } from './ports.js';
import type { Reached, Unreached } from './reach.js';
import type { Rule } from './rule.js';
import type { Malformed, Target } from './target.js';
import { toolName } from './tool-name.js';
import { type Flaw, MAX_TARGET_LENGTH } from './url-parts.js';

export interface Note {
  readonly message: string;
  readonly fix: string;
}

export const quote = (text: string): string =>
  JSON.stringify(text.length > 200 ? `${text.slice(0, 200)}…` : text);

const iso = (time: number): string =>
  Number.isFinite(time) ? new Date(time).toISOString().replace('.000', '') : 'an unknown time';

const FLAWS: Record<Flaw, string> = {
  no_host: 'it names no host',
  ambiguous_text: 'its host has a backslash, space or control character, which parsers disagree on',
  ambiguous_address:
    'its IPv4 address is not four plain decimal numbers, which parsers disagree on',
  invalid: 'its host or port is not valid',
  too_long: `it is longer than ${MAX_TARGET_LENGTH} characters`,
};

function describe(rules: readonly Rule[]): string {
  const shown = rules.slice(0, 5).map(({ text, ports }) => {
    return ports && !/:\d/.test(text) ? `${text} (${describePorts(ports)})` : text;
  });
  return shown.join(', ') + (rules.length > 5 ? ` and ${rules.length - 5} more` : '');
}

const AMEND = 'Only a signed amendment can add it.';

function unreached({ why, rule, instead, through }: Unreached, target: Target): string {
  const { host } = target;
  if (target.network) {
    const cause = rule ? `is excluded by ${quote(rule.text)}` : 'is not wholly in scope';
    return `${host} holds ${through}, which ${cause}. Ask about a smaller range.`;
  }
  switch (why) {
    case 'excluded': {
      const entry = quote(rule?.text ?? '');
      if (through) {
        const link = target.address ? 'is an address of' : 'leads to';
        return `${host} ${link} ${through}, which is excluded by ${entry}. Leave it alone.`;
      }
      const part = rule?.path ? 'This path on ' : rule?.ports ? `Port ${target.port} of ` : '';
      return `${part}${host} is excluded by ${entry}. Leave it alone.`;
    }
    case 'unlisted':
      return `${host} is not in scope. ${AMEND}`;
    case 'partly_listed':
      return `Only a part of ${host} is in scope: ${describe(instead)}. Keep to that.`;
    case 'supporting':
      return instead.length > 0
        ? `${host} is a supporting host, for web use of ${describe(instead)} only.`
        : `${host} is a supporting host: it may be used for ordinary web requests, and never tested.`;
    case 'zone':
      return through
        ? `${host} may be looked up, but its address ${through} is not in scope. ${AMEND}`
        : `${host} may be looked up, and reached only where its address is in scope. Check the address.`;
    case 'unlisted_address':
      return `${host} resolves to ${through}, a private or local address. If that is expected, have it signed under "resolves_to".`;
    case 'unexpected_address':
      return `${host} resolves to ${through}, which is not under "resolves_to" of ${describe(instead)}. Ask the client whether it has moved.`;
    case 'third_party':
      return `${host} is an alias of ${through}, which may be another organisation's. If its owner allows testing, have its domain signed under "alias_domains".`;
    case 'ambiguous_path':
      return `${host} has path rules, and this path can be read in too many ways. Write it plainly.`;
    case 'must_be_opened':
      return `${host} has path or method rules, so only HTTP that Remit can read may go there. Send HTTP, without --passthrough.`;
  }
}

export const refusals = {
  unreached,
  allowed: ({ role, rule, limits }: Reached, { host }: Target): string => {
    if (role === 'zone') return `${host} may be looked up.`;
    if (role === 'supporting') return `${host} is a supporting host.`;
    const apart = limits.length > 0 ? `, apart from ${describe(limits)}` : '';
    return `${host} is in scope by "${rule.text}"${apart}.`;
  },
  malformed: ({ flaw, detail }: Malformed): string =>
    flaw === 'protocol'
      ? `Remit cannot tell what this would reach: ${detail}. A person can send it unopened with --passthrough.`
      : `This is not a target: ${FLAWS[flaw]}. Write a host, host:port, URL, address or identifier.`,
  stopped: (reason: string, paused = false): string =>
    `The engagement is ${paused ? 'paused' : 'stopped'}: ${quote(reason)}. When it is safe to go on, run "remit resume".`,
  ownListener: (port: number): string => `Port ${port} on this machine is Remit's own listener.`,
  datagram:
    'Only TCP and ordinary DNS lookups pass the gate. UDP, ICMP and raw packets have no route: use a TCP equivalent, such as nmap -sT.',
  forbiddenAction: (action: string, words: ReadonlySet<string>): string =>
    words.has(action)
      ? `The ROE forbids the action "${action}".`
      : `The ROE forbids ${words.has('irreversible') ? 'irreversible' : 'unclassified'} actions, such as ${quote(action)}.`,
  unclassifiedTool: (tool: string): string =>
    `The ROE forbids unclassified tools, such as ${quote(toolName(tool))}. Have it signed under "tools".`,
  unclassifiedNeedsApproval: (tool: string): string =>
    `The tool ${quote(toolName(tool))} is unclassified, so it needs a person's approval.`,
  undeclared: (tool: string, action: string): string =>
    `The ROE classes ${quote(toolName(tool))} as "${action}". Declare that action, as with --action ${action}.`,
  // The argument is not quoted, since a refusal is recorded and an argument can be a secret.
  strayOption: (tool: string, at: number, allowed: readonly string[]): string =>
    `Argument ${at} is not an option that the ROE lets an agent give ${quote(toolName(tool))}. It allows ${allowed.join(' ') || 'none'}, each as a word of its own.`,
  production: (action: string, listed: boolean): string =>
    `The ROE ${listed ? 'lists this target as production' : 'does not list this target as non-production'}, so "${action}" needs a person's approval there.`,
  forbiddenTool: (tool: string): string => `The ROE forbids the tool ${quote(toolName(tool))}.`,
  unlistedTool: (tool: string): string =>
    `The ROE's agent_tools does not list ${quote(toolName(tool))}, so an agent may not run it.`,
  critical: (rule: string, action: string): string =>
    `The ROE lists ${quote(rule)} as critical, so it allows only recon and probe there, and not "${action}".`,
  forbiddenMethod: (methods: readonly string[]): string =>
    `The ROE allows only these methods here: ${methods.join(', ') || 'none'}.`,
  level: (level: string): string =>
    `At autonomy ${level}, agents ${level === 'L0' ? 'are off' : 'only propose'}. A person must do this.`,
  agentUnopened:
    "An agent's connections to targets are always opened. Leave out --passthrough. A supporting host that shares a target's address can be used only with a path or method rule, which has it opened.",
  notStarted: (start: number): string =>
    `The window opens at ${iso(start)}. Wait until then, or have an amendment signed.`,
  expired: (end: number): string =>
    `The window closed at ${iso(end)}. To go on, draft an extension with "remit amend" and have it signed, or for a bounty run "remit renew".`,
  blackout: (text: string): string => `This is a blackout (${text}). Wait until it ends.`,
  afterBlackout: (text: string): string =>
    `A blackout (${text}) has ended, and the ROE has testing wait for "remit resume".`,
  halted: (host: string, signal: string): string =>
    `${host} showed distress (${signal}) and is halted. Check with its owner, then run "remit resume --host ${host}".`,
  exhausted: "The ROE's cap on bytes has been reached. Only a signed amendment can raise it.",
  rejected: (action: string): string => `A person rejected this "${action}" action.`,
  needsApproval: (action: string, actor: string, level: string): string =>
    `The action "${action}" needs a person's approval${actor === 'agent' ? ` for an agent at ${level}` : ''}.`,
};

export const note = (message: string, fix: string): Note => ({ message, fix });
const FORMS =
  'Write one host, *.host, URL, address, CIDR or range per entry, and remarks as notes.';

export const entryFaults = {
  unreadable: (text: string, flaw: Flaw): Note =>
    note(`${quote(text)} cannot be read: ${FLAWS[flaw]}`, FORMS),
  notAName: (text: string): Note => note(`${quote(text)} is not a host name`, FORMS),
  badPorts: (ports: readonly unknown[]): Note =>
    note(
      `${quote(ports.join(', '))} is not a list of ports`,
      'Write ports from 1 to 65535 and ranges, such as [443, 8000-8100].',
    ),
  portsTwice: (text: string): Note =>
    note(`${quote(text)} has a port of its own and "ports" too`, 'Keep one of the two.'),
  portsOnIdentifier: (text: string): Note =>
    note(`${quote(text)} is an identifier, and has no ports`, 'Remove "ports".'),
  badIdentifier: (text: string): Note =>
    note(
      `${quote(text)} is not a whole identifier`,
      'Write aws:123456789012, azure:UUID, gcp:project, tenant:vendor/name or app:com.acme.x.',
    ),
  badRange: (text: string): Note =>
    note(
      `${quote(text)} is not an address, CIDR or range`,
      'Write it as 192.0.2.5, 192.0.2.0/28 or 192.0.2.5-192.0.2.9, the lower address first.',
    ),
  hostBits: (text: string, network: string): Note =>
    note(
      `${quote(text)} could mean one address or its whole network`,
      `Write ${network} for the network, or ${text.split('/')[0]} for the address.`,
    ),
  addressGlob: (text: string, cidr: string | null): Note =>
    note(`${quote(text)} has a wildcard in an address`, `Write ${cidr ?? 'a CIDR or a range'}.`),
  userinfo: (text: string): Note =>
    note(`${quote(text)} has an "@" before its host`, 'Write the host alone.'),
  query: (text: string): Note =>
    note(
      `${quote(text)} has a query or fragment, and scope cannot be limited to one`,
      'End the entry at its path, if all of that path is in scope.',
    ),
  queryIgnored: (text: string): Note =>
    note(
      `${quote(text)} excludes its whole path, whatever the query or fragment`,
      'End the entry at its path.',
    ),
  runOn: (text: string): Note =>
    note(
      `${quote(text)} seems to hold a remark or a second entry, so each part of it is excluded too`,
      'Write one URL per entry, a remark as "reason", and a space in a path as %20.',
    ),
  scheme: (text: string, scheme: string): Note =>
    note(
      `${quote(text)}: a ${scheme} URL can be put in scope only as a whole port`,
      'Write host:port.',
    ),
  ambiguousPath: (text: string): Note =>
    note(
      `servers would disagree on which path ${quote(text)} names`,
      'Write the path without "..", "//", ";", backslashes or escaped separators.',
    ),
  strangers: (text: string): Note =>
    note(
      `${quote(text)} would cover hosts that belong to strangers, so it allows nothing`,
      "List each domain, and keep wildcards below the client's own, as in *.shop.example.",
    ),
  badZone: (text: string): Note =>
    note(
      `${quote(text)} is not a zone that one party holds`,
      'Write a domain such as corp.acme.example.',
    ),
  covered: (text: string, exclusion: string): Note =>
    note(
      `${quote(text)} is wholly covered by the exclusion ${quote(exclusion)}, so it allows nothing`,
      'Remove one of the two, or list the inclusion under "except" on the exclusion.',
    ),
  repeated: (text: string): Note => note(`${quote(text)} is listed twice`, 'Remove one.'),
  idleExcept: (text: string): Note =>
    note(
      `${quote(text)} is under "except", but is not in scope, and "except" grants nothing`,
      'If it is to be tested, list it under in_scope_targets too.',
    ),
  bothRoles: (text: string): Note =>
    note(
      `${quote(text)} is a supporting host and also in scope, so it is treated as a target`,
      'Remove it from one of the two lists.',
    ),
  localName: (text: string): Note =>
    note(
      `${quote(text)} resolves to loopback, which a name reaches only where that is listed`,
      'Add resolves_to: [127.0.0.1, "::1"] to the entry.',
    ),
  metadata: (text: string): Note =>
    note(
      `${quote(text)} covers a cloud's metadata service, which holds the credentials of the machine that asks`,
      'Exclude that address, unless the client means it to be tested.',
    ),
  depth: (text: string): Note =>
    note(`${quote(text)} has a "depth", but does not start with "*."`, 'Remove "depth".'),
  permanentExcept: (text: string): Note =>
    note(`${quote(text)} is permanent, so it can have no "except"`, 'Remove one of the two.'),
  badDomain: (text: string): Note =>
    note(
      `${quote(text)} is not a domain`,
      'Write one such as cdn.example. It covers all below it.',
    ),
  overlap: (text: string, other: string): Note =>
    note(
      `${quote(text)} overlaps ${quote(other)}`,
      'What either allows is allowed, and counts once. Check that neither is a slip.',
    ),
  privateRange: (text: string, more: number): Note =>
    note(
      `${quote(text)}${more > 0 ? ` and ${more} more are` : ' is'} private, and may be anyone's`,
      "Test from inside the client's network, or through its jump host.",
    ),
  fragilePorts: (text: string, kinds: readonly string[], ports: readonly number[]): Note =>
    note(
      `${quote(text)} leaves open the usual ports of ${kinds.join(', ')}`,
      `Unless they are to be tested, exclude {host: "*", ports: [${ports.join(', ')}], permanent: true}.`,
    ),
  vast: (text: string): Note =>
    note(`${quote(text)} is a very large public range`, 'Check that the client holds all of it.'),
};
