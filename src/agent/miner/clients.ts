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
  const set = (at.linked.writes.get('baseURL') ?? []).filter(
    ({ left: { object } }) => object && keyOf(object) === 'defaults' && same(object.object),
  );
  const bases =
    set.length > 0 ? textsOf(either(set.flatMap(({ right }) => at.texts(right)))) : client.bases;
  const [, handler] = at.linked.redirected.find(([node]) => same(node)) ?? [];
  return handler ? bases.flatMap((base) => redirected(at, base, handler)) : bases;
}

/** Stands for the path of a request that is given to an interceptor. */
const PATH = '/\ue003';
const before = (urls: string[]): string[] => urls.flatMap((url) => url.split(PATH).slice(-2, -1));

function redirected(at: Evaluator, baseURL: string, handler: Node): string[] {
  const request = at.returned(at.of(handler), [ofData({ baseURL, url: PATH })]);
  const prefixes = before(textsOf(at.property(request, 'url')));
  return textsOf(crossed(textsOf(at.property(request, 'baseURL')), prefixes, under));
}

/** Angular's interceptors add a base with `request.clone({ url: base + request.url })`. */
function intercepted(at: Evaluator): readonly string[] {
  const request = { argument: () => ofData({ url: PATH }) };
  const urls = at.linked.clones.flatMap((call) =>
    at.texts(option(call.arguments[0], /^url$/), new Map([[call.owner ?? call, request]])),
  );
  const bases = before(urls);
  if (bases.length > 0) return textsOf(bases);
  return [urls.some((url) => url.endsWith(HOLE)) ? HOLE : ''];
}
