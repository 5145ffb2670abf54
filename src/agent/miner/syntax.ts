// Parses one script, and ties each name to its declaration. Nothing is run.
import { parseSync, visitorKeys } from 'oxc-parser';
import { LIMITS } from './limits.js';

type Child =
  | 'argument'
  | 'alternate'
  | 'callee'
  | 'consequent'
  | 'declaration'
  | 'exported'
  | 'expression'
  | 'id'
  | 'imported'
  | 'init'
  | 'key'
  | 'left'
  | 'local'
  | 'object'
  | 'param'
  | 'property'
  | 'quasi'
  | 'right'
  | 'source'
  | 'superClass'
  | 'test'
  | 'body';
type Children =
  | 'arguments'
  | 'declarations'
  | 'elements'
  | 'expressions'
  | 'params'
  | 'properties'
  | 'quasis'
  | 'specifiers';

/** An ESTree node. Which fields it has depends on its `type`. */
export interface Node extends Record<Child, Node>, Record<Children, Node[]> {
  type: string;
  start: number;
  end: number;
  name: string;
  operator: string;
  kind: string;
  computed: boolean;
  generator: boolean;
  async: boolean;
  value: unknown;
  parent: Node;
  unit: Unit;
  /** The function that it is in. */
  owner: Node | undefined;
  names?: Map<string, Binding>;
  returns?: Node[];
  /** A constructor's `super(…)`. */
  superCall?: Node;
}

/** One way in which a name gets a value. `path` is the way down a destructuring pattern. */
export type Origin = { readonly path: readonly string[]; readonly fallback?: Node | undefined } & (
  | { readonly from: 'value' | 'append' | 'shared'; readonly node: Node }
  | { readonly from: 'parameter' | 'rest'; readonly node: Node; readonly index: number }
  | { readonly from: 'import' | 'element'; readonly node: Node }
  | { readonly from: 'unknown' }
);

export interface Binding {
  readonly origins: Origin[];
  /** The function or block that declares it. */
  readonly scope: Node;
  /** The properties that are assigned on it, by which a bundled library is known. */
  readonly marks: Set<string>;
  /** The assignments to a request's options in it, which count only for the code after them. */
  changes?: Node[];
}

export interface Source {
  /** Unique in a run. */
  readonly id: string;
  /** What its imports are relative to. */
  readonly url: string;
  readonly text: string;
  /** Its name in a source map, if it came from one. */
  readonly original?: string | undefined;
}

export interface Unit extends Source {
  program: Node;
  module: boolean;
  map: string | null;
  readonly calls: Node[];
  readonly texts: Node[];
  /** The names of the properties that it reads. */
  readonly keys: Set<string | undefined>;
  /** The members of objects and classes. */
  readonly members: Node[];
  /** Assignments to a property, or to a name that nothing here declares. */
  readonly writes: Node[];
  readonly exports: Map<string, Node>;
  readonly imports: Node[];
}

export const isFunction = ({ type }: Node): boolean =>
  type.startsWith('Function') || type === 'ArrowFunctionExpression';
const BLOCK = /^(?:Program|BlockStatement|For(?:In|Of)?Statement|SwitchStatement|CatchClause)$/;

/** Whether text is written here, alone or in a choice or a sum. */
export const isText = (node: Node): boolean =>
  node.type === 'TemplateLiteral' ||
  typeof node.value === 'string' ||
  (node.operator === '+' && !!node.left && (isText(node.left) || isText(node.right))) ||
  (node.type === 'ConditionalExpression' && isText(node.consequent));

export const placeOf = ({ unit, start, end }: Node): string => `${unit.id} ${start} ${end}`;

export function keyOf(node: Node): string | undefined {
  const key = node.key ?? node.property;
  if (key?.type === 'Literal') return String(key.value);
  return node.computed ? undefined : key?.name;
}

/** The name that a call goes by, also in `(0, module.name)(…)`. */
export function calledName({ callee }: Node): string {
  const inner = callee?.expressions?.at(-1) ?? callee;
  return (inner && (keyOf(inner) ?? inner.name)) ?? '';
}

