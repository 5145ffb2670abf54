// One line of another tool's output: its target, and every other destination that it names.
import { parseAddress } from '../../policy/scope/address.js';
import type { Answer } from '../../policy/scope/request.js';
import { type Malformed, parseTarget, type Target } from '../../policy/scope/target.js';

type Place = Target | Malformed;

/** Somewhere that the target only points to, such as a redirect. */
interface Link {
  readonly text: string;
  readonly target: Place;
  /** Takes it out of what `with` gives. */
  cut?(): void;
}

export interface ToolLine {
  /** Without its colours. */
  readonly line: string;
  readonly text: string;
  readonly target: Place;
  /** Other hosts and ports, which the next tool might use instead. */
  readonly others: readonly Place[];
  /** Where the line says that the target's name leads. */
  readonly answers: readonly Answer[];
  readonly links: readonly Link[];
  readonly json: boolean;
  /** The line with another target. Of a plain line, that is all that is left. */
  with(target: string): string;
}

/** What a line says beside its target. A `host` is the target's address, or else another target. */
interface Mention {
  readonly role: 'target' | 'host' | 'alias' | 'link' | 'port';
  readonly text: string;
  cut?(): void;
}

type Reading = Pick<ToolLine, 'text' | 'json' | 'with'> & { readonly mentions: Mention[] };
type Data = Record<string, unknown>;

/** Where subfinder, httpx, naabu, katana, nuclei, amass and ffuf put it, the most exact first. */
const FIELDS = [
  'matched-at',
  'url',
  'request.endpoint',
  'endpoint',
  'target',
  'host',
  'hostname',
  'name',
  'domain',
  'ip',
  'address',
];

/** JSON keys, at any depth, and DNS record types. */
const ROLES = [
  ['host', /^(?:host|(?:host_)?ip(?:s|v[46]|_str|_?address(?:es)?)?|address(?:es)?|a|aaaa)$/i],
  ['alias', /^cnames?$/i],
  ['port', /^(?:open_)?port(?:s|_?id)?$/i],
  ['target', /^(?:matched-at|url|endpoint|target|hostname)$/i],
  ['link', /^(?:(?:redirect)?location|final_url)$/i],
] as const;

const roleOf = (key: string) => ROLES.find(([, keys]) => keys.test(key))?.[0];

/** Each port is judged at each address. */
const MAX_QUESTIONS = 65_536;
const AMBIGUOUS: Malformed = { kind: 'malformed', flaw: 'ambiguous_text' };
const URL_START = /^(?:[a-z][a-z\d+.-]*:)?\/\//i;

/** The next tool may split a line at white space, so a target with any is not one target. */
const oneTarget = (text: string): Place =>
  /[\s\p{Cc}]/u.test(text) ? AMBIGUOUS : parseTarget(text);

const isHost = (place: Place): place is Target => place.kind === 'name' || place.kind === 'address';

