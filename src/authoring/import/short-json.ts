// The short JSON scope file: in_scope, out_of_scope, rules_of_engagement and valid_until.

import { InputError, messageOf } from '../../base/errors.js';
import { decodeText } from '../../base/text-file.js';
import { termFaults } from '../../policy/roe/messages.js';
import { nearest } from '../../policy/roe/shape.js';
import type { DiagnosticText } from '../../policy/scope/messages.js';
import { parseMoment } from '../../policy/scope/window.js';
import { mentionsIn, unknownRemark } from './remarks.js';
import { itemLines } from './short-json-lines.js';
import type { Reader, SourceEntry } from './source.js';
import { kindOfType } from './spelling/assets.js';

type Fields = Record<string, unknown>;

const LISTS = new Map<string, 'in' | 'out'>([
  ['inscope', 'in'],
  ['outofscope', 'out'],
]);
const KEYS = [...LISTS.keys(), 'rulesofengagement', 'validuntil'];
const FORBIDDEN = ['forbidden', 'forbiddenactions'];
const TARGET_KEYS = ['host', 'target', 'url', 'domain', 'ip', 'cidr', 'identifier', 'value'];
const NOTE_KEYS = ['notes', 'note', 'reason', 'description', 'comment'];

const fold = (key: string): string => key.toLowerCase().replace(/[^a-z0-9]/g, '');
const isMap = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const listOf = (value: unknown): unknown[] =>
  Array.isArray(value) ? value : value === null ? [] : [value];
const shown = (value: unknown): string =>
  typeof value === 'string' ? value : JSON.stringify(value);

export const readShortJson: Reader = ({ name, bytes }) => {
  const text = decodeText(bytes, name);
  if (!/^\s*\{/.test(text) || !/(?:in|out.?of).?scope["'”]?\s*:/i.test(text)) return null;
  const lines = itemLines(text, name);
  const data = parse(text, name);
  if (!Object.keys(data).some((key) => LISTS.has(fold(key)))) return null;

  const lists: SourceEntry[][] = [];
  const fields: Fields = {};
  const notices: string[] = [];
  for (const [key, value] of Object.entries(data)) {
    const side = LISTS.get(fold(key));
    if (side) {
      const where = (at: number): string => `${name}:${lines.get(key)?.[at] ?? 1}`;
      lists.push(listOf(value).map((item, at) => ({ side, where: where(at), ...readItem(item) })));
    } else if (fold(key) === 'rulesofengagement') {
      Object.assign(fields, readRules(value, name, notices));
    } else if (fold(key) === 'validuntil') {
      if (value !== null) fields.time_window = { end: readEnd(shown(value), name, notices) };
    } else {
      refuseLookAlike(key, KEYS, name);
      if (!key.startsWith('x-'))
        lists.push(mentionsIn(`${key}: ${shown(value).replace(/["[\]{}]/g, ' ')}`, name));
      notices.push(`${name}: ${JSON.stringify(key)} is not part of this format, and was not read.`);
    }
  }
  return { format: 'json', entries: lists.flat(), fields, notices };
};

function parse(text: string, name: string): Fields {
  try {
    return JSON.parse(text);
  } catch (error) {
    const offset = /at position (\d+)/.exec(messageOf(error))?.[1];
    const line = offset ? `:${text.slice(0, Number(offset)).split('\n').length}` : '';
    throw new InputError(
      `${name}${line} is not valid JSON (${messageOf(error).replace(/\s+/g, ' ')}). Look for a stray comma, a comment or curly quotes.`,
    );
  }
}

/** A misspelt list of exclusions must never read as "no exclusions". */
function refuseLookAlike(key: string, known: readonly string[], name: string): void {
  if (key.startsWith('x-')) return;
  const restricts = /exclu|^out|^not?in|deny|denied|block|blacklist|forbid|prohibit|expir/;
  if (!nearest(fold(key), known) && !restricts.test(fold(key))) return;
  throw new InputError(
    `${name} has the unknown key ${JSON.stringify(key)}, which may limit the scope. Use in_scope, out_of_scope, valid_until or rules_of_engagement.forbidden, or start the key with "x-" if it limits nothing.`,
  );
}

function readItem(item: unknown): Omit<SourceEntry, 'side' | 'where'> {
  if (typeof item === 'string') return { text: item };
  const pairs = isMap(item) ? Object.entries(item).filter(([, value]) => value !== null) : [];
  const take = (keys: readonly string[]): unknown => {
    const at = pairs.findIndex(([key]) => keys.includes(fold(key)));
    return at < 0 ? undefined : pairs.splice(at, 1)[0]?.[1];
  };
  const joined = (value: unknown): string | undefined =>
    value === undefined ? undefined : listOf(value).map(shown).join(', ');
  const text = take(TARGET_KEYS);
  const ports = joined(take(['ports', 'port']));
  const details = { ports, type: joined(take(['type'])), notes: joined(take(NOTE_KEYS)) };
  if (typeof text === 'string' && ports !== '') {
    const unknown = pairs.map(([key, value]) => ({
      kind: 'column' as const,
      text: key,
      value: shown(value),
    }));
    const remarks = [details.notes, kindOfType(details.type) ? undefined : details.type];
    return {
      text,
      ...details,
      unknown: [...unknown, ...remarks.flatMap((each) => unknownRemark(each, text))],
    };
  }
  return {
    text: shown(item),
    doubt: 'It is neither text nor one host with ports, a type and notes.',
  };
}

function readRules(value: unknown, name: string, notices: string[]): Fields {
  if (!isMap(value)) return value === null ? {} : { rules: listOf(value).map(shown) };
  const forbidden = new Set<string>();
  const rules: string[] = [];
  for (const [key, setting] of Object.entries(value)) {
    if (!FORBIDDEN.includes(fold(key))) {
      refuseLookAlike(key, FORBIDDEN, name);
      rules.push(`${key}: ${shown(setting)}`);
      notices.push(`${name}: ${JSON.stringify(key)} is kept under "rules", and is not enforced.`);
      continue;
    }
    for (const item of listOf(setting)) {
      if (typeof item !== 'string') {
        throw new InputError(`${name}: "${key}" must be a list of actions, such as ["dos"].`);
      }
      for (const action of item.split(/[,;]/)) if (action.trim()) forbidden.add(action.trim());
    }
  }
  return {
    ...(forbidden.size > 0 && { rules_of_engagement: { forbidden: [...forbidden] } }),
    ...(rules.length > 0 && { rules }),
  };
}

function readEnd(text: string, name: string, notices: string[]): string {
  const moment = parseMoment(text, 'end');
  const say = (note: DiagnosticText): string => `${name}: valid_until ${note.message}. ${note.fix}`;
  if (moment.time === null) throw new InputError(say(termFaults.time(text, moment.flaw)));
  if (!moment.dateOnly) return text.trim();
  notices.push(say(termFaults.dateOnly(text, 'end', moment.time)));
  return new Date(moment.time).toISOString();
}
