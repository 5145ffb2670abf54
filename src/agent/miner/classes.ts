// What `this` stands for, also where a compiler has turned classes and `async` into plain functions.
import { firstValue, isFunction, keyOf, type Node, option } from './syntax.js';

const isThis = (node: Node | undefined): boolean => node?.type === 'ThisExpression';

/** regenerator's `mark(function …)`, which its newer versions call `m`. */
export const isMarked = ({ callee }: Node): boolean =>
  !!callee?.object && /^m(?:ark)?$/.test(keyOf(callee) ?? '');

/** Whether a function is given the `this` around it, as in `run(this, function () {})`. */
function borrowsThis(node: Node): boolean {
  const { parent } = node;
  if (keyOf(parent) === 'bind') return isThis(parent.parent.arguments?.[0]);
  if (!parent.arguments || parent.callee === node) return false;
  return node.generator || isMarked(parent) || parent.arguments.some(isThis);
}

/** The nearest class body around a node, or function with a `this` of its own. */
export function ownerOfThis(node: Node): Node | undefined {
  for (let at = node.parent; at; at = at.parent)
    if (at.type === 'ClassBody' || (at.type.startsWith('Function') && !borrowsThis(at))) return at;
  return undefined;
}

/** The class, object or plain function that `this` stands for at a node. */
export function holderOfThis(node: Node): Node | undefined {
  const owner = ownerOfThis(node);
  if (!owner || owner.type === 'ClassBody') return owner?.parent;
  // A compiled `async` method is made by a function that is called in place.
  const { parent } = owner.parent.callee === owner ? owner.parent : owner;
  if (parent.type === 'MethodDefinition') return parent.parent.parent;
  const listed = parent.type === 'Property' && option(parent.parent, /^key$/);
  const target = parent.left?.object;
  const prototype =
    target && [target, firstValue(target)].find((each) => each && keyOf(each) === 'prototype');
  const made = firstValue(listed ? parent.parent.parent.parent.arguments?.[0] : prototype?.object);
  if (made && isFunction(made)) return made;
  return parent.type === 'Property' ? parent.parent : owner;
}
