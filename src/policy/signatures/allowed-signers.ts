// OpenSSH's allowed-signers lines, by the rules of sshsig.c, match.c and misc.c in its sources.
// A seeded test compares these rules with `ssh-keygen -Y verify`.

import { listFaults as faults } from '../roe/messages.js';
import { matchesWildcards } from '../scope/glob.js';
import type { DiagnosticText } from '../scope/messages.js';
import { SSH_KEY_TYPE } from './sshsig.js';

/** OpenSSH lets a list match nothing once it meets a pattern of this many bytes. */
const MAX_PATTERN_BYTES = 1023;
const OPTION = /^(?:cert-authority|[a-z-]+="[^"\\]*")$/i;
const TIME = /^(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)?)?(Z|UTC)?$/i;

/** Splits at spaces and tabs outside quotes. */
export const wordsOf = (line: string): string[] => line.match(/(?:"[^"]*"|[^ \t"]|")+/g) ?? [];

export const keyTypeAt = (words: readonly string[]): number =>
  words.findIndex((word) => SSH_KEY_TYPE.test(word));

export const optionsIn = (word = ''): string[] => word.match(/(?:"[^"]*"|[^,"])+/g) ?? [];

/** A pattern list: some pattern matches, and no negated one does. `?` stands for one byte. */
export function matchesList(patterns: readonly string[], value: string): boolean {
  const bytes = (text: string): string => Buffer.from(text).toString('latin1');
  const matching = patterns.filter((pattern) =>
    matchesWildcards(bytes(pattern.replace(/^!/, '')), bytes(value)),
  );
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith('!'));
}

/**
 * YYYYMMDD[HHMM[SS]][Z|UTC] in milliseconds, or NaN. With no suffix, OpenSSH reads it in this
 * machine's standard time, even in summer.
 */
export function sshTime(text: string): number {
  const [, y, m, d, hour = '00', minute = '00', second = '00', zone] = TIME.exec(text) ?? [];
  const time = Date.parse(`${y}-${m}-${d}T${hour}:${minute}:${second}Z`);
  const offsets = [0, 6].map((month) => new Date(Number(y), month, 1).getTimezoneOffset());
  return zone ? time : time + Math.max(...offsets) * 60_000;
}

/** Why OpenSSH would skip this line, or read it otherwise than it looks. Null if it would not. */
export function departureIn(written: string): DiagnosticText | null {
  const words = wordsOf(written);
  const typeAt = keyTypeAt(words);
  const [names = '', key = ''] = [words[0], words[typeAt + 1]];
  const head = words.slice(0, typeAt + 2).join(' ');
  if (typeAt < 1 || typeAt > 2 || /[\p{Cc}\p{Cf}“”„]|[^\S ]/u.test(head))
    return faults.oddCharacter;
  if (Buffer.from(key, 'base64').toString('base64') !== key) return faults.badKey;
  if (!/^("?)[^ "#][^ "]*\1$/.test(names)) return faults.badNames;
  if (names !== names.toLowerCase()) return faults.capitals;
  if (
    head.split(/[ ,]/).some((part) => part !== key && Buffer.byteLength(part) >= MAX_PATTERN_BYTES)
  )
    return faults.longPattern;
  return typeAt === 2 ? departureInOptions(words[1] as string) : null;
}

function departureInOptions(word: string): DiagnosticText | null {
  const options = optionsIn(word);
  if (options.join() !== word) return faults.optionForm(word);
  const values = new Map<string, string>();
  for (const option of options) {
    const [name = '', value = ''] = option.split(/="|"/);
    if (!OPTION.test(option) || values.has(name.toLowerCase())) return faults.optionForm(option);
    // Date.parse takes hour 24, and years before 1970.
    if (/^valid/i.test(name) && (value.slice(8, 10) === '24' || sshTime(value) <= 0))
      return faults.option(option);
    values.set(name.toLowerCase(), value);
  }
  const [after = '', before = ''] = [values.get('valid-after'), values.get('valid-before')];
  return sshTime(before) <= sshTime(after) ? faults.neverValid : null;
}
