// A sheet as a person sees it, whichever kind of file it came from.
import { InputError } from '../../base/errors.js';

export const MAX_ROWS = 200_000;
export const MAX_COLUMNS = 256;
export const MAX_CELLS = 4_000_000;

/** What a spreadsheet shows about a cell, or did to it, that its text does not tell. */
export type Mark = 'hidden' | 'struck' | 'mangled';

export interface Row {
  /** Such as `scope.csv:12`. */
  readonly where: string;
  readonly cells: readonly string[];
  readonly marks?: ReadonlyMap<number, Mark> | undefined;
  /** Of its cells' fills and text, such as `FF0000`. */
  readonly colour?: string | undefined;
  readonly comments?: readonly string[] | undefined;
}

export interface Grid {
  /** The sheet's name, or the file's. It may say which side the rows are on. */
  readonly title: string;
  readonly where: string;
  /** Without the blank ones. */
  readonly rows: readonly Row[];
  /** The title is a sheet's name. A file's name is not asked about. */
  readonly isSheet?: boolean;
  /** The character between cells, where a stray one can push cells into the wrong column. */
  readonly delimiter?: string;
}

export const pastLimit = (name: string, limit: number, what: string): InputError =>
  new InputError(
    `${name} is past the limit of ${limit.toLocaleString('en-US')} ${what}. Remove what is not scope, or split the file.`,
  );

export const cleanCell = (text: string): string =>
  text
    .replace(/(?!\u200d\p{Extended_Pictographic})\p{Cf}/gu, '')
    .replace(/[^\S\n]+/g, ' ')
    .trim()
    .replace(/^[“„]([^“”]*)[”“]$|^[‘']([^‘’']*)[’']$/, '$1$2');

/** True of anything that might be a host, an address or a URL. */
export const namesHost = (text: string): boolean =>
  /[\p{L}\p{N}*-]\.(?:\p{L}{2}|\*)|\d\.\d+\.[\dx*]|:\/\/|[\da-f]::|::[\da-f]|(?:[\da-f]{1,4}:){7}/iu.test(
    text.replace(/(?<!\S)[^\s@/:]+@\S+/g, ''),
  );

export const isBareHost = (text: string): boolean => namesHost(text) && !text.includes(' ');