/** What an object that is written in place has under such a key. */
export const option = (object: Node | undefined, key: RegExp): Node | undefined =>
  object?.properties?.find((each) => key.test(keyOf(each) ?? ''))?.value as Node | undefined;

export function bindingOf(node: Node): Binding | undefined {
  for (let at = node; at; at = at.parent) {
    const binding = at.names?.get(node.name);
    if (binding) return binding;
  }
  return undefined;
}

/** What a name is first given, where that is written beside it. */
export function firstValue(name: Node | undefined): Node | undefined {
  const [origin] = (name?.name && bindingOf(name)?.origins) || [];
  return origin?.from === 'value' ? origin.node : undefined;
}

/** The node and all below it, in the order of the text. */
export function within(root: Node): Node[] {
  const nodes: Node[] = [];
  const visit = (node: Node | null, parent: Node, depth: number): void => {
    if (!node) return;
    node.parent = parent;
    if (depth > LIMITS.nesting) throw new Error(`nested more than ${LIMITS.nesting} levels deep`);
    nodes.push(node);
    for (const key of visitorKeys[node.type] ?? []) {
      const below: Node | Node[] | null = node[key as Child];
      if (Array.isArray(below)) for (const child of below) visit(child, node, depth + 1);
      else visit(below, node, depth + 1);
    }
  };
  visit(root, root.parent, 0);
  return nodes;
}

function eachName(pattern: Node, origin: Origin, take: (name: Node, origin: Origin) => void): void {
  const down = (key: string): Origin => ({
    ...origin,
    path: [...origin.path, key],
    fallback: undefined,
  });
  if (pattern.type === 'Identifier') take(pattern, origin);
  else if (pattern.type === 'AssignmentPattern')
    eachName(pattern.left, { ...origin, fallback: pattern.right }, take);
  else if (pattern.type === 'RestElement')
    eachName(pattern.argument, pattern.parent.properties ? origin : UNKNOWN, take);
  else if (pattern.type === 'ArrayPattern')
    for (const [at, each] of pattern.elements.entries())
      each && eachName(each, down(`${at}`), take);
  else if (pattern.type === 'ObjectPattern')
    for (const each of pattern.properties)
      eachName((each.value as Node) ?? each, each.value ? down(keyOf(each) ?? '') : origin, take);
}

const UNKNOWN: Origin = { from: 'unknown', path: [] };
const given = (node: Node): Origin => ({ from: 'value', node, path: [] });

function declare(scope: Node, pattern: Node, origin: Origin | null): void {
  eachName(pattern, origin ?? UNKNOWN, ({ name }, each) => {
    scope.names ??= new Map();
    const binding = scope.names.get(name) ?? { origins: [], scope, marks: new Set() };
    scope.names.set(name, binding);
    if (origin) binding.origins.push(each);
  });
}

function blockOf(node: Node): Node {
  let at = node.parent;
  while (!BLOCK.test(at.type)) at = at.parent;
  return at;
}

/** The first argument of a callback, as in `paths.map((path) => …)` or `promise.then((value) => …)`. */
function elementFor({ parent: { callee } }: Node): Origin | undefined {
  if (callee?.object && keyOf(callee) === 'then') return given(callee.object);
  const iterates = callee?.object && /^(?:map|flatMap|forEach)$/.test(keyOf(callee) ?? '');
  return iterates ? { from: 'element', node: callee.object, path: [] } : undefined;
}

/** The argument of a function that is called where it is written. An enum's is `Enum || {}`. */
function argumentFor(callee: Node, index: number): Origin | undefined {
  const given = callee.parent.callee === callee && !callee.id ? callee.parent.arguments : [];
  const node = given.some(({ type }) => type === 'SpreadElement') ? undefined : given[index];
  const empty =
    node?.operator === '||' && (node.right.right ?? node.right).properties?.length === 0;
  return node && { from: 'value', node: empty ? node.right : node, path: [] };
}

