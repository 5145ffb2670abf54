// What one entry of a source means. Inclusions are never widened, and exclusions are read widely.
import {
  isDiagnosticText,
  mentionedHosts,
  parsePattern,
  type Side,
} from '../../policy/scope/pattern.js';
import { includesPorts, parsePorts } from '../../policy/scope/ports.js';
import type { EntryFields } from '../../policy/scope/scope.js';
import { splitUrl } from '../../policy/scope/url-parts.js';
import { MAX_ENTRY_LENGTH } from './limits.js';
import type { Reading, SourceEntry } from './source.js';
import { DOCUMENT, kindOfListing, kindOfName, kindOfType } from './spelling/assets.js';
import { hostWords, machinesIn, mentions } from './spelling/mentions.js';
import { hasKnownSuffix } from './spelling/names.js';
import { mayExtend, phraseOf, wordsOf } from './spelling/phrase.js';
import { type PortList, readPorts } from './spelling/port-list.js';
import { converted, entriesOf, review } from './spelling/reading.js';
import { withSecondField } from './spelling/second-field.js';
import { tidy, unwrap } from './spelling/tidy.js';
import { checked, type Read, readAll, readWord } from './spelling/word.js';
import { cautions, describes, hostsIn, namesOf } from './words.js';

const ONE_LABEL = /^[a-z][\w-]{0,62}$/i;
const ACTIVITY =
  /^(?:d?dos|phishing|vishing|spam\w*|brute-?forc\w+|social-engineering|clickjacking|self-xss|physical|none|everything|other|tbd)$/i;

export function interpret(entry: SourceEntry): Reading {
  const { side, meaning, doubt } = entry;
  const reading = meaning ? given(meaning, side) : withPorts(spelt(entry), entry);
  if (doubt === undefined) return reading;
  return review(side, doubt, meaning || side === 'out' ? fallback(reading, entry) : []);
}

function fallback(reading: Reading, { side, text }: SourceEntry): readonly EntryFields[] {
  const entries = entriesOf(reading);
  return entries.length > 0 || side === 'in' ? entries : mentions(bounded(text));
}

const bounded = (text: string): string => tidy(text.slice(0, MAX_ENTRY_LENGTH));

function given(meaning: readonly EntryFields[], side: Side): Reading {
  if (meaning.length === 0) return review(side, 'It names no host.');
  const reads = meaning.map((each) => checked(each, side));
  const fault = reads.find((read) => typeof read === 'string');
  if (fault === undefined) return converted(meaning);
  if (side === 'in') return review(side, fault);
  const kept = meaning.flatMap((each, at) =>
    typeof reads[at] === 'string' ? mentions(bounded(each.host)) : [each],
  );
  return review(side, fault, kept);
}

function spelt(entry: SourceEntry): Reading {
  const { side, text, name } = entry;
  if (text.length > MAX_ENTRY_LENGTH) {
    const meanwhile = side === 'in' ? [] : mentionedHosts(text).map((host) => ({ host }));
    return review(side, `It is over ${MAX_ENTRY_LENGTH} characters long. Split it.`, meanwhile);
  }
  const read = side === 'in' ? inclusion : exclusion;
  const first = read(tidy(text), entry);
  const alone = !name || name.trim() === text.trim();
  const reading = alone ? first : withSecondField(side, first, read(bounded(name), entry));
  return reading.fate === 'rule' ? ruleOrHosts(entry) : reading;
}

/** An exclusion such as "Support portal" may give its hosts in its notes. */
function ruleOrHosts({ notes = '' }: SourceEntry): Reading {
  const text = bounded(notes);
  if (!phraseOf(text, 'out')) return { fate: 'rule' };
  return review(
    'out',
    'Only its notes name a host. Write the hosts that it excludes.',
    mentions(text),
  );
}

const remarked = (entries: EntryFields[], key: 'notes' | 'reason', remark: string): Reading =>
  converted(remark === '' ? entries : entries.map((entry) => ({ ...entry, [key]: remark })));

/** A platform's entry is left for review. Any other becomes a question. */
const unclear = (reason: string, remark: string, { vouched, confirmed }: SourceEntry): Reading =>
  vouched || confirmed
    ? review('in', reason)
    : { fate: 'needs_review', reason, meanwhile: [], blocks: false, remark };

function isUnderstood(remark: string, text: string, { vouched, confirmed }: SourceEntry): boolean {
  if (confirmed || remark === '') return true;
  if (hostWords(remark).length > 0) return false;
  if (describes(remark, namesOf(text))) return true;
  return (
    Boolean(vouched) && !cautions(remark) && !/(?:^| )\/\w|^[\d ,-]+$|\d:\d|.{80}/.test(remark)
  );
}

