// The requests that could not be followed to their client: what looks like one, and its likely base.
import { attribute } from './attribute.js';
import { Evaluation } from './evaluate.js';
import { briefly } from './indexes.js';
import { sourceOf } from './libraries.js';
import { LIMITS } from './limits.js';
import { append, type Linked } from './linked.js';
import { type Sighting, verbOf } from './requests.js';
import { calledName, isText, keyOf, type Node, option, placeOf } from './syntax.js';
import { HOLE, isAbsolute, joinPath, NO_FRAMES, textsOf, tidied, withHoles } from './values.js';

const API_ROOT = /^.*?\/(?:api|rest|v\d+)\/(?=[a-z])/i;
const PATH = /^\/?[a-z][\w.~:{}/\ue000-]*(?:\?\S*)?$/i;
/** The fewest paths by which a client counts as the app's main one. */
const MAIN_CLIENT = 5;
const BASELESS = /^\ue000(?:\/[a-z]|api\/)/i;
const URL_OPTION = /^(?:url|path|endpoint)$/;

/** Only an API's root is known, as in `'/api' + path`, so the hole is no ID. */
export const ROOT_ONLY = /^\ue000?[^\ue000]*\/(?:api|rest|v\d+)\/?\ue000(?:\?.*)?$/;
/** As in `get`, `postJson` or `apiDelete`. */
const VERB_IN_NAME =
  /(?:^\$?(get|post|put|patch|del(?:ete)?)|(Get|Post|Put|Patch|Delete|^[A-Z]+$))(?![a-z])/;

/** The method that a call names: in an argument, in its options, or else in its own name. */
export function verbAt(call: Node): string | undefined {
  const given = call.arguments.flatMap((each) => [each, ...(each.arguments ?? [])]);
  const words = [...given.map((each) => option(each, /^method$/)), ...call.arguments.slice(0, 3)];
  const texts = words.map((each) => (each && isText(each) ? sourceOf(each).slice(1, -1) : ''));
  return [...texts, calledName(call).replace('$', '')].map(verbOf).find(Boolean) ?? undefined;
}

export interface Request {
  /** The client's call. */
  readonly call: Node;
  readonly site: string;
  /** Some of its callers were not followed. */
  readonly cut?: boolean;
  /** Its method or base is only a guess. */
  readonly doubtful?: boolean;
  readonly sighting: Sighting;
  /** The URL below the likeliest base, where its own is unknown. */
  readonly inferred?: string | undefined;
}

