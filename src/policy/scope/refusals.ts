// The message of each decision. It gives the cause and what to do.
import { FLAWS, quote } from './messages.js';
import { describePorts, splitProtocol } from './ports.js';
import type { Reached, Unreached } from './reach.js';
import type { Rule } from './rule.js';
import type { Malformed, Target } from './target.js';
import { toolName } from './tool-name.js';

const iso = (time: number): string =>
  Number.isFinite(time) ? new Date(time).toISOString().replace('.000', '') : 'an unknown time';

function describe(rules: readonly Rule[], excluded = false): string {
  const shown = rules.slice(0, 5).map(({ text, ports }) => {
    const isPlain = !ports || /:\d/.test(text) || splitProtocol(text);
    return isPlain ? text : `${text} (${describePorts(ports, excluded)})`;
  });
  return shown.join(', ') + (rules.length > 5 ? ` and ${rules.length - 5} more` : '');
}

const AMEND = 'Only a signed amendment can add it.';

const NOT_LISTED = {
  udp: 'A bare port number is TCP alone. Keep to that.',
  icmp: 'That leaves out ping, so have the tool skip it, as with nmap -Pn.',
};

function unreached({ why, rule, instead, through }: Unreached, target: Target): string {
  const { host, protocol } = target;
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
      const port =
        protocol === 'icmp' ? 'Ping' : `${protocol ? 'UDP port' : 'Port'} ${target.port}`;
      const part = rule?.path ? 'This path on ' : rule?.ports ? `${port} of ` : '';
      return `${part}${host} is excluded by ${entry}. Leave it alone.`;
    }
    case 'unlisted':
      return `${host} is not in scope. ${AMEND}`;
    case 'partly_listed':
      return `Only a part of ${host} is in scope: ${describe(instead)}. ${protocol ? NOT_LISTED[protocol] : 'Keep to that.'}`;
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
      return `${host} has path or method rules, so only HTTP that Remit can read may go there. ${protocol ? 'Send it over TCP, and not QUIC.' : 'Send HTTP, without --passthrough or a tool that examines TLS.'}`;
  }
}

export const refusals = {
  unreached,
  allowed: ({ role, rule, limits }: Reached, { host }: Target): string => {
    if (role === 'zone') return `${host} may be looked up.`;
    if (role === 'supporting') return `${host} is a supporting host.`;
    const apart = limits.length > 0 ? `, apart from ${describe(limits, true)}` : '';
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
    'Only TCP, UDP and ping pass the gate. Other protocols and crafted packets have no route.',
  notTcp: 'This needs a TCP port. Send UDP or pings with a tool under "remit exec".',
  broadcast: (host: string): string =>
    `${host} is a broadcast or multicast address, which hosts outside the scope would hear. Name each host.`,
  noQuic: (why: string): string =>
    `QUIC is refused, since ${why}. Most tools fall back to TCP by themselves.`,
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
  strangeCaller: (host: string): string =>
    `${host} is not in scope, so it may not connect in. If targets call through it, as through NAT, have it signed under "callback_sources".`,
  agentCallback: "A connection in to an agent's listener needs a person's approval.",
  unknownProgram:
    'A packet was refused because its program had ended or closed its socket, so that Remit could not tell whether the ROE allows that program. Have it wait a moment for an answer, as nc -w1 does.',
  unlistedTool: (tool: string): string =>
    `The ROE's agent_tools does not list ${quote(toolName(tool))}, so an agent may not run it.`,
  critical: (rule: string, action: string): string =>
    `The ROE lists ${quote(rule)} as critical, so it allows only recon and probe there, and not "${action}".`,
  forbiddenMethod: (methods: readonly string[]): string =>
    `The ROE allows only these methods here: ${methods.join(', ') || 'none'}.`,
  level: (level: string): string =>
    `At autonomy ${level}, agents ${level === 'L0' ? 'are off' : 'only propose'}. A person must do this.`,
  agentUnopened:
    "An agent's connections are always opened, so --passthrough and tests of a target's own TLS are for a person.",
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
