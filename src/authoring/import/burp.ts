// Burp's target scope, as saved alone or with all project settings: URL prefixes, or advanced rules.

import { InputError, messageOf } from '../../base/errors.js';
import { decodeText } from '../../base/text-file.js';
import { isData } from '../../policy/roe/roe-file.js';
import { parseRange } from '../../policy/scope/address.js';
import type { Side } from '../../policy/scope/pattern.js';
import { DEFAULT_PORTS } from '../../policy/scope/ports.js';
import { splitUrl } from '../../policy/scope/url-parts.js';
import { ANY, END, START, Unfolder } from './regex/expand.js';
import {
  hostsIn,
  type Match,
  type RegexMeaning,
  readingOf,
  sure,
  together,
} from './regex/meaning.js';
import { type Part, type Run, rangesOfOctets, readPath, readPort } from './regex/parts.js';
import type { Reader, SourceEntry } from './source.js';

type Fields = Readonly<Record<string, unknown>>;

const LISTS = [
  ['include', 'in'],
  ['exclude', 'out'],
] as const;

export const readBurp: Reader = ({ name, bytes }) => {
  const scope = scopeIn(name, bytes);
  if (!scope) return null;
  const unfolder = new Unfolder(name);
  const entries = LISTS.flatMap(([key, side]) => {
    const rules = scope[key] ?? [];
    if (!Array.isArray(rules)) {
      throw new InputError(`In ${name}, "${key}" is not a list. Save the scope from Burp again.`);
    }
    return rules.map(
      (rule, at): SourceEntry => ({
        where: `${name}:${key}[${at}]`,
        ...readRule(rule, side, unfolder),
      }),
    );
  });
  return { format: 'burp', entries };
};

function scopeIn(name: string, bytes: Buffer): Fields | null {
  const text = decodeText(bytes, name);
  if (!/"target"\s*:\s*\{/.test(text)) return null;
  let data: unknown;
  try {
    data = JSON.parse(text);
  } catch (error) {
    if (!text.includes('"advanced_mode"')) return null;
    throw new InputError(
      `${name} is not valid JSON (${messageOf(error)}). Save it from Burp again.`,
    );
  }
  // In a project's whole options, `project_options` stands beside `target`.
  const root = isData(data) && !data.target ? data.project_options : data;
  const scope = isData(root) && isData(root.target) && root.target.scope;
  if (!isData(scope)) return null;
  const stray = Object.keys(scope).find(
    (key) => /^(?:in|ex)cl(?!ude$)/i.test(key) || /^[IE]/.test(key),
  );
  if (stray === undefined) return scope;
  throw new InputError(`${name} has the key "${stray}". Burp's are "include" and "exclude".`);
}

const FIELDS = ['prefix', 'protocol', 'host', 'port', 'file'] as const;

function readRule(rule: unknown, side: Side, unfolder: Unfolder): Omit<SourceEntry, 'where'> {
  if (!isData(rule) || FIELDS.some((key) => typeof (rule[key] ?? '') === 'object')) {
    const text = typeof rule === 'string' ? rule : 'a rule of unknown shape';
    return { side, text, ...readingOf(text, null, side) };
  }
  const [prefix = '', protocol = '', host = '', port = '', file = ''] = FIELDS.map((key) =>
    String(rule[key] ?? '').trim(),
  );
  const text = prefix || [protocol, host, port, file].filter(Boolean).join(' ');
  const reading = prefix
    ? readingOf(prefix, prefixMatch(prefix, rule.include_subdomains === true, side), side)
    : readingOf(host, advancedMatches({ protocol, host, port, file }, side, unfolder), side);
  return { side, text, ...(rule.enabled === false ? switchedOff(reading, side) : reading) };
}

const switchedOff = ({ meaning }: RegexMeaning, side: Side): RegexMeaning => ({
  doubt: 'This rule is switched off in Burp.',
  meaning: side === 'out' ? meaning : undefined,
});

function prefixMatch(prefix: string, subdomains: boolean, side: Side): Match[] | null {
  const url = splitUrl(prefix);
  if (typeof url === 'string' || url.userinfo) return null;
  const schemes = url.scheme ? [url.scheme] : ['http', 'https'];
  const ports = schemes.map((scheme) => url.port ?? DEFAULT_PORTS.get(scheme) ?? 0);
  const path = url.path ?? '/';
  // A prefix may end within a segment: `/log` also excludes `/logout`.
  const stem = side === 'out' && !path.endsWith('/') ? `${path}*` : path.replace(/\/$/, '');
  const hosts = subdomains && !url.address ? [url.host, `*.${url.host}`] : [url.host];
  return [
    {
      hosts: { value: hosts, exact: !prefix.includes('*') },
      ports: sure(side === 'out' && url.port === null ? null : ports.map((n): Run => [n, n])),
      paths: { value: [stem], exact: url.tail === '' },
    },
  ];
}

/** Burp looks for an expression anywhere in a field, so an end with no anchor is open. */
function anchored(text: string): string {
  const start = text.startsWith(START) ? text.slice(1) : ANY + text;
  const whole = start.endsWith(END) ? start.slice(0, -1) : start + ANY;
  return whole.replace(new RegExp(`${ANY}+`, 'g'), ANY);
}

/** An address, a CIDR, or ranges of octets such as `10.1.1-20.1-127`. */
function addressesIn(host: string): string[] | null {
  if (parseRange(host)) return [host];
  if (!/^(?:\d{1,3}(?:-\d{1,3})?(?:\.|$)){4}$/.test(host)) return null;
  const octets = host.split('.', 4).map((each) => each.split('-').map(Number));
  const runs = octets.map(([from = 0, to = from]): Run[] => [[from, to]]);
  return runs.flat().every(([from, to]) => from <= to) ? rangesOfOctets(runs) : null;
}

function advancedMatches(
  rule: Record<'protocol' | 'host' | 'port' | 'file', string>,
  side: Side,
  unfolder: Unfolder,
): Match[] | null {
  const strings = (source: string): string[] | undefined =>
    unfolder.unfold(source)?.strings.map(anchored);
  const each = strings(rule.port)?.map(readPort);
  const ports: Part<Run[] | null> = {
    value: each?.every((port) => port.value) ? each.flatMap((port) => port.value ?? []) : null,
    exact: each?.every((port) => port.exact) ?? false,
  };
  const files = new Set(strings(rule.file));
  const paths =
    files.size > 0
      ? together([...files].map((file) => readPath(file, side, files)))
      : { value: [''], exact: false };
  // An entry has no scheme. With no port to narrow it, a rule for one scheme is kept to its own.
  const usual = DEFAULT_PORTS.get(rule.protocol.toLowerCase());
  const kept = side === 'in' && usual && !ports.value;
  const rest = { ports: kept ? { ...ports, value: [[usual, usual] as Run] } : ports, paths };

  const addresses = addressesIn(rule.host);
  if (addresses) return [{ hosts: sure(addresses), ...rest }];
  const host = unfolder.unfold(rule.host);
  unfolder.spend((host?.strings.length ?? 0) * paths.value.length);
  return (
    host?.strings.map((text) => ({ ...hostsIn(anchored(text), host.unless, side), ...rest })) ??
    null
  );
}
