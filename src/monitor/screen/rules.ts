// Signs of regulated data, credentials and an earlier break-in. Masking errs towards too much, but an
// alert interrupts a person, so each rule here wants more than a shape. Every gap is bounded.

import { kindOfName } from '../../base/secrets/names.js';
import { luhn, PASSWORD_HASH, shapeSpans } from '../../base/secrets/shapes.js';
import type { SecretKind } from '../../base/secrets/span.js';
import type { Sign } from '../../records/evidence-events.js';

/** Whether a value came from the target, and is not an echo of what the tester sent. */
export type IsNew = (value: string) => boolean;

export interface Rule extends Sign {
  /** It is tried only on text that holds one of these, as cues.ts reads them. */
  readonly cues: readonly string[];
  /** Or on text that holds an "@". */
  readonly at?: true;
  holds(text: string, isNew: IsNew): boolean;
}

/** So many values of one shape are a list, even with no label. */
const SEVERAL = 3;
const MANY_PEOPLE = 20;
const LABEL_REACH = 60;

const PLACEHOLDER =
  /example|sample|change[-_]?(?:me|it)|your|dummy|x{4}|\*{3}|\.{3}|redacted|^[$%{<[]|^(?:pk_|AIza)/i;
const AS_EXAMPLE = /placeholder|example|e\.g\.|format/i;
/** Visa, Mastercard, American Express, Discover, JCB and UnionPay. */
const CARD = /^(?:(?:4\d|5[1-5]|2[2-7]|6[0245]|35)\d{14}|3[47]\d{13})$/;

const values = (text: string, pattern: RegExp): string[] => text.match(pattern) ?? [];
const before = (text: string, at: number): string => text.slice(Math.max(0, at - LABEL_REACH), at);

/** Those of one shape that are not given as examples, and whether any has `label` before it. */
function shaped(text: string, kind: SecretKind, fits: (value: string) => boolean, label?: RegExp) {
  const found = new Set<string>();
  let labelled = false;
  for (const { start, end } of shapeSpans(text, kind)) {
    const [value, lead] = [text.slice(start, end), before(text, start)];
    if (!fits(value) || AS_EXAMPLE.test(lead.replace(/@\S+/g, ''))) continue;
    found.add(value);
    labelled ||= label?.test(lead) ?? false;
  }
  return { count: found.size, labelled };
}

function hasCards(text: string, isNew: IsNew): boolean {
  if (!/\d{4}[ -]?\d{4}[\d -]{7}/.test(text)) return false;
  const fits = (value: string): boolean => CARD.test(value.replace(/[ -]/g, '')) && isNew(value);
  const label = /card|visa|amex|(?:\b|_)(?:cc|pan)(?:\b|_|n[ou])/i;
  const { count, labelled } = shaped(text, 'card', fits, label);
  // One long number in ten passes the check by chance, so a list of IDs has many that fail it.
  const failing = (): number => values(text, /\b\d{15,16}\b/g).filter((run) => !luhn(run)).length;
  return labelled || (count >= SEVERAL && count > failing());
}

function hasNationalIds(text: string, isNew: IsNew): boolean {
  if (!/\d\d(?:\d[.-]\d\d\d?[.-]\d{3}|\d{15}| ?\d\d ?\d\d ?[A-Z])/.test(text)) return false;
  const label = /social.?sec|national|tax.?id|(?:\b|_)(?:ssn|sin|nino|cpf|dni|nif)(?:\b|_)/i;
  const { count, labelled } = shaped(text, 'national ID', isNew, label);
  return labelled || count >= SEVERAL;
}

const PERSON =
  /date.?of.?birth|birth.?date|\bdob\b|\bmrn\b|medical.?record.?n|patient.?(?:id|name)/i;
const CLINICAL = /diagnos[ie]s|icd.?10|medications?\b|prescriptions?\b|allergies|blood.?type/i;
/** As a field with a value, or as a column's heading. */
const asField = ({ source }: RegExp): RegExp =>
  new RegExp(
    `(?:${source})\\w{0,8}(?:["']?\\s{0,4}[:=]\\s{0,4}["'[]{0,2}\\w|[,;\\t]\\w|>\\w|</th)`,
    'i',
  );
const HEALTH_FIELDS = [asField(PERSON), asField(CLINICAL)];
/** FHIR's Patient resource with its birth date, and the patient segment of HL7 version 2. */
const hasHealthRecords = (text: string): boolean =>
  (/"resourceType"\s{0,4}:\s{0,4}"Patient"/.test(text) && text.includes('"birthDate"')) ||
  /[\r\n]PID\|\d{0,4}\|[^\r\n]{10}/.test(text) ||
  (/\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}/.test(text) &&
    HEALTH_FIELDS.every((field) => field.test(text)));

/** A banner in capitals, on a line or in an element of its own, or with its caveats after "//". */
const MARKING =
  /(?:^|[>"])[ \t*#=-]{0,20}(?:TOP SECRET|(?:NATO|UK) (?:SECRET|CONFIDENTIAL|RESTRICTED)|OFFICIAL[ -]SENSITIVE|CONTROLLED UNCLASSIFIED INFORMATION|(?:STRICTLY|COMPANY) CONFIDENTIAL)[ \t*#=-]{0,20}(?:$|[<"])|\b(?:SECRET|CONFIDENTIAL|CUI)\/\/[A-Z]{2}|\b(?:Classification|CLASSIFICATION): ?(?:TOP SECRET|SECRET|CONFIDENTIAL)\b/m;

const SETTING =
  /(?<![\w.-])([\w.-]{0,40}(?:passw(?:or)?d|_pass|secret|(?:api|access)_key)[\w.-]{0,20})(?:["']?[ \t]{0,8}(?:=>|[:=])[ \t]{0,8}|['"], ?(?=['"])|>)(["']?)([^\s"'<>;,()\\]{6,200})(?![^\s"'<;,])/gi;

/** A literal that mixes letters and digits, under a name that says it is a secret. */
function hasPassword(text: string, isNew: IsNew): boolean {
  for (const { 0: all, 1: name = '', 2: quote, 3: value = '', index } of text.matchAll(SETTING)) {
    if (/csrf|xsrf|url|uri|path|regex|pattern/i.test(name) || kindOfName(name) !== 'credential')
      continue;
    const isStatement = all.includes(' ') && /[;,]/.test(text[index + all.length] ?? '');
    const isCode = !quote && (isStatement || /^[\w$]+[.[]|[=&|?]{2}|[{}]/.test(value));
    const mixed = /[a-z]/i.test(value) && /\d/.test(value);
    if (mixed && !isCode && !/^(?:\.{0,2}\/|\w+:\/\/)/.test(value) && isReal(value, isNew))
      return true;
  }
  return false;
}

const isReal = (value: string, isNew: IsNew): boolean =>
  !PLACEHOLDER.test(value) && !value.startsWith('REMIT_SECRET_') && isNew(value);
const any =
  (pattern: RegExp): Rule['holds'] =>
  (text, isNew) =>
    values(text, pattern).some(isNew);
const anyReal =
  (pattern: RegExp): Rule['holds'] =>
  (text, isNew) =>
    values(text, pattern).some((value) => isReal(value, isNew));

/** Long numbers and grouped ones, and not dates. */
const NUMBERS = ['000000', '0 0000', ' 000 0'];

export const RULES: readonly Rule[] = [
  { kind: 'sensitive_data', name: 'card numbers', cues: NUMBERS, holds: hasCards },
  {
    kind: 'sensitive_data',
    name: 'national IDs',
    cues: [...NUMBERS, 'nino', 'nation'],
    holds: hasNationalIds,
  },
  {
    kind: 'sensitive_data',
    name: 'health records',
    cues: ['patien', ' pid ', 'birth', 'dob ', 'mrn ', 'medica'],
    holds: hasHealthRecords,
  },
  {
    kind: 'sensitive_data',
    name: "many people's email addresses",
    cues: [],
    at: true,
    holds: (text, isNew) =>
      values(text, /@\w/g).length >= MANY_PEOPLE &&
      shaped(text, 'email', isNew).count >= MANY_PEOPLE,
  },
  {
    kind: 'sensitive_data',
    name: "many people's phone numbers",
    cues: ['phone', 'mobile', 'tel '],
    holds: (text, isNew) => shaped(text, 'phone', isNew).count >= MANY_PEOPLE,
  },
  {
    kind: 'sensitive_data',
    name: 'a classification marking',
    cues: ['secret', 'confid', 'nato ', 'uk res', 'l sens', 'unclas', 'cui '],
    holds: (text) => MARKING.test(text),
  },
  {
    kind: 'credentials',
    name: 'a private key',
    cues: ['te key', 'te lin', 'et key'],
    holds: any(
      /PRIVATE KEY(?: BLOCK)?-----[\s\S]{0,200}?[A-Za-z\d+/]{60}|Private-Lines: \d|AGE-SECRET-KEY-1[A-Z\d]{58}/g,
    ),
  },
  {
    kind: 'credentials',
    name: "a service's secret key",
    cues: ['akia', 'k live', 'whsec', 'ghp ', 'ghs ', 'b pat ', 'glpat', 'xoxb', 'xoxp'],
    holds: anyReal(
      /\b(?:AKIA[A-Z2-7]{16}\b|(?:[sr]k_live|whsec|gh[ps]|github_pat)_\w{24,}|(?:glpat|xox[bp])-[\w-]{20,})/g,
    ),
  },
  {
    kind: 'credentials',
    name: 'password hashes',
    cues: ['$0$r', ' $0$', '$0a$', '$0b$', '$0x$', '$0y$', ' $y$', '$apr', '$argon', '$krb'],
    holds: any(PASSWORD_HASH),
  },
  {
    kind: 'credentials',
    name: 'a password or secret',
    cues: ['passw', ' pass ', 'secret', 'i key', 's key'],
    holds: hasPassword,
  },
  {
    kind: 'credentials',
    name: 'a password in a URL',
    cues: [],
    at: true,
    holds: (text, isNew) =>
      [...text.matchAll(/:\\?\/\\?\/[\w.%-]{0,80}:([^\s/"'<>@]{4,200})@\w/g)].some(
        ([, value = '']) =>
          !/^[a-z_-]*(?:pass(?:word|wd)?|secret|token)$/i.test(value) && isReal(value, isNew),
      ),
  },
  {
    kind: 'compromise',
    name: 'a ransom note',
    cues: ['crypte', 'stolen', 'locked', 'ransom', 'recove'],
    holds: (text) =>
      /\byour (?:\w{1,20},? ){0,3}(?:files|data(?:bases?)?|documents|network|servers?) (?:have|has|are|is|were|was) (?:been )?(?:\w{1,20} and )?(?:encrypted|stolen|locked)\b|\bto recover your (?:lost )?(?:files|data)/i.test(
        text,
      ) && /\b(?:bitcoins?|btc|monero|xmr|ransom|decryptor|tor browser)\b|\.onion\b/i.test(text),
  },
  {
    kind: 'compromise',
    name: 'a defacement',
    cues: ['ked by', 'ced by', 'ned by'],
    // At the start of a line or element, which a sentence about a break-in is not.
    holds: any(
      /(?:^|>)[\s*[!~=-]{0,20}(?:(?:this (?:web)?site|you) (?:has been|have been|was|got) )?(?:h[a4]ck[e3]d|defaced|pwn[e3]d|0wn[e3]d) by\b/gim,
    ),
  },
  {
    kind: 'compromise',
    name: "a web shell's title",
    cues: ['shell', 'wso ', 'b000k', 'xploit'],
    holds: any(/<title>[^<]{0,60}\b(?:(?:c99|r57|p0wny@?) ?shell|b374k|wso \d\.\d|indoxploit)/gi),
  },
];