/** What `Object.assign(target, …)` changes. */
export const assignedBy = ({ callee, arguments: given }: Node): Node | undefined =>
  callee?.object?.name === 'Object' && keyOf(callee) === 'assign' ? given[0] : undefined;

/**
 * The members that `__publicField(this, name, value)`, `Object.defineProperty(target, name, { get })`,
 * webpack's `require.d(target, getters)` or `_createClass(Class, [{ key, value }])` sets.
 */
export function definedBy(call: Node): [name: string, value: Node][] {
  const [target, name, value] = call.arguments ?? [];
  const got = (key: unknown, getter: unknown): [string, Node][] =>
    (getter as Node | undefined)?.returns?.map((result) => [String(key), result]) ?? [];
  if (calledName(call) === 'd' && call.callee.object && name?.properties)
    return name.properties.flatMap((each) => got(keyOf(each), each.value));
  if (typeof name?.value === 'string' && value && call.arguments.length === 3) {
    if (/^d(?:efineProperty)?$/.test(calledName(call)) && call.callee.object)
      return got(name.value, option(value, /^get$/) ?? value);
    if (/^(?:This|Class)/.test((firstValue(target) ?? target)?.type ?? ''))
      return [[name.value, value]];
  }
  return [name, value]
    .flatMap((list) => list?.elements ?? [])
    .flatMap((entry) => {
      const [key, method] = entry?.properties ?? [];
      if (!key || !method || keyOf(key) !== 'key' || keyOf(method) !== 'value') return [];
      return [[String((key.value as Node).value), method.value as Node]];
    });
}

/** The arguments that `__async(this, arguments, function* (…) {})` passes on. */
export const passedTo = ({ generator, parent }: Node): Node | undefined =>
  generator && parent.arguments?.length > 2 ? parent.arguments[1] : undefined;

function declarations(node: Node): void {
  const { type, parent, unit } = node;
  if (isFunction(node))
    for (const [index, each] of node.params.entries())
      if (each.type === 'RestElement')
        declare(node, each.argument, { from: 'rest', node, index, path: [] });
      else
        declare(
          node,
          each,
          (index === 0 && elementFor(node)) ||
            argumentFor(node, index) || { from: 'parameter', node, index, path: [] },
        );
  if (node.name === 'arguments') {
    let owner = node.owner;
    while (owner?.type === 'ArrowFunctionExpression') owner = owner.owner;
    if (owner && !owner.names?.has(node.name))
      declare(owner, node, { from: 'rest', node: owner, index: 0, path: [] });
  }
  if (/^(?:Function|Class)(?:Declaration|Expression)$/.test(type) && node.id)
    if (type.endsWith('Declaration')) declare(blockOf(node), node.id, given(node));
    else if (!node.names?.has(node.id.name)) declare(node, node.id, given(node));
  if (type === 'CatchClause' && node.param) declare(node, node.param, UNKNOWN);
  if (type === 'VariableDeclarator') {
    const scope = parent.kind === 'var' ? (node.owner ?? unit.program) : blockOf(node);
    const loop = parent.parent.left === parent ? parent.parent : null;
    if (loop?.type === 'ForOfStatement')
      declare(scope, node.id, { from: 'element', node: loop.right, path: [] });
    else declare(scope, node.id, loop ? UNKNOWN : node.init ? given(node.init) : null);
  }
  if (/^Import\w*Specifier$/.test(type)) {
    const name = node.imported?.name ?? node.imported?.value ?? 'default';
    const path = type === 'ImportNamespaceSpecifier' ? [] : [name];
    declare(unit.program, node.local, { from: 'import', node: parent, path });
  }
}

/** As in `options.url = base + options.url`, on a parameter or on an object of the same function. */
function changesOptions({ left, operator, owner }: Node, { origins: [origin] }: Binding): boolean {
  if (operator === '+=' || !/^(?:url|method|baseURL|pathname)$/.test(keyOf(left) ?? ''))
    return false;
  if (origin?.from !== 'value') return origin?.from === 'parameter';
  const { properties, callee } = origin.node;
  const made = properties || callee?.name === 'URL' || assignedBy(origin.node);
  return !!made && !!owner && origin.node.owner === owner;
}

