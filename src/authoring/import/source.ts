// What a reader makes of another tool's scope file, before any entry is interpreted.
import type { EntryFields } from '../../policy/scope/scope.js';

/** Something that bears on an inclusion, and that was not understood. */
export interface Unknown {
  /** A `look` is how a cell is shown, such as "struck through". A `mention` is a host in a remark. */
  readonly kind: 'heading' | 'sheet' | 'column' | 'remark' | 'look' | 'mention';
  readonly text: string;
  /** A column's cell, or the remark that has the mention. */
  readonly value?: string | undefined;
}

/** One row, line or item of a source. Each gets exactly one fate. */
export interface SourceEntry {
  readonly side: 'in' | 'out';
  /** As written. */
  readonly text: string;
  /** Where a person finds it, such as `scope.csv:12`. */
  readonly where: string;
  /** The source's own word for its type. Often wrong. */
  readonly type?: string | undefined;
  /** A second field that may hold the real pattern, such as Bugcrowd's `name`. */
  readonly name?: string | undefined;
  /** A column of ports, as written. */
  readonly ports?: string | undefined;
  readonly notes?: string | undefined;
  /** From a format with a syntax of its own: what the entry means. `text` is then not read. */
  readonly meaning?: readonly EntryFields[] | undefined;
  /** Why a person must look at it. With `meaning`, that applies meanwhile. */
  readonly doubt?: string | undefined;
  /** An inclusion is held out until a person has answered for each of these. */
  readonly unknown?: readonly Unknown[] | undefined;
  /** A bounty platform's own field says which side it is on, so its label need not be understood. */
  readonly vouched?: boolean | undefined;
  /** A person has seen all that was unknown, and said that it is in scope. */
  readonly confirmed?: boolean | undefined;
  /** It is only named in a remark. One that is `doubted` is asked about even if it is listed too. */
  readonly mentioned?: 'named' | 'doubted' | undefined;
}

/** One page of a list that an API gives in several. The first is 1. */
export interface Page {
  readonly number: number;
  readonly isLast: boolean;
}

export interface Source {
  /** Such as `csv` or `hackerone`. */
  readonly format: string;
  readonly entries: readonly SourceEntry[];
  /** Other keys of an ROE that the source gives, such as `time_window`. */
  readonly fields?: Readonly<Record<string, unknown>> | undefined;
  /** The bounty programme that the file describes. */
  readonly programme?: { readonly name: string; readonly url?: string | undefined } | undefined;
  readonly pages?: readonly Page[] | undefined;
  /** What the person should be told, such as a hidden sheet or an assumption that was made. */
  readonly notices?: readonly string[] | undefined;
}

export interface SourceFile {
  readonly name: string;
  readonly bytes: Buffer;
}

/** Gives null for a file of another format, and throws `InputError` for a faulty one of its own. */
export type Reader = (file: SourceFile) => Source | null | Promise<Source | null>;

/** What one source entry was taken to mean. */
export type Reading =
  | { readonly fate: 'converted'; readonly entries: readonly EntryFields[] }
  /** A mobile app, source code or hardware. It opens no network path. */
  | { readonly fate: 'asset'; readonly kind: string }
  /** An exclusion that is plain prose. */
  | { readonly fate: 'rule' }
  /** A person answered that it is neither in scope nor excluded. */
  | { readonly fate: 'left_out' }
  /** `meanwhile` applies until a person decides. `blocks` stops `sign` and `authorize` until then. */
  | {
      readonly fate: 'needs_review';
      readonly reason: string;
      readonly meanwhile: readonly EntryFields[];
      readonly blocks: boolean;
      /** The words beside an inclusion's hosts, where they are all that stands in its way. */
      readonly remark?: string;
    };
