// Writes an imported draft as YAML for a person to finish. It is written a line at a time, since
// the YAML library takes seconds over a large scope.
import { type Data, isData } from '../../policy/roe/roe-file.js';

const COMMENTS: Record<string, string> = {
  engagement_id:
    'A draft, made by "remit import". Fill in the blanks, check each entry against its source,\nthen run "remit lint".',
  authorizer: 'Who has the authority to permit this test.',
  time_window: 'With a zone, as in 2026-06-01T00:00:00Z.',
  emergency_contact: 'Whom to call when something breaks. Not needed for a bounty or a lab.',
  in_scope_targets: 'A host means that host alone. "*.host" means every host below it.',
  out_of_scope_targets: 'An exclusion covers the host and all below it, and always wins.',
  non_network_assets: 'Apps, source code and hardware. These open no network path.',
  rules: 'Prose: shown to people and models, but not enforced.',
  needs_review:
    'For each: put what it means in the lists above, then delete it here. Until then only\n"meanwhile" applies, and one with "blocks: true" stops "remit sign" and "remit authorize".',
};

const BLANKS: Data = {
  engagement_id: null,
  type: undefined,
  authorizer: { name: null, email: null },
  time_window: { start: null, end: null },
  emergency_contact: { name: null, phone: null },
};

const PLAIN = /^(?!(?:true|false|null)$)[a-z](?:[\w./*@-]|[: ](?=[\w/]))*$/i;

const escaped = (text: string): string =>
  text
    .split('')
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .join('');

/** On one line, with nothing that a terminal would act on. JSON is also YAML. */
function inline(value: unknown): string {
  if (typeof value === 'string' && PLAIN.test(value)) return value;
  if (Array.isArray(value)) return `[${value.map(inline).join(', ')}]`;
  const json = JSON.stringify(value, (_, item) =>
    typeof item === 'string' ? item.toWellFormed() : item,
  );
  return json.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\u00a0\ufffe\uffff]/gu, escaped);
}

function linesOf(data: Data): string[] {
  return Object.entries(data).flatMap(([name, value]) => {
    const key = inline(name);
    if (value === undefined) return [];
    if (value === null) return [`${key}:`];
    const below = isData(value)
      ? linesOf(value)
      : Array.isArray(value) && name !== 'ports'
        ? value.flatMap(itemLines)
        : [];
    if (below.length === 0) return [`${key}: ${inline(value)}`];
    return [`${key}:`, ...below.map((line) => `  ${line}`)];
  });
}

function itemLines(item: unknown): string[] {
  const lines = isData(item) ? linesOf(item) : [];
  if (lines.length === 0) return [`- ${inline(item)}`];
  return lines.map((line, at) => `${at === 0 ? '-' : ' '} ${line}`);
}

/** The ROE as YAML, with a blank for each required value that it lacks. */
export function draftText(roe: object): string {
  const given = roe as Data;
  const data = { ...BLANKS, ...given };
  for (const [key, blank] of Object.entries(BLANKS)) {
    if (isData(blank) && isData(given[key])) data[key] = { ...blank, ...given[key] };
  }
  if (!given.emergency_contact && (given.type === 'bounty' || given.type === 'lab')) {
    data.emergency_contact = undefined;
  }
  const blocks = Object.entries(data).flatMap(([key, value]) => {
    if (value === undefined) return [];
    const comment = COMMENTS[key]?.split('\n').map((line) => `# ${line}`) ?? [];
    return [[...comment, ...linesOf({ [key]: value })].join('\n')];
  });
  return `${blocks.join('\n\n')}\n`;
}
