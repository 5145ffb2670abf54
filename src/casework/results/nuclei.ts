// nuclei's `-jsonl` and `-json-export`. The fields are those of its ResultEvent.
import { cweAmong, listAt, type Result, textAt, titled, valueAt } from './result.js';

export const isNuclei = (event: unknown): boolean => textAt(event, 'template-id') !== undefined;

export function nucleiResult(event: unknown, at: string, raw: string): Result {
  const id = textAt(event, 'template-id');
  if (!id)
    return { at, raw, refused: 'It is not a whole line of nuclei JSON, with a template-id.' };
  if (valueAt(event, 'matcher-status') === false) {
    return { at, raw, refused: 'The template did not match.' };
  }
  const target = textAt(event, 'matched-at') ?? textAt(event, 'url') ?? textAt(event, 'host');
  if (!target || textAt(event, 'type') === 'file') return { at, raw, refused: 'It names no host.' };
  const info = valueAt(event, 'info');
  const name = textAt(info, 'name') ?? id;
  const matcher = textAt(event, 'matcher-name') ?? textAt(event, 'extractor-name');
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
