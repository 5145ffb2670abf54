import { maskNote, maskText } from '../../evidence/secrets.js';

/**
 * What a person wrote for the report or signed, and fields that say who, where and under what: a mask
 * would take a signer's email for personal data and a digest for a token. Every other field is
 * masked, so a new one is safe until it is named here.
 */
const VERBATIM = new Set([
  ...['id', 'roe', 'digest', 'sha256', 'key', 'scope_ref', 'checkpoint', 'vector'],
  ...['findings', 'observations', 'false_positives', 'written', 'firm'],
  ...['rules', 'rule', 'untouched', 'client', 'models', 'attests'],
  ...['signer', 'operator', 'operators', 'who', 'authorizer', 'host', 'targets'],
  ...['time', 'start', 'end', 'first', 'last', 'created', 'updated', 'generated', 'closed'],
]);

/** Fields that hold people's reasons and notes. */
const NOTES = new Set(['cleanup', 'interruptions', 'authority', 'custody', 'answer']);

export async function masked<T>(report: T): Promise<T> {
  const known = new Map<string, string>();
  const visit = async (value: unknown, isNote: boolean): Promise<unknown> => {
    if (typeof value === 'string') {
      if (isNote) return maskNote(value);
      if (!known.has(value)) known.set(value, await maskText(value));
      return known.get(value);
    }
    if (typeof value !== 'object' || value === null) return value;
    const entries: [string, unknown][] = [];
    for (const [key, each] of Object.entries(value)) {
      entries.push([key, VERBATIM.has(key) ? each : await visit(each, isNote || NOTES.has(key))]);
    }
    return Array.isArray(value) ? entries.map(([, each]) => each) : Object.fromEntries(entries);
  };
  return (await visit(report, false)) as T;
}
