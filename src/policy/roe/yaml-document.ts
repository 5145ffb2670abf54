// Parses YAML a token at a time, so that text past a limit is refused where it passes the limit.
import { Composer, type CST, type Document, Lexer, type LineCounter, Parser } from 'yaml';
import type { DiagnosticText } from '../scope/messages.js';
import { yamlFaults as faults } from './messages.js';

const MAX_DEPTH = 32;
const MAX_ENTRIES = 200_000;
/** Every key, value, space and punctuation mark. Enough for 100,000 entries with notes and ports. */
const MAX_TOKENS = 4_000_000;

const OPTIONS = {
  schema: 'core',
  version: '1.2',
  merge: false,
  stringKeys: true,
  uniqueKeys: false,
  resolveKnownTags: false,
} as const;

export interface Parsed {
  readonly document: Document;
  /** The first thing that stops the text being read. */
  readonly fault: readonly [DiagnosticText, offset: number] | null;
}

/**
 * Word processors and web pages put no-break spaces where YAML needs plain ones. A file that has
 * them only inside values is left alone, so that other parsers arrive at the same signed bytes.
 */
function withPlainSpaces(text: string): string {
  if (!/^ *(?:-|(?:- )?\w+:)?\u00a0/m.test(text)) return text;
  return text.replace(/^[ \u00a0]+|[:,-][ \u00a0]+/gm, (run) => run.replaceAll('\u00a0', ' '));
}

export function parseYaml(text: string, lines: LineCounter): Parsed {
  const compose = (tokens: CST.Token[]): Document.Parsed[] => {
    const [first, second] = new Composer(OPTIONS).compose(tokens, true, text.length);
    return second ? [first as Document.Parsed, second] : [first as Document.Parsed];
  };
  const parser = new Parser(lines.addNewLine);
  const tokens: CST.Token[] = [];
  let count = 0;
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(withPlainSpaces(text))) {
    for (const token of parser.next(lexeme)) tokens.push(token);
    const excess = ++count > MAX_TOKENS ? faults.tooLong(MAX_TOKENS) : pastLimit(parser.stack);
    if (excess) return { document: compose([])[0] as Document, fault: [excess, parser.offset] };
  }
  const [document, second] = compose([...tokens, ...parser.end()]) as [Document, Document.Parsed?];
  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    const note = /^\s*```/.test(text) ? faults.fence : faults.syntax(error.code, error.message);
    return { document, fault: [note, error.pos[0]] };
  }
  return { document, fault: second ? [faults.twoDocuments, second.range[0]] : null };
}

function pastLimit(open: readonly CST.Token[]): DiagnosticText | null {
  let depth = 0;
  for (const token of open) {
    if (!('items' in token)) continue;
    if (++depth > MAX_DEPTH) return faults.tooDeep(MAX_DEPTH);
    if (token.items.length > MAX_ENTRIES) return faults.tooMany(MAX_ENTRIES);
  }
  return null;
}
