/** One file of a client's configuration. */
export interface Part {
  readonly name: 'mcp' | 'hook';
  readonly file: string;
  /** The file's text with Remit's entry, which runs `words`. Throws `Unmergeable`. */
  merge(text: string, words: readonly string[], file: string): string;
  /** A program that the entry needs beside `file`, for the engagement in `folder`. */
  script?(words: readonly string[], file: string, folder: string): [path: string, text: string];
}
