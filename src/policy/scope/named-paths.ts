// The words of a command that may name a file, and what it would do with each. This reads shell
// syntax loosely, and errs towards more words: one that names no file costs nothing.

/** A `program` is sought on the PATH unless it has a slash. An interpreter runs a `script` or `module`. */
export type Use = 'program' | 'script' | 'module' | 'read' | 'write' | 'chmod' | 'cd';

export interface NamedPath {
  readonly text: string;
  readonly use: Use;
}

const MAX_DEPTH = 6;
const TOKEN = /(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s;&|()<>`"'\\])+|>[>|&]*|<+|[;&|()`\n]/gs;
const TOKEN_OR_COMMENT = new RegExp(`#[^\\n]*|${TOKEN.source}`, 'gs');
const HERE_DOCUMENT = /<<-?[ \t]*(['"]?)(\w+)\1([^\n]*\n)(.*?)^\t*\2$/gms;
const QUOTED = /"((?:\\.|[^"\\])*)"|'([^']*)'|\\(.)/gs;
const LAUNCHER =
  /^(?:env|exec|command|timeout|nice|nohup|setsid|stdbuf|time|xargs|parallel|sudo|busybox|proxychains4?|if|then|else|elif|while|until|do|[{!])$/;
/** A launcher and one of its options, after which comes a value or a name, and no program to run. */
const TAKES_VALUE =
  /^(?:sudo -[CDghpRrTtUu]|timeout -[sk]|env -[uC]|xargs -[aEdI]|stdbuf -[ioe]|time -[fo]|exec -a|proxychains4? -f|command -[vV])$/;
const SHELL = /^(?:ba|da|z|k|a|fi)?sh$/;
const INTERPRETER = /^(?:source|\.|(?:python|perl|ruby|php|lua|node|pwsh|expect)[\d.]*)$/;
const OUTPUT_FLAG =
  /^(?:-[a-zA-Z]*[oO]|-o[A-Zjx]|--?(?:out|log(?!in)|save|report|write|dump|cookie-jar)[\w-]*)$/;
const OPERANDS = new Map<string, Use>([
  ['cd', 'cd'],
  ['pushd', 'cd'],
  ['chmod', 'chmod'],
  ...['tee', 'touch', 'rm', 'mv', 'truncate', 'sqlite3'].map((name) => [name, 'write'] as const),
]);

export const unquoted = (token: string): string =>
  token.replace(QUOTED, (_, double?: string, single?: string, escaped?: string) =>
    double === undefined ? (single ?? escaped ?? '') : double.replace(/\\(["\\$`])/g, '$1'),
  );

/** A word, and what it holds, as in `--config=FILE`, `-fFILE`, `@FILE`, `FILE:KEY` or `open('FILE')`. */
function* inWord(word: string, use: Use, depth: number): Generator<NamedPath> {
  const [, flag = '', value] = /^([^=@]*)[=@]+(.*)$/s.exec(word) ?? [];
  const inner = OUTPUT_FLAG.test(flag) ? 'write' : use === 'write' ? use : 'read';
  yield { text: word, use };
  const attached = /^-\w/.test(word) ? [word.slice(2), word.slice(3)] : [];
  for (const text of new Set([value, ...attached, ...word.split(/[\s=@,:;'"`()<>|&{}[\]]+/)]))
    if (text && text !== word) yield { text, use: inner };
  if (depth >= MAX_DEPTH || !/['"\\]/.test(word)) return;
  for (const token of word.match(TOKEN) ?? [])
    if (/['"\\]/.test(token)) yield* inWord(unquoted(token), inner, depth + 1);
}

function* inScript(script: string, depth: number): Generator<NamedPath> {
  let [words, redirection]: [string[], string] = [[], ''];
  const commands = script.replace(HERE_DOCUMENT, '$3');
  for (const token of [...(commands.match(TOKEN_OR_COMMENT) ?? []), ';']) {
    if (token.startsWith('#')) continue;
    if (/^[;&|()`\n]/.test(token)) {
      yield* namedPaths(words, depth + 1);
      [words, redirection] = [[], ''];
    } else if (/^[<>]/.test(token)) redirection = token;
    else if (redirection === '') words.push(unquoted(token));
    else {
      yield* inWord(unquoted(token), redirection.startsWith('>') ? 'write' : 'read', depth);
      redirection = '';
    }
  }
  for (const match of script.matchAll(HERE_DOCUMENT)) yield* inWord(match[4] ?? '', 'read', depth);
}

/** In the order in which the command comes to them. */
export function* namedPaths(command: readonly string[], depth = 0): Generator<NamedPath> {
  let next: 'program' | 'script' | 'shell code' | 'operand' = 'program';
  let program = '';
  for (const [at, word] of command.entries()) {
    const before = command[at - 1] ?? '';
    if (next === 'program' && TAKES_VALUE.test(`${program} ${before}`)) {
      if (program === 'command') next = 'operand';
      yield* inWord(word, 'read', depth);
    } else if (
      word.startsWith('-') ||
      (next === 'program' && /^\w+=|^[\d.]+[smh]?$/.test(word) && word !== '.')
    ) {
      if (next === 'script' && SHELL.test(program) && /^-[a-z]*c[a-z]*$/.test(word))
        next = 'shell code';
      else if (next === 'script' && !SHELL.test(program) && /^-\w*[cemp]$/.test(word))
        next = 'operand';
      yield* inWord(word, 'read', depth);
    } else if (next === 'program') {
      program = word.slice(word.lastIndexOf('/') + 1);
      const interprets = SHELL.test(program) || INTERPRETER.test(program);
      next = interprets ? 'script' : LAUNCHER.test(program) ? 'program' : 'operand';
      yield* inWord(word, 'program', depth);
    } else if (next === 'shell code' && depth < MAX_DEPTH) {
      next = 'operand';
      yield* inScript(word, depth);
    } else if (next === 'script') {
      // The value of an option, as in `bash -o pipefail`, is not the script.
      const isValue: boolean = SHELL.test(program) && /^[-+]\w*o$/i.test(before);
      next = isValue ? 'script' : 'operand';
      yield* inWord(word, isValue ? 'read' : 'script', depth);
    } else if (before === '-m' && program.startsWith('python')) {
      yield* inWord(word, 'module', depth);
    } else {
      const written =
        OUTPUT_FLAG.test(before) ||
        (program === 'curl' && /^-\w*[cD]$/.test(before)) ||
        (program === 'cp' && at === command.length - 1);
      yield* inWord(word, written ? 'write' : (OPERANDS.get(program) ?? 'read'), depth);
    }
  }
}
