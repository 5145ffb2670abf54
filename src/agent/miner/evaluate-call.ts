// What a call may return: a string, a URL, a client with its base, or what a function of the script gives.

import { selected } from './elements.js';
import { constructorOf } from './evaluate-member.js';
import type { Evaluator } from './evaluator.js';
import { clientOf, libraryWrapped } from './libraries.js';
import { handedUp, reactive } from './reactive.js';
import { isFunction, keyOf, type Node } from './syntax.js';
import {
  type Client,
  crossed,
  either,
  type Frames,
  HOLE,
  ofData,
  replacedByPattern,
  resolved,
  stringMethod,
  textsOf,
  UNKNOWN,
  type Value,
  type Values,
  type Written,
} from './values.js';

export const BASE_OPTION = { axios: 'baseURL', ky: 'prefixUrl' } as const;

export const methodOf = ({ callee }: Node): string =>
  (callee?.type === 'MemberExpression' && keyOf(callee)) || '';

/** The frames inside `callee` when `call` calls it. */
export function entered(callee: Written, call: Node, frames: Frames): Frames {
  const spread = call.arguments.findIndex(({ type }) => type === 'SpreadElement');
  return new Map(callee.frames).set(constructorOf(callee.node), {
    argument: (at, index) =>
      spread >= 0 && index >= spread ? UNKNOWN : at.of(call.arguments[index], frames),
    count: spread < 0 ? call.arguments.length : undefined,
    self: call.type === 'NewExpression' ? undefined : callee.self,
  });
}

function derived(at: Evaluator, node: Node, frames: Frames): Values {
  const options = at.of(node.arguments[0], frames);
  const parents = at.of(node.callee.object, frames);
  const parent = parents.find(
    (each): each is Client => typeof each !== 'string' && each.is === 'client',
  );
  for (const library of ['axios', 'ky'] as const) {
    const given = at.property(options, BASE_OPTION[library]);
    const named = given.some((each) => each !== HOLE);
    if (parent ? parent.library !== library : !named) continue;
    const fresh = library === 'ky' && methodOf(node) === 'create';
    const bases = given.length > 0 ? textsOf(given) : fresh || !parent ? [''] : basesOf(at, parent);
    return [{ is: 'client', library, node, bases }];
  }
  return [];
}

/** With what `defaults.baseURL` and interceptors make of them. */
export function basesOf(at: Evaluator, client: Client): readonly string[] {
  const same = (node: Node): boolean =>
    at
      .of(node)
      .some(
        (each) =>
          typeof each !== 'string' &&
          each.is === 'client' &&
          each.library === client.library &&
          each.node === client.node,
      );
  if (at.linked.redirected.some(same)) return [HOLE];
  const set = (at.linked.writes.get('baseURL') ?? []).filter(
    ({ left: { object } }) => object && keyOf(object) === 'defaults' && same(object.object),
  );
  return set.length > 0
    ? textsOf(either(set.flatMap(({ right }) => at.texts(right))))
    : client.bases;
}

const DECODERS = new Map<string, (text: string) => unknown>([
  ['atob', atob],
  ['decodeURIComponent', decodeURIComponent],
  ['JSON.parse', JSON.parse],
]);

const merged = (at: Evaluator, node: Node, frames: Frames): Values => [
  { is: 'merged', parts: node.arguments.map((each) => at.of(each, frames)) },
];

