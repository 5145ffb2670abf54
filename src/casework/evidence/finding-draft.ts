// A finding as a person edits it: Markdown, under a few lines of YAML.
import { isDeepStrictEqual } from 'node:util';
import { parseDocument, stringify } from 'yaml';
import { InputError } from '../../base/errors.js';
import { quote } from '../../policy/scope/messages.js';
import type { Finding } from './finding.js';
import type { FindingEdit, NewFinding } from './finding-add.js';
import { PROSE } from './finding-input.js';
import { SECTIONS } from './finding-markdown.js';

export type Draft = Omit<NewFinding, 'pictures' | 'source' | 'target'> & {
  readonly target?: readonly string[] | undefined;
};

/** Each key above the text, with the draft's field and a hint. */
const KEYS = {
  severity: ['severity', "critical, high, medium, low or info; by default, the score's"],
  cvss: ['cvss', 'a CVSS 3.1 or 4.0 vector'],
  cwe: ['cwe', 'such as CWE-79'],
  status: ['status', 'open, confirmed, fixed, accepted or false_positive'],
  design: ['design', 'true for a weakness of the design, which needs no traffic'],
  evidence: ['evidence', 'IDs from "remit evidence list"'],
  targets: ['target', 'hosts or URLs; by default, those of the evidence'],
  marks: ['marks', 'text to point out in the evidence'],
} as const;

const HEADINGS: Record<(typeof PROSE)[number], RegExp> = {
  description: /^description$/,
  steps: /^(?:steps|steps to reproduce|reproduction)$/,
  impact: /^impact$/,
  fix: /^(?:fix|recommended fix|remediation|recommendations?)$/,
  retest_notes: /^retest(?: notes)?$/,
};

export function idsIn(what: string, given: readonly string[] = []): number[] {
  return given
    .flatMap((text) => text.trim().split(/[\s,]+/))
    .map((id) => {
      if (/^\d{1,15}$/.test(id)) return Number(id);
      throw new InputError(`${what} ${quote(id)} is not a number from "remit evidence list".`);
    });
}

export const draftOf = (finding: Finding): Draft => ({
  ...Object.fromEntries(PROSE.map((name) => [name, finding[name]])),
  title: finding.title,
  severity: finding.severity,
  cvss: finding.cvss?.vector,
  cwe: finding.cwe && `CWE-${finding.cwe}`,
  // In a retest, to write a status is to give the result.
  status: finding.retest?.result === 'pending' ? undefined : finding.status,
  design: finding.design,
  evidence: finding.proofs.map(({ evidence }) => evidence),
  target: finding.locations,
  marks: finding.marks,
  retest_notes: finding.retest_notes ?? (finding.retest && ''),
});

export function draftText(draft: Draft): string {
  const facts = Object.entries(KEYS).map(([key, [field, hint]]) => {
    const given = draft[field] || (field === 'target' || field === 'marks' ? [] : '');
    const value = field === 'evidence' ? (draft.evidence ?? []).join(', ') : given;
    const lines = stringify({ [key]: value }, { lineWidth: 0, nullStr: '' }).trimEnd();
    const [first = '', ...rest] = lines.replace(/: (?:""|\[\])$|: "(\d+)"$/, ': $1').split('\n');
    return [`${first.padEnd(24)} # ${hint}`, ...rest].join('\n');
  });
  const sections = SECTIONS.filter(
    ([, name]) => name !== 'retest_notes' || draft[name] !== undefined,
  ).map(([heading, name]) => `## ${heading}\n\n${draft[name] ?? ''}`.trimEnd());
  return `---\n${facts.join('\n')}\n---\n\n# ${draft.title ?? ''}\n\n${sections.join('\n\n')}\n`;
}

