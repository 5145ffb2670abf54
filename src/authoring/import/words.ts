// The words that an import understands. Other words put nothing in scope: a person is asked.
// So a word that is missing here costs a question, and a word that is wrongly here may grant permission.
import type { Side } from '../../policy/scope/pattern.js';
import { hostWords } from './spelling/mentions.js';
import { partsOf } from './spelling/names.js';

/** In lower case, without accents or punctuation. */
export const wordsIn = (text: string): string =>
  text
    .normalize('NFKD')
    .replace(/\p{M}|\(e?s\)|['’]/gu, '')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, ' ')
    .trim();

export const any = (choices: string): RegExp => new RegExp(`\\b(?:${choices})\\b`);
export const only = (choices: string): RegExp => new RegExp(`^(?:${choices})$`);

export const OUT = any(
  'out ?(?:of|side)? ?(?:the )?scope|not (?:with)?in (?:the )?scope|oos|exclu(?:de[ds]?|sions?)|off limits|' +
    '(?:do not|dont|not to(?: be)?|must not(?: be)?|never) (?:test|scan|touch)(?:ed|ned)?|' +
    '(?:black|block|deny) ?list(?:ed)?|not (?:included|allowed|eligible|authori[sz]ed)|ineligible',
);
export const IN = any('(?:with)?in ?(?:the )?scope|inclu(?:de[ds]?|sions?)|(?:allow|white) ?list');
const ALLOWED = only('in|allow(?:ed)?');
const DENIED = only('out|deny|denied|block(?:ed)?|forbidden|prohibited|except');

export const PLACES =
  'hosts?|host ?names?|(?:sub ?)?domains?|fqdns?|ur[li]s?|ips?|ipv[46]|ip ?address(?:es)?|address?e?s?|cidrs?|' +
  'subnets?|networks?|ranges?|targets?|endpoints?|web ?sites?|identifiers?|wildcards?|netblocks?';
export const THINGS =
  'assets?|names?|systems?|servers?|app(?:lication)?s?|sites?|items?|resources?|services?|values?|' +
  'entry|entries|patterns?|devices?|apis?';
const JOINING =
  'or|and|of|the|a|to|be|is|are|for|following|below|these|test(?:ed|ing)?|scope|list|please|' +
  'public|private|internal|external|web|dns|cloud|mobile|infra(?:structure)?';
const DESCRIBING =
  'prod(?:uction)?|live|stag(?:e|ing)|dev(?:elopment)?|uat|qa|pre|preprod|sandbox|demo|lab|env(?:ironment)?s?|' +
  'main|primary|secondary|core|new|base|full|corporate|company|customer|facing|user|admin|' +
  'portal|shop|store|webshop|online|blog|docs|marketing|home|page|login|sso|auth|dashboard|console|checkout|payments?|' +
  'backend|frontend|rest|graphql|gateway|proxy|load|balancer|firewall|router|switch|vpn|bastion|' +
  'mail|email|file|database|db|controller|workstations?|office|dmz|lan|intranet|extranet|perimeter|' +
  'linux|windows|ios|android|aws|azure|gcp|eu|us|uk|ltd|inc|gmbh';
const FILLING = 'first|start|at|see|such|as|penetration|pentest';

const ABOUT_TARGETS = only(`${PLACES}|${THINGS}|${JOINING}`);
const PLAIN = only(
  `${PLACES}|${THINGS}|${JOINING}|${DESCRIBING}|${FILLING}|[a-z]\\d+|\\d|20\\d\\d`,
);
/** By themselves, "block" and "end" may forbid. */
const PAIRS = /\b(?:(?:ip|address|network|cidr) blocks?|(?:back|front) (?:end|office))\b/g;
const ENDS_IN_NOUN = new RegExp(`\\b(?:${PLACES}|${THINGS}|${DESCRIBING})(?: v?\\d+)*$`);

const allAre = (words: string, known: (word: string) => boolean): boolean =>
  words.split(' ').every((word) => word === '' || known(word));

/** True of words that speak only of targets, such as "list of web hosts". */
export const aboutTargets = (words: string): boolean =>
  allAre(words, (word) => ABOUT_TARGETS.test(word));

const CAUTION = any(
  `${OUT.source}|not?|non|never|dont|cannot|without|unless|only|except\\w*|excl\\w*|but|out|outside|off|avoid|skip|ignored?|` +
    'if|when|just|passive|impacting|until|after|before|during|limited|restricted|forbidden|prohibited|ask|pending|approv\\w+|permission|tb[cd]|maybe|' +
    'removed|retired|deprecated|decommissioned|paused|suspended|(?:third|3rd) part(?:y|ies)|' +
    'nur|nicht|kein\\w*|sauf|pas|hors|fuera|solo|niet',
);

/**
 * A second check on text that need not be understood, such as an owner's name or a platform's own
 * label. It only ever adds a question.
 */
export const cautions = (text: string): boolean =>
  text.includes('?') || CAUTION.test(wordsIn(withoutHosts(text)));

const EMAIL = /(?<![^\s<(])[^\s@/:<(]+@[^\s>)]+/g;

/** The words that seem to name a host. An email address names none. */
export const hostsIn = (text: string): string[] =>
  /[.:]\S/.test(text) ? hostWords(text.replace(EMAIL, ' ')) : [];

export const withoutHosts = (text: string): string =>
  hostsIn(text).reduce((rest, host) => rest.replace(host, ' '), text.replace(EMAIL, ' '));

/** The words in these hosts' names, such as the client's own name. */
export type Names = ReadonlySet<string>;

export const namesOf = (text: string): Names =>
  new Set(hostsIn(text).flatMap((host) => wordsIn(partsOf(host)[1]).split(' ')));

const arePlain = (words: string, names: Names): boolean =>
  !CAUTION.test(words) &&
  allAre(words.replace(PAIRS, ''), (word) => PLAIN.test(word) || names.has(word));

/** A sign such as ❌, or a footnote's star, says something too. A tick takes nothing away. */
export const hasSign = (text: string): boolean =>
  /[!~]|^[^*]*\*\W*$|(?![✓✔✅☑®™©])\p{So}/u.test(text);

/** Whether the text only describes, as "main shop" does. A bare number or letter may be a port or a footnote. */
export function describes(text: string, names: Names): boolean {
  const rest = withoutHosts(text);
  if (
    /[^\p{L}\p{M}\p{N}\s.,;:()[\]&+/#*_'’"“”‐-―-]|(?:^|\s)\/\w|\d:\d|^[\d\s,-]*\d[\d\s,-]*$/u.test(
      rest,
    )
  )
    return false;
  const words = wordsIn(rest);
  return words.length !== 1 && !hasSign(rest) && arePlain(words, names);
}

/** Whether each clause of free text names a thing, as "HR self-service portal" does. */
export const seemsDescription = (text: string, names: Names): boolean =>
  text
    .split(/[,;:()]|\. | [-–—] /)
    .every(
      (clause) =>
        describes(clause, names) ||
        (!cautions(clause) && !hasSign(clause) && ENDS_IN_NOUN.test(wordsIn(clause))),
    );

/** As in "Anything else is out of scope", which is about what the file does not list. */
const ELSEWHERE = any(
  '(?:any|every|no)thing (?:else|outside|(?:that is )?not (?:listed|on|in))|(?:all|any) others?|unlisted|' +
    'outside (?:of )?this (?:list|file)|(?:only|just) .*listed|(?:is|are) listed (?:in|separately|elsewhere)|per line|lines (?:start|begin|that|with)\\w*',
);
const TITLE = any(
  'scope (?:for|of)|targets|pentest|penetration|assessment|engagement|report|inventory|version',
);
const ORIGIN =
  /^(?:(?:last|targets|scope|hosts|list) )?(?:exported|generated|prepared|created|updated|received|agreed|confirmed|provided)(?:[:,]| (?:by|from|on|at|with|\d))|^(?:source|client|customer|author|date|from|project)[:,]/i;
const IN_TITLES = any(
  `${TITLE.source}|client|security|annual|from the client|\\d+|` +
    'january|february|march|april|may|june|july|august|september|october|november|december',
);
/** Where a title has the client's name: first, or as in "Scope for Globex". */
const NAME_IN_TITLE = /(?<=^|\b(?:for|of) (?:the )?)\p{Lu}\S*/gu;

/** Whether each sentence is about the file: its title, where it came from, or what it does not list. */
export const isAboutFile = (text: string, names: Names): boolean =>
  withoutHosts(text)
    .split(/(?<=\S)[.;!] /)
    .every((sentence) => {
      const words = wordsIn(sentence);
      if (ELSEWHERE.test(words)) return !/\b(?:following|below|above|these)\b/.test(words);
      if (cautions(sentence) || hasSign(sentence)) return false;
      const rest = TITLE.test(words) ? wordsIn(sentence.replace(NAME_IN_TITLE, '')) : words;
      return ORIGIN.test(sentence) || arePlain(rest.split(IN_TITLES).join(''), names);
    });

/** Whether a comment is too long to be a label, and does not open with a warning about what follows. */
export function isRemark(text: string): boolean {
  const [first = '', ...more] = withoutHosts(text).split(/[.;!] | [-–—] |。(?=.)/);
  const isLong = wordsIn(text).split(' ').length >= 6 || (more.length > 0 && text.includes('。'));
  const warns = cautions(first) && !/^only\b|\b(?:another|outside)\b/i.test(first);
  return isLong && !warns && !hasSign(text);
}

/** The side that a cell states in so many words, and nothing more. */
export function statedSide(text: string): Side | null {
  const words = wordsIn(text);
  if (text.includes('?')) return null;
  if (DENIED.test(words) || OUT.exec(words)?.[0] === words) return 'out';
  return !hasSign(text) && (ALLOWED.test(words) || IN.exec(words)?.[0] === words) ? 'in' : null;
}

/** `plain` says nothing of the side, as "Web servers" does. Null is not understood. */
export function meaningOfHeading(text: string, names: Names): Side | 'plain' | null {
  const bare = withoutHosts(text);
  const stated = statedSide(bare);
  if (stated) return stated;
  // What follows "Out of scope" may only explain it. What follows "In scope" may take it back.
  const lead = wordsIn(bare.split(/[(,;]| [-–—] /, 1)[0] as string);
  if (OUT.test(lead) && aboutTargets(lead.replace(OUT, '').replace(/\bfrom\b/, ''))) return 'out';
  const words = wordsIn(bare);
  if (IN.test(words))
    return describes(words.replace(IN, ''), names) && !cautions(bare) && !hasSign(bare)
      ? 'in'
      : null;
  return describes(bare, names) ? 'plain' : null;
}

export function yesOrNo(text: string): boolean | null {
  const word = text.toLowerCase().replace(/(?:\.|\uFE0F)$/, '');
  if (/^(?:y|yes|true|1|x|ja|oui|s[ií]|wahr|vrai|[✓✔✅☑])$/u.test(word)) return true;
  return /^(?:n|no|false|0|nein|non|falsch|faux|[✗✘❌✖])$/u.test(word) ? false : null;
}
