// Secrets on a command line, whether it is a list of arguments or part of a text.

import { kindOfName } from '../../../base/secrets/names.js';
import { closingQuote, nextOf, type Span, shifted, spanOf } from '../../../base/secrets/span.js';
import { headerLineSpans, headerSpans } from './headers.js';

/** The short flags that take a secret in one tool and something else in others. */
const SECRET_FLAGS: Readonly<Record<string, string>> = {
  curl: 'buUE',
  mysql: 'p',
  mysqldump: 'p',
  mysqladmin: 'p',
  mariadb: 'p',
  sshpass: 'p',
  hydra: 'p',
  medusa: 'p',
  '7z': 'p',
  zip: 'P',
  unzip: 'P',
  sqlcmd: 'P',
  'redis-cli': 'a',
  ldapsearch: 'w',
  snmpwalk: 'cAX',
  snmpget: 'cAX',
  gobuster: 'cP',
  ffuf: 'b',
  http: 'a',
};
const PLAIN_P = ['mkdir', 'cp', 'sqlmap', 'nmap', 'masscan', 'naabu', 'ssh', 'ss', 'netstat'];
const TOOL = new RegExp(
  `(?<![\\w.-])(?:${[...Object.keys(SECRET_FLAGS), ...PLAIN_P].join('|')})(?=\\s|$)`,
);
const PORTS = /^(?:[TU]:)?\d{0,5}(?:[,-](?:[TU]:)?\d{0,5}){0,200}$/;

type Reader = (value: string) => Span[];
const whole: Reader = (value) => [spanOf(0, value, 'credential')];
const login: Reader = (value) => (/^(?![a-z]+:\/\/).*[:%]/i.test(value) ? whole(value) : []);
const cookies: Reader = (value) => headerSpans('cookie', value);

/** How to read the value of `flag`, if it may hold a secret. */
function readerOf(tool: string, flag: string): Reader | null {
  if (/^--?(?:proxy-)?headers?$|^-[sSkLiv]*H$/.test(flag)) return headerLineSpans;
  if (/^--?cookies?$/.test(flag)) return cookies;
  if (/^--(?:proxy-)?user$/.test(flag)) return login;
  const letter = /^-[sSkLivf]*([a-zA-Z])$/.exec(flag)?.[1];
  if (!letter) return kindOfName(flag) || /^--?hashes$/.test(flag) ? whole : null;
  if (SECRET_FLAGS[tool]?.includes(letter)) return letter === 'b' ? cookies : whole;
  if (letter === 'u' || letter === 'U') return login;
  if (flag !== '-p' || PLAIN_P.includes(tool)) return null;
  return (value) => (PORTS.test(value) ? [] : whole(value));
}

/** The length of the flag in a word that has its value attached: `--pass=x`, `-px`. Or else 0. */
function attachedAt(tool: string, word: string): number {
  const letter = /^-([a-zA-Z])./.exec(word)?.[1];
  if (letter && (SECRET_FLAGS[tool]?.includes(letter) || /^-(?:H[\w-]+|[uU]\w+):/.test(word)))
    return 2;
  return /^--?[\w-]{1,60}=/.exec(word)?.[0].length ?? 0;
}

/** The spans of each argument. */
export function argumentSpans(command: readonly string[]): Span[][] {
  let tool = '';
  let pending: Reader | null = null;
  return command.map((word) => {
    const read = pending;
    pending = null;
    if (read && !/^-(?:[a-zA-Z]|-[a-z-]*)$/.test(word)) return read(word);
    if (!word.startsWith('-')) {
      if (!/\s/.test(word)) tool = TOOL.exec(word)?.[0] ?? tool;
      const name = /^([A-Za-z_][\w.-]{0,80})=/.exec(word)?.[1];
      const kind = name && kindOfName(name);
      return kind && !word.includes('&')
        ? [{ start: name.length + 1, end: word.length, kind }]
        : [];
    }
    const at = attachedAt(tool, word);
    if (at === 0) {
      pending = readerOf(tool, word.slice(0, 80));
      return [];
    }
    return shifted(readerOf(tool, word.slice(0, at).replace('=', ''))?.(word.slice(at)) ?? [], at);
  });
}

export function* flagSpans(text: string): Generator<Span> {
  const next = new RegExp(
    `(?<!\\\\)\\n|${TOOL.source}|(?<![^\\s"'\`])--?[a-zA-Z][\\w-]{0,60}`,
    'g',
  );
  let tool = '';
  for (let match = next.exec(text); match; match = next.exec(text)) {
    const { 0: word, index } = match;
    if (!word.startsWith('-')) {
      tool = word;
      continue;
    }
    const at = attachedAt(tool, text.slice(index, index + 80).split(/\s/, 1)[0] as string);
    const read = readerOf(tool, at ? word.slice(0, at) : word);
    const gap = at
      ? ''
      : /^[ \t]+(?!-|[ \t])/.exec(text.slice(next.lastIndex, next.lastIndex + 9))?.[0];
    if (!read || gap === undefined) continue;
    const from = at ? index + at : next.lastIndex + gap.length;
    const quote = /^\\?["']/.exec(text.slice(from, from + 2))?.[0] ?? '';
    const start = from + quote.length;
    next.lastIndex = quote
      ? closingQuote(text, quote, start)
      : nextOf(text, /\s|["'`](?!\S)/g, start);
    yield* shifted(read(text.slice(start, next.lastIndex)), start);
  }
}
