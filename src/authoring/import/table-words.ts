// The words that clients use in headers, section rows and yes/no cells.
import { namesHost } from './table-grid.js';

export type Side = 'in' | 'out' | 'unclear';

export type Role =
  /** Holds targets. With a side, the header says which. */
  | { readonly is: 'target'; readonly side?: 'in' | 'out' }
  /** Says whether the row is in scope. `yes` is what a plain yes means, if that is known. */
  | { readonly is: 'side'; readonly yes: Side; readonly blankIsNo?: true }
  /** `label` names a thing, and is its target only for want of another. `last` ends a range. */
  | { readonly is: 'label' | 'type' | 'ports' | 'path' | 'mask' | 'last' | 'notes' | 'other' };

const words = (text: string): string =>
  text
    .slice(0, 200)
    .normalize('NFKD')
    .replace(/\p{M}|\(e?s\)|['’]/gu, '')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, ' ')
    .trim();

const any = (choices: string): RegExp => new RegExp(`\\b(?:${choices})\\b`);
const only = (choices: string): RegExp => new RegExp(`^(?:${choices})$`);

/** "Out of scope" in German, French, Spanish, Portuguese and Dutch, with or without accents. */
export const OUT_ABROAD =
  'nicht im (?:scope|umfang)|au(?:ß|ss)erhalb des (?:scopes?|umfangs)|ausgeschlossene?|ausschl[uü]sse|nicht testen|' +
  'hors (?:du )?(?:p[eé]rim[eè]tre|scope)|exclus|fuera del? alcance|exclu[ií]dos|fora d[eo] escopo|buiten (?:de )?scope';

const OUT = any(
  `${OUT_ABROAD}|` +
    'out ?(?:of|side)? ?(?:the )?scope|not? (?:in ?)?scope|oos|exclu(?:de[ds]?|sions?)|descoped?|off limits|' +
    '(?:do not|dont|not to(?: be)?|must not(?: be)?|never|no) (?:test|scan|touch|attack)(?:ed|ned|ing|ning)?|' +
    '(?:black|block|deny) ?list(?:ed)?|not (?:included|allowed|approved|authori[sz]ed|permitted)|ineligible',
);
const IN = any('(?:with)?in ?scope|inclu(?:de[ds]?|sions?)|allow ?list');
const HESITANT = any(
  'tb[cd]|to be (?:confirmed|decided|agreed)|pending|awaiting|unconfirmed|maybe|on hold|proposed|' +
    'removed|retired|decommissioned|(?:third|3rd) part(?:y|ies)|not yet|forbidden|prohibited|restricted|' +
    'exceptions?|avoid|skip|ignored?|future|deferred|out$',
);
/** As in "Anything not listed is out of scope", which heads nothing. */
const EVERYTHING_ELSE = any('(?:any|every)thing else|(?:all|any) other|not listed|unlisted');
const YES = only('y|yes|true|1|x|ja|oui|si|wahr|vrai');
const NO = only('n|no|false|0|nein|non|falsch|faux');
const ALLOWED = only('in|allow(?:ed)?|approved|authori[sz]ed|permitted|confirmed|eligible');
const DENIED = only('out|deny|denied|block(?:ed)?|forbidden|prohibited|rejected');

/** The side that a title, a sheet's name or a section row gives to what follows, if any. */
export function sideOfHeading(text: string): Side | null {
  const plain = words(text);
  if (EVERYTHING_ELSE.test(plain) && !/below|following/.test(plain)) return null;
  if (!OUT.test(plain)) {
    if (DENIED.test(plain)) return 'out';
    if (HESITANT.test(plain)) return 'unclear';
    if (!IN.test(plain) && !ALLOWED.test(plain)) return null;
    return any('not?|if|unless|except|previously').test(plain) ? 'unclear' : 'in';
  }
  const rest = plain.replace(OUT, '');
  return IN.test(rest) || any('in (?:and|or)|not|(?:scope|targets) and').test(rest)
    ? 'unclear'
    : 'out';
}

/** The side that a cell states in so many words, and nothing more. */
export function statedSide(text: string): 'in' | 'out' | null {
  const plain = words(text);
  if (text.includes('?')) return null;
  if (DENIED.test(plain) || OUT.exec(plain)?.[0] === plain) return 'out';
  return ALLOWED.test(plain) || IN.exec(plain)?.[0] === plain ? 'in' : null;
}

export function yesOrNo(text: string): boolean | null {
  if (/^[✓✔✅☑]\uFE0F?$/u.test(text)) return true;
  if (/^[✗✘❌✖]\uFE0F?$/u.test(text)) return false;
  const plain = text.toLowerCase().replace(/\.$/, '');
  return YES.test(plain) ? true : NO.test(plain) ? false : null;
}

/** True of words such as "third party" or "pending", which give no permission. */
export const hesitates = (text: string): boolean => HESITANT.test(words(text));

/** True of a remark that may take its row out of scope. */
export const warnsOff = (text: string): boolean =>
  (text.match(/.{1,200}(?:\s|$)|.{200}/gs) ?? []).some((part) => OUT.test(words(part))) ||
  (text.length < 40 && !namesHost(text) && hesitates(text));

const PLACES =
  'hosts?|host ?names?|(?:sub ?)?domains?|fqdns?|ur[li]s?|ips?|ipv[46]|ip ?address(?:es)?|address?e?s?|cidrs?|' +
  'subnets?|networks?|ranges?|targets?|endpoints?|web ?sites?|identifiers?|wildcards?|netblocks?';
const THINGS =
  'assets?|names?|systems?|servers?|app(?:lication)?s?|sites?|items?|resources?|services?|values?|' +
  'entry|entries|patterns?|devices?|apis?';
const FILLERS =
  'or|and|of|the|to|be|for|test(?:ed|ing)?|scope|public|private|internal|external|web|base|dns|list|' +
  'blocks?|full|primary|prod(?:uction)?|staging|start|first|from|cloud|mobile|infra(?:structure)?|\\d+';
const [PLACE, THING] = [any(PLACES), any(THINGS)];
const VOCABULARY = new RegExp(`\\b(?:${PLACES}|${THINGS}|${FILLERS})\\b`, 'g');
const aboutTargets = (plain: string): boolean => plain.replace(VOCABULARY, '').trim() === '';

/** True of a sheet's name that is the default one, or speaks only of scope and targets. */
export const namesTargets = (title: string): boolean =>
  (any('scope|targets?').test(words(title)) &&
    !any('old|previous|last|example|template').test(words(title))) ||
  aboutTargets(words(title).replace(/^(?:sheet|tabelle|feuil|hoja|blad) ?\d*$/, ''));

/** True of "Out of scope hosts", unlike "Do not test on Fridays". */
export const headsExclusions = (text: string): boolean =>
  statedSide(text) === 'out' ||
  (OUT.test(words(text)) && aboutTargets(words(text).replace(OUT, '')));

const PLAIN_ROLES: readonly (readonly [RegExp, Role])[] = [
  [only('eligible for submission'), { is: 'side', yes: 'in' }],
  [only('(?:\\w+ )?(?:type|category|kind)'), { is: 'type' }],
  [
    only('(?:(?:tcp|udp|open|allowed|target|in scope|service) )*ports?(?: \\w+){0,2}'),
    { is: 'ports' },
  ],
  [only('(?:url |base )?paths?'), { is: 'path' }],
  [only('(?:subnet |net ?)?mask|prefix(?: length)?'), { is: 'mask' }],
  [only('(?:end|last|to) (?:ip|address|ip address)|(?:ip|range) (?:end|to)'), { is: 'last' }],
  [any('notes?|comments?|descriptions?|instructions?|remarks?|reasons?|details'), { is: 'notes' }],
];
const PERMISSION = any('allowed|approved|authori[sz]ed|permitted|testable|to (?:be )?test(?:ed)?');

/** What a column is for, by its header and by whether any cell below names a host. */
export function roleOf(header: string, holdsHosts: boolean): Role {
  const plain = words(header);
  const known = PLAIN_ROLES.find(([pattern]) => pattern.test(plain));
  if (known || !plain || plain.length > 60) return known?.[1] ?? { is: 'other' };
  const stated = holdsHosts && statedSide(header);
  if (stated) return { is: 'target', side: stated };
  const side = OUT.test(plain) || IN.test(plain) ? sideOfHeading(header) : null;
  const rest = plain.replace(OUT, '').replace(IN, '');
  if (side === 'in' || side === 'out') {
    if (holdsHosts) return aboutTargets(rest) || side === 'out' ? { is: 'target', side } : OTHER;
    if (PLACE.test(rest) && !header.includes('?')) return { is: 'target', side };
    return { is: 'side', yes: side, ...(side === 'out' && { blankIsNo: true }) };
  }
  if (side || only('in (?:or )?out|scope status|side').test(plain))
    return { is: 'side', yes: 'unclear' };
  if (plain === 'scope') return holdsHosts ? { is: 'target' } : { is: 'side', yes: 'in' };
  if (
    !holdsHosts &&
    !PLACE.test(plain) &&
    (PERMISSION.test(plain) || /^(?:test|scan)$/.test(plain))
  )
    return { is: 'side', yes: 'in' };
  if (!aboutTargets(plain.replace(PERMISSION, ''))) return OTHER;
  return PLACE.test(plain) ? { is: 'target' } : THING.test(plain) ? { is: 'label' } : OTHER;
}

const OTHER: Role = { is: 'other' };
