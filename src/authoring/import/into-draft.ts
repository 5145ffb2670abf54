// Adds an import to a draft that exists, and keeps the draft's own rules, values and comments.
import { isDeepStrictEqual } from 'node:util';
import { InputError } from '../../base/errors.js';
import { Draft } from '../../policy/roe/draft.js';
import { withKey } from '../../policy/roe/roe-edit.js';
import { type Data, isData } from '../../policy/roe/roe-file.js';
import { HELD } from './fates.js';
import { type Imported, merge } from './import.js';

export function intoDraft(draft: Draft, imported: Imported): Draft {
  const { name, data } = draft.file;
  if (!data || !('in_scope_targets' in data) || draft.unreadable.length > 0) {
    throw new InputError(
      `${name} exists, and is not a draft that Remit can read. Name a new file, or run "remit lint ${name}".`,
    );
  }
  if (draft.roe.signature_block?.signature) {
    throw new InputError(
      `${name} is signed. Run "remit amend", and import with --out amendment.yaml.`,
    );
  }
  // Of two values that are not in dispute, such as the engagement's ID, the draft's stands.
  return withValues(draft, merge(withoutEarlierReviews(draft, imported), imported.roe));
}

/** The draft with these top-level keys. One whose value is unchanged keeps its comments. */
export function withValues(draft: Draft, values: Data): Draft {
  let { file } = draft;
  for (const [key, value] of Object.entries(values)) {
    const isEmpty = Array.isArray(value) && value.length === 0;
    if (isDeepStrictEqual(file.data?.[key], value) || (isEmpty && !file.data?.[key])) continue;
    file = withKey(file, key, isEmpty && key === 'needs_review' ? undefined : value);
  }
  return new Draft(file.name, file.text);
}

const fileOf = (source = ''): string => source.replace(/(?:\[.*\])?:[^:]*$/, '');

/** What an earlier import of the same files left for review, and the hosts that it held out. */
function withoutEarlierReviews({ file, roe }: Draft, { fates }: Imported): Data {
  const data = file.data as Data;
  const files = new Set(fates.map(({ source }) => fileOf(source)));
  const reviews = roe.needs_review ?? [];
  const stays = reviews.map(({ source }) => !files.has(fileOf(source)));
  if (stays.every(Boolean)) return data;
  const stillHeld = new Set(
    reviews.flatMap(({ meanwhile = [] }, at) => (stays[at] ? meanwhile : [])),
  );
  const isStale = (entry: unknown): boolean =>
    isData(entry) && entry.reason === HELD && !stillHeld.has(entry.host as string);
  return {
    ...data,
    out_of_scope_targets: [data.out_of_scope_targets ?? []].flat().filter((each) => !isStale(each)),
    needs_review: [data.needs_review].flat().filter((_, at) => stays[at]),
  };
}
