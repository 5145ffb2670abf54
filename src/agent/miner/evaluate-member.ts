// What a property of a value may be.
import type { Evaluator } from './evaluator.js';
import { clientOf, libraryNamed } from './libraries.js';
import { bindingOf, keyOf, type Node } from './syntax.js';
import {
  either,
  HOLE,
  isAbsolute,
  NO_FRAMES,
  UNKNOWN,
  type Value,
  type Values,
  type Written,
} from './values.js';

const WINDOW = /^(?:window|self|globalThis)$/;
const URL_PART = /^(?:href|origin|protocol|host|hostname|port|pathname)$/;

export const membersOf = (node: Node): Node[] =>
  (node.body?.body as unknown as Node[] | undefined) ?? [];

export const constructorOf = (node: Node): Node =>
  node.type.startsWith('Class')
    ? ((membersOf(node).find(({ kind }) => kind === 'constructor')?.value as Node) ?? node)
    : node;

function urlPart(url: string, name: string): Values {
  if (name === 'href') return [url];
  const known = URL_PART.test(name) && isAbsolute(url) && !url.includes(HOLE) && URL.canParse(url);
  return known ? [new URL(url)[name as 'host']] : UNKNOWN;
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

/** Of `{ ...a, ...b }`: the last part that has it. An unknown part may have it too. */
function lastOf(parts: readonly (() => Values)[]): Values {
  const found: Value[] = [];
  for (const part of parts.toReversed()) {
    const values = part();
    found.push(...values);
    if (values.length > 0 && !values.includes(HOLE)) break;
  }
  return either(found);
}

function declared(at: Evaluator, holder: Written, name: string): Values {
  const { node, frames } = holder;
  if (node.type === 'ArrayExpression') {
    if (name === HOLE) return node.elements.flatMap((each) => at.of(each, frames));
    return /^\d+$/.test(name) ? at.of(node.elements[Number(name)], frames) : UNKNOWN;
  }
  const read = (each: Node): Values => {
    if (each.type === 'SpreadElement') return at.property(at.of(each.argument, frames), name);
    const value = each.value as Node;
    if (each.kind !== 'get') return at.of(value, frames);
    return (value.returns ?? []).flatMap((result) => at.of(result, frames));
  };
  const all = node.properties ?? (node.type.startsWith('Class') ? membersOf(node) : []);
  if (name === HOLE) return node.properties ? either(all.flatMap(read)) : UNKNOWN;
  const named = all.filter((each) => each.type === 'SpreadElement' || keyOf(each) === name);
  return lastOf(named.map((each) => () => read(each)));
}

function assigned(at: Evaluator, holder: Written, name: string): Values {
  return (at.linked.writes.get(name) ?? []).flatMap(({ left: { object }, right, start, unit }) => {
    if (!object) return [];
    const { node, frames } = holder;
    if (object.type === 'ThisExpression')
      return unit === node.unit && start > node.start && start < node.end
        ? at.of(right, frames)
        : [];
    const root = keyOf(object) === 'prototype' ? object.object : object;
    // A parameter could be any object, and minified libraries have thousands of such writes.
    if (bindingOf(root)?.origins[0]?.from === 'parameter') return [];
    const same = at
      .of(root)
      .some((each) => typeof each !== 'string' && 'node' in each && each.node === node);
    return same ? at.of(right, frames) : [];
  });
}

function inherited(at: Evaluator, { is, node, frames }: Written, name: string): Values {
  const own = constructorOf(node);
  const call = node.unit.calls.find(
    ({ callee, owner }) => callee?.type === 'Super' && owner === own,
  );
  const frame = call
    ? { argument: (index: number) => at.of(call.arguments[index], frames) }
    : frames.get(own);
  const parents = at.of(node.superClass, frames).map((parent): Value => {
    if (typeof parent === 'string' || parent.is !== 'function') return HOLE;
    const inner = new Map(parent.frames);
    if (frame) inner.set(constructorOf(parent.node), frame);
    return { is, node: parent.node, frames: inner };
  });
  return at.property(parents, name);
}

export function member(at: Evaluator, value: Value, name: string): Values {
  if (typeof value === 'string') return urlPart(value, name);
  switch (value.is) {
    case 'global':
      return globalMember(at, value.name, name);
    case 'client':
      return /^(?:default|io|connect)$/.test(name) ? [value] : UNKNOWN;
    case 'loader':
      return UNKNOWN;
    case 'merged':
      return lastOf(value.parts.map((part) => () => at.property(part, name)));
    case 'module': {
      const node = value.unit.exports.get(name);
      if (node) return at.of(node);
      const stars = value.unit.imports.filter(({ type }) => type === 'ExportAllDeclaration');
      return stars.length > 0
        ? stars.flatMap((star) => at.property(at.module(star), name))
        : UNKNOWN;
    }
    default: {
      let values = either([...declared(at, value, name), ...assigned(at, value, name)]);
      if (values.length === 0 && value.node.superClass) values = inherited(at, value, name);
      if (values.length === 0 && value.is !== 'object') return UNKNOWN;
      return values.map((each) =>
        typeof each !== 'string' && each.is === 'function' ? { ...each, self: [value] } : each,
      );
    }
  }
}
