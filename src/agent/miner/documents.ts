// Reads the two things that hold scripts: a page, and a source map.
import { type DefaultTreeAdapterTypes, parse } from 'parse5';
import type { Element } from './elements.js';
import type { Mention } from './requests.js';
import type { Source } from './syntax.js';

export interface Markup {
  readonly base: string;
  readonly mentions: Mention[];
  readonly scripts: string[];
  /** Those that a script may read its settings from. */
  readonly elements: Element[];
}

const SCRIPT_TYPE = /^(?:|module|(?:text|application)\/(?:java|ecma)script)$/i;
const LINKS = new Map([
  ['a', 'href'],
  ['area', 'href'],
  ['iframe', 'src'],
  ['frame', 'src'],
]);

export function readMarkup(text: string, url: string): Markup {
  const mentions: Mention[] = [];
  const scripts: string[] = [];
  const handlers: string[] = [];
  const elements: Element[] = [];
  let base: string | undefined;
  const stack: DefaultTreeAdapterTypes.Node[] = [parse(text, { scriptingEnabled: false })];
  for (let node = stack.pop(); node; node = stack.pop()) {
    if ('content' in node) stack.push(node.content);
    if ('childNodes' in node) for (const child of node.childNodes.toReversed()) stack.push(child);
    if (!('tagName' in node)) continue;
    const { tagName, attrs, childNodes } = node;
    const get = (key: string): string | undefined =>
      attrs.find(({ name }) => name === key)?.value.trim();
    const add = (
      text: string | undefined,
      via: string,
      load?: Mention['load'],
      method = 'GET',
    ): void => {
      if (text !== undefined && !text.startsWith('#')) mentions.push({ text, method, via, load });
    };
    const content =
      tagName === 'script'
        ? childNodes.map((child) => ('value' in child ? child.value : '')).join('')
        : undefined;
    if (
      /^(?:base|meta|link)$/.test(tagName) ||
      attrs.some(({ name }) => /^(?:id$|data-)/.test(name))
    )
      elements.push({
        tag: tagName,
        attributes: Object.fromEntries(attrs.map(({ name, value }) => [name, value])),
        text: content,
      });
    const link = LINKS.get(tagName);
    if (link) add(get(link), 'link', 'page');
    else if (tagName === 'base') base ??= get('href');
    else if (tagName === 'form')
      add(
        get('action') || url,
        'form',
        undefined,
        /^post$/i.test(get('method') ?? '') ? 'POST' : 'GET',
      );
    else if (tagName === 'link' && (get('rel') === 'modulepreload' || get('as') === 'script'))
      add(get('href'), 'script', 'script');
    else if (tagName === 'script' && SCRIPT_TYPE.test(get('type') ?? '')) {
      // A script for browsers without modules only repeats the others.
      if (get('src'))
        add(get('src'), 'script', get('nomodule') === undefined ? 'script' : undefined);
      else scripts.push(content ?? '');
    } else add(get(tagName === 'link' ? 'href' : 'src'), 'asset');
    for (const { name, value } of attrs) {
      const verb = /^(?:data-)?hx-(get|post|put|patch|delete)$/.exec(name)?.[1];
      if (verb) add(value, 'htmx', undefined, verb.toUpperCase());
      else if (name === 'formaction') mentions.push({ text: value, method: null, via: 'form' });
      else if (name.startsWith('on') && value.includes('('))
        handlers.push(`(function(){${value}\n});`);
    }
  }
  if (handlers.length > 0) scripts.push(handlers.join('\n'));
  return {
    base: base && URL.canParse(base, url) ? new URL(base, url).href : url,
    mentions,
    scripts,
    elements,
  };
}

interface SourceMap {
  readonly sources?: unknown;
  readonly sourcesContent?: unknown;
  readonly sections?: unknown;
}

/** The site's own scripts that a map holds. Those that it only names are not fetched. */
export function readSourceMap(text: string, id: string): Source[] {
  let top: SourceMap | null;
  try {
    top = JSON.parse(text.replace(/^\)\]\}'.*/, ''));
  } catch {
    throw new Error('not a source map');
  }
  const maps: (SourceMap | null)[] = Array.isArray(top?.sections)
    ? top.sections.map((each) => each?.map)
    : [top];
  return maps.flatMap((map) => {
    const { sources, sourcesContent } = map ?? {};
    if (!Array.isArray(sources) || !Array.isArray(sourcesContent)) return [];
    return sources.flatMap((name: unknown, at) => {
      const content: unknown = sourcesContent[at];
      if (typeof name !== 'string' || typeof content !== 'string') return [];
      if (name.includes('node_modules/') || !/\.[cm]?[jt]sx?$/.test(name)) return [];
      const { href } = new URL(`source:/${name.replace(/^\w+:|\.\.\//g, '').replace(/^\/+/, '')}`);
      return { id: `${id}#${name.slice(0, 200)}`, url: href, text: content, original: name };
    });
  });
}
