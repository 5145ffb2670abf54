// The library's exports, and the types whose members the manual shows, from the built declarations.
import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parseSync } from 'oxc-parser';

/** Users only pass on a value of any other type. */
const SHOWN = new Set([
  'CheckOptions',
  'CheckResult',
  'GuardedFetch',
  'GuardedInit',
  'GuardedResponse',
  'OpenOptions',
  'REASONS',
  'Reason',
  'Remit',
  'ToolGuard',
  'ToolRefusal',
]);

/** A file's own declarations by name, and where each of its other names comes from. */
function readDeclarations(file) {
  const source = readFileSync(file, 'utf8');
  const { program, comments } = parseSync(file, source);
  let text = source;
  for (const { start, end } of comments)
    text = text.slice(0, start) + ' '.repeat(end - start) + text.slice(end);
  const [own, foreign, exported] = [[], new Map(), []];
  for (const statement of program.body) {
    for (const { local, imported, exported: as } of statement.specifiers ?? []) {
      if (as) exported.push(as.name);
      if (statement.source)
        foreign.set((as ?? local).name, [statement.source.value, (imported ?? local).name]);
    }
    const node = statement.declaration ?? statement;
    for (const each of node.declarations ?? (node.id ? [node] : [])) {
      own.push(each);
      if (statement.declaration) exported.push(each.id.name);
    }
  }
  const show = ({ start, end }) => text.slice(start, end).replace(/\s+/g, ' ').trim();
  return { own, foreign, exported, show };
}

/** A line for each member, so that a new one leaves the others as they were. */
function linesOf(node, show) {
  const members = node.body?.body;
  if (members) {
    const head = show({ start: node.start, end: node.body.start });
    return [head, ...members.map((member) => `${node.id.name}: ${show(member)}`)];
  }
  const type = node.typeAnnotation ?? node.id.typeAnnotation?.typeAnnotation;
  const parts = type?.type === 'TSUnionType' ? type.types : type?.typeAnnotation?.elementTypes;
  return parts ? parts.map((part) => `${node.id.name} has ${show(part)}`) : [show(node)];
}

export function libraryLines(entry) {
  const { exported } = readDeclarations(entry);
  const lines = exported.map((name) => `export ${name}`);
  const [files, seen] = [new Map(), new Set()];
  function follow(file, name) {
    if (seen.has(`${file} ${name}`)) return;
    seen.add(`${file} ${name}`);
    if (!files.has(file)) files.set(file, readDeclarations(file));
    const { own, foreign, show } = files.get(file);
    const [from, original] = foreign.get(name) ?? [];
    if (from?.startsWith('.'))
      follow(resolve(dirname(file), from.replace(/\.js$/, '.d.ts')), original);
    for (const node of own.filter(({ id }) => id.name === name)) {
      lines.push(...linesOf(node, show).map((line) => `type ${line.replace(/^declare /, '')}`));
      JSON.stringify(node, (key, value) => {
        if (/^(?:typeName|exprName|expression)$/.test(key) && SHOWN.has(value?.name))
          follow(file, value.name);
        return value;
      });
    }
  }
  for (const name of exported) follow(entry, name);
  return lines;
}
