// Turns other tools' scope files into a draft ROE.
import { basename } from 'node:path';
import { InputError } from '../../base/errors.js';
import { decodeText, readBytes } from '../../base/text-file.js';
import { Draft } from '../../policy/roe/draft.js';
import { type Data, isData } from '../../policy/roe/roe-file.js';
import { roeSchema } from '../../policy/roe/schema.js';
import { draftText } from './draft-text.js';
import { assignFates, type Fate, type Lists } from './fates.js';
import { checkEntryCount } from './limits.js';
import { readPlainList } from './plain-list.js';
import { missingPage } from './platforms.js';
import { type Answers, asExclusion, type Question } from './questions.js';
import { READERS } from './readers.js';
import type { Source, SourceFile } from './source.js';
import { fromWindows1252, withGuessedEncoding } from './windows-text.js';
import { readXlsx } from './xlsx.js';

export { draftText, type Fate };

export type ImportedRoe = Data &
  Pick<Lists, 'in_scope_targets' | 'out_of_scope_targets'> &
  Partial<Lists>;

export interface Imported {
  readonly roe: ImportedRoe;
  /** One for each source entry, in order. */
  readonly fates: readonly Fate[];
  /** One for each file, in order. */
  readonly formats: readonly string[];
  readonly notices: readonly string[];
  /** What a person must answer before the draft can be signed. An answer may raise another. */
  readonly questions: readonly Question[];
  readonly programme: Source['programme'];
}

export interface ImportOptions {
  /** Everything in these files is excluded, whatever side they put it on. */
  readonly exclude?: string | readonly string[] | undefined;
  readonly answers?: Answers | undefined;
}

export async function importScope(
  paths: readonly string[],
  { exclude = [], answers }: ImportOptions = {},
): Promise<Imported> {
  const all = [...paths, ...[exclude].flat()];
  const distinct = new Set(all.map((path) => basename(path))).size === all.length;
  const sources: Source[] = [];
  let count = 0;
  for (const [at, path] of all.entries()) {
    const source = await readSource({
      name: distinct ? basename(path) : path,
      bytes: readBytes(path),
    });
    if (source === 'roe') {
      throw new InputError(`${path} is an ROE already. Check it with "remit lint ${path}".`);
    }
    if (source === 'json') throw unknownFormat(path, 'JSON');
    count += source.entries.length;
    checkEntryCount(path, count);
    const empty = source.entries.length === 0 ? [`${path} holds no entries.`] : [];
    sources.push({
      ...source,
      entries:
        at < paths.length
          ? source.entries
          : source.entries.filter(({ mentioned }) => !mentioned).map(asExclusion),
      notices: [...(source.notices ?? []), ...empty],
    });
  }
  return combine(sources, answers);
}

/** An ROE as it is, or any other scope file as `remit import` would draft it. */
export async function readAnyDraft(path: string): Promise<Draft> {
  return (await readAnyScope(path)).draft;
}

/** The draft, and for a file that is no ROE, the import that it came from. */
export async function readAnyScope(
  path: string,
): Promise<{ draft: Draft; imported: Imported | null }> {
  const bytes = readBytes(path);
  const source = await readSource({ name: basename(path), bytes });
  if (typeof source === 'string') {
    return { draft: new Draft(path, decodeText(bytes, path)), imported: null };
  }
  checkEntryCount(path, source.entries.length);
  const imported = combine([source]);
  return { draft: new Draft(`${path} (as imported)`, draftText(imported.roe)), imported };
}

const LONG_KEYS = Object.keys(roeSchema.shape).filter((key) => key.includes('_'));
const ROE_IN_YAML = new RegExp(`^[ \u00a0]{0,8}["']?(?:${LONG_KEYS.join('|')})["']?:`, 'm');
const ROE_IN_JSON = /(?<!\\)"(?:in|out_of)_scope_targets"\s*:/;

async function readSource(file: SourceFile): Promise<Source | 'roe' | 'json'> {
  const workbook = await readXlsx(file);
  if (workbook) return workbook;
  if (/^(?:%PDF|\{\\rtf)/.test(file.bytes.toString('latin1', 0, 5)))
    throw unknownFormat(file.name, 'a document or other data');
  const recoded = fromWindows1252(file);
  const source = await readText(recoded ?? file);
  return recoded && typeof source !== 'string' ? withGuessedEncoding(source, file.name) : source;
}

async function readText(file: SourceFile): Promise<Source | 'roe' | 'json'> {
  const text = decodeText(file.bytes, file.name).trimStart();
  const body = text.replace(/^(?:(?:\/\/|#|```).*\n\s*){1,100}/, '');
  const json = /^(?:\{\s*(?:["'“}]|\w+:)|\[\s*["{[\]])/.test(body);
  if (json ? ROE_IN_JSON.test(text) : ROE_IN_YAML.test(text)) return 'roe';
  if (json && body !== text)
    throw new InputError(`${file.name} has a comment or a code fence above its JSON. Remove it.`);
  for (const read of READERS) {
    const source = await read(file);
    if (source) return source;
  }
  // Read as a list, a structured file would have its exclusions taken for inclusions.
  if (json) return 'json';
  if (/\.ya?ml$/i.test(file.name)) return 'roe';
  if (/^<(?:\?xml|!doctype|html|\w+>\s*<)/i.test(text)) throw unknownFormat(file.name, 'markup');
  return readPlainList(file);
}

const unknownFormat = (name: string, kind: string): InputError =>
  new InputError(
    `${name} is ${kind}, in no format that Remit imports. Copy its scope into a text file, one entry a line, under "In scope" and "Out of scope".`,
  );

function combine(sources: readonly Source[], answers?: Answers): Imported {
  const notices = sources.flatMap((source) => source.notices ?? []);
  const entries = [...sources.flatMap((source) => source.entries), ...missingPage(sources)];
  const { fates, lists, questions } = assignFates(entries, answers);
  for (const key of questions.unused)
    notices.push(`Nothing was asked about ${JSON.stringify(key)}, so its answer was not used.`);
  const fields = sources.reduce<Data>((all, source) => merge(all, source.fields ?? {}), {});
  for (const { message, fix } of new Draft('', draftText(fields)).faults()) {
    notices.push(`${message}. ${fix}`);
  }
  const filled = Object.entries(lists).filter(
    ([key, list]) => list.length > 0 || key.endsWith('_targets'),
  );
  return {
    roe: merge(fields, Object.fromEntries(filled)) as ImportedRoe,
    fates,
    formats: sources.map(({ format }) => format),
    notices,
    questions: questions.open,
    programme: sources.find(({ programme }) => programme)?.programme,
  };
}

/** Lists are joined. The first file names the engagement, and no other value may be in dispute. */
export function merge(first: Data, second: Readonly<Data>, within = ''): Data {
  const merged = { ...first };
  for (const [key, value] of Object.entries(second)) {
    const earlier = merged[key];
    if (value === undefined || value === earlier) continue;
    if (earlier === undefined || earlier === null) merged[key] = value;
    else if (isData(earlier) && isData(value))
      merged[key] = merge(earlier, value, `${within}${key}.`);
    else if (Array.isArray(value)) {
      const items = [earlier, value].flat().map((item) => [JSON.stringify(item), item] as const);
      merged[key] = [...new Map(items).values()];
    } else if (/^(?:time_window|rules_of_engagement)\./.test(within)) {
      throw new InputError(
        `The files disagree on ${within}${key}: ${JSON.stringify(earlier)} and ${JSON.stringify(value)}. Correct one of them.`,
      );
    }
  }
  return merged;
}