function inclusion(text: string, entry: SourceEntry): Reading {
  const { type } = entry;
  const [host, another] = entry.confirmed ? hostsIn(text) : [];
  const sole = host && !another ? { words: [host], remark: text } : null;
  const phrase = phraseOf(text, 'in') ?? sole;
  const words = phrase?.words ?? wordsOf(text);
  const listings = words.map((word) => kindOfListing(word) ?? kindOfName(word));
  const typed = kindOfType(type);
  if (typed && phrase && words.some((word) => word.startsWith('*.'))) {
    return review('in', `It is spelt as hosts, but its type says ${typed}.`);
  }
  if (typed) return { fate: 'asset', kind: typed };
  const kind = listings.find((each) => each !== null);
  if (kind === DOCUMENT) return review('in', 'It links to a document. List the hosts named there.');
  if (kind && (phrase ? listings.every(Boolean) : hostWords(text).length <= 1)) {
    return { fate: 'asset', kind };
  }
  if (kind) return review('in', `It mixes hosts with ${kind}. List the hosts alone.`);
  if (!phrase && hostWords(text).length > 0)
    return unclear(
      'It names a host within other words. Write the hosts that it allows.',
      text,
      entry,
    );
  if (!phrase) return unnamed(text, type);

  const ports = /\b(?:ports?|tcp|udp)\b/i.test(phrase.remark)
    ? readPorts(phrase.remark, 'in')
    : null;
  if (ports === null && !isUnderstood(phrase.remark, text, entry)) {
    const reason = `"${phrase.remark}" may change what is allowed. Write what it leaves.`;
    return unclear(reason, phrase.remark, entry);
  }
  let read = readAll(words, (word) => readWord(word, 'in'));
  if (ports && typeof read !== 'string') read = readAll(read, (one) => onPorts(one, ports, 'in'));
  return typeof read === 'string' ? review('in', read) : remarked(read, 'notes', phrase.remark);
}

/** An inclusion with no dotted name. One word is a machine's name only where something says so. */
function unnamed(text: string, type: string | undefined): Reading {
  const machine = type ? /^(?:host ?name|host|server)$/i.test(type) : /\d$/.test(text);
  if (machine && ONE_LABEL.test(text)) return converted([{ host: text.toLowerCase() }]);
  if (text.includes('█')) return review('in', 'The name is blacked out. Ask for it.');
  return review('in', 'It names no host. Write the hosts that it stands for, if any.');
}

function exclusion(text: string, { type }: SourceEntry): Reading {
  const typed = kindOfType(type);
  const word = unwrap(text);
  if (typed && /^(?:com|org)\.[\w-]+\.[\w.*-]+$/i.test(word)) return { fate: 'asset', kind: typed };
  const named = kindOfName(word);
  if (named && !hasKnownSuffix(word)) return { fate: 'asset', kind: typed ?? named };
  const doubt = (reason: string): Reading => review('out', reason, mentions(text));

  const phrase = phraseOf(text, 'out');
  if (phrase) {
    if (!typed && phrase.words.some((each) => kindOfListing(each) === DOCUMENT)) {
      return doubt('It links to a document. List the hosts named there.');
    }
    if (mayExtend(phrase.remark) || hostWords(phrase.remark).length > 0) {
      return doubt(`"${phrase.remark}" may change what is excluded. Write each host.`);
    }
    const read = readAll(phrase.words, (each) => readWord(each, 'out'));
    return typeof read === 'string' ? doubt(read) : remarked(read, 'reason', phrase.remark);
  }
  if (hostWords(text).length > 0) {
    return doubt('It names a host within other words. Write the hosts that it excludes.');
  }
  if (typed) return { fate: 'asset', kind: typed };
  const machines = machinesIn(text);
  if (machines.length > 0) return review('out', 'It may name a machine. Write the host.', machines);
  if (text.includes('█')) return doubt('The name is blacked out. Ask for it.');
  if (/^\/\S+$|^\*$/.test(word)) {
    const host = word === '*' ? word : `*${word.replace(/[?#].*/, '')}`;
    return review('out', 'It does not say on which host. Write the host.', [{ host }]);
  }
  if (/\d(?:\.\d+){3}|^\d[\dx.:/*-]{6,}$|^0x[\da-f]+$/i.test(word)) {
    return doubt('It may be a miswritten address. Write it as 192.0.2.5.');
  }
  if (
    ONE_LABEL.test(word) &&
    !ACTIVITY.test(word) &&
    (!type || /host|server|\d/i.test(type + word))
  ) {
    const reason = "One word may be a machine's name. Write the host, or move it to the rules.";
    return review('out', reason, [{ host: word.toLowerCase() }]);
  }
  return { fate: 'rule' };
}

function withPorts(reading: Reading, { side, ports: column }: SourceEntry): Reading {
  if (column === undefined) return reading;
  const ports = column.length > MAX_ENTRY_LENGTH ? null : readPorts(column, side);
  if (ports === undefined) return reading;
  if (reading.fate === 'needs_review' && side === 'in') return { ...reading, meanwhile: [] };
  if (reading.fate !== 'converted') return reading;
  const read = ports
    ? readAll(reading.entries, (entry) => onPorts(entry, ports, side))
    : `"${column}" is not a list of ports. Write it as 80, 443, 8000-8100, udp/161.`;
  if (typeof read !== 'string') return converted(read);
  if (side === 'in') return review(side, read);
  const alsoListed = reading.entries.flatMap((entry) => {
    const host = entry.host.replace(/(?<=^(?:\w+:\/\/)?[^/]*[^:/]):\d+(?=\/|$)/, '');
    const listed = checked(ports ? { host, ports } : { host }, side);
    return typeof listed === 'string' ? [] : listed;
  });
  return review(side, read, [...reading.entries, ...alsoListed]);
}

/** An entry that has ports of its own must agree with the list. */
function onPorts(entry: EntryFields, ports: PortList, side: Side): Read {
  const parts = splitUrl(entry.host);
  const pattern = parsePattern(entry.host, side, entry.ports);
  const own = entry.ports !== undefined || (typeof parts !== 'string' && parts.port !== null);
  if (!own || isDiagnosticText(pattern)) return checked({ ...entry, ports }, side);
  const listed = parsePorts(ports, side === 'out');
  const agrees =
    side === 'in' ? includesPorts(listed, pattern.ports) : includesPorts(pattern.ports, listed);
  return agrees ? [entry] : 'Its own port differs from the ports listed for it. Write them once.';
}
