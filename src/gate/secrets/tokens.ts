// Finds the tokens in the answer to a login.
import type { Head } from '../../base/http-head.js';
import { kindOfField, wordsOf } from '../../base/secrets/names.js';

type Token = readonly [name: string, value: string];

const MAX_TOKENS = 10;
/** One word, as it can stand in a header. */
const TOKEN = /^(?:Bearer )?([\w.~+/=:|-]{12,8192})$/;
const JSON_FIELD = /"([\w-]{1,64})"\s*:\s*("(?:[^"\\\n]|\\.){12,9000}")/g;
/** The likeliest first. */
const BEARERS = [
  /^access(?: token)?$/,
  /^(?:x )?(?:auth |bearer |session )?token$|^jwt|^authorization$/,
  /^id token$/,
];

function fieldsIn(body: string): Token[] {
  return [...body.matchAll(JSON_FIELD)].flatMap(([, name = '', text = '']): Token[] => {
    try {
      return [[name, JSON.parse(text)]];
    } catch {
      return [];
    }
  });
}

/** From its headers, and from fields of JSON at any depth. */
export function tokensIn({ headers }: Head, body: string): Token[] {
  const named = headers.map(({ name, value }): Token => [name, value]);
  return [...fieldsIn(body), ...named.filter(([name]) => !/^set-cookie$/i.test(name))]
    .flatMap(([name, text]): Token[] => {
      const value = TOKEN.exec(text)?.[1];
      const kind = value && kindOfField(name, value);
      return value && ['token', 'credential', 'cookie'].includes(kind || '') ? [[name, value]] : [];
    })
    .slice(0, MAX_TOKENS);
}

/** The one to send in `Authorization` from now on. */
export const bearerOf = (tokens: readonly Token[]): string | undefined =>
  BEARERS.flatMap((pattern) => tokens.filter(([name]) => pattern.test(wordsOf(name))))[0]?.[1];
