import { type Flaw, MAX_TARGET_LENGTH } from './url-parts.js';

export interface DiagnosticText {
  readonly message: string;
  readonly fix: string;
}

export const quote = (text: string): string =>
  JSON.stringify(text.length > 200 ? `${text.slice(0, 200)}…` : text);

export const FLAWS: Record<Flaw, string> = {
  no_host: 'it names no host',
  ambiguous_text: 'its host has a backslash, space or control character, which parsers disagree on',
  ambiguous_address:
    'its IPv4 address is not four plain decimal numbers, which parsers disagree on',
  invalid: 'its host or port is not valid',
  too_long: `it is longer than ${MAX_TARGET_LENGTH} characters`,
};

export const note = (message: string, fix: string): DiagnosticText => ({ message, fix });
const FORMS =
  'Write one host, *.host, URL, address, CIDR or range per entry, and remarks as notes.';

export const entryFaults = {
  unreadable: (text: string, flaw: Flaw): DiagnosticText =>
    note(`${quote(text)} cannot be read: ${FLAWS[flaw]}`, FORMS),
  notAName: (text: string): DiagnosticText => note(`${quote(text)} is not a host name`, FORMS),
  badPorts: (ports: readonly unknown[]): DiagnosticText =>
    note(
      `${quote(ports.join(', '))} is not a list of ports`,
      'Write ports from 1 to 65535 and ranges, such as [443, 8000-8100, udp/161, icmp].',
    ),
  protocolAsPath: (text: string): DiagnosticText =>
    note(
      `${quote(text)} could name a protocol or a path`,
      'Write host:udp/161, or several as "ports: [udp/161, udp/162]". For a path, write a URL.',
    ),
  portsTwice: (text: string): DiagnosticText =>
    note(`${quote(text)} has a port of its own and "ports" too`, 'Keep one of the two.'),
  portsOnIdentifier: (text: string): DiagnosticText =>
    note(`${quote(text)} is an identifier, and has no ports`, 'Remove "ports".'),
  badIdentifier: (text: string): DiagnosticText =>
    note(
      `${quote(text)} is not a whole identifier`,
      'Write aws:123456789012, azure:UUID, gcp:project, tenant:vendor/name or app:com.acme.x.',
    ),
  badRange: (text: string): DiagnosticText =>
    note(
      `${quote(text)} is not an address, CIDR or range`,
      'Write it as 192.0.2.5, 192.0.2.0/28 or 192.0.2.5-192.0.2.9, the lower address first.',
    ),
  hostBits: (text: string, network: string): DiagnosticText =>
    note(
      `${quote(text)} could mean one address or its whole network`,
      `Write ${network} for the network, or ${text.split('/')[0]} for the address.`,
    ),
  addressGlob: (text: string, cidr: string | null): DiagnosticText =>
    note(`${quote(text)} has a wildcard in an address`, `Write ${cidr ?? 'a CIDR or a range'}.`),
  userinfo: (text: string): DiagnosticText =>
    note(`${quote(text)} has an "@" before its host`, 'Write the host alone.'),
  query: (text: string): DiagnosticText =>
    note(
      `${quote(text)} has a query or fragment, and scope cannot be limited to one`,
      'End the entry at its path, if all of that path is in scope.',
    ),
  queryIgnored: (text: string): DiagnosticText =>
    note(
      `${quote(text)} excludes its whole path, whatever the query or fragment`,
      'End the entry at its path.',
    ),
  runOn: (text: string): DiagnosticText =>
    note(
      `${quote(text)} seems to hold a remark or a second entry, so each part of it is excluded too`,
      'Write one URL per entry, a remark as "reason", and a space in a path as %20.',
    ),
  scheme: (text: string, scheme: string): DiagnosticText =>
    note(
      `${quote(text)}: a ${scheme} URL can be put in scope only as a whole port`,
      'Write host:port.',
    ),
  ambiguousPath: (text: string): DiagnosticText =>
    note(
      `servers would disagree on which path ${quote(text)} names`,
      'Write the path without "..", "//", ";", backslashes or escaped separators.',
    ),
  strangers: (text: string): DiagnosticText =>
    note(
      `${quote(text)} would cover hosts that belong to strangers, so it allows nothing`,
      "List each domain, and keep wildcards below the client's own, as in *.shop.example.",
    ),
  badZone: (text: string): DiagnosticText =>
    note(
      `${quote(text)} is not a zone that one party holds`,
      'Write a domain such as corp.acme.example.',
    ),
  badSource: (text: string): DiagnosticText =>
    note(
      `${quote(text)} is not a source of callbacks`,
      'Write an address, a range or one exact name, with no port or path.',
    ),
  excludedSource: (text: string, exclusion: string): DiagnosticText =>
    note(
      `${quote(text)} is wholly covered by the exclusion ${quote(exclusion)}, so its callbacks are refused`,
      'Remove one of the two. A source is never tested, so it needs no exclusion.',
    ),
  covered: (text: string, exclusion: string): DiagnosticText =>
    note(
      `${quote(text)} is wholly covered by the exclusion ${quote(exclusion)}, so it allows nothing`,
      'Remove one of the two, or list the inclusion under "except" on the exclusion.',
    ),
  repeated: (text: string): DiagnosticText => note(`${quote(text)} is listed twice`, 'Remove one.'),
  supportingUdp: (text: string): DiagnosticText =>
    note(
      `${quote(text)} is a supporting host, which gets only web requests over TCP`,
      'Remove its UDP ports and "icmp", or list it under in_scope_targets.',
    ),
  idleExcept: (text: string): DiagnosticText =>
    note(
      `${quote(text)} is under "except", but is not in scope, and "except" grants nothing`,
      'If it is to be tested, list it under in_scope_targets too.',
    ),
  bothRoles: (text: string): DiagnosticText =>
    note(
      `${quote(text)} is a supporting host and also in scope, so it is treated as a target`,
      'Remove it from one of the two lists.',
    ),
  localName: (text: string): DiagnosticText =>
    note(
      `${quote(text)} resolves to loopback, which a name reaches only where that is listed`,
      'Add resolves_to: [127.0.0.1, "::1"] to the entry.',
    ),
  metadata: (text: string): DiagnosticText =>
    note(
      `${quote(text)} covers a cloud's metadata service, which holds the credentials of the machine that asks`,
      'Exclude that address, unless the client means it to be tested.',
    ),
  depth: (text: string): DiagnosticText =>
    note(`${quote(text)} has a "depth", but does not start with "*."`, 'Remove "depth".'),
  permanentExcept: (text: string): DiagnosticText =>
    note(`${quote(text)} is permanent, so it can have no "except"`, 'Remove one of the two.'),
  badDomain: (text: string): DiagnosticText =>
    note(
      `${quote(text)} is not a domain`,
      'Write one such as cdn.example. It covers all below it.',
    ),
  overlap: (text: string, other: string): DiagnosticText =>
    note(
      `${quote(text)} overlaps ${quote(other)}`,
      'What either allows is allowed, and counts once. Check that neither is a slip.',
    ),
  privateRange: (text: string, more: number): DiagnosticText =>
    note(
      `${quote(text)}${more > 0 ? ` and ${more} more are` : ' is'} private, and may be anyone's`,
      "Test from inside the client's network, or through its jump host.",
    ),
  fragilePorts: (
    text: string,
    kinds: readonly string[],
    ports: readonly number[],
  ): DiagnosticText =>
    note(
      `${quote(text)} leaves open the usual ports of ${kinds.join(', ')}`,
      `Unless they are to be tested, exclude {host: "*", ports: [${ports.join(', ')}], permanent: true}.`,
    ),
  vast: (text: string): DiagnosticText =>
    note(`${quote(text)} is a very large public range`, 'Check that the client holds all of it.'),
};