function uses(node: Node): void {
  const { type, unit, parent } = node;
  if (/^(?:Call|New|Import)Expression$/.test(type)) unit.calls.push(node);
  else if (type === 'TemplateLiteral' || (type === 'Literal' && typeof node.value === 'string'))
    unit.texts.push(node);
  else if (/^(?:Property|(?:Property|Method)Definition)$/.test(type)) {
    if (node.value && parent.type !== 'ObjectPattern') unit.members.push(node);
  } else if (type === 'ReturnStatement' && node.argument) node.owner?.returns?.push(node.argument);
  else if (type === 'ExportDefaultDeclaration') unit.exports.set('default', node.declaration);
  else if (type === 'ExportSpecifier') unit.exports.set(node.exported.name, node);
  else if (type === 'UpdateExpression') bindingOf(node.argument)?.origins.push(UNKNOWN);
  else if (type === 'AssignmentExpression' && node.left.type === 'MemberExpression') {
    const binding = bindingOf(node.left.object);
    binding?.marks.add(keyOf(node.left) ?? '');
    if (binding && changesOptions(node, binding))
      binding.changes = [...(binding.changes ?? []), node].slice(0, LIMITS.alternatives);
    else unit.writes.push(node);
  } else if (type === 'AssignmentExpression') {
    const from = node.operator === '+=' ? 'append' : 'value';
    eachName(node.left, { from, node: node.right, path: [] }, (name, origin) => {
      if (!bindingOf(name)?.origins.push(origin) && name === node.left) unit.writes.push(node);
    });
  }
  if (type === 'MemberExpression' || parent?.type === 'ObjectPattern') unit.keys.add(keyOf(node));
  if (type === 'Super' && parent.callee === node && node.owner) node.owner.superCall = parent;
  const pushed = node.callee?.object?.name && keyOf(node.callee) === 'push' && node.callee.object;
  const changed = type === 'CallExpression' && (assignedBy(node) ?? pushed);
  if (changed) bindingOf(changed)?.origins.push(given(node));
  if (/^(?:Import|Export\w+)Declaration$/.test(type) && node.source) unit.imports.push(node);
  if (parent?.type === 'ExportNamedDeclaration' && parent.declaration === node)
    for (const { id } of node.declarations ?? [node]) if (id) unit.exports.set(id.name, id);
}

/** Throws where the text is not a script, or is nested too deeply. */
export function parseUnit(source: Source): Unit {
  const extension = /\.(tsx?)$/.exec(source.original ?? '')?.[1] ?? 'jsx';
  const options = { sourceType: 'unambiguous', preserveParens: false } as const;
  const parsed = parseSync(`script.${extension}`, source.text, options);
  if (parsed.errors[0] && parsed.program.body.length === 0)
    throw new Error(`not a script (${parsed.errors[0].message.slice(0, 100)})`);
  const maps = parsed.comments.map(({ value }) => /^[#@] ?sourceMappingURL=(\S+)/.exec(value)?.[1]);
  const unit: Unit = {
    ...source,
    program: parsed.program as unknown as Node,
    module: parsed.module.hasModuleSyntax,
    map: maps.findLast(Boolean) ?? null,
    calls: [],
    texts: [],
    members: [],
    keys: new Set(),
    writes: [],
    exports: new Map(),
    imports: [],
  };
  const nodes = within(unit.program);
  for (const node of nodes) {
    node.unit = unit;
    node.owner = node.parent && (isFunction(node.parent) ? node.parent : node.parent.owner);
    if (isFunction(node))
      node.returns = node.body?.type === 'BlockStatement' ? [] : [node.body ?? []].flat();
    declarations(node);
  }
  for (const node of nodes) uses(node);
  return unit;
}