/** The start of esbuild's `__spreadValues`, which stands for `{ ...a, ...b }`. */
const SPREADS = /^[^{]*\{\s*for ?\(var [\w$]+ in ([\w$]+) ?\|\| ?\(\1 ?= ?\{\}\)\)/;
const spreads = ({ unit, start, params }: Node): boolean =>
  params?.length === 2 && SPREADS.test(unit.text.slice(start, start + 80));

function builtIn(at: Evaluator, name: string, node: Node, frames: Frames): Values {
  const [first, second] = node.arguments;
  if (name === 'URL')
    return crossed(at.texts(first, frames), second ? at.texts(second, frames) : [HOLE], resolved);
  if (/^(?:Request|Object\.(?:freeze|defineProperty|getOwnPropertyDescriptors))$/.test(name))
    return at.of(first, frames);
  if (name === 'String' || name === 'encodeURI') return at.texts(first, frames);
  const [, lookup] =
    /^document(?:\.head|\.body)?\.(querySelector(?:All)?|getElementById|getElementsByTagName)$/.exec(
      name,
    ) ?? [];
  if (lookup)
    return at.texts(first, frames).flatMap((query) => selected(at.linked.page, lookup, query));
  const decode = DECODERS.get(name);
  if (decode)
    return at.of(first, frames).flatMap((text) => {
      try {
        return typeof text !== 'string' || text.includes(HOLE) ? UNKNOWN : ofData(decode(text));
      } catch {
        return UNKNOWN;
      }
    });
  if (/^Object\.(?:assign|defineProperties)$/.test(name)) return merged(at, node, frames);
  return UNKNOWN;
}

function ofText(at: Evaluator, text: string, node: Node, frames: Frames): Values {
  const given = node.arguments.map((each) => at.texts(each, frames));
  const { regex } = (node.arguments[0] ?? {}) as { regex?: { pattern: string } };
  if (regex && methodOf(node) === 'replace')
    return [replacedByPattern(text, regex.pattern, given[1]?.[0] ?? HOLE)];
  return stringMethod(text, methodOf(node), given);
}

function elementsOf(at: Evaluator, array: Exclude<Value, string>): readonly Values[] {
  if (array.is === 'list') return array.parts;
  if (array.is !== 'object') return [UNKNOWN];
  return (array.node.elements ?? []).flatMap((each): readonly Values[] => {
    if (each?.type !== 'SpreadElement') return [at.of(each, array.frames)];
    const [list, other] = at.of(each.argument, array.frames);
    return !other && typeof list === 'object' && list.is === 'list' ? list.parts : [UNKNOWN];
  });
}

/** esbuild's `__commonJS(module)`, and `__toESM(require_module())`. */
function bundled(at: Evaluator, node: Node, frames: Frames): Value | undefined {
  const [first] = node.arguments;
  if (!first || node.callee.type !== 'Identifier') return undefined;
  const body =
    first.properties?.length === 1 ? (first.properties[0]?.value as Node | undefined) : first;
  const library = body && isFunction(body) && node.arguments.length === 1 && libraryWrapped(body);
  if (library) return { is: 'loader', exports: clientOf(library) };
  if (first.type !== 'CallExpression' || first.arguments.length > 0) return undefined;
  const [loader] = at.of(first.callee, frames);
  return typeof loader === 'object' && loader.is === 'loader' ? loader.exports : undefined;
}

/** webpack's `require(id)`, and `require.n(module)`, which gives a getter of the default export. */
function required(at: Evaluator, node: Node, frames: Frames): Values | undefined {
  const { webpack } = at.linked;
  const [first] = node.arguments;
  if (methodOf(node) === 'n' && webpack.isRequire(node.callee.object))
    return at.of(first, frames).map((exports) => ({ is: 'loader', exports }));
  if (first?.type !== 'Literal' || !webpack.isRequire(node.callee)) return undefined;
  const module = webpack.modules.get(String(first.value));
  if (!module) return UNKNOWN;
  const whole = webpack.whole(module);
  const library = (whole || module.params.length < 3) && libraryWrapped(module);
  if (library && library !== 'axios') return [clientOf(library)];
  return whole?.flatMap((each) => at.of(each)) ?? [{ is: 'packed', module }];
}

export function called(at: Evaluator, node: Node, frames: Frames): Values {
  const method = methodOf(node);
  const library = bundled(at, node, frames);
  if (library) return [library];
  const module = required(at, node, frames);
  if (module) return module;
  const hook = keyOf(node.callee.expressions?.at(-1) ?? node.callee) ?? node.callee.name;
  if (hook === 'useCallback') return at.of(node.arguments[0], frames);
  if (hook === 'useMemo') return at.returned(at.of(node.arguments[0], frames));
  if (method === 'bind' && node.arguments.length === 1) return at.of(node.callee.object, frames);
  if (method === 'getAttribute')
    return at.property(
      at.property(at.of(node.callee.object, frames), 'attributes'),
      at.texts(node.arguments[0], frames)[0] ?? HOLE,
    );
  if (method === 'create' || method === 'extend') {
    const clients = derived(at, node, frames);
    if (clients.length > 0) return clients;
  }
  if (/^(?:concat|toString|trim|replace|replaceAll|join|toUpperCase|toLowerCase)$/.test(method))
    return at.of(node.callee.object, frames).flatMap((each) => {
      if (typeof each === 'string') return ofText(at, each, node, frames);
      const parts = method === 'join' ? elementsOf(at, each).map(textsOf) : [];
      if (parts.length === 0) return UNKNOWN;
      const [glue] = node.arguments[0] ? at.texts(node.arguments[0], frames) : [','];
      return parts.reduce((all, part) => crossed(all, part, (left, right) => left + glue + right));
    });
  const callees = at.of(node.callee, frames);
  const results = callees.flatMap((callee): Values => {
    if (typeof callee === 'string') return UNKNOWN;
    if (callee.is === 'global') return builtIn(at, callee.name, node, frames);
    if (callee.is === 'loader') return [callee.exports];
    if (callee.is !== 'function') return UNKNOWN;
    if (spreads(callee.node)) return merged(at, node, frames);
    const made = reactive(callee.node, node, frames);
    if (made) return [made];
    const inner = entered(callee, node, frames);
    if (node.type === 'NewExpression')
      return [{ is: 'instance', node: callee.node, frames: inner }];
    const returns = callee.node.returns ?? [];
    if (returns.length === 0) return UNKNOWN;
    return handedUp(
      returns.flatMap((each) => at.of(each, inner)),
      callee.node,
      node,
      frames,
    );
  });
  return callees.length > 0 ? either(results) : UNKNOWN;
}
