// Fills the indexes of `Linked` that take evaluation: who changes an object, and who provides a value.
import { holderOfThis } from './classes.js';
import { Evaluation } from './evaluate.js';
import { entered } from './evaluate-call.js';
import { constructorOf } from './evaluate-member.js';
import { tokenOf, usesProvides } from './injection.js';
import { LIMITS } from './limits.js';
import { append, type Linked } from './linked.js';
import { bindingOf, calledName, definedBy, keyOf, type Node, option } from './syntax.js';
import { HOLE, NO_FRAMES, type Values } from './values.js';

export const briefly = (linked: Linked, node: Node | undefined): Values =>
  new Evaluation(linked, NO_FRAMES, LIMITS.stepsPerName).of(node);

type Write = readonly [target: Node, name: string | undefined, value: Node];

/** Those to a member come last, since they rest on the others. */
function indexWrites(linked: Linked, late: () => boolean): void {
  const writes = linked.units.flatMap(({ writes, calls }) => [
    ...writes.map(({ left, right }): Write => [left.object, keyOf(left), right]),
    ...calls.flatMap((call) =>
      definedBy(call).map((member): Write => [call.arguments[0] as Node, ...member]),
    ),
  ]);
  for (const nested of [false, true]) {
    for (const [target, name, value] of writes) {
      if (late()) break;
      const root = target && keyOf(target) === 'prototype' ? target.object : target;
      if (name === undefined || (root.type === 'MemberExpression') !== nested) continue;
      // A parameter could be any object, and minified libraries have thousands of such writes.
      if (root.name && bindingOf(root)?.origins[0]?.from === 'parameter') continue;
      const holders =
        root.type === 'ThisExpression' ? [holderOfThis(root)] : briefly(linked, root).map(tokenOf);
      for (const holder of new Set(holders)) {
        if (typeof holder !== 'object') continue;
        const changes = linked.changes.get(holder) ?? new Map();
        linked.changes.set(holder, changes);
        append(changes, name, value);
      }
    }
    linked.remembered.clear();
  }
}

/** Angular makes each service with `ɵfac = (type) => new (type || Service)(inject(Other))`. */
function indexFactories(linked: Linked): void {
  for (const factory of linked.fields.get('ɵfac') ?? []) {
    const { left } = factory.parent;
    const classes = left?.object.name
      ? briefly(linked, left.object).map(tokenOf)
      : [holderOfThis(factory)];
    const [call] = factory.returns ?? [];
    for (const node of classes) {
      if (typeof node !== 'object') continue;
      linked.injectable.add(node);
      if (call?.type !== 'NewExpression') continue;
      const frames = entered({ is: 'function', node, frames: NO_FRAMES }, call, NO_FRAMES);
      const frame = frames.get(constructorOf(node));
      if (frame) linked.constructed.set(constructorOf(node), frame);
    }
  }
}

function indexProviders(linked: Linked, late: () => boolean): void {
  const provide = (key: Node | undefined, value: Node | undefined): void => {
    if (!value) return;
    for (const token of briefly(linked, key).map(tokenOf))
      if (token && token !== HOLE) append(linked.provided, token, value);
  };
  for (const key of linked.fields.get('provide') ?? [])
    provide(key, option(key.parent.parent, /^use(?:Value|Factory)$/));
  const vue = linked.units.some(({ text }) => text.includes('.provides'));
  for (const call of linked.units.flatMap(({ calls }) => calls)) {
    const [first, second] = call.arguments ?? [];
    if (!first || !second || late()) continue;
    const name = calledName(call);
    if (call.type === 'NewExpression' && linked.injectable.size > 0) {
      const factory = option(second, /^factory$/);
      for (const made of factory ? briefly(linked, call) : [])
        if (factory) append(linked.provided, tokenOf(made) ?? HOLE, factory);
    } else if (keyOf(first) === 'Provider') provide(first.object, option(second, /^value$/));
    else if (/^jsxs?$/.test(name) && first.name) provide(first, option(second, /^value$/));
    else if (name === 'provide') provide(first, second);
    else if (vue && call.arguments.length === 2 && briefly(linked, call.callee).some(setsProvides))
      provide(first, second);
  }
}

const setsProvides = (callee: Values[number]): boolean =>
  usesProvides(callee) && (tokenOf(callee) as Node).params.length === 2;

export function index(linked: Linked, late: () => boolean): void {
  indexFactories(linked);
  linked.remembered.clear();
  indexWrites(linked, late);
  indexProviders(linked, late);
  linked.remembered.clear();
}