function factsIn(yaml: string): Draft {
  const { errors, contents } = parseDocument(yaml, { schema: 'failsafe' });
  const fault = (what: string): InputError =>
    new InputError(`Between the two "---" lines, ${what}`);
  if (errors[0]) {
    const line = (errors[0].linePos?.[0].line ?? 0) + 1;
    throw fault(`line ${line} is not "key: value". Put a value with : # [ or * in quotes.`);
  }
  const data: unknown = contents?.toJSON() ?? {};
  if (typeof data !== 'object' || Array.isArray(data)) throw fault('write "key: value" lines.');
  const draft: Record<string, unknown> = {};
  for (const [written, value] of Object.entries(data as object)) {
    const key = written.toLowerCase().replace(/^(target|mark)$/, '$1s');
    const list: unknown[] = [value ?? []].flat().filter((each) => each !== '');
    if (!list.every((each) => typeof each === 'string'))
      throw fault(`${quote(written)} has a value that is not plain text. Put it in quotes.`);
    const text = list.join(' ');
    if (key === 'title') draft.title = text;
    else if (!Object.hasOwn(KEYS, key))
      throw fault(`${quote(written)} is not one of: ${Object.keys(KEYS).join(', ')}.`);
    else if (key === 'evidence') draft.evidence = idsIn('The evidence', list);
    else if (key === 'marks') draft.marks = list;
    else if (key === 'targets')
      draft.target = list.flatMap((each) => each.split(each.includes('/') ? /,\s+/ : /[,\s]+/));
    else if (key !== 'design') draft[key] = text || (/^cv|^cw/.test(key) ? '' : undefined);
    else if (/^(?:true|yes|false|no|)$/i.test(text)) draft.design = /^[ty]/i.test(text);
    else throw fault('"design" is true or false.');
  }
  return draft;
}

/** Only what the text gives. Text under no known heading belongs to the section that it is in. */
export function readDraft(text: string): Draft {
  if (/^# [FO]-\d+: .*\n\n(?:This is an observation.*\n\n)?- \*\*/.test(text)) {
    throw new InputError(
      'That is the copy for reading. Run "remit finding edit ID" with no file, to edit the finding.',
    );
  }
  const [above = '', yaml = ''] = /^\s*--- *\n(.*?)(?<=\n)--- *(?:\n|$)/s.exec(text) ?? [];
  const facts = factsIn(yaml);
  let { title } = facts;
  const lines: Partial<Record<(typeof PROSE)[number], string[]>> = {};
  let section: (typeof PROSE)[number] = 'description';
  let fence: string | undefined;
  for (const line of text.slice(above.length).split('\n')) {
    const mark = /^ {0,3}(`{3,}(?!.*`)|~{3,})/.exec(line)?.[1];
    if (mark && (!fence || mark.startsWith(fence))) fence = fence ? undefined : mark;
    const [, level, words = ''] = (!fence && /^(#{1,3})(?: +(.*))?$/.exec(line.trimEnd())) || [];
    const plain = words.toLowerCase().replace(/:$/, '');
    const next = level && PROSE.find((name) => HEADINGS[name].test(plain));
    if (next) {
      section = next;
      lines[section] ??= [];
    } else if (level === '#' && !title && Object.keys(lines).length === 0) title = words;
    else if (lines[section]) lines[section]?.push(line);
    else if (line.trim()) lines[section] = [line];
  }
  const prose = Object.entries(lines).map(([name, each]) => [name, each.join('\n').trim()]);
  return { ...facts, ...Object.fromEntries(prose), title };
}

/** What differs from the finding, so that an edit leaves alone what somebody else changed meanwhile. */
export function editOf(was: Draft, now: Draft): FindingEdit {
  const isSame = (old: unknown, value: unknown): boolean =>
    value === undefined || isDeepStrictEqual(old || (Array.isArray(value) ? [] : ''), value || '');
  const { target, evidence, ...changed }: Draft = Object.fromEntries(
    Object.entries(now).filter(([key, value]) => !isSame(was[key as keyof Draft], value)),
  );
  const removeEvidence = was.evidence?.filter((id) => !evidence?.includes(id));
  return {
    ...changed,
    ...(target && { targets: target }),
    ...(evidence && { evidence, removeEvidence }),
  };
}
