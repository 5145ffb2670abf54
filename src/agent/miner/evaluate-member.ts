// What a property of a value may be.
import { basesOf } from './clients.js';
import { reached } from './conditions.js';
import type { Evaluator } from './evaluator.js';
import { byName } from './injection.js';
import { clientOf, libraryNamed, sourceOf } from './libraries.js';
import { LIMITS } from './limits.js';
import { append, WINDOW } from './linked.js';
import { ofComponent, reactiveMember } from './reactive.js';
import { type Binding, keyOf, type Node } from './syntax.js';
import {
  crossed,
  either,
  type Folder,
  type Frames,
  HOLE,
  isAbsolute,
  NO_FRAMES,
  ofData,
  partOf,
  resolved,
  textsOf,
  UNKNOWN,
  type Value,
  type Values,
  type Written,
} from './values.js';

const URL_PART = /^(?:href|origin|protocol|host|hostname|port|pathname)$/;

export const membersOf = (node: Node): Node[] =>
  (node.body?.body as unknown as Node[] | undefined) ?? [];

export const constructorOf = (node: Node): Node =>
  node.type.startsWith('Class')
    ? ((membersOf(node).find(({ kind }) => kind === 'constructor')?.value as Node) ?? node)
    : node;

function urlPart(url: string, name: string): Values {
  if (name === 'href') return [url];
  // The page's own query and fragment are the visitor's.
  if (/^(?:search|hash)$/.test(name)) return UNKNOWN;
  if (/^(?:length|\d+)$/.test(name) && !url.includes(HOLE)) return ofData(url[name as 'length']);
  return URL_PART.test(name) && isAbsolute(url) ? [partOf(url, name)] : UNKNOWN;
}

function globalMember(at: Evaluator, parent: string, key: string): Values {
  const name = parent ? `${parent}.${key}` : key;
  const { page, globals, writes } = at.linked;
  if (WINDOW.test(name)) return [{ is: 'global', name: '' }];
  if (name === 'location' || name === 'document.location') return [page.url];
  if (name === 'origin') return urlPart(page.url, name);
  if (name === 'document.baseURI') return [page.base];
  const library = libraryNamed(name);
  if (library) return [clientOf(library)];
  if (parent === 'process.env') return [];
  if (parent || /^(?:fetch|URL|Request|WebSocket|EventSource)$/.test(name))
    return [{ is: 'global', name }];
  const declared = globals.get(name);
  const assigned = (writes.get(name) ?? []).filter(
    ({ left }) => left.type === 'Identifier' || WINDOW.test(left.object.name),
  );
  const values = [
    ...(declared ? at.bound(declared, NO_FRAMES) : []),
    ...assigned.flatMap(({ right }) =>
      at.of(right.type === 'LogicalExpression' && keyOf(right.left) === name ? right.right : right),
    ),
  ];
  return values.length > 0 ? either(values) : [{ is: 'global', name }];
}

/** Of `{ ...a, ...b }`: the last part that has it. An unknown part may have it too, but hardly a second path. */
function lastOf<Part>(name: string, parts: readonly Part[], read: (part: Part) => Values): Values {
  const found: Value[] = [];
  for (const part of parts.toReversed()) {
    const values = read(part);
    found.push(...values);
    if (values.length === 0 || values.includes(HOLE)) continue;
    return either(/^(?:url|path)$/.test(name) ? found.filter((each) => each !== HOLE) : found);
  }
  return either(found);
}

const parts = new WeakMap<Node, Map<string | undefined, Node[]>>();

/** The parts of an object or class that may give this property, in order. */
function partsNamed(node: Node, name: string): Node[] {
  let byName = parts.get(node);
  if (!byName) {
    byName = new Map();
    parts.set(node, byName);
    for (const each of node.properties ?? (node.type.startsWith('Class') ? membersOf(node) : []))
      append(byName, each.type === 'SpreadElement' ? HOLE : keyOf(each), each);
  }
  return [...(byName.get(name) ?? []), ...(byName.get(HOLE) ?? [])].sort(
    (a, b) => a.start - b.start,
  );
}

export const isTable = ({ type }: Node): boolean =>
  type === 'ObjectExpression' || type === 'ArrayExpression';

/** What a table gives for an unknown key. */
function anyEntry(at: Evaluator, table: Node, read: (entry: Node) => Values): Values {
  const entries = table.properties ?? table.elements;
  const values = entries.slice(0, LIMITS.entries).flatMap(read);
  if (entries.length > LIMITS.entries || new Set(values).size > LIMITS.alternatives)
    at.met.push(table);
  return values;
}

function declared(at: Evaluator, holder: Written, name: string): Values {
  const { node, frames } = holder;
  if (node.type === 'ArrayExpression') {
    if (name === HOLE) return anyEntry(at, node, (each) => at.of(each, frames));
    return /^\d+$/.test(name) ? at.argument(node, Number(name), frames) : UNKNOWN;
  }
  const read = (each: Node): Values => {
    if (each.type === 'SpreadElement') return at.property(at.of(each.argument, frames), name);
    const value = each.value as Node;
    if (each.kind !== 'get') return at.of(value, frames);
    return at.results(value, frames);
  };
  if (name === HOLE) return node.properties ? either(anyEntry(at, node, read)) : UNKNOWN;
  return lastOf(name, partsNamed(node, name), read);
}

