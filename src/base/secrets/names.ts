// What the name of a field, flag or header says of its value.
import type { SecretKind } from './span.js';

/** `parts` may stand anywhere in a name, and `words` only as a whole word of it. */
const named = (parts: string, words: string): RegExp =>
  new RegExp(`${parts}|(?:^| )(?:${words})s?\\d*(?: |$)`);

const TELLING: readonly (readonly [SecretKind, RegExp])[] = [
  ['cookie', named('cookie|sess(?:ion)? ?(?:id|key)|session$', 'sid|sess')],
  [
    'credential',
    named(
      'pass ?(?:w(?:or)?[dt]|phrase|code)|secret(?!ar)|credential|authori[sz]ation|connection ?string|' +
        '(?:api|access|private|app|auth|account|licen[cs]e|signing|master|ssh) ?key|' +
        '(?:recovery|backup|security|verification|access|auth|reset) ?(?:code|answer)|\\bkeys?$',
      'pass|pwd?|pswd?|auth|cred|pin|otp|totp|psk|dsn|mnemonic|hash|salt|ntlm|community',
    ),
  ],
  ['token', named('token(?!i[sz])|csrf|xsrf|bearer|signature|saml ?re|viewstate', 'jwt|sig|hmac')],
  ['card', named('card ?n(?:um|o\\b)|credit ?card|cc ?num|account ?n(?:um|o\\b)', 'cv[vc]|iban')],
  ['national ID', named('social ?security|(?:national|tax) ?id|passport', 'ssn|nino|aadhaar')],
  ['email', named('e ?mail(?: ?address)?e?s?$', 'mail$')],
  ['phone', named('phone(?: ?n(?:umber|o))?s?$|mobile ?n(?:umber|o)$', 'tel|msisdn|^mobile$')],
  [
    'personal data',
    named(
      'birth|(?:first|last|full|given|family|sur) ?name|(?:home|postal|billing|shipping) ?address',
      'dob|street|postcode',
    ),
  ],
];

/** These speak about a secret, and do not hold it: `token_type`, `--password-file`. */
const ABOUT =
  / (?:type|length|policy|file|endpoint|expires|expiry|in|at|count|enabled|required|stdin|jar)$/;

export const wordsOf = (name: string): string =>
  name
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .replace(/%5[bd]|[^a-z\d]+/g, ' ')
    .trim();

export function kindOfName(name: string): SecretKind | null {
  const words = wordsOf(name);
  if (ABOUT.test(words)) return null;
  return TELLING.find(([, pattern]) => pattern.test(words))?.[0] ?? null;
}

/** Some names hold a secret only at times: `code` is also an error's. */
export const kindOfField = (name: string, value: string): SecretKind | null =>
  kindOfName(name) ??
  (/(?:^| )(?:code|ticket|nonce|access|refresh|magic|invite|reset|share)$/.test(wordsOf(name)) &&
  /^(?=.*\d)[\w.~/%-]{6,}$/.test(value)
    ? 'token'
    : null);

const PLAIN_HEADER = new RegExp(
  '^(?:accept(?:-(?:charset|encoding|language|ranges|patch|post|ch))?|access-control-[a-z-]+|age|allow|' +
    'alt-svc|cache-control|(?:proxy-)?connection|cross-origin-[a-z-]+|date|dnt|expect|expires|host|' +
    'content-(?:type|length|encoding|language|disposition|location|range|security-policy(?:-report-only)?)|' +
    'if-(?:un)?modified-since|keep-alive|last-modified|link|location|origin|permissions-policy|pragma|' +
    'priority|range|referer|referrer-policy|retry-after|sec-(?:ch|fetch)-[a-z-]+|sec-websocket-version|' +
    'server|strict-transport-security|te|trailer|transfer-encoding|upgrade(?:-insecure-requests)?|' +
    'user-agent|vary|via|(?:www|proxy)-authenticate|x-(?:aspnet(?:mvc)?-version|cache|content-type-options|' +
    'forwarded-(?:host|port|proto)|frame-options|generator|http-method-override|original-url|powered-by|' +
    'ratelimit-[a-z-]+|requested-with|xss-protection))$',
  'i',
);

/** Any header may carry a key, so only the standard ones that never do are trusted. */
export const kindOfHeader = (name: string): SecretKind | null =>
  PLAIN_HEADER.test(name) ? null : (kindOfName(name) ?? 'unknown value');

export const isBlank = (value: string): boolean =>
  /^(?:true|false|null|none|undefined|yes|no|\*+)?$/i.test(value);
