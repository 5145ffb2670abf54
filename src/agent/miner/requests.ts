// Reads one call as the request that it would send, by the rules of the client that it uses.

import { BASE_OPTION, basesOf } from './clients.js';
import type { Evaluation } from './evaluate.js';
import { methodOf } from './evaluate-call.js';
import { GUESS } from './injection.js';
import { clientOf, hasAngularClient, sourceOf } from './libraries.js';
import { bindingOf, isFunction, keyOf, type Node } from './syntax.js';
import {
  byDefault,
  type Client,
  crossed,
  HOLE,
  isAbsolute,
  resolved,
  textsOf,
  UNSET,
  under,
  type Values,
  withHoles,
} from './values.js';

/** A URL as a page or script has it. It may be relative to the page, and have holes. */
export interface Mention {
  readonly text: string;
  /** The text with the default of a base that is unknown. */
  readonly likely?: string | undefined;
  readonly method: string | null;
  readonly via: string;
  /** What the miner may fetch it as. An endpoint is never fetched. */
  readonly load?: 'page' | 'script' | undefined;
}

export interface Sighting extends Mention {
  /** The ID of the page or script that has it. */
  readonly source: string;
}

const VERB = /^(?:get|post|put|patch|delete|del|head|options)$/i;
const JQUERY: Record<string, string> = { get: 'GET', getJSON: 'GET', post: 'POST' };

export const verbOf = (name: string): string | null =>
  VERB.test(name) ? name.toUpperCase().replace(/^DEL$/, 'DELETE') : null;
/** A method that an unknown one may replace is given beside null. */
function verbsOf(text: string, _: number, all: readonly string[]): (string | null)[] {
  if (text === UNSET)
    return [null, all.some((each) => verbOf(byDefault(each) ?? each)) ? null : 'GET'];
  return text.startsWith(HOLE) ? [null, verbOf(byDefault(text) ?? '')] : [verbOf(text)];
}
const verbsIn = (values: Values): (string | null)[] =>
  values.length === 0 ? ['GET'] : [...new Set(textsOf(values).flatMap(verbsOf))];

/** Two methods and two URLs are mostly chosen by one test, as in `id ? 'PUT' : 'POST'`. */
function mentions(texts: readonly string[], how: string | null | Values, via: string): Mention[] {
  const methods = typeof how === 'string' || !how ? [how] : verbsIn(how);
  const paired = methods.length === texts.length && !methods.includes(null);
  return texts.flatMap((text, at) =>
    (paired ? methods.slice(at, at + 1) : methods).map((method) => ({
      text: withHoles(text),
      ...(byDefault(text) && { likely: withHoles(text.slice(2)) }),
      method,
      via,
    })),
  );
}

function ofClient(at: Evaluation, client: Client, name: string, call: Node): Mention[] {
  const { library } = client;
  const argument = (index: number): Values => at.argument(call, index);
  const general = ['', 'default', 'request', 'ajax', HOLE, 'raw', 'io', 'connect'].includes(name);
  const verb =
    library === 'jquery'
      ? (Object.hasOwn(JQUERY, name) && JQUERY[name]) || null
      : verbOf(name.replace(/Form$/, ''));
  if (library === 'jquery' ? !verb && name !== 'ajax' : !verb && !general) return [];
  const first = argument(0);
  if (library === 'angular') {
    // `request` takes a method and a URL, or an `HttpRequest` that has both.
    const part = (key: string, index: number): Values =>
      call.arguments.length === 1 ? at.property(first, key) : argument(index);
    const paths = textsOf(name === 'request' ? part('url', 1) : first);
    return mentions(
      crossed(basesOf(at, client), paths, under),
      name === 'request' ? part('method', 0) : verb,
      library,
    );
  }
  const configured = first.some((each) => typeof each !== 'string' && each.is !== 'global');
  const hasBody = library === 'axios' && /^P/.test(verb ?? '');
  const options = configured ? first : argument(hasBody ? 2 : 1);
  if (library === 'socket.io') {
    const hosts = configured || first.length === 0 ? ['/'] : textsOf(first);
    const path = at.property(options, 'path');
    const paths = path.length > 0 ? textsOf(path) : ['/socket.io/'];
    // The path of the first argument names a namespace, and is no part of the URL.
    const origin = (host: string): string =>
      resolved(
        host.startsWith('/') || host.startsWith(HOLE) || isAbsolute(host) ? host : `//${host}`,
        at.linked.page.url,
      );
    return mentions(crossed(paths, hosts.map(origin), resolved), null, library);
  }
  if (library === 'superagent' && general && call.arguments.length === 2 && verbsIn(first)[0])
    return mentions(textsOf(argument(1)), first, library);
  const option = BASE_OPTION[library as 'axios'];
  const bases = at.sparing(1 / 2, () => {
    const own = (option ? at.property(options, option) : []).filter(
      (each) => !`${each}`.startsWith(HOLE) || namesOption(options, option),
    );
    return own.length > 0 ? textsOf(own) : basesOf(at, client);
  });
  // After the base, so that the callers who give the base are followed first.
  const paths = textsOf(configured ? at.property(first, 'url') : first);
  const keys = library === 'jquery' ? ['method', 'type'] : ['method'];
  const stated = keys.flatMap((key) => at.property(options, key));
  return mentions(crossed(bases, paths, under), verb ?? (name === HOLE ? null : stated), library);
}

