// One bounty programme as JSON, from its platform's API or as bounty-targets-data has it.

import { InputError } from '../../base/errors.js';
import { decodeText } from '../../base/text-file.js';
import { type Data, isData } from '../../policy/roe/roe-file.js';
import { checkEntryCount } from './limits.js';
import { type Programme, programmesIn, type Target } from './platform-apis.js';
import type { Reader, Source, SourceEntry, Unknown } from './source.js';
import { only } from './words.js';

const LISTS = new Map([
  ['in_scope', true],
  ['out_of_scope', false],
]);

/** Each platform, and keys that only its programmes have. */
const PLATFORMS: readonly (readonly [string, readonly string[]])[] = [
  ['hackerone', ['submission_state', 'offers_bounties']],
  ['bugcrowd', ['managed_by_bugcrowd', 'max_payout']],
  ['intigriti', ['company_handle', 'confidentiality_level']],
  ['federacy', ['offers_awards']],
  ['yeswehack', ['disabled', 'public']],
];

const textOf = (value: unknown): string | undefined =>
  typeof value === 'string' && value.trim() !== '' ? value : undefined;

const API_KEY =
  /"(?:structured-scope|target_group|targets_url|scope_type|assetsAndGroups|endpoint|category)"/;

export const readPlatform: Reader = ({ name, bytes }) => {
  const text = decodeText(bytes, name);
  const collected = /"targets"\s*:\s*\{/.test(text) && /"(?:in|out_of)_scope"\s*:/.test(text);
  if (!collected && !(/^\s*[[{]/.test(text) && API_KEY.test(text))) return null;
  const parts = parse(text, name).flatMap((each) =>
    isData(each) && isData(each.targets)
      ? collectedOf(each, each.targets, name)
      : programmesIn(each),
  );
  const count = parts.filter(({ page }) => (page?.number ?? 1) === 1).length;
  if (count > 1) {
    throw new InputError(
      `${name} holds ${count} programmes, and each is an engagement of its own. Save the one that you want in a file.`,
    );
  }
  const [first] = parts;
  if (!first) return null;
  const targets = parts.flatMap((part) => part.targets);
  checkEntryCount(name, targets.length);
  return {
    ...sourceOf({ ...first, targets }, name),
    pages: parts.flatMap(({ page }) => page ?? []),
  };
};

/** One value, a list, or one value a line. */
function parse(text: string, name: string): unknown[] {
  try {
    return [JSON.parse(text)].flat();
  } catch {
    try {
      return text
        .split('\n')
        .filter((line) => line.trim() !== '')
        .map((line) => JSON.parse(line));
    } catch {
      throw new InputError(
        `${name} is not valid JSON. Look for a missing end, a stray comma, a comment or a code fence.`,
      );
    }
  }
}

function collectedOf(about: Data, lists: Data, file: string): Programme {
  const [format = 'bounty'] =
    PLATFORMS.find(([, keys]) => keys.some((key) => key in about)) ??
    PLATFORMS.find(([platform]) => textOf(about.url)?.includes(`${platform}.com/`)) ??
    [];
  const targets = Object.entries(lists).flatMap(([key, list]) => {
    const inScope = LISTS.get(key);
    if (inScope === undefined || (list !== null && !Array.isArray(list))) {
      throw new InputError(
        `${file}: "targets" must hold only the lists in_scope and out_of_scope. Correct ${JSON.stringify(key)}.`,
      );
    }
    const items: unknown[] = list ?? [];
    return items.map((fields, at) => ({ fields, inScope, place: `${key}[${at}]` }));
  });
  return { format, about, targets };
}

/** An entry that stops the draft from being signed, since what is missing may be exclusions. */
const missing = (text: string, where: string): SourceEntry => ({
  side: 'out',
  text,
  where,
  meaning: [],
  doubt:
    'The scope is incomplete without it, and it may exclude hosts. Save it, and import all the files together.',
});

/** The first page that none of the files has, if they are pages of one list. */
export function missingPage(sources: readonly Source[]): SourceEntry[] {
  const pages = sources.flatMap((source) => source.pages ?? []);
  const last = Math.max(0, ...pages.map(({ number, isLast }) => number + (isLast ? 0 : 1)));
  let number = 1;
  while (pages.some((page) => page.number === number)) number++;
  return number <= last ? [missing(`page ${number} of the scope`, 'links.next')] : [];
}

function sourceOf({ format, about: programme, targets, ...more }: Programme, file: string): Source {
  const url = textOf(programme.url);
  const entries = targets.map((target, at) =>
    entryOf(target, `${file}:${target.place ?? `targets[${at}]`}`),
  );
  if (more.partial) entries.push(missing('the rest of the targets', file));
  const rules = Object.entries(more.requirements ?? {})
    .filter(([, value]) => value)
    .map(([key, value]) => `${key}: ${shown(value)}`);
  const name = (textOf(programme.name) ?? textOf(programme.handle))?.trim().normalize();
  const id = name
    ?.toLowerCase()
    .match(/[\p{L}\p{N}]+/gu)
    ?.join('-');
  const state = programme.disabled === true ? 'disabled' : stateOf(programme);
  return {
    format,
    entries,
    fields: {
      ...(id && { engagement_id: `${format}-${id}` }),
      type: 'bounty',
      ...(name && { asset_owner: { organization: name } }),
      ...(url && { safe_harbor: `See the programme's terms at ${url}` }),
      ...(rules.length > 0 && { rules }),
    },
    programme: name === undefined ? undefined : { name, url },
    notices: [
      ...rules.map(
        (rule) => `${file}: ${JSON.stringify(rule)} is kept under "rules", and is not enforced.`,
      ),
      ...(state === 'open'
        ? []
        : [
            `${file} gives the programme as ${JSON.stringify(state)}. Check that it allows testing.`,
          ]),
    ],
  };
}

const stateOf = ({ submission_state, status }: Data): string =>
  textOf(submission_state) ?? textOf(status) ?? 'open';

/** The fields of a target that are read, or that cannot bear on its side. */
const KNOWN = only(
  'asset_identifier|endpoint|target|scope|uri|name|ipAddress|asset_type|scope_type(?:_name)?|type|category|' +
    'instruction|description|impact|eligible_for_(?:submission|bounty)|max_severity|\\w+_requirement|asset_value|' +
    'id|companyAssetId|reference|discriminator|(?:crea|upda)ted_at|sort_?[oO]rder|tags|requiredSkills|report_count|' +
    '(?:display_)?known_issues|recentChangeFlags|engagementBriefTargetGroupTarget',
);

const shown = (value: unknown): string =>
  typeof value === 'string' ? value : JSON.stringify(value);
const column = (text: string, value: unknown): Unknown => ({
  kind: 'column',
  text,
  value: shown(value ?? ''),
});

function entryOf({ fields: item, inScope }: Target, where: string): SourceEntry {
  const row = isData(item) ? item : { target: item };
  const refused = row.eligible_for_submission === false || /^out of scope$/i.test(`${row.impact}`);
  const side = refused || inScope === false ? 'out' : 'in';
  const unknown = Object.entries(row)
    .filter(([key, value]) => value !== null && value !== '' && !KNOWN.test(key))
    .map(([key, value]) => column(key, value));
  if (typeof inScope !== 'boolean') unknown.push(column('in scope', inScope));
  const text = [
    row.asset_identifier,
    row.endpoint,
    row.target,
    row.scope,
    row.uri,
    row.name,
    row.ipAddress,
  ]
    .map(textOf)
    .find(Boolean);
  if (text === undefined) {
    return { side, where, text: JSON.stringify(item), doubt: 'It has no field with a target.' };
  }
  // A name in scope does not put its address in scope, but an excluded one's address is excluded.
  const also = side === 'out' ? [row.uri, row.ipAddress].map(textOf) : [];
  return {
    side,
    where,
    text: [text, ...also.filter((more) => more && more.trim() !== text.trim())].join(', '),
    type: textOf(row.asset_type ?? row.scope_type ?? row.category ?? row.type),
    name: textOf(row.name),
    vouched: true,
    unknown,
    notes: textOf(row.instruction) ?? textOf(row.description),
  };
}
