// Values that reach their users through a framework: contexts, injection, props and stores.
import type { Evaluator } from './evaluator.js';
import { clientOf, isAngularClient, sourceOf } from './libraries.js';
import { calledName, isFunction, keyOf, type Node } from './syntax.js';
import {
  either,
  type Frames,
  HOLE,
  tidied,
  UNKNOWN,
  UNSET,
  type Value,
  type Values,
} from './values.js';

const SHORT = 600;

/** Vue's `provide` or `inject`. */
export const usesProvides = (value: Value): boolean =>
  typeof value === 'object' &&
  value.is === 'function' &&
  value.node.end - value.node.start < SHORT &&
  sourceOf(value.node).includes('.provides');

/** What a value is provided under: a name, or the call that made a context, symbol or token. */
export const tokenOf = (value: Value): Node | string | undefined =>
  typeof value === 'string' ? value : 'node' in value ? value.node : undefined;

export function provided(at: Evaluator, keys: Values): Values {
  return either(
    keys.flatMap((key) =>
      (at.linked.provided.get(tokenOf(key) ?? HOLE) ?? []).flatMap((node) =>
        /^(?:useF|f)actory$/.test(keyOf(node.parent) ?? '')
          ? at.returned(at.of(node))
          : at.of(node),
      ),
    ),
  );
}

/** Angular's `inject(Service)` has lost its name, so it is known by its argument. */
function injected(at: Evaluator, keys: Values): Values {
  return keys.flatMap((key): Values => {
    if (typeof key === 'string') return [];
    if (key.is === 'instance') return provided(at, [key]);
    if (key.is !== 'function' || !at.linked.injectable.has(key.node)) return [];
    return [isAngularClient(key.node) ? clientOf('angular') : { ...key, is: 'instance' }];
  });
}

/** What a call of React, Vue or Angular gives. Undefined for any other call. */
export function framework(at: Evaluator, call: Node, frames: Frames): Values | undefined {
  const [first] = call.arguments;
  const given = (): Values => at.of(first, frames);
  switch (calledName(call)) {
    case 'useCallback':
    case 'memo':
    case 'forwardRef':
      return given();
    case 'useMemo':
      return at.returned(given());
    case 'createContext':
    case 'Symbol':
      return [{ is: 'object', node: call, frames }];
    case 'useContext': {
      const values = provided(at, given());
      return values.length > 0 ? values : UNKNOWN;
    }
    case 'useState': {
      // A text or a literal is a form's first state, and says nothing of the later ones.
      const made = first?.type === 'ObjectExpression' ? [] : given();
      const state = made
        .flatMap((each) =>
          typeof each === 'object' && each.is === 'function' ? at.returned([each]) : each,
        )
        .map((each) => (typeof each === 'string' ? HOLE : each));
      return [{ is: 'list', parts: [state.length > 0 ? state : UNKNOWN] }];
    }
  }
  // A store's hook has lost its name, so it is known by its selector: `use((state) => state.apiUrl)`.
  const picked = first?.params?.length === 1 && first.body.object && keyOf(first.body);
  if (picked && SETTING.test(picked) && !call.callee.object) return byName(at, picked);
  const named = first?.type === 'Identifier' || first?.type === 'MemberExpression';
  if (!named || at.linked.injectable.size === 0 || call.type === 'NewExpression') return undefined;
  const before = at.met.length;
  const values = injected(at, given());
  if (values.length > 0) return values;
  at.met.length = before;
  return undefined;
}

const BUILT_IN = [Array, String, Map, Set, Promise, Function].map(({ prototype }) => prototype);
const SETTING = /^_*(?:api|backend|server)\w*(?:url|uri|base|root|path|prefix|endpoint)$/i;
export const FEW = 3;
/** Among what an evaluation met, says that it rests on a setting's first value. */
export const GUESS = { type: 'Guess' } as Node;

/** Where a setting's name has several texts, those in a store: an object that holds the code to change it. */
function firstValues(at: Evaluator, name: string, written: readonly Node[], all: Values): Values {
  const textsIn = (values: Values): Values =>
    values.filter((each) => typeof each === 'string' && tidied(each) !== HOLE);
  if (textsIn(all).length === 1) return textsIn(all);
  const stored = written.filter(
    ({ parent }) =>
      parent.type === 'Property' &&
      written.some(({ owner }) => owner?.parent.parent === parent.parent),
  );
  return stored.length > 0 ? textsIn(at.field(`stored ${name}`, stored)) : [];
}

/** The property of an unknown object, by what the scripts keep under that name. */
export function byName(at: Evaluator, name: string): Values {
  // Options that nobody is seen to give mostly leave the method as it is.
  if (name === 'method') return [HOLE, UNSET];
  const written = at.linked.fields.get(name);
  if (
    !written ||
    name.length < FEW ||
    /^(?:default|connect)$/.test(name) ||
    BUILT_IN.some((each) => name in each)
  )
    return UNKNOWN;
  const all = at.field(name, written);
  const texts = SETTING.test(name) ? firstValues(at, name, written, all) : [];
  if (texts.length === 1) {
    at.met.push(GUESS);
    return texts;
  }
  if (written.length === 1 && isFunction(written[0] as Node)) return all;
  const rare = written.length <= FEW;
  const kinds = rare ? /^(?:client|instance|object|merged)$/ : /^client$/;
  const values = all.filter((each) => typeof each === 'object' && kinds.test(each.is));
  if (values.length === 0 || new Set(values.map(tokenOf)).size > (rare ? FEW : 1)) return UNKNOWN;
  // A plain object may only be the first state of what a server sends later.
  const plain = values.some(
    (each) => typeof each === 'object' && /^(?:object|merged)$/.test(each.is),
  );
  return plain ? [...values, HOLE] : values;
}