const namesOption = (options: Values, option: string): boolean =>
  options.some(
    (each) =>
      typeof each !== 'string' &&
      each.is === 'object' &&
      each.node.properties?.some((property) => keyOf(property) === option),
  );

function ofGlobal(at: Evaluation, name: string, call: Node): Mention[] {
  const [first] = call.arguments;
  const via = name.replace('navigator.', '');
  if (name === 'fetch' || name === 'Request') {
    const made = first?.name ? bindingOf(first)?.origins[0] : { node: first };
    if (made && 'node' in made && made.node?.callee?.name === 'Request') return [];
    const method = at.property(at.argument(call, 1), 'method');
    return mentions(textsOf(at.argument(call, 0)), method, 'fetch');
  }
  if (name === 'WebSocket')
    return mentions(
      at.texts(first).map((text) => resolved(text, at.linked.page.base).replace(/^http/, 'ws')),
      null,
      via,
    );
  if (name === 'EventSource') return mentions(at.texts(first), 'GET', via);
  if (name === 'navigator.sendBeacon') return mentions(at.texts(first), 'POST', via);
  if (/^(?:Worker|SharedWorker|importScripts|navigator\.serviceWorker\.register)$/.test(name))
    return at.texts(first).map((text) => ({ text, method: 'GET', via: 'script', load: 'script' }));
  return [];
}

/** Before version 9, Angular names no service's arguments, so its client is known by the field's name. */
function receiversOf(at: Evaluation, receiver: Node): Values {
  const values = at.of(receiver);
  const named = /^_*http(?:Client)?$/i.test(keyOf(receiver) ?? '');
  const { injectable, units } = at.linked;
  if (!named || injectable.size > 0 || values.some((each) => each !== HOLE)) return values;
  if (!units.some(({ program }) => hasAngularClient(program))) return values;
  at.met.push(GUESS);
  return [clientOf('angular')];
}

export function requestsOf(at: Evaluation, call: Node): Mention[] {
  if (call.type === 'ImportExpression') return [];
  const name = methodOf(call);
  const [first, second] = call.arguments;
  if (name === 'open' && second) {
    const methods = at.texts(first);
    const sends = (): boolean => /\.send\(|XMLHttp/.test(sourceOf(call.owner ?? call.unit.program));
    if (methods.some(verbOf) || (methods[0]?.startsWith(HOLE) && sends()))
      return mentions(at.texts(second), methods, 'xhr');
  }
  const selection =
    name === 'load' && first && !isFunction(first) ? at.of(call.callee.object.callee) : [];
  if (
    selection.some(
      (each) => typeof each !== 'string' && each.is === 'client' && each.library === 'jquery',
    )
  )
    return mentions(
      at.texts(first).map((text) => text.replace(/ .*/s, '')),
      'GET',
      'jquery',
    );
  const receivers = name ? at.sparing(1 / 2, () => receiversOf(at, call.callee.object)) : [];
  const clients = receivers.filter(
    (each): each is Client => typeof each !== 'string' && each.is === 'client',
  );
  if (clients.length > 0) return clients.flatMap((client) => ofClient(at, client, name, call));
  const callees = at.of(call.callee);
  const followed = callees.some((each) => typeof each === 'object' && each.is === 'function');
  return callees.flatMap((callee) => {
    if (typeof callee !== 'string' && callee.is === 'client')
      return ofClient(at, callee, callee.method ?? '', call);
    if (typeof callee !== 'string' && callee.is !== 'global') return [];
    const known = typeof callee === 'string' ? [] : ofGlobal(at, callee.name, call);
    if (known.length > 0 || followed || !verbOf(name)) return known;
    // An unknown client may have any base.
    const paths = at.texts(first).filter((text) => text.includes('/'));
    return mentions(crossed([HOLE], paths, under), verbOf(name), 'client');
  });
}
