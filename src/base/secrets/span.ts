// A secret's place in a text. Every detector gives spans, and none changes the text.

export const MASK = '[REDACTED]';
/** A mask, with or without a label. */
export const MASKED = /\[REDACTED(?:-[\da-f]{6})?\]/g;

export type SecretKind =
  | 'credential'
  | 'cookie'
  | 'token'
  | 'private key'
  | 'email'
  | 'phone'
  | 'card'
  | 'national ID'
  | 'personal data'
  /** Stands where secrets often do, with nothing to show that it is not one. */
  | 'unknown value'
  | 'unreadable';

export interface Span {
  readonly start: number;
  readonly end: number;
  readonly kind: SecretKind;
  /** A JSON number, whose mask needs quotes. */
  readonly bare?: boolean;
}

export const spanOf = (start: number, value: string, kind: SecretKind): Span => ({
  start,
  end: start + value.length,
  kind,
});

export const shifted = (spans: readonly Span[], by: number): Span[] =>
  spans.map((span) => ({ ...span, start: span.start + by, end: span.end + by }));

/** The span of a match's last group, which must end where the match does. */
export function lastGroup(match: RegExpExecArray, kind: SecretKind): Span {
  const value = match.at(-1) ?? '';
  return spanOf(match.index + match[0].length - value.length, value, kind);
}

/** Where a global pattern next matches, or else the end of the text. */
export function nextOf(text: string, pattern: RegExp, from: number): number {
  pattern.lastIndex = from;
  return pattern.exec(text)?.index ?? text.length;
}

/** Where the quote that opened before `from` closes, or else the end of the line. */
export function closingQuote(text: string, quote: string, from: number): number {
  for (let at = from; at < text.length; at++) {
    if (text[at] === '\n' || text.startsWith(quote, at)) return at;
    if (text[at] === '\\') at += quote.length > 1 && text[at + 1] === '\\' ? 2 : 1;
  }
  return text.length;
}

/** Undoes percent-encoding, and keeps what is not valid. */
export const percentDecoded = (text: string): string =>
  text.replace(/(?:%[\da-f]{2}){1,1024}/gi, (run) =>
    Buffer.from(run.replaceAll('%', ''), 'hex').toString(),
  );

/** In order, with those that overlap joined. */
export function merged(spans: readonly Span[]): Span[] {
  const joined: Span[] = [];
  for (const span of [...spans].sort((a, b) => a.start - b.start || b.end - a.end)) {
    const last = joined.at(-1);
    if (!last || span.start >= last.end) joined.push(span);
    else if (span.end > last.end) joined[joined.length - 1] = { ...last, end: span.end };
  }
  return joined;
}

/** `label` names a value, where it is to be told from others. Masks that the text has are kept. */
export function withMasks(
  text: string,
  spans: readonly Span[],
  label: (value: string) => string | null,
): string {
  const masks = Array.from(text.matchAll(MASKED), ({ 0: mask, index }) => ({ mask, index }));
  let [masked, at, next] = ['', 0, 0];
  const hide = (end: number, bare?: boolean): void => {
    if (end <= at) return;
    const name = label(text.slice(at, end));
    const mask = name ? `[REDACTED-${name}]` : MASK;
    masked += bare ? `"${mask}"` : mask;
    at = end;
  };
  const keep = (end: number): void => {
    masked += text.slice(at, end);
    at = Math.max(at, end);
  };
  for (const { start, end, bare } of merged(spans)) {
    for (let old = masks[next]; old && old.index < end; old = masks[++next]) {
      keep(Math.min(start, old.index));
      hide(old.index);
      keep(old.index + old.mask.length);
    }
    keep(start);
    hide(end, bare);
  }
  return masked + text.slice(at);
}
