// testssl's `--jsonfile`, `--jsonfile-pretty` and `--csvfile`.
import { parse } from 'csv-parse/sync';
import { InputError, messageOf } from '../../base/errors.js';
import {
  cweAmong,
  listAt,
  paragraphs,
  placeAt,
  type Result,
  textAt,
  titled,
  valueAt,
} from './result.js';

export const isTestssl = (report: unknown): boolean =>
  valueAt(report, 'scanResult') !== undefined ||
  (Array.isArray(report) &&
    ['id', 'severity', 'finding'].every((key) => valueAt(report, 0, key) !== undefined));

export const isTestsslCsv = (text: string): boolean => /^\s*"?id"?[,;\t]"?fqdn\/ip/.test(text);

export function testsslCsvResults(path: string, text: string): Result[] {
  const delimiter = /[,;\t]/.exec(text)?.[0] ?? ',';
  try {
    return testsslResults(
      parse(text.trim(), {
        columns: true,
        delimiter,
        relax_column_count: true,
        skip_records_with_empty_values: true,
      }),
    );
  } catch (error) {
    throw new InputError(
      `${path} is not whole CSV (${messageOf(error)}). Give the file as testssl wrote it.`,
    );
  }
}

/** The pretty form names the host once, above its sections. */
const checksOf = (scan: unknown): unknown[] =>
  textAt(scan, 'id')
    ? [scan]
    : Object.values(scan ?? {})
        .filter(Array.isArray)
        .flat()
        .map((check) => ({
          ip: `${textAt(scan, 'hostname') ?? textAt(scan, 'targetHost') ?? ''}/${textAt(scan, 'ip') ?? ''}`,
          port: textAt(scan, 'port'),
          ...check,
        }));

export const testsslResults = (report: unknown): Result[] =>
  (Array.isArray(report) ? report : listAt(report, 'scanResult').flatMap(checksOf)).map(
    (check, n) => checkResult(check, `item ${n + 1}`),
  );

function checkResult(check: unknown, at: string): Result {
  const raw = JSON.stringify(check, null, 2);
  const [id = '', finding = '', severity = ''] = ['id', 'finding', 'severity'].map((key) =>
    textAt(check, key),
  );
  if (severity === 'FATAL') return { at, raw, refused: `testssl gave up: ${finding}` };
  if (severity === 'WARN')
    return { at, raw, skipped: `testssl warns of its own scan: ${id}: ${finding}` };
  if (/^(?:OK|INFO|DEBUG)$/.test(severity))
    return { at, raw, skipped: 'The check passed, or only informs.' };
  if (id === 'overall_grade')
    return { at, raw, skipped: 'The grade only sums up the other checks.' };
  // `name/address`, where either may be empty.
  const host = (textAt(check, 'ip') ?? textAt(check, 'fqdn/ip'))?.split('/').find(Boolean) ?? '';
  return {
    at,
    raw,
    tool: 'testssl',
    source: `testssl:${id}`,
    target: placeAt(host, textAt(check, 'port')),
    title: titled(`${id}: ${finding}`),
    severity,
    cwe: cweAmong([textAt(check, 'cwe')]),
    description: paragraphs(`testssl's check ${id} says: ${finding}`, textAt(check, 'cve')),
    fix: textAt(check, 'hint'),
  };
}
