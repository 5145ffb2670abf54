// Reads through Vue's refs and Pinia's stores, which are known by the property names in their code.
import type { Evaluator } from './evaluator.js';
import { keyOf, type Node, option } from './syntax.js';
import {
  either,
  type Frames,
  HOLE,
  UNKNOWN,
  type Value,
  type Values,
  type Written,
} from './values.js';

const SHORT = 250;
const signs = new WeakMap<Node, 'ref' | 'computed' | 'store' | undefined>();

function signOf(node: Node): 'ref' | 'computed' | 'store' | undefined {
  if (signs.has(node)) return signs.get(node);
  const text = node.end - node.start < 3000 ? node.unit.text.slice(node.start, node.end) : '';
  const has = (...words: string[]): boolean => words.every((word) => text.includes(word));
  if (!node.type.startsWith('Class'))
    signs.set(node, has('.$id', '._s.has(') ? 'store' : undefined);
  else if (has('__v_isRef', '_rawValue')) signs.set(node, 'ref');
  else signs.set(node, has('__v_isRef', 'setter', '.effect') ? 'computed' : undefined);
  return signs.get(node);
}

const isRef = (value: Value): value is Written =>
  typeof value !== 'string' && (value.is === 'ref' || value.is === 'computed');

/** What `node` makes, if `callee` is `defineStore` or the class of a ref. */
export function reactive(callee: Node, node: Node, frames: Frames): Value | undefined {
  const is = signOf(callee);
  if (is === 'store') return { is: 'loader', exports: { is, node, frames } };
  return is && { is, node, frames };
}

/** A ref that a short function such as `ref` makes from its argument belongs to that function's caller. */
export function handedUp(results: Values, callee: Node, node: Node, frames: Frames): Values {
  const made = results.find(isRef);
  const passed =
    made?.node.owner === callee && callee.params.length > 0 && callee.end - callee.start < SHORT;
  return passed && made.node.arguments[0]?.type === 'Identifier'
    ? [{ is: made.is, node, frames }]
    : results;
}

export function reactiveMember(at: Evaluator, holder: Written, name: string): Values {
  const { is, node, frames } = holder;
  if (is !== 'store' && name !== 'value') return UNKNOWN;
  const given = at.of(node.arguments[is === 'store' && node.arguments[1] ? 1 : 0], frames);
  if (is === 'ref') return given;
  const setup = given.every((each) => typeof each !== 'string' && each.is === 'function');
  if (is === 'computed') return at.returned(setup ? given : at.property(given, 'get'));
  if (setup)
    return at
      .property(at.returned(given), name)
      .flatMap((each) => (isRef(each) ? at.property([each], 'value') : each));
  const part = (key: string): Values => at.property(given, key);
  const self = [holder];
  const getters = at
    .property(part('getters'), name)
    .flatMap((getter) =>
      typeof getter === 'string' || getter.is !== 'function'
        ? HOLE
        : at.returned([
            { ...getter, frames: new Map(frames).set(getter.node, { argument: () => self, self }) },
          ]),
    );
  return either([
    ...at.property(at.returned(part('state')), name),
    ...getters,
    ...at.property(part('actions'), name),
  ]);
}

/** What `this` has in a Vue component that is written as options. Data without a path is a form's first state. */
export function ofComponent(at: Evaluator, { node, frames }: Written, name: string): Values {
  const inner = /^(?:methods|computed|watch)$/.test(keyOf(node.parent) ?? '');
  const part = (key: RegExp): Values =>
    at.of(option(inner ? node.parent.parent : node, key), frames);
  const result = (values: Values): Values => (values.length > 0 ? at.returned(values) : []);
  return [
    ...at.property(part(/^methods$/), name),
    ...result(at.property(part(/^computed$/), name)),
    ...at.property(result(part(/^data$/)), name).filter((each) => `${each}`.includes('/')),
  ];
}
