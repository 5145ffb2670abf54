// Holds an ROE's data to the schema, and turns each mismatch into words.
import { z } from 'zod';
import { ALERTS } from '../scope/alert-kinds.js';
import type { Place, ValueDiagnostic } from '../scope/scope.js';
import { shapeFaults as faults } from './messages.js';
import { type Data, isData } from './roe-file.js';
import { type Roe, roeSchema } from './schema.js';

/** Left blank, these would read as "no limit", so they are not dropped as other blanks are. */
export const LIMITS = new Set([
  'ports',
  'methods',
  'resolves_to',
  'depth',
  'alias_domains',
  'agent_tools',
  'agent_options',
  'production_targets',
  'non_production_targets',
  'critical_targets',
  'permanent',
  'cosigners',
  'up_to',
  'two_approvers_from',
  'approval_minutes',
  'require_reason',
  'wait_after_blackout',
  'per_host',
  'per_subnet',
  'per_range',
  'bandwidth',
  'max_upload',
  'requests',
  'bytes',
  'checks',
  ...Object.keys(ALERTS),
]);

/**
 * Text as its author saw it: without zero-width characters, or the curly quotes that YAML does not
 * take for quotes. Direction overrides stay, since dropping them would change what a reader saw.
 */
const asSeen = (text: string): string =>
  text
    .replace(/[\u00ad\u200b\u200e\u200f\u2060\ufeff]/g, '')
    .replace(/^[“”„‘’]([^“”„]*)[“”‘’]$/, '$1');

/** A copy without `x-` keys, and in which a blank value is a value left out. */
function tidy(value: unknown): unknown {
  if (typeof value === 'string') return asSeen(value);
  if (Array.isArray(value)) return value.map(tidy);
  if (!isData(value)) return value;
  const entries = Object.entries(value).filter(([key]) => !key.startsWith('x-'));
  return Object.fromEntries(
    entries.map(([key, item]) => {
      const blank = item === null || (typeof item === 'string' && asSeen(item).trim() === '');
      if (blank && !LIMITS.has(key)) return [key, undefined];
      if (blank) return [key, null];
      if (key !== 'required_headers' || !isData(item)) return [key, tidy(item)];
      // Here `x-` starts a header's name.
      return [
        key,
        Object.fromEntries(Object.entries(item).map(([name, text]) => [name, tidy(text)])),
      ];
    }),
  );
}

/**
 * The ROE, and what is wrong with its shape. With problems, the ROE holds only the parts that were
 * sound: enough to report further faults, and never to decide by.
 */
export function readShape(data: Data): { roe: Roe; diagnostics: ValueDiagnostic[] } {
  const copy = tidy(data) as Data;
  let diagnostics: ValueDiagnostic[] = [];
  for (let round = 0; ; round++) {
    const result = roeSchema.safeParse(copy, { jitless: true, reportInput: true });
    if (result.success) return { roe: result.data, diagnostics };
    if (round === 0) diagnostics = result.error.issues.flatMap(explain);
    if (round > 4) return { roe: {}, diagnostics };
    for (const issue of result.error.issues) {
      const keys = issue.code === 'unrecognized_keys' ? issue.keys.map((key) => [key]) : [[]];
      for (const key of keys) discard(copy, [...(issue.path as Place), ...key]);
    }
  }
}

function discard(data: Data, place: Place): void {
  let [parent, key]: [Record<string | number, unknown>, string | number] = [
    data,
    place[0] as string,
  ];
  for (const step of place.slice(1)) {
    const child: unknown = parent[key];
    if (typeof child !== 'object' || child === null || !Object.hasOwn(child, step)) break;
    [parent, key] = [child as Data, step];
  }
  if (!Array.isArray(parent)) delete parent[key];
  else if (place.length <= 3 && /_targets$|_hosts$/.test(String(place[0]))) {
    // A stand-in, so that later entries keep their places.
    parent[key as number] = `entry-${key}.invalid`;
  } else delete data[place[0] as string];
}

function explain(issue: z.core.$ZodIssue): ValueDiagnostic[] {
  const at = issue.path as Place;
  const error = { severity: 'error', at } as const;
  if (issue.code === 'unrecognized_keys') {
    const known = keysAt(at);
    return issue.keys.map((key) => ({
      ...faults.unknownKey(key, nearest(key, known), known),
      ...error,
      at: [...at, key],
    }));
  }
  const name = at.filter((step) => typeof step === 'string').join('.');
  if (issue.input === undefined) return [{ ...faults.missing(name), ...error }];
  if (issue.code === 'invalid_type') {
    return [{ ...faults.wrongType(name, issue.expected, issue.input), ...error }];
  }
  if (issue.input === null) return [{ ...faults.wrongType(name, issue.message, null), ...error }];
  const expected = issue.code === 'too_small' ? 'a number above zero' : issue.message;
  return [{ ...faults.wrongValue(name, expected, issue.input), ...error }];
}

function keysAt(place: Place): string[] {
  const unwrap = (schema: unknown): unknown => {
    if (schema instanceof z.ZodOptional) return unwrap(schema.unwrap());
    return schema instanceof z.ZodPipe ? unwrap(schema.out) : schema;
  };
  let schema: unknown = roeSchema;
  for (const step of place) {
    schema = unwrap(
      schema instanceof z.ZodArray ? schema.element : (schema as z.ZodObject).shape[step],
    );
  }
  return Object.keys((schema as z.ZodObject).shape);
}

/** The known word that `word` is most likely a slip for. */
export function nearest(word: string, known: readonly string[]): string | null {
  const plain = word
    .slice(0, 64)
    .toLowerCase()
    .replace(/[\s-]+/g, '_');
  const scored = known.map((each) => {
    const related = plain.length > 3 && (each.startsWith(plain) || plain.startsWith(each));
    return { each, score: Math.min(distance(plain, each), related ? 2 : Number.POSITIVE_INFINITY) };
  });
  const [best] = scored.sort((a, b) => a.score - b.score);
  return best && best.score <= Math.max(2, plain.length / 3) ? best.each : null;
}

/** Levenshtein distance. */
function distance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, at) => at);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      const replace = (row[j] as number) + (a[i] === b[j] ? 0 : 1);
      next.push(Math.min(replace, (row[j + 1] as number) + 1, (next[j] as number) + 1));
    }
    row = next;
  }
  return row[b.length] as number;
}
