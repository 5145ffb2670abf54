// Knows HTTP client libraries by what a minifier leaves of them: property names and messages.
import { type Binding, keyOf, type Node } from './syntax.js';
import type { Client, Library } from './values.js';

export const clientOf = (library: Library): Client => ({ is: 'client', library, bases: [''] });

/** By package, and by the global that its own script defines. */
const NAMES = new Map<string, Library>([
  ['axios', 'axios'],
  ['ky', 'ky'],
  ['ofetch', 'ofetch'],
  ['superagent', 'superagent'],
  ['jquery', 'jquery'],
  ['jQuery', 'jquery'],
  ['$', 'jquery'],
  ['socket.io-client', 'socket.io'],
  ['io', 'socket.io'],
]);

export const libraryNamed = (name: string): Library | undefined => NAMES.get(name);

export function libraryBound({ marks }: Binding): Library | undefined {
  if (marks.has('Axios') && marks.has('CancelToken')) return 'axios';
  if (marks.has('create') && marks.has('extend') && marks.has('stop')) return 'ky';
  if (marks.has('raw') && marks.has('native') && marks.has('create')) return 'ofetch';
  if (marks.has('fn') && marks.has('noConflict') && marks.has('expr')) return 'jquery';
  if (marks.has('getXHR') && marks.has('serializeObject')) return 'superagent';
  return undefined;
}

export const hasAngularClient = (node: Node): boolean => sourceOf(node).includes('JSONP_CALLBACK');
export const isAngularClient = (service: Node): boolean =>
  service.end - service.start < 10_000 && hasAngularClient(service);

const MODULES: readonly (readonly [Library, RegExp])[] = [
  ['jquery', /jQuery requires a window/],
  ['superagent', /\.getXHR ?=/],
  ['axios', /\.isAxiosError ?=/],
];
const known = new WeakMap<Node, Library | undefined>();

export const sourceOf = ({ unit, start, end }: Node): string => unit.text.slice(start, end);

/** The library that a CommonJS module's function holds. */
export function libraryWrapped(node: Node): Library | undefined {
  if (!known.has(node)) known.set(node, MODULES.find(([, sign]) => sign.test(sourceOf(node)))?.[0]);
  return known.get(node);
}

/** In the code by which axios, ky, ofetch, jQuery, Angular, socket.io, Vite and React Router themselves send. */
const TRANSPORT =
  /ECONNABORTED|duplex|onRequestError|xhrFields|urlWithParams|requestsCount|perMessageDeflate|isReactNative|createSocket\(|modulepreload|formEncType/;

/** Whether a call is inside one of those, whose users are read instead. */
export function isTransport(call: Node): boolean {
  for (let at = call; at && at.end - at.start < 6000; at = at.parent)
    if (!at.parent || at.parent.end - at.parent.start >= 6000 || at.parent.type === 'Program')
      return TRANSPORT.test(sourceOf(at));
  return false;
}

/** socket.io-client ends with `Object.assign(lookup, { Manager, Socket, io, connect })`. */
export function socketLookup(call: Node): Node | undefined {
  const keys = call.arguments?.[1]?.properties?.map(keyOf);
  return keys?.includes('Manager') && keys.includes('connect') ? call.arguments[0] : undefined;
}
