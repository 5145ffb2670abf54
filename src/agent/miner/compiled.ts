// What compilers write in place of newer syntax. Their helpers have lost their names, but not their shapes.
import { isMarked } from './classes.js';
import type { Evaluator } from './evaluator.js';
import { sourceOf } from './libraries.js';
import { builtInCall, isBuiltIn } from './strings.js';
import { isFunction, keyOf, type Node } from './syntax.js';
import type { Frames, Values } from './values.js';

/** esbuild's `__spreadValues`, and the loop over `arguments` in `__assign` and `_objectSpread`. */
const SPREADS =
  /^[^{]*\{\s*for ?\(var [\w$]+ in ([\w$]+) ?\|\| ?\(\1 ?= ?\{\}\)\)|= ?1[,;].{0,20}arguments\.length.*(?:hasOwnProperty|getOwnPropertyDescriptor)/s;

export const spreads = (helper: Node): boolean =>
  helper.end - helper.start < 600 && SPREADS.test(sourceOf(helper));

const isGenerator = (node: Node | undefined): node is Node =>
  !!node && (node.generator || isMarked(node));

/** core-js writes `text.concat(…)` as `concatOf(text).call(text, …)`. */
function polyfilled(at: Evaluator, call: Node, frames: Frames): Values | undefined {
  const lookup = call.callee.object;
  if (lookup?.arguments?.length !== 1 || keyOf(call.callee) !== 'call') return undefined;
  const [helper] = at.of(lookup.callee, frames);
  const code = typeof helper === 'object' && helper.is === 'function' ? sourceOf(helper.node) : '';
  const [, method = ''] = /^[^{]*\{\s*var \w+ ?= ?\w+\.(\w+);/.exec(code) ?? [];
  return isBuiltIn(method)
    ? builtInCall(at, method, frames, lookup.arguments[0], call.arguments.slice(1))
    : undefined;
}

/** `async`, and the rest of a destructured object or array. Undefined for any other call. */
export function lowered(at: Evaluator, call: Node, frames: Frames): Values | undefined {
  const { length, 0: first, 1: second } = call.arguments;
  const last = call.arguments.at(-1);
  const builtIn = polyfilled(at, call, frames);
  if (builtIn) return builtIn;
  if (length === 1 && first && (isGenerator(first) || (isFunction(first) && isGenerator(call))))
    return at.of(first, frames);
  if (length > 2 && isGenerator(last)) return at.returned(at.of(last, frames));
  if (length !== 2 || !second || call.callee.type === 'MemberExpression') return undefined;
  const keys = second.elements?.length && second.elements.every((key) => key?.type === 'Literal');
  if (!keys && typeof second.value !== 'number') return undefined;
  const values = at.of(first, frames);
  const kinds = keys ? /^(?:object|merged)$/ : /^list$/;
  return values.some((each) => typeof each === 'object' && kinds.test(each.is))
    ? values
    : undefined;
}