/** A bundler leaves every method of a class in, also a setter that nothing calls. */
const isUncalled = ({ linked }: Evaluator, method: Node | undefined): boolean =>
  method?.parent.kind === 'method' &&
  !/^ng[A-Z]|^component[A-Z]|Callback$/.test(keyOf(method.parent) ?? '') &&
  !linked.units.some(({ keys }) => keys.has(keyOf(method.parent)));

function assigned(at: Evaluator, { node, frames }: Written, name: string): Values {
  const written = at.linked.changes.get(node)?.get(name) ?? [];
  if (written.length > LIMITS.alternatives) return UNKNOWN;
  return written.flatMap((right) =>
    written.length > 1 && (isUncalled(at, right.owner) || reached(at, right, frames) === false)
      ? []
      : at.of(right, frames),
  );
}

function inherited(at: Evaluator, { is, node, frames }: Written, name: string): Values {
  const own = constructorOf(node);
  const call = own.superCall;
  const frame = call
    ? { argument: (from: Folder, index: number) => from.argument(call, index, frames) }
    : frames.get(own);
  const parents = at.of(node.superClass, frames).map((parent): Value => {
    if (typeof parent === 'string' || parent.is !== 'function') return HOLE;
    const inner = new Map(parent.frames);
    if (frame) inner.set(constructorOf(parent.node), frame);
    return { is, node: parent.node, frames: inner };
  });
  return at.property(parents, name);
}

/** A name's values where it is read, after the changes to its options that come before. */
export function changed(at: Evaluator, use: Node, binding: Binding, frames: Frames): Values {
  const before = at.bound(binding, frames);
  const writes = binding.changes?.filter(
    ({ end, owner }) => end <= use.start || owner !== use.owner,
  );
  if (!writes?.length) return before;
  const path = writes.findLast(({ left }) => keyOf(left) === 'pathname');
  if (!path) return [{ is: 'changed', before, writes, frames }];
  const isUrl = before.every((each) => typeof each === 'string' && isAbsolute(each));
  return isUrl ? crossed(at.texts(path.right, frames), textsOf(before), resolved) : before;
}

export function member(at: Evaluator, value: Value, name: string): Values {
  if (value === HOLE) return byName(at, name);
  if (typeof value === 'string') return urlPart(value, name);
  switch (value.is) {
    case 'global':
      return globalMember(at, value.name, name);
    case 'client':
      if (name === 'defaults') return ofData({ baseURL: basesOf(at, value)[0] });
      if (/^(?:get|post|put|patch|delete|head|\ue000)$/.test(name) && !value.method)
        return [{ ...value, method: name }];
      return /^(?:default|io|connect)$/.test(name) ? [value] : UNKNOWN;
    case 'loader':
      return name === 'a' ? [value.exports] : UNKNOWN;
    case 'data': {
      const { data } = value;
      if (name.includes(HOLE)) return UNKNOWN;
      return Object.hasOwn(data, name) ? ofData(data[name as keyof object]) : [];
    }
    case 'packed':
      return (
        at.linked.webpack.exported(value.module, name)?.flatMap((node) => at.of(node)) ?? UNKNOWN
      );
    case 'list':
      if (name === HOLE) return value.parts.flat();
      return name === 'length'
        ? [`${value.parts.length}`]
        : (value.parts[Number(name)] ?? (/^\d/.test(name) ? [] : UNKNOWN));
    case 'merged':
      return lastOf(name, value.parts, (part) => at.property(part, name));
    case 'changed': {
      const found: Value[] = [];
      for (const { left, right } of value.writes.toReversed()) {
        const sure = keyOf(left) === name && reached(at, right, value.frames);
        if (sure === false) continue;
        found.push(...at.of(right, value.frames));
        // A value that is built from the one before replaces it.
        if (sure || sourceOf(right).includes(sourceOf(left))) return either(found);
      }
      const before = at.property(value.before, name);
      const unchanged = name === 'method' && found.length > 0 && before.length === 0;
      return either([...found, ...(unchanged ? ['GET'] : before)]);
    }
    case 'module': {
      const node = value.unit.exports.get(name);
      if (node) return at.of(node);
      const stars = value.unit.imports.filter(({ type }) => type === 'ExportAllDeclaration');
      return stars.length > 0
        ? stars.flatMap((star) => at.property(at.module(star), name))
        : UNKNOWN;
    }
    default: {
      const own = /^(?:ref|computed|store)$/.test(value.is) ? reactiveMember : declared;
      const [first, later] = [own(at, value, name), assigned(at, value, name)];
      // An empty base only keeps the place of the one that is set at the start.
      const replaced =
        /base/i.test(name) && first.join() === '' && later.some((each) => `${each}`.includes('/'));
      let values = either([...(replaced ? [] : first), ...later]);
      if (values.length === 0 && value.node.superClass) values = inherited(at, value, name);
      if (values.length === 0 && value.is === 'instance') values = ofComponent(at, value, name);
      if (values.length === 0 && value.is !== 'object') return byName(at, name);
      const self: Values = [value.is === 'object' ? { ...value, is: 'instance' } : value];
      return values.map((each) =>
        typeof each !== 'string' && each.is === 'function' ? { ...each, self } : each,
      );
    }
  }
}
