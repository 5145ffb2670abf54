// SARIF 2.1.0. A result is about a host only if it names one: most are about source files.
import { InputError } from '../../base/errors.js';
import { nucleiSarif } from './nuclei.js';
import { remitResults } from './remit.js';
import { cweAmong, listAt, type Result, textAt, titled, valueAt } from './result.js';

const LEVELS = new Map([
  ['error', 'high'],
  ['warning', 'medium'],
  ['note', 'low'],
]);

const toolOf = (run: unknown): string =>
  textAt(run, 'tool', 'driver', 'name')?.toLowerCase() ?? 'sarif';

export function sarifResults(name: string, log: unknown): Result[] {
  if (textAt(log, 'version') !== '2.1.0') {
    throw new InputError(`${name} is not SARIF 2.1.0. Have the tool write that version.`);
  }
  return listAt(log, 'runs').flatMap((run, r) => {
    const parts = [valueAt(run, 'tool', 'driver'), ...listAt(run, 'tool', 'extensions')];
    const all = parts.flatMap((part) => listAt(part, 'rules')).reverse();
    const rules = new Map(all.map((rule) => [textAt(rule, 'id'), rule]));
    const found = listAt(run, 'results').flatMap((result, n) => {
      const id = textAt(result, 'ruleId') ?? textAt(result, 'rule', 'id');
      const index = textAt(result, 'ruleIndex') ?? textAt(result, 'rule', 'index') ?? -1;
      const part = Number(textAt(result, 'rule', 'toolComponent', 'index') ?? -1) + 1;
      const rule = (id && rules.get(id)) || valueAt(parts[part], 'rules', index);
      return resultsOf(run, result, rule, `run ${r + 1}, result ${n + 1}`);
    });
    const fixed = toolOf(run) === 'remit' ? listAt(run, 'properties', 'fixed') : [];
    return [...found, ...fixed.flatMap(remitResults)];
  });
}

function placesOf(run: unknown, result: unknown): string[] {
  const located = listAt(result, 'locations').map((location) => {
    const own = valueAt(location, 'physicalLocation', 'artifactLocation');
    const listed = valueAt(run, 'artifacts', textAt(own, 'index') ?? -1, 'location');
    const artifact = textAt(own, 'uri') ? own : listed;
    const uri = textAt(artifact, 'uri') ?? '';
    const base = textAt(run, 'originalUriBaseIds', textAt(artifact, 'uriBaseId') ?? '', 'uri');
    return base && URL.canParse(uri, base) ? new URL(uri, base).href : uri;
  });
  const remote = (uri = ''): boolean => /^(?!file:)[a-z][a-z\d+.-]*:\/\/[^/]/i.test(uri);
  const places = [
    [textAt(result, 'webRequest', 'target')].filter(remote),
    located.filter(remote),
    [textAt(result, 'analysisTarget', 'uri')].filter(remote),
  ].find((list) => list.length > 0);
  return [...new Set(places as string[] | undefined)];
}

function messageOf(result: unknown, rule: unknown): string | undefined {
  const message = valueAt(result, 'message');
  const text =
    textAt(message, 'text') ?? textAt(rule, 'messageStrings', textAt(message, 'id') ?? '', 'text');
  return text?.replace(/\{(\d+)\}/g, (mark, n) => textAt(message, 'arguments', n) ?? mark);
}

function cause(result: unknown, kind: string): string | undefined {
  if (kind === 'pass' || kind === 'notApplicable')
    return `Its kind is "${kind}": nothing was found.`;
  if (textAt(result, 'baselineState') === 'absent') return 'It is absent from this run.';
  const states = listAt(result, 'suppressions').map((each) => textAt(each, 'status') ?? 'accepted');
  const suppressed = states.length > 0 && states.every((state) => state === 'accepted');
  return suppressed ? 'The tool marks it as suppressed.' : undefined;
}

/** One for each place that the result names. */
function resultsOf(run: unknown, result: unknown, rule: unknown, at: string): Result[] {
  const tool = toolOf(run);
  const properties = valueAt(result, 'properties');
  if (tool === 'remit' && textAt(properties, 'title')) return remitResults(properties);
  const raw = JSON.stringify(result, null, 2);
  const kind = textAt(result, 'kind') ?? 'fail';
  const skipped = cause(result, kind);
  if (skipped) return [{ at, raw, skipped }];
  const own = tool === 'nuclei' ? nucleiSarif(result, rule) : {};
  const places = own.target ? [own.target] : placesOf(run, result);
  if (places.length === 0) return [{ at, raw, refused: 'It names no URL, so it has no host.' }];

  const id = textAt(result, 'ruleId') ?? textAt(rule, 'id');
  const message = messageOf(result, rule);
  const named = textAt(rule, 'shortDescription', 'text') ?? textAt(rule, 'name');
  const usual = textAt(rule, 'defaultConfiguration', 'level') ?? 'warning';
  const level = textAt(result, 'level') ?? (kind === 'fail' ? usual : 'none');
  const property = (key: string): string | undefined =>
    textAt(result, 'properties', key) ?? textAt(rule, 'properties', key);
  const score = Number(property('security-severity'));
  const scored = score >= 0 && score <= 10;
  const taxa = [
    ...listAt(result, 'taxa'),
    ...listAt(rule, 'relationships').map((each) => valueAt(each, 'target')),
  ].filter((taxon) => textAt(taxon, 'toolComponent', 'name') === 'CWE');
  const shared = {
    raw,
    tool,
    source: id && `${tool}:${id}`,
    title: titled(named ?? message?.split('\n', 1)[0] ?? id ?? ''),
    ...(scored ? { score } : { severity: LEVELS.get(level) ?? 'info' }),
    cwe: cweAmong([
      ...taxa.map((taxon) => `cwe-${textAt(taxon, 'id')}`),
      ...listAt(rule, 'properties', 'tags'),
    ]),
    description: textAt(rule, 'fullDescription', 'text') ?? message,
    fix: textAt(rule, 'properties', 'solution', 'text') ?? textAt(rule, 'help', 'text'),
    ...own,
  };
  return places.map((target, n) => ({
    ...shared,
    target,
    at: places.length > 1 ? `${at}, location ${n + 1}` : at,
  }));
}