export function readToolLine(written: string, field?: string): ToolLine {
  const line = written.replace(/\x1b\[[\d;]*m/g, '').trim();
  const read = line.startsWith('{') ? readJson(line, field) : readPlain(line);
  const { text, json, mentions } = read;
  const first: Place = text ? oneTarget(text) : { kind: 'malformed', flaw: 'no_host' };
  if (!isHost(first) || mentions.length === 0) {
    const hosts = mentions.filter(({ role }) => role === 'host' || role === 'target');
    const others = hosts.map(({ text }) => oneTarget(text));
    return { line, text, json, with: read.with, target: first, others, answers: [], links: [] };
  }
  return { line, text, json, with: read.with, ...destinations(first, mentions) };
}

function destinations(first: Target, mentions: readonly Mention[]) {
  const [others, links, aliases]: [Place[], Link[], string[]] = [[], [], []];
  const addresses = new Map<string, Answer['address']>();
  const ports = mentions.flatMap(({ role, text }) => (role === 'port' ? onPort(first, text) : []));
  const target = (first.port === null && ports[0]) || first;
  const same = (place: Place): boolean =>
    isHost(target) &&
    isHost(place) &&
    place.host === target.host &&
    (place.port === null || (place.port === target.port && place.protocol === target.protocol)) &&
    (place.path === null || place.path === target.path);
  others.push(...ports.filter((place) => !same(place)));

  for (const { role, text, cut } of mentions) {
    if (role === 'port') continue;
    const address = role === 'host' && first.kind === 'name' && parseAddress(text);
    const place = oneTarget(text.replace(/^\/\//, 'https://'));
    if (address) addresses.set(address.hex, address);
    else if (role === 'alias' && place.kind === 'name') aliases.push(place.host);
    else if (same(place)) continue;
    else if (role === 'link' || cut) links.push({ text, target: place, ...(cut && { cut }) });
    else if (!isHost(place) || !isHost(target) || place.port !== null) others.push(place);
    else others.push({ ...place, port: target.port, protocol: target.protocol, path: target.path });
  }
  const ends = addresses.size === 0 && aliases.length > 0 ? [null] : [...addresses.values()];
  if ((others.length + 1) * ends.length > MAX_QUESTIONS)
    return { target: AMBIGUOUS, others: [], answers: [], links: [] };
  return { target, others, answers: ends.map((address) => ({ address, aliases })), links };
}

/** Reads `443` or `161/udp`. Port 0 is what a Go program writes for none. */
function onPort(host: Target, text: string): Place[] {
  const [, digits, protocol] = /^(\d{1,5})(?:\/(tcp|udp))?$/i.exec(text) ?? [];
  const port = Number(digits);
  if (!(port < 65_536)) return [{ kind: 'malformed', flaw: 'invalid' }];
  if (port === 0) return [];
  const udp = protocol?.toLowerCase() === 'udp';
  return [{ ...host, port, path: null, protocol: udp ? 'udp' : undefined }];
}

/** Labels in brackets, as katana and nuclei print, then the target, then the rest. */
const PLAIN = /^((?:\[[^[\]]*\]\s+)*)([^\s,/]+(?=,)|\S+)(.*)$/s;
/** amass 4: ` (FQDN) --> a_record --> 192.0.2.1 (IPAddress)`. */
const RELATION = /^ \(\w+\) --> (\w+?)(?:_record)? --> (.+) \(\w+\)$/;
/** `subfinder -oI`: the address, and the source. */
const COLUMNS = /^,([\da-f.:]+),\w+$/i;
/** A host name, and not a product such as ASP.NET or Vue.js. */
const NAME = /^(?:[\w-]+\.)+(?!js$)[a-z][a-z\d-]+\.?$/;

function readPlain(line: string): Reading {
  const read = (text: string, ...mentions: Mention[]): Reading => ({
    text,
    mentions,
    json: false,
    with: (target) => target,
  });
  if (!/[\s,]/.test(line)) return read(line);
  // An IPv6 address in brackets is no label.
  const ipv6 = /^\[[\da-f.]*:[\da-f.:]*\]/i.test(line);
  const [, labels = '', text = line, rest = ''] =
    (ipv6 ? /^()(\S+)(.*)$/s : PLAIN).exec(line) ?? [];
  const [, relation, related] = RELATION.exec(rest) ?? [];
  if (relation && related) return read(text, { role: roleOf(relation) ?? 'link', text: related });
  const address = COLUMNS.exec(rest)?.[1];
  if (address) return read(text, { role: 'host', text: address });
  if (!allInBrackets(rest.replace(/^,(?=\[)/, ''))) return read(line);

  const notes = (labels + rest).split(/[[\],]/).flatMap((item): Mention[] => {
    const note = item.trim();
    if (parseAddress(note)) return [{ role: 'host', text: note }];
    if (URL_START.test(note)) return [{ role: 'link', text: note }];
    return NAME.test(note) ? [{ role: 'alias', text: note }] : [];
  });
  return { ...read(text), mentions: notes };
}

/** Such as httpx's ` [200] [Home [beta]]`. */
function allInBrackets(text: string): boolean {
  let depth = 0;
  for (const character of text) {
    if (character === '[') depth++;
    else if (depth === 0 && /\S/.test(character)) return false;
    else if (character === ']') depth--;
  }
  return depth === 0;
}

function holderOf(data: Data, field: string): [Data | undefined, string] {
  const steps = field.split('.');
  const key = steps.pop() as string;
  return [steps.reduce<Data | undefined>((at, step) => at?.[step] as Data, data), key];
}

function readJson(line: string, wanted?: string): Reading {
  const fields: [holder: Data, key: string][] = [];
  let data: Data = {};
  try {
    data = JSON.parse(line, function (this: Data, key, value) {
      if (roleOf(key)) fields.push([this, key]);
      return value;
    }) as Data;
  } catch {
    // It then has none of the fields, and is refused as naming no host.
  }
  const places = (wanted ? [wanted] : FIELDS).map((field) => holderOf(data, field));
  const [holder, key = ''] =
    places.find(([at, name]) => typeof at?.[name] === 'string' && at[name]) ?? [];
  if (!holder) return { text: '', mentions: [], json: true, with: () => line };

  const mentions = fields
    .filter(([at, name]) => at !== holder || name !== key)
    .flatMap(([at, name]) => mentionsIn(at, name, at !== data))
    // The person has said which field the next tool reads.
    .filter(
      ({ role, text }) => !wanted || role === 'port' || role === 'alias' || parseAddress(text),
    );
  const replace = (narrower: string): string => {
    holder[key] = narrower;
    return JSON.stringify(data);
  };
  return { text: holder[key] as string, mentions, json: true, with: replace };
}

function mentionsIn(holder: Data, key: string, nested: boolean): Mention[] {
  const role = roleOf(key) as Mention['role'];
  const values = [holder[key]].flat().filter((value) => value);
  const words = (value: unknown): string[] => String(value).match(/[^\s,]+/g) ?? [];
  if (role === 'port') {
    // masscan has `proto`, and naabu's nested port has the number 1 for UDP.
    const udp = [holder.protocol, holder.proto, holder.Protocol].some(
      (named) => named === 1 || named === 'udp' || named === 'UDP',
    );
    return values.flatMap((value) => {
      if (typeof value !== 'object')
        return words(value).map((port) => ({ role, text: udp ? `${port}/udp` : port }));
      const readBelow = Object.keys(value as Data).some((name) => roleOf(name) === 'port');
      return readBelow ? [] : [{ role, text: '?' }];
    });
  }
  const texts = values.filter((value) => typeof value === 'string');
  const cut = () => void delete holder[key];
  if (role === 'link')
    return texts.filter((text) => URL_START.test(text)).map((text) => ({ role, text, cut }));
  return (role === 'target' ? texts : texts.flatMap(words)).map((text) =>
    nested && !parseAddress(text) ? { role, text, cut } : { role, text },
  );
}
