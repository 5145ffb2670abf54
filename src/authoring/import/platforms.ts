// One bounty programme as JSON, in the shape that bounty-targets-data gives each platform.

import { InputError } from '../../base/errors.js';
import { decodeText } from '../../base/text-file.js';
import { type Data, isData } from '../../policy/roe/roe-file.js';
import type { Side } from '../../policy/scope/pattern.js';
import { checkEntryCount } from './limits.js';
import type { Reader, Source, SourceEntry } from './source.js';

const LISTS = new Map<string, Side>([
  ['in_scope', 'in'],
  ['out_of_scope', 'out'],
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

export const readPlatform: Reader = ({ name, bytes }) => {
  const text = decodeText(bytes, name);
  if (!/"targets"\s*:\s*\{/.test(text)) return null;
  if (!/"(?:in|out_of)_scope"\s*:/.test(text)) return null;
  const programmes = parse(text, name);
  const [programme] = programmes;
  if (!isData(programme) || !isData(programme.targets)) return null;
  if (programmes.length > 1) {
    throw new InputError(
      `${name} holds ${programmes.length} programmes, and each is an engagement of its own. Save the one that you want in a file.`,
    );
  }
  return sourceOf(programme, programme.targets, name);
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

function sourceOf(programme: Data, targets: Data, file: string): Source {
  const url = textOf(programme.url);
  const [format = 'bounty'] =
    PLATFORMS.find(([, keys]) => keys.some((key) => key in programme)) ??
    PLATFORMS.find(([platform]) => url?.includes(`${platform}.com/`)) ??
    [];
  const entries = Object.entries(targets).flatMap(([key, list]) => {
    const side = LISTS.get(key);
    if (!side || (list !== null && !Array.isArray(list))) {
      throw new InputError(
        `${file}: "targets" must hold only the lists in_scope and out_of_scope. Correct ${JSON.stringify(key)}.`,
      );
    }
    const items: unknown[] = list ?? [];
    checkEntryCount(file, items.length);
    return items.map((item, at) => entryOf(item, side, `${file}:${key}[${at}]`));
  });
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
    },
    programme: name === undefined ? undefined : { name, url },
    notices:
      state === 'open'
        ? []
        : [
            `${file} gives the programme as ${JSON.stringify(state)}. Check that it allows testing.`,
          ],
  };
}

const stateOf = ({ submission_state, status }: Data): string =>
  textOf(submission_state) ?? textOf(status) ?? 'open';

function entryOf(item: unknown, listed: Side, where: string): SourceEntry {
  if (typeof item === 'string') return { side: listed, where, text: item, vouched: true };
  const row = isData(item) ? item : {};
  const refused = row.eligible_for_submission === false || /^out of scope$/i.test(`${row.impact}`);
  const side = refused ? 'out' : listed;
  const text = [row.asset_identifier, row.endpoint, row.target, row.uri, row.name, row.ipAddress]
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
    type: textOf(row.asset_type) ?? textOf(row.type),
    name: textOf(row.name),
    vouched: true,
    notes: textOf(row.instruction) ?? textOf(row.description),
  };
}
