// What the `remit` in a shell's sandbox and the process outside say to each other: a line of JSON for
// each message, with bytes in base64. The inner one opens every file, so it reaches only what the
// sandbox shows.

/** The first message is a `Call`. Then come the bytes of whatever is asked for, and its `end`. */
export interface Call {
  readonly words: readonly string[];
  readonly folder: string;
}

export type FromCaller =
  | Call
  | { readonly bytes: string }
  /** Null, or what went wrong. */
  | { readonly end: string | null }
  | { readonly status: number };

export type ToCaller =
  /** A file's name, or 0 for standard input. */
  | { readonly read: string | 0 }
  /** A file's name, or 1 or 2 for standard output or error. */
  | { readonly write: string | 1 | 2; readonly bytes: string }
  /** It starts this command, and says its `status`. */
  | { readonly run: readonly string[] }
  | { readonly exit: number };
