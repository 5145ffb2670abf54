// Fetches the apps of the miner's benchmark, and reads the calls in their code.
// It shares no code with the miner, and never runs an app.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseSync, Visitor } from 'oxc-parser';
import { scratch } from '../test/support/run.js';

export const read = (...path) => readFileSync(join(...path), 'utf8');
export const sources = (folder, pattern) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => pattern.test(name))
    .map((name) => read(folder, name));
export const matches = (text, pattern) => [...text.matchAll(pattern)];

export function unpacked(name) {
  const cwd = scratch();
  const file = execFileSync('npm', ['pack', '-s', name], { cwd, encoding: 'utf8' }).trim();
  execFileSync('tar', ['xzf', file], { cwd });
  return join(cwd, 'package');
}

export function checkedOut(repository, commit, folder) {
  const cwd = scratch();
  const git = (...words) => execFileSync('git', words, { cwd, stdio: 'pipe' });
  git('clone', '--no-checkout', '--filter=blob:none', `https://github.com/${repository}`, '.');
  git('checkout', commit, '--', folder);
  return join(cwd, folder);
}

/** The string or template that starts at `text[start]`, with `fill` of each `${…}`. */
export function literalAt(text, start, fill = () => '{}') {
  let [out, inner, depth] = ['', '', 0];
  for (let at = start + 1; depth > 0 || text[at] !== text[start]; at++) {
    if (depth === 0 && text.startsWith('${', at)) [inner, depth, at] = ['', 1, at + 1];
    else if (depth === 0) out += text[at];
    else {
      depth += { '{': 1, '}': -1 }[text[at]] ?? 0;
      if (depth === 0) out += fill(inner);
      inner += text[at];
    }
  }
  return out;
}

/**
 * The calls whose URL is written in the call. `clients` gives the base of each callee, and `known`
 * the value of some names in unbuilt source. A build has no `known`.
 */
export function callsIn(texts, clients, known) {
  const [calls, constants] = [[], new Map()];
  for (const text of texts)
    new Visitor({
      CallExpression: (call) =>
        calls.push({ ...call, name: text.slice(call.callee.start, call.callee.end) }),
      VariableDeclarator: ({ id, init }) =>
        known && /^[A-Z_]+$/.test(id.name) && constants.set(id.name, init),
    }).visit(parseSync(known ? 'source.tsx' : 'built.js', text).program);
  const spelled = (node) => {
    if (node?.type === 'Literal') return `${node.value}`;
    if (node?.operator === '+') return spelled(node.left) + spelled(node.right);
    if (node?.quasis)
      return node.quasis
        .map(({ value }, at) => (at ? spelled(node.expressions[at - 1]) : '') + value.cooked)
        .join('');
    const name = node?.name ?? node?.property?.name;
    return known?.get(name) ?? (constants.has(name) ? spelled(constants.get(name)) : '{}');
  };
  const option = (node, pattern) =>
    node?.properties?.find(({ key }) => pattern.test(key?.name))?.value;
  return calls.flatMap(({ name, arguments: [first, second] }) => {
    const [client, verb = ''] = name.split('.');
    if (
      !Object.hasOwn(clients, client) ||
      !/^(?:|ajax|get|getJSON|post|put|patch|delete)$/.test(verb) ||
      name === '$'
    )
      return [];
    const path = spelled(option(first, /^url$/) ?? first);
    const stated = option(first, /^(?:type|method)$/) ?? option(second, /^method$/);
    const method = verb.replace(/JSON|ajax/, '') || (stated ? spelled(stated) : 'GET');
    const unclear = /^(?:\{|http)/.test(path) || method === '{}';
    return unclear ? [] : `${method.toUpperCase()} ${clients[client]}${path}`;
  });
}

/** The strings and templates that start with `/` in a choice, or in a call's first argument. */
function pathsIn(node) {
  if (node?.type === 'ConditionalExpression')
    return [node.consequent, node.alternate].flatMap(pathsIn);
  if (node?.type === 'CallExpression') return pathsIn(node.arguments[0]);
  const text = node?.quasis?.[0].value.cooked ?? node?.value;
  return typeof text === 'string' && text.startsWith('/') ? [node] : [];
}

/**
 * A build's calls of `callee`, each as a text of its own for `callsIn`. A URL that is a variable
 * is replaced by each path that the variable was last set to in a function around the call.
 */
export function withUrlsInlined(text, callee) {
  const code = ({ start, end }) => text.slice(start, end);
  const [functions, assignments, calls] = [[], [], []];
  const assign = ({ name }, value) => {
    const paths = pathsIn(value);
    if (name && paths.length > 0) assignments.push({ name, paths, scope: functions.at(-1) });
  };
  const urlsOf = (url) => {
    if (url.type !== 'Identifier') return [url];
    const visible = ({ name, scope }) => name === url.name && functions.includes(scope);
    return assignments.findLast(visible)?.paths ?? [];
  };
  const scopes = ['FunctionDeclaration', 'FunctionExpression', 'ArrowFunctionExpression'].flatMap(
    (type) => [
      [type, (node) => functions.push(node)],
      [`${type}:exit`, () => functions.pop()],
    ],
  );
  new Visitor({
    ...Object.fromEntries(scopes),
    VariableDeclarator: ({ id, init }) => assign(id, init),
    AssignmentExpression: ({ operator, left, right }) => operator === '=' && assign(left, right),
    CallExpression: (call) => {
      if (!callee.test(code(call.callee))) return;
      const [first, ...rest] = call.arguments;
      for (const url of urlsOf(first))
        calls.push(`${code(call.callee)}(${[url, ...rest].map(code).join()})`);
    },
  }).visit(parseSync('built.js', text).program);
  return calls;
}
