// One result of a scanner, and how to pick at JSON whose shape no tool keeps to.

export interface Result {
  /** Where it is in its file. */
  readonly at: string;
  readonly raw: string;
  readonly tool?: string | undefined;
  /** Why it cannot be a finding. */
  readonly refused?: string | undefined;
  readonly source?: string | undefined;
  readonly target?: string | undefined;
  readonly title?: string | undefined;
  readonly severity?: string | undefined;
  readonly score?: number | undefined;
  readonly cwe?: string | undefined;
  readonly cvss?: string | undefined;
  readonly description?: string | undefined;
  readonly impact?: string | undefined;
  readonly fix?: string | undefined;
}

type Path = (string | number)[];

export const valueAt = (value: unknown, ...path: Path): unknown =>
  path.reduce((inner, key) => (inner as Record<string, unknown> | null | undefined)?.[key], value);

export function textAt(value: unknown, ...path: Path): string | undefined {
  const found = valueAt(value, ...path);
  return typeof found === 'string' || typeof found === 'number'
    ? String(found).trim() || undefined
    : undefined;
}

/** One value counts as a list of one. */
export const listAt = (value: unknown, ...path: Path): unknown[] =>
  [valueAt(value, ...path) ?? []].flat();

export const cweAmong = (words: readonly unknown[]): string | undefined =>
  words
    .map((word) => /\bcwe-0*([1-9]\d{0,4})\b/i.exec(textAt(word) ?? '')?.[1])
    .find((number) => number !== undefined);

const MAX_TITLE = 300;

export const titled = (text: string): string =>
  text.length > MAX_TITLE ? `${text.slice(0, MAX_TITLE).replace(/\S*$/, '')}…` : text;
