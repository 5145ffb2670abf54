// What a call may return: a string, a URL, a client with its base, or what a function of the script gives.

import { derived } from './clients.js';
import { lowered, spreads } from './compiled.js';
import { selected } from './elements.js';
import { constructorOf, isTable } from './evaluate-member.js';
import type { Evaluator } from './evaluator.js';
import { framework, provided, usesProvides } from './injection.js';
import { clientOf, libraryWrapped, sourceOf } from './libraries.js';
import { handedUp, reactive } from './reactive.js';
import { builtInCall, isBuiltIn } from './strings.js';
import { calledName, isFunction, keyOf, type Node } from './syntax.js';
import {
  capped,
  crossed,
  either,
  type Frames,
  HOLE,
  joinPath,
  ofData,
  resolved,
  UNKNOWN,
  type Value,
  type Values,
  type Written,
} from './values.js';

export const methodOf = ({ callee }: Node): string =>
  (callee?.type === 'MemberExpression' && keyOf(callee)) || '';

/** React calls a component with the second argument of these. */
export const RENDERS = /^(?:jsxs?|jsxDEV|createElement)$/;

/** The frames inside `callee` when `call` calls it, after `skipped` arguments of its own. */
export function entered(callee: Written, call: Node, frames: Frames, skipped = 0): Frames {
  const spread = call.arguments.some(({ type }) => type === 'SpreadElement');
  const applied = methodOf(call) === 'apply';
  const { bound = [] } = callee;
  return new Map(callee.frames).set(constructorOf(callee.node), {
    argument: (at, index) =>
      bound[index] ?? at.argument(call, index + skipped - bound.length, frames),
    count: spread || applied ? undefined : call.arguments.length - skipped + bound.length,
    self: call.type === 'NewExpression' ? undefined : callee.self,
  });
}

/** What a call calls, and how many of its arguments that function does not get. */
export const calleeOf = (call: Node): [callee: Node, skipped: number] =>
  /^(?:call|apply)$/.test(methodOf(call)) &&
  /^(?:This|Unary)Expression$|^Literal$/.test(call.arguments[0]?.type ?? '') &&
  typeof call.arguments[0]?.value !== 'string'
    ? [call.callee.object, 1]
    : [call.callee, 0];

/** These stand for their argument. webpack 4 calls an import as `Object(module.name)(…)`. */
const SAME =
  /^(?:Request|Promise\.resolve|Object(?:\.(?:values|freeze|defineProperty|getOwnPropertyDescriptors))?)$/;
const DECODERS = new Map<string, (text: string) => unknown>([
  ['atob', atob],
  ['decodeURIComponent', decodeURIComponent],
  ['JSON.parse', JSON.parse],
]);

/** jQuery's `extend` may take `true` first. */
function merged(at: Evaluator, node: Node, frames: Frames): Values {
  const parts = node.arguments.filter(({ type }) => !/^(?:Unary|Literal)/.test(type));
  return [{ is: 'merged', parts: parts.map((each) => at.of(each, frames)) }];
}

function builtIn(at: Evaluator, name: string, node: Node, frames: Frames): Values {
  const [first, second] = node.arguments;
  if (name === 'URL')
    return crossed(at.texts(first, frames), second ? at.texts(second, frames) : [HOLE], resolved);
  if (SAME.test(name)) return at.of(first, frames);
  if (/^(?:local|session)Storage\.getItem$/.test(name)) return [];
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
  const module = webpack.modulesOf(node.callee)?.get(String(first.value));
  if (!module) return UNKNOWN;
  const whole = webpack.whole(module);
  const library = (whole || module.params.length < 3) && libraryWrapped(module);
  if (library && library !== 'axios') return [clientOf(library)];
  return whole?.flatMap((each) => at.of(each)) ?? [{ is: 'packed', module }];
}

/** A short helper that works with slashes, and that could not be followed, most likely joins its arguments. */
function joined(at: Evaluator, call: Node, [callee]: Values, frames: Frames): Values {
  const helper = typeof callee === 'object' && callee.is === 'function' ? callee.node : undefined;
  const short = helper && helper.end - helper.start < 600 && !helper.async;
  if (!(short ? /["'`]\/["'`]/.test(sourceOf(helper)) : /^join/.test(calledName(call)))) return [];
  const known = (each: Node) => at.texts(each, frames).find((text) => /\w/.test(text)) ?? HOLE;
  const whole = call.arguments.map(known).reduce(joinPath, '');
  const path = whole.replace(/^\ue000(?=\/)|\/\ue000$/g, '');
  return /\/[a-z]/i.test(path) ? [HOLE, path] : [];
}

export function called(at: Evaluator, node: Node, frames: Frames): Values {
  const method = methodOf(node);
  const library = bundled(at, node, frames);
  if (library) return [library];
  const module = required(at, node, frames);
  if (module) return module;
  const special = framework(at, node, frames) ?? lowered(at, node, frames);
  if (special) return special;
  if (method === 'then') return at.returned(at.of(node.arguments[0], frames));
  if (method === 'bind') {
    const bound = node.arguments.slice(1).map((each) => at.of(each, frames));
    return at.of(node.callee.object, frames).map((each) => {
      if (bound.length === 0) return each;
      return typeof each === 'object' && each.is === 'function' ? { ...each, bound } : HOLE;
    });
  }
  if (method === 'exec' && Object.hasOwn(node.callee.object, 'regex'))
    return builtInCall(at, 'match', frames, node.arguments[0], [node.callee.object]) ?? UNKNOWN;
  if (method === 'getAttribute')
    return at.property(
      at.property(at.of(node.callee.object, frames), 'attributes'),
      at.texts(node.arguments[0], frames)[0] ?? HOLE,
    );
  if (method === 'create' || method === 'extend') {
    const clients = derived(at, node, frames);
    if (clients.length > 0) return clients;
  }
  const merges = /^(?:extend|assign|merge)$/.test(method) && node.arguments.length > 1;
  if (merges && node.arguments.slice(0, 2).some(isTable)) return merged(at, node, frames);
  const folded =
    isBuiltIn(method) && builtInCall(at, method, frames, node.callee.object, node.arguments);
  if (folded) return capped(folded);
  const [target, skipped] = calleeOf(node);
  const callees = at.of(target, frames);
  const results = callees.flatMap((callee): Values => {
    if (typeof callee === 'string') return UNKNOWN;
    if (callee.is === 'global') return builtIn(at, callee.name, node, frames);
    if (callee.is === 'loader') return [callee.exports];
    if (callee.is !== 'function') return UNKNOWN;
    if (spreads(callee.node)) return merged(at, node, frames);
    if (usesProvides(callee)) {
      const values = provided(at, at.of(node.arguments[0], frames));
      return values.length > 0 ? values : UNKNOWN;
    }
    const made = reactive(callee.node, node, frames);
    if (made) return [made];
    const inner = entered(callee, node, frames, skipped);
    if (node.type === 'NewExpression')
      return [{ is: 'instance', node: callee.node, frames: inner }];
    if (!callee.node.returns?.length) return UNKNOWN;
    // A function that calls itself, as for a retry, gives what its other returns give.
    if (node.owner === callee.node) return [];
    return handedUp(at.results(callee.node, inner), callee.node, node, frames);
  });
  if (callees.length === 0) return UNKNOWN;
  const text = results.join();
  const open = text.includes(HOLE) && !/\w/.test(text);
  return either(open ? [...results, ...joined(at, node, callees, frames)] : results);
}
