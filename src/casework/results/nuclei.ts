// nuclei's `-jsonl`, `-json-export` and `-sarif-export`. The fields are those of its ResultEvent,
// under each name that they have had.
import { cweAmong, listAt, type Result, textAt, titled, valueAt } from './result.js';

const either = (event: unknown, ...keys: string[]): string | undefined =>
  keys.map((key) => textAt(event, key)).find(Boolean);

const templateOf = (event: unknown): string | undefined =>
  either(event, 'template-id', 'templateID') ??
  (textAt(event, 'matched') && textAt(event, 'template'));

export const isNuclei = (event: unknown): boolean => templateOf(event) !== undefined;

export function nucleiResult(event: unknown, at: string, raw: string): Result {
  const id = templateOf(event);
  if (!id)
    return { at, raw, refused: 'It is not a whole line of nuclei JSON, with a template-id.' };
  if (valueAt(event, 'matcher-status') === false) {
    return { at, raw, skipped: 'The template did not match.' };
  }
  const target = either(event, 'matched-at', 'matched', 'url', 'host');
  if (!target || textAt(event, 'type') === 'file') return { at, raw, refused: 'It names no host.' };
  const info = valueAt(event, 'info') ?? event;
  const name = textAt(info, 'name') ?? id;
  const matcher = either(event, 'matcher-name', 'matcher_name', 'extractor-name', 'extractor_name');
  const severity = textAt(info, 'severity');
  return {
    at,
    raw,
    tool: 'nuclei',
    source: `nuclei:${id}${matcher ? `:${matcher}` : ''}`,
    target,
    title: titled(matcher ? `${name} (${matcher})` : name),
    severity: severity === 'unknown' ? undefined : severity,
    cwe: cweAmong(listAt(info, 'classification', 'cwe-id')),
    cvss: textAt(info, 'classification', 'cvss-metrics'),
    description: textAt(info, 'description'),
    impact: textAt(info, 'impact'),
    fix: textAt(info, 'remediation'),
  };
}

/**
 * What nuclei means by a SARIF result. Its locations are files, for GitHub's sake, with the target
 * as their message. Its rule is named after the first host that matched, and it scores `info` as 1
 * and `unknown` as 9.5, both at the level `none`.
 */
export function nucleiSarif(result: unknown, rule: unknown): Partial<Result> {
  const id = textAt(result, 'ruleId')?.replace(/-[\da-f]{40}$/, '');
  const message = textAt(result, 'message', 'text') ?? '';
  const end = message.indexOf(` (${id}) found on `);
  const name = end > 0 ? message.slice(0, end) : textAt(rule, 'shortDescription', 'text');
  const properties = valueAt(result, 'properties');
  const matcher = either(properties, 'matcher', 'extractor');
  const level = textAt(result, 'level');
  return {
    source: `nuclei:${id}${matcher ? `:${matcher}` : ''}`,
    target: either(properties, 'matched-at') ?? textAt(result, 'locations', 0, 'message', 'text'),
    title: titled(`${name ?? id}${matcher ? ` (${matcher})` : ''}`),
    ...(level === 'none' && { severity: 'info' }),
  };
}
