// Sets keys of one table of a TOML file in place, so that comments and layout stay.
import { type AST, getStaticTOMLValue, ParseError, parseTOML } from 'toml-eslint-parser';
import { isObject } from '../../doors/hook/call.js';
import { Unmergeable } from './json-file.js';

interface Statement {
  readonly path: readonly string[];
  /** The table that a key is written under. Null for a header. */
  readonly under: readonly string[] | null;
  readonly start: number;
  readonly end: number;
}

function statementOf(node: AST.TOMLKeyValue, under: readonly string[]): Statement {
  const [start, end] = node.range;
  return { path: [...under, ...getStaticTOMLValue(node.key)], under, start, end };
}

function statementsOf(text: string): Statement[] {
  try {
    return parseTOML(text).body[0].body.flatMap((node) => {
      if (node.type === 'TOMLKeyValue') return statementOf(node, []);
      const path = getStaticTOMLValue(node.key);
      const header = { path, under: null, start: node.range[0], end: node.key.range[1] };
      return [header, ...node.body.map((each) => statementOf(each, path))];
    });
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    throw new Unmergeable(`line ${error.lineNumber} is not TOML`);
  }
}

const startsWith = (path: readonly string[], prefix: readonly string[]): boolean =>
  prefix.every((word, at) => path[at] === word);

export function tomlValue(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(tomlValue).join(', ')}]`;
  if (!isObject(value)) return JSON.stringify(value).replaceAll('\x7f', '\\u007f');
  return `{${Object.entries(value).map((entry) => entry.map(tomlValue).join(' = '))}}`;
}

/** `defaults` are set too, unless the table has any of their keys. */
export function setTomlKeys(
  original: string,
  table: readonly string[],
  values: Readonly<Record<string, string | readonly string[]>>,
  defaults: object = {},
): string {
  let text = original;
  const find = (path: readonly string[]): Statement | undefined =>
    statementsOf(text).find(
      (each) => each.path.length === path.length && startsWith(each.path, path),
    );
  const inline = statementsOf(text).find(
    ({ path, under }) =>
      under && under.length < table.length && (startsWith(path, table) || startsWith(table, path)),
  );
  if (inline) throw new Unmergeable(`${inline.path.join('.')} is not written under a [header]`);
  if (find([...table, 'url'])) throw new Unmergeable(`[${table.join('.')}] has a url`);
  if (!find(table)) text = `${text.trimEnd()}\n\n[${table.join('.')}]\n`.trimStart();
  const chosen = statementsOf(text).some(({ path }) =>
    Object.keys(defaults).some((key) => startsWith(path, [...table, key])),
  );
  for (const [key, value] of Object.entries({ ...values, ...(!chosen && defaults) }).reverse()) {
    const line = `${key} = ${tomlValue(value)}`;
    const old = find([...table, key]);
    const below = `${text}\n`.indexOf('\n', find(table)?.end);
    text = old
      ? text.slice(0, old.start) + line + text.slice(old.end)
      : `${text.slice(0, below)}\n${line}${text.slice(below)}`;
  }
  return text;
}
