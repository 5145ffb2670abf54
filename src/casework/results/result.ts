// One result of a scanner, and how to pick at JSON whose shape no tool keeps to.

export type { ScanResult as Result } from '../evidence/finding-import.js';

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

export const paragraphs = (...all: (string | undefined | false)[]): string =>
  all.filter(Boolean).join('\n\n');

/** As Remit writes a target: `[::1]:80`, or `ns.acme.example:udp/53`. */
export function placeAt(host: string, port?: string, protocol = 'tcp'): string {
  const name = host.includes(':') && !host.startsWith('[') ? `[${host}]` : host;
  return Number(port) > 0 ? `${name}:${protocol === 'udp' ? 'udp/' : ''}${port}` : name;
}
