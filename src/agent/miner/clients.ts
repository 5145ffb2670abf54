// The bases of HTTP clients: those that they are made with, and what is set on them later.
import type { Evaluator } from './evaluator.js';
import { calledName, keyOf, type Node, option } from './syntax.js';
import {
  type Client,
  crossed,
  either,
  type Frames,
  HOLE,
  ofData,
  textsOf,
  under,
  type Values,
} from './values.js';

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
  if (client.library === 'angular')
    return prefixed(
      at,
      [''],
      at.linked.clones.map((url) => [url, url.owner]),
    );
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
  const handlers = at.linked.interceptors.flatMap(([node, handler]) => {
    const changes = changesBy(at, handler);
    return changes.length > 0 && same(node) ? changes : [];
  });
  const set = [
    ...(at.linked.writes.get('baseURL') ?? [])
      .filter(
        ({ left: { object } }) => object && keyOf(object) === 'defaults' && same(object.object),
      )
      .map(({ right }) => right),
    ...handlers.flatMap(([node]) =>
      keyOf(node.parent.left ?? node.parent) === 'baseURL' ? node : [],
    ),
  ];
  const bases =
    set.length > 0 ? textsOf(either(set.flatMap((node) => at.texts(node)))) : client.bases;
  return prefixed(
    at,
    bases,
    handlers.filter(([{ parent }]) => keyOf(parent.left ?? parent) === 'url'),
  );
}

/** A new value of an option, and the function whose first parameter is the request. */
type Change = readonly [value: Node, handler: Node | undefined];

function changesBy(at: Evaluator, handler: Node): Change[] {
  const stated = handler.arguments?.flatMap((each) => option(each, /^baseURL$/) ?? []) ?? [];
  if (stated.length > 0) return stated.map((node) => [node, undefined]);
  return at.of(handler).flatMap((each) => {
    if (typeof each === 'string' || each.is !== 'function') return [];
    const { node } = each;
    const returned =
      node.returns?.flatMap(
        (result) => result.properties?.map(({ value }) => value as Node) ?? [],
      ) ?? [];
    const written =
      node.names?.get(node.params[0]?.name ?? '')?.changes?.map(({ right }) => right) ?? [];
    return [...written, ...returned].flatMap((value): Change[] => (value ? [[value, node]] : []));
  });
}

const PATH = '/\ue003';

/** With what interceptors put before each path, as in `request.url = base + request.url`. */
function prefixed(
  at: Evaluator,
  bases: readonly string[],
  changes: readonly Change[],
): readonly string[] {
  const request = { argument: () => ofData({ url: PATH }) };
  const prefixes = changes
    .flatMap(([url, handler]) => at.texts(url, handler && new Map([[handler, request]])))
    .flatMap((text) =>
      text.includes(PATH)
        ? text.slice(0, text.indexOf(PATH)) || []
        : text.startsWith(HOLE)
          ? HOLE
          : [],
    );
  return prefixes.length > 0 ? crossed(bases, textsOf(prefixes), under) : bases;
}