/** Each is a path's expression, with that of its method, or the method itself. */
function* candidates(linked: Linked): Generator<[Node, Node | string, RegExp?]> {
  for (const method of linked.fields.get('method') ?? []) {
    const path = option(method.parent.parent, URL_OPTION);
    if (path) yield [path, method];
    // OpenAPI Generator's clients for axios put the path in a `new URL` beside it.
    for (const { origins } of (!path && method.owner?.body.names?.values()) || [])
      for (const each of origins)
        if ('node' in each && each.node.callee?.name === 'URL' && each.node.arguments[1])
          yield [each.node.arguments[0] as Node, method];
  }
  // RTK Query: `build.query({ query: (id) => path })`.
  for (const query of linked.fields.get('query') ?? []) {
    const call = query.parent.parent.parent;
    if (!call?.callee || !/^(?:query|mutation|infiniteQuery)$/.test(calledName(call))) continue;
    for (const result of query.returns ?? [])
      if (!option(result, /^method$/)) yield [option(result, URL_OPTION) ?? result, 'GET'];
  }
  for (const call of linked.units.flatMap(({ calls }) => calls)) {
    const [first, second] = call.arguments ?? [];
    if (!first || call.type === 'NewExpression') continue;
    const verb = verbOf(VERB_IN_NAME.exec(calledName(call))?.[0].replace('$', '') ?? '');
    const path = option(first.arguments?.[0] ?? first, /^url$/);
    if (verb && path) yield [path, verb];
    else if (verb && isText(first)) yield [first, verb, /^\/./];
    else if (call.callee.type !== 'MemberExpression' && isText(first))
      yield [first, option(second, /^method$/) ?? 'GET', /^\/?api\//];
  }
}

/** What is written as a request, though no client was seen to send it. `read` has what one was. */
export function cluesIn(linked: Linked, read: Set<Node>): Request[] {
  return [...candidates(linked)].flatMap(([node, how, shape = PATH]) => {
    const at = new Evaluation(linked, NO_FRAMES, LIMITS.stepsPerName);
    const texts = at
      .texts(node)
      .filter((text) => shape.test(text) && PATH.test(text) && !isAbsolute(text));
    const parts = at.met.filter((each) => isText(each));
    if (
      texts.length === 0 ||
      read.has(node) ||
      (parts.length > 0 && parts.every((each) => read.has(each)))
    )
      return [];
    const method = verbOf(typeof how === 'string' ? how : (at.texts(how)[0] ?? ''));
    if (!method) return [];
    for (const each of parts) read.add(each);
    return texts.map((path) => {
      const text = joinPath(HOLE, withHoles(path));
      return {
        call: node,
        site: placeOf(node),
        sighting: { text, method, via: 'client', source: node.unit.id },
      };
    });
  });
}

/** The bases that clients are made with, and those of the requests whose path stayed unknown. */
function spareBases(linked: Linked, requests: readonly Request[]): string[] {
  const options = ['baseUrl', 'baseURL', 'basePath', 'prefixUrl'].flatMap((name) =>
    (linked.fields.get(name) ?? []).filter(({ parent }) => parent.parent.parent?.callee),
  );
  const texts = [
    ...requests.map(({ sighting }) => sighting.text).filter((text) => ROOT_ONLY.test(text)),
    ...options.flatMap((node) => textsOf(briefly(linked, node))),
  ].map((text) => text.replace(/\/?(?:\ue000(?:\?.*)?)?$/, ''));
  return [...new Set(texts)].filter((text) => text && !text.includes(HOLE));
}

const count = (requests: readonly Request[]): number =>
  new Set(requests.map(({ sighting }) => sighting.text)).size;
const isOwn = ({ page }: Linked, text: string): boolean =>
  attribute(text, page.base)?.host === new URL(page.url).hostname;

/** An app mostly calls its own server, so a base that most requests have is given its default. */
function withDefaults(linked: Linked, requests: readonly Request[]): readonly Request[] {
  const open = requests.filter(({ sighting }) => /[a-z]/i.test(sighting.likely ?? ''));
  const placed = requests.filter(({ sighting }) => isOwn(linked, sighting.text));
  if (count(open) < Math.max(MAIN_CLIENT, count(placed))) return requests;
  const sites = new Set(open.map(({ site }) => site));
  return [
    ...open.map((each) => ({ ...each, inferred: each.sighting.likely })),
    ...requests.filter(({ site, sighting }) => !sites.has(site) || !sighting.text.startsWith(HOLE)),
  ];
}

/**
 * Drops a request without a base that repeats one with a base. Gives the others a base where only one
 * is possible: that of such twins of the same call, or else the only one that the scripts name.
 */
export function withBases(linked: Linked, all: readonly Request[]): Request[] {
  const requests = withDefaults(linked, all);
  const twins = new Map<string, [Node, string][]>();
  for (const {
    call,
    sighting: { text, method },
  } of requests)
    for (const { index } of text.startsWith(HOLE) ? [] : text.matchAll(/(?:^|\/)[a-z]/gi))
      append(twins, `${method} ${joinPath(HOLE, text.slice(index))}`, [call, text.slice(0, index)]);
  const bases = new Map<string, string[]>();
  const single = requests.filter(({ call, sighting: { text, method, via } }) => {
    const own = (twins.get(`${method} ${text}`) ?? []).filter(
      ([other]) => other === call || via === 'client',
    );
    // A base without a path holds only for paths that start alike, since they may hold the true base.
    for (const [, base] of own)
      append(bases, placeOf(call) + (/(?<!\/)\/\w/.test(base) ? '' : text.split('/')[1]), base);
    return own.length === 0;
  });
  const spare = spareBases(linked, requests);
  const baseless = new Set(
    single.filter((each) => !each.inferred && BASELESS.test(each.sighting.text)),
  );
  const main = count([...baseless]) >= Math.max(MAIN_CLIENT, count(single) / 2);
  const known = main ? spare.filter((base) => isOwn(linked, base)) : spare;
  return single.map((request) => {
    if (!baseless.has(request)) return request;
    const { text, via } = request.sighting;
    const path = text.slice(1);
    const named =
      known.length === 0 && (main ? /^\/?(?:api|v\d+)\// : /^\/?api\//).test(path) ? [''] : known;
    const call = placeOf(request.call);
    const twinned = bases.get(call) ?? bases.get(call + text.split('/')[1]);
    const [base, other] = new Set(twinned ?? (via === 'client' || main ? named : []));
    if (base === undefined || other !== undefined) return request;
    const inferred = path.startsWith(`${base}/`) ? path : joinPath(base, path);
    return { ...request, inferred, ...(!twinned && { doubtful: true }) };
  });
}

/** The URLs that the browser itself is given, in links, images and new windows, below the root of a known API. */
export function linksIn(linked: Linked, read: Set<Node>, requests: readonly Request[]): Sighting[] {
  const rootOf = (text: string): string | undefined =>
    API_ROOT.exec(attribute(text, linked.page.base)?.url.replace(/^\{.*/s, '') ?? '')?.[0];
  const roots = new Set(requests.flatMap(({ sighting }) => rootOf(sighting.text) ?? []));
  const opened = linked.units.flatMap(({ calls }) =>
    calls.filter(({ callee }) => callee?.object?.name === 'window' && keyOf(callee) === 'open'),
  );
  return [
    ...opened.flatMap((call) => call.arguments[0] ?? []),
    ...['href', 'src', 'location'].flatMap((name) => linked.fields.get(name) ?? []),
  ].flatMap((node) => {
    const at = new Evaluation(linked, NO_FRAMES);
    const texts = at.texts(node).filter((text) => roots.has(rootOf(text) ?? ''));
    if (texts.length > 0) for (const each of at.met) read.add(each);
    return texts.map((text) => ({
      text: tidied(text),
      method: 'GET',
      via: 'href',
      source: node.unit.id,
    }));
  });
}
