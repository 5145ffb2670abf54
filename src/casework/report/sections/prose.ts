// Markdown as blocks of plain text. Nothing in it can run, load or hide: HTML stays as it was typed,
// a link shows its address, and the only pictures are those that the caller supplies.
import { Marked, type MarkedToken, type Token } from 'marked';
import { type Block, code, heading, label, type Span, text } from './blocks.js';

export interface ProseOptions {
  /**
   * A section's text is a file, whose lines are joined. A finding's field keeps its line breaks,
   * as a comment in a tracker does.
   */
  readonly file?: boolean;
  readonly picture?: (address: string, caption: string) => Block | null;
}

const off = (): undefined => undefined;
const parser = new Marked({ tokenizer: { html: off, tag: off, def: off, url: off } });

/** Marks that are more likely part of a test input: `a*b*c`, `__proto__`, `..\..\x`. */
function isLiteral({ type, raw }: Token, before: Token | undefined): boolean {
  if (type === 'escape') return !/[*_`[\]#|]/.test(raw);
  if (type !== 'strong' && type !== 'em') return false;
  return /^__\w+__$/.test(raw) || /[^\s("“]$/.test(before?.raw ?? '');
}

function spansOf(tokens: readonly Token[], style: Omit<Span, 'text'> = {}): Span[] {
  return (tokens as MarkedToken[]).flatMap((token, at): Span[] => {
    if (isLiteral(token, tokens[at - 1]))
      return [{ ...style, text: token.raw.replaceAll('\n', ' ') }];
    switch (token.type) {
      case 'strong':
        return spansOf(token.tokens, { ...style, bold: true });
      case 'em':
        return spansOf(token.tokens, { ...style, italic: true });
      case 'codespan':
        return [{ ...style, code: true, text: token.text }];
      case 'br':
        return [{ text: '\n' }];
      case 'link':
        return token.raw.startsWith('[')
          ? [...spansOf(token.tokens, style), { ...style, text: ` (${token.href})` }]
          : [{ ...style, text: token.raw }];
      case 'escape':
        return [{ ...style, text: token.text }];
      default:
        return [{ ...style, text: token.raw.replaceAll('\n', ' ') }];
    }
  });
}

/** A picture stands between the parts of its paragraph. */
function paragraph(tokens: readonly Token[], { picture }: ProseOptions): Block[] {
  const parts: (Token[] | Block)[] = [[]];
  for (const token of tokens) {
    const shown = token.type === 'image' && picture?.(token.href, token.text);
    if (shown) parts.push(shown, []);
    else (parts.at(-1) as Token[]).push(token);
  }
  return parts.flatMap((part): Block[] => {
    if (!Array.isArray(part)) return [part];
    const spans = spansOf(part);
    while (spans[0]?.text.trim() === '') spans.shift();
    while (spans.at(-1)?.text.trim() === '') spans.pop();
    return spans.length > 0 ? [{ kind: 'prose', spans }] : [];
  });
}

function blocksOf(tokens: readonly Token[], options: ProseOptions): Block[] {
  return (tokens as MarkedToken[]).flatMap((token): Block | Block[] => {
    switch (token.type) {
      case 'space':
      case 'hr':
        return [];
      case 'paragraph':
      case 'text':
        return paragraph(token.tokens ?? [token], options);
      case 'heading': {
        const words = spansOf(token.tokens).map((span) => span.text);
        return (options.file ? heading : label)(words.join(''));
      }
      case 'code':
        return code(token.text);
      case 'blockquote':
        return { kind: 'quote', blocks: blocksOf(token.tokens, options) };
      case 'list': {
        const items = token.items.map((item) => blocksOf(item.tokens, options));
        return { kind: 'list', items, start: token.ordered ? Number(token.start) : null };
      }
      case 'table':
        return {
          kind: 'table',
          head: token.header.map(({ tokens }) =>
            spansOf(tokens)
              .map((span) => span.text)
              .join(''),
          ),
          rows: token.rows.map((row) => row.map(({ tokens }) => ({ spans: spansOf(tokens) }))),
        };
      default:
        return text(token.raw);
    }
  });
}

/** Past these, parsing is slow or overflows the stack, and no person wrote the text. */
const UNREASONABLE = /^[ \t]*(?:(?:>|[-*+] |\d+[.)] ) ?){20}|^[^\n]{10000}/m;

export function prose(markdown: string | null | undefined, options: ProseOptions = {}): Block[] {
  if (!markdown) return [];
  if (UNREASONABLE.test(markdown)) return [text(markdown)];
  const tokens = parser.lexer(markdown, { ...parser.defaults, breaks: !options.file });
  // A file often opens with the title that its section has already.
  const [first, ...rest] = tokens;
  const isTitle = (token?: Token): boolean => token?.type === 'heading' && token.depth === 1;
  return blocksOf(options.file && isTitle(first) && !rest.some(isTitle) ? rest : tokens, options);
}
