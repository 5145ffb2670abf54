// What a script reads from its page's markup, such as `<base href>` or a `<meta>` with the API's path.
import { HOLE, ofData, resolved, UNKNOWN, type Values } from './values.js';

export interface Element {
  readonly tag: string;
  readonly attributes: Record<string, string>;
  readonly text?: string | undefined;
}

export interface Page {
  readonly url: string;
  /** What relative URLs resolve against: the page's URL, or its `<base href>`. */
  readonly base: string;
  readonly elements: readonly Element[];
}

const SELECTOR = /^([a-z]*)(?:#([\w-]+))?(?:\[([\w-]+)(?:=["']?([^"'\]]*)["']?)?\])?$/;

/** The element, with the properties that a browser gives it. */
function shown({ tag, attributes, text }: Element, { base }: Page): object {
  const { href, src } = attributes;
  const data = Object.entries(attributes).filter(([name]) => name.startsWith('data-'));
  const camel = (name: string): string =>
    name.slice(5).replace(/-[a-z]/g, (part) => part.slice(1).toUpperCase());
  return {
    ...attributes,
    attributes,
    href: tag === 'base' ? base : href && resolved(href, base),
    src: src && resolved(src, base),
    dataset: Object.fromEntries(data.map(([name, value]) => [camel(name), value])),
    ...Object.fromEntries(
      ['textContent', 'innerHTML', 'innerText', 'text'].map((key) => [key, text ?? HOLE]),
    ),
  };
}

/** `document[method](query)`. A missing element is unknown, unless it is one that only servers write. */
export function selected(page: Page, method: string, query: string): Values {
  const selector = method === 'getElementById' ? `#${query}` : query.replace(/^head[ >]+/, '');
  const [matched, tag, id, name, value] = SELECTOR.exec(selector) ?? [];
  if (!matched || query.includes(HOLE)) return UNKNOWN;
  const found = page.elements.find(
    ({ tag: own, attributes }) =>
      (!tag || own === tag) &&
      (!id || attributes.id === id) &&
      (!name ||
        (value === undefined ? Object.hasOwn(attributes, name) : attributes[name] === value)),
  );
  if (!found) return tag === 'base' || tag === 'meta' ? [] : UNKNOWN;
  const element = shown(found, page);
  return ofData(/All$|TagName$/.test(method) ? [element] : element);
}
