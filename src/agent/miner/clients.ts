// The bases of HTTP clients: those that they are made with, and what is set on them later.
import type { Evaluator } from './evaluator.js';
import { calledName, keyOf, type Node, option } from './syntax.js';
import { type Client, either, type Frames, HOLE, textsOf, type Values } from './values.js';

export const BASE_OPTION = { axios: 'baseURL', ky: 'prefixUrl', ofetch: 'baseURL' } as const;

/** The client that `create` or `extend` makes. */
export function derived(at: Evaluator, node: Node, frames: Frames): Values {
  const options = at.of(node.arguments[0], frames);
  const parents = at.of(node.callee.object, frames);
  const parent = parents.find(
    (each): each is Client => typeof each !== 'string' && each.is === 'client',
  );
  for (const library of ['axios', 'ky', 'ofetch'] as const) {
    const given = at.property(options, BASE_OPTION[library]);
    const named = given.some((each) => each !== HOLE);
    if (parent ? parent.library !== library : !named) continue;
    const fresh = library === 'ky' && calledName(node) === 'create';
    const bases = given.length > 0 ? textsOf(given) : fresh || !parent ? [''] : basesOf(at, parent);
    return [{ is: 'client', library, node, bases }];
  }
  return [];
}

/** With what `defaults.baseURL` and interceptors make of them. */
export function basesOf(at: Evaluator, client: Client): readonly string[] {
  if (client.library === 'angular') return intercepted(at);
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

/** Angular's interceptors add a base with `request.clone({ url: base + request.url })`. */
function intercepted(at: Evaluator): readonly string[] {
  const bases = at.linked.clones
    .flatMap((call) => at.texts(option(call.arguments[0], /^url$/)))
    .flatMap((text) => (text.endsWith(HOLE) ? text.slice(0, -1) || HOLE : []));
  return bases.length > 0 ? textsOf(bases) : [''];
}
